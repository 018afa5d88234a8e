//! Runs many gates on planted changes, and counts their verdicts.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::subject;

const QUICK: [&str; 3] = ["mix", "hash", "sort"];

struct Gate {
    /// The numbers of the base and of head. Each number has an executable of its own.
    commits: [usize; 2],
    benchmark: &'static str,
    /// Threads beside it that never rest.
    busy: usize,
}

pub(crate) fn calibrate(repository: &Path, name: &str) -> Result<()> {
    let (work, heads, options): (_, _, &[_]) = match name {
        "equal" => (1.0, 24, &["--threshold=2%"]),
        "smallest" => (1.01, 30, &["--threshold=0.5%", "--max-time=1s"]),
        _ => (1.5, 1, &["--max-time=1s", "--instructions=never"]),
    };
    for number in 0..=heads {
        subject::set(
            repository,
            [if number == 0 { 1.0 } else { work }; 3],
            number,
        )?;
        subject::commit(repository, &number.to_string())?;
        subject::run(repository, "git", &["tag", &format!("v{number}")])?;
    }
    let gates: Vec<_> = match name {
        "equal" => {
            let pairs = (1..=heads).flat_map(|head| (0..head).map(move |base| [base, head]));
            let gate = |(index, commits): (usize, _)| Gate {
                commits,
                benchmark: QUICK[index % 3],
                busy: usize::from(index / 3 % 3 == 0),
            };
            pairs.enumerate().map(gate).collect()
        }
        "smallest" => Vec::from_iter((1..=heads).map(|head| Gate {
            commits: [0, head],
            benchmark: QUICK[head % 3],
            busy: 0,
        })),
        _ => Vec::from_iter((0..30).map(|index| Gate {
            commits: [0, 1],
            benchmark: [
                "mix", "hash", "sort", "threaded", "mix", "hash", "sort", "threaded", "sort",
                "slow",
            ][index % 10],
            busy: 4,
        })),
    };
    tally(
        name,
        gates.iter().map(|gate| run(repository, gate, options)),
    )
}

fn run(repository: &Path, gate: &Gate, options: &[&str]) -> Result<Value> {
    let mut command = subject::benchtrail(repository, &repository.with_file_name("cache"))?;
    command
        .args([
            "compare",
            "--format=json",
            "--time-all",
            "--filter",
            gate.benchmark,
        ])
        .args(gate.commits.map(|number| format!("v{number}")))
        .args(options);
    let output = beside_busy_threads(gate.busy, || command.output())?;
    serde_json::from_slice(&output.stdout)
        .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

pub(crate) fn beside_busy_threads<T>(threads: usize, work: impl FnOnce() -> T) -> T {
    let is_running = AtomicBool::new(true);
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while is_running.load(Ordering::Relaxed) {
                    std::hint::black_box(vec![1u8; 1 << 22]);
                }
            });
        }
        let result = work();
        is_running.store(false, Ordering::Relaxed);
        result
    })
}

fn tally(title: &str, gates: impl Iterator<Item = Result<Value>>) -> Result<()> {
    let (mut rows, mut seconds) = (BTreeMap::<_, Vec<f64>>::new(), Vec::new());
    for gate in gates {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        for row in gate?["benchmarks"].as_array().context("no benchmarks")? {
            let was_layout = if row["layout_ratio"].is_null() {
                ""
            } else {
                " across layouts"
            };
            let verdict = text(&row["verdict"]) + was_layout;
            let ratios = rows.entry((text(&row["benchmark"]), verdict)).or_default();
            ratios.push(row["ratio"].as_f64().unwrap_or(f64::NAN));
            seconds.extend(row["seconds"].as_f64());
        }
    }
    seconds.sort_by(f64::total_cmp);
    println!(
        "{title}: a benchmark took {:.1} s in the median",
        seconds[seconds.len() / 2]
    );
    for ((benchmark, verdict), mut ratios) in rows {
        ratios.sort_by(f64::total_cmp);
        let (count, least, most) = (ratios.len(), ratios[0], ratios[ratios.len() - 1]);
        println!("  {benchmark}: {count} {verdict}, from {least:.3} to {most:.3}");
    }
    Ok(())
}
