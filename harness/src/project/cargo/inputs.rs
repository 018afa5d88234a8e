//! What a build depends on beside the checkout's files.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::{Cargo, config};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Watched {
    Variable(String),
    Path(PathBuf),
}

impl Cargo<'_> {
    /// The compiler, cargo's config files, and the variables that steer either. With
    /// `all_variables`, it has every variable.
    pub(crate) fn configuration(&self, all_variables: bool) -> Vec<Vec<u8>> {
        let configs = config::files(&self.root)
            .into_iter()
            .filter_map(|path| std::fs::read(path).ok());
        let steers = |name: &OsStr| {
            let name = name.as_encoded_bytes();
            all_variables || name.starts_with(b"CARGO") || name.starts_with(b"RUST")
        };
        let variables = self.environment.iter().filter(|(name, _)| steers(name));
        let variables = variables
            .flat_map(|(name, value)| [name, value])
            .map(|text| text.as_encoded_bytes().to_vec());
        [self.compiler.description.clone().into_bytes()]
            .into_iter()
            .chain(configs)
            .chain(variables)
            .collect()
    }

    /// The things outside `own` for whose change cargo would build something in the
    /// target folder again: variables that `env!` read, what a build script named, and the
    /// sources of a package that is neither published nor in the checkout.
    pub(crate) fn watched(&self, own: &Path) -> BTreeSet<Watched> {
        let is_published = |file: &Path| {
            let file = file.to_string_lossy().replace('\\', "/");
            ["/registry/src/", "/git/checkouts/"]
                .iter()
                .any(|part| file.contains(part))
        };
        let watched = |line: &str| {
            if let Some(file) = dependency_in(line).filter(|file| !is_published(file)) {
                let path = dunce::canonicalize(self.root.join(file)).ok()?;
                return (!path.starts_with(own)).then_some(Watched::Path(path));
            }
            let order = line
                .strip_prefix("cargo:")
                .map(|order| order.trim_start_matches(':'));
            if let Some(path) = order.and_then(|order| order.strip_prefix("rerun-if-changed=")) {
                // A relative path is inside the script's own package.
                let path = Path::new(path.trim());
                return (path.is_absolute() && !path.starts_with(own))
                    .then(|| Watched::Path(path.to_owned()));
            }
            let named = order.and_then(|order| order.strip_prefix("rerun-if-env-changed="));
            let name = named
                .or(line.strip_prefix("# env-dep:"))?
                .split('=')
                .next()?;
            Some(Watched::Variable(name.to_owned()))
        };
        self.in_build_records(watched)
    }

    /// Returns the files for whose change cargo compiles some crate in the target folder again.
    /// A relative path starts at the workspace that built the crate.
    pub(crate) fn known_sources(&self) -> BTreeSet<PathBuf> {
        self.in_build_records(dependency_in)
    }

    /// Collects from each line of the dep-info files, and of what build scripts printed.
    fn in_build_records<T: Ord>(&self, find: impl Fn(&str) -> Option<T>) -> BTreeSet<T> {
        // cargo's older layout keeps what a script printed in the first, and its newer one
        // in the second. There, `out` also holds the compiler's files.
        const PRINTED: [&str; 2] = ["output", "run/stdout"];
        let is_skipped = |entry: &DirEntry| {
            let is_of_script = |name| entry.path().with_file_name(name).exists();
            entry.file_name() == "incremental"
                || entry.file_name() == "out" && PRINTED.into_iter().any(is_of_script)
        };
        let entries = WalkDir::new(&self.target_folder)
            .into_iter()
            .filter_entry(|entry| !is_skipped(entry));
        let mut all = BTreeSet::new();
        for path in entries.flatten().map(DirEntry::into_path) {
            if PRINTED.iter().any(|name| path.ends_with(name))
                || path.extension() == Some("d".as_ref())
            {
                let text = std::fs::read_to_string(path).unwrap_or_default();
                all.extend(text.lines().filter_map(&find));
            }
        }
        all
    }

    /// A hash, since a variable's value may be a secret.
    pub(crate) fn state_of(&self, watched: &Watched) -> String {
        match watched {
            Watched::Variable(name) => {
                blake3::hash(format!("{:?}", self.environment.get(name)).as_bytes()).to_string()
            }
            Watched::Path(path) => contents_under(path),
        }
    }
}

/// Reads a line of rustc's dep-info, which has an empty rule for each file, with spaces escaped.
pub(super) fn dependency_in(line: &str) -> Option<PathBuf> {
    Some(line.strip_suffix(':')?.replace("\\ ", " ").into())
}

/// A hash of the name and the content of each file at or under a path. A corpus may be large,
/// so each path is read only once in a run.
pub(crate) fn contents_under(path: &Path) -> String {
    static KNOWN: Mutex<BTreeMap<PathBuf, String>> = Mutex::new(BTreeMap::new());
    let hash = || {
        let mut hasher = blake3::Hasher::new();
        let entries = WalkDir::new(path).follow_links(true).sort_by_file_name();
        for entry in entries.into_iter().flatten() {
            let file = entry
                .file_type()
                .is_file()
                .then(|| File::open(entry.path()));
            let content = file.and_then(|file| {
                Some(
                    blake3::Hasher::new()
                        .update_reader(file.ok()?)
                        .ok()?
                        .finalize(),
                )
            });
            hasher.update(format!("{:?}", (entry.path(), content)).as_bytes());
        }
        hasher.finalize().to_string()
    };
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known.entry(path.to_owned()).or_insert_with(hash).clone()
}
