//! Walks a history with known steps, and prints how close the answer is and how long it
//! took.

use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::subject::{self, run};

const COMMITS: usize = 30;

/// The commit, the kind of work that it changes, and by how much. `hash` is in a path
/// dependency.
const STEPS: [(usize, &str, f64); 3] = [(8, "mix", 1.30), (15, "hash", 0.75), (23, "sort", 1.08)];

/// The work of each benchmark. `slow` takes some 150 ms, and `threaded` uses two threads.
const WORK: [(&str, &str); 5] = [
    ("mix", "mix"),
    ("hash", "hash"),
    ("sort", "sort"),
    ("slow", "mix"),
    ("threaded", "sort"),
];

pub(crate) fn planted(work: &str, commit: usize) -> f64 {
    STEPS
        .iter()
        .filter(|step| step.1 == work && step.0 <= commit)
        .map(|step| step.2)
        .product()
}

/// Two commits in three move the code about without changing its work. The third is
/// prose.
pub(crate) fn generate(repository: &Path) -> Result<()> {
    for commit in 0..COMMITS {
        subject::set(
            repository,
            ["mix", "hash", "sort"].map(|work| planted(work, commit)),
            commit - commit / 3,
        )?;
        subject::commit(repository, &format!("Commit {commit}"))?;
    }
    Ok(())
}

/// Returns the report, and the seconds that it took. `name` says how the second half is
/// disturbed.
fn walk(repository: &Path, name: &str, filter: &str) -> Result<(Value, f64)> {
    let (load, place) = (
        repository.with_file_name("load"),
        repository.with_file_name(name),
    );
    fs::write(&load, "100")?;
    let start = Instant::now();
    let mut child = subject::benchtrail(repository, &place)?
        .args(["run", "--all", "--format=json", "--filter", filter])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let log = std::io::BufRead::lines(std::io::BufReader::new(
        child.stderr.take().context("no stderr")?,
    ));
    let is_disturbed = AtomicBool::new(false);
    let output = thread::scope(|scope| {
        scope.spawn(|| {
            for line in log.map_while(Result::ok) {
                if line.starts_with(&format!("[{}/", COMMITS / 2)) && line.contains(" Commit ") {
                    if name == "slowed" {
                        fs::write(&load, "130").expect("the folder is ours");
                    }
                    is_disturbed.store(name == "busy", Ordering::Relaxed);
                    for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
                        scope.spawn(|| {
                            while is_disturbed.load(Ordering::Relaxed) {
                                std::hint::black_box(())
                            }
                        });
                    }
                }
            }
            is_disturbed.store(false, Ordering::Relaxed);
        });
        child.wait_with_output()
    })?;
    ensure!(
        output.status.success(),
        "the walk ended with {}",
        output.status
    );
    Ok((
        serde_json::from_slice(&output.stdout)?,
        start.elapsed().as_secs_f64(),
    ))
}

pub(crate) fn judge(report: &Value) -> Option<()> {
    let commits = report["commits"].as_array()?;
    for series in report["series"].as_array()? {
        let (name, work) = WORK
            .into_iter()
            .find(|(name, _)| series["benchmark"] == format!("app/suite/{name}"))?;
        let points = series["points"].as_array()?;
        let flat = |(commit, point): (usize, &Value)| {
            Some(point["value"].as_f64()? / planted(work, commit))
        };
        let mut flat: Vec<_> = points.iter().enumerate().map(flat).collect::<Option<_>>()?;
        flat.sort_by(f64::total_cmp);
        let [low, high] =
            [flat.first()?, flat.last()?].map(|end| (end / flat[flat.len() / 2] - 1.0) * 100.0);
        let step = STEPS.iter().find(|step| step.1 == work)?;
        let describe = |change: &Value| {
            let commit = commits
                .iter()
                .position(|commit| commit["commit"] == change["commit"])?;
            Some(format!("{:.3} at {commit}", change["ratio"].as_f64()?))
        };
        let found: Vec<_> = series["changes"]
            .as_array()?
            .iter()
            .map(describe)
            .collect::<Option<_>>()?;
        println!(
            "  {name}: planted {} at {}, found {found:?}; {} points, {low:+.1}% to {high:+.1}% off flat",
            step.2,
            step.0,
            points.len()
        );
    }
    Some(())
}

fn naive(repository: &Path) -> Result<f64> {
    let fresh = repository.with_file_name("fresh");
    let start = Instant::now();
    for back in 0..COMMITS {
        run(repository, "git", &["clone", "--quiet", ".", "../fresh"])?;
        run(
            &fresh,
            "git",
            &["checkout", "--quiet", &format!("HEAD~{back}")],
        )?;
        run(
            &fresh,
            "cargo",
            &["bench", "--bench", "suite", "--", "mix", "hash", "sort"],
        )?;
        fs::remove_dir_all(&fresh)?;
    }
    Ok(start.elapsed().as_secs_f64())
}

pub(crate) fn calibrate(repository: &Path, name: &str) -> Result<()> {
    generate(repository)?;
    if name == "naive" {
        println!("naive: {:.0} s", naive(repository)?);
        return Ok(());
    }
    let filter = if name == "heavy" {
        "slow|threaded"
    } else {
        "mix|hash|sort"
    };
    let (report, seconds) = walk(repository, name, filter)?;
    println!(
        "{name}: {seconds:.0} s, and {:.2} s for the same command again",
        walk(repository, name, filter)?.1
    );
    judge(&report).context("the report lacks a field")
}
