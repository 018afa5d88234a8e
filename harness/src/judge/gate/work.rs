//! Tells the regressions that more instructions explain from those that may be layout.

use std::collections::HashSet;

use anyhow::Result;
use model::{BenchmarkId, Pair, Row, TIME, Verdict};
use statistics::{LARGEST_LAYOUT_MOVE, unexplained_by_work};

use super::quota::Quota;
use super::results::Compared;
use super::{Finding, Results};
use crate::judge::engine::Engine;
use crate::measure::Count;

/// Misplaced, a tight loop takes two cycles for one. A larger move is not worth counting, nor
/// the two builds that other layouts take.
const BEYOND_LAYOUT: f64 = 2.5;

/// Counts the instructions of the worst regressions that are not yet `done`. It returns
/// those that more work doesn't explain.
pub(super) fn count(
    engine: &Engine,
    results: &Results,
    done: &mut HashSet<String>,
) -> Result<Vec<BenchmarkId>> {
    let is_open = |Finding { row, is_check, .. }: &&Finding| {
        !is_check
            && row.metric == TIME
            && row.verdict == Verdict::Regressed
            && !done.contains(&row.benchmark)
    };
    let mut rows: Vec<_> = results
        .findings
        .iter()
        .filter(is_open)
        .map(|one| &one.row)
        .collect();
    let size = |row: &Row| row.ratio.unwrap_or(1.0);
    rows.sort_by(|a, b| size(b).total_cmp(&size(a)));
    let (mut quota, mut unexplained) = (Quota::default(), Vec::new());
    for row in rows {
        let Some(Compared {
            sides: Pair { old, new },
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
