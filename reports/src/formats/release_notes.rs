//! What changed between two commits, as Markdown for release notes.

use std::io::{self, Write};

use model::{Between, BetweenRow, Verdict, text};

use super::markup::{folded, span};

pub(super) fn write(between: &Between, to: &mut dyn Write) -> io::Result<()> {
    let [old, new] = [&between.from, &between.to].map(|commit| span(commit.name()));
    writeln!(to, "### Performance from {old} to {new}\n")?;
    for (testbed, headline) in between.headlines() {
        let testbed = testbed.map_or(String::new(), |name| format!("On {}: ", span(name)));
        writeln!(to, "{testbed}{headline}.\n")?;
    }
    let rows = between.benchmarks.iter();
    let (unchanged, others): (Vec<_>, Vec<_>) =
        rows.partition(|row| row.movement.verdict == Verdict::Unchanged);
    write!(to, "{}", table(between, &others))?;
    for cause in &between.causes {
        let moved = text::listed(cause.moved.iter().map(|one| span(one)));
        let [place, title] = [cause.place(), cause.title()].map(|text| span(&text));
        writeln!(to, "- {place} {title} moved {moved}")?;
        for culprit in &cause.culprits {
            writeln!(to, "  - {}", span(&culprit.heading()))?;
        }
    }
    if !unchanged.is_empty() {
        let summary = format!("{} unchanged", unchanged.len());
        write!(to, "\n{}", folded(&summary, &table(between, &unchanged)))?;
    }
    Ok(())
}

fn table(between: &Between, rows: &[&BetweenRow]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let line = |row: &&BetweenRow| {
        let [verdict, rest @ ..] = between.cells(row);
        format!(
            "| {verdict} | {} |\n",
            rest.map(|cell| span(&cell)).join(" | ")
        )
    };
    format!(
        "| {} |\n|---|---|--:|--:|--:|---|---|\n{}\n",
        Between::HEADINGS.join(" | "),
        rows.iter().map(line).collect::<String>()
    )
}
