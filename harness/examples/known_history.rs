//! Measures benchtrail itself: generates a history with known steps, walks it, and prints how
//! close the answer is and how long it took. `docs/figures.md` holds the results.
//!
//! `cargo run -p cargo-benchtrail --example known_history -- [quiet] [slowed] [busy] [heavy] [naive]`

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;
use std::{env, fs, thread};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

const COMMITS: usize = 30;

/// The commit, the kind of work that it changes, and by how much. `hash` is in a path dependency.
const STEPS: [(usize, &str, f64); 3] = [(8, "mix", 1.30), (15, "hash", 0.75), (23, "sort", 1.08)];

/// The work of each benchmark. `slow` takes some 150 ms, and `threaded` uses two threads.
const WORK: [(&str, &str); 5] =
    [("mix", "mix"), ("hash", "hash"), ("sort", "sort"), ("slow", "mix"), ("threaded", "sort")];

const BENCH: &str = r#"
use divan::{Bencher, black_box};
fn main() { black_box(app::unrelated(black_box(3))); divan::main() }
/// A slower machine: every build does this many percent of its work.
fn load() -> u64 { std::fs::read_to_string(std::env::var("LOAD_FILE").unwrap()).unwrap().parse().unwrap_or(100) }
#[divan::bench] fn mix(b: Bencher) { let load = load(); b.bench(|| app::mix(black_box(2 * load))) }
#[divan::bench] fn hash(b: Bencher) { let (load, data) = (load(), vec![7; 1 << 16]); b.bench(|| dep::hash(black_box(&data), 40 * load)) }
#[divan::bench] fn sort(b: Bencher) { let load = load(); b.bench(|| app::sort(black_box(load))) }
#[divan::bench] fn slow(b: Bencher) { let load = load(); b.bench(|| app::mix(black_box(800_000 * load))) }
#[divan::bench] fn threaded(b: Bencher) {
    let load = load();
    b.bench(|| std::thread::scope(|s| for _ in 0..2 { s.spawn(|| app::sort(black_box(20 * load))); }))
}
"#;

fn planted(work: &str, commit: usize) -> f64 {
    STEPS.iter().filter(|step| step.1 == work && step.0 <= commit).map(|step| step.2).product()
}

