//! Tells the faults of the machine, which pass, from those of a commit, which are stored.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::{Ending, Finished};

/// What tools print when the machine is at fault, not the commit.
const PASSING_FAULTS: [&str; 9] = [
    "No space left on device",
    "Disk quota exceeded",
    "Read-only file system",
    "(signal: 9, SIGKILL",
    "failed to download",
    "spurious network error",
    "--offline was specified",
    "you're using offline mode",
    "could not download file from",
];

/// For a tool that failed, with the lines that are its own words. An error here ends the run.
pub(crate) fn check_machine<'a>(
    program: &str,
    done: &Finished,
    mut said: impl Iterator<Item = &'a str>,
) -> Result<()> {
    let was_killed = matches!(done.ending, Ending::Failed(status) if status.code().is_none());
    let sign = said.find(|line| PASSING_FAULTS.iter().any(|sign| line.contains(sign)));
    if was_killed || sign.is_some() {
        bail!(
            "{program} {} through no fault of the commit, so nothing is stored for it:\n{}",
            done.ending,
            sign.unwrap_or_default().trim()
        );
    }
    Ok(())
}

/// On a full or read-only disk anything can fail, and may not even get to say why.
pub(crate) fn check_room(folder: &Path) -> Result<()> {
    let write = || tempfile::tempfile_in(folder)?.write_all(&vec![1; 1 << 20]);
    write().with_context(|| {
        format!("cannot write in {}, so this commit's failures are not stored", folder.display())
    })
}
