//! The part that each tracked file can have in a benchmark, judged by its path.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::project::cargo::Workspace;
use crate::project::config;

/// Where a workspace's packages are, and which of them a benchmark is built from.
/// Paths are from the top of the repository.
pub(crate) struct Layout {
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
    pub(crate) fn of(top: &Path, workspace: &Workspace, used: &BTreeSet<PathBuf>) -> Self {
        let members: Vec<_> = workspace.packages.iter().map(|one| &*one.folder).collect();
        Self::new(top, &workspace.root, &members, used)
    }

    fn new(top: &Path, root: &Path, members: &[&Path], used: &BTreeSet<PathBuf>) -> Self {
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
pub(crate) fn is_prose(path: &Path) -> bool {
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
}
