//! Says where the work went, for each time that moved.

use anyhow::Result;
use benchtrail_reports::{Row, TIME, Verdict};

use super::{Finding, Reason, Results};
use crate::analysis::unexplained_by_work;
use crate::engine::Engine;
use crate::measure::{Count, Quota};

/// Counts the instructions of those that moved most, regressions first.
pub(super) fn count(
    engine: &Engine,
    Results {
        findings, compared, ..
    }: &mut Results,
) -> Result<()> {
    let moved = [Verdict::Regressed, Verdict::Accepted, Verdict::Improved];
    let has_moved = |one: &&mut Finding| {
        !one.is_check && one.row.metric == TIME && moved.contains(&one.row.verdict)
    };
    let mut findings: Vec<_> = findings.iter_mut().filter(has_moved).collect();
    let size = |row: &Row| row.ratio.map_or(0.0, |ratio| ratio.ln().abs());
    findings.sort_by(|a, b| {
        a.row
            .verdict
            .cmp(&b.row.verdict)
            .then(size(&b.row).total_cmp(&size(&a.row)))
    });
    let mut quota = Quota::default();
    for finding in findings
        .into_iter()
        .filter(|one| quota.take(&one.row.reaches))
    {
        let Some([old, new]) = compared.get(&*finding.row.benchmark) else {
            continue;
        };
        match engine.count(old, new)? {
            Count::Found(counts) => finding.row.instructions = Some(counts),
            Count::Missing(why) => finding.notes.push(Reason::Uncounted(why)),
            Count::NotWanted => {}
        }
    }
    Ok(())
}

/// Puts a row's counts among its reasons.
pub(super) fn describe(Finding { row, notes, .. }: &mut Finding) {
    if let (Some(counts), Some(base), Some(head)) = (&row.instructions, row.base, row.head) {
        notes.push(Reason::Instructions(counts.clone()));
        notes.extend(unexplained_by_work([base, head], counts).map(Reason::Unexplained));
    }
}
