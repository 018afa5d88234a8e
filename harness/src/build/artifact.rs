//! What was built for one target at one commit. It never changes, and any thread can read it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use blake3::Hasher;
use memchr::memmem;
use model::{CommitId, Fingerprint};
use process::Environment;

use super::commands::Setup;
use super::ownership::Ownership;
use super::snapshot::{Snapshot, digest};
use super::tree::{Tree, UsedFiles};
use crate::project::cargo::{Executable, link_map_of};

/// Its paths are those at which it was built, and at which it runs.
pub(crate) struct Artifact {
    /// `package/target`.
    pub target: String,
    /// Equal ones have the same code and the same tracked files.
    pub fingerprint: Fingerprint,
    pub executable: Executable,
    pub environment: Environment,
    /// Those that cargo's config and its build script set.
    pub variables: Vec<(String, String)>,
    /// The words that cargo's config puts before the executable.
    pub runner: Vec<OsString>,
    /// The config's `inputs`, from the slot's folder.
    pub inputs: Vec<PathBuf>,
    /// Untracked files of the user's that its code names, and that its checkout lacks. Each is
    /// given from the workspace's root, by its place in the checkout.
    pub(super) missed: BTreeMap<PathBuf, PathBuf>,
    /// The variables that its code names, and that are withheld from it.
    pub(super) withheld: BTreeSet<String>,
    pub(super) snapshot: Arc<Snapshot>,
    /// Its workspace's folder, if its code names `target`, which is then a link there.
    pub(super) linked_workspace: Option<PathBuf>,
    /// Of a command.
    pub(super) setup: Option<Setup>,
    pub(super) files: Ownership,
}

const _: () = {
    const fn is_shareable<T: Send + Sync>() {}
    is_shareable::<Artifact>();
};

impl Artifact {
    pub(crate) fn is_command(&self) -> bool {
        self.setup.is_some()
    }

    /// It may be a commit of our own making.
    pub(crate) fn commit(&self) -> &CommitId {
        &self.snapshot.source.commit
    }

    /// Where its commit's files are while it runs.
    pub(crate) fn checkout(&self) -> &Path {
        &self.snapshot.source.checkout
    }

    /// It holds that checkout and the target folder, and the paths of its tree start here.
    pub(crate) fn slot(&self) -> &Path {
        &self.snapshot.source.slot
    }

    fn in_slot<'a>(&self, path: &'a Path) -> &'a Path {
        self.snapshot.source.in_slot(path)
    }

    /// Returns a path as users know it: from the top of the repository, or from beside `target`.
    pub(crate) fn shown(&self, path: &Path) -> PathBuf {
        let path = self.slot().join(path);
        path.strip_prefix(self.checkout())
            .unwrap_or(self.in_slot(&path))
            .to_owned()
    }

    /// Whether the two have the same executable, and the same programs and libraries beside it.
    pub(crate) fn has_code_of(&self, other: &Self) -> bool {
        let mut companions = self.executable.companions.iter();
        self.fingerprint.has_code_of(&other.fingerprint)
            && companions.all(|path| self.kept(path) == other.kept(path))
    }

    /// Returns an untracked input of the user's that a run looked for, and didn't make itself.
    pub(crate) fn missed_by(&self, used: &UsedFiles) -> Option<&Path> {
        let mut missed = self.missed.iter();
        Some(
            missed
                .find(|(place, _)| used.sought(self.in_slot(place)))?
                .1,
        )
    }

    pub(crate) fn tree(&self) -> &Tree {
        &self.snapshot.tree
    }

    /// Returns where a file that the build made can be read, whichever commit is running.
    pub(crate) fn kept(&self, path: &Path) -> Option<PathBuf> {
        self.snapshot.kept(path)
    }

    /// Returns the kept copies of its executable, or of the built programs that a command names.
    pub(crate) fn programs(&self) -> Vec<PathBuf> {
        let Executable {
            path, companions, ..
        } = &self.executable;
        match self.is_command() {
            true => companions
                .iter()
                .filter_map(|path| self.kept(path))
                .collect(),
            false => Vec::from_iter(self.kept(path)),
        }
    }

    /// Whether a tracked file went into it, or a file is one of its programs or their link maps.
    pub(crate) fn is_code(&self, inner: &Path) -> bool {
        let (path, own) = (self.slot().join(inner), &self.executable);
        let executables = self.snapshot.compiled.executables.values();
        let mut programs = executables
            .filter_map(|one| one.worked())
            .map(|one| &one.path)
            .chain(&own.companions);
        own.sources.contains(&path)
            || own.library_sources.contains(&path)
            || programs.any(|program| path == *program || path == link_map_of(program))
    }

    /// Whether a process of each may be alive at once. A `prepare` tells of state that
    /// both might share, and two commands in one slot need one link for two targets.
    pub(crate) fn can_run_beside(&self, other: &Self) -> bool {
        let mut setups = self.setup.iter().chain(&other.setup);
        setups.all(|setup| setup.prepare.is_none() && !Arc::ptr_eq(&self.snapshot, &other.snapshot))
    }
}

impl Snapshot {
    pub(super) fn kept(&self, path: &Path) -> Option<PathBuf> {
        let content = self
            .compiled
            .outputs
            .content_of(self.source.in_slot(path))?;
        Some(self.contents.join(content))
    }

    /// `code` is the target's executable. The slot's path is left out of it, since
    /// `env!("CARGO_MANIFEST_DIR")` and the like put that in a build.
    pub(super) fn fingerprint(&self, target: &str, code: &[u8]) -> Fingerprint {
        let (mut hasher, slot) = (
            Hasher::new(),
            self.source.slot.as_os_str().as_encoded_bytes(),
        );
        for (address, bytes) in machine_code::loaded_parts(code) {
            hasher.update(&address.to_le_bytes());
            let mut done = 0;
            for start in memmem::find_iter(bytes, slot) {
                hasher.update(&bytes[done..start]);
                done = start + slot.len();
            }
            hasher.update(&bytes[done..]);
        }
        Fingerprint::new(
            &hasher.finalize().to_hex(),
            &digest(target, &*self.source.files),
        )
    }
}
