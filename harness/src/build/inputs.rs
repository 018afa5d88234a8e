//! Decides which tracked files a benchmark can read when it runs. When in doubt, it can.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::config;
use crate::git::TrackedFile;

static MACRO_CRATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"proc[-_]macro\s*=").expect("it is valid"));

/// Where a workspace's packages are, and which of them a benchmark is built from.
/// Paths are from the top of the repository.
pub(crate) struct Layout {
    top: PathBuf,
    root: PathBuf,
    /// Each package's folder and whether it is used, deepest first.
    packages: Vec<(PathBuf, bool)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    /// Rust or cargo's own files. What they do shows in the executable.
    Source,
    /// Anything else that a benchmark might open.
    Data,
    /// Prose, housekeeping and other packages.
    Bystander,
}

impl Layout {
    pub(crate) fn new(
        top: &Path,
        root: &Path,
        members: &[&Path],
        used: &BTreeSet<PathBuf>,
    ) -> Self {
        let relative = |folder: &Path| Some(folder.strip_prefix(top).ok()?.to_owned());
        let folders = members
            .iter()
            .copied()
            .chain(used.iter().map(PathBuf::as_path));
        let mut packages: Vec<_> = folders
            .filter_map(|folder| Some((relative(folder)?, used.contains(folder))))
            .collect();
        packages.sort_by(|a, b| b.cmp(a));
        Self {
            top: top.to_owned(),
            root: relative(root).unwrap_or_default(),
            packages,
        }
    }

    /// Whether it is among a package's tests or examples.
    pub(crate) fn is_test_or_example(&self, path: &Path) -> bool {
        let inner = self
            .packages
            .iter()
            .find_map(|(folder, _)| path.strip_prefix(folder).ok());
        inner.is_some_and(|inner| inner.starts_with("tests") || inner.starts_with("examples"))
    }

    /// The path from the workspace's folder and from each used package's, where it is
    /// inside them.
    pub(super) fn in_used_packages<'a>(&self, path: &'a Path) -> impl Iterator<Item = &'a Path> {
        let used = self
            .packages
            .iter()
            .filter(|(_, is_used)| *is_used)
            .map(|(folder, _)| folder);
        used.chain([&self.root])
            .filter_map(|folder| path.strip_prefix(folder).ok())
    }

    fn sources<'a>(&self, files: &'a [TrackedFile]) -> impl Iterator<Item = &'a PathBuf> {
        let paths = files.iter().map(|file| &file.path);
        paths.filter(|path| self.role(path) == Role::Source && !self.is_test_or_example(path))
    }

    pub(crate) fn role(&self, path: &Path) -> Role {
        let package = self
            .packages
            .iter()
            .find(|(folder, _)| path.starts_with(folder));
        let inner = path
            .strip_prefix(package.map_or(&self.root, |(folder, _)| folder))
            .unwrap_or(path);
        let is_rust = path.extension() == Some("rs".as_ref());
        let in_folder = |names: &[&str]| names.iter().any(|name| inner.starts_with(name));

        if configures_cargo(path)
            || ["Cargo.toml", "Cargo.lock"]
                .iter()
                .any(|name| path == self.root.join(name))
        {
            return Role::Source;
        }
        match package {
            // A root package's folder also holds the files that its members share.
            Some((folder, false)) if *folder != self.root || is_rust => Role::Bystander,
            _ if is_for_the_compiler(path) => Role::Source,
            _ if in_folder(&["benches"]) => Role::Data,
            _ if is_prose(path) || in_folder(&["docs", "doc"]) => Role::Bystander,
            _ if inner.iter().next().is_some_and(is_housekeeping) => Role::Bystander,
            _ => Role::Data,
        }
    }
}

/// By its name. Our own config counts, since it is read from the working tree alone.
pub(super) fn is_prose(path: &Path) -> bool {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_ascii_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, "txt"));
    let is_notice = ["readme", "license", "licence", "copying", "changelog"]
        .iter()
        .any(|start| stem.starts_with(start));
    ["md", "rst", "adoc"].contains(&extension)
        || is_notice && extension == "txt"
        || name == config::FILE_NAME
}

fn configures_cargo(path: &Path) -> bool {
    path.file_stem()
        .is_some_and(|name| name == "rust-toolchain")
        || path
            .parent()
            .is_some_and(|folder| folder.ends_with(".cargo"))
}

/// Whether it is Rust, or one of cargo's own files.
pub(super) fn is_for_the_compiler(path: &Path) -> bool {
    configures_cargo(path)
        || path.extension().is_some_and(|kind| kind == "rs")
        || path.ends_with("Cargo.toml")
        || path.ends_with("Cargo.lock")
}

fn is_housekeeping(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") && !name.as_encoded_bytes().starts_with(b".env")
}

/// Rust code, without its comment lines.
pub(super) struct Sources(String);

impl Sources {
    /// Of the used packages, without their tests and examples.
    pub(super) fn read(checkout: &Path, layout: &Layout, files: &[TrackedFile]) -> Self {
        Self::of(layout.sources(files).map(|path| checkout.join(path)))
    }

    /// Of those, what may run while they are built: build scripts and macros.
    pub(super) fn read_build_time(checkout: &Path, layout: &Layout, files: &[TrackedFile]) -> Self {
        let packages = layout.packages.iter().filter(|(_, is_used)| *is_used);
        let has_macros = |folder: &&PathBuf| {
            let manifest = std::fs::read_to_string(checkout.join(folder).join("Cargo.toml"));
            manifest.is_ok_and(|text| MACRO_CRATE.is_match(&text))
        };
        let macros: Vec<_> = packages
            .map(|(folder, _)| folder)
            .filter(has_macros)
            .collect();
        let runs_then = |path: &&PathBuf| {
            let is_script = path
                .iter()
                .any(|part| part == "build.rs" || part == "build");
            is_script || macros.iter().any(|folder| path.starts_with(folder))
        };
        Self::of(
            layout
                .sources(files)
                .filter(runs_then)
                .map(|path| checkout.join(path)),
        )
    }

