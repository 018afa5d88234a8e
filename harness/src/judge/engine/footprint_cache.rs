//! The footprints of a build's benchmarks, for later runs. They only save tracing it again.
//!
//! Each build has one file in the cache. It is no stored format, and is passed over if it
//! is unreadable.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use model::Fingerprint;

use crate::measure::Footprints;

/// An older footprint goes, since a library or a file outside the repository may have changed.
const OLDEST: Duration = Duration::from_secs(7 * 24 * 3600);

pub(super) struct FootprintCache {
    folder: PathBuf,
    /// All that may steer a benchmark and that no fingerprint covers.
    conditions: String,
}

impl FootprintCache {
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

    pub(super) fn read(&self, build: &Fingerprint) -> Footprints {
        let bytes = std::fs::read(self.path(build)).unwrap_or_default();
        postcard::from_bytes(&bytes).unwrap_or_default()
    }

    /// With a path that is not Unicode, the file is left empty.
    pub(super) fn write(&self, build: &Fingerprint, known: &Footprints) -> Result<()> {
        fs_err::create_dir_all(&self.folder)?;
        let bytes = postcard::to_stdvec(known).unwrap_or_default();
        Ok(fs_err::write(self.path(build), bytes)?)
    }
}
