//! Points as CSV.

use std::io::{self, Write};

use crate::Series;

pub fn write_csv<'a>(all: impl IntoIterator<Item = &'a Series>, to: impl Write) -> io::Result<()> {
    let mut rows = csv::Writer::from_writer(to);
    rows.write_record([
        "commit",
        "benchmark",
        "value",
        "metric",
        "unit",
        "low",
        "high",
        "better",
        "testbed",
    ])?;
    for series in all {
        let [benchmark, metric, unit, testbed] =
            [&series.benchmark, &series.metric, &series.unit, &series.testbed].map(|text| inert(text));
        for point in &series.points {
            // An estimate's digits past the sixth are noise, and would be a third of the file.
            let shown =
                |value| if point.pairs > 0 && point.value != point.raw { rounded(value, 6) } else { value };
            let [value, low, high] = [point.value, point.interval[0], point.interval[1]].map(shown);
            rows.serialize((
                inert(&point.commit),
                &benchmark,
                value,
                &metric,
                &unit,
                low,
                high,
                series.better,
                &testbed,
            ))?;
        }
    }
    rows.flush()
}

/// To so many significant digits.
pub(crate) fn rounded(value: f64, digits: i32) -> f64 {
    let decimals = digits - 1 - value.abs().log10().floor().clamp(-300.0, 300.0) as i32;
    let factor = 10_f64.powi(decimals.abs());
    let rounded =
        if decimals >= 0 { (value * factor).round() / factor } else { (value / factor).round() * factor };
    if rounded.is_finite() { rounded } else { value }
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe leads.
fn inert(text: &str) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.to_owned() }
}
