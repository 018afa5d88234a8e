//! A comparison as GitHub's Markdown.
//!
//! It may come from a fork's artifact. So all of its text goes in code spans and
//! blocks, where nothing is markup, a link or a mention.

use std::io::{self, Write};

use model::{Blamed, Comparison, Outcome, Pair, Row, Verdict, text};

use super::markup::{block, cut, fenced, folded, span};

/// The table has the benchmarks of any others.
const MOST_CULPRITS: usize = 10;

pub(super) fn write(comparison: &Comparison, to: &mut dyn Write) -> io::Result<()> {
    to.write_all(markdown(comparison, usize::MAX).as_bytes())
}

/// At most `most` bytes. What doesn't fit is left out from the harmless end, and counted.
pub fn markdown(comparison: &Comparison, most: usize) -> String {
    let mut shown = comparison
        .benchmarks
        .len()
        .max(comparison.failures.len())
        .max(comparison.warnings.len());
    loop {
        let page = page(comparison, shown);
        if page.len() <= most || shown == 0 {
            return page;
        }
        shown = (shown - 1).min((shown as f64 * most as f64 / page.len() as f64 * 1.1) as usize);
    }
}

/// With the first `shown` of each list.
fn page(comparison: &Comparison, shown: usize) -> String {
    let Pair {
        old: base,
        new: head,
    } = comparison.sides().map(|side| span(&side));
    let mut page = format!(
        "### {} benchtrail · {}\n\nBase {base}, head {head}.\n\n",
        sign(comparison.verdict),
        comparison.headline()
    );
    page.extend(comparison.skipped().map(|line| line + "\n\n"));
    for failure in comparison.failures.iter().take(shown) {
        page += &format!(
            "{}\n\n{}",
            span(&failure.title()),
            block(&cut(&failure.message))
        );
    }
    for warning in comparison.warnings.iter().take(shown) {
        page += &format!("> ⚠️ {}\n\n", span(warning));
    }

    for blamed in comparison.blamed().iter().take(shown.min(MOST_CULPRITS)) {
        page += &culprit(blamed);
    }

    let rows = &comparison.benchmarks[..shown.min(comparison.benchmarks.len())];
    let (unchanged, notable): (Vec<_>, Vec<_>) = rows
        .iter()
        .partition(|row| row.verdict == Verdict::Unchanged);
    page += &rows_with_reasons(&notable);
    if !unchanged.is_empty() {
        page += &folded(
            &format!("{} unchanged", unchanged.len()),
            &rows_with_reasons(&unchanged),
        );
    }
    let lengths = [
        comparison.benchmarks.len(),
        comparison.failures.len(),
        comparison.warnings.len(),
    ];
    let left_out: usize = lengths
        .iter()
        .map(|length| length.saturating_sub(shown))
        .sum();
    if left_out > 0 {
        page += &format!(
            "{left_out} more did not fit; the worst are above, and the JSON holds all.\n\n"
        );
    }
    if !comparison.differences.is_empty() {
        page += &folded(
            "What else differs",
            &block(&cut(&comparison.differences.join("\n"))),
        );
    }
    page + "To reproduce it:\n\n" + &block(&cut(&comparison.reproduce))
}

fn culprit(blamed: &Blamed<String>) -> String {
    let lines = |lines: Vec<String>| {
        let lines: Vec<_> = lines.iter().map(|line| text::printable(line)).collect();
        cut(&lines.join("\n"))
    };
    let (culprit, notes) = (blamed.culprit(), blamed.notes());
    let lead = match culprit.is_weak() {
        true => "Possible cause, on weak evidence",
        false => "Cause",
    };
    let mut part = format!("**{lead}:** {}\n\n", span(&culprit.title()));
    if !culprit.diff.is_empty() {
        let diff = culprit
            .diff
            .iter()
            .map(|one| format!("{} {}", one.sign, one.text));
        part += &fenced("diff", &lines(diff.collect()));
    }
    let moved = format!("it moved {}", text::listed(blamed.moved.iter()));
    part + &block(&lines([notes, vec![moved]].concat()))
}

fn sign(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Fail => "❌",
        Outcome::Inconclusive => "❔",
        Outcome::Pass => "✅",
    }
}

fn rows_with_reasons(rows: &[&Row]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let mut table = format!(
        "| {} |\n|---|---|--:|--:|--:|---|--:|\n",
        Row::HEADINGS.join(" | ")
    );
    let mut reasons = String::new();
    for row in rows {
        let [verdict, name, base, head, rest @ ..] = row.cells();
        let [name, base, head] = [name, base, head].map(|cell| span(&cell));
        table += &format!(
            "| {} {verdict} | {name} | {base} | {head} | {} |\n",
            sign(row.outcome),
            rest.join(" | ")
        );
        reasons += &format!("{}\n", cut(&text::printable(&row.name())));
        reasons.extend(
            row.reasons
                .iter()
                .take(20)
                .map(|reason| format!("  {}\n", cut(&text::printable(reason)))),
        );
    }
    format!("{table}\n{}", block(reasons.trim_end()))
}
