//! Reads a file that the user or a stranger supplies, and that may have any size.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};

/// `limit` is in bytes. It also holds for a pipe or a device, which tells no size.
pub(crate) fn read_at_most(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let (file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
    ensure!(
        file.metadata()?.len() <= limit
            && file.take(limit + 1).read_to_end(&mut bytes)? as u64 <= limit,
        "it is over the limit of {} MiB",
        limit >> 20
    );
    Ok(bytes)
}
