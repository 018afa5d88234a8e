//! Decides which tracked files a benchmark can read when it runs. When in doubt, it can.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::layout::{Layout, Role, is_prose};
use super::names::names;
use crate::project::git::TrackedFile;

/// The data files, any other file that is named, and what links among those point to.
pub(super) fn data_files<'a>(
    layout: &Layout,
    files: &'a [TrackedFile],
    is_named: impl Fn(&Path) -> bool,
) -> Vec<&'a TrackedFile> {
    with_linked(layout, files, |path| {
        layout.role(path) == Role::Data || is_named(path)
    })
}

fn with_linked<'a>(
    layout: &Layout,
    files: &'a [TrackedFile],
    is_wanted: impl Fn(&Path) -> bool,
) -> Vec<&'a TrackedFile> {
    let links = files
        .iter()
        .filter(|file| file.is_link && is_wanted(&file.path));
    let linked: Vec<_> = links
        .filter_map(|link| dunce::canonicalize(layout.top.join(&link.path)).ok())
        .collect();
    let is_linked = |file: &TrackedFile| {
        linked
            .iter()
            .any(|target| layout.top.join(&file.path).starts_with(target))
    };
    files
        .iter()
        .filter(|file| is_wanted(&file.path) || is_linked(file))
        .collect()
}

/// The tracked files that one build's benchmarks can read.
pub(super) struct RunInputs {
    pub layout: Layout,
    /// A change to one of these always counts.
    pub certain: HashSet<PathBuf>,
    /// Those of them that the config or a variable names.
    pub declared: HashSet<PathBuf>,
    /// A change to one of these counts unless the benchmarks were seen not to read it.
    pub possible: HashSet<PathBuf>,
    /// Those whose folder or extension equals a string in the code.
    pub hinted: HashSet<PathBuf>,
}

impl RunInputs {
    /// `texts` are those of the code, and `declared` those that the user set.
    pub(super) fn find<'a>(
        layout: Layout,
        files: &[TrackedFile],
        texts: impl Iterator<Item = &'a str>,
        declared: impl Iterator<Item = &'a str>,
    ) -> Self {
        let (in_code, declared) = (names(texts), names(declared));
        let is_certain = |path: &Path| {
            let is_beside =
                layout.role(path) == Role::Data && path.iter().any(|part| part == "benches");
            is_beside || in_code.surely(path) || declared.perhaps(path)
        };
        let paths =
            |files: Vec<&TrackedFile>| files.into_iter().map(|file| file.path.clone()).collect();
        let certain: HashSet<_> = paths(with_linked(&layout, files, is_certain));
        let all: HashSet<_> = paths(data_files(&layout, files, |path| in_code.perhaps(path)));
        Self {
            possible: &all - &certain,
            hinted: all
                .iter()
                .filter(|path| in_code.perhaps(path))
                .cloned()
                .collect(),
            declared: paths(with_linked(&layout, files, |path| declared.perhaps(path))),
            certain,
            layout,
        }
    }

    /// For packages that a benchmark has cargo build, all of whose files count.
    pub(super) fn add_packages(&mut self, folders: &BTreeSet<PathBuf>, files: &[TrackedFile]) {
        let is_inside = |path: &Path| {
            let whole = self.layout.top.join(path);
            let is_shared = ["Cargo.toml", "Cargo.lock"]
                .iter()
                .any(|name| path.ends_with(name));
            !is_prose(path)
                && folders
                    .iter()
                    .any(|folder| is_shared || whole.starts_with(folder))
        };
        for path in files
            .iter()
            .map(|file| &file.path)
            .filter(|path| is_inside(path))
        {
            self.possible.remove(path);
            self.certain.insert(path.clone());
            self.declared.insert(path.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::build::layout::tests::layout;
    use crate::build::sources::Sources;

    #[test]
    fn a_path_in_the_code_names_a_file_surely_and_a_word_perhaps() {
        let paths = [
            "README.md",
            "docs/guide.md",
            "tool/samples/a.txt",
            "lib/src/lib.rs",
        ];
        let files = paths.map(|path| TrackedFile {
            path: path.into(),
            ..TrackedFile::default()
        });
        let prose = ["README.md", "docs/guide.md"];
        for (code, certain, possible) in [
            (
                r#"#![doc = include_str!("../README.md")] #[cfg(feature = "docs")]"#,
                &[][..],
                &[][..],
            ),
            (
                r#"read(concat!(env!("CARGO_MANIFEST_DIR"), "/../README.md"))"#,
                &["README.md"],
                &[],
            ),
            (r#"f(""); read_dir("../docs/")"#, &["docs/guide.md"], &[]),
            (
                r#"read(format!("../tool/samples/{name}.txt"))"#,
                &["tool/samples/a.txt"],
                &[],
            ),
            (
                r#"split('"'); parse("src/lib.rs")"#,
                &["lib/src/lib.rs"],
                &[],
            ),
            (r#"read(name.with_extension("md"))"#, &[], &prose),
            (r#"glob("**/*.md")"#, &[], &prose),
            (r#"json["samples"]"#, &[], &["tool/samples/a.txt"]),
            (
                r#"read("/sys/devices/samples")"#,
                &[],
                &["tool/samples/a.txt"],
            ),
        ] {
            let inputs = RunInputs::find(
                layout(),
                &files,
                Sources(code.to_owned()).paths(),
                [].into_iter(),
            );
            let set = |paths: &[&str]| paths.iter().map(PathBuf::from).collect();
            assert_eq!(
                (inputs.certain, inputs.possible),
                (set(certain), set(possible)),
                "{code}"
            );
        }
    }
}
