//! The SQLite database: a log of visits. All SQL is in this folder.

mod read;
mod write;

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rusqlite::backup::Backup;
use rusqlite::{Connection, OpenFlags};
use rusqlite_migration::{M, Migrations};

use crate::error::Usage;
use crate::record::Record;

/// Append only: a released migration is never edited.
const MIGRATIONS: &[M] = &[M::up(include_str!("1.sql"))];

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"btrl");

pub(crate) struct Store(Connection);

impl Store {
    /// Opens or creates the database. One that isn't ours, or is newer, is left untouched.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let open = || Self::migrated(Connection::open(path)?);
        open().context(Usage(format!("cannot use the database {}", path.display())))
    }

    /// Another database's records. It is read through a copy, since opening may migrate it.
    pub(crate) fn records_of(path: &Path) -> Result<Vec<Record>> {
        let mut copy = Connection::open_in_memory()?;
        let original = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        Backup::new(&original, &mut copy)?.run_to_completion(i32::MAX, Duration::from_millis(50), None)?;
        // Another's database must not get to run code of its own choosing.
        copy.pragma_update(None, "trusted_schema", false)?;
        let has_code =
            copy.prepare("SELECT 1 FROM sqlite_schema WHERE type IN ('view', 'trigger')")?.exists([])?;
        ensure!(!has_code, "it belongs to another program");
        let records = Self::migrated(copy)?.records()?;
        records.iter().try_for_each(Record::check)?;
        Ok(records)
    }

    /// Whether a file starts as SQLite's do.
    pub(crate) fn is_database(path: &Path) -> bool {
        let mut start = [0; 16];
        std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == *b"SQLite format 3\0"
    }

    fn migrated(mut connection: Connection) -> Result<Self> {
        connection.busy_timeout(Duration::from_secs(60))?;
        let number = |query| connection.query_row(query, [], |row| row.get::<_, i32>(0));
        let is_empty = number("SELECT count(*) FROM sqlite_schema")? == 0;
        ensure!(
            is_empty || number("PRAGMA application_id")? == APPLICATION_ID,
            "it belongs to another program"
        );
        let version = number("PRAGMA user_version")?;
        ensure!(
            version as usize <= MIGRATIONS.len(),
            "its format, {version}, is newer than this benchtrail; upgrade"
        );
        connection.pragma_update(None, "foreign_keys", true)?;
        Migrations::from_slice(MIGRATIONS).to_latest(&mut connection)?;
        Ok(Self(connection))
    }
}

#[cfg(test)]
mod tests {
    use benchtrail_reports::Better;

    use super::*;
    use crate::record::*;

    fn visit() -> Visit {
        let name = "p/t/'); DROP TABLE visit; --\n\0日本".to_owned();
        let metric = Metric { name: name.clone(), unit: "fps".into(), better: Better::Higher };
        let samples = Samples {
            metric,
            values: vec![0.1 + 0.2, 1e-300],
            reference_values: vec![3.0, 4.0],
            distribution: vec![5.0],
        };
        Visit {
            commit: "abc".into(),
            rustc: "rustc 1".into(),
            cpu: "cpu".into(),
            targets: vec![
                Target {
                    name: "p/t".into(),
                    build: Some("new".into()),
                    entries: [(name.clone(), vec![name.clone()])].into(),
                },
                Target { name: "p/u".into(), ..Target::default() },
            ],
            measurements: vec![Measurement {
                benchmark: name.clone(),
                build: "new".into(),
                reference: Some("old".into()),
                sample_size: 64,
                pinned: true,
                wall_seconds: 2.0,
                cpu_seconds: 1.0,
                facts: [("engine".into(), name.clone())].into(),
                inquiry: Some(Inquiry { code_alone: Some(vec![samples.clone()]), ..Inquiry::default() }),
                samples: vec![samples],
            }],
            failures: vec![Failure {
                target: Some("p/u".into()),
                benchmark: None,
                stage: Stage::Build,
                message: name,
            }],
        }
    }

    #[test]
    fn a_visit_comes_back_as_it_went_in() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("history.db");
        let testbed = Testbed { label: "one".into(), ..Testbed::default() };
        let record = Record::new(testbed, visit());
        Store::open(&path).unwrap().add(&[record.clone(), record.clone()]).unwrap();
        assert_eq!(Store::open(&path).unwrap().records().unwrap(), [record]);
    }

    #[test]
    fn a_visit_that_fails_half_way_leaves_nothing() {
        let mut store = Store::open(":memory:".as_ref()).unwrap();
        let mut broken = visit();
        broken.measurements[0].samples[0].values.clear();
        assert!(store.add(&[Record::new(Testbed::default(), broken)]).is_err());
        assert_eq!(store.records().unwrap(), []);
    }

    #[test]
    fn a_foreign_or_newer_database_is_refused_untouched() {
        let ours =
            format!("CREATE TABLE t (x); PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = 99");
        for (sql, cause) in [("CREATE TABLE visit (x)", "another program"), (&ours, "newer")] {
            let file = tempfile::NamedTempFile::new().unwrap();
            Connection::open(&file).unwrap().execute_batch(sql).unwrap();
            let before = std::fs::read(&file).unwrap();
            assert!(format!("{:#}", Store::open(file.path()).err().unwrap()).contains(cause));
            assert_eq!(std::fs::read(&file).unwrap(), before);
        }
    }
}
