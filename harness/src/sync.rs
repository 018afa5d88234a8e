//! The data branch's format, and the exchange of records with it.
//!
//! Each record is a file of its own, named by its key, and no file ever changes. So two
//! writers never conflict: the one that loses a race adds its files to the new tip.

use std::cell::Cell;
use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::error::Usage;
use crate::git::{DataBranch, TrackedFile};
use crate::process;
use crate::record::Record;
use crate::store::Store;
use crate::warning::Warning;

pub(crate) const BRANCH: &str = "benchtrail-data";

/// The file that marks the branch as ours.
const MARK: (&str, &str) = (
    "README.md",
    "# benchtrail history\n\n`cargo benchtrail sync` adds files here. Never edit \
     or rewrite this branch.\n",
);

/// The folder of this version of the format. A later version gets another.
const FOLDER: &str = "v1";

/// A record of 2,000 benchmarks takes some 10 MB.
const LARGEST_FILE: usize = 256 << 20;

/// The bytes of records after which a commit is pushed, since GitHub refuses a push of
/// 2 GiB.
const LARGEST_PUSH: usize = 256 << 20;

const MOST_SKIPPED: usize = 100;

/// A lost race means that another writer won, so N writers need at most N tries each.
const MOST_RACES: u32 = 200;

/// Failures while the branch stood still: a lock held by another push, a flaky network,
/// or no permission.
const MOST_REFUSALS: u32 = 4;

pub(crate) struct Exchange<'a> {
    branch: DataBranch<'a>,
    store: Store,
    /// Ours that the branch isn't known to have, by path.
    unsent: HashSet<String>,
    /// Paths that need no reading.
    known: HashSet<String>,
    is_new: bool,
    pub taken: usize,
    pub given: usize,
    /// Files that could not be used. They can't be mended, so they must not stop the
    /// rest.
    pub skipped: Vec<Warning>,
}

fn path(key: &str) -> String {
    format!("{FOLDER}/{key:.2}/{key}.json")
}

impl<'a> Exchange<'a> {
    pub(crate) fn new(branch: DataBranch<'a>, store: Store) -> Result<Self> {
        let unsent: HashSet<_> = store.keys()?.iter().map(|key| path(key)).collect();
        let known = unsent.clone();
        Ok(Self {
            branch,
            store,
            unsent,
            known,
            is_new: true,
            taken: 0,
            given: 0,
            skipped: Vec::new(),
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
                Err(error) if error.is::<crate::git::Refused>() => last_error = Some(error),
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

    fn take(&mut self) -> Result<()> {
        let files = self.branch.files()?;
        let is_mark = |file: &TrackedFile| {
            file.path == *MARK.0
                && self
                    .branch
                    .read(file, 1 << 20)
                    .is_ok_and(|text| text.starts_with(b"# benchtrail history"))
        };
        self.is_new = files.is_empty();
        if !self.is_new && !files.iter().any(is_mark) {
            bail!(Usage(format!(
                "the remote has a branch {BRANCH} that benchtrail did not make"
            )));
        }
        let mut new = Vec::new();
        for file in &files {
            let name = file.path.to_string_lossy().into_owned();
            let version = name
                .split_once('/')
                .map(|(folder, _)| folder)
                .filter(|folder| {
                    folder
                        .strip_prefix('v')
                        .is_some_and(|number| number.parse::<u32>().is_ok())
                });
            match version {
                Some(FOLDER) => _ = self.unsent.remove(&name),
                Some(newer) => bail!(Usage(format!(
                    "{BRANCH} has records in format {newer}, which is newer than \
                     this benchtrail; upgrade"
                ))),
                None => continue,
            }
            new.extend(self.known.insert(name.clone()).then_some((name, file)));
        }
        self.taken += self.store.add_from(|add| {
            for (name, file) in new {
                process::check_interrupt()?;
                match self
                    .branch
                    .read(file, LARGEST_FILE)
                    .and_then(|bytes| parse(&name, &bytes))
                {
                    Ok(record) => add(&record)?,
                    Err(error) => self.skipped.push(Warning::SkippedRecord {
                        path: name,
                        cause: format!("{error:#}"),
                    }),
                }
                ensure!(
                    self.skipped.len() <= MOST_SKIPPED,
                    Usage(format!(
                        "{BRANCH} has over {MOST_SKIPPED} files that are no records"
                    ))
                );
            }
            Ok(())
        })?;
        Ok(())
    }

    /// Pushes one commit, with the oldest records that the branch lacks.
    fn give(&mut self) -> Result<()> {
        let (mut files, bytes) = (Vec::new(), Cell::new(0));
        let write = |record: Record| {
            let content = serde_json::to_vec(&record)?;
            bytes.set(bytes.get() + content.len());
            files.push(self.branch.write(&path(&record.key), &content)?);
            Ok(())
        };
        let fits = |record: &Record| {
            bytes.get() < LARGEST_PUSH && self.unsent.contains(&path(&record.key))
        };
        self.store.each_record(fits, write)?;
        let records = files.len();
        ensure!(records > 0, "records left the database while it was synced");
        if self.is_new {
            files.push(self.branch.write(MARK.0, MARK.1.as_bytes())?);
        }
        // The tag keeps other workflows from running on this branch.
        self.branch.push(
            &files,
            &format!(
                "Add {} [skip ci]",
                benchtrail_reports::text::count(records, "record")
            ),
        )?;
        files
            .iter()
            .for_each(|file| _ = self.unsent.remove(&*file.path.to_string_lossy()));
        (self.given, self.is_new) = (self.given + records, false);
        Ok(())
    }
}

fn parse(name: &str, bytes: &[u8]) -> Result<Record> {
    let record: Record = serde_json::from_slice(bytes)?;
    ensure!(path(&record.key) == name, "its key differs from its name");
    record.check()?;
    Ok(record)
}
