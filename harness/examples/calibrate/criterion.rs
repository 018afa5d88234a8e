//! Walks a criterion history with three known steps, from a cold cache.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::subject;

const COMMITS: usize = 32;

/// The commit, and the factors of `mix`, `hash` and `sort` from there on.
const STEPS: [(usize, [f64; 3]); 3] = [
    (8, [1.3, 1.0, 1.0]),
    (16, [1.0, 0.75, 1.0]),
    (24, [1.0, 1.0, 1.08]),
];

const BENCH: &str = r#"
use std::hint::black_box;
fn all(c: &mut criterion::Criterion) {
    black_box(app::unrelated(black_box(3)));
    let data = vec![7; 1 << 16];
    let mut c = c.benchmark_group("all");
    c.bench_function("mix", |b| b.iter(|| app::mix(black_box(200))));
    c.bench_function("hash", |b| b.iter(|| dep::hash(black_box(&data), 4000)));
    c.bench_function("sort", |b| b.iter(|| app::sort(black_box(100))));
}
criterion::criterion_group!(group, all);
criterion::criterion_main!(group);
"#;

/// Every other commit is prose. A copy of the history stays behind, for trying other
/// tools on.
pub(crate) fn calibrate(repository: &Path) -> Result<()> {
    let manifest = fs::read_to_string(repository.join("Cargo.toml"))?;
    subject::write(
        repository,
        "Cargo.toml",
        &manifest.replace("divan = '0.1.21'", "criterion = '0.5'"),
    )?;
    subject::write(repository, "benches/suite.rs", BENCH)?;
    subject::run(repository, "cargo", &["fetch"])?;
    for commit in 0..COMMITS {
        subject::set(repository, subject::work(&STEPS, commit), commit / 2)?;
        subject::commit(repository, &commit.to_string())?;
    }
    let copy = std::env::temp_dir().join("benchtrail-criterion.bundle");
    subject::run(
        repository,
        "git",
        &["bundle", "create", &copy.to_string_lossy(), "--all"],
    )?;

    let start = Instant::now();
    let output = subject::benchtrail(repository, &repository.with_file_name("cache"))?
        .args(["run", "--all", "--format=json"])
        .output()?;
    let report: Value = serde_json::from_slice(&output.stdout)
        .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
    println!(
        "criterion: {:.0} s on {}; planted {STEPS:?}",
        start.elapsed().as_secs_f64(),
        copy.display()
    );
    crate::bisect::print_changes(&report)
}
