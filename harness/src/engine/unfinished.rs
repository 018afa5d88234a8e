//! The probes and pairs of a command that was cut short, for its next run to go on from.
//!
//! They are one file in the cache. It is no stored format, and is passed over if it is
//! unreadable.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::probes::Probes;
use crate::build::Slots;
use crate::config::Settings;
use crate::measure::{Pairing, SavedPairs};

pub(crate) struct Unfinished {
    path: PathBuf,
    content: RefCell<Content>,
}

#[derive(Default, Serialize, Deserialize)]
struct Content {
    /// By variant.
    probes: HashMap<String, Rc<Probes>>,
    pairs: HashMap<String, SavedPairs>,
    /// Those of this run. It must never resume its own.
    #[serde(skip)]
    new_pairs: HashMap<String, SavedPairs>,
}

impl Unfinished {
    /// It removes the file, so that no pair counts twice after a kill.
    pub(crate) fn take(slots: &Slots, command: &str) -> Self {
        let path = slots.share().join(format!("unfinished-{command}.json"));
        let bytes =
            std::fs::read(&path).and_then(|bytes| std::fs::remove_file(&path).map(|()| bytes));
        let content = bytes
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self {
            path,
            content: RefCell::new(content.unwrap_or_default()),
        }
    }

    pub(crate) fn save(self) -> Result<()> {
        let mut content = self.content.into_inner();
        content.pairs.extend(content.new_pairs.drain());
        Ok(fs_err::write(self.path, serde_json::to_vec(&content)?)?)
    }

    pub(super) fn probes(&self, settings: &Settings) -> Rc<Probes> {
        self.content
            .borrow_mut()
            .probes
            .entry(variant_key(settings))
            .or_default()
            .clone()
    }

    pub(super) fn keep(&self, settings: &Settings, pairing: &Pairing) {
        self.content
            .borrow_mut()
            .new_pairs
            .insert(pairing_key(settings, pairing), pairing.save());
    }

    pub(super) fn resume(&self, settings: &Settings, pairing: &mut Pairing) {
        if let Some(saved) = self
            .content
            .borrow_mut()
            .pairs
            .remove(&pairing_key(settings, pairing))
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

/// What changes a run, and that no fingerprint covers.
fn variant_key(settings: &Settings) -> String {
    let counted: Vec<_> = settings.counted.iter().map(regex::Regex::as_str).collect();
    let all = format!(
        "{:?}",
        (
            &settings.variant,
            &settings.label,
            &settings.env,
            settings.instructions as u8,
            counted
        )
    );
    blake3::hash(all.as_bytes()).to_string()
}

fn pairing_key(settings: &Settings, pairing: &Pairing) -> String {
    let sides: Vec<_> = pairing
        .benchmarks()
        .map(|side| (side.id(), &side.build().fingerprint))
        .collect();
    format!("{} {sides:?}", variant_key(settings))
}
