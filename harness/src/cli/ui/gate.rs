//! What the gate tells as it goes, and its results as a document.

use model::{Comparison, Outcome, Row, Side, SideFailure, text};

use super::status::version;
use super::{note, printable, reasons, warnings};
use crate::judge::gate::{BuildFailure, Event, Finding, Reason, Results};

pub(crate) fn gate_event(event: Event, variant: Option<&String>) {
    note(&printable(&match event {
        Event::Building(what) => {
            format!(
                "Building {}{}",
                version(what),
                variant.map_or(String::new(), |name| format!(", variant {name}"))
            )
        }
        Event::Measuring { benchmarks: 0, .. } => return,
        Event::Measuring {
            benchmarks,
            same: 0,
        } => {
            format!("Measuring {}", text::count(benchmarks, "benchmark"))
        }
        Event::Measuring { benchmarks, same } => {
            format!(
                "Measuring {}; no change is within reach of {same} more",
                text::count(benchmarks, "benchmark")
            )
        }
        Event::Shuffling(id) => {
            format!("Trying other layouts for {id}, whose work may be the same")
        }
        Event::RunningInFull(count) => {
            format!("Running {} at full length", text::count(count, "benchmark"))
        }
        Event::Explaining(count) => format!(
            "The verdicts are final. Looking for the causes in {}",
            text::count(count, "benchmark")
        ),
        Event::Verdict(finding) => {
            let row = row(finding, variant);
            let [verdict, name, _, _, change, interval, _] = row.cells();
            let detail = match row.ratio {
                Some(_)
                    if row.pairs > 0 && row.outcome == Outcome::Pass
                        || is_about_threshold(finding) =>
                {
                    format!(
                        "{change} ({interval}) in {}",
                        text::count(row.pairs, "pair")
                    )
                }
                _ => row.reasons.first().cloned().unwrap_or_default(),
            };
            format!("{verdict:>12}  {name}: {detail}")
        }
    }))
}

fn is_about_threshold(finding: &Finding) -> bool {
    matches!(
        finding.reasons().next(),
        Some(Reason::OverThreshold { .. } | Reason::Undecided { .. })
    )
}

fn row(finding: &Finding, variant: Option<&String>) -> Row {
    let reasons = finding.reasons().flat_map(reasons::lines).collect();
    Row {
        variant: variant.cloned(),
        reasons,
        ..finding.row.clone()
    }
}

/// Adds one variant's results, in words.
pub(crate) fn add_results(all: &mut Comparison, results: &Results, variant: Option<&String>) {
    let rows: Vec<_> = results
        .findings
        .iter()
        .map(|finding| row(finding, variant))
        .collect();
    let has_result = rows.iter().any(Row::has_result);
    let is_head_broken = results
        .failures
        .iter()
        .any(|failure| failure.side == Side::Head);
    let verdict = match rows.iter().map(|row| row.outcome).min() {
        _ if is_head_broken => Outcome::Fail,
        Some(worst) if has_result => worst,
        worst if results.stop.is_some() => worst.unwrap_or_default().min(Outcome::Inconclusive),
        _ => Outcome::Fail,
    };
    all.verdict = all.verdict.min(verdict);
    all.may_hide_regression |= results.may_hide_regression();
    all.partial |= results.stop.is_some();
    all.benchmarks.extend(rows);
    all.benchmarks.sort_by_key(|row| (row.outcome, row.verdict));

    let place = variant.map_or(String::new(), |name| format!("in the variant {name}: "));
    all.failures.extend(results.failures.iter().map(
        |BuildFailure {
             side,
             target,
             fault,
         }| SideFailure {
            side: *side,
            stage: fault.stage.name().to_owned(),
            target: target.clone(),
            message: format!("{place}{}", fault.message),
        },
    ));
    add_new(
        &mut all.differences,
        results.context.iter().map(reasons::context),
    );
    add_new(
        &mut all.warnings,
        results.warnings.iter().map(warnings::words),
    );
    add_new(&mut all.warnings, what_is_left(results, variant));
}

fn what_is_left(results: &Results, variant: Option<&String>) -> Option<String> {
    let is_open = |finding: &&Finding| {
        finding.reasons().any(|reason| {
            matches!(
                reason,
                Reason::Unfinished { .. } | Reason::SeparationCutShort(_)
            )
        })
    };
    let mut open: Vec<_> = results
        .findings
        .iter()
        .filter(is_open)
        .map(|finding| &finding.row.benchmark)
        .collect();
    open.sort();
    open.dedup();
    let left = match open.len() {
        0 if results.findings.is_empty() => "before the builds were ready".to_owned(),
        0 => "during the last checks".to_owned(),
        count => format!("with {} left to settle", text::count(count, "benchmark")),
    };
    let place = variant.map_or(String::new(), |name| format!(" in the variant {name}"));
    Some(format!(
        "{}{place} {left}; the same command goes on from there",
        reasons::stopped(results.stop?)
    ))
}

fn add_new(known: &mut Vec<String>, lines: impl IntoIterator<Item = String>) {
    for line in lines {
        if !known.contains(&line) {
            known.push(line);
        }
    }
}
