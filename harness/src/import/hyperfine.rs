//! What hyperfine 1 and 2 write with `--export-json`: commands' times at one commit that the
//! file doesn't name.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::Table;
use super::namesakes::Namesakes;
use super::table::Entry;
use crate::statistics::median;
use crate::warning::Warning;

/// What is taken from version 2's summaries, with its metric and unit.
const SUMMARIES: [(&str, &str, &str); 3] = [
    ("time_wall_clock", "time", "s"),
    ("memory_peak_resident", "peak memory", "B"),
    ("instructions", "instructions", "count"),
];

#[derive(Deserialize)]
struct Document {
    /// Version 1 has none.
    #[serde(default)]
    schema_version: u32,
    results: Vec<Command>,
}

/// Version 1's memory is left out, since it is the peak of all commands so far.
#[derive(Deserialize)]
struct Command {
    /// In version 1, a name takes its place.
    command: String,
    name: Option<String>,
    #[serde(default)]
    parameters: BTreeMap<String, Parameter>,
    /// Version 1's times, in seconds. Its first releases have no median.
    median: Option<f64>,
    mean: Option<f64>,
    #[serde(default)]
    times: Vec<f64>,
    #[serde(default)]
    exit_codes: Vec<Option<i32>>,
    #[serde(default)]
    summary: HashMap<String, Summary>,
    #[serde(default)]
    measurements: Vec<Run>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Parameter {
    Bare(String),
    Wrapped { value: String },
}

#[derive(Deserialize)]
struct Summary {
    median: f64,
}

#[derive(Deserialize)]
struct Run {
    exit_code: Option<i32>,
    #[serde(flatten)]
    metrics: HashMap<String, serde_json::Value>,
}

impl Command {
    /// With the parameters that its name doesn't show.
    fn id(&self) -> String {
        let name = self.name.as_ref().unwrap_or(&self.command);
        let hidden = self.parameters.iter().filter_map(|(key, parameter)| {
            let (Parameter::Bare(value) | Parameter::Wrapped { value }) = parameter;
            let is_digit = |c: char| c.is_ascii_digit() || c == '.';
            let mut found = name
                .match_indices(value)
                .map(|(at, _)| (&name[..at], &name[at + value.len()..]));
            let is_shown = found
                .any(|(before, after)| !before.ends_with(is_digit) && !after.starts_with(is_digit));
            (!is_shown).then(|| format!("/{key}={value}"))
        });
        format!("{name}{}", String::from_iter(hidden))
    }

    fn has_failed(&self) -> bool {
        let codes = self.measurements.iter().map(|run| &run.exit_code);
        codes.chain(&self.exit_codes).any(|code| *code != Some(0))
    }

    /// `summary` is the median of all runs, so a failed run makes it be taken anew from the
    /// others. It is NaN where none is left.
    fn median(&self, key: &str, summary: f64) -> f64 {
        let of_version_1 = self.exit_codes.iter().zip(self.times.iter().copied());
        let runs = self.measurements.iter();
        let runs =
            runs.filter_map(|run| Some((&run.exit_code, run.metrics.get(key)?["value"].as_f64()?)));
        let passed = runs.chain(of_version_1).filter(|run| *run.0 == Some(0));
        match self.has_failed() {
            true => median(&Vec::from_iter(passed.map(|run| run.1))).unwrap_or(f64::NAN),
            false => summary,
        }
    }
}

pub(super) fn recognises(text: &str) -> bool {
    let has = |key| text.contains(&format!("\"{key}\""));
    text.trim_start().starts_with('{') && has("results") && has("command") && !has("measures")
}

pub(super) fn read(text: &str, table: &mut Table) -> Result<()> {
    let document: Document = serde_json::from_str(text).context("it is not hyperfine's JSON")?;
    ensure!(
        document.schema_version <= 2,
        "hyperfine's schema {} is newer than this benchtrail; upgrade",
        document.schema_version
    );
    let ids: Vec<_> = document.results.iter().map(Command::id).collect();
    let (commit, mut run, mut failed) = (&table.lone_commit(), Vec::new(), Vec::new());
    for (command, benchmark) in document.results.iter().zip(&ids) {
        let before = run.len();
        for (key, metric, unit) in SUMMARIES {
            let of_version_1 = command.median.or(command.mean).filter(|_| metric == "time");
            let summary = command.summary.get(key).map(|one| one.median);
            run.extend(summary.or(of_version_1).map(|summary| Entry {
                commit,
                benchmark,
                metric,
                unit,
                value: command.median(key, summary),
                ..Entry::default()
            }));
        }
        ensure!(run.len() > before, "`{benchmark:.100}` has no time");
        failed.extend(command.has_failed().then(|| benchmark.clone()));
    }
    ensure!(
        failed.is_empty() || run.iter().any(|entry| !entry.value.is_nan()),
        "every run of every command failed, so it holds no time"
    );
    table.warn_of(failed, Warning::FailedCommands);
    Namesakes::add_lone_run(&run, table)
}
