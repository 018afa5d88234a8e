//! The `data.js` of github-action-benchmark: one assignment of a JSON document.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use benchtrail_reports::Better;
use serde::Deserialize;

use super::Table;
use super::table::Entry;
use crate::warning::Warning;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    #[serde(default)]
    repo_url: String,
    /// Each suite's runs, oldest first.
    entries: BTreeMap<String, Vec<Run>>,
}

#[derive(Deserialize)]
struct Run {
    commit: Commit,
    #[serde(default)]
    tool: String,
    benches: Vec<Bench>,
}

#[derive(Deserialize)]
struct Commit {
    id: String,
    message: Option<String>,
    timestamp: Option<String>,
}

#[derive(Deserialize)]
struct Bench {
    name: String,
    /// A custom tool's goes in unchecked, so it may be text or null.
    value: serde_json::Value,
    unit: Option<String>,
}

pub(super) fn recognises(text: &str) -> bool {
    let text = text.trim_start();
    text.starts_with("window.BENCHMARK_DATA")
        || text.starts_with('{') && text.contains("\"benches\"")
}

pub(super) fn read(text: &str, table: &mut Table) -> Result<()> {
    let json = text[text.find('{').unwrap_or(0)..]
        .trim_end()
        .trim_end_matches(';');
    let document: Document =
        serde_json::from_str(json).context("it is not the data of github-action-benchmark")?;
    if let Some((_, name)) = document.repo_url.trim_end_matches('/').rsplit_once('/') {
        table.name = name.to_owned();
        table.commit_url = crate::git::commit_url(&document.repo_url);
    }
    let mut valueless = 0;
    for (suite, run) in document
        .entries
        .iter()
        .flat_map(|(suite, runs)| runs.iter().map(move |run| (suite, run)))
    {
        let mut seen = HashMap::new();
        for Bench { name, value, unit } in &run.benches {
            // Go's older entries have every metric in the unit, after a tab.
            let unit = unit
                .as_deref()
                .and_then(|unit| unit.split('\t').next())
                .unwrap_or_default()
                .trim();
            let repeat = *seen
                .entry((name, unit))
                .and_modify(|count| *count += 1)
                .or_insert(1);
            let Some(value) = value
                .as_f64()
                .or_else(|| value.as_str()?.trim().parse().ok())
            else {
                valueless += 1;
                continue;
            };
            let entry = Entry {
                commit: &run.commit.id,
                subject: run
                    .commit
                    .message
                    .as_deref()
                    .and_then(|text| text.lines().next())
                    .unwrap_or_default(),
                date: run.commit.timestamp.as_deref().unwrap_or_default(),
                benchmark: &if repeat == 1 {
                    format!("{suite}/{name}")
                } else {
                    format!("{suite}/{name}#{repeat}")
                },
                metric: if unit.is_empty() { "value" } else { "" },
                unit,
                better: match &*run.tool {
                    "customBiggerIsBetter" => Some(Better::Higher),
                    "customSmallerIsBetter" => Some(Better::Lower),
                    _ => None,
                },
                value,
                ..Entry::default()
            };
            table
                .add(entry)
                .with_context(|| format!("at commit {}", run.commit.id))?;
        }
    }
    table
        .warnings
        .extend((valueless > 0).then_some(Warning::ResultsWithoutNumber(valueless)));
    Ok(())
}
