//! Adds records, in one transaction.

use anyhow::Result;
use model::Better;
use model::record::{Measurement, Record, Testbed, Visit};
use rusqlite::types::ToSqlOutput;
use rusqlite::{Connection, ToSql, Transaction, TransactionBehavior, params, params_from_iter};
use serde_json::json;

use super::Store;
use super::checksum::{Checksum, Part};

impl Store {
    #[cfg(test)]
    pub(crate) fn add(&mut self, records: &[Record]) -> Result<usize> {
        records.iter().try_for_each(Record::check)?;
        self.add_from(|add| records.iter().try_for_each(add))
    }

    /// Adds records, and in the same transaction removes those that they were made from.
    pub(crate) fn replace(&mut self, old: &[String], new: &[Record]) -> Result<()> {
        new.iter().try_for_each(Record::check)?;
        let replace = || {
            let sql = Transaction::new_unchecked(&self.sql, TransactionBehavior::Immediate)?;
            // They are added first, so that they take no row number from under a reader.
            new.iter()
                .try_for_each(|record| insert(&sql, record).map(drop))?;
            old.iter().try_for_each(|key| remove(&sql, key))?;
            sql.commit()
        };
        replace().map_err(|error| self.failed("write to", error.into()))
    }

    /// For the source of `add_from`, which then adds a better one.
    pub(crate) fn remove(&self, key: &str) -> Result<()> {
        remove(&self.sql, key).map_err(|error| self.failed("write to", error.into()))
    }

    /// Adds all or none of the checked records that `source` hands over. It returns how
    /// many were new.
    pub(crate) fn add_from(
        &self,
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
    let Visit {
        commit, rustc, cpu, ..
    } = visit;
    let mut writer = Writer {
        sql,
        checksum: Checksum::default(),
    };
    let add = "INSERT INTO visit (testbed, key, stored_at, commit_hash, rustc, cpu)
        VALUES (?, ?, ?, ?, ?, ?)";
    let id = writer.row(
        Part::Visit,
        add,
        testbed,
        params![key, stored_at, &**commit, rustc, cpu],
    )?;
    for text in [os, arch, profile, features, flags, label] {
        writer.checksum.add(text.as_str().into());
    }

    for one in &visit.targets {
        let add = "INSERT INTO target (visit, name, build, entries) VALUES (?, ?, ?, ?)";
        let values = params![one.name, one.build.as_deref(), json!(one.entries)];
        writer.row(Part::Target, add, id, values)?;
    }
    for one in &visit.failures {
        let add = "INSERT INTO failure (visit, target, benchmark, stage, message)
            VALUES (?, ?, ?, ?, ?)";
        let values = params![
            one.target,
            one.benchmark.as_deref(),
            one.stage.name(),
            one.message
        ];
        writer.row(Part::Failure, add, id, values)?;
    }
    for one in &visit.measurements {
        writer.measurement(id, one)?;
    }
    sql.prepare_cached("UPDATE visit SET checksum = ? WHERE id = ?")?
        .execute((writer.checksum.finish(), id))?;
    Ok(true)
}

/// The checksum is of what was meant to be written, not of what reads back.
struct Writer<'a> {
    sql: &'a Connection,
    checksum: Checksum,
}

impl Writer<'_> {
    /// The statement takes the number of the row that it belongs to, and then `values`. It
    /// returns the new row's number.
    fn row(
        &mut self,
        part: Part,
        add: &str,
        owner: i64,
        values: &[&dyn ToSql],
    ) -> rusqlite::Result<i64> {
        let mut all = vec![ToSqlOutput::from(owner)];
        self.checksum.start_row(part);
        for value in values {
            let value = value.to_sql()?;
            self.checksum.add(match &value {
                ToSqlOutput::Borrowed(value) => *value,
                ToSqlOutput::Owned(value) => value.into(),
                _ => return Err(rusqlite::Error::InvalidQuery),
            });
            all.push(value);
        }
        self.sql.prepare_cached(add)?.insert(params_from_iter(all))
    }

    fn measurement(&mut self, visit: i64, one: &Measurement) -> rusqlite::Result<()> {
        let add = "INSERT INTO measurement
            (visit, benchmark, build, reference, sample_size, pinned, wall_seconds,
             cpu_seconds, facts, inquiry)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let values = params![
            &*one.benchmark,
            &*one.build,
            one.reference.as_deref(),
            one.sample_size,
            one.pinned,
            one.wall_seconds,
            one.cpu_seconds,
            json!(one.facts),
            json!(one.confirmation),
        ];
        let id = self.row(Part::Measurement, add, visit, values)?;
        for samples in &one.samples {
            let add = "INSERT INTO samples
                (measurement, metric, unit, higher_is_better, build_values,
                 reference_values, distribution)
                VALUES (?, ?, ?, ?, ?, ?, ?)";
            let values = params![
                samples.metric.name,
                samples.metric.unit,
                samples.metric.better == Better::Higher,
                json!(samples.values),
                json!(samples.reference_values),
                json!(samples.distribution),
            ];
            self.row(Part::Samples, add, id, values)?;
        }
        Ok(())
    }
}
