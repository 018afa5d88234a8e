//! Reads Rust code for the strings in it, which may be paths.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::layout::Layout;
use crate::project::git::TrackedFile;

static MACRO_CRATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"proc[-_]macro\s*=").expect("it is valid"));

/// Rust code, without its comment lines.
pub(super) struct Sources(pub(super) String);

impl Sources {
    /// Of the used packages, without their tests and examples.
    pub(super) fn read(checkout: &Path, layout: &Layout, files: &[TrackedFile]) -> Self {
        Self::of(layout.sources(files).map(|path| checkout.join(path)))
    }

    /// Of those, what may run while they are built: build scripts and macros.
    pub(super) fn read_build_time(checkout: &Path, layout: &Layout, files: &[TrackedFile]) -> Self {
        let has_macros = |folder: &&PathBuf| {
            let manifest = std::fs::read_to_string(checkout.join(folder).join("Cargo.toml"));
            manifest.is_ok_and(|text| MACRO_CRATE.is_match(&text))
        };
        let macros: Vec<_> = layout.used_folders().filter(has_macros).collect();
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
