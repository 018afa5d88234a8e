//! Says where the work went, for each time that moved.

use std::collections::HashSet;

use anyhow::Result;
use benchtrail_reports::{Row, TIME, Unexplained, Verdict};

use super::results::Compared;
use super::{Finding, Reason, Results};
use crate::analysis::unexplained_by_work;
use crate::engine::Engine;
use crate::ids::BenchmarkId;
use crate::measure::{Count, Quota};

/// Without a count, a move up to this size may be due to layout.
const LARGEST_LAYOUT_MOVE: f64 = 1.25;

/// Counts the instructions of those that moved most and are not yet `done`, regressions
/// first. It returns the regressions that more work doesn't explain.
pub(super) fn count(
    engine: &Engine,
    Results {
        findings, compared, ..
    }: &mut Results,
    done: &mut HashSet<String>,
) -> Result<Vec<BenchmarkId>> {
    let moved = [Verdict::Regressed, Verdict::Accepted, Verdict::Improved];
    let has_moved = |one: &&mut Finding| {
        let Finding { row, is_check, .. } = one;
        !is_check
            && row.metric == TIME
            && moved.contains(&row.verdict)
            && !done.contains(&row.benchmark)
    };
    let mut findings: Vec<_> = findings.iter_mut().filter(has_moved).collect();
    let size = |row: &Row| row.ratio.map_or(0.0, |ratio| ratio.ln().abs());
    findings.sort_by(|a, b| {
        a.row
            .verdict
            .cmp(&b.row.verdict)
            .then(size(&b.row).total_cmp(&size(&a.row)))
    });
    let (mut quota, mut unexplained) = (Quota::default(), Vec::new());
    for Finding { row, notes, .. } in findings
        .into_iter()
        .filter(|one| quota.take(&one.row.reaches))
    {
        let Some(Compared {
            sides: [old, new], ..
        }) = compared.get(&*row.benchmark)
        else {
            continue;
        };
        done.insert(row.benchmark.clone());
        let may_be_layout = match engine.count(old, new)? {
            Count::Found(counts) => {
                row.instructions = Some(counts);
                unexplained_in(row).is_some()
            }
            Count::Missing(why) => {
                notes.push(Reason::Uncounted(why));
                row.ratio.is_some_and(|ratio| ratio < LARGEST_LAYOUT_MOVE)
            }
            Count::NotWanted => false,
        };
        if may_be_layout && row.verdict == Verdict::Regressed && !new.build().is_command() {
            unexplained.push(new.id().clone());
        }
    }
    Ok(unexplained)
}

fn unexplained_in(row: &Row) -> Option<Unexplained> {
    unexplained_by_work([row.base?, row.head?], row.instructions.as_ref()?)
}

/// Puts a row's counts among its reasons.
pub(super) fn describe(Finding { row, notes, .. }: &mut Finding) {
    let has_tried_layouts = notes.iter().any(|note| {
        matches!(
            note,
            Reason::InAllLayouts { .. } | Reason::OnlyInOneLayout { .. }
        )
    });
    notes.extend(row.instructions.clone().map(Reason::Instructions));
    notes.extend(
        unexplained_in(row)
            .filter(|_| !has_tried_layouts)
            .map(Reason::Unexplained),
    );
}
