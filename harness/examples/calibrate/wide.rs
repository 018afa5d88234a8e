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
            // Each closure takes 0.2 s to compile, so a larger suite has one for all.
            match benchmarks > 100 {
                true => format!(
                    "#[divan::bench] fn b{index}(b: divan::Bencher) {{ time(b, app::f{index}) }}\n"
                ),
                false => format!(
                    "#[divan::bench] fn b{index}() -> u64 {{ app::f{index}(divan::black_box(7)) }}\n"
                ),
            }
        };
        let suite: String = (0..benchmarks).map(bench).collect();
        let suite = suite
            + "fn main() { divan::main() } #[allow(unused)] #[inline(never)]
            fn time(b: divan::Bencher, f: fn(u64) -> u64) { b.bench(|| f(divan::black_box(7))) }";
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

/// Returns the document, the seconds in all, and those that cargo took to build. `LOG` in the
/// environment names a file for what `--verbose` prints.
pub(crate) fn timed(repository: &Path, arguments: &[&str]) -> Result<(Value, f64, f64)> {
    let start = Instant::now();
    let output = subject::benchtrail(repository, &repository.with_file_name("cache"))?
        .args(arguments)
        .args(["--format=json", "--verbose"])
        .output()?;
    let (seconds, log) = (
        start.elapsed().as_secs_f64(),
        String::from_utf8(output.stderr)?,
    );
    ensure!(matches!(output.status.code(), Some(0 | 1 | 4)), "{log}");
    if let Some(path) = std::env::var_os("LOG") {
        std::fs::write(path, &log)?;
    }
    let build_time = |line: &str| {
        let (_, rest) = line.split_once("ran cargo bench")?.1.rsplit_once(" in ")?;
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
    walk_beside_builds(repository, (WALKED_COMMITS - 1) * GROUP)
}

/// Two of its commits each slow ten benchmarks down, and the others change a comment.
pub(crate) fn groups_walk(repository: &Path) -> Result<()> {
    let mut library = six_groups(repository)?;
    for commit in 1..WALKED_COMMITS {
        library.preamble += "// Each line moves.\n";
        if commit % 4 == 0 {
            library.rounds[commit..commit + 2]
                .iter_mut()
                .for_each(|rounds| *rounds *= 2);
        }
        library.commit(repository, "Work")?;
    }
    walk_beside_builds(repository, 4 * GROUP)
}

fn walk_beside_builds(repository: &Path, planted: usize) -> Result<()> {
    let (report, seconds, _) = timed(repository, &["run", &format!("--last={WALKED_COMMITS}")])?;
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
        "walk: {seconds:.0} s, against {:.0} s for the bare builds; {steps} steps found, {planted} planted",
        start.elapsed().as_secs_f64(),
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

pub(crate) fn thousands(repository: &Path) -> Result<()> {
    Library::create(repository, 2000, 20)?;
    let code = std::fs::read_to_string(repository.join("src/lib.rs"))?;
    subject::write(
        repository,
        "src/lib.rs",
        &code.replace("x + [1234, 1]", "common(common(x)) + [1234, 1]"),
    )?;
    subject::commit(repository, "Slow one down")?;
    gate(repository, "one of 2,000 slower")
}

/// Six criterion groups of ten benchmarks, whose set-ups take half a second in all.
fn six_groups(repository: &Path) -> Result<Library> {
    let library = Library::create(repository, 60, 500)?;
    let manifest = std::fs::read_to_string(repository.join("Cargo.toml"))?;
    let criterion = "criterion = { version = '0.7', default-features = false }";
    subject::write(
        repository,
        "Cargo.toml",
        &manifest.replace("divan = '0.1.21'", criterion),
    )?;
    let group = |group: usize| {
        let bench = |index| {
            format!("c.bench_function(\"b{index}\", |b| b.iter(|| app::f{index}(black_box(7))));\n")
        };
        let benches: String = (10 * group..10 * (group + 1)).map(bench).collect();
        format!(
            "fn g{group}(c: &mut Criterion) {{ set_up(); let mut c = c.benchmark_group(\"g{group}\"); {benches} }}\n"
        )
    };
    let rest = "use criterion::*; use std::hint::black_box;
        #[inline(never)] fn set_up() {
            black_box((0..black_box(45_000_000)).fold(1, |x: u64, i| (x ^ i).rotate_left(5).wrapping_mul(999_983)));
        }
        criterion_group!(all, g0, g1, g2, g3, g4, g5); criterion_main!(all);";
    subject::write(
        repository,
        "benches/suite.rs",
        &((0..6).map(group).collect::<String>() + rest),
    )?;
    run(repository, "cargo", &["fetch"])?;
    library.commit(repository, "Use criterion")?;
    Ok(library)
}

pub(crate) fn groups(repository: &Path) -> Result<()> {
    six_groups(repository)?;
    let code =
        std::fs::read_to_string(repository.join("src/lib.rs"))?.replace("{ helper7(", "{ helper6(");
    subject::write(repository, "src/lib.rs", &code)?;
    subject::commit(repository, "Share a helper within a group")?;
    let (before, rest) = code.split_once("fn helper6").context("no helper")?;
    subject::write(
        repository,
        "src/lib.rs",
        &format!("{before}fn helper6{}", rest.replacen("500", "1000", 1)),
    )?;
    subject::commit(repository, "Slow that group down")?;
    gate(repository, "one of six groups slower")
}
