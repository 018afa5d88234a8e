//! A repository with a long history that is measured already. Its benchmarks print a
//! time, and do no work.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, params};
use serde_json::json;

const PAIRS: usize = 16;

/// A new reference takes over after this many commits.
const REIGN: usize = 100;

/// A benchmark has about one step in this many commits.
const CALM: usize = 500;

const MANIFEST: &str = "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n\
    [workspace]\n[profile.bench]\nopt-level = 0\n[[bench]]\nname = 'suite'\nharness = false\n";

/// The branch `main` is checked out, and has one more commit than the database.
pub(crate) fn create(repository: &Path, benchmarks: usize, commits: usize) -> Result<()> {
    let name = |index: usize| {
        format!(
            "module{}::function{}::{}",
            index / 20,
            index / 4 % 5,
            16 << (index % 4)
        )
    };
    let names: Vec<_> = (0..benchmarks).map(name).collect();
    fs::create_dir_all(repository.join(".benchtrail"))?;
    git(repository, &["init", "--quiet", "--initial-branch=main"])?;
    commit_all(repository, &names, commits + 1)?;
    git(repository, &["reset", "--quiet", "--hard"])?;
    let hashes = git(repository, &["rev-list", "--reverse", "HEAD~1"])?;
    fill(
        &Connection::open(repository.join(".benchtrail/history.db"))?,
        &names,
        hashes.lines(),
    )
}

pub(crate) fn git(repository: &Path, arguments: &[&str]) -> Result<String> {
    let output = Command::new("git")
        .args(arguments)
        .current_dir(repository)
        .output()?;
    ensure!(
        output.status.success(),
        "git failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}

fn commit_all(repository: &Path, names: &[String], commits: usize) -> Result<()> {
    let mut git = Command::new("git");
    let mut git = git
        .args(["fast-import", "--quiet"])
        .current_dir(repository)
        .stdin(Stdio::piped())
        .spawn()?;
    let mut stream = BufWriter::new(git.stdin.take().context("no stdin")?);
    let list: String = names
        .iter()
        .map(|name| format!("({name:?}, app::time),"))
        .collect();
    let suite = format!("mod fake;\nfn main() {{ fake::main(&[{list}]) }}\n");
    let fake = include_str!("../../tests/fixtures/fake_divan.rs");
    let mut files = vec![
        ("Cargo.toml", MANIFEST),
        ("benches/suite.rs", &suite),
        ("benches/fake/mod.rs", fake),
    ];
    for index in 0..commits {
        let (message, time) = (
            format!("Make change number {index} to the parser's tables"),
            1_600_000_000 + index * 8000,
        );
        writeln!(
            stream,
            "commit refs/heads/main\ncommitter benchtrail <> {time} +0000"
        )?;
        writeln!(stream, "data {}\n{message}", message.len())?;
        let library = format!("pub fn time() -> f64 {{ 1e4 + {index}e-6 }}\n");
        for (path, text) in std::mem::take(&mut files)
            .into_iter()
            .chain([("src/lib.rs", &*library)])
        {
            writeln!(stream, "M 644 inline {path}\ndata {}\n{text}", text.len())?;
        }
    }
    drop(stream.into_inner()?);
    ensure!(git.wait()?.success(), "git fast-import failed");
    Ok(())
}

/// Every commit has a build of its own, and a pair has 1% of noise.
fn fill<'a>(
    sql: &Connection,
    names: &[String],
    commits: impl Iterator<Item = &'a str>,
) -> Result<()> {
    sql.execute_batch(include_str!("../../src/history/store/1.sql"))?;
    sql.execute_batch("PRAGMA user_version = 1; BEGIN")?;
    let system = [std::env::consts::OS, std::env::consts::ARCH];
    sql.execute(
        "INSERT INTO testbed VALUES (1, ?, ?, 'bench', '', '', '')",
        system,
    )?;
    let ids: Vec<_> = names
        .iter()
        .map(|name| format!("app/suite/{name}"))
        .collect();
    let entries = json!(
        ids.iter()
            .map(|id| (id.clone(), json!([id])))
            .collect::<serde_json::Map<_, _>>()
    );
    let mut random = fastrand::Rng::with_seed(1);
    let mut levels: Vec<_> = ids
        .iter()
        .map(|_| 10_f64.powf(1.0 + 6.0 * random.f64()))
        .collect();
    let hash = |index: usize| blake3::hash(&index.to_le_bytes()).to_hex()[..32].to_owned();
    let mut reference = (None, levels.clone());
    for (index, commit) in commits.enumerate() {
        let (visit, build) = (index as i64, hash(index));
        let stored_at = format!("2020-01-01T00:00:00.{index:09}Z");
        let add = "INSERT INTO visit VALUES (?, ?, 1, ?, 'rustc 1.95.0', 'cpu', ?)";
        sql.execute(add, params![visit, build, commit, stored_at])?;
        sql.execute(
            "INSERT INTO target VALUES (?, 'app/suite', ?, ?)",
            params![visit, build, entries],
        )?;
        for ((id, level), old) in ids.iter().zip(&mut levels).zip(&reference.1) {
            *level *= if random.usize(..CALM) == 0 {
                0.8 + 0.45 * random.f64()
            } else {
                1.0
            };
            let mut runs = |level: f64| {
                json!(
                    [(); PAIRS]
                        .map(|()| (level * (0.988 + 0.024 * random.f64()) * 100.0).round() / 100.0)
                )
            };
            let add = "INSERT INTO measurement VALUES (NULL, ?, ?, ?, ?, 1, 1, 1, 1, '{}', NULL)";
            let row = sql
                .prepare_cached(add)?
                .insert(params![visit, id, build, reference.0])?;
            let beside = if reference.0.is_some() {
                runs(*old)
            } else {
                json!([])
            };
            let add = "INSERT INTO samples VALUES (?, 'time', 'ns', 0, ?, ?, '[]')";
            sql.prepare_cached(add)?
                .execute(params![row, runs(*level), beside])?;
        }
        if index % REIGN == 0 {
            reference = (Some(build), levels.clone());
        }
    }
    Ok(sql.execute_batch("COMMIT")?)
}
