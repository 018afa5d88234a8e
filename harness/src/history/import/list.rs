//! A JSON list of results, as github-action-benchmark's custom tools write one for a commit.

use anyhow::{Context, Result};
use model::Better;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Table;
use super::entry::Entry;
use super::runs::Runs;
use crate::warning::Warning;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Bench<'a> {
    pub name: String,
    /// A custom tool's goes in unchecked, so it may be text or null.
    #[serde(borrow)]
    value: &'a RawValue,
    unit: Option<String>,
    /// Some forks of the action have it.
    bigger_is_better: Option<bool>,
}

impl Bench<'_> {
    /// With no commit. A value that is no number is NaN.
    pub(super) fn entry(&self) -> Entry<'_> {
        // Go's older entries have every metric in the unit, after a tab.
        let unit = self.unit.as_deref().and_then(|all| all.split('\t').next());
        let unit = unit.unwrap_or_default().trim();
        let value = self.value.get().trim_matches('"').trim();
        Entry {
            benchmark: &self.name,
            metric: if unit.is_empty() { "value" } else { "" },
            unit,
            better: self.bigger_is_better.map(|is_so| match is_so {
                true => Better::Higher,
                false => Better::Lower,
            }),
            value: value.parse().unwrap_or(f64::NAN),
            ..Entry::default()
        }
    }
}

pub(super) fn warn_of_valueless<'a>(all: impl Iterator<Item = &'a Bench<'a>>, table: &mut Table) {
    let count = all.filter(|one| one.entry().value.is_nan()).count();
    table
        .warnings
        .extend((count > 0).then_some(Warning::ResultsWithoutNumber(count)));
}

pub(super) fn recognises(text: &str) -> bool {
    let inside = text.trim_start().strip_prefix('[');
    inside.is_some_and(|inside| inside.trim_start().starts_with(['{', ']']))
}

pub(super) fn read(text: &str, table: &mut Table) -> Result<()> {
    let all: Vec<Bench> = serde_json::from_str(text)
        .context("it is no list of results that each have a name, a unit and a value")?;
    let commit = &table.lone_commit();
    let run = all.iter().map(|one| Entry {
        commit,
        ..one.entry()
    });
    warn_of_valueless(all.iter(), table);
    Runs::add_lone_run(&run.collect::<Vec<_>>(), table)
}
