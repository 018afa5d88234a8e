//! The folder in which an artifact runs. All that a run does to its files goes through here.

use std::path::Path;
use std::process::Command;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use filetime::FileTime;
use fs_err::{self as fs, File};
use process::{folders, orphans};

use super::checkout_state::CheckoutState;
use super::{Artifact, Slots, target_link};
use crate::project::cache;
use crate::project::cargo::is_dynamic_library;

/// Elsewhere, each new executable is first scanned for malware, which outlasts a quick round.
const ARE_COPIES_CHEAP: bool = cfg!(target_os = "linux");

const TEMPORARY_VARIABLES: &[&str] = if cfg!(windows) {
    &["TMP", "TEMP"]
} else {
    &["TMPDIR"]
};

/// While it is held, its slot is given to no other commit.
pub(crate) struct RunFolder<'a> {
    slots: &'a Slots,
    artifact: &'a Artifact,
    state: Rc<CheckoutState>,
}

impl<'a> RunFolder<'a> {
    pub(super) fn take(slots: &'a Slots, artifact: &'a Artifact) -> Result<Self> {
        let state = slots.enter(&artifact.snapshot, None)?;
        Ok(Self {
            slots,
            artifact,
            state,
        })
    }

    /// Moves it to the path where its artifact was built. No process of the other folder may be
    /// running then.
    pub(crate) fn enter(&self) -> Result<()> {
        self.slots.enter(&self.artifact.snapshot, None).map(drop)
    }

    /// `limit` is for a command's `prepare`.
    pub(crate) fn before_run(&self, command: &mut Command, limit: Duration) -> Result<()> {
        self.enter()?;
        command.env(orphans::IN_BENCHMARK, self.slots.share());
        for variable in TEMPORARY_VARIABLES {
            command.env(variable, self.state.temporary.path());
        }
        let (
            Artifact {
                linked_workspace,
                setup,
                ..
            },
            ours,
        ) = (self.artifact, self.slots.target());
        linked_workspace
            .iter()
            .try_for_each(|root| target_link::point(root, &ours, &ours))?;
        setup.iter().try_for_each(|setup| setup.before_run(limit))
    }

    pub(crate) fn empty_temporary_folders(&self) -> Result<()> {
        self.enter()?;
        for folder in [self.state.temporary.path(), &self.slots.target_temporary()] {
            folders::make_writable(folder);
            cache::empty(folder)?;
        }
        Ok(())
    }

    /// Whether a run has left something in `TMPDIR`, where the tracer doesn't look.
    pub(crate) fn has_temporary_files(&self) -> bool {
        (self.state.temporary.path().read_dir()).is_ok_and(|mut files| files.next().is_some())
    }

    /// Undoes one run, and returns a file that it edited. Only a `thorough` look sees all files.
    pub(crate) fn after_run(&self, thorough: bool) -> Result<Option<std::path::PathBuf>> {
        self.enter()?;
        // A command has `prepare` for what it writes.
        let growing = match self.artifact.is_command() {
            false => self.state.remove_growing(thorough)?,
            true => None,
        };
        Ok(if thorough {
            self.state.restore()?
        } else {
            None
        }
        .or(growing))
    }

    /// Replaces its programs with new copies, at the same paths. Equal bytes can run at different
    /// speeds: one file in some hundreds is slower by tens of percent, probably for where its pages
    /// lie in memory, and stays so while it is cached.
    ///
    /// `layout` is another link of its executable, to take that one's place. The programs
    /// of its package are left alone unless it `has_children`.
    pub(crate) fn renew(&self, layout: Option<&Path>, has_children: bool) -> Result<()> {
        if !ARE_COPIES_CHEAP {
            return Ok(());
        }
        self.enter()?;
        let executable = &self.artifact.executable;
        let companions = executable.companions.iter();
        for path in companions.filter(|path| has_children || is_dynamic_library(path)) {
            self.copy_again(path, None)?;
        }
        self.copy_again(&executable.path, layout)
    }

    /// It passes over what is no file of the build's own.
    fn copy_again(&self, path: &Path, layout: Option<&Path>) -> Result<()> {
        let Some((kept, old)) = self.artifact.kept(path).zip(File::open(path).ok()) else {
            return Ok(());
        };
        // Writing over the old one would keep its pages.
        fs::remove_file(path)?;
        fs::copy(layout.unwrap_or(&kept), path)?;
        filetime::set_file_mtime(
            path,
            FileTime::from_last_modification_time(&old.metadata()?),
        )?;
        self.slots.retire(old);
        Ok(())
    }
}