fn run(folder: &Path, program: &str, arguments: &[&str]) -> Result<()> {
    let mut command = Command::new(program);
    let output = command
        .args(arguments)
        .current_dir(folder)
        .env_remove("CARGO_TARGET_DIR")
        .env("LOAD_FILE", folder.with_file_name("load"))
        .output()?;
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

/// Two commits in three move the code about without changing its work. The third is prose.
fn generate(repository: &Path) -> Result<()> {
    let write = |path: &str, text: &str| {
        fs::create_dir_all(repository.join(path).with_file_name(""))?;
        fs::write(repository.join(path), text)
    };
    let package = |name| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
    write("dep/Cargo.toml", &package("dep"))?;
    let rest = "[workspace]\n[dependencies]\ndep.path = 'dep'\n[dev-dependencies]\ndivan = '0.1.21'\n[[bench]]\nname = 'suite'\nharness = false\n";
    write("Cargo.toml", &(package("app") + rest))?;
    write("benches/suite.rs", BENCH)?;
    run(repository, "git", &["init", "--quiet"])?;
    for commit in 0..COMMITS {
        let [mix, hash, sort] = ["mix", "hash", "sort"].map(|work| (100.0 * planted(work, commit)).round());
        let filler: String =
            (0..commit - commit / 3).map(|term| format!("x = black_box(x * {term} + 1);\n")).collect();
        write("README.md", &format!("Commit {commit}\n"))?;
        write(
            "dep/src/lib.rs",
            &format!(
                "pub fn hash(data: &[u8], n: u64) -> u64 {{ data[..(n * {hash} / 100) as usize].iter().fold(0, |h: u64, &b| (h ^ b as u64).wrapping_mul(0x100000001b3)) }}"
            ),
        )?;
        write("src/lib.rs", &format!(
            "use std::hint::black_box;
            pub fn unrelated(mut x: u64) -> u64 {{ {filler} black_box(&mut x); x }}
            pub fn mix(n: u64) -> u64 {{ (0..n * {mix} / 100).fold(1, |x: u64, i| (x ^ i).rotate_left(5).wrapping_mul(0x9e3779b97f4a7c15)) }}
            pub fn sort(n: u64) {{
                for _ in 0..n * {sort} / 100 {{
                    let mut values: Vec<_> = (0..black_box(200u32)).map(|i| i.wrapping_mul(2654435761) >> 7).collect();
                    values.sort();
                    black_box(values);
                }}
            }}"
        ))?;
        if commit == 0 {
            run(repository, "cargo", &["generate-lockfile"])?;
        }
        run(repository, "git", &["add", "."])?;
        run(
            repository,
            "git",
            &[
                "-c",
                "user.name=benchtrail",
                "-c",
                "user.email=",
                "commit",
                "-qm",
                &format!("Commit {commit}"),
            ],
        )?;
    }
    Ok(())
}

/// Walks with a new database and cache, or with those of an earlier walk of this `name`.
fn walk(repository: &Path, name: &str, filter: &str) -> Result<(Value, f64)> {
    let (load, place) = (repository.with_file_name("load"), repository.with_file_name(name));
    fs::write(&load, "100")?;
    let start = Instant::now();
    let mut child = Command::new(env::current_exe()?)
        .args(["run", "--all", "--format=json", "--filter", filter])
        .args([format!("--cache-dir={}", place.display()), format!("--db={}/history.db", place.display())])
        .current_dir(repository)
        .env("LOAD_FILE", &load)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let log = std::io::BufRead::lines(std::io::BufReader::new(child.stderr.take().context("no stderr")?));
    let is_disturbed = AtomicBool::new(false);
    let output = thread::scope(|scope| {
        scope.spawn(|| {
            for line in log.map_while(Result::ok) {
                if line.starts_with(&format!("[{}/", COMMITS / 2)) && line.contains("building") {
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
    ensure!(output.status.success(), "the walk ended with {}", output.status);
    Ok((serde_json::from_slice(&output.stdout)?, start.elapsed().as_secs_f64()))
}

fn judge(report: &Value) -> Option<()> {
    let commits = report["commits"].as_array()?;
    for series in report["series"].as_array()? {
        let (name, work) =
            WORK.into_iter().find(|(name, _)| series["benchmark"] == format!("app/suite/{name}"))?;
        let points = series["points"].as_array()?;
        let flat = |(commit, point): (usize, &Value)| Some(point["value"].as_f64()? / planted(work, commit));
        let mut flat: Vec<_> = points.iter().enumerate().map(flat).collect::<Option<_>>()?;
        flat.sort_by(f64::total_cmp);
        let [low, high] = [flat.first()?, flat.last()?].map(|end| (end / flat[flat.len() / 2] - 1.0) * 100.0);
        let step = STEPS.iter().find(|step| step.1 == work)?;
        let describe = |change: &Value| {
            let commit = commits.iter().position(|commit| commit["commit"] == change["commit"])?;
            Some(format!("{:.3} at {commit}", change["ratio"].as_f64()?))
        };
        let found: Vec<_> = series["changes"].as_array()?.iter().map(describe).collect::<Option<_>>()?;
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
    fs::write(repository.with_file_name("load"), "100")?;
    let fresh = repository.with_file_name("fresh");
    let start = Instant::now();
    for back in 0..COMMITS {
        run(repository, "git", &["clone", "--quiet", ".", "../fresh"])?;
        run(&fresh, "git", &["checkout", "--quiet", &format!("HEAD~{back}")])?;
        run(&fresh, "cargo", &["bench", "--bench", "suite", "--", "mix", "hash", "sort"])?;
        fs::remove_dir_all(&fresh)?;
    }
    Ok(start.elapsed().as_secs_f64())
}

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    if arguments.first().is_some_and(|first| first == "run") {
        return Ok(cargo_benchtrail::main(arguments));
    }
    ensure!(!arguments.is_empty(), "name some of quiet, slowed, busy, heavy and naive");
    let folder = tempfile::tempdir()?;
    let repository = folder.path().join("repository");
    generate(&repository)?;
    for name in &arguments {
        let filter = match name.as_str() {
            "quiet" | "slowed" | "busy" => "mix|hash|sort",
            "heavy" => "slow|threaded",
            "naive" => {
                println!("naive: {:.0} s", naive(&repository)?);
                continue;
            }
            _ => bail!("`{name}` is not one of quiet, slowed, busy, heavy and naive"),
        };
        let (report, seconds) = walk(&repository, name, filter)?;
        println!(
            "{name}: {seconds:.0} s, and {:.2} s for the same command again",
            walk(&repository, name, filter)?.1
        );
        judge(&report).context("the report lacks a field")?;
    }
    Ok(ExitCode::SUCCESS)
}
