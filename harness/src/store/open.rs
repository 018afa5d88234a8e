//! Opens a file only if it is a sound database of ours, and brings it to the newest
//! format.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, Row, TransactionBehavior};

use crate::process::check_interrupt;

/// Append only: a released migration is never edited. Each has a database among the
/// tests' fixtures.
const MIGRATIONS: &[&str] = &[include_str!("1.sql")];

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"btrl");

/// Up to this size, a database is checked whole when it is opened. The check reads every
/// page, so a larger one would hold up each command.
const LARGEST_CHECKED: u64 = 32 << 20;

#[derive(PartialEq)]
pub(super) enum Owner {
    /// It may be created, and may have views and indexes of the user's own.
    User,
    Another,
}

pub(super) fn checked(path: &Path, owner: Owner) -> Result<Connection> {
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
    if bytes <= LARGEST_CHECKED {
        let found: String =
            connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
        ensure!(
            found == "ok",
            "it is malformed: {}",
            found.lines().last().unwrap_or_default()
        );
    }
    Ok(connection)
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

pub(super) fn needs_migration(connection: &Connection) -> Result<bool> {
    Ok(version(connection)? < MIGRATIONS.len())
}

pub(super) fn migrated(mut connection: Connection) -> Result<Connection> {
    connection.pragma_update(None, "foreign_keys", true)?;
    if needs_migration(&connection)? {
        let sql = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another process may have been first.
        MIGRATIONS[version(&sql)?..]
            .iter()
            .try_for_each(|migration| sql.execute_batch(migration))?;
        sql.pragma_update(None, "user_version", MIGRATIONS.len() as i32)?;
        sql.commit()?;
    }
    Ok(connection)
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
    use crate::store::Store;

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
