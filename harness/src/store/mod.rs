//! The SQLite database: a log of visits. All SQL is in this folder.

mod read;
mod write;

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use rusqlite::backup::Backup;
use rusqlite::{Connection, ErrorCode, OpenFlags, Row, TransactionBehavior};

use crate::error::Usage;
use crate::process::check_interrupt;

/// Append only: a released migration is never edited. Each has a database among the tests' fixtures.
const MIGRATIONS: &[&str] = &[include_str!("1.sql")];

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"btrl");

pub(crate) struct Store {
    sql: Connection,
    pub path: PathBuf,
}

impl Store {
    /// Opens or creates the database. One that isn't ours, or is newer, is left untouched.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let open = || migrated(connect(path, OpenFlags::default())?);
        let sql =
            open().map_err(|error| blame(format!("cannot use the database {}", path.display()), error))?;
        Ok(Self { sql, path: path.to_owned() })
    }

    /// Another's database, read through a copy so that it is never migrated. SQLite needs to write only to
    /// take back the half transaction of a killed run.
    pub(crate) fn copy_of(path: &Path) -> Result<Self> {
        // With no name, SQLite makes a temporary file that no kill leaves behind.
        let (original, mut copy) = (connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?, Connection::open("")?);
        version(&original)?;
        Backup::new(&original, &mut copy)?.run_to_completion(i32::MAX, Duration::from_millis(50), None)?;
        let store = Self { sql: migrated(copy)?, path: path.to_owned() };
        // It must not get to run code of its own choosing, as through a view or a computed column.
        ensure!(
            schema(&store.sql)?.is_subset(&schema(&migrated(Connection::open_in_memory()?)?)?),
            "its tables are not benchtrail's"
        );
        Ok(store)
    }

    /// Whether a file starts as SQLite's do.
    pub(crate) fn is_database(path: &Path) -> bool {
        let mut start = [0; 16];
        path.is_file()
            && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == *b"SQLite format 3\0"
    }

    fn failed(&self, verb: &str, error: anyhow::Error) -> anyhow::Error {
        blame(format!("cannot {verb} the database {}", self.path.display()), error)
    }
}

/// A bad file is the user's to replace. A full or failing disk is not.
fn blame(what: String, error: anyhow::Error) -> anyhow::Error {
    use ErrorCode::{DatabaseBusy, DiskFull, SystemIoFailure};
    let code = error.chain().find_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code());
    // rusqlite says each thing twice.
    let error = if code.is_some() { anyhow!("{error}") } else { error };
    match code {
        _ if let Err(interrupted) = check_interrupt() => interrupted,
        Some(DatabaseBusy | DiskFull | SystemIoFailure) => error.context(what),
        _ => error.context(Usage(what)),
    }
}

fn connect(path: &Path, flags: OpenFlags) -> Result<Connection> {
    // To SQLite, a relative name such as `:memory:` or `file:a` is no file.
    let mut connection = Connection::open_with_flags(std::path::absolute(path)?, flags)?;
    // Another process may take minutes to import a long history.
    connection.busy_handler(Some(|tries| {
        std::thread::sleep(Duration::from_millis(20));
        tries < 90_000 && check_interrupt().is_ok()
    }))?;
    Ok(connection)
}

fn version(connection: &Connection) -> Result<usize> {
    let query = "SELECT count(*), (SELECT * FROM pragma_application_id), (SELECT * FROM pragma_user_version) FROM sqlite_schema";
    let (items, owner, version): (u32, i32, i32) = connection.query_row(query, [], |row| row.try_into())?;
    ensure!(owner == APPLICATION_ID || (items, owner, version) == (0, 0, 0), "it belongs to another program");
    ensure!(
        version as usize <= MIGRATIONS.len(),
        "its format, {version}, is newer than this benchtrail; upgrade"
    );
    Ok(version as usize)
}

fn migrated(mut connection: Connection) -> Result<Connection> {
    connection.pragma_update(None, "foreign_keys", true)?;
    if version(&connection)? < MIGRATIONS.len() {
        let sql = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another process may have been first.
        MIGRATIONS[version(&sql)?..].iter().try_for_each(|migration| sql.execute_batch(migration))?;
        sql.pragma_update(None, "user_version", MIGRATIONS.len() as i32)?;
        sql.commit()?;
    }
    Ok(connection)
}

/// What the tables and views are made of. Reading runs no trigger and no index's expression.
fn schema(connection: &Connection) -> Result<HashSet<Vec<String>>> {
    let query = "SELECT sql FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'";
    let words = |row: &Row| Ok(row.get_ref(0)?.as_str()?.split_whitespace().map(String::from).collect());
    connection.prepare(query)?.query_and_then([], words)?.collect()
}

#[cfg(test)]
mod tests {
    use benchtrail_reports::Better;

    use super::*;
    use crate::record::*;

    fn records(store: &Store) -> Vec<Record> {
        let mut records = Vec::new();
        store
            .each_record(
                |_| true,
                |record| {
                    records.push(record);
                    Ok(())
                },
            )
            .unwrap();
        records
    }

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
        assert_eq!(records(&Store::open(&path).unwrap()), [record]);
    }

    #[test]
    fn one_bad_record_leaves_nothing_of_the_others() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut store = Store::open(file.path()).unwrap();
        let mut broken = visit();
        broken.measurements[0].samples[0].values.clear();
        assert!(store.add(&[visit(), broken].map(|visit| Record::new(Testbed::default(), visit))).is_err());
        assert_eq!(records(&store), []);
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
