//! Clones that left their files at the remote. git fetches one when it needs it, and
//! libgit2 doesn't.

use std::process::Command;

use anyhow::{Context, Result};
use git2::Oid;

use super::Repository;
use super::remote::{FETCH, ask_remote};

/// What fits on a command line on any system.
const AT_ONCE: usize = 700;

impl Repository {
    /// The remote that has promised what this clone lacks.
    pub(super) fn promisor(&self) -> Option<String> {
        let (config, remotes) = (self.git.config().ok()?, self.git.remotes().ok()?);
        let mut names = remotes.iter_bytes().map(String::from_utf8_lossy);
        names
            .find(|name| config.get_bool(&format!("remote.{name}.promisor")) == Ok(true))
            .map(String::from)
    }

    /// Adds the missing ones to the user's objects, as a checkout of their own would.
    pub(super) fn fetch_missing(&self, blobs: impl Iterator<Item = Oid>) -> Result<()> {
        let Some(remote) = self.promisor() else {
            return Ok(());
        };
        let objects = self.git.odb()?;
        let missing: Vec<_> = blobs
            .filter(|&id| !objects.exists(id))
            .map(|id| id.to_string())
            .collect();
        for some in missing.chunks(AT_ONCE) {
            let mut git = Command::new("git");
            git.arg("--git-dir").arg(self.git.path());
            git.args(["-c", "fetch.negotiationAlgorithm=noop"]);
            let options = [&FETCH[..], &["--filter=blob:none"]].concat();
            let names = Vec::from_iter([&remote].into_iter().chain(some).map(String::as_str));
            ask_remote(&mut git, &options, &names).with_context(|| {
                format!("this clone is partial, and cannot fetch a commit's files from {remote}")
            })?;
        }
        Ok(())
    }
}
