//! Reads the records back.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use benchtrail_reports::Better;
use rusqlite::{Connection, Row};
use serde::de::DeserializeOwned;

use super::Store;
use crate::error::Usage;
use crate::history::History;
use crate::record::{Failure, Measurement, Metric, Record, Samples, Stage, Target, Testbed, Visit};

impl Store {
    pub(crate) fn histories(&mut self) -> Result<BTreeMap<Testbed, History>> {
        let mut histories = BTreeMap::<_, History>::new();
        for Record { testbed, visit, .. } in self.records()? {
            histories.entry(testbed).or_default().add(visit);
        }
        Ok(histories)
    }

    /// Oldest first.
    pub(crate) fn records(&mut self) -> Result<Vec<Record>> {
        let damaged = Usage(format!("cannot read the database {}", self.0.path().unwrap_or_default()));
        self.read_records().context(damaged)
    }

    fn read_records(&mut self) -> Result<Vec<Record>> {
        // One transaction, so that a run that writes meanwhile is seen whole or not at all.
        let sql = self.0.transaction()?;
        let mut targets = children(&sql, "target", "visit", |row| {
            Ok(Target { name: row.get("name")?, build: row.get("build")?, entries: json(row, "entries")? })
        })?;
        let mut failures = children(&sql, "failure", "visit", |row| {
            let name: String = row.get("stage")?;
            let stage = Stage::ALL
                .into_iter()
                .find(|stage| stage.name() == name)
                .with_context(|| format!("unknown stage {name}"))?;
            Ok(Failure {
                target: row.get("target")?,
                benchmark: row.get("benchmark")?,
                stage,
                message: row.get("message")?,
            })
        })?;
        let mut samples = children(&sql, "samples", "measurement", |row| {
            let better = if row.get("higher_is_better")? { Better::Higher } else { Better::Lower };
            Ok(Samples {
                metric: Metric { name: row.get("metric")?, unit: row.get("unit")?, better },
                values: json(row, "build_values")?,
                reference_values: json(row, "reference_values")?,
                distribution: json(row, "distribution")?,
            })
        })?;
        let mut measurements = children(&sql, "measurement", "visit", |row| {
            Ok(Measurement {
                benchmark: row.get("benchmark")?,
                build: row.get("build")?,
                reference: row.get("reference")?,
                sample_size: row.get("sample_size")?,
                pinned: row.get("pinned")?,
                wall_seconds: row.get("wall_seconds")?,
                cpu_seconds: row.get("cpu_seconds")?,
                facts: json(row, "facts")?,
                samples: samples.remove(&row.get("id")?).unwrap_or_default(),
            })
        })?;

        let mut query = sql.prepare(
            "SELECT visit.id, key, stored_at, commit_hash, rustc, cpu, os, arch, profile, features, flags, label
             FROM visit JOIN testbed ON testbed.id = visit.testbed ORDER BY stored_at, key",
        )?;
        let visits = query.query_and_then([], |row| {
            let testbed = Testbed {
                os: row.get("os")?,
                arch: row.get("arch")?,
                profile: row.get("profile")?,
                features: row.get("features")?,
                flags: row.get("flags")?,
                label: row.get("label")?,
            };
            let id = row.get("id")?;
            let visit = Visit {
                commit: row.get("commit_hash")?,
                rustc: row.get("rustc")?,
                cpu: row.get("cpu")?,
                targets: targets.remove(&id).unwrap_or_default(),
                measurements: measurements.remove(&id).unwrap_or_default(),
                failures: failures.remove(&id).unwrap_or_default(),
            };
            Ok(Record { key: row.get("key")?, stored_at: row.get("stored_at")?, testbed, visit })
        })?;
        visits.collect()
    }
}

/// A table's rows, grouped by the id in its `parent` column.
fn children<T>(
    sql: &Connection,
    table: &str,
    parent: &str,
    mut read: impl FnMut(&Row) -> Result<T>,
) -> Result<HashMap<i64, Vec<T>>> {
    let mut query = sql.prepare(&format!("SELECT * FROM {table} ORDER BY rowid"))?;
    let mut rows = query.query([])?;
    let mut groups = HashMap::<_, Vec<_>>::new();
    while let Some(row) = rows.next()? {
        groups.entry(row.get(parent)?).or_default().push(read(row)?);
    }
    Ok(groups)
}

fn json<T: DeserializeOwned>(row: &Row, column: &str) -> Result<T> {
    Ok(serde_json::from_str(row.get_ref(column)?.as_str()?)?)
}
