//! The cache folder: a folder of slots for each workspace, each with a lock of its own,
//! under one size limit.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use etcetera::BaseStrategy;
use fs_err as fs;
use model::amounts::Size;
use process::folders;
use process::watchdog::{self, Watchdog};
use walkdir::WalkDir;

use crate::project::options::CacheFolder;

/// The file that marks a folder as ours. It holds the workspace's path, and is dated by
/// the last use.
const MARK: &str = "benchtrail-workspace";

pub(crate) struct Cache {
    pub folder: PathBuf,
}

/// One workspace's part of the cache.
pub(crate) struct Share {
    pub folder: PathBuf,
    pub workspace: String,
    pub used: SystemTime,
    pub bytes: u64,
}

/// A workspace's share, while this run holds it.
pub(crate) struct LockedShare {
    pub cache: Cache,
    pub folder: PathBuf,
    _watchdog: Option<Watchdog>,
    _lock: fs::File,
}

impl Drop for LockedShare {
    fn drop(&mut self) {
        folders::set_temporary(None);
        _ = folders::remove(&temporary_of(&self.folder));
    }
}

/// These two lie beside the share, and so outlast its removal.
fn lock_of(share: &Path) -> PathBuf {
    share.with_added_extension("lock")
}

fn temporary_of(share: &Path) -> PathBuf {
    share.with_added_extension("tmp")
}

impl Cache {
    pub(crate) fn new(options: &CacheFolder) -> Result<Self> {
        let folder = match &options.cache_dir {
            Some(folder) => std::path::absolute(folder)?,
            None => etcetera::choose_base_strategy()?
                .cache_dir()
                .join("benchtrail"),
        };
        Ok(Self { folder })
    }

    /// Takes a workspace's share, and ends and removes what a killed run left in it.
    pub(crate) fn lock(self, workspace: &Path, on_wait: impl FnOnce()) -> Result<LockedShare> {
        let folder = self.share_of(workspace);
        let (lock, temporary) = (
            process::lock(&lock_of(&folder), on_wait)?,
            temporary_of(&folder),
        );
        watchdog::clean_up(&folder, &temporary)?;
        fs::create_dir(&temporary)?;
        folders::set_temporary(Some(temporary.clone()));
        Ok(LockedShare {
            // Without one, the next run cleans up.
            _watchdog: Watchdog::start(&folder, &temporary, lock.file()).ok(),
            _lock: lock,
            cache: self,
            folder,
        })
    }

    /// The workspace's own folder, which may not exist.
    pub(crate) fn share_of(&self, workspace: &Path) -> PathBuf {
        let name = workspace.file_name().unwrap_or_default().to_string_lossy();
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let path = workspace.as_os_str().as_encoded_bytes();
        self.folder
            .join(format!("{name:.40}-{}", &blake3::hash(path).to_hex()[..12]))
    }

    /// Makes that folder, and notes that it is in use.
    pub(crate) fn enter(&self, workspace: &Path) -> Result<()> {
        let folder = self.share_of(workspace);
        fs::create_dir_all(&folder)?;
        Ok(fs::write(
            folder.join(MARK),
            workspace.as_os_str().as_encoded_bytes(),
        )?)
    }

    /// The most recently used comes first.
    pub(crate) fn shares(&self) -> Vec<Share> {
        let share = |folder: PathBuf| {
            let mark = folder.join(MARK);
            let workspace = String::from_utf8_lossy(&std::fs::read(&mark).ok()?).into_owned();
            let files = WalkDir::new(&folder)
                .into_iter()
                .filter_map(|entry| entry.ok()?.metadata().ok());
            let bytes = files.map(|file| file.len()).sum();
            Some(Share {
                used: mark.metadata().ok()?.modified().ok()?,
                folder,
                workspace,
                bytes,
            })
        };
        let folders = self.folder.read_dir().into_iter().flatten().flatten();
        let mut shares: Vec<_> = folders.filter_map(|entry| share(entry.path())).collect();
        shares.sort_by_key(|share| std::cmp::Reverse(share.used));
        shares
    }

    /// Removes the shares that no run is using, the longest unused first. It returns the bytes
    /// that are still over the limit, without the shares of other runs.
    pub(crate) fn trim(&self, kept: &Path, limit: Size) -> Result<u64> {
        let shares = self.shares();
        let mut total: u64 = shares.iter().map(|share| share.bytes).sum();
        for share in shares.iter().rev().filter(|share| share.folder != kept) {
            if total > limit.0 {
                if let Some(_lock) = process::try_lock(&lock_of(&share.folder))? {
                    share.remove_locked()?;
                }
                total -= share.bytes;
            }
        }
        Ok(total.saturating_sub(limit.0))
    }
}

impl Share {
    /// It waits for a run that is using the share.
    pub(crate) fn remove(&self, on_wait: impl FnOnce()) -> Result<()> {
        let _lock = process::lock(&lock_of(&self.folder), on_wait)?;
        self.remove_locked()
    }

    fn remove_locked(&self) -> Result<()> {
        watchdog::clean_up(&self.folder, &temporary_of(&self.folder))?;
        remove(&self.folder)
    }
}

/// Half a target folder would pass for a whole one, so what goes is first moved out of
/// the way.
pub(crate) fn empty(folder: &Path) -> Result<()> {
    let aside = folder.with_extension("removed");
    folders::remove(&aside)?;
    folders::make_writable(folder);
    fs::rename(folder, &aside)?;
    fs::create_dir(folder)?;
    Ok(folders::remove(&aside)?)
}

/// The slots are emptied first, so that a removal that is cut short leaves no half of
/// one.
pub(crate) fn remove(share: &Path) -> Result<()> {
    for entry in Vec::from_iter(share.read_dir().into_iter().flatten().flatten()) {
        if entry.file_type()?.is_dir() && entry.path().extension().is_none() {
            empty(&entry.path())?;
        }
    }
    Ok(folders::remove(share)?)
}
