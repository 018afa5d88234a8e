//! Reads the records back, one at a time, so that a long history is never in memory
//! whole.

use anyhow::{Context, Result};
use benchtrail_reports::Better;
use rusqlite::{Connection, Row};
use serde::de::DeserializeOwned;

use super::Store;
use crate::process::check_interrupt;
use crate::record::{Failure, Measurement, Metric, Record, Samples, Stage, Target, Testbed, Visit};

impl Store {
    /// Those of all records, oldest first.
    pub(crate) fn keys(&self) -> Result<Vec<String>> {
        let keys = || -> Result<Vec<_>> {
            let mut query = self.sql.prepare(
                "SELECT key FROM visit JOIN testbed ON testbed.id = visit.testbed
                 ORDER BY stored_at, key",
            )?;
            query.query_and_then([], |row| Ok(row.get(0)?))?.collect()
        };
        keys().map_err(|error| self.failed("read", error))
    }

    /// Oldest first. `is_wanted` sees each record without its targets, measurements and
    /// failures.
    ///
    /// A record never changes, so each is read by itself, and a writer never waits for
    /// long.
    pub(crate) fn each_record(
        &self,
        mut is_wanted: impl FnMut(&Record) -> bool,
        mut take: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        let headings = || -> Result<Vec<_>> {
            let mut query = self.sql.prepare(
"SELECT visit.id, key, stored_at, commit_hash, rustc, cpu, os, arch, profile, features, flags, label
                 FROM visit JOIN testbed ON testbed.id = visit.testbed ORDER BY stored_at, key",
)?;
            query.query_and_then([], heading)?.collect()
        };
        for (id, record) in headings().map_err(|error| self.failed("read", error))? {
            if is_wanted(&record) {
                check_interrupt()?;
                take(
                    completed(&self.sql, id, record).map_err(|error| self.failed("read", error))?,
                )?;
            }
        }
        Ok(())
    }
}

fn completed(sql: &Connection, id: i64, mut record: Record) -> Result<Record> {
    let sql = sql.unchecked_transaction()?;
    record.visit.targets = targets(&sql, id)?;
    record.visit.measurements = measurements(&sql, id)?;
    record.visit.failures = failures(&sql, id)?;
    record.check()?;
    Ok(record)
}

fn heading(row: &Row) -> Result<(i64, Record)> {
    let testbed = Testbed {
        os: row.get("os")?,
        arch: row.get("arch")?,
        profile: row.get("profile")?,
        features: row.get("features")?,
        flags: row.get("flags")?,
        label: row.get("label")?,
    };

    let visit = Visit {
        commit: row.get("commit_hash")?,
        rustc: row.get("rustc")?,
        cpu: row.get("cpu")?,
        ..Visit::default()
    };
    Ok((
        row.get("id")?,
        Record {
            key: row.get("key")?,
            stored_at: row.get("stored_at")?,
            testbed,
            visit,
        },
    ))
}

fn targets(sql: &Connection, visit: i64) -> Result<Vec<Target>> {
    let mut query = sql
        .prepare_cached("SELECT name, build, entries FROM target WHERE visit = ? ORDER BY rowid")?;
    let target = |row: &Row| {
        Ok(Target {
            name: row.get(0)?,
            build: row.get(1)?,
            entries: json(row, 2)?,
        })
    };
    query.query_and_then([visit], target)?.collect()
}

fn failures(sql: &Connection, visit: i64) -> Result<Vec<Failure>> {
    let mut query = sql.prepare_cached(
        "SELECT target, benchmark, stage, message FROM failure WHERE visit = ? \
         ORDER BY rowid",
    )?;
    let failure = |row: &Row| {
        let name: String = row.get(2)?;
        let stage = Stage::ALL.into_iter().find(|stage| stage.name() == name);
        let stage = stage.with_context(|| format!("unknown stage {name}"))?;
        Ok(Failure {
            target: row.get(0)?,
            benchmark: row.get(1)?,
            stage,
            message: row.get(3)?,
        })
    };
    query.query_and_then([visit], failure)?.collect()
}

fn measurements(sql: &Connection, visit: i64) -> Result<Vec<Measurement>> {
    let mut query = sql.prepare_cached(
        "SELECT id, benchmark, build, reference, sample_size, pinned, wall_seconds, cpu_seconds,
                facts, coalesce(inquiry, 'null')
         FROM measurement WHERE visit = ? ORDER BY id",
    )?;
    let mut of_measurement = sql.prepare_cached(
        "SELECT metric, unit, higher_is_better, build_values, reference_values, distribution
         FROM samples WHERE measurement = ? ORDER BY rowid",
    )?;
    let samples = |row: &Row| {
        let better = if row.get(2)? {
            Better::Higher
        } else {
            Better::Lower
        };
        let metric = Metric {
            name: row.get(0)?,
            unit: row.get(1)?,
            better,
        };
        Ok(Samples {
            metric,
            values: json(row, 3)?,
            reference_values: json(row, 4)?,
            distribution: json(row, 5)?,
        })
    };
    let measurement = |row: &Row| {
        Ok(Measurement {
            benchmark: row.get(1)?,
            build: row.get(2)?,
            reference: row.get(3)?,
            sample_size: row.get(4)?,
            pinned: row.get(5)?,
            wall_seconds: row.get(6)?,
            cpu_seconds: row.get(7)?,
            facts: json(row, 8)?,
            confirmation: json(row, 9)?,
            samples: of_measurement
                .query_and_then([row.get::<_, i64>(0)?], samples)?
                .collect::<Result<_>>()?,
        })
    };
    query.query_and_then([visit], measurement)?.collect()
}

fn json<T: DeserializeOwned>(row: &Row, column: usize) -> Result<T> {
    Ok(serde_json::from_str(row.get_ref(column)?.as_str()?)?)
}
