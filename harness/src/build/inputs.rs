//! Decides which tracked files a benchmark can read when it runs. When in doubt, it can.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::config;
use crate::git::TrackedFile;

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
    pub(crate) fn new(top: &Path, root: &Path, members: &[&Path], used: &BTreeSet<PathBuf>) -> Self {
        let relative = |folder: &Path| Some(folder.strip_prefix(top).ok()?.to_owned());
        let folders = members.iter().copied().chain(used.iter().map(PathBuf::as_path));
        let mut packages: Vec<_> =
            folders.filter_map(|folder| Some((relative(folder)?, used.contains(folder)))).collect();
        packages.sort_by(|a, b| b.cmp(a));
        Self { top: top.to_owned(), root: relative(root).unwrap_or_default(), packages }
    }

    pub(crate) fn role(&self, path: &Path) -> Role {
        let package = self.packages.iter().find(|(folder, _)| path.starts_with(folder));
        let inner = path.strip_prefix(package.map_or(&self.root, |(folder, _)| folder)).unwrap_or(path);
        let is_rust = path.extension() == Some("rs".as_ref());
        let in_folder = |names: &[&str]| names.iter().any(|name| inner.starts_with(name));

        if configures_cargo(path)
            || ["Cargo.toml", "Cargo.lock"].iter().any(|name| path == self.root.join(name))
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
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, "txt"));
    let is_notice =
        ["readme", "license", "licence", "copying", "changelog"].iter().any(|start| stem.starts_with(start));
    ["md", "rst", "adoc"].contains(&extension) || is_notice && extension == "txt" || name == config::FILE_NAME
}

fn configures_cargo(path: &Path) -> bool {
    path.file_stem().is_some_and(|name| name == "rust-toolchain")
        || path.parent().is_some_and(|folder| folder.ends_with(".cargo"))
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
    /// Of the used packages.
    pub(super) fn read(checkout: &Path, layout: &Layout, files: &[TrackedFile]) -> Self {
        Self::of(
            files
                .iter()
                .filter(|file| layout.role(&file.path) == Role::Source)
                .map(|file| checkout.join(&file.path)),
        )
    }

    pub(super) fn of(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let rust = paths.into_iter().filter(|path| path.as_ref().extension() == Some("rs".as_ref()));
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

    /// The text between each two quotes, which takes in every string literal however a stray
    /// quote shifts the count. Included files and attributes are the compiler's business.
    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        const COMPILE_TIME: [&str; 6] =
            ["include!(", "include_str!(", "include_bytes!(", "[path =", "[doc =", "feature ="];
        let pieces = self.0.split('"');
        let at_run_time = |before: &str| !COMPILE_TIME.iter().any(|start| before.trim_end().ends_with(start));
        pieces
            .clone()
            .zip(pieces.skip(1))
            .filter(move |(before, text)| at_run_time(before) && !text.contains('\n'))
            .map(|(_, text)| text)
    }
}

/// Tells whether one of the texts names a file: by its name, by a folder above it, or by its extension.
pub(super) fn names<'a>(texts: impl Iterator<Item = &'a str>) -> impl Fn(&Path) -> bool {
    let (mut names, mut extensions) = (HashSet::<&OsStr>::new(), HashSet::<&OsStr>::new());
    for text in texts {
        extensions.insert(text.trim_start_matches('.').as_ref());
        let is_pattern = |part: &&str| part.contains(['*', '{']);
        let mut parts = text.rsplit('/').filter(|part| !["", ".", ".."].contains(part));
        match parts.clone().find(|part| !is_pattern(part)) {
            Some(name) => names.insert(name.as_ref()),
            None => parts
                .next()
                .and_then(|part| Path::new(part).extension())
                .is_some_and(|kind| extensions.insert(kind)),
        };
    }
    move |path: &Path| {
        path.iter().any(|part| names.contains(part))
            || path.extension().is_some_and(|kind| extensions.contains(kind))
    }
}

/// The data files, any other file that the code or a variable names, and what links among those point to.
pub(super) fn data_files<'a, 'v>(
    layout: &Layout,
    files: &'a [TrackedFile],
    sources: &Sources,
    variables: impl Iterator<Item = &'v String>,
) -> Vec<&'a TrackedFile> {
    let variables: Vec<_> = variables.map(String::as_str).collect();
    let is_named = names(sources.paths().chain(variables));
    let is_data = |file: &TrackedFile| layout.role(&file.path) == Role::Data || is_named(&file.path);
    let links = files.iter().filter(|file| file.is_link && is_data(file));
    let linked: Vec<_> =
        links.filter_map(|link| dunce::canonicalize(layout.top.join(&link.path)).ok()).collect();
    let is_linked =
        |file: &TrackedFile| linked.iter().any(|target| layout.top.join(&file.path).starts_with(target));
    files.iter().filter(|file| is_data(file) || is_linked(file)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout() -> Layout {
        let members = ["/r", "/r/app", "/r/lib", "/r/tool"].map(Path::new);
        Layout::new("/r".as_ref(), "/r".as_ref(), &members, &["/r/app".into(), "/r/lib".into()].into())
    }

    #[test]
    fn files_have_roles() {
        for (role, paths) in [
            (
                Role::Source,
                &["Cargo.lock", "app/Cargo.toml", "lib/src/lib.rs", ".cargo/config.toml", "rust-toolchain"][..],
            ),
            (Role::Data, &["input.json", "app/benches/spec.md", "lib/tests/a.txt", "assets/big.bin", ".env"]),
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
    fn a_bystander_that_the_code_names_is_data() {
        let paths = ["README.md", "docs/guide.md", "tool/samples/a.txt", "lib/src/lib.rs"];
        let files =
            paths.map(|path| TrackedFile { path: path.into(), content: String::new(), is_link: false });
        for (code, expected) in [
            (r#"#![doc = include_str!("../README.md")] #[cfg(feature = "docs")]"#, &[][..]),
            (r#"read(concat!(env!("CARGO_MANIFEST_DIR"), "/../README.md"))"#, &["README.md"]),
            (r#"f(""); read_dir("../docs/")"#, &["docs/guide.md"]),
            (r#"read(format!("../tool/samples/{name}.txt"))"#, &["tool/samples/a.txt"]),
            (r#"read(name.with_extension("md"))"#, &["README.md", "docs/guide.md"]),
            (r#"glob("**/*.md")"#, &["README.md", "docs/guide.md"]),
            (r#"split('"'); parse("src/lib.rs")"#, &["lib/src/lib.rs"]),
        ] {
            let data = data_files(&layout(), &files, &Sources(code.to_owned()), [].iter());
            assert_eq!(
                data.iter().map(|file| file.path.to_str().unwrap()).collect::<Vec<_>>(),
                expected,
                "{code}"
            );
        }
    }
}
