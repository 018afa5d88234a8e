//! The report's points as CSV.

use std::io::{self, Write};

use crate::Report;

pub fn write_csv(report: &Report, to: impl Write) -> io::Result<()> {
    let mut rows = csv::Writer::from_writer(to);
    rows.write_record(["commit", "benchmark", "value", "metric", "unit", "low", "high", "testbed"])?;
    for series in &report.series {
        let [benchmark, metric, unit, testbed] =
            [&series.benchmark, &series.metric, &series.unit, &series.testbed].map(|text| inert(text));
        for point in &series.points {
            let [low, high] = point.interval;
            rows.serialize((&point.commit, &benchmark, point.value, &metric, &unit, low, high, &testbed))?;
        }
    }
    rows.flush()
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe leads.
fn inert(text: &str) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.to_owned() }
}
