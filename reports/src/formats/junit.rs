//! A comparison as JUnit XML, which most CI systems show as tests.

use std::io::{self, Write};

use minijinja::Environment;
use minijinja::value::Serde;
use model::{Blamed, Comparison, Outcome, Row, Side, text, word};
use serde::Serialize;

const TEMPLATE: &str = include_str!("../../templates/junit.xml");

#[derive(Serialize)]
struct Suite {
    cases: Vec<Case>,
}

#[derive(Default, Serialize)]
struct Case {
    /// `package/target`.
    class: String,
    name: String,
    seconds: f64,
    file: Option<String>,
    /// The element that says how it did not pass.
    result: Option<&'static str>,
    message: String,
    details: String,
}

pub(super) fn write(comparison: &Comparison, to: &mut dyn Write) -> io::Result<()> {
    let failures = comparison.failures.iter().map(|failure| Case {
        class: "benchtrail".to_owned(),
        name: failure.title(),
        result: Some(if failure.side == Side::Head {
            "error"
        } else {
            "skipped"
        }),
        message: failure
            .message
            .lines()
            .next()
            .unwrap_or_default()
            .to_owned(),
        details: failure.message.clone(),
        ..Case::default()
    });
    let mut cases: Vec<_> = failures
        .chain(comparison.benchmarks.iter().map(of_row))
        .collect();
    let is_told = |result| cases.iter().any(|case| case.result == Some(result));
    // The whole gate is a case too, since CI systems take a file without any as a mistake.
    let result = match comparison.verdict {
        Outcome::Fail if !is_told("failure") && !is_told("error") => Some("error"),
        Outcome::Inconclusive if comparison.may_hide_regression => Some("error"),
        Outcome::Inconclusive => Some("skipped"),
        _ => None,
    };
    let mut details = vec![comparison.headline()];
    details.extend(
        comparison
            .warnings
            .iter()
            .map(|one| format!("warning: {one}")),
    );
    details.push(format!("Reproduce: {}", comparison.reproduce));
    cases.push(Case {
        class: "benchtrail".to_owned(),
        name: "summary".to_owned(),
        result,
        message: comparison.headline(),
        details: details.join("\n"),
        ..Case::default()
    });

    // The name's extension makes minijinja escape, and XML has no way to write the rest.
    let xml = Environment::new().render_named_str("junit.xml", TEMPLATE, Serde(&Suite { cases }));
    let xml = xml.map_err(io::Error::other)?.replace("&#x2f;", "/");
    let xml = text::printable_lines(&xml).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    writeln!(to, "{xml}")
}

fn of_row(row: &Row) -> Case {
    let id = row.name();
    let slashes = row.benchmark.match_indices('/').take(2);
    let end = slashes.last().map_or(0, |(at, _)| at);
    let blamed = Blamed::group([(row.with_change(), &row.explanation)]);
    let mut details = row.reasons.clone();
    details.extend(blamed.iter().flat_map(text::blamed));
    let change = row.ratio.filter(|_| row.pairs > 0).map(text::ratio);
    Case {
        class: id[..end].to_owned(),
        name: id[end..].trim_start_matches('/').to_owned(),
        seconds: row.seconds,
        file: blamed.first().and_then(|one| one.culprit().file.clone()),
        result: match row.outcome {
            Outcome::Fail => Some("failure"),
            Outcome::Inconclusive => Some("skipped"),
            Outcome::Pass => None,
        },
        message: format!("{} {}", word(row.verdict), change.unwrap_or_default())
            .trim_end()
            .to_owned(),
        details: details.join("\n"),
    }
}
