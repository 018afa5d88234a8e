//! What a build depends on beside the checkout's files.

use std::collections::BTreeSet;
use std::ffi::OsStr;

use walkdir::WalkDir;

use super::Cargo;

impl Cargo<'_> {
    /// The compiler, cargo's config files, and the variables that steer either. With
    /// `all_variables`, it has every variable.
    pub(crate) fn set_up(&self, all_variables: bool) -> Vec<Vec<u8>> {
        let configs =
            cargo_config2::Walk::new(&self.root).filter_map(|path| std::fs::read(path).ok());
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

    /// The variables for whose change cargo would build something in the target folder
    /// again: those that `env!` read, and those that a build script named.
    pub(crate) fn watched_variables(&self) -> BTreeSet<String> {
        const MARKS: [&str; 3] = [
            "# env-dep:",
            "cargo:rerun-if-env-changed=",
            "cargo::rerun-if-env-changed=",
        ];
        let entries = WalkDir::new(&self.target_folder).into_iter();
        let entries = entries.filter_entry(|entry| {
            !["out", "incremental"]
                .iter()
                .any(|name| entry.file_name() == *name)
        });
        let mut names = BTreeSet::new();
        for path in entries.flatten().map(walkdir::DirEntry::into_path) {
            if path.ends_with("output") || path.extension() == Some("d".as_ref()) {
                let text = std::fs::read_to_string(path).unwrap_or_default();
                let marked = text
                    .lines()
                    .filter_map(|line| MARKS.iter().find_map(|mark| line.strip_prefix(mark)));
                names.extend(
                    marked
                        .filter_map(|rest| rest.split('=').next())
                        .map(String::from),
                );
            }
        }
        names
    }

    /// Whether the root manifest or cargo's config may put a local package in a
    /// published one's place.
    pub(crate) fn may_patch(&self, manifest: &str) -> bool {
        let configs = cargo_config2::Walk::new(&self.root)
            .filter_map(|path| std::fs::read_to_string(path).ok());
        let mut tables = configs
            .chain([manifest.to_owned()])
            .filter_map(|text| text.parse::<toml::Table>().ok());
        tables.any(|table| {
            ["patch", "replace", "paths"]
                .iter()
                .any(|key| table.contains_key(*key))
        })
    }

    /// A hash of a variable's value, which may be a secret.
    pub(crate) fn variable_hash(&self, name: &str) -> Option<String> {
        Some(blake3::hash(self.environment.get(name)?.as_encoded_bytes()).to_string())
    }
}
