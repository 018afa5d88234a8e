//! Reads the rows of one record.

use std::ops::Range;

use anyhow::{Context, Result};
use model::Better;
use model::record::{Failure, Measurement, Metric, Record, Samples, Stage, Target, Testbed, Visit};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row};
use serde::de::DeserializeOwned;

use super::checksum::{Checksum, Part};

/// Where a record's testbed is read. Many records share that row, so where it is damaged, its
/// copy in the index serves.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Table,
    Index,
}

/// Selects what `heading` reads, and then the row's number.
pub(super) fn headings(source: Source) -> String {
    let index = match source {
        Source::Table => "NOT INDEXED",
        Source::Index => "INDEXED BY sqlite_autoindex_testbed_1",
    };
    format!(
        "SELECT key, stored_at, commit_hash, rustc, cpu,
            os, arch, profile, features, flags, label, visit.id
        FROM visit NOT INDEXED LEFT JOIN testbed {index} ON testbed.id = visit.testbed"
    )
}

pub(super) const ID: usize = 11;

/// With the checksum that its rows have now.
pub(super) fn record(sql: &Connection, id: i64, source: Source) -> Result<(Record, [u8; 32])> {
    let mut record = Record::default();
    let checksum = each_row(sql, id, source, |part, row| {
        let visit = &mut record.visit;
        match part {
            Part::Visit => record = heading(row)?,
            Part::Target => visit.targets.push(target(row)?),
            Part::Failure => visit.failures.push(failure(row)?),
            Part::Measurement => visit.measurements.push(measurement(row)?),
            Part::Samples => {
                let owner = visit.measurements.last_mut().context("no measurement")?;
                owner.samples.push(samples(row)?);
            }
        }
        Ok(())
    })?;
    record.check()?;
    Ok((record, checksum))
}

/// It returns their checksum.
pub(super) fn each_row(
    sql: &Connection,
    id: i64,
    source: Source,
    mut take: impl FnMut(Part, &Row) -> Result<()>,
) -> Result<[u8; 32]> {
    let mut checksum = Checksum::default();
    let mut add = |part, row: &Row, columns: Range<usize>| {
        checksum.start_row(part);
        for column in columns {
            checksum.add(row.get_ref(column)?);
        }
        take(part, row)
    };
    let visit = headings(source) + " WHERE visit.id = ?";
    let targets = "SELECT name, build, entries FROM target WHERE visit = ? ORDER BY rowid";
    let failures =
        "SELECT target, benchmark, stage, message FROM failure WHERE visit = ? ORDER BY rowid";
    for (part, query, columns) in [
        (Part::Visit, &*visit, ID),
        (Part::Target, targets, 3),
        (Part::Failure, failures, 4),
    ] {
        let mut query = sql.prepare_cached(query)?;
        let mut rows = query.query([id])?;
        while let Some(row) = rows.next()? {
            add(part, row, 0..columns)?;
        }
    }

    let mut query = sql.prepare_cached(
        "SELECT benchmark, build, reference, sample_size, pinned, wall_seconds, cpu_seconds,
                facts, inquiry,
                metric, unit, higher_is_better, build_values, reference_values, distribution, id
         FROM measurement LEFT JOIN samples ON samples.measurement = id
         WHERE visit = ? ORDER BY id, samples.rowid",
    )?;
    let (mut rows, mut last) = (query.query([id])?, None);
    while let Some(row) = rows.next()? {
        let measurement: i64 = row.get(15)?;
        if last.replace(measurement) != Some(measurement) {
            add(Part::Measurement, row, 0..9)?;
        }
        if row.get_ref(9)? != ValueRef::Null {
            add(Part::Samples, row, 9..15)?;
        }
    }
    Ok(checksum.finish())
}

/// A record without its targets, measurements and failures.
pub(super) fn heading(row: &Row) -> Result<Record> {
    Ok(Record {
        key: row.get(0)?,
        stored_at: row.get(1)?,
        visit: Visit {
            commit: id(row, 2)?,
            rustc: row.get(3)?,
            cpu: row.get(4)?,
            ..Visit::default()
        },
        testbed: Testbed {
            os: row.get(5)?,
            arch: row.get(6)?,
            profile: row.get(7)?,
            features: row.get(8)?,
            flags: row.get(9)?,
            label: row.get(10)?,
        },
    })
}

fn id<T: From<String>>(row: &Row, column: usize) -> Result<T> {
    Ok(row.get::<_, String>(column)?.into())
}

fn optional_id<T: From<String>>(row: &Row, column: usize) -> Result<Option<T>> {
    Ok(row.get::<_, Option<String>>(column)?.map(T::from))
}

fn target(row: &Row) -> Result<Target> {
    Ok(Target {
        name: row.get(0)?,
        build: optional_id(row, 1)?,
        entries: json(row, 2)?,
    })
}

fn failure(row: &Row) -> Result<Failure> {
    let name: String = row.get(2)?;
    let stage = Stage::ALL.into_iter().find(|stage| stage.name() == name);
    Ok(Failure {
        target: row.get(0)?,
        benchmark: optional_id(row, 1)?,
        stage: stage.with_context(|| format!("unknown stage {name}"))?,
        message: row.get(3)?,
    })
}

fn measurement(row: &Row) -> Result<Measurement> {
    Ok(Measurement {
        benchmark: id(row, 0)?,
        build: id(row, 1)?,
        reference: optional_id(row, 2)?,
        sample_size: row.get(3)?,
        pinned: row.get(4)?,
        wall_seconds: row.get(5)?,
        cpu_seconds: row.get(6)?,
        facts: json(row, 7)?,
        confirmation: json(row, 8)?,
        samples: Vec::new(),
    })
}

fn samples(row: &Row) -> Result<Samples> {
    Ok(Samples {
        metric: Metric {
            name: row.get(9)?,
            unit: row.get(10)?,
            better: if row.get(11)? {
                Better::Higher
            } else {
                Better::Lower
            },
        },
        values: json(row, 12)?,
        reference_values: json(row, 13)?,
        distribution: json(row, 14)?,
    })
}

fn json<T: DeserializeOwned>(row: &Row, column: usize) -> Result<T> {
    let text = row.get_ref(column)?.as_str_or_null()?;
    Ok(serde_json::from_str(text.unwrap_or("null"))?)
}
