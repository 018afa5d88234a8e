//! No flipped bit changes a stored record in silence.

use std::fs;

use model::record::Record;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::history::store::{Damage, Store};
use crate::history::sync::file;

const DATABASE: &[u8] = include_bytes!("../../fixtures/v2/history.db");

fn read(store: &Store) -> anyhow::Result<(Vec<Record>, Damage)> {
    let mut records = Vec::new();
    let keep = |record| {
        records.push(record);
        Ok(())
    };
    let damage = store.each_record(|_| true, keep)?;
    Ok((records, damage))
}

fn opened(bytes: &[u8]) -> (tempfile::TempDir, anyhow::Result<Store>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("history.db");
    fs::write(&path, bytes).unwrap();
    (folder, Store::open(&path))
}

fn sound() -> Vec<Record> {
    let (_folder, store) = opened(DATABASE);
    read(&store.unwrap()).unwrap().0
}

proptest! {
    #![proptest_config(super::config(200))]

    #[test]
    fn in_a_database(place: Index, bit in 0..8) {
        // Most of so small a file is empty, and a flip there would show nothing.
        let is_used = |&at: &usize| DATABASE[at.saturating_sub(1)..=at].iter().any(|&byte| byte != 0);
        let mut bytes = DATABASE.to_vec();
        bytes[*place.get(&Vec::from_iter((0..DATABASE.len()).filter(is_used)))] ^= 1_u8 << bit;
        let ((_folder, store), sound) = (opened(&bytes), sound());
        let Ok(mut store) = store else { return Ok(()) };
        let (records, damage) = read(&store).unwrap();
        prop_assert!(records.iter().all(|one| sound.contains(one)));
        prop_assert!(records == sound || !damage.is_empty());
        prop_assert_eq!(store.damage().unwrap().is_empty(), damage.is_empty());
        store.repair(damage).unwrap();
        let (kept, damage) = read(&Store::open(&store.path).unwrap()).unwrap();
        prop_assert!(kept == records && damage.is_empty());
    }

    #[test]
    fn in_a_file_of_the_data_branch(record: Index, place: Index, bit in 0..8) {
        let record = record.get(&sound()).clone();
        let mut bytes = file::write(&record).unwrap();
        *place.get_mut(&mut bytes) ^= 1_u8 << bit;
        let read = file::read(&file::path(&record.key), &bytes);
        prop_assert!(read.ok().is_none_or(|(read, _)| read == record));
    }
}
