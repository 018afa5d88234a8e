//! A process that cleans up when benchtrail is killed: it ends the builds and benchmarks, and
//! removes the temporary files.
//!
//! It waits for the end of a pipe that only benchtrail holds open.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Result, bail};

use super::{folders, launcher, orphans, system};

/// The first argument that makes this program the watchdog.
pub(super) const WORD: &str = "--watchdog";

/// Dropping it dismisses the process, which then does nothing.
pub struct Watchdog(Child);

impl Watchdog {
    /// It shares the `lock`, so that the next run starts only when all is cleaned up.
    pub fn start(share: &Path, temporary: &Path, lock: &File) -> Result<Self> {
        let words = launcher::wrapper(WORD, share)?;
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .arg(temporary)
            .stdin(Stdio::piped())
            .stdout(lock.try_clone()?)
            .stderr(Stdio::null());
        system::detach(&mut command);
        Ok(Self(command.spawn()?))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub(super) fn run(words: &[OsString]) -> Result<u8> {
    let [share, temporary] = words else {
        bail!("only benchtrail starts the watchdog");
    };
    io::copy(&mut io::stdin(), &mut io::sink())?;
    clean_up(share.as_ref(), temporary.as_ref()).map(|()| 0)
}

/// Only the holder of the share's lock may call this.
pub fn clean_up(share: &Path, temporary: &Path) -> Result<()> {
    orphans::end(orphans::IN_CACHE, share)?;
    Ok(folders::remove_temporary(temporary)?)
}
