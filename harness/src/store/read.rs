//! Reads the sound records back, one at a time, so that a long history is never in memory
//! whole.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use rusqlite::{Connection, OptionalExtension, Row};

use super::damage::{Damage, unless_damaged};
use super::{Store, rows};
use crate::process::check_interrupt;
use crate::record::Record;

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

    /// Checks every record, more quickly than reading them would.
    pub(crate) fn damage(&self) -> Result<Damage> {
        let check = |sql: &Connection, id| Ok(((), rows::each_row(sql, id, |_, _| Ok(()))?));
        self.each(|_| true, check, Ok)
    }

    /// A record never changes, so each is read by itself, and a writer never waits for long.
    fn each<T>(
        &self,
        mut is_wanted: impl FnMut(&Record) -> bool,
        read: impl Fn(&Connection, i64) -> Result<(T, [u8; 32])>,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<Damage> {
        let Listing {
            headings,
            mut damage,
        } = self.listing()?;
        for (id, heading) in headings.iter().filter(|(_, heading)| is_wanted(heading)) {
            check_interrupt()?;
            let checked = || {
                let sql = self.sql.unchecked_transaction()?;
                let query = "SELECT checksum FROM visit NOT INDEXED WHERE id = ? AND key = ?";
                let mut query = sql.prepare_cached(query)?;
                let stored = query.query_row((id, &heading.key), |row| row.get::<_, [u8; 32]>(0));
                let Some(stored) = stored.optional()? else {
                    // A walk has joined it with the other parts of its commit.
                    let mut query = sql.prepare_cached("SELECT 1 FROM visit WHERE key = ?")?;
                    ensure!(!query.exists([&heading.key])? && damage.is_empty());
                    return Ok(None);
                };
                let (content, checksum) = read(&sql, *id)?;
                ensure!(checksum == stored);
                Ok(Some(content))
            };
            match unless_damaged(checked()).map_err(|error| self.failed("read", error))? {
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

impl Listing {
    fn of(sql: &Connection) -> Result<Self> {
        let (sql, mut listing) = (sql.unchecked_transaction()?, Self::default());
        let (mut in_table, mut in_index) = (Vec::new(), Vec::new());
        let table_is_whole = scan(&sql, rows::HEADINGS, |row| {
            in_table.push(listing.add(row)?);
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
        for (id, key) in in_index {
            let query = format!("{} WHERE visit.id = ?", rows::HEADINGS);
            let found = sql.query_row_and_then(&query, [id], rows::heading);
            match unless_damaged(found)? {
                Some(heading) => listing.headings.push((id, heading)),
                None => listing.damage.add(&key, ""),
            }
        }
        let headings = &mut listing.headings;
        headings.sort_by(|(_, a), (_, b)| (&a.stored_at, &a.key).cmp(&(&b.stored_at, &b.key)));
        headings.dedup();
        Ok(listing)
    }

    /// It returns the row's number and key.
    fn add(&mut self, row: &Row) -> Result<(i64, String)> {
        let (id, key) = (row.get(rows::ID)?, lossy(row, 0));
        match rows::heading(row) {
            Ok(heading) => self.headings.push((id, heading)),
            Err(_) => self.damage.add(&key, &lossy(row, 2)),
        }
        Ok((id, key))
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
