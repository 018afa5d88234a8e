//! Finished builds, kept in the cache so that cargo makes each only once.
//!
//! A record is a JSON file, named by its recipe and dated by its last use. The files
//! that it lists are kept once each, named by their content. None of this is a stored
//! format: whatever is missing, damaged or unreadable is built again.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use anyhow::Result;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::outputs::{Outputs, stamp};
use crate::error::Attempt;
use crate::project::cargo::{Executable, Watched};

/// All that building one commit gave.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Compiled {
    /// By `package/target`.
    pub executables: BTreeMap<String, Attempt<Executable>>,
    /// The build steps of commands, by their digest.
    pub steps: BTreeMap<String, Attempt<()>>,
    pub outputs: Outputs,
    /// What the build depends on outside its recipe, each with its state then.
    pub watched: Vec<(Watched, String)>,
}

pub(super) struct Kept {
    folder: PathBuf,
    /// Contents that this run has written or checked.
    sound: RefCell<HashSet<String>>,
    /// Their contents must stay.
    in_use: RefCell<Vec<Weak<Compiled>>>,
}

impl Kept {
    pub(super) fn new(folder: PathBuf) -> Self {
        let (sound, in_use) = Default::default();
        Self {
            folder,
            sound,
            in_use,
        }
    }

    pub(super) fn content(&self, name: &str) -> PathBuf {
        self.folder.join("contents").join(name)
    }

    fn record(&self, recipe: &str) -> PathBuf {
        self.folder.join("records").join(recipe)
    }

    /// Returns the name under which the file's content is kept.
    pub(super) fn add_content(&self, path: &Path) -> Result<String> {
        let name = name_of(path)?;
        if !self.is_sound(&name) {
            let partial = self.content("partial");
            fs::create_dir_all(self.content(""))?;
            _ = fs::remove_file(&partial);
            fs::copy(path, &partial)?;
            fs::rename(partial, self.content(&name))?;
            self.sound.borrow_mut().insert(name.clone());
        }
        Ok(name)
    }

    fn is_sound(&self, name: &str) -> bool {
        let mut sound = self.sound.borrow_mut();
        sound.contains(name)
            || name_of(&self.content(name)).is_ok_and(|found| found == name)
                && sound.insert(name.to_owned())
    }

    pub(super) fn add(
        &self,
        mut recipes: impl Iterator<Item = String>,
        compiled: Compiled,
    ) -> Result<Arc<Compiled>> {
        // JSON can't hold a path that is not Unicode.
        if let Ok(json) = serde_json::to_vec(&compiled) {
            fs::create_dir_all(self.record(""))?;
            recipes.try_for_each(|recipe| fs::write(self.record(&recipe), &json))?;
        }
        Ok(self.pin(compiled))
    }

    pub(super) fn find(&self, recipe: &str) -> Option<Arc<Compiled>> {
        let compiled = read(&self.record(recipe))?;
        filetime::set_file_mtime(self.record(recipe), SystemTime::now().into()).ok()?;
        let is_whole = compiled.outputs.contents().all(|name| self.is_sound(name));
        is_whole.then(|| self.pin(compiled))
    }

    fn pin(&self, compiled: Compiled) -> Arc<Compiled> {
        let (compiled, mut in_use) = (Arc::new(compiled), self.in_use.borrow_mut());
        in_use.retain(|other| other.strong_count() > 0);
        in_use.push(Arc::downgrade(&compiled));
        compiled
    }

    /// Removes the builds that were unused for longest, until so many bytes are gone or
    /// none is left. It returns the bytes that are gone.
    pub(super) fn free(&self, wanted: u64) -> Result<u64> {
        let listed = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten();
        let mut records: Vec<_> = listed(self.record("")).map(|entry| entry.path()).collect();
        records.sort_by_cached_key(|path| stamp(path).map(|(_, date)| date));
        // A content can go with the most recently used record that lists it.
        let mut last_user = HashMap::new();
        for (index, compiled) in records.iter().map(|path| read(path)).enumerate() {
            last_user.extend(
                compiled
                    .iter()
                    .flat_map(|one| one.outputs.contents())
                    .map(|name| (name.clone(), index + 1)),
            );
        }
        let pinned: Vec<_> = self
            .in_use
            .borrow()
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        let pinned: HashSet<_> = pinned
            .iter()
            .flat_map(|one| one.outputs.contents())
            .collect();
        let names =
            listed(self.content("")).map(|entry| entry.file_name().to_string_lossy().into_owned());
        let mut contents: Vec<_> = names.filter(|name| !pinned.contains(name)).collect();
        contents.sort_by_key(|name| last_user.get(name).copied());

        let (mut freed, mut records_gone) = (0, 0);
        for name in contents {
            if freed >= wanted {
                break;
            }
            freed += stamp(&self.content(&name)).map_or(0, |(bytes, _)| bytes);
            fs::remove_file(self.content(&name))?;
            self.sound.borrow_mut().remove(&name);
            records_gone = last_user.get(&name).copied().unwrap_or(0);
        }
        records[..records_gone]
            .iter()
            .try_for_each(fs::remove_file)?;
        Ok(freed)
    }
}

fn read(record: &Path) -> Option<Compiled> {
    serde_json::from_slice(&std::fs::read(record).ok()?).ok()
}

/// A copy keeps a file's permissions, so they are part of its name.
fn name_of(path: &Path) -> Result<String> {
    let file = fs::File::open(path)?;
    let mut hasher = blake3::Hasher::new();
    hasher.update(format!("{:?}", file.metadata()?.permissions()).as_bytes());
    Ok(hasher.update_reader(file)?.finalize().to_hex()[..32].to_owned())
}
