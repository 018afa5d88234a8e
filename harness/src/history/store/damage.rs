//! What is wrong with a database.

use std::path::{Path, PathBuf};

use anyhow::Result;
use model::text;
use rusqlite::ErrorCode;

use crate::warning::Warning;

#[derive(Debug, Default)]
pub(crate) struct Damage {
    /// Whether SQLite's own structures are damaged.
    pub(super) is_malformed: bool,
    /// Each record that was left out, by its key and its commit.
    records: Vec<String>,
}

impl Damage {
    pub(super) fn add(&mut self, key: &str, commit: &str) {
        self.records.push(match commit {
            "" => format!("{key:.8}"),
            _ => format!("{key:.8} of commit {:.40}", text::short(commit)),
        });
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.is_malformed && self.records.is_empty()
    }

    /// For a command that leaves the file as it is.
    pub(crate) fn warning(self, database: &Path) -> Option<Warning> {
        self.told(database, None)
    }

    pub(super) fn told(self, database: &Path, copy: Option<PathBuf>) -> Option<Warning> {
        (!self.is_empty()).then(|| Warning::DamagedDatabase {
            database: database.to_owned(),
            records: self.records,
            copy,
        })
    }
}

/// Whether the file's content is at fault, and not the machine.
pub(super) fn is_of_content(error: &anyhow::Error) -> bool {
    use ErrorCode::{DatabaseCorrupt, NotADatabase, TooBig, Unknown};
    let code = error
        .downcast_ref()
        .and_then(rusqlite::Error::sqlite_error_code);
    matches!(
        code,
        None | Some(DatabaseCorrupt | NotADatabase | TooBig | Unknown)
    )
}

pub(super) fn unless_damaged<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if is_of_content(&error) => Ok(None),
        other => other.map(Some),
    }
}
