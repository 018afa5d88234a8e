//! The three slots, each a checkout with a target folder. cargo builds in one. The
//! other two hold the builds that take turns.
//!
//! An executable often has the path where it was built inside it. So the slot in use is
//! always moved to one path, and any build runs in either slot, with the same paths as
//! its partner.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use crate::project::cargo::BuildLog;
use crate::project::git::{Checkout, Repository};
use anyhow::{Result, ensure};
use fs_err as fs;
use model::amounts::Size;
use process::Environment;
use process::folders;
use process::orphans;

use super::checkout_state::CheckoutState;
use super::kept::Kept;
use super::outputs::Placed;
use super::parent_folders::ParentFolders;
use super::snapshot::{Snapshot, Source};
use crate::progress::{self, Activity};
use crate::project::Project;
use crate::project::cache::{self, LockedShare};

/// The cache's size is looked at before every so many builds, and at the end. A limit
/// that is too low then costs one cold build in that many.
const BUILDS_BETWEEN_TRIMS: usize = 25;

/// The last few programs that were replaced stay open, so that a new copy can't get their pages.
const MAX_RETIRED: usize = 8;

const BUILDER: &str = "builder";
const RUNNERS: [&str; 2] = ["a", "b"];

/// Where the slot in use is.
const ACTIVE: &str = "active";

/// It holds `FORMAT` and the checkout's path in a slot, to which all that is kept refers.
/// A share that has anything else there is emptied.
const FORMAT_FILE: &str = "format";

/// Raise it when the builds that an earlier version has kept can't be trusted.
const FORMAT: &str = "3 ";

const NAME_FILE: &str = "name";

pub(crate) struct Slots {
    /// The workspace's share of the cache.
    folder: PathBuf,
    limit: Size,
    /// From a slot's folder.
    inner_checkout: PathBuf,
    pub(super) kept: Kept,
    repository: Rc<Repository>,
    /// For git.
    environment: Environment,
    retired: RefCell<VecDeque<fs::File>>,
    active: Cell<Option<&'static str>>,
    /// The two that run builds, with the one that was used last first.
    runners: RefCell<[RunSlot; 2]>,
    builds: Cell<usize>,
    locked: Rc<LockedShare>,
}

struct RunSlot {
    name: &'static str,
    /// The snapshot that it holds, and the state of its files, which each `RunFolder` shares.
    holds: Option<(Arc<Snapshot>, Rc<CheckoutState>)>,
    placed: Placed,
}

impl Slots {
    pub(crate) fn open(project: &Project, locked: Rc<LockedShare>, limit: Size) -> Result<Self> {
        process::check_can_execute()?;
        let (cache, folder) = (&locked.cache, locked.folder.clone());
        let parent_folders = ParentFolders::of(project, &cache.folder);
        let inner = parent_folders.checkout();
        let format = [FORMAT.as_bytes(), inner.as_os_str().as_encoded_bytes()].concat();
        if !std::fs::read(folder.join(FORMAT_FILE)).is_ok_and(|former| former == format) {
            cache::remove(&folder)?;
        }
        cache.enter(&project.root)?;
        fs::write(folder.join(FORMAT_FILE), format)?;
        // The last run left one slot in use, and each has its name in a file.
        let name = fs::read_to_string(folder.join(ACTIVE).join(NAME_FILE)).unwrap_or_default();
        let is_away = |slot: &&str| *slot == name && !folder.join(slot).exists();
        let active = RUNNERS.into_iter().chain([BUILDER]).find(is_away);
        if active.is_none() {
            folders::remove(&folder.join(ACTIVE))?;
        }
        let runners = RUNNERS.map(|name| RunSlot {
            name,
            holds: None,
            placed: Placed::default(),
        });
        for slot in RUNNERS.into_iter().chain([BUILDER]) {
            parent_folders.link(&folder.join(if active == Some(slot) { ACTIVE } else { slot }))?;
        }
        let mut environment = project.environment.clone();
        environment.set(orphans::IN_CACHE, &folder);
        Ok(Self {
            repository: project.repository.clone(),
            environment,
            inner_checkout: parent_folders.checkout(),
            kept: Kept::new(folder.join("kept")),
            retired: RefCell::default(),
            active: Cell::new(active),
            runners: RefCell::new(runners),
            builds: Cell::new(0),
            folder,
            limit,
            locked,
        })
    }

    /// Brings the cache under its limit. It returns false where this workspace's own
    /// builds had to go.
    pub(crate) fn release(&self) -> Result<bool> {
        let has_built = self
            .runners
            .borrow()
            .iter()
            .any(|slot| slot.holds.is_some());
        let fits = !has_built && self.builds.get() == 0 || self.trim()?;
        if !fits {
            cache::remove(&self.folder)?;
        }
        Ok(fits)
    }

