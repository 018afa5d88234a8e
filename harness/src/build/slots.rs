//! The three slots, each a checkout with a target folder. cargo builds in one. The
//! other two hold the builds that take turns.
//!
//! An executable often has the path where it was built inside it. So the slot in use is
//! always moved to one path, and any build runs in either slot, with the same paths as
//! its partner.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use fs_err as fs;
use model::amounts::Size;
use process::folders;

use super::checkout_state::CheckoutState;
use super::copies::Retired;
use super::kept::Kept;
use super::outputs::Placed;
use super::parent_folders::ParentFolders;
use crate::progress::{self, Activity};
use crate::project::Project;
use crate::project::cache::{self, LockedShare};

/// The cache's size is looked at before every so many builds, and at the end. A limit
/// that is too low then costs one cold build in that many.
const BUILDS_BETWEEN_TRIMS: usize = 25;

const BUILDER: &str = "builder";
const RUNNERS: [&str; 2] = ["a", "b"];

/// Where the slot in use is.
const ACTIVE: &str = "active";

/// It holds `FORMAT` and the checkout's path in a slot, to which all that is kept refers.
/// A share that has anything else there is emptied.
const FORMAT_FILE: &str = "format";

/// Raise it when the builds that an earlier version has kept can't be trusted.
const FORMAT: &str = "2 ";

const NAME_FILE: &str = "name";

pub(crate) struct Slots {
    /// The workspace's share of the cache.
    folder: PathBuf,
    limit: Size,
    /// From a slot's folder.
    pub(super) inner_checkout: PathBuf,
    pub(super) kept: Kept,
    pub(super) retired: Retired,
    active: Cell<Option<&'static str>>,
    /// The two that run builds, with the one that was used last first.
    runners: RefCell<[RunSlot; 2]>,
    builds: Cell<usize>,
    locked: Rc<LockedShare>,
}

struct RunSlot {
    name: &'static str,
    /// The number of the snapshot that it holds, and the state of that one's files.
    holds: Option<(u64, Rc<CheckoutState>)>,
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
        Ok(Self {
            inner_checkout: parent_folders.checkout(),
            kept: Kept::new(folder.join("kept")),
            retired: Retired::default(),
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

    /// Enters the run slot that holds this snapshot, if one does.
    pub(super) fn enter_holder(&self, snapshot: u64) -> Result<Option<Rc<CheckoutState>>> {
        let mut runners = self.runners.borrow_mut();
        let holds = |slot: &RunSlot| {
            slot.holds
                .as_ref()
                .is_some_and(|(held, _)| *held == snapshot)
        };
        let Some(index) = runners.iter().position(holds) else {
            return Ok(None);
        };
        runners.swap(0, index);
        self.activate(runners[0].name)?;
        Ok(runners[0].holds.as_ref().map(|(_, state)| state.clone()))
    }

    /// Empties and enters a run slot: one that holds nothing, or else the one that was
    /// unused for longer.
    pub(super) fn enter_vacant(&self) -> Result<()> {
        let mut runners = self.runners.borrow_mut();
        if runners[0].holds.is_some() {
            runners.swap(0, 1);
        }
        runners[0].holds = None;
        self.activate(runners[0].name)
    }

    /// Fills the vacant slot with what `fill` puts there.
    pub(super) fn occupy(
        &self,
        snapshot: u64,
        fill: impl FnOnce(&mut Placed) -> Result<CheckoutState>,
    ) -> Result<Rc<CheckoutState>> {
        self.enter_vacant()?;
        let slot = &mut self.runners.borrow_mut()[0];
        let state = Rc::new(fill(&mut slot.placed)?);
        slot.holds = Some((snapshot, state.clone()));
        Ok(state)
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
