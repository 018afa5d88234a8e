//! Makes runs take turns at a folder or a file that they share.

use std::fs::TryLockError;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use fs_err::{self as fs, File};

/// It is held until the file is dropped, or the process ends in any way.
pub fn lock(path: &Path, on_wait: impl FnOnce()) -> Result<File> {
    let mut on_wait = Some(on_wait);
    loop {
        if let Some(lock) = try_lock(path)? {
            return Ok(lock);
        }
        on_wait.take().into_iter().for_each(|say| say());
        super::check_stop()?;
        std::thread::sleep(Duration::from_millis(200));
    }
}

/// Returns `None` while another process holds the lock.
pub fn try_lock(path: &Path) -> Result<Option<File>> {
    let mut options = fs::OpenOptions::new();
    let lock = options.create(true).append(true).read(true).open(path)?;
    match lock.file().try_lock() {
        Ok(()) => Ok(Some(lock)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}
