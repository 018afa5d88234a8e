//! The cache folder: a folder of slots for each workspace, under one lock and one size
//! limit.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use etcetera::BaseStrategy;
use fs_err as fs;
use walkdir::WalkDir;

use crate::amounts::Size;
use crate::cli::CacheFolder;
use crate::process::{self, orphans};

/// The file that marks a folder as ours. It holds the workspace's path, and is dated by
/// the last use.
const MARK: &str = "benchtrail-workspace";

/// The folder for what a benchmark writes in one run.
pub(crate) const TEMPORARY: &str = "benchtrail-bursts";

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

    /// Takes the whole cache, and ends and removes what a killed run left in it.
    pub(crate) fn lock(&self, on_wait: impl FnOnce()) -> Result<fs::File> {
        let lock = process::lock(&self.folder.join("lock"), on_wait)?;
        orphans::end(orphans::IN_CACHE, &self.folder)?;
        let temporary = self.folder.join(TEMPORARY);
        if temporary.exists() {
            fs::remove_dir_all(&temporary)?;
        }
        fs::create_dir(temporary)?;
        Ok(lock)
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
    pub(crate) fn enter(&self, workspace: &Path) -> Result<PathBuf> {
        let folder = self.share_of(workspace);
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(MARK), workspace.as_os_str().as_encoded_bytes())?;
        Ok(folder)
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

    /// Removes other workspaces' shares, the longest unused first. It returns the bytes
    /// that are still over the limit.
    pub(crate) fn trim(&self, kept: &Path, limit: Size) -> Result<u64> {
        let shares = self.shares();
        let mut total: u64 = shares.iter().map(|share| share.bytes).sum();
        for share in shares.iter().rev().filter(|share| share.folder != kept) {
            if total > limit.0 {
                remove(&share.folder)?;
                total -= share.bytes;
            }
        }
        Ok(total.saturating_sub(limit.0))
    }
}

impl Share {
    pub(crate) fn remove(&self) -> Result<()> {
        remove(&self.folder)
    }
}

/// Half a target folder would pass for a whole one, so what goes is first moved out of
/// the way.
pub(crate) fn empty(folder: &Path) -> Result<()> {
    let aside = folder.with_extension("removed");
    if aside.exists() {
        fs::remove_dir_all(&aside)?;
    }
    fs::rename(folder, &aside)?;
    fs::create_dir(folder)?;
    Ok(fs::remove_dir_all(aside)?)
}

/// The slots are emptied first, so that a removal that is cut short leaves no half of
/// one.
pub(crate) fn remove(share: &Path) -> Result<()> {
    for entry in fs::read_dir(share)?.collect::<Result<Vec<_>, _>>()? {
        if entry.file_type()?.is_dir() && entry.path().extension().is_none() {
            empty(&entry.path())?;
        }
    }
    Ok(fs::remove_dir_all(share)?)
}
