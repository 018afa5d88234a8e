//! A comparison as GitHub's workflow commands.

use crate::{Comparison, Outcome, Row, Side, word};

/// GitHub shows no more of one level in a step.
const MOST: usize = 10;

pub fn annotations(comparison: &Comparison) -> String {
    let of = |side, outcome| {
        let failures = comparison
            .failures
            .iter()
            .filter(move |failure| failure.side == side);
        let rows = comparison
            .benchmarks
            .iter()
            .filter(move |row| outcome == shown_as(row));
        let rows = rows.map(|row| {
            (
                format!("{}: {}", word(row.verdict), row.name()),
                row.reasons.join("\n"),
            )
        });
        failures
            .map(|failure| (failure.title(), failure.message.clone()))
            .chain(rows)
    };
    let warnings = comparison
        .warnings
        .iter()
        .map(|warning| ("benchtrail".to_owned(), warning.clone()));
    let errors = of(Side::Head, Outcome::Fail)
        .take(MOST)
        .map(|annotation| command("error", annotation));
    errors
        .chain(
            warnings
                .chain(of(Side::Base, Outcome::Inconclusive))
                .take(MOST)
                .map(|annotation| command("warning", annotation)),
        )
        .collect()
}

/// A probable regression must not be lost among the warnings.
fn shown_as(row: &Row) -> Outcome {
    match row.probably_regressed {
        true => Outcome::Fail,
        false => row.outcome,
    }
}

fn command(level: &str, (title, message): (String, String)) -> String {
    let escape = |text: &str| {
        text.replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
    };
    format!(
        "::{level} title={}::{}\n",
        escape(&title).replace(':', "%3A").replace(',', "%2C"),
        escape(&message)
    )
}
