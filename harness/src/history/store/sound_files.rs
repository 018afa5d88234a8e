//! Remembers which files of the data branch were found sound.

use std::collections::HashMap;

use anyhow::Result;

use super::Store;
use super::damage::unless_damaged;

impl Store {
    /// git's hash of each, by its path. Losing these only costs time.
    pub(crate) fn sound_files(&self) -> Result<HashMap<String, String>> {
        let all = || {
            let mut query = self.sql.prepare("SELECT path, hash FROM sound_file")?;
            let rows = query.query_and_then([], |row| Ok(row.try_into()?))?;
            rows.collect()
        };
        let all = unless_damaged(all()).map_err(|error| self.failed("read", error))?;
        Ok(all.unwrap_or_default())
    }

    pub(crate) fn add_sound_files(&self, files: &[(String, String)]) -> Result<()> {
        let add = || {
            let sql = self.sql.unchecked_transaction()?;
            for (path, hash) in files {
                sql.prepare_cached("REPLACE INTO sound_file VALUES (?, ?)")?
                    .execute([path, hash])?;
            }
            sql.commit()
        };
        add().map_err(|error| self.failed("write to", error.into()))
    }
}
