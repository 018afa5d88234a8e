//! A record as a file of the data branch.

use anyhow::{Result, ensure};
use model::record::{Record, Testbed, Visit};
use serde::Deserialize;

/// The folder of this version of the format. A later version gets another.
pub(super) const FOLDER: &str = "v1";

/// A larger record is split, since GitHub warns of a file of 50 MiB and refuses one of 100.
pub(super) const LARGEST_WHOLE: usize = 8 << 20;

/// For a record that can't be split.
pub(super) const LARGEST_WRITTEN: usize = 40 << 20;

/// A branch may hold files of this size from the first release, which split no record.
pub(super) const LARGEST_READ: usize = 256 << 20;

/// A record as it is read. Files from the first release have no checksum.
#[derive(Deserialize)]
struct File {
    key: String,
    stored_at: String,
    testbed: Testbed,
    visit: Visit,
    checksum: Option<String>,
}

pub(crate) fn path(key: &str) -> String {
    format!("{FOLDER}/{key:.2}/{key}.json")
}

/// The file's end, which holds the checksum of all before it.
fn ending(before: &[u8]) -> String {
    format!(r#","checksum":"{}"}}"#, blake3::hash(before))
}

pub(crate) fn write(record: &Record) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(record)?;
    bytes.pop();
    bytes.extend(ending(&bytes).into_bytes());
    Ok(bytes)
}

/// With whether a checksum vouches for it.
pub(crate) fn read(name: &str, bytes: &[u8]) -> Result<(Record, bool)> {
    let file: File = serde_json::from_slice(bytes)?;
    if file.checksum.is_some() {
        let bytes = bytes.trim_ascii_end();
        let (before, end) = bytes.split_at(bytes.len().saturating_sub(ending(&[]).len()));
        ensure!(ending(before).as_bytes() == end, "its checksum is wrong");
    }
    ensure!(path(&file.key) == name, "its key differs from its name");
    let record = Record {
        key: file.key,
        stored_at: file.stored_at,
        testbed: file.testbed,
        visit: file.visit,
    };
    record.check()?;
    Ok((record, file.checksum.is_some()))
}

/// Into records that add up to the same, and are read in their order. Whoever splits a
/// record gets the same parts, so none is counted twice.
pub(super) fn split(mut record: Record) -> Result<Vec<Record>> {
    let measurements = std::mem::take(&mut record.visit.measurements);
    let mut size = write(&record)?.len();
    let mut blank = record.clone();
    (blank.visit.targets, blank.visit.failures) = Default::default();
    let mut parts = Vec::new();
    for measurement in measurements {
        let own_size = serde_json::to_vec(&measurement)?.len();
        size += own_size;
        if size > LARGEST_WHOLE / 2 && !record.visit.measurements.is_empty() {
            parts.push(std::mem::replace(&mut record, blank.clone()));
            size = own_size;
        }
        record.visit.measurements.push(measurement);
    }
    parts.push(record);
    let family = Record::family(&blank.key);
    for (number, part) in parts.iter_mut().enumerate() {
        part.key = format!("{family}{number:06x}");
    }
    Ok(parts)
}
