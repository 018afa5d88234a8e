//! Gates a slowdown of 3% with each framework that measures for a fixed time.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::subject;

const WORK: [(&str, &str); 3] = [
    ("mix", "app::mix(black_box(200))"),
    ("hash", "dep::hash(black_box(&[7; 1 << 16]), 4000)"),
    ("sort", "app::sort(black_box(100))"),
];

/// Its dependency, what goes before a function's name, and the rest of its suite.
const FRAMEWORKS: [(&str, &str, &str); 3] = [
    ("", "#[bench] fn", "#![feature(test)] extern crate test; use test::Bencher;"),
    (
        "bencher = '0.1.5'",
        "fn",
        "use bencher::Bencher; bencher::benchmark_group!(all, mix, hash, sort); bencher::benchmark_main!(all);",
    ),
    (
        "criterion = '0.3.6'",
        "fn",
        "use criterion::Bencher; criterion::criterion_group!(group, all); criterion::criterion_main!(group);
        fn all(c: &mut criterion::Criterion) { c.bench_function(\"mix\", mix).bench_function(\"hash\", hash).bench_function(\"sort\", sort); }",
    ),
];

pub(crate) fn calibrate(repository: &Path) -> Result<()> {
    let original = fs::read_to_string(repository.join("Cargo.toml"))?;
    for (dependency, before, rest) in FRAMEWORKS {
        let manifest = original.replace("divan = '0.1.21'", dependency);
        let harness = format!("harness = {}", dependency.is_empty());
        subject::write(
            repository,
            "Cargo.toml",
            &manifest.replace("harness = false", &harness),
        )?;
        let functions = WORK.map(|(name, call)| {
            format!("{before} {name}(b: &mut Bencher) {{ b.iter(|| {call}) }}\n")
        });
        let suite = format!("{rest}\nuse std::hint::black_box;\n{}", functions.concat());
        subject::write(repository, "benches/suite.rs", &suite)?;
        subject::set(repository, [1.0; 3], 0)?;
        subject::run(repository, "cargo", &["fetch"])?;
        subject::commit(repository, "Base")?;
        subject::set(repository, [1.03; 3], 0)?;
        println!(
            "{}:",
            if dependency.is_empty() {
                "libtest"
            } else {
                dependency
            }
        );
        for _ in 0..3 {
            let output = subject::benchtrail(repository, &repository.with_file_name("cache"))?
                .args(["compare", "HEAD", "--format=json", "--instructions=never"])
                .args(["--threshold=1%", "--max-time=2s"])
                .output()?;
            let gate: Value = serde_json::from_slice(&output.stdout)
                .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
            print_rows(&gate).context("the gate lacks a field")?;
        }
    }
    Ok(())
}

fn print_rows(gate: &Value) -> Option<()> {
    for row in gate["benchmarks"].as_array()? {
        let [low, high] = [row["interval"][0].as_f64()?, row["interval"][1].as_f64()?];
        println!(
            "  {}: {}, {:.3} ±{:.1}% in {:.1} s, {}",
            row["benchmark"],
            row["verdict"],
            row["ratio"].as_f64()?,
            (high - low) * 50.0,
            row["seconds"].as_f64()?,
            row["method"]
        );
    }
    Some(())
}
