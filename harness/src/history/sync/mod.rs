//! The exchange of records with the data branch.
//!
//! Each record is a file of its own, named by its key, and no record ever changes. So two
//! writers never conflict: the one that loses a race adds its files to the new tip.

pub(crate) mod file;
mod taking;

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use model::record::Record;
use model::text;

use self::file::{LARGEST_WHOLE, LARGEST_WRITTEN, path};
use crate::error::Usage;
use crate::history::Masked;
use crate::history::store::Store;
use crate::project::git::DataBranch;
use crate::warning::Warning;

pub(crate) const BRANCH: &str = "benchtrail-data";

/// The file that marks the branch as ours.
const MARK: (&str, &str) = (
    "README.md",
    "# benchtrail history\n\n`cargo benchtrail sync` adds files here. Never edit \
     or rewrite this branch.\n",
);

/// The bytes of records after which a commit is pushed, since GitHub refuses a push of
/// 2 GiB.
const LARGEST_PUSH: usize = 256 << 20;

/// A lost race means that another writer won, so N writers need at most N tries each.
const MOST_RACES: u32 = 200;

/// Failures while the branch stood still: a lock held by another push, a flaky network,
/// or no permission.
const MOST_REFUSALS: u32 = 4;

pub(crate) struct Exchange<'a> {
    branch: DataBranch<'a>,
    store: Store,
    /// The paths of the database's records.
    stored: HashSet<String>,
    /// Those of them that the branch isn't known to have sound.
    unsent: HashSet<String>,
    /// git's hash of each damaged file that has been named, by its path.
    damaged: HashMap<String, String>,
    lacks_mark: bool,
    pub taken: usize,
    pub given: usize,
    pub warnings: Vec<Warning>,
}

impl<'a> Exchange<'a> {
    pub(crate) fn new(branch: DataBranch<'a>, store: Store) -> Result<Self> {
        let stored: HashSet<_> = store.keys()?.iter().map(|key| path(key)).collect();
        Ok(Self {
            branch,
            store,
            unsent: stored.clone(),
            stored,
            damaged: HashMap::new(),
            lacks_mark: true,
            taken: 0,
            given: 0,
            warnings: Vec::new(),
        })
    }

    pub(crate) fn run(&mut self, push: bool) -> Result<()> {
        let (mut refusals, mut last_error) = (0, None);
        for race in 0..MOST_RACES {
            if race > 0 {
                std::thread::sleep(Duration::from_millis(fastrand::u64(
                    50..300 * u64::from(race.min(10)),
                )));
                process::check_interrupt()?;
            }
            let mut try_once = || -> Result<()> {
                if self.branch.fetch()? {
                    refusals = 0;
                    self.take()?;
                }
                while push && !self.unsent.is_empty() {
                    self.give()?;
                }
                Ok(())
            };
            match try_once() {
                Err(error) if error.is::<crate::project::git::Refused>() => {
                    last_error = Some(error)
                }
                result => return result,
            }
            refusals += 1;
            if refusals == MOST_REFUSALS {
                break;
            }
        }
        let error = last_error.context("no attempt was made")?;
        Err(error.context(
            "cannot sync; the database keeps all that it had. A workflow needs \
             `contents: write`, and --no-push only reads",
        ))
    }

    /// Adds them to another database, and returns their number.
    pub(crate) fn save_unsent(&self, database: &Path) -> Result<usize> {
        let own = dunce::canonicalize(&self.store.path)?;
        ensure!(
            dunce::canonicalize(database).ok() != Some(own),
            Usage("--save-unsent names the database itself".into())
        );
        let is_unsent = |record: &Record| self.unsent.contains(&path(&record.key));
        Store::open(database)?.add_from(|add| {
            self.store
                .each_record(is_unsent, |one| add(&one.masked()))
                .map(drop)
        })?;
        Ok(self.unsent.len())
    }

    /// Pushes one commit, with the oldest records that the branch lacks.
    fn give(&mut self) -> Result<()> {
        let (mut files, mut large, bytes) = (Vec::new(), Vec::new(), Cell::new(0));
        let write = |record: Record| {
            let record = record.masked();
            let content = file::write(&record)?;
            bytes.set(bytes.get() + content.len());
            // Parts would not replace a damaged file.
            let can_split = record.visit.measurements.len() > 1
                && !self.damaged.contains_key(&path(&record.key));
            if content.len()
                > if can_split {
                    LARGEST_WHOLE
                } else {
                    LARGEST_WRITTEN
                }
            {
                large.push(record);
            } else {
                files.push(self.branch.write(&path(&record.key), &content)?);
            }
            Ok(())
        };
        let fits = |record: &Record| {
            bytes.get() < LARGEST_PUSH && self.unsent.contains(&path(&record.key))
        };
        self.store.each_record(fits, write)?;
        ensure!(
            bytes.get() > 0,
            "records left the database while it was synced"
        );
        large
            .into_iter()
            .try_for_each(|record| self.split(record))?;
        if files.is_empty() {
            return Ok(());
        }

        let sound = files.iter();
        let sound = sound.map(|one| (one.path.to_string_lossy().into_owned(), one.content.clone()));
        let sound: Vec<_> = sound.collect();
        if self.lacks_mark {
            files.push(self.branch.write(MARK.0, MARK.1.as_bytes())?);
        }
        // The tag keeps other workflows from running on this branch.
        let message = format!("Add {} [skip ci]", text::count(sound.len(), "record"));
        self.branch.push(&files, &message)?;
        for (name, _) in &sound {
            self.unsent.remove(name);
        }
        (self.given, self.lacks_mark) = (self.given + sound.len(), false);
        self.store.add_sound_files(&sound)
    }

    /// Its parts take its place, in the database too.
    fn split(&mut self, record: Record) -> Result<()> {
        let key = record.key.clone();
        self.unsent.remove(&path(&key));
        if record.visit.measurements.len() < 2 {
            self.warnings
                .push(Warning::RecordTooLarge(record.visit.commit));
            return Ok(());
        }
        let parts = file::split(record)?;
        self.store.replace(&[key], &parts)?;
        for name in parts.iter().map(|part| path(&part.key)) {
            self.unsent
                .extend(self.stored.insert(name.clone()).then_some(name));
        }
        Ok(())
    }
}
