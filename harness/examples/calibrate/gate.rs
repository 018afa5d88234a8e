//! Runs many gates on planted changes, and counts their verdicts.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::subject;

pub(crate) fn calibrate(repository: &Path, name: &str) -> Result<()> {
    subject::commit(repository, "Base")?;
    let all = "--filter=mix|hash|sort";
    match name {
        "equal" => tally(
            "equal work",
            (1..=100).map(|filler| {
                gate(
                    repository,
                    1.0,
                    filler,
                    &[all, "--threshold=2%"],
                    filler % 3 == 0,
                )
            }),
        ),
        "slower" => tally(
            "+3%",
            (1..=34).map(|filler| {
                gate(
                    repository,
                    1.03,
                    filler,
                    &[all, "--threshold=2%"],
                    filler % 3 == 0,
                )
            }),
        ),
        _ => [1.0, 2.0, 3.0].into_iter().try_for_each(|percent| {
            let threshold = format!("--threshold={}%", percent / 2.0);
            let one = |filler: usize| {
                let filter = ["--filter=mix", "--filter=hash", "--filter=sort"][filler % 3];
                gate(
                    repository,
                    1.0 + percent / 100.0,
                    filler,
                    &[filter, &threshold, "--max-time=1s"],
                    false,
                )
            };
            tally(&format!("+{percent}% in 1 s"), (1..=30).map(one))
        }),
    }
}

/// Each `filler` gives another executable. A busy gate runs beside a thread that never
/// rests.
fn gate(
    repository: &Path,
    work: f64,
    filler: usize,
    options: &[&str],
    is_busy: bool,
) -> Result<Value> {
    subject::set(repository, [work; 3], filler)?;
    let mut command = subject::benchtrail(repository, &repository.with_file_name("cache"))?;
    let is_busy = AtomicBool::new(is_busy);
    let output = thread::scope(|scope| {
        scope.spawn(|| {
            while is_busy.load(Ordering::Relaxed) {
                std::hint::black_box(vec![1u8; 1 << 22]);
            }
        });
        let output = command
            .args(["compare", "HEAD", "--format=json"])
            .args(options)
            .output();
        is_busy.store(false, Ordering::Relaxed);
        output
    })?;
    serde_json::from_slice(&output.stdout)
        .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

fn tally(title: &str, gates: impl Iterator<Item = Result<Value>>) -> Result<()> {
    let (mut verdicts, mut rows, mut seconds) = (
        BTreeMap::<_, usize>::new(),
        BTreeMap::<_, usize>::new(),
        Vec::new(),
    );
    for gate in gates {
        let gate = gate?;
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        *verdicts.entry(text(&gate["verdict"])).or_default() += 1;
        for row in gate["benchmarks"].as_array().context("no benchmarks")? {
            *rows
                .entry((text(&row["benchmark"]), text(&row["verdict"])))
                .or_default() += 1;
            seconds.extend(row["seconds"].as_f64());
        }
    }
    seconds.sort_by(f64::total_cmp);
    let mean = seconds.iter().sum::<f64>() / seconds.len() as f64;
    println!(
        "{title}: gates {verdicts:?}; a benchmark took {:.1} s in the median, {mean:.1} s on average",
        seconds[seconds.len() / 2]
    );
    rows.iter()
        .for_each(|((benchmark, verdict), count)| println!("  {benchmark}: {count} {verdict}"));
    Ok(())
}
