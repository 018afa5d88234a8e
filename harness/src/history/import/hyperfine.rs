//! What hyperfine 1 and 2 write with `--export-json`: commands' times at one commit that the
//! file doesn't name.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use statistics::median;

use super::Table;
use super::entry::Entry;
use super::runs::Runs;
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
#[derive(Default, Deserialize)]
#[serde(default)]
struct Command {
    /// In version 1, a name takes its place.
    command: String,
    name: Option<String>,
    /// Each is a text, which version 2 puts in an object.
    parameters: BTreeMap<String, Value>,
    /// Version 1's times, in seconds. Its first releases have no median.
    median: Option<f64>,
    mean: Option<f64>,
    times: Vec<f64>,
    exit_codes: Vec<Value>,
    /// Version 2's statistics of each metric, and its runs.
    summary: Value,
    measurements: Vec<Value>,
}

impl Command {
    /// With the parameters that its name doesn't show.
    fn id(&self) -> String {
        let name = self.name.as_ref().unwrap_or(&self.command);
        let hidden = self.parameters.iter().filter_map(|(key, parameter)| {
            let value = parameter.get("value").unwrap_or(parameter).as_str()?;
            let is_digit = |c: char| c.is_ascii_digit() || c == '.';
            let is_shown = name.match_indices(value).any(|(at, _)| {
                !name[..at].ends_with(is_digit) && !name[at + value.len()..].starts_with(is_digit)
            });
            (!is_shown).then(|| format!("/{key}={value}"))
        });
        format!("{name}{}", String::from_iter(hidden))
    }

    fn has_failed(&self) -> bool {
        let codes = self.measurements.iter().map(|run| &run["exit_code"]);
        codes.chain(&self.exit_codes).any(|code| code != 0)
    }

    /// The median of one metric over the runs that passed. It is NaN where none did.
    fn median(&self, key: &str) -> Option<f64> {
        let time = self.median.or(self.mean).filter(|_| key == SUMMARIES[0].0);
        let of_all_runs = self.summary[key]["median"].as_f64().or(time)?;
        if !self.has_failed() {
            return Some(of_all_runs);
        }
        let runs = self.measurements.iter();
        let runs = runs.filter_map(|run| Some((&run["exit_code"], run[key]["value"].as_f64()?)));
        let runs = runs.chain(self.exit_codes.iter().zip(self.times.iter().copied()));
        let passed = runs.filter_map(|(code, value)| (code == 0).then_some(value));
        Some(median(&Vec::from_iter(passed)).unwrap_or(f64::NAN))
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
            run.extend(command.median(key).map(|value| Entry {
                commit,
                benchmark,
                metric,
                unit,
                value,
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
    Runs::add_lone_run(&run, table)
}
