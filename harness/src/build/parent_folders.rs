//! What lies around the user's repository, for a build that needs it: a dependency at a
//! relative path, or cargo's config or a toolchain file in a parent folder.
//!
//! The checkout then gets the repository's whole path inside its slot, and each folder on
//! the way has links to all else that the real one holds. So cargo finds the same files, and
//! resolves the same relative paths, as in the working tree.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use fs_err as fs;
use regex::Regex;

use crate::project::Project;

static RELATIVE_PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\bpath\s*=\s*["'](\.\.[^"']*)"#).expect("it is valid"));

const STEERING: [&str; 4] = [
    ".cargo/config.toml",
    ".cargo/config",
    "rust-toolchain.toml",
    "rust-toolchain",
];

const PLAIN: &str = "checkout";
const MIRRORED: &str = "mirror";

pub(super) struct ParentFolders {
    /// The folders above the repository, outermost first. It is empty where none is needed.
    parents: Vec<PathBuf>,
    repository: PathBuf,
    /// Folders of config that cargo reads for any slot, and must not read twice.
    seen_anyway: Vec<PathBuf>,
}

impl ParentFolders {
    pub(super) fn of(project: &Project, cache: &Path) -> Self {
        let repository = project.repository.folder.clone();
        let home = project.environment.get("CARGO_HOME").map(PathBuf::from);
        let home = home.or_else(|| Some(std::env::home_dir()?.join(".cargo")));
        let home = home.and_then(|home| dunce::canonicalize(home).ok());
        let above_cache = cache.ancestors().map(|folder| folder.join(".cargo"));
        let seen_anyway: Vec<_> = above_cache.chain(home).collect();

        let mut parents: Vec<_> = repository.ancestors().skip(1).map(Path::to_owned).collect();
        parents.reverse();
        let unseen = parents.iter().filter(|folder| !cache.starts_with(folder));
        let is_steered = unseen
            .flat_map(|folder| STEERING.map(|name| folder.join(name)))
            .any(|file| file.exists() && !seen_anyway.iter().any(|seen| file.starts_with(seen)));
        if !is_steered && !reaches_outside(project) {
            parents.clear();
        }
        Self {
            parents,
            repository,
            seen_anyway,
        }
    }

    /// From a slot's folder.
    pub(super) fn checkout(&self) -> PathBuf {
        match self.parents.is_empty() {
            true => PLAIN.into(),
            false => mirrored(&self.repository),
        }
    }

    /// Adds the links that the slot lacks.
    pub(super) fn link(&self, slot: &Path) -> Result<()> {
        for parent in &self.parents {
            fs::create_dir_all(slot.join(mirrored(parent)))?;
            for entry in parent.read_dir().into_iter().flatten().flatten() {
                let (path, link) = (entry.path(), slot.join(mirrored(&entry.path())));
                let is_wanted = !self.repository.starts_with(&path)
                    && !self.seen_anyway.contains(&path)
                    && entry.file_name() != ".git";
                if is_wanted && link.symlink_metadata().is_err() {
                    process::link(&path, &link)?;
                }
            }
        }
        Ok(())
    }
}

fn mirrored(path: &Path) -> PathBuf {
    let names = path
        .components()
        .filter(|part| matches!(part, Component::Normal(_)));
    Path::new(MIRRORED).join(PathBuf::from_iter(names))
}

/// Whether a manifest or a config of the working tree has a relative path that leaves the
/// repository, even if only to come back by its name.
fn reaches_outside(project: &Project) -> bool {
    let packages = project.workspace.iter().flat_map(|one| &one.packages);
    let folders = packages.flat_map(|package| [&package.folder, &package.root]);
    folders.chain([&project.root]).any(|folder| {
        let inner = folder.strip_prefix(&project.repository.folder);
        let depth = inner.map_or(0, |inner| inner.iter().count());
        let leaves = |path: &str| path.split('/').take_while(|part| *part == "..").count() > depth;
        let files = ["Cargo.toml", STEERING[0]].map(|name| folder.join(name));
        let mut texts = files
            .iter()
            .filter_map(|file| fs::read_to_string(file).ok());
        texts.any(|text| {
            RELATIVE_PATH
                .captures_iter(&text)
                .any(|found| leaves(&found[1]))
        })
    })
}
