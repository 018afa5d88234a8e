//! A comparison for the terminal. The worst comes last, where the eye is when it ends.

use model::{Comparison, Pair, Row, Verdict, text};

use super::printable;
use super::table::table;

/// More benchmarks that were not measured than these are only counted.
const MOST_SKIPPED_ROWS: usize = 8;

pub(super) fn text(comparison: &Comparison) -> String {
    let Pair { old, new } = comparison.sides();
    let mut lines = vec![format!("Base: {old}"), format!("Head: {new}")];
    lines.extend(
        comparison
            .differences
            .iter()
            .map(|difference| format!("  {difference}")),
    );
    let mut table = table(Row::HEADINGS, 2..);
    let is_skipped =
        |row: &&Row| row.verdict == Verdict::Unchanged && row.pairs == 0 && row.reasons.len() == 1;
    let (mut skipped, mut shown): (Vec<_>, Vec<_>) =
        comparison.benchmarks.iter().partition(is_skipped);
    if skipped.len() <= MOST_SKIPPED_ROWS {
        (skipped, shown) = (Vec::new(), comparison.benchmarks.iter().collect());
    }
    skipped.sort_by_key(|row| &row.reasons);
    for alike in skipped.chunk_by(|a, b| a.reasons == b.reasons) {
        lines.extend([
            String::new(),
            format!("Each of {}", text::count(alike.len(), "benchmark")),
        ]);
        lines.push(format!("  {}", alike[0].reasons[0]));
    }
    for row in shown.into_iter().rev() {
        lines.extend([String::new(), row.name()]);
        lines.extend(row.reasons.iter().map(|reason| format!("  {reason}")));
        for code in &row.explanation.disassembly {
            lines.push(String::new());
            lines.extend(code.text().iter().map(|line| format!("  {line}")));
        }
        table.add_row(row.cells().map(|cell| printable(&text::abridged(&cell))));
    }
    if !table.is_empty() {
        lines.push(String::new());
        lines.extend(table.trim_fmt().lines().map(String::from));
    }
    for blamed in comparison.blamed().iter().rev() {
        lines.push(String::new());
        lines.extend(text::blamed(blamed));
    }
    for failure in &comparison.failures {
        lines.extend([String::new(), failure.title()]);
        lines.extend(failure.message.lines().map(|line| format!("  {line}")));
    }
    lines.push(String::new());
    lines.extend(
        comparison
            .warnings
            .iter()
            .map(|warning| format!("warning: {warning}")),
    );
    lines.extend(comparison.skipped());
    lines.extend([
        format!("Reproduce: {}", comparison.reproduce),
        comparison.headline(),
    ]);
    lines.iter().map(|line| printable(line) + "\n").collect()
}
