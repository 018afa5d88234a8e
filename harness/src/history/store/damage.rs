//! What is wrong with a database, and how it is made sound again.

use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use model::text;
use rusqlite::{Connection, ErrorCode};

use super::Store;
use super::open::{copy, migrated};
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

    fn told(self, database: &Path, copy: Option<PathBuf>) -> Option<Warning> {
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

impl Store {
    /// If damage was `found`, writes the database anew from its sound records, and keeps the
    /// damaged file beside it. Writing into that one could spread the damage.
    pub(crate) fn repair(&mut self, found: Damage) -> Result<Option<Warning>> {
        if found.is_empty() {
            return Ok(None);
        }
        let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis();
        let kept = self.path.with_added_extension(format!("damaged-{now}"));
        let damage = self
            .rewrite(&kept)
            .map_err(|error| self.failed("repair", error))?;
        Ok(damage.told(&self.path, Some(kept)))
    }

    fn rewrite(&mut self, kept: &Path) -> Result<Damage> {
        // In this mode the lock outlasts the transaction, so no other writer comes between.
        self.sql
            .execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")?;
        copy(
            &self.sql,
            &mut Connection::open(std::path::absolute(kept)?)?,
        )?;
        let fresh = Self {
            sql: migrated(Connection::open("")?)?,
            path: self.path.clone(),
            is_malformed: false,
        };
        let mut damage = Damage::default();
        fresh.add_from(|add| {
            damage = self.each_record(|_| true, |record| add(&record))?;
            Ok(())
        })?;
        copy(&fresh.sql, &mut self.sql)?;
        self.sql.execute_batch("PRAGMA locking_mode = NORMAL")?;
        // The lock goes with the next reading.
        self.sql
            .query_row("SELECT count(*) FROM visit", [], |_| Ok(()))?;
        self.is_malformed = false;
        Ok(damage)
    }
}
