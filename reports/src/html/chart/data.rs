//! A chart's numbers, as `assets/chart.js` reads them. A long history has millions, so
//! they are short.

use std::io;
use std::ops::Range;

use model::Commit;
use model::text::{self, rounded, unit_names};
use serde::Serialize;
use serde_json::Number;

use super::{Chart, Dot, Pin, Plot, Trace};
use crate::formats::json;
use crate::html::site::{Site, day};

#[derive(Serialize)]
pub(super) struct Data<'a> {
    units: Vec<String>,
    stacked: bool,
    exact: bool,
    limit: Option<f64>,
    span: Span,
    traces: Vec<Numbers<'a>>,
    pins: &'a [Pin],
}

/// The places on the axis that a chart covers.
#[derive(Serialize)]
struct Span {
    first: usize,
    last: usize,
}

#[derive(Serialize)]
struct Numbers<'a> {
    label: &'a str,
    /// Each dot's place, less that of the dot before. The ones at its end are left out.
    steps: Vec<usize>,
    values: Vec<Option<Number>>,
    /// In percent.
    margins: Option<Vec<Option<Number>>>,
    raw: Option<Vec<Option<Number>>>,
    /// The places where the line breaks.
    apart: Vec<usize>,
}

/// The script reads a list: short hash, subject, date, page and tags.
#[derive(Serialize)]
pub(in crate::html) struct ScriptCommit<'a>(
    &'a str,
    String,
    &'a str,
    Option<&'a str>,
    &'a [String],
);

impl<'a> ScriptCommit<'a> {
    pub(in crate::html) fn of(site: &'a Site, commit: &'a Commit) -> Self {
        Self(
            text::short(&commit.commit),
            text::shortened(&commit.subject, 100),
            day(commit),
            site.place(&commit.commit).map(|place| &*place.file),
            &commit.tags,
        )
    }
}

/// The axis that all charts share.
pub(in crate::html) fn commits_script(site: &Site) -> io::Result<String> {
    let commits = site.axis.iter().map(|one| ScriptCommit::of(site, one));
    let commits = json::for_script(&commits.collect::<Vec<_>>())?;
    Ok(format!("benchtrail.commits = {commits};\n"))
}

pub(in crate::html) fn script(charts: &[Chart]) -> io::Result<String> {
    let line = |chart: &Chart| {
        let id = json::for_script(&chart.view.id)?;
        Ok(format!("benchtrail.charts[{id}] = {};\n", chart.data))
    };
    charts.iter().map(line).collect()
}

pub(super) fn of(plot: &Plot, span: Range<usize>) -> Data<'_> {
    let digits = if plot.is_exact { 15 } else { 5 };
    Data {
        units: unit_names(&plot.unit),
        stacked: plot.is_stacked,
        exact: plot.is_exact,
        limit: plot.limit,
        span: Span {
            first: span.start,
            last: span.end - 1,
        },
        traces: plot
            .traces
            .iter()
            .map(|trace| numbers(trace, digits))
            .collect(),
        pins: &plot.pins,
    }
}

fn numbers(trace: &Trace, digits: i32) -> Numbers<'_> {
    let dots = || trace.dots.iter();
    let list = |of: fn(&Dot) -> f64, digits| {
        dots()
            .map(|dot| compact_number(rounded(of(dot), digits)))
            .collect()
    };
    let has_interval = dots().any(|dot| dot.interval[0] < dot.interval[1]);
    let steps = dots().scan(0, |before, dot| {
        Some(dot.x - std::mem::replace(before, dot.x))
    });
    let mut steps: Vec<_> = steps.collect();
    while steps.pop_if(|step| *step == 1).is_some() {}
    Numbers {
        label: &trace.label,
        steps,
        values: list(|dot| dot.value, digits),
        margins: has_interval.then(|| list(|dot| (dot.interval[1] / dot.value - 1.0) * 100.0, 2)),
        raw: has_raw(trace).then(|| list(|dot| dot.raw, 4)),
        apart: dots()
            .filter(|dot| dot.starts_segment)
            .map(|dot| dot.x)
            .collect(),
    }
}

pub(super) fn has_raw(trace: &Trace) -> bool {
    trace.dots.iter().any(|dot| dot.raw != dot.value)
}

pub(in crate::html) fn compact_number(value: f64) -> Option<Number> {
    let whole = value as i64;
    if whole as f64 == value && value.abs() < 1e15 {
        Some(whole.into())
    } else {
        Number::from_f64(value)
    }
}
