//! Tells a benchmark's own files from the code that it measures. When in doubt, a file
//! is code, so that a slowdown is never put down to the benchmark.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::context::BuildContext;
use super::layout::is_for_the_compiler;
use super::names::names;
use super::sources::Sources;
use crate::project::cargo::Executable;

/// Tracked files, from the top of the repository.
#[derive(Default)]
pub(super) struct Ownership {
    /// Its first source file, and its package's folder.
    pub root: PathBuf,
    pub package: PathBuf,
    /// Its sources, what they include, and the data beside them.
    pub own: BTreeSet<PathBuf>,
    /// Data elsewhere that only the benchmark names.
    pub named: BTreeSet<PathBuf>,
}

impl Ownership {
    /// `root` is the target's first source file.
    pub(super) fn of(root: &Path, executable: &Executable, context: &BuildContext) -> Self {
        let [own_code, library_code] =
            [&executable.sources, &executable.library_sources].map(Sources::of);
        let (benchmark_names, library_names) =
            (names(own_code.paths()), names(library_code.paths()));
        let inner = |path: &Path| {
            path.strip_prefix(context.slots.checkout())
                .unwrap_or(path)
                .to_owned()
        };
        let mut ownership = Self {
            root: inner(root),
            package: inner(&executable.folder),
            ..Self::default()
        };
        for file in context.files.iter().map(|file| &file.path) {
            let path = context.slots.checkout().join(file);
            let is_data = !is_for_the_compiler(file);
            if executable.library_sources.contains(&path) || is_data && library_names.perhaps(file)
            {
                continue;
            }
            let in_benches = path.starts_with(executable.folder.join("benches"));
            // A benchmark may pull in a program's source as a module.
            let in_src = path
                .strip_prefix(&context.root)
                .is_ok_and(|inner| inner.iter().any(|part| part == "src"));
            if path == root
                || executable.sources.contains(&path) && (in_benches || !in_src)
                || in_benches && is_data
            {
                ownership.own.insert(file.clone());
            } else if is_data && benchmark_names.perhaps(file) {
                ownership.named.insert(file.clone());
            }
        }
        ownership
    }
}
