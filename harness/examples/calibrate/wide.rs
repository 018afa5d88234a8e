//! Suites of hundreds of benchmarks: how many are timed, and how long that takes.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::subject::{self, run};

/// So many benchmarks call each helper.
const GROUP: usize = 5;

const WALKED_COMMITS: usize = 12;

struct Library {
    /// The rounds of each helper's loop.
    rounds: Vec<u32>,
    /// Those of the loop that every benchmark runs.
    common: u32,
    preamble: String,
}

impl Library {
    fn create(repository: &Path, benchmarks: usize, rounds: u32) -> Result<Self> {
        let bench = |index| {
            format!(
                "#[divan::bench] fn b{index}() -> u64 {{ app::f{index}(divan::black_box(7)) }}\n"
            )
        };
        let suite: String = (0..benchmarks).map(bench).collect();
        let suite = suite + "fn main() { divan::main() }";
        subject::write(repository, "benches/suite.rs", &suite)?;
        let manifest = std::fs::read_to_string(repository.join("Cargo.toml"))?;
        subject::write(
            repository,
            "Cargo.toml",
            &manifest.replace("codegen-units = 1", ""),
        )?;
        subject::write(repository, ".gitignore", "/target")?;
        let library = Self {
            rounds: vec![rounds; benchmarks / GROUP],
            common: rounds,
            preamble: String::new(),
        };
        library.commit(repository, "Start")?;
        Ok(library)
    }

    fn commit(&self, repository: &Path, message: &str) -> Result<()> {
        let mix = |name: &str, rounds: u32, salt: usize| {
            format!(
                "#[inline(never)] fn {name}(x: u64) -> u64 {{
                    (0..std::hint::black_box({rounds})).fold(x, |x, i| (x ^ i).rotate_left(5).wrapping_mul({}))
                }}\n",
                2 * salt + 1001
            )
        };
        let mut code = self.preamble.clone() + &mix("common", self.common, 0);
        for (group, &rounds) in self.rounds.iter().enumerate() {
            code += &mix(&format!("helper{group}"), rounds, group + 1);
            for index in group * GROUP..(group + 1) * GROUP {
                code += &format!(
                    "pub fn f{index}(x: u64) -> u64 {{ helper{group}(common(x + [{index}, 1][x as usize / 8])) }}\n"
                );
            }
        }
        subject::write(repository, "src/lib.rs", &code)?;
        subject::commit(repository, message)
    }
}

/// The document, the seconds in all, and those that cargo took to build.
fn timed(repository: &Path, arguments: &[&str]) -> Result<(Value, f64, f64)> {
    let start = Instant::now();
    let output = subject::benchtrail(repository, &repository.with_file_name("cache"))?
        .args(arguments)
        .args(["--format=json", "--verbose"])
        .output()?;
    let (seconds, log) = (
        start.elapsed().as_secs_f64(),
        String::from_utf8(output.stderr)?,
    );
    ensure!(matches!(output.status.code(), Some(0 | 1)), "{log}");
    let build_time = |line: &str| {
        let (_, rest) = line.split_once("ran cargo build")?.1.rsplit_once(" in ")?;
        Some(
            humantime::parse_duration(rest.split_once(':')?.0)
                .ok()?
                .as_secs_f64(),
        )
    };
    let building = log.lines().filter_map(build_time).sum();
    Ok((serde_json::from_slice(&output.stdout)?, seconds, building))
}

fn gate(repository: &Path, name: &str) -> Result<()> {
    let (result, seconds, building) = timed(repository, &["compare", "HEAD~1"])?;
    let rows = result["benchmarks"].as_array().context("no rows")?;
    let count = |verdict: &str| rows.iter().filter(|row| row["verdict"] == verdict).count();
    println!(
        "{name}: {} of {} timed, {} regressed, {} inconclusive; {seconds:.1} s, of which cargo took {building:.1}",
        rows.iter().filter(|row| row["pairs"] != 0).count(),
        rows.len(),
        count("regressed"),
        count("inconclusive"),
    );
    Ok(())
}

pub(crate) fn hundred(repository: &Path) -> Result<()> {
    let mut library = Library::create(repository, 100, 500)?;
    library.preamble += "// Each line moves.\n";
    library.commit(repository, "Comment")?;
    gate(repository, "comments")?;
    library.preamble += "pub fn unused(text: &str) -> usize { text.split(' ').count() }\n";
    library.commit(repository, "Add unused code")?;
    gate(repository, "unused code")?;
    library.rounds[7] *= 2;
    library.commit(repository, "Slow five down")?;
    gate(repository, "five slower")
}

pub(crate) fn walk(repository: &Path) -> Result<()> {
    let mut library = Library::create(repository, 100, 500)?;
    for commit in 1..WALKED_COMMITS {
        library.rounds[commit] *= 2;
        library.commit(repository, "Slow five down")?;
    }
    let (report, seconds, _) = timed(repository, &["run", "--all"])?;
    let series = report["series"].as_array().context("no series")?;
    let steps: usize = (series.iter())
        .filter_map(|one| Some(one["changes"].as_array()?.len()))
        .sum();
    run(repository, "git", &["clone", "--quiet", ".", "../bare"])?;
    let (bare, start) = (repository.with_file_name("bare"), Instant::now());
    for back in 0..WALKED_COMMITS {
        run(
            &bare,
            "git",
            &["checkout", "--quiet", &format!("origin/HEAD~{back}")],
        )?;
        run(&bare, "cargo", &["bench", "--no-run", "--bench=suite"])?;
    }
    println!(
        "walk: {seconds:.0} s, against {:.0} s for the bare builds; {steps} steps found, {} planted",
        start.elapsed().as_secs_f64(),
        (WALKED_COMMITS - 1) * GROUP
    );
    Ok(())
}

pub(crate) fn tiny(repository: &Path) -> Result<()> {
    let mut library = Library::create(repository, 500, 20)?;
    library.common *= 2;
    library.commit(repository, "Slow all down")?;
    gate(repository, "all slower")?;
    library.common += 1;
    library.rounds.iter_mut().for_each(|rounds| *rounds -= 1);
    library.commit(repository, "Move work between functions")?;
    gate(repository, "all changed, none slower")
}
