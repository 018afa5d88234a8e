//! Takes the records that the branch has, and finds its damaged files.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use model::record::Record;

use super::file::{self, FOLDER, LARGEST_READ};
use super::{BRANCH, Exchange, MARK};
use crate::error::Usage;
use crate::history;
use crate::project::git::{DataBranch, TrackedFile};
use crate::warning::Warning;

const MOST_SKIPPED: usize = 100;

impl Exchange<'_> {
    pub(super) fn take(&mut self) -> Result<()> {
        let files = self.branch.files()?;
        let is_mark = |file: &TrackedFile| {
            let read = || self.branch.read(file, 1 << 20);
            file.path == *MARK.0
                && read().is_ok_and(|text| text.starts_with(b"# benchtrail history"))
        };
        let has_records = files.iter().any(|one| {
            let key = one.path.file_stem().unwrap_or_default().to_string_lossy();
            key.len() == 32 && one.path == Path::new(&file::path(&key))
        });
        self.lacks_mark = !files.iter().any(is_mark);
        if self.lacks_mark && !files.is_empty() && !has_records {
            bail!(Usage(format!(
                "the remote has a branch {BRANCH} that benchtrail did not make"
            )));
        }
        let (sound, mut unread) = (self.store.sound_files()?, Vec::new());
        for file in &files {
            let name = file.path.to_string_lossy().into_owned();
            if !is_record(&name)? {
                continue;
            }
            if self.stored.contains(&name) && sound.get(&name) == Some(&file.content) {
                self.unsent.remove(&name);
            } else if self.damaged.get(&name) != Some(&file.content) {
                unread.push((name, file));
            }
        }

        let reader = Reader {
            branch: &self.branch,
            originals: OnceCell::new(),
        };
        let (mut sound, mut skipped) = (Vec::new(), 0);
        self.taken += self.store.add_from(|add| {
            for (name, file) in unread {
                process::check_interrupt()?;
                let Found {
                    record,
                    is_certain,
                    fault,
                } = reader.read(&name, file)?;
                if let Some(record) = record {
                    if self.store.differs_from(&record)? {
                        if is_certain {
                            history::forget_sum(&self.store);
                            self.store.remove(&record.key)?;
                        }
                        self.warnings.push(Warning::DifferingRecord {
                            path: name.clone(),
                            is_replaced: is_certain,
                        });
                    }
                    add(&record)?;
                    self.stored.insert(name.clone());
                }
                let Some(cause) = fault else {
                    self.unsent.remove(&name);
                    sound.push((name, file.content.clone()));
                    continue;
                };
                let has_copy = self.stored.contains(&name);
                self.unsent.extend(has_copy.then(|| name.clone()));
                self.damaged.insert(name.clone(), file.content.clone());
                self.warnings.push(Warning::DamagedFile {
                    path: name,
                    cause,
                    has_copy,
                });
                skipped += usize::from(!has_copy);
                ensure!(
                    skipped <= MOST_SKIPPED,
                    Usage(format!(
                        "{BRANCH} has over {MOST_SKIPPED} files that are no records"
                    ))
                );
            }
            Ok(())
        })?;
        self.store.add_sound_files(&sound)
    }
}

fn is_record(name: &str) -> Result<bool> {
    let folder = name.split_once('/').map_or("", |(folder, _)| folder);
    let number = folder.strip_prefix('v');
    ensure!(
        folder == FOLDER || number.is_none_or(|number| number.parse::<u32>().is_err()),
        Usage(format!(
            "{BRANCH} has records in format {folder}, which is newer than this benchtrail; upgrade"
        ))
    );
    Ok(folder == FOLDER)
}

struct Reader<'a> {
    branch: &'a DataBranch<'a>,
    /// The first version of each file that was ever changed, by its path.
    originals: OnceCell<HashMap<String, TrackedFile>>,
}

struct Found {
    record: Option<Record>,
    /// Whether the record is to be trusted over the database's.
    is_certain: bool,
    /// What is wrong with the file.
    fault: Option<String>,
}

impl Reader<'_> {
    /// No record ever changes, so git's history restores a damaged file, and vouches for one
    /// that has no checksum.
    fn read(&self, name: &str, file: &TrackedFile) -> Result<Found> {
        let read = |file| file::read(name, &self.branch.read(file, LARGEST_READ)?);
        let newest = match read(file) {
            Ok((record, true)) => {
                return Ok(Found {
                    record: Some(record),
                    is_certain: true,
                    fault: None,
                });
            }
            other => other.map(|(record, _)| record),
        };
        if self.originals.get().is_none() {
            _ = self.originals.set(self.branch.originals(FOLDER)?);
        }
        let original = self.originals.get().and_then(|all| all.get(name));
        let original = original.and_then(|file| Some(read(file).ok()?.0));
        let is_certain = original.is_some();
        let (record, fault) = match (newest, original) {
            (Ok(newest), Some(original)) if newest != original => {
                (Some(original), Some("it was changed".to_owned()))
            }
            (Ok(newest), _) => (Some(newest), None),
            (Err(error), original) => (original, Some(format!("{error:#}"))),
        };
        Ok(Found {
            record,
            is_certain,
            fault,
        })
    }
}
