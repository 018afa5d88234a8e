//! The pairs of a command that was cut short, for its next run to go on from.
//!
//! They are one file in the cache. It is no stored format, and is passed over if it is
//! unreadable.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::build::Slots;
use crate::measure::{Pairing, SavedPairs};
use crate::project::Project;
use crate::project::cargo::contents_under;
use crate::project::config::Settings;

/// An older file is passed over, since the machine may have changed.
const OLDEST: Duration = Duration::from_secs(24 * 3600);

/// Each pairing takes a few kilobytes.
const MAX_PASSED_ON: usize = 10_000;

pub(crate) struct Unfinished {
    path: PathBuf,
    content: RefCell<Content>,
}

#[derive(Default, Serialize, Deserialize)]
struct Content {
    /// A hash of the variables and the untracked inputs that the pairs were taken with.
    conditions: String,
    /// One question may be asked several times.
    pairs: HashMap<String, VecDeque<SavedPairs>>,
    /// Those of this run, which only the next may resume.
    #[serde(skip)]
    new_pairs: HashMap<String, VecDeque<SavedPairs>>,
}

impl Unfinished {
    /// It removes the file, so that no pair counts twice after a kill.
    pub(crate) fn take(project: &Project, slots: &Slots, command: &str) -> Self {
        let path = slots.share().join(format!("unfinished-{command}.json"));
        let age = path
            .metadata()
            .and_then(|file| file.modified())
            .ok()
            .and_then(|date| date.elapsed().ok());
        let is_recent = age.is_some_and(|age| age < OLDEST);
        let bytes =
            std::fs::read(&path).and_then(|bytes| std::fs::remove_file(&path).map(|()| bytes));
        let content = bytes
            .ok()
            .filter(|_| is_recent)
            .and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let conditions = conditions(project);
        let content = content.filter(|content: &Content| content.conditions == conditions);
        Self {
            path,
            content: RefCell::new(Content {
                conditions,
                ..content.unwrap_or_default()
            }),
        }
    }

    /// Whether the last run left any pairs.
    pub(crate) fn has_pairs(&self) -> bool {
        !self.content.borrow().pairs.is_empty()
    }

    /// Drops the pairs of this run so far.
    pub(super) fn forget(&self) {
        self.content.borrow_mut().new_pairs.clear();
    }

    pub(crate) fn save(self) -> Result<()> {
        let mut content = self.content.into_inner();
        content.pairs.retain(|_, left| !left.is_empty());
        content.pairs.extend(content.new_pairs.drain());
        Ok(fs_err::write(self.path, serde_json::to_vec(&content)?)?)
    }

    /// The variables, the untracked inputs and the processor.
    pub(super) fn conditions(&self, settings: &Settings) -> String {
        let own = &self.content.borrow().conditions;
        let processor = (
            process::cpu_model(),
            std::thread::available_parallelism().ok(),
        );
        format!("{own} {:?} {processor:?}", settings.env)
    }

    pub(super) fn keep(&self, settings: &Settings, pairing: &Pairing) {
        self.content
            .borrow_mut()
            .new_pairs
            .entry(pairing_key(settings, pairing))
            .or_default()
            .push_back(pairing.save());
    }

    /// Lets a later question of this run go on from these pairs too.
    pub(super) fn pass_on(&self, settings: &Settings, pairing: &Pairing) {
        let pairs = &mut self.content.borrow_mut().pairs;
        if pairs.len() < MAX_PASSED_ON {
            pairs.insert(pairing_key(settings, pairing), [pairing.save()].into());
        }
    }

    pub(super) fn resume(&self, settings: &Settings, pairing: &mut Pairing) {
        if let Some(saved) = self
            .content
            .borrow_mut()
            .pairs
            .get_mut(&pairing_key(settings, pairing))
            .and_then(VecDeque::pop_front)
        {
            pairing.resume(saved);
            tracing::debug!(
                "{}: going on from {} pairs of the last run",
                pairing.id(),
                pairing.pairs()
            );
        }
    }
}

fn conditions(project: &Project) -> String {
    /// A shell changes these by itself.
    const VOLATILE: [&str; 4] = ["_", "PWD", "OLDPWD", "SHLVL"];
    let mut environment = project
        .environment
        .without_secrets(&project.config.pass_env);
    environment.remove(|name| VOLATILE.contains(&name));
    let inputs = project
        .config
        .inputs
        .iter()
        .map(|input| contents_under(&project.root.join(input)));
    let all = (Vec::from_iter(environment.iter()), Vec::from_iter(inputs));
    blake3::hash(format!("{all:?}").as_bytes()).to_string()
}

/// What changes a run, and that no fingerprint covers.
fn variant_key(settings: &Settings) -> String {
    let all = format!(
        "{:?}",
        (
            &settings.variant,
            &settings.label,
            &settings.env,
            settings.instructions as u8,
            settings.plain.as_ref().map(|pattern| pattern.0.as_str()),
            &settings.tracked
        )
    );
    blake3::hash(all.as_bytes()).to_string()
}

fn pairing_key(settings: &Settings, pairing: &Pairing) -> String {
    let sides: Vec<_> = pairing
        .benchmarks()
        .map(|side| (side.id(), &side.build().fingerprint))
        .collect();
    let mode = std::mem::discriminant(&pairing.mode);
    format!("{} {mode:?} {sides:?}", variant_key(settings))
}
