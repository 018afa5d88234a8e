//! Adds the stored records up. For a long history the sum so far is kept beside the
//! database, and only newer records are read.
//!
//! That file is no stored format. It counts only for the same code, aliases and records,
//! and can be deleted.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use blake3::Hasher;
use model::record::{FAMILY_LENGTH, Record, Testbed};

use super::History;
use crate::history::Masked;
use crate::history::store::{Damage, Store};
use crate::progress::{self, Activity};
use crate::project::config::Aliases;

pub(crate) type Histories = BTreeMap<Testbed, History>;

/// The sum is written again once this many measurements had to be read.
const WORTH_KEEPING: usize = 50_000;

/// The code that decides what the sum holds. Any executable that has the same can use it.
const SUMMING_CODE: [&str; 9] = [
    include_str!("builds.rs"),
    include_str!("load.rs"),
    include_str!("masking.rs"),
    include_str!("measured.rs"),
    include_str!("mod.rs"),
    include_str!("versions.rs"),
    include_str!("../project/config/aliases.rs"),
    model::SUMMING_CODE,
    statistics::SUMMING_CODE,
];

/// With today's names, and without the damaged records.
pub(crate) fn load(store: &Store, aliases: &Aliases) -> Result<(Histories, Damage)> {
    load_keeping(store, aliases, WORTH_KEEPING)
}

pub(crate) fn load_keeping(
    store: &Store,
    aliases: &Aliases,
    worth_keeping: usize,
) -> Result<(Histories, Damage)> {
    progress::doing(Activity::ReadingHistory);
    let (mut keys, path) = (store.keys()?, summary(store));
    // One member of a team may have split a record that another gave whole.
    let families: HashSet<_> = keys.iter().map(|key| Record::family(key)).collect();
    keys.retain(|key| {
        key.get(..FAMILY_LENGTH)
            .is_none_or(|start| !families.contains(start))
    });
    let (done, mut histories) = recall(&path, aliases, &keys).unwrap_or_default();
    let (newer, mut read) = (keys[done..].iter().collect::<HashSet<_>>(), 0);
    let take = |record: Record| {
        let Record { testbed, visit, .. } = record.masked();
        aliases.check(
            visit
                .targets
                .iter()
                .flat_map(|target| target.entries.keys()),
        )?;
        read += visit.measurements.len();
        let visit = if aliases.is_empty() {
            visit
        } else {
            visit.renamed(|id| aliases.current(id))
        };
        histories.entry(testbed).or_default().add(visit);
        Ok(())
    };
    let damage = store.each_record(|record| newer.contains(&record.key), take)?;
    let is_worth_it = read >= worth_keeping && damage.is_empty();
    // Without it, the next run is only slower.
    if is_worth_it && keep(&path, aliases, &keys, &histories).is_err() {
        _ = fs::remove_file(path);
    }
    Ok((histories, damage))
}

fn summary(store: &Store) -> PathBuf {
    store.path.with_added_extension("summary")
}

/// For when a record was replaced under its own key.
pub(crate) fn forget_sum(store: &Store) {
    _ = fs::remove_file(summary(store));
}

/// The number of records that the file covers, and their sum.
fn recall(path: &Path, aliases: &Aliases, keys: &[String]) -> Option<(usize, Histories)> {
    let bytes = path.is_file().then(|| fs::read(path))?.ok()?;
    let (stored, content) = bytes.split_first_chunk::<32>()?;
    let (done, rest) = postcard::take_from_bytes::<usize>(content).ok()?;
    let is_valid = seal(aliases, keys.get(..done)?, content).ok()? == *stored;
    Some((done, is_valid.then(|| postcard::from_bytes(rest))?.ok()?))
}

fn keep(path: &Path, aliases: &Aliases, keys: &[String], histories: &Histories) -> Result<()> {
    let content = postcard::to_stdvec(&(keys.len(), histories))?;
    _ = fs::remove_file(path);
    let mut file = fs::File::create_new(path)?;
    file.write_all(seal(aliases, keys, &content)?.as_bytes())?;
    Ok(file.write_all(&content)?)
}

fn seal(aliases: &Aliases, keys: &[String], content: &[u8]) -> Result<blake3::Hash> {
    let mut hasher = Hasher::new();
    hasher.update(SUMMING_CODE.concat().as_bytes());
    write!(hasher, "{aliases:?}{}", keys.concat())?;
    Ok(hasher.update(content).finalize())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_to_any_file_of_this_module_ends_a_kept_sum() {
        for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/history")).unwrap() {
            let path = file.unwrap().path();
            let is_listed = || SUMMING_CODE.contains(&&*fs::read_to_string(&path).unwrap());
            assert!(path.is_dir() || is_listed(), "{}", path.display());
        }
    }
}
