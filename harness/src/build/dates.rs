//! Makes the dates in the builder's slot fit for cargo, which judges freshness by them.
//!
//! cargo is right only if all that is written from now on is dated later than all that is
//! there, and if nobody has changed the dates since the last build. A coarse file system, a
//! clock that was set back, and a cache that was copied each break that.

use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use fs_err as fs;
use process::Stopwatch;

use super::Slots;
use super::outputs::entries_of;
use crate::project::cache;

/// FAT, the coarsest file system, counts in steps of two seconds.
const MAX_TICK: Duration = Duration::from_secs(2);

/// In the builder's slot, it holds a hash of the dates that the last build left.
const SEAL_FILE: &str = "dates";

/// Returns the date that a file in this folder would get. The file system may have a clock
/// of its own, as over NFS.
pub(super) fn now_in(folder: &Path) -> Result<SystemTime> {
    Ok(tempfile::tempfile_in(folder)?.metadata()?.modified()?)
}

/// Waits until a file that is written in this folder is dated later than all so far.
pub(super) fn wait_for_tick(folder: &Path) -> Result<()> {
    let (start, waiting) = (now_in(folder)?, Stopwatch::start());
    loop {
        let is_late = waiting.elapsed() > 2 * MAX_TICK;
        if now_in(folder)? != start {
            return Ok(());
        }
        ensure!(
            !is_late,
            "all files in the cache folder get one date, so cargo can't tell what changed; choose \
             another with --cache-dir"
        );
        process::check_interrupt()?;
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Comes before the checkout. It returns whether the dates still tell what has been compiled.
pub(super) fn prepare(slots: &Slots) -> Result<bool> {
    let (slot, target) = (slots.folder(), slots.target());
    let (hash, newest) = survey(slots);
    let is_sealed = std::fs::read_to_string(slot.join(SEAL_FILE)).is_ok_and(|seal| seal == hash);
    let lead = newest.duration_since(now_in(&slot)?).unwrap_or_default();
    let is_ahead = lead > MAX_TICK;
    if !is_ahead {
        std::thread::sleep(lead);
    } else if target.exists() {
        tracing::debug!(
            "starting from an empty target folder, since files are dated in the future"
        );
        cache::empty(&target)?;
    }
    wait_for_tick(&slot)?;
    Ok(is_sealed && !is_ahead)
}

/// Comes after cargo, however that ended.
pub(super) fn seal(slots: &Slots) -> Result<()> {
    Ok(fs::write(slots.folder().join(SEAL_FILE), survey(slots).0)?)
}

/// Returns a hash of each file's name, size and date, and the newest date.
fn survey(slots: &Slots) -> (String, SystemTime) {
    let (mut hashes, mut newest) = (Vec::new(), SystemTime::UNIX_EPOCH);
    for entry in entries_of(&slots.checkout()).chain(entries_of(&slots.target())) {
        if let Some(file) = entry.metadata().ok().filter(|file| file.is_file())
            && let Ok(date) = file.modified()
        {
            newest = newest.max(date);
            let facts = format!("{:?}", (entry.path(), file.len(), date));
            hashes.push(*blake3::hash(facts.as_bytes()).as_bytes());
        }
    }
    hashes.sort_unstable();
    (blake3::hash(hashes.as_flattened()).to_string(), newest)
}
