//! What the benchmarks of a build were seen to enter and read, for later runs.
//!
//! Each build has one file in the cache. It is no stored format, and is passed over if it
//! is unreadable.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use machine_code::select::StartUp;
use model::{BenchmarkId, Fingerprint};
use serde::{Deserialize, Serialize};

use crate::measure::Coverage;

/// Older coverage goes, since a library or a file outside the repository may have changed.
const OLDEST: Duration = Duration::from_secs(7 * 24 * 3600);

pub(super) struct CoverageNotes {
    folder: PathBuf,
    /// All that may steer a benchmark and that no fingerprint covers.
    conditions: String,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Note {
    pub start_up: Option<StartUp>,
    pub entries: BTreeMap<BenchmarkId, Coverage>,
}

impl CoverageNotes {
    pub(super) fn new(folder: PathBuf, conditions: String) -> Self {
        for file in folder.read_dir().into_iter().flatten().flatten() {
            let age = || file.metadata().ok()?.modified().ok()?.elapsed().ok();
            if age().is_none_or(|age| age > OLDEST) {
                _ = std::fs::remove_file(file.path());
            }
        }
        Self { folder, conditions }
    }

    fn path(&self, build: &Fingerprint) -> PathBuf {
        let key = format!("{} {build} {}", env!("CARGO_PKG_VERSION"), self.conditions);
        self.folder
            .join(&blake3::hash(key.as_bytes()).to_hex()[..32])
    }

    pub(super) fn read(&self, build: &Fingerprint) -> Note {
        let bytes = std::fs::read(self.path(build)).unwrap_or_default();
        let mut note: Note = postcard::from_bytes(&bytes).unwrap_or_default();
        (note.entries).retain(|_, one| one.date.elapsed().is_ok_and(|age| age < OLDEST));
        note
    }

    /// A note with a path that is not Unicode is left empty.
    pub(super) fn write(&self, build: &Fingerprint, note: &Note) -> Result<()> {
        fs_err::create_dir_all(&self.folder)?;
        let bytes = postcard::to_stdvec(note).unwrap_or_default();
        Ok(fs_err::write(self.path(build), bytes)?)
    }
}
