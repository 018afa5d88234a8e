//! A built commit, which can be put in a run slot whenever it is to run.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use fs_err as fs;
use model::CommitId;
use process::{Environment, folders};

use super::Slots;
use super::checkout_state::CheckoutState;
use super::kept::Compiled;
use super::reads::Reads;
use crate::progress::{self, Activity};
use crate::project::git::{Checkout, Repository, TrackedFile};

/// A commit, with what its checkout needs beside its own files.
pub(super) struct Source {
    pub repository: Rc<Repository>,
    pub commit: CommitId,
    /// For git.
    pub environment: Environment,
    /// The user's untracked inputs, each with its place in the checkout.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// The place and the text of each lockfile that the commit lacks.
    pub lockfiles: Vec<(PathBuf, String)>,
}

impl Source {
    /// Into the slot in use.
    pub(super) fn check_out(&self, slots: &Slots) -> Result<Checkout> {
        // It may be a small step of something that takes far longer.
        let outer = progress::now().activity.replace(Activity::CheckingOut);
        folders::make_writable(&slots.checkout());
        let checkout =
            self.repository
                .check_out(&self.commit, &slots.checkout(), &self.environment)?;
        self.link_inputs()?;
        self.lockfiles
            .iter()
            .try_for_each(|(path, text)| fs::write(path, text))?;
        progress::doing(outer.unwrap_or(Activity::CheckingOut));
        Ok(checkout)
    }

    pub(super) fn link_inputs(&self) -> Result<()> {
        for (original, link) in self
            .links
            .iter()
            .filter(|(_, link)| link.symlink_metadata().is_err())
        {
            link.parent().iter().try_for_each(fs::create_dir_all)?;
            process::link(original, link)?;
        }
        Ok(())
    }
}

pub(super) struct Snapshot {
    number: u64,
    pub slots: Rc<Slots>,
    pub source: Rc<Source>,
    pub files: Rc<[TrackedFile]>,
    pub compiled: Rc<Compiled>,
    /// What its benchmarks have been seen to read.
    pub reads: Rc<RefCell<Reads>>,
}

impl Snapshot {
    /// The vacant run slot has `checkout` already, and gets the rest.
    pub(super) fn new(
        slots: Rc<Slots>,
        source: Rc<Source>,
        files: Rc<[TrackedFile]>,
        compiled: Rc<Compiled>,
        checkout: Checkout,
    ) -> Result<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        let snapshot = Self {
            number,
            slots,
            source,
            files,
            compiled,
            reads: Rc::default(),
        };
        snapshot.place(|| Ok(checkout))?;
        Ok(snapshot)
    }

    /// Afterwards, its files are at the paths where they were built.
    pub(super) fn enter(&self) -> Result<Rc<CheckoutState>> {
        match self.slots.enter_holder(self.number)? {
            Some(state) => Ok(state),
            None => self.place(|| self.source.check_out(&self.slots)),
        }
    }

    fn place(&self, check_out: impl FnOnce() -> Result<Checkout>) -> Result<Rc<CheckoutState>> {
        self.slots.occupy(self.number, |placed| {
            let checkout = check_out()?;
            self.compiled.outputs.place(&self.slots, placed)?;
            CheckoutState::new(checkout, &self.files, self.reads.clone())
        })
    }
}
