//! The SQLite database: a log of visits. All SQL is in this folder.

mod checksum;
mod damage;
mod open;
mod read;
mod repair;
mod rows;
mod sound_files;
mod write;

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use rusqlite::{Connection, ErrorCode};

pub(crate) use self::damage::Damage;
use process::check_interrupt;

use self::open::Owner;
use crate::error::Usage;

pub(crate) struct Store {
    sql: Connection,
    pub path: PathBuf,
    /// Whether SQLite found its own structures damaged.
    is_malformed: bool,
}

impl Store {
    /// Opens or creates the database. One that isn't ours, or is newer, is left
    /// untouched.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        open::open(path, Owner::User).map_err(|error| {
            let error = match damage::is_of_content(&error) && !error.is::<io::Error>() {
                true => anyhow!(
                    "{error}. If it is a damaged history, move it away, and `sync` fills a new one"
                ),
                false => error,
            };
            blame(format!("cannot use the database {}", path.display()), error)
        })
    }

    /// Another's database, to be read. SQLite needs to write only to take back the half
    /// transaction of a killed run.
    pub(crate) fn open_another(path: &Path) -> Result<Self> {
        open::open(path, Owner::Another)
    }

    /// Keeps other walks out, and `sync`, which must not pass on the parts of a commit
    /// in hand.
    pub(crate) fn lock(&self, on_wait: impl FnOnce()) -> Result<fs_err::File> {
        process::lock(&lock_of(&self.path)?, on_wait)
    }

    /// Writes the database again after its file was deleted. The connection still holds it open.
    pub(crate) fn write_back(&self) -> Result<()> {
        open::copy(
            &self.sql,
            &mut Connection::open(std::path::absolute(&self.path)?)?,
        )
    }

    /// Whether a file starts as SQLite's do.
    pub(crate) fn is_database(path: &Path) -> bool {
        let mut start = [0; 16];
        path.is_file()
            && std::fs::File::open(path)
                .and_then(|mut file| file.read_exact(&mut start))
                .is_ok()
            && start == *b"SQLite format 3\0"
    }

    fn failed(&self, verb: &str, error: anyhow::Error) -> anyhow::Error {
        blame(
            format!("cannot {verb} the database {}", self.path.display()),
            error,
        )
    }
}

fn lock_of(database: &Path) -> io::Result<PathBuf> {
    Ok(dunce::canonicalize(database)?.with_added_extension("lock"))
}

/// A bad file is the user's to replace. SQLite's error becomes the system's, by which
/// `Exit::of` tells when the disk is at fault instead.
fn blame(what: String, error: anyhow::Error) -> anyhow::Error {
    if let Err(interrupted) = check_interrupt() {
        return interrupted;
    }
    let code = error
        .chain()
        .find_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code());
    let kind = code.map(|code| match code {
        // A quota or a limit on file size is an I/O failure to SQLite.
        ErrorCode::DiskFull | ErrorCode::SystemIoFailure => ErrorKind::StorageFull,
        ErrorCode::DatabaseBusy => ErrorKind::ResourceBusy,
        _ => ErrorKind::Other,
    });
    // Only its first message, because rusqlite says each thing twice.
    let cause = match kind {
        Some(kind) => io::Error::new(kind, error.to_string()).into(),
        None => error,
    };
    cause.context(Usage(what))
}

#[cfg(test)]
mod tests {
    use model::Better;
    use model::record::*;

    use super::*;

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
        let metric = Metric {
            name: name.clone(),
            unit: "fps".into(),
            better: Better::Higher,
        };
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
                    entries: [(name.clone().into(), vec![name.clone().into()])].into(),
                },
                Target {
                    name: "p/u".into(),
                    ..Target::default()
                },
            ],
            measurements: vec![Measurement {
                benchmark: name.clone().into(),
                build: "new".into(),
                reference: Some("old".into()),
                sample_size: 64,
                pinned: true,
                wall_seconds: 2.0,
                cpu_seconds: 1.0,
                facts: [("engine".into(), name.clone())].into(),
                confirmation: Some(Confirmation {
                    code_alone: Some(vec![samples.clone()]),
                    ..Confirmation::default()
                }),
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
        let testbed = Testbed {
            label: "one".into(),
            ..Testbed::default()
        };
        let record = Record::new(testbed, visit());
        Store::open(&path)
            .unwrap()
            .add(&[record.clone(), record.clone()])
            .unwrap();
        assert_eq!(records(&Store::open(&path).unwrap()), [record]);
    }

    #[test]
    fn one_bad_record_leaves_nothing_of_the_others() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut store = Store::open(file.path()).unwrap();
        let mut broken = visit();
        broken.measurements[0].samples[0].values.clear();
        assert!(
            store
                .add(&[visit(), broken].map(|visit| Record::new(Testbed::default(), visit)))
                .is_err()
        );
        assert_eq!(records(&store), []);
    }
}
