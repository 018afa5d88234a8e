//! What a job's step is given, and the files in which it answers.

use std::env;
use std::io::Write;

use anyhow::{Context, Result};
use benchtrail_reports::markdown;
use model::{Comparison, Outcome, word};
use serde_json::Value;

use crate::error::Usage;

/// GitHub's limit is 1 MiB.
const LARGEST_SUMMARY: usize = 1_000_000;

pub(super) fn variable(name: &str) -> Result<String> {
    let value = env::var(name).ok().filter(|value| !value.is_empty());
    value.with_context(|| {
        Usage(format!(
            "{name} is not set; this command runs in GitHub Actions"
        ))
    })
}

pub(super) fn event() -> Result<Value> {
    let bytes = fs_err::read(variable("GITHUB_EVENT_PATH")?)?;
    serde_json::from_slice(&bytes).context("GitHub's event is not JSON")
}

pub(crate) fn write_step_files(comparison: &Comparison) -> Result<()> {
    let rows = comparison.benchmarks.iter();
    let failing = rows.filter(|row| row.outcome == Outcome::Fail).count();
    set_output("verdict", &word(comparison.verdict))?;
    set_output("failing", &failing.to_string())?;
    append(
        "GITHUB_STEP_SUMMARY",
        &markdown(comparison, LARGEST_SUMMARY),
    )
}

pub(super) fn set_output(name: &str, value: &str) -> Result<()> {
    append("GITHUB_OUTPUT", &format!("{name}={value}\n"))
}

fn append(variable: &str, text: &str) -> Result<()> {
    if let Some(path) = env::var_os(variable) {
        let mut file = fs_err::OpenOptions::new()
            .create(true)
            .append(true)
            .open(path)?;
        file.write_all(text.as_bytes())?;
    }
    Ok(())
}
