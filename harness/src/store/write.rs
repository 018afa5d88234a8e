//! Adds records, in one transaction.

use anyhow::Result;
use benchtrail_reports::Better;
use rusqlite::{Connection, TransactionBehavior, params};
use serde_json::json;

use super::Store;
use crate::record::{Record, Testbed};

impl Store {
    /// All or none. One that is there already is passed over.
    pub(crate) fn add(&mut self, records: &[Record]) -> Result<()> {
        let sql = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        records.iter().try_for_each(|record| insert(&sql, record))?;
        Ok(sql.commit()?)
    }
}

fn insert(sql: &Connection, Record { key, stored_at, testbed, visit }: &Record) -> Result<()> {
    if sql.prepare_cached("SELECT 1 FROM visit WHERE key = ?")?.exists([key])? {
        return Ok(());
    }
    let Testbed { os, arch, profile, features, flags, label } = testbed;
    // The update changes nothing. It makes RETURNING answer for a row that exists.
    let testbed: i64 = sql.query_row(
        "INSERT INTO testbed (os, arch, profile, features, flags, label) VALUES (?, ?, ?, ?, ?, ?)
             ON CONFLICT DO UPDATE SET os = os RETURNING id",
        [os, arch, profile, features, flags, label],
        |row| row.get(0),
    )?;
    let id = sql
        .prepare(
            "INSERT INTO visit (key, stored_at, testbed, commit_hash, rustc, cpu) VALUES (?, ?, ?, ?, ?, ?)",
        )?
        .insert(params![key, stored_at, testbed, visit.commit, visit.rustc, visit.cpu])?;

    for target in &visit.targets {
        sql.prepare_cached("INSERT INTO target (visit, name, build, entries) VALUES (?, ?, ?, ?)")?
            .execute(params![id, target.name, target.build, json!(target.entries)])?;
    }
    for failure in &visit.failures {
        sql.prepare_cached(
            "INSERT INTO failure (visit, target, benchmark, stage, message) VALUES (?, ?, ?, ?, ?)",
        )?
        .execute(params![
            id,
            failure.target,
            failure.benchmark,
            failure.stage.name(),
            failure.message
        ])?;
    }
    for one in &visit.measurements {
        let measurement = sql
                .prepare_cached(
                    "INSERT INTO measurement
                     (visit, benchmark, build, reference, sample_size, pinned, wall_seconds, cpu_seconds, facts)
                     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                )?
                .insert(params![id, one.benchmark, one.build, one.reference, one.sample_size, one.pinned, one.wall_seconds, one.cpu_seconds, json!(one.facts)])?;
        for samples in &one.samples {
            sql.prepare_cached(
                    "INSERT INTO samples
                     (measurement, metric, unit, higher_is_better, build_values, reference_values, distribution)
                     VALUES (?, ?, ?, ?, ?, ?, ?)",
                )?
                .execute(params![
                    measurement,
                    samples.metric.name,
                    samples.metric.unit,
                    samples.metric.better == Better::Higher,
                    json!(samples.values),
                    json!(samples.reference_values),
                    json!(samples.distribution),
                ])?;
        }
    }
    Ok(())
}
