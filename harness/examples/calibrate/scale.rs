//! Works on a large generated history, and prints the time and the memory of each job.
//! Build it with `--release`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use crate::generated::{self, git};
use crate::subject;

/// Each experiment's benchmarks and commits.
pub(crate) const SIZES: [(&str, usize, usize); 3] = [
    ("usual", 200, 2000),
    ("long", 200, 20_000),
    ("wide", 2000, 2000),
];

pub(crate) fn calibrate(
    repository: &Path,
    name: &str,
    benchmarks: usize,
    commits: usize,
) -> Result<()> {
    generated::create(repository, benchmarks, commits)?;
    let megabytes = |path: &str| anyhow::Ok(repository.join(path).metadata()?.len() as f64 / 1e6);
    println!(
        "{name}: a database of {:.0} MB",
        megabytes(".benchtrail/history.db")?
    );

    git(repository, &["init", "--quiet", "--bare", "../origin.git"])?;
    git(repository, &["remote", "add", "origin", "../origin.git"])?;
    job(
        repository,
        "migrating from format 1",
        &["sync", "--no-push"],
    )?;
    job(repository, "the first report", &["report", "--out=../site"])?;
    job(
        repository,
        "one more commit",
        &["run", "--last=1", "--max-time=1ms", "--out=../site"],
    )?;
    job(repository, "the report again", &["report", "--out=../site"])?;
    let site = fs::read_dir(repository.join("../site"))?.map(|file| Ok(file?.metadata()?.len()));
    let site = site.sum::<Result<u64>>()? as f64 / 1e6;
    println!(
        "  the overview has {:.2} MB, and the site {site:.0} MB",
        megabytes("../site/index.html")?
    );

    job(repository, "sync gives all", &["sync"])?;
    job(repository, "sync takes all", &["sync", "--db=../taken.db"])?;
    job(repository, "sync has nothing to do", &["sync"])
}

/// The time from a commit's first line to its last is left out.
fn job(repository: &Path, what: &str, arguments: &[&str]) -> Result<()> {
    let place = repository.with_file_name("");
    let mut command = subject::benchtrail(repository, &place)?;
    command
        .args(arguments)
        .env("MACHINE", &place)
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let (mut since, mut child) = (Instant::now(), command.spawn()?);
    let (mut own, mut last) = (0.0, String::new());
    for line in BufReader::new(child.stderr.take().context("no stderr")?).lines() {
        let line = line?;
        if !last.starts_with('[') || last.ends_with(')') {
            own += since.elapsed().as_secs_f64();
        }
        (since, last) = (Instant::now(), line);
    }
    let usage = child.wait4()?;
    ensure!(
        usage.status.success(),
        "{what} ended with {}: {last}",
        usage.status
    );
    let (seconds, memory) = (
        own + since.elapsed().as_secs_f64(),
        usage.rusage.maxrss as f64 / 1e6,
    );
    println!("  {what}: {seconds:.1} s, and {memory:.0} MB at the peak");
    Ok(())
}
