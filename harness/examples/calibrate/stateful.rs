//! Holds the gate against plain `cargo bench`, on code whose time depends on its state.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use regex::Regex;

use crate::stateful_cases::{CASES, Case, Framework};
use crate::{gate, subject, wide};

const PRELUDE: &str = "#![allow(unused)]
    use std::{collections::*, sync::*, time::Instant};
    #[inline(never)] pub fn work(n: u64) -> u64 {
        (0..std::hint::black_box(n / 2)).fold(1, |x: u64, i| (x ^ i).rotate_left(5).wrapping_mul(0x9e3779b97f4a7c15))
    }\n";

const MANIFEST: &str = "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n[workspace]\n\
    [dev-dependencies]\ndivan = '0.1.21'\nbencher = '0.1.5'\n\
    criterion = { version = '0.7', default-features = false }\n[[bench]]\nname = 'suite'\n";

/// Beside busy threads, `cargo bench` is no standard and is left out. `CASE` in the environment
/// is a pattern that selects cases by name.
pub(crate) fn calibrate(repository: &Path, busy: usize) -> Result<()> {
    let wanted = Regex::new(&std::env::var("CASE").unwrap_or_default())?;
    let cases = Vec::from_iter(CASES.iter().filter(|case| wanted.is_match(case.name)));
    let mut right = 0;
    subject::write(repository, ".gitignore", "/target")?;
    for case in &cases {
        let mut by_hand = Vec::new();
        for side in 0..2 {
            commit(repository, case, side)?;
            by_hand.push((busy == 0).then(|| cargo_bench(repository)).transpose()?);
        }
        let (result, seconds, building) =
            gate::beside_busy_threads(busy, || wide::timed(repository, &["compare", "HEAD~1"]))?;
        let is_right = result["verdict"] == if case.is_slower { "fail" } else { "pass" };
        right += usize::from(is_right);
        let (worst, truth) = (
            &result["benchmarks"][0],
            ratios(&by_hand).unwrap_or_default(),
        );
        println!(
            "{}{}: {} {} at {:.2} in {:.0} s; cargo bench gives {truth:.2?}",
            if is_right { "" } else { "WRONG " },
            case.name,
            worst["metric"].as_str().unwrap_or_default(),
            worst["verdict"].as_str().unwrap_or_default(),
            worst["ratio"].as_f64().unwrap_or(f64::NAN),
            seconds - building,
        );
    }
    println!("{right} of {} are right", cases.len());
    Ok(())
}

fn commit(repository: &Path, case: &Case, side: usize) -> Result<()> {
    let own = case.suite;
    let suite = match case.framework {
        Framework::Criterion => format!(
            "fn all(c: &mut criterion::Criterion) {{ {own} }}
            criterion::criterion_group!(group, all); criterion::criterion_main!(group);"
        ),
        Framework::Divan => format!("{own} fn main() {{ divan::main() }}"),
        Framework::Libtest => {
            format!("#![feature(test)] extern crate test; use test::Bencher; {own}")
        }
        Framework::Bencher => format!(
            "use bencher::Bencher; {own} bencher::benchmark_group!(all, a, b); bencher::benchmark_main!(all);"
        ),
    };
    let has_harness = matches!(case.framework, Framework::Libtest);
    subject::write(
        repository,
        "Cargo.toml",
        &format!("{MANIFEST}harness = {has_harness}\n"),
    )?;
    subject::write(repository, "benches/suite.rs", &suite)?;
    let library = PRELUDE.to_owned() + &case.library.replace('$', case.change[side]);
    subject::write(repository, "src/lib.rs", &library)?;
    subject::run(repository, "cargo", &["fetch"])?;
    subject::commit(repository, &format!("{} {side}", case.name))
}

/// Returns the nanoseconds that its user reads: each estimate, or divan's median and its mean.
fn cargo_bench(repository: &Path) -> Result<Vec<f64>> {
    let temporary = tempfile::tempdir()?;
    let output = Command::new("cargo")
        .args(["bench", "--bench=suite"])
        .current_dir(repository)
        .env("TMPDIR", temporary.path())
        .env("RUSTC_BOOTSTRAP", "1")
        .env_remove("CARGO_TARGET_DIR")
        .output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let time = r"([\d,.]+) (ps|ns|µs|ms)";
    let lines = Regex::new(&format!(
        r"time: +\[\S+ \S+ {time}|bench: +{time}|│ {time} +│ {time} +│ \d+ +│"
    ))?;
    let stdout = String::from_utf8(output.stdout)?;
    let parts = lines
        .captures_iter(&stdout)
        .flat_map(|line| Vec::from_iter(line.iter().skip(1).flatten()));
    let nanoseconds = |[number, unit]: &[regex::Match; 2]| {
        let number = number.as_str().replace(',', "").parse::<f64>().ok();
        Ok(number.context("a time is no number")? * model::amounts::in_base(unit.as_str()).0)
    };
    Vec::from_iter(parts)
        .as_chunks()
        .0
        .iter()
        .map(nanoseconds)
        .collect()
}

fn ratios(sides: &[Option<Vec<f64>>]) -> Option<Vec<f64>> {
    let pairs = sides[0].as_ref()?.iter().zip(sides[1].as_ref()?);
    Some(pairs.map(|(old, new)| new / old).collect())
}
