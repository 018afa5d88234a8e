//! Adds records, in one transaction.

use anyhow::Result;
use benchtrail_reports::Better;
use rusqlite::{Connection, Transaction, TransactionBehavior, params};
use serde_json::json;

use super::Store;
use crate::record::{Measurement, Record, Testbed};

impl Store {
    /// All or none. It returns how many were new: one that is there already is passed over.
    pub(crate) fn add(&mut self, records: &[Record]) -> Result<usize> {
        self.add_from(|add| records.iter().try_for_each(add))
    }

    /// The same for records that `source` hands over one at a time.
    pub(crate) fn add_from(
        &mut self,
        source: impl FnOnce(&mut dyn FnMut(&Record) -> Result<()>) -> Result<()>,
    ) -> Result<usize> {
        let failed = |error: rusqlite::Error| self.failed("write to", error.into());
        let sql = Transaction::new_unchecked(&self.sql, TransactionBehavior::Immediate).map_err(failed)?;
        let mut added = 0;
        source(&mut |record| {
            record.check()?;
            added += usize::from(insert(&sql, record).map_err(failed)?);
            Ok(())
        })?;
        sql.commit().map_err(failed)?;
        Ok(added)
    }
}

/// It returns whether the record was new.
fn insert(sql: &Connection, Record { key, stored_at, testbed, visit }: &Record) -> rusqlite::Result<bool> {
    if sql.prepare_cached("SELECT 1 FROM visit WHERE key = ?")?.exists([key])? {
        return Ok(false);
    }
    let Testbed { os, arch, profile, features, flags, label } = testbed;
    // The update changes nothing. It makes RETURNING answer for a row that exists.
    let testbed: i64 = sql.query_row(
        "INSERT INTO testbed (os, arch, profile, features, flags, label) VALUES (?, ?, ?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET os = os RETURNING id",
        [os, arch, profile, features, flags, label],
        |row| row.get(0),
    )?;
    let add =
        "INSERT INTO visit (key, stored_at, testbed, commit_hash, rustc, cpu) VALUES (?, ?, ?, ?, ?, ?)";
    let id =
        sql.prepare(add)?.insert(params![key, stored_at, testbed, visit.commit, visit.rustc, visit.cpu])?;

    for target in &visit.targets {
        let add = "INSERT INTO target (visit, name, build, entries) VALUES (?, ?, ?, ?)";
        sql.prepare_cached(add)?.execute(params![id, target.name, target.build, json!(target.entries)])?;
    }
    for one in &visit.failures {
        let add = "INSERT INTO failure (visit, target, benchmark, stage, message) VALUES (?, ?, ?, ?, ?)";
        sql.prepare_cached(add)?.execute(params![
            id,
            one.target,
            one.benchmark,
            one.stage.name(),
            one.message
        ])?;
    }
    visit.measurements.iter().try_for_each(|measurement| insert_measurement(sql, id, measurement))?;
    Ok(true)
}

fn insert_measurement(sql: &Connection, visit: i64, one: &Measurement) -> rusqlite::Result<()> {
    let add = "INSERT INTO measurement
        (visit, benchmark, build, reference, sample_size, pinned, wall_seconds, cpu_seconds, facts, inquiry)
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
        json!(one.inquiry),
    ])?;
    for samples in &one.samples {
        let add = "INSERT INTO samples
            (measurement, metric, unit, higher_is_better, build_values, reference_values, distribution)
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
