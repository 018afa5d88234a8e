//! Says where the work went, for each time that moved.

use anyhow::Result;
use benchtrail_reports::{Row, TIME, Verdict, text};

use super::Gate;
use crate::analysis::unexplained_by_work;
use crate::measure::{Counter, MOST_EXPLAINED, Pairing};

impl Gate<'_> {
    /// Counts the instructions of those that moved most, regressions first.
    pub(super) fn count_work(&self, mut rows: Vec<(&mut Row, &Pairing)>) -> Result<()> {
        let moved = [Verdict::Regressed, Verdict::Accepted, Verdict::Improved];
        rows.retain(|(row, _)| row.metric == TIME && moved.contains(&row.verdict));
        let size = |row: &Row| row.ratio.map_or(0.0, |ratio| ratio.ln().abs());
        rows.sort_by(|(a, _), (b, _)| a.verdict.cmp(&b.verdict).then(size(b).total_cmp(&size(a))));
        for (row, Pairing { candidate, reference, .. }) in rows.into_iter().take(MOST_EXPLAINED) {
            let Some(reference) = reference else { continue };
            self.status.passing(&format!("counting the instructions of {}", row.benchmark));
            match Counter::new(self.settings).compare(&reference.benchmark, &candidate.benchmark)? {
                Ok(counts) => row.instructions = Some(counts),
                Err(note) => row.reasons.extend(note),
            }
        }
        Ok(())
    }
}

/// Puts a row's counts among its reasons.
pub(super) fn describe(row: &mut Row) {
    if let (Some(counts), Some(base), Some(head)) = (&row.instructions, row.base, row.head) {
        row.reasons
            .extend(text::instructions(counts).into_iter().chain(unexplained_by_work([base, head], counts)));
    }
}