    pub(super) fn of(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let rust = paths
            .into_iter()
            .filter(|path| path.as_ref().extension() == Some("rs".as_ref()));
        let mut code = String::new();
        for bytes in rust.filter_map(|path| std::fs::read(path).ok()) {
            code.extend(
                String::from_utf8_lossy(&bytes)
                    .split_inclusive('\n')
                    .filter(|line| !line.trim_start().starts_with("//")),
            );
        }
        Self(code)
    }

    pub(super) fn code(&self) -> &str {
        &self.0
    }

    /// The text between each two quotes, which takes in every string literal however an
    /// odd quote shifts the count.
    pub(super) fn literals(&self) -> impl Iterator<Item = &str> {
        self.0.split('"').filter(|text| !text.contains('\n'))
    }

    /// Of those, all but included files and attributes, which are the compiler's
    /// business.
    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        const COMPILE_TIME: [&str; 6] = [
            "include!(",
            "include_str!(",
            "include_bytes!(",
            "[path =",
            "[doc =",
            "feature =",
        ];
        let pieces = self.0.split('"');
        let at_run_time = |before: &str| {
            !COMPILE_TIME
                .iter()
                .any(|start| before.trim_end().ends_with(start))
        };
        pieces
            .clone()
            .zip(pieces.skip(1))
            .filter(move |(before, text)| at_run_time(before) && !text.contains('\n'))
            .map(|(_, text)| text)
    }
}

/// The files that some texts may name.
#[derive(Default)]
pub(super) struct Names<'a> {
    /// The texts that are written as a path, by their last fixed part. Each has the
    /// fixed parts before that one, nearest first.
    paths: HashMap<&'a OsStr, Vec<Vec<&'a str>>>,
    /// Any other text, which may be a name by chance.
    words: HashSet<&'a OsStr>,
    extensions: HashSet<&'a OsStr>,
}

pub(super) fn names<'a>(texts: impl Iterator<Item = &'a str>) -> Names<'a> {
    let mut names = Names::default();
    for text in texts {
        names
            .extensions
            .insert(text.trim_start_matches('.').as_ref());
        let is_fixed = |part: &&str| !part.contains(['*', '{']) && *part != "..";
        let parts = text.rsplit('/').filter(|part| !["", "."].contains(part));
        let mut fixed = parts
            .clone()
            .skip_while(|part| !is_fixed(part))
            .take_while(is_fixed);
        match fixed.next() {
            Some(name) if text.contains('/') => names
                .paths
                .entry(name.as_ref())
                .or_default()
                .push(fixed.collect()),
            Some(name) => _ = names.words.insert(name.as_ref()),
            None => names
                .extensions
                .extend(parts.take(1).filter_map(|part| Path::new(part).extension())),
        }
    }
    names
}

impl Names<'_> {
    /// By its own name, or by a path to it or to a folder above it.
    pub(super) fn surely(&self, path: &Path) -> bool {
        let is_written = |place: &Path| {
            let mut parts = place.iter().rev();
            let written = parts.next().and_then(|name| self.paths.get(name));
            let agrees =
                |before: &Vec<&str>| before.iter().zip(parts.clone()).all(|(a, b)| *a == b);
            written.is_some_and(|all| all.iter().any(agrees))
        };
        path.ancestors().any(is_written)
            || path
                .file_name()
                .is_some_and(|name| self.words.contains(name))
    }

    /// Whether a word is the path's first part.
    pub(super) fn starts(&self, path: &Path) -> bool {
        path.iter()
            .next()
            .is_some_and(|part| self.words.contains(part))
    }

    /// By any text that is its extension, or that ends with its name or that of a
    /// folder above it.
    pub(super) fn perhaps(&self, path: &Path) -> bool {
        path.iter()
            .any(|part| self.words.contains(part) || self.paths.contains_key(part))
            || path
                .extension()
                .is_some_and(|kind| self.extensions.contains(kind))
    }
}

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
    /// A change to one of these counts unless the benchmarks were seen not to read it.
    pub possible: HashSet<PathBuf>,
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
            certain,
            layout,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout() -> Layout {
        let members = ["/r", "/r/app", "/r/lib", "/r/tool"].map(Path::new);
        Layout::new(
            "/r".as_ref(),
            "/r".as_ref(),
            &members,
            &["/r/app".into(), "/r/lib".into()].into(),
        )
    }

    #[test]
    fn files_have_roles() {
        for (role, paths) in [
            (
                Role::Source,
                &[
                    "Cargo.lock",
                    "app/Cargo.toml",
                    "lib/src/lib.rs",
                    ".cargo/config.toml",
                    "rust-toolchain",
                ][..],
            ),
            (
                Role::Data,
                &[
                    "input.json",
                    "app/benches/spec.md",
                    "lib/tests/a.txt",
                    "assets/big.bin",
                    ".env",
                ],
            ),
            (
                Role::Bystander,
                &[
                    "README.md",
                    "app/README.md",
                    "LICENSE-MIT",
                    "docs/a.png",
                    ".github/ci.yml",
                    "tool/src/main.rs",
                    "tool/a.txt",
                    "src/lib.rs",
                ],
            ),
        ] {
            for path in paths {
                assert_eq!(layout().role(path.as_ref()), role, "{path}");
            }
        }
    }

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
