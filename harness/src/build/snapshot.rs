//! A built commit as plain data, from which a run folder can be filled at any time.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use model::CommitId;

use super::kept::Compiled;
use super::tree::Tree;
use crate::project::cargo::contents_under;
use crate::project::git::TrackedFile;

/// A commit, with what its checkout needs beside its own files. Its paths are those of the slot
/// in use, so they hold in any slot.
#[derive(Clone)]
pub(super) struct Source {
    pub commit: CommitId,
    pub files: Arc<[TrackedFile]>,
    pub slot: PathBuf,
    pub checkout: PathBuf,
    /// The user's untracked inputs, each with its place in the checkout.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// The place and the text of each lockfile that the commit lacks.
    pub lockfiles: Vec<(PathBuf, String)>,
}

impl Source {
    pub(super) fn in_slot<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.slot).unwrap_or(path)
    }

    pub(super) fn link_inputs(&self) -> Result<()> {
        for (original, link) in self
            .links
            .iter()
            .filter(|(_, link)| link.symlink_metadata().is_err())
        {
            link.parent().iter().try_for_each(fs_err::create_dir_all)?;
            process::link(original, link)?;
        }
        Ok(())
    }

    /// Returns the checkout's files, before anything is built.
    pub(super) fn tree(&self) -> Tree {
        let (mut tree, checkout) = (Tree::default(), self.in_slot(&self.checkout));
        // The tracer sees only the first and the last link of a chain, so each stands for all.
        let links = digest("links", self.files.iter().filter(|file| file.is_link));
        for file in &*self.files {
            let content = if file.is_link { &links } else { &file.content };
            tree.insert(&checkout.join(&file.path), content.clone());
        }
        tree.insert(&checkout.join(".git"), self.commit.to_string());
        for (original, link) in &self.links {
            tree.insert(self.in_slot(link), contents_under(original));
        }
        for (path, text) in &self.lockfiles {
            tree.insert(
                self.in_slot(path),
                blake3::hash(text.as_bytes()).to_string(),
            );
        }
        tree
    }
}

pub(super) struct Snapshot {
    pub source: Source,
    pub compiled: Arc<Compiled>,
    /// The checkout's files, and what the build made.
    pub tree: Tree,
    /// The folder in which the contents of the latter are kept.
    pub contents: PathBuf,
}

/// Returns a hash of a label, and of the paths and contents of some files.
pub(super) fn digest<'a>(label: &str, files: impl IntoIterator<Item = &'a TrackedFile>) -> String {
    let mut hasher = blake3::Hasher::new();
    hasher.update(label.as_bytes());
    for file in files {
        hasher
            .update(b"\0")
            .update(file.path.as_os_str().as_encoded_bytes());
        hasher.update(file.content.as_bytes());
    }
    hasher.finalize().to_hex()[..32].to_owned()
}
