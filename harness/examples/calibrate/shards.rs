//! Walks a history in four shards, one of them slowed, and holds the joined levels
//! against one walk's.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{subject, walk};

pub(crate) fn calibrate(repository: &Path) -> Result<()> {
    walk::generate(repository)?;
    let benchtrail = |arguments: &[&str]| {
        let mut command = subject::benchtrail(repository, &repository.with_file_name("cache"))?;
        let output = command
            .args(arguments)
            .env("BENCHTRAIL_INSTRUCTIONS", "never")
            .output()?;
        ensure!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(output.stdout)
    };
    let run = ["run", "--all", "--filter=mix|hash|sort", "--format=json"];
    for shard in 1..=4 {
        fs::write(
            repository.with_file_name("load"),
            if shard == 2 { "130" } else { "100" },
        )?;
        benchtrail(
            &[
                &run[..],
                &[
                    &format!("--shard={shard}/4"),
                    &format!("--db=../{shard}.db"),
                ],
            ]
            .concat(),
        )?;
    }
    benchtrail(&["import", "../1.db", "../2.db", "../3.db", "../4.db"])?;
    let joined: Value = serde_json::from_slice(&benchtrail(&["report", "--format=json"])?)?;
    let whole: Value =
        serde_json::from_slice(&benchtrail(&[&run[..], &["--db=../whole.db"]].concat())?)?;
    println!("shards:");
    walk::judge(&joined)
        .and_then(|()| compare(&joined, &whole))
        .context("the report lacks a field")
}

fn compare(joined: &Value, whole: &Value) -> Option<()> {
    for (a, b) in joined["series"]
        .as_array()?
        .iter()
        .zip(whole["series"].as_array()?)
    {
        let ratio = |(a, b): (&Value, &Value)| Some(a["value"].as_f64()? / b["value"].as_f64()?);
        let points = a["points"].as_array()?.iter().zip(b["points"].as_array()?);
        let mut ratios: Vec<_> = points.map(ratio).collect::<Option<_>>()?;
        ratios.sort_by(f64::total_cmp);
        let [low, middle, high] =
            [0, ratios.len() / 2, ratios.len() - 1].map(|at| (ratios[at] - 1.0) * 100.0);
        println!(
            "  {}: {low:+.1}% to {high:+.1}% from one walk's levels, {middle:+.1}% in the median",
            a["benchmark"]
        );
    }
    Some(())
}
