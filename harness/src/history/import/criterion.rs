//! A folder such as `target/criterion`: the newest result of each benchmark, at one commit
//! that the files don't name.

use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use walkdir::WalkDir;

use super::Table;
use super::entry::Entry;
use super::runs::Runs;
use crate::warning::Warning;

/// Results that were saved further apart are from two runs.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

/// A benchmark's folder has up to three parts, and the user may name a folder above.
const DEEPEST: usize = 8;

#[derive(Deserialize)]
struct Benchmark {
    /// Folder names are cut and sanitised, and this is not.
    full_id: String,
}

#[derive(Deserialize)]
struct Estimates {
    /// It has a capital before criterion 0.3.3.
    #[serde(alias = "Median")]
    median: Estimate,
}

#[derive(Deserialize)]
struct Estimate {
    point_estimate: f64,
}

pub(super) fn read(folder: &Path, table: &mut Table) -> Result<()> {
    let mut results = Vec::new();
    for entry in WalkDir::new(folder).max_depth(DEEPEST).sort_by_file_name() {
        let path = entry?.into_path();
        if path.ends_with("new/benchmark.json") {
            let estimates = path.with_file_name("estimates.json");
            let (Benchmark { full_id }, Estimates { median }) = (json(&path)?, json(&estimates)?);
            let saved = estimates.metadata()?.modified()?;
            results.push((full_id, median.point_estimate, saved));
        }
    }
    ensure!(
        !results.is_empty(),
        "it is a folder with none of criterion's results, which are in `new/benchmark.json`"
    );

    results.sort_by_key(|&(.., saved)| saved);
    let is_pause = |two: &[(_, _, SystemTime)]| two[0].2 + LONGEST_PAUSE < two[1].2;
    let last_run = results
        .windows(2)
        .rposition(is_pause)
        .map_or(0, |at| at + 1);
    let stale = results.drain(..last_run).map(|(id, ..)| id);
    table.warn_of(stale.collect(), Warning::StaleResults);
    let commit = &table.lone_commit();
    let unit = &table.hints.unit.clone().unwrap_or("ns".to_owned());
    let run = results.iter().map(|(benchmark, value, _)| Entry {
        commit,
        benchmark,
        unit,
        value: *value,
        ..Entry::default()
    });
    Runs::add_lone_run(&run.collect::<Vec<_>>(), table)
}

fn json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    super::with_text(path, |text| Ok(serde_json::from_str(text)?))
        .with_context(|| path.display().to_string())
}
