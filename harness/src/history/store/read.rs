//! Reads the sound records back, one at a time, so that a long history is never in memory
//! whole.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use model::record::Record;
use process::check_interrupt;
use rusqlite::{Connection, OptionalExtension, Row};

use super::Store;
use super::damage::{Damage, unless_damaged};
use super::rows::{self, Source};
use crate::history::Masked;

/// All records, as the table of visits and its index have them. Neither alone would show
/// that damage has made one vanish.
#[derive(Default)]
struct Listing {
    /// Each with its row's number, oldest first.
    headings: Vec<(i64, Record)>,
    damage: Damage,
}

impl Store {
    /// Those of all records, oldest first.
    pub(crate) fn keys(&self) -> Result<Vec<String>> {
        let headings = self.listing()?.headings.into_iter();
        Ok(headings.map(|(_, heading)| heading.key).collect())
    }

    /// Oldest first. `is_wanted` sees each record without its targets, measurements and
    /// failures.
    pub(crate) fn each_record(
        &self,
        is_wanted: impl FnMut(&Record) -> bool,
        take: impl FnMut(Record) -> Result<()>,
    ) -> Result<Damage> {
        self.each(is_wanted, rows::record, take)
    }

    /// Whether the record with its key says something else, apart from what is masked.
    pub(crate) fn differs_from(&self, record: &Record) -> Result<bool> {
        let differs = || {
            let Some((id, _)) = locate(&self.sql, 0, &record.key)? else {
                return Ok(false);
            };
            Ok(rows::record(&self.sql, id, Source::Table)?.0.masked() != record.clone().masked())
        };
        differs().map_err(|error| self.failed("read", error))
    }

    /// Checks every record, more quickly than reading them would.
    pub(crate) fn damage(&self) -> Result<Damage> {
        let check = |sql: &Connection, id, source| {
            Ok(((), rows::each_row(sql, id, source, |_, _| Ok(()))?))
        };
        self.each(|_| true, check, Ok)
    }

    /// A record never changes, so each is read by itself, and a writer never waits for long.
    fn each<T>(
        &self,
        mut is_wanted: impl FnMut(&Record) -> bool,
        read: impl Fn(&Connection, i64, Source) -> Result<(T, [u8; 32])>,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<Damage> {
        let Listing {
            headings,
            mut damage,
        } = self.listing()?;
        let is_sound = damage.is_empty();
        for (id, heading) in headings.iter().filter(|(_, heading)| is_wanted(heading)) {
            check_interrupt()?;
            let checked = |source| {
                let sql = self.sql.unchecked_transaction()?;
                let Some((id, stored)) = locate(&sql, *id, &heading.key)? else {
                    // A walk has joined it with the other parts of its commit.
                    ensure!(is_sound);
                    return Ok(None);
                };
                let (content, checksum) = read(&sql, id, source)?;
                ensure!(checksum == stored);
                Ok(Some(content))
            };
            let attempt = |source| {
                unless_damaged(checked(source)).map_err(|error| self.failed("read", error))
            };
            let mut found = attempt(Source::Table)?;
            if found.is_none() {
                found = attempt(Source::Index)?;
                damage.is_malformed |= found.is_some();
            }
            match found {
                Some(content) => content.map_or(Ok(()), &mut take)?,
                None => damage.add(&heading.key, &heading.visit.commit),
            }
        }
        Ok(damage)
    }

    fn listing(&self) -> Result<Listing> {
        let mut listing = Listing::of(&self.sql).map_err(|error| self.failed("read", error))?;
        listing.damage.is_malformed |= self.is_malformed;
        Ok(listing)
    }
}

/// A record's row number and checksum. Another process's repair may have changed that number.
fn locate(sql: &Connection, id: i64, key: &str) -> Result<Option<(i64, [u8; 32])>> {
    let mut query = sql.prepare_cached(
        "SELECT id, checksum FROM visit NOT INDEXED WHERE id = ?1 AND key = ?2
         UNION ALL SELECT id, checksum FROM visit WHERE key = ?2",
    )?;
    Ok(query
        .query_row((id, key), |row| row.try_into())
        .optional()?)
}

impl Listing {
    fn of(sql: &Connection) -> Result<Self> {
        let (sql, mut listing) = (sql.unchecked_transaction()?, Self::default());
        let (mut in_table, mut in_index) = (Vec::new(), Vec::new());
        let mut unread = Vec::new();
        let table_is_whole = scan(&sql, &rows::headings(Source::Table), |row| {
            let (id, key): (i64, _) = (row.get(rows::ID)?, lossy(row, 0));
            match rows::heading(row) {
                Ok(heading) => listing.headings.push((id, heading)),
                Err(_) => unread.push((id, key.clone())),
            }
            in_table.push((id, key));
            Ok(())
        })?;
        let index = "SELECT id, key FROM visit INDEXED BY sqlite_autoindex_visit_1 ORDER BY key";
        let index_is_whole = scan(&sql, index, |row| {
            in_index.push((row.get(0)?, lossy(row, 1)));
            Ok(())
        })?;
        in_index.sort();
        listing.damage.is_malformed = !table_is_whole || !index_is_whole || in_table != in_index;

        let (ids, keys): (HashSet<_>, HashSet<_>) = in_table.into_iter().unzip();
        in_index.retain(|(id, key)| !ids.contains(id) && !keys.contains(key));
        for (id, key) in unread.into_iter().chain(in_index) {
            let query = rows::headings(Source::Index) + " WHERE visit.id = ?";
            let found = sql.query_row_and_then(&query, [id], rows::heading);
            match unless_damaged(found)? {
                Some(heading) if heading.key == key => listing.headings.push((id, heading)),
                _ => listing.damage.add(&key, ""),
            }
        }
        let headings = &mut listing.headings;
        headings.sort_by(|(_, a), (_, b)| (&a.stored_at, &a.key).cmp(&(&b.stored_at, &b.key)));
        headings.dedup();
        Ok(listing)
    }
}

/// It returns whether it reached the end.
fn scan(sql: &Connection, query: &str, take: impl FnMut(&Row) -> Result<()>) -> Result<bool> {
    let scan = || sql.prepare(query)?.query_and_then([], take)?.collect();
    Ok(unless_damaged::<()>(scan())?.is_some())
}

fn lossy(row: &Row, column: usize) -> String {
    let bytes = row.get_ref(column).ok().and_then(|one| one.as_bytes().ok());
    String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned()
}
