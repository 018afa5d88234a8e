//! The files that builds have used, as the tracer saw them. The log only grows, since a crate
//! that cargo finds fresh isn't compiled again, and so isn't seen again.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use process::tracer::{self, FileUse, Plan, Use, User};
use process::{Environment, folders};
use tempfile::TempDir;

#[derive(Clone)]
pub(crate) struct BuildLog {
    pub file: PathBuf,
    /// The slot in use, from which the paths start.
    pub slot: PathBuf,
    pub checkout: PathBuf,
    /// Whether the compiler runs where the tracer can't see it, as in sccache's server.
    pub is_blind: bool,
}

impl BuildLog {
    /// Whether builds with these settings leave their uses in the log.
    pub(crate) fn is_traced(&self) -> bool {
        !self.is_blind && tracer::is_available()
    }

    /// Returns the uses of the checkout's files. A build that isn't traced may use any.
    pub(crate) fn read(&self) -> Vec<FileUse> {
        let checkout = self
            .checkout
            .strip_prefix(&self.slot)
            .unwrap_or(&self.checkout);
        let mut all = tracer::read_log(&self.file);
        all.extend((!self.is_traced()).then(|| FileUse {
            user: User::Other,
            path: PathBuf::new(),
            kind: Use::Unknown,
            was_file: false,
        }));
        all.iter_mut()
            .for_each(|one| one.path = checkout.join(&one.path));
        all
    }

    /// Returns a command that is logged. The folder must be kept until it has ended.
    pub(crate) fn command(
        &self,
        environment: &Environment,
        program: impl AsRef<OsStr>,
        folder: &Path,
    ) -> Result<(Command, TempDir)> {
        let temporary = folders::temporary_folder()?;
        if !self.is_traced() {
            return Ok((environment.command(program, folder), temporary));
        }
        let plan = Plan {
            root: self.checkout.clone(),
            build_log: Some(self.file.clone()),
            ..Plan::default()
        };
        let words = tracer::wrapper(&plan, temporary.path())?;
        let mut command = environment.command(&words[0], folder);
        command.args(&words[1..]).arg(program);
        Ok((command, temporary))
    }
}
