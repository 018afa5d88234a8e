//! A comparison as GitHub's workflow commands.

use model::{Blamed, Comparison, Culprit, Outcome, Row, Side, text, word};

/// GitHub shows no more of one level in a step.
const MOST: usize = 10;

struct Annotation<'a> {
    title: String,
    message: String,
    /// It sits on this one's line.
    culprit: Option<&'a Culprit>,
}

impl Annotation<'_> {
    fn new(title: String, message: String) -> Self {
        Self {
            title,
            message,
            culprit: None,
        }
    }
}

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
        let blamed = Blamed::group(rows.clone().map(|row| (row, &row.explanation)));
        let others = rows.filter(|row| row.explanation.culprits.is_empty());
        failures
            .map(|failure| Annotation::new(failure.title(), failure.message.clone()))
            .chain(blamed.into_iter().map(of_culprit))
            .chain(others.map(of_row))
    };
    let warnings = comparison.warnings.iter();
    let warnings =
        warnings.map(|warning| Annotation::new("benchtrail".to_owned(), warning.clone()));
    let errors = of(Side::Head, Outcome::Fail).take(MOST);
    let warnings = warnings
        .chain(of(Side::Base, Outcome::Inconclusive))
        .take(MOST);
    (errors.map(|one| command("error", one)))
        .chain(warnings.map(|one| command("warning", one)))
        .collect()
}

fn of_row(row: &Row) -> Annotation<'_> {
    let title = format!("{}: {}", word(row.verdict), row.name());
    Annotation::new(title, row.reasons.join("\n"))
}

/// One for all its rows, with the reasons of the worst.
fn of_culprit<'a>(blamed: Blamed<'a, &'a Row>) -> Annotation<'a> {
    let mut annotation = of_row(blamed.moved[0]);
    let mut lines = [
        vec![blamed.title()],
        blamed.notes(),
        vec![annotation.message],
    ]
    .concat();
    if let [_, others @ ..] = &*blamed.moved
        && !others.is_empty()
    {
        annotation.title += &format!(" and {} more", others.len());
        let others = others.iter().map(|row| row.with_change());
        lines.push(format!("it also moved {}", text::listed(others)));
    }
    Annotation {
        title: annotation.title,
        message: lines.join("\n"),
        culprit: Some(blamed.culprit()),
    }
}

/// A probable regression must not be lost among the warnings.
fn shown_as(row: &Row) -> Outcome {
    match row.probably_regressed {
        true => Outcome::Fail,
        false => row.outcome,
    }
}

fn command(
    level: &str,
    Annotation {
        title,
        message,
        culprit,
    }: Annotation,
) -> String {
    let escape = |text: &str| {
        text::printable_lines(text)
            .replace('%', "%25")
            .replace('\n', "%0A")
    };
    let property = |text: &str| escape(text).replace(':', "%3A").replace(',', "%2C");
    let place = culprit.and_then(|culprit| culprit.file.as_ref().zip(culprit.line));
    let place = place.map_or(String::new(), |(file, line)| {
        format!("file={},line={line},", property(file))
    });
    format!(
        "::{level} {place}title={}::{}\n",
        property(&title),
        escape(&message)
    )
}
