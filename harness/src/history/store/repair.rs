//! Makes a damaged database sound again.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use rusqlite::Connection;

use super::Store;
use super::damage::Damage;
use super::open::{copy, migrated};
use crate::warning::Warning;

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