    /// Other workspaces go first, and then the kept builds that were unused for longest.
    fn trim(&self) -> Result<bool> {
        progress::doing(Activity::TrimmingCache);
        let excess = self.locked.cache.trim(&self.folder, self.limit)?;
        Ok(excess == 0 || self.kept.free(excess)? >= excess)
    }

    /// The workspace's own folder in the cache.
    pub(crate) fn share(&self) -> &Path {
        &self.folder
    }

    /// That of the slot in use.
    pub(super) fn folder(&self) -> PathBuf {
        self.folder.join(ACTIVE)
    }

    pub(super) fn checkout(&self) -> PathBuf {
        self.folder().join(&self.inner_checkout)
    }

    pub(super) fn target(&self) -> PathBuf {
        self.folder().join("target")
    }

    /// It is `CARGO_TARGET_TMPDIR`, where benchmarks keep what they make once.
    pub(super) fn target_temporary(&self) -> PathBuf {
        self.target().join("tmp")
    }

    /// It holds the target folders of commands.
    pub(super) fn commands(&self) -> PathBuf {
        self.target().join("benchtrail-commands")
    }

    pub(super) fn enter_builder(&self) -> Result<()> {
        self.activate(BUILDER)?;
        self.builds.set(self.builds.get() + 1);
        let is_due = self.builds.get().is_multiple_of(BUILDS_BETWEEN_TRIMS);
        if is_due && self.target().exists() && !self.trim()? {
            cache::empty(&self.target())?;
        }
        Ok(())
    }

    pub(super) fn build_log(&self) -> BuildLog {
        BuildLog {
            file: self.folder.join("used-by-builds"),
            slot: self.folder(),
            checkout: self.checkout(),
            is_blind: false,
        }
    }

    pub(super) fn retire(&self, program: fs::File) {
        let mut retired = self.retired.borrow_mut();
        retired.push_front(program);
        retired.truncate(MAX_RETIRED);
    }

    /// Into the slot in use.
    pub(super) fn check_out(&self, source: &Source) -> Result<Checkout> {
        // It may be a small step of something that takes far longer.
        let outer = progress::now().activity.replace(Activity::CheckingOut);
        folders::make_writable(&self.checkout());
        let checkout =
            self.repository
                .check_out(&source.commit, &self.checkout(), &self.environment)?;
        source.link_inputs()?;
        source
            .lockfiles
            .iter()
            .try_for_each(|(path, text)| fs::write(path, text))?;
        progress::doing(outer.unwrap_or(Activity::CheckingOut));
        Ok(checkout)
    }

    /// Enters the run slot that holds this snapshot, or fills one with it. `checkout` is its
    /// commit, where the vacant slot has that already.
    pub(super) fn enter(
        &self,
        snapshot: &Arc<Snapshot>,
        checkout: Option<Checkout>,
    ) -> Result<Rc<CheckoutState>> {
        for index in 0..RUNNERS.len() {
            let mut runners = self.runners.borrow_mut();
            if let Some((_, state)) = runners[index]
                .holds
                .clone()
                .filter(|(held, _)| Arc::ptr_eq(held, snapshot))
            {
                runners.swap(0, index);
                return self.activate(runners[0].name).map(|()| state);
            }
        }
        self.enter_vacant()?;
        let checkout = checkout.map_or_else(|| self.check_out(&snapshot.source), Ok)?;
        let slot = &mut self.runners.borrow_mut()[0];
        snapshot.compiled.outputs.place(self, &mut slot.placed)?;
        let state = Rc::new(CheckoutState::new(checkout, &snapshot.source.files)?);
        slot.holds = Some((snapshot.clone(), state.clone()));
        Ok(state)
    }

    /// Empties and enters a run slot: one that holds nothing, or else the one that was
    /// unused for longer.
    pub(super) fn enter_vacant(&self) -> Result<()> {
        let mut runners = self.runners.borrow_mut();
        let is_taken = |slot: &RunSlot| {
            slot.holds
                .as_ref()
                .is_some_and(|(_, state)| Rc::strong_count(state) > 1)
        };
        if runners[0].holds.is_some() && !is_taken(&runners[1]) {
            runners.swap(0, 1);
        }
        ensure!(!is_taken(&runners[0]), "both run folders are in use");
        runners[0].holds = None;
        self.activate(runners[0].name)
    }

    fn activate(&self, name: &'static str) -> Result<()> {
        if self.active.get() == Some(name) {
            return Ok(());
        }
        if let Some(former) = self.active.take() {
            fs::rename(self.folder(), self.folder.join(former))?;
        }
        let slot = self.folder.join(name);
        if !slot.join(NAME_FILE).exists() {
            fs::create_dir_all(&slot)?;
            fs::write(slot.join(NAME_FILE), name)?;
        }
        fs::rename(slot, self.folder())?;
        self.active.set(Some(name));
        Ok(())
    }
}
