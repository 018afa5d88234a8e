//! Tells the regressions that more instructions explain from those that may be layout.

use std::cmp::Ordering;
use std::collections::HashSet;

use anyhow::Result;
use model::{BenchmarkId, Pair, Row, TIME, Verdict};
use statistics::{LARGEST_LAYOUT_MOVE, unexplained_by_work};

use super::quota::Quota;
use super::results::Compared;
use super::{Finding, Gate, Reason, Results};
use crate::judge::engine::Engine;
use crate::judge::explain::Subject;
use crate::measure::Count;

/// Misplaced, a tight loop takes two cycles for one. A larger move is not worth counting, nor
/// the two builds that other layouts take.
const BEYOND_LAYOUT: f64 = 2.5;

/// Counts the instructions of the worst regressions that are not yet `done`, or in a walk of the
/// largest moves either way. It returns those that other work doesn't explain.
pub(super) fn count(
    Gate {
        engine, precision, ..
    }: &Gate,
    results: &Results,
    done: &mut HashSet<String>,
) -> Result<Vec<BenchmarkId>> {
    let size = |row: &Row| row.ratio.map_or(1.0, |ratio| ratio.max(1.0 / ratio));
    let is_step = |row: &Row| {
        row.verdict != Verdict::Redefined
            && row.interval.is_some_and(Subject::moves_by)
            && precision.is_some_and(|one| size(row) >= 1.0 + one.smallest)
    };
    let is_open = |Finding { row, is_check, .. }: &&Finding| {
        !is_check
            && row.metric == TIME
            && (row.verdict == Verdict::Regressed || is_step(row))
            && !done.contains(&row.benchmark)
    };
    let mut rows: Vec<_> = results
        .findings
        .iter()
        .filter(is_open)
        .map(|one| &one.row)
        .collect();
    rows.sort_by(|a, b| size(b).total_cmp(&size(a)));
    let (mut quota, mut unexplained) = (Quota::default(), Vec::new());
    for row in rows {
        let Some(Compared {
            sides: Pair { old, new },
            // Other layouts get only quick rounds, which didn't show this regression.
            is_overruled: false,
            ..
        }) = results.compared.get(&*row.benchmark)
        else {
            continue;
        };
        if new.build().is_command() || size(row) > BEYOND_LAYOUT || !quota.take(&row.reaches) {
            continue;
        }

        done.insert(row.benchmark.clone());
        let may_be_layout = match (
            engine.count(old, new)?,
            Pair::new(row.base, row.head).transpose(),
        ) {
            (Count::Found(counts), Some(times)) => unexplained_by_work(times, counts).is_some(),
            (Count::NotWanted, _) => false,
            _ => size(row) < LARGEST_LAYOUT_MOVE,
        };
        unexplained.extend(may_be_layout.then(|| new.id().clone()));
    }
    Ok(unexplained)
}

/// Says of the first few undecided times whether their instructions moved, which noise can't hide.
pub(super) fn count_undecided(engine: &Engine, results: &mut Results) -> Result<()> {
    let is_undecided = |one: &&mut Finding| {
        one.row.metric == TIME
            && !one.row.probably_regressed
            && matches!(one.reason, Some(Reason::Undecided { .. }))
    };
    let mut undecided = Vec::from_iter(results.findings.iter_mut().filter(is_undecided));
    undecided.sort_by(|a, b| {
        b.row
            .ratio
            .partial_cmp(&a.row.ratio)
            .unwrap_or(Ordering::Equal)
    });
    let mut quota = Quota::default();
    for Finding { row, notes, .. } in undecided {
        if let Some(Compared { sides, .. }) = results.compared.get(&*row.benchmark)
            && !sides.new.build().is_command()
            && quota.take(&row.reaches)
            && let Count::Found(counts) = engine.count(&sides.old, &sides.new)?
        {
            notes.push(Reason::Instructions(counts));
        }
    }
    Ok(())
}
