//! Points as CSV.

use std::io::{self, Write};

use model::text::{printable, rounded};
use model::{Commit, Point, Report, Series};

const COLUMNS: [&str; 9] = [
    "commit",
    "benchmark",
    "value",
    "metric",
    "unit",
    "low",
    "high",
    "better",
    "testbed",
];

/// What a page's download has after those.
const OF_COMMIT: [&str; 3] = ["date", "subject", "tags"];

type Describe<'a> = &'a dyn Fn(&str) -> Option<&'a Commit>;

pub(super) fn write(report: &Report, to: &mut dyn Write) -> io::Result<()> {
    let all = report.series.iter();
    write_points(all.map(|series| (series, &series.points[..])), None, to)
}

pub(crate) fn write_points<'a>(
    all: impl Iterator<Item = (&'a Series, &'a [Point])>,
    describe: Option<Describe>,
    to: impl Write,
) -> io::Result<()> {
    let mut rows = csv::Writer::from_writer(to);
    rows.write_record(
        COLUMNS
            .iter()
            .chain(OF_COMMIT.iter().filter(|_| describe.is_some())),
    )?;
    for (series, points) in all {
        let [benchmark, metric, unit, testbed] = [
            &series.benchmark,
            &series.metric,
            &series.unit,
            &series.testbed,
        ]
        .map(|text| escape_formula(text));
        for point in points {
            // An estimate's digits past the sixth are noise, and would be a third of
            // the file.
            let shown = |value| {
                if point.pairs > 0 && point.value != point.raw {
                    rounded(value, 6)
                } else {
                    value
                }
            };
            let [value, low, high] = [point.value, point.interval[0], point.interval[1]].map(shown);
            let of_commit = describe.map_or(Vec::new(), |describe| {
                let Commit {
                    date,
                    subject,
                    tags,
                    ..
                } = describe(&point.commit).cloned().unwrap_or_default();
                [date, subject, tags.join(" ")]
                    .map(|text| escape_formula(&text))
                    .into()
            });
            rows.serialize((
                escape_formula(&point.commit),
                &benchmark,
                value,
                &metric,
                &unit,
                low,
                high,
                series.better,
                &testbed,
                of_commit,
            ))
            .map_err(of_writer)?;
        }
    }
    rows.flush()
}

/// With its kind, since a closed pipe is no fault.
fn of_writer(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe leads.
fn escape_formula(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{text}")
    } else {
        text
    }
}
