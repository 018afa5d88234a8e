//! Bisects a long history with three known changes, and prints what it found and built.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::subject;

const COMMITS: usize = 256;

/// The commit, and the factors of `mix`, `hash` and `sort` from there on.
const STEPS: [(usize, [f64; 3]); 3] = [
    (45, [1.08, 1.0, 1.0]),
    (141, [1.0, 0.85, 1.0]),
    (203, [1.0, 1.0, 1.12]),
];

pub(crate) fn calibrate(repository: &Path) -> Result<()> {
    for commit in 0..COMMITS {
        subject::set(repository, subject::work(&STEPS, commit), commit)?;
        subject::commit(repository, &commit.to_string())?;
    }
    let start = Instant::now();
    let output = subject::benchtrail(repository, &repository.with_file_name("cache"))?
        .args([
            "bisect",
            &format!("HEAD~{}", COMMITS - 1),
            "HEAD",
            "--filter=mix|hash|sort",
            "--format=json",
        ])
        .output()?;
    let report: Value = serde_json::from_slice(&output.stdout)
        .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
    println!(
        "bisect: {} commits built in {:.0} s; planted {STEPS:?}",
        list(&report["commits"]).len(),
        start.elapsed().as_secs_f64()
    );
    print_changes(&report)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn print_changes(report: &Value) -> Result<()> {
    let commits = list(&report["commits"]);
    for series in list(&report["series"]) {
        for change in list(&series["changes"]) {
            let commit = commits
                .iter()
                .find(|commit| commit["commit"] == change["commit"])
                .context("no such commit")?;
            let [ratio, unmeasured, function] = [
                &change["ratio"],
                &change["unmeasured"],
                &change["instructions"]["functions"][0],
            ];
            println!(
                "  {}: {ratio} at {}, after {unmeasured} unmeasured; {function}",
                series["benchmark"], commit["subject"]
            );
        }
    }
    Ok(())
}
