//! Adds records, in one transaction.

use anyhow::Result;
use benchtrail_reports::Better;
use rusqlite::{Connection, Transaction, TransactionBehavior, params};
use serde_json::json;

use super::Store;
use crate::record::{Measurement, Record, Testbed};

impl Store {
    #[cfg(test)]
    pub(crate) fn add(&mut self, records: &[Record]) -> Result<usize> {
        records.iter().try_for_each(Record::check)?;
        self.add_from(|add| records.iter().try_for_each(add))
    }

    /// Adds a record, and in the same transaction removes those that it was joined from.
    pub(crate) fn replace(&mut self, parts: &[String], whole: &Record) -> Result<()> {
        whole.check()?;
        let replace = || {
            let sql = Transaction::new_unchecked(&self.sql, TransactionBehavior::Immediate)?;
            // It is added first, so that it takes no part's row number from under a
            // reader.
            insert(&sql, whole)?;
            parts.iter().try_for_each(|key| remove(&sql, key))?;
            sql.commit()
        };
        replace().map_err(|error| self.failed("write to", error.into()))
    }

    /// Adds all or none of the checked records that `source` hands over. It returns how
    /// many were new.
    pub(crate) fn add_from(
        &mut self,
        source: impl FnOnce(&mut dyn FnMut(&Record) -> Result<()>) -> Result<()>,
    ) -> Result<usize> {
        let failed = |error: rusqlite::Error| self.failed("write to", error.into());
        let sql = Transaction::new_unchecked(&self.sql, TransactionBehavior::Immediate)
            .map_err(failed)?;
        let mut added = 0;
        source(&mut |record| {
            added += usize::from(insert(&sql, record).map_err(failed)?);
            Ok(())
        })?;
        sql.commit().map_err(failed)?;
        Ok(added)
    }
}

fn remove(sql: &Connection, key: &str) -> rusqlite::Result<()> {
    const VISIT: &str = "(SELECT id FROM visit WHERE key = ?)";
    let samples = format!(
        "samples WHERE measurement IN (SELECT id FROM measurement WHERE visit = \
         {VISIT})"
    );
    let of_visit =
        ["measurement", "target", "failure"].map(|table| format!("{table} WHERE visit = {VISIT}"));
    for rows in [samples]
        .into_iter()
        .chain(of_visit)
        .chain([format!("visit WHERE id = {VISIT}")])
    {
        sql.prepare_cached(&format!("DELETE FROM {rows}"))?
            .execute([key])?;
    }
    Ok(())
}

/// It returns whether the record was new.
fn insert(
    sql: &Connection,
    Record {
        key,
        stored_at,
        testbed,
        visit,
    }: &Record,
) -> rusqlite::Result<bool> {
    if sql
        .prepare_cached("SELECT 1 FROM visit WHERE key = ?")?
        .exists([key])?
    {
        return Ok(false);
    }
    let Testbed {
        os,
        arch,
        profile,
        features,
        flags,
        label,
    } = testbed;
    // The update changes nothing. It makes RETURNING answer for a row that exists.
    let testbed: i64 = sql.query_row(
        "INSERT INTO testbed (os, arch, profile, features, flags, label) VALUES (?, ?, ?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET os = os RETURNING id",
        [os, arch, profile, features, flags, label],
        |row| row.get(0),
    )?;
    let add = "INSERT INTO visit (key, stored_at, testbed, commit_hash, rustc, cpu) VALUES \
        (?, ?, ?, ?, ?, ?)";
    let id = sql.prepare(add)?.insert(params![
        key,
        stored_at,
        testbed,
        visit.commit,
        visit.rustc,
        visit.cpu
    ])?;

    for target in &visit.targets {
        let add = "INSERT INTO target (visit, name, build, entries) VALUES (?, ?, ?, ?)";
        sql.prepare_cached(add)?.execute(params![
            id,
            target.name,
            target.build,
            json!(target.entries)
        ])?;
    }
    for one in &visit.failures {
        let add = "INSERT INTO failure (visit, target, benchmark, stage, message) VALUES \
            (?, ?, ?, ?, ?)";
        sql.prepare_cached(add)?.execute(params![
            id,
            one.target,
            one.benchmark,
            one.stage.name(),
            one.message
        ])?;
    }
    visit
        .measurements
        .iter()
        .try_for_each(|measurement| insert_measurement(sql, id, measurement))?;
    Ok(true)
}

fn insert_measurement(sql: &Connection, visit: i64, one: &Measurement) -> rusqlite::Result<()> {
    let add = "INSERT INTO measurement
        (visit, benchmark, build, reference, sample_size, pinned, wall_seconds,
         cpu_seconds, facts, inquiry)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let id = sql.prepare_cached(add)?.insert(params![
        visit,
        one.benchmark,
        one.build,
        one.reference,
        one.sample_size,
        one.pinned,
        one.wall_seconds,
        one.cpu_seconds,
        json!(one.facts),
        json!(one.confirmation),
    ])?;
    for samples in &one.samples {
        let add = "INSERT INTO samples
            (measurement, metric, unit, higher_is_better, build_values,
             reference_values, distribution)
            VALUES (?, ?, ?, ?, ?, ?, ?)";
        sql.prepare_cached(add)?.execute(params![
            id,
            samples.metric.name,
            samples.metric.unit,
            samples.metric.better == Better::Higher,
            json!(samples.values),
            json!(samples.reference_values),
            json!(samples.distribution),
        ])?;
    }
    Ok(())
}
