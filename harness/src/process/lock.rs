//! Makes runs take turns: two at once would disturb each other's timings.

use std::fs::TryLockError;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use fs_err::{self as fs, File};

use crate::progress::{self, Activity};

/// It is held until the file is dropped, or the process ends in any way.
pub(crate) fn lock(path: &Path, on_wait: impl FnOnce()) -> Result<File> {
    let lock = fs::OpenOptions::new()
        .create(true)
        .append(true)
        .read(true)
        .open(path)?;
    let mut on_wait = Some(on_wait);
    loop {
        match lock.file().try_lock() {
            Ok(()) => return Ok(lock),
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) => on_wait.take().into_iter().for_each(|say| say()),
        }
        progress::doing(Activity::Waiting);
        super::check_stop()?;
        std::thread::sleep(Duration::from_millis(200));
    }
}
