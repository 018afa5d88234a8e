//! Opens a file only if it is a database of ours, and brings it to the newest
//! format.

use std::collections::HashSet;
use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use process::check_interrupt;
use rusqlite::backup::Backup;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, Row, TransactionBehavior};

use super::damage::unless_damaged;
use super::{Store, lock_of, rows};

/// Append only: a released migration is never edited. Each has a database among the
/// tests' fixtures.
const MIGRATIONS: &[&str] = &[include_str!("1.sql"), include_str!("2.sql")];

const FIRST_WITH_CHECKSUMS: usize = 2;

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"btrl");

/// Up to this size, SQLite checks its own structures when a database is opened. That reads every
/// page, so a larger one would hold up each command.
const LARGEST_CHECKED: u64 = 32 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Owner {
    /// It may be created, and may have views and indexes of the user's own.
    User,
    Another,
}

/// An older format is migrated. Another's file, or one that can't be written, is read through
/// a copy instead.
pub(super) fn open(path: &Path, owner: Owner) -> Result<Store> {
    let mut sql = checked(path, owner)?;
    let is_old = version(&sql)? < MIGRATIONS.len();
    let is_checked = is_old || path.metadata()?.len() <= LARGEST_CHECKED;
    let flaw = if is_checked { flaw(&sql)? } else { None };
    if let Some(flaw) = &flaw {
        // Without checksums, nothing tells its sound records from the others.
        ensure!(!is_old, "it is malformed: {flaw}");
    }
    if is_old && (owner == Owner::Another || !try_to_migrate(&mut sql, path)?) {
        // With no name, SQLite makes a temporary file that no kill leaves behind.
        let mut own = Connection::open("")?;
        own.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
        copy(&sql, &mut own)?;
        sql = migrated(own)?;
        sql.pragma_update(None, "query_only", true)?;
    }
    sql.pragma_update(None, "foreign_keys", true)?;
    Ok(Store {
        sql,
        path: path.to_owned(),
        is_malformed: flaw.is_some(),
    })
}

/// In one transaction, page by page.
pub(super) fn copy(from: &Connection, to: &mut Connection) -> Result<()> {
    Ok(Backup::new(from, to)?.run_to_completion(i32::MAX, Duration::from_millis(50), None)?)
}

fn checked(path: &Path, owner: Owner) -> Result<Connection> {
    let flags = if owner == Owner::User {
        OpenFlags::default()
    } else {
        OpenFlags::SQLITE_OPEN_READ_WRITE
    };
    // To SQLite, a relative name such as `:memory:` or `file:a` is no file.
    let mut connection = Connection::open_with_flags(std::path::absolute(path)?, flags)?;
    // Another process may take minutes to import a long history.
    connection.busy_handler(Some(|tries| {
        std::thread::sleep(Duration::from_millis(20));
        tries < 90_000 && check_interrupt().is_ok()
    }))?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
    version(&connection)?;
    let bytes = path.metadata()?.len();
    // SQLite fills a last page up with zeros. Its smallest has 512 bytes.
    ensure!(
        bytes.is_multiple_of(512),
        "it is cut short, or is not a database"
    );
    // Reading must run no code of the file's choosing, as through a view or a computed
    // column.
    let ours = Connection::open_in_memory()?;
    let sql = connection.transaction()?;
    MIGRATIONS[..version(&sql)?]
        .iter()
        .try_for_each(|migration| ours.execute_batch(migration))?;
    let (found, ours) = (schema(&sql)?, schema(&ours)?);
    ensure!(
        found == ours || owner == Owner::User && found.is_superset(&ours),
        "its tables, views or indexes are not benchtrail's"
    );
    drop(sql);
    Ok(connection)
}

fn flaw(sql: &Connection) -> Result<Option<String>> {
    let found = sql.query_row("PRAGMA integrity_check(1)", [], |row| {
        row.get::<_, String>(0)
    });
    let found = unless_damaged(found.map_err(Into::into))?;
    let last = found.iter().flat_map(|found| found.lines()).last();
    Ok((last != Some("ok")).then(|| last.unwrap_or("it can't be checked").to_owned()))
}

