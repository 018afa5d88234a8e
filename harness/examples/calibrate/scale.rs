//! Reports on a large generated database, and prints the time, the memory and the size. Build it with `--release`.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, params};
use serde_json::json;
use wait4::Wait4;

use crate::subject;

const BENCHMARKS: usize = 200;
const COMMITS: usize = 2000;
const PAIRS: usize = 16;

/// A new reference takes over after this many commits.
const REIGN: usize = 100;

pub(crate) fn calibrate(repository: &Path) -> Result<()> {
    fs::create_dir(repository.join(".benchtrail"))?;
    fill(&Connection::open(repository.join(".benchtrail/history.db"))?, &commits(repository)?)?;
    let out = std::env::temp_dir().join("benchtrail-scale-report");
    let start = Instant::now();
    let mut command = subject::benchtrail(repository, repository)?;
    let usage = command.arg("report").arg("--out").arg(&out).stdout(Stdio::null()).spawn()?.wait4()?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(usage.status.success(), "the report ended with {}", usage.status);
    let site = fs::read_dir(&out)?.map(|file| Ok(file?.metadata()?.len())).sum::<Result<u64>>()?;
    let [memory, overview, site] =
        [usage.rusage.maxrss, out.join("index.html").metadata()?.len(), site].map(|bytes| bytes as f64 / 1e6);
    println!(
        "scale: {seconds:.1} s, {memory:.0} MB at the peak, overview {overview:.2} MB, site {site:.0} MB, in {}",
        out.display()
    );
    Ok(())
}

fn commits(repository: &Path) -> Result<Vec<String>> {
    let mut git = Command::new("git")
        .args(["fast-import", "--quiet"])
        .current_dir(repository)
        .stdin(Stdio::piped())
        .spawn()?;
    for index in 0..COMMITS {
        let (message, time) =
            (format!("Make change number {index} to the parser's tables"), 1_600_000_000 + index * 80_000);
        let commit = format!(
            "commit refs/heads/long\ncommitter benchtrail <> {time} +0000\ndata {}\n{message}",
            message.len()
        );
        writeln!(git.stdin.as_ref().context("no stdin")?, "{commit}")?;
    }
    ensure!(git.wait()?.success(), "git fast-import failed");
    subject::run(repository, "git", &["symbolic-ref", "HEAD", "refs/heads/long"])?;
    let log = Command::new("git").args(["rev-list", "--reverse", "HEAD"]).current_dir(repository).output()?;
    Ok(String::from_utf8(log.stdout)?.lines().map(String::from).collect())
}

/// Every commit has a build of its own. Each benchmark has about four steps, and 1% of noise in a pair.
fn fill(sql: &Connection, commits: &[String]) -> Result<()> {
    sql.execute_batch(include_str!("../../src/store/1.sql"))?;
    sql.execute_batch("PRAGMA user_version = 1; BEGIN; INSERT INTO testbed VALUES (1, 'linux', 'x86_64', 'bench', '', '', '')")?;
    let ids: Vec<_> = (0..BENCHMARKS)
        .map(|index| {
            format!("app/suite/module{}::function{}::{}", index / 20, index / 4 % 5, 16 << (index % 4))
        })
        .collect();
    let entries = json!(ids.iter().map(|id| (id.clone(), json!([id]))).collect::<serde_json::Map<_, _>>());
    let mut random = fastrand::Rng::with_seed(1);
    let mut levels: Vec<_> = ids.iter().map(|_| 10_f64.powf(1.0 + 6.0 * random.f64())).collect();
    let mut reference = (0, levels.clone());
    for (index, commit) in commits.iter().enumerate() {
        let (visit, build) = (index as i64, |index: usize| format!("{index:032x}"));
        sql.execute(
            "INSERT INTO visit VALUES (?1, ?2, 1, ?3, 'rustc 1.95.0', 'cpu', ?2)",
            params![visit, build(index), commit],
        )?;
        sql.execute(
            "INSERT INTO target VALUES (?, 'app/suite', ?, ?)",
            params![visit, build(index), entries],
        )?;
        for ((id, level), old) in ids.iter().zip(&mut levels).zip(&reference.1) {
            *level *= if random.usize(..COMMITS) < 4 { 0.8 + 0.45 * random.f64() } else { 1.0 };
            let mut bursts = |level: f64| {
                json!([(); PAIRS].map(|()| (level * (0.988 + 0.024 * random.f64()) * 100.0).round() / 100.0))
            };
            let add = "INSERT INTO measurement VALUES (NULL, ?, ?, ?, ?, 1, 1, 1, 1, '{}', NULL)";
            let row =
                sql.prepare_cached(add)?.insert(params![visit, id, build(index), build(reference.0)])?;
            let add = "INSERT INTO samples VALUES (?, 'time', 'ns', 0, ?, ?, '[]')";
            sql.prepare_cached(add)?.execute(params![row, bursts(*level), bursts(*old)])?;
        }
        if index % REIGN == 0 {
            reference = (index, levels.clone());
        }
    }
    Ok(sql.execute_batch("COMMIT")?)
}
