//! What a build left in its slot, as a list from which another slot can be filled.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use fs_err as fs;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::{Slots, Tree};

/// A file's size and date.
pub(super) type Stamp = (u64, Option<SystemTime>);

pub(super) fn stamp(path: &Path) -> Option<Stamp> {
    let file = path.symlink_metadata().ok().filter(|file| !file.is_dir())?;
    Some((file.len(), file.modified().ok()))
}

/// All in a checkout but git's own folders.
pub(super) fn entries_of(checkout: &Path) -> impl Iterator<Item = DirEntry> {
    WalkDir::new(checkout)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git")
        .flatten()
}

/// By path in the slot.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Outputs(BTreeMap<PathBuf, Output>);

#[derive(PartialEq, Serialize, Deserialize)]
enum Output {
    Folder,
    Link(PathBuf),
    /// The name of its kept content.
    File(String),
}

/// The content and the stamp of each file that was put in one run slot.
#[derive(Default)]
pub(super) struct Placed(HashMap<PathBuf, (String, Option<Stamp>)>);

impl Outputs {
    /// Keeps one file, link or folder of the slot in use, but nothing that is inside it.
    pub(super) fn add(&mut self, slots: &Slots, entry: &DirEntry) -> Result<()> {
        process::check_interrupt()?;
        let output = match entry.file_type() {
            kind if kind.is_dir() => Output::Folder,
            kind if kind.is_symlink() => Output::Link(fs::read_link(entry.path())?),
            kind if kind.is_file() => Output::File(slots.kept.add_content(entry.path())?),
            _ => return Ok(()),
        };
        self.0.insert(
            entry.path().strip_prefix(slots.folder())?.to_owned(),
            output,
        );
        Ok(())
    }

    pub(super) fn add_to(&self, tree: &mut Tree) {
        for (path, output) in &self.0 {
            match output {
                Output::Folder => {}
                Output::Link(original) => tree.insert(path, original.display().to_string()),
                Output::File(content) => tree.insert(path, content.clone()),
            }
        }
    }

    /// The name of a file's kept content.
    pub(super) fn content_of(&self, path: &Path) -> Option<&String> {
        match self.0.get(path)? {
            Output::File(content) => Some(content),
            _ => None,
        }
    }

    pub(super) fn contents(&self) -> impl Iterator<Item = &String> {
        self.0.keys().filter_map(|path| self.content_of(path))
    }

    /// Adds them to the checkout of the slot in use, and leaves nothing else in its
    /// target folder.
    ///
    /// Each file is a copy, since a benchmark may write to it. All get one date, later
    /// than the checkout's, so that a command that runs cargo finds them fresh.
    pub(super) fn place(&self, slots: &Slots, placed: &mut Placed) -> Result<()> {
        let slot = slots.folder();
        process::folders::make_writable(&slots.target());
        let mut earlier = std::mem::take(placed).0;
        earlier.retain(|path, (content, stamp)| {
            let is_wanted =
                matches!(self.0.get(path), Some(Output::File(wanted)) if wanted == content);
            is_wanted && *stamp == self::stamp(&slot.join(path))
        });
        let entries = WalkDir::new(slots.target())
            .contents_first(true)
            .into_iter()
            .flatten();
        for entry in entries {
            if entry.file_type().is_dir() {
                // It fails for a folder that holds a file that stays.
                _ = std::fs::remove_dir(entry.path());
            } else if !earlier.contains_key(entry.path().strip_prefix(&slot)?) {
                fs::remove_file(entry.path())?;
            }
        }

        fs::create_dir_all(slots.target_temporary())?;
        let now = super::dates::now_in(&slot)?.into();
        for (inner, output) in &self.0 {
            process::check_interrupt()?;
            let path = slot.join(inner);
            fs::create_dir_all(path.parent().unwrap_or(&slot))?;
            if stamp(&path).is_some() && !earlier.contains_key(inner) {
                fs::remove_file(&path)?;
            }
            match output {
                Output::Folder => fs::create_dir_all(path)?,
                Output::Link(original) => process::link(original, &path)?,
                Output::File(content) => {
                    if !earlier.contains_key(inner) {
                        fs::copy(slots.kept.content(content), &path)?;
                    }
                    filetime::set_file_mtime(&path, now)?;
                    placed
                        .0
                        .insert(inner.clone(), (content.clone(), stamp(&path)));
                }
            }
        }
        Ok(())
    }
}