fn version(connection: &Connection) -> Result<usize> {
    let query = "SELECT count(*), (SELECT * FROM pragma_application_id), (SELECT * FROM \
        pragma_user_version) FROM sqlite_schema";
    let (items, owner, version): (u32, i32, i32) =
        connection.query_row(query, [], |row| row.try_into())?;
    ensure!(
        owner == APPLICATION_ID || (items, owner, version) == (0, 0, 0),
        "it belongs to another program"
    );
    ensure!(
        version as usize <= MIGRATIONS.len(),
        "its format, {version}, is newer than this benchtrail; upgrade"
    );
    Ok(version as usize)
}

pub(super) fn migrated(mut connection: Connection) -> Result<Connection> {
    migrate(&mut connection, || false)?;
    Ok(connection)
}

/// It returns false where a database that exists may not be written.
fn try_to_migrate(connection: &mut Connection, path: &Path) -> Result<bool> {
    let is_in_use = || {
        let lock = lock_of(path).and_then(File::open);
        lock.is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    };
    migrate(connection, is_in_use)
        .map(|()| true)
        .or_else(|error| {
            match error
                .downcast_ref()
                .and_then(rusqlite::Error::sqlite_error_code)
            {
                Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen) if version(connection)? > 0 => {
                    Ok(false)
                }
                _ => Err(error),
            }
        })
}

/// In one transaction.
fn migrate(connection: &mut Connection, is_in_use: impl Fn() -> bool) -> Result<()> {
    let sql = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have been first.
    let old = version(&sql)?;
    // It would go on to write in its own format.
    ensure!(
        old == MIGRATIONS.len() || !is_in_use(),
        io::Error::new(
            ErrorKind::ResourceBusy,
            "an older benchtrail is using it; try again when that has ended"
        )
    );
    MIGRATIONS[old..]
        .iter()
        .try_for_each(|migration| sql.execute_batch(migration))?;
    if old < FIRST_WITH_CHECKSUMS {
        add_checksums(&sql)?;
    }
    sql.pragma_update(None, "user_version", MIGRATIONS.len() as i32)?;
    Ok(sql.commit()?)
}

/// A record that can't be read gets none, and so counts as damaged.
fn add_checksums(sql: &Connection) -> Result<()> {
    let mut query = sql.prepare("SELECT id FROM visit ORDER BY id")?;
    let ids: Result<Vec<i64>, _> = query.query_map([], |row| row.get(0))?.collect();
    for id in ids? {
        check_interrupt()?;
        if let Some((_, checksum)) = unless_damaged(rows::record(sql, id, rows::Source::Table))? {
            sql.prepare_cached("UPDATE visit SET checksum = ? WHERE id = ?")?
                .execute((checksum, id))?;
        }
    }
    Ok(())
}

/// What the tables, views and indexes are made of. Triggers are turned off.
fn schema(connection: &Connection) -> Result<HashSet<Vec<String>>> {
    let query = "SELECT sql FROM sqlite_schema WHERE type <> 'trigger' AND sql IS NOT NULL AND \
        name NOT GLOB 'sqlite_stat[14]'";
    let words = |row: &Row| {
        Ok(row
            .get_ref(0)?
            .as_str()?
            .split_whitespace()
            .map(String::from)
            .collect())
    };
    connection
        .prepare(query)?
        .query_and_then([], words)?
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_foreign_or_newer_database_is_refused_untouched() {
        let ours = format!(
            "CREATE TABLE t (x); PRAGMA application_id = {APPLICATION_ID}; PRAGMA \
             user_version = 99"
        );
        for (sql, cause) in [
            ("CREATE TABLE visit (x)", "another program"),
            (&ours, "newer"),
        ] {
            let file = tempfile::NamedTempFile::new().unwrap();
            Connection::open(&file).unwrap().execute_batch(sql).unwrap();
            let before = std::fs::read(&file).unwrap();
            assert!(format!("{:#}", Store::open(file.path()).err().unwrap()).contains(cause));
            assert_eq!(std::fs::read(&file).unwrap(), before);
        }
    }
}
