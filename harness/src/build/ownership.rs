//! Tells a benchmark's own files from the code that it measures. When in doubt, a file
//! is code, so that a slowdown is never put down to the benchmark.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::context::BuildContext;
use super::layout::is_for_the_compiler;
use super::names::names;
use crate::project::cargo::Executable;

/// Tracked files, from the top of the repository.
#[derive(Default)]
pub(super) struct Ownership {
    /// Its first source file, and its package's folder.
    pub root: PathBuf,
    pub package: PathBuf,
    /// The sources and the data in its own folder, and what it includes from the tests.
    pub own: BTreeSet<PathBuf>,
    /// Files elsewhere that only the benchmark compiles or names. They may be its input, or a part
    /// of a program.
    pub doubtful: BTreeSet<PathBuf>,
    /// Data elsewhere that a word of only the benchmark may mean.
    pub hinted: BTreeSet<PathBuf>,
}

impl Ownership {
    /// `root` is the target's first source file.
    pub(super) fn of(root: &Path, executable: &Executable, context: &BuildContext) -> Self {
        let (checkout, package) = (&context.source.checkout, &executable.folder);
        let own_strings = context.strings_in(&executable.sources);
        let library_strings = context.strings_in(&executable.library_sources);
        let benchmark_names = names(own_strings.iter().map(String::as_str));
        let library_names = names(library_strings.iter().map(String::as_str));
        let products = || {
            context
                .workspace
                .packages
                .iter()
                .flat_map(|one| &one.product_roots)
        };
        let own_folder = root
            .parent()
            .filter(|folder| !products().any(|one| one.starts_with(folder)));
        let own_folders = [
            Some(package.join("benches")),
            own_folder.map(Path::to_owned),
        ];

        let inner = |path: &Path| path.strip_prefix(checkout).unwrap_or(path).to_owned();
        let mut ownership = Self {
            root: inner(root),
            package: inner(package),
            ..Self::default()
        };
        for file in context.source.files.iter().map(|file| &file.path) {
            let (path, is_data) = (checkout.join(file), !is_for_the_compiler(file));
            if executable.library_sources.contains(&path) || is_data && library_names.perhaps(file)
            {
                continue;
            }
            let is_compiled = executable.sources.contains(&path);
            let is_beside = own_folders
                .iter()
                .flatten()
                .any(|folder| path.starts_with(folder));
            let is_in_src = path
                .strip_prefix(&context.root)
                .is_ok_and(|inner| inner.iter().any(|part| part == "src"));
            let kind = if path == root
                || is_beside && (is_data || is_compiled)
                || is_compiled && path.starts_with(package.join("tests"))
            {
                &mut ownership.own
            } else if is_compiled && !is_in_src || is_data && benchmark_names.surely(file) {
                &mut ownership.doubtful
            } else if is_data && benchmark_names.perhaps(file) {
                &mut ownership.hinted
            } else {
                continue;
            };
            kind.insert(file.clone());
        }
        ownership
    }
}
