//! The Bencher Metric Format: each benchmark's measures, at one commit that the file
//! doesn't name.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::Table;
use super::table::Entry;
use crate::warning::Warning;

/// Bencher's built-in measures, with their metric and unit. A project's own have no
/// unit in the file.
const MEASURES: [(&str, &str, &str); 5] = [
    ("latency", "time", "ns"),
    ("throughput", "throughput", "ops/s"),
    ("build-time", "build time", "s"),
    ("file-size", "file size", "B"),
    ("instructions", "instructions", "count"),
];

#[derive(Deserialize)]
struct Measure {
    value: f64,
}

pub(super) fn recognises(text: &str) -> bool {
    text.trim_start().starts_with('{')
}

pub(super) fn read(text: &str, table: &mut Table) -> Result<()> {
    let document: BTreeMap<String, BTreeMap<String, Measure>> = serde_json::from_str(text)
        .context(
            "it is neither in the Bencher Metric Format nor the data of \
             github-action-benchmark",
        )?;
    let commit = &table.default_commit.clone();
    for (benchmark, measures) in &document {
        for (name, &Measure { value }) in measures {
            let known = MEASURES
                .iter()
                .find(|known| known.0.eq_ignore_ascii_case(&name.replace(' ', "-")));
            let (metric, unit) = known.map_or((&**name, ""), |known| (known.1, known.2));
            table.add(Entry {
                commit,
                benchmark,
                metric,
                unit,
                value,
                ..Entry::default()
            })?;
        }
    }
    table
        .warnings
        .push(Warning::AssumedCommit(commit.to_owned()));
    Ok(())
}
