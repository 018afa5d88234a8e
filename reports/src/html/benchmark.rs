//! A benchmark's page: its trend, its other metrics, and its numbers.

use std::io;

use serde_json::{Value, json};

use super::chart::{Chart, histograms};
use super::related::Group;
use super::site::{Benchmark, Site, day, newest};
use super::{changes, plots};
use crate::{Point, Series, text};

/// The CSV has all the rest.
const MOST_POINTS: usize = 100;
const MOST_CHANGES: usize = 100;
const MOST_GROUPS: usize = 4;

/// The page, and those of its charts that no other page has.
pub(super) fn page(
    site: &Site,
    benchmark: &Benchmark,
    groups: &[Group],
) -> io::Result<(Value, Vec<Chart>)> {
    let main = benchmark.main();
    let (parts, others): (Vec<&Series>, Vec<_>) = benchmark.series[1..]
        .iter()
        .partition(|series| series.whole_and_part().is_some());
    let varies = |series: &&&Series| {
        series
            .points
            .iter()
            .any(|point| point.value != newest(series).value)
    };
    let is_same_whole = |a: &&Series, b: &&Series| {
        a.unit == b.unit
            && a.whole_and_part().map(|names| names.0) == b.whole_and_part().map(|names| names.0)
    };

    let mut plots = vec![plots::trend(site, benchmark, main)];
    plots.extend(
        parts
            .chunk_by(is_same_whole)
            .map(|parts| plots::stack(site, benchmark, parts)),
    );
    plots.extend(
        others
            .iter()
            .filter(varies)
            .filter(|one| !one.is_detail())
            .map(|one| plots::trend(site, benchmark, one)),
    );
    let metrics_end = plots.len();
    plots.extend(
        benchmark
            .series
            .iter()
            .filter_map(|series| plots::percentiles(site, benchmark, series)),
    );
    let charts: Vec<_> = plots
        .into_iter()
        .map(|plot| plot.draw(site))
        .collect::<io::Result<_>>()?;

    let distribution = |series: &&Series| {
        let title = format!(
            "{} at {}",
            series.metric,
            text::short(&newest(series).commit)
        );
        histograms(&[(&title, &series.distribution)], &series.unit)
    };
    let sampled = benchmark
        .series
        .iter()
        .filter(|series| !series.distribution.is_empty());
    let shared: Vec<_> = groups
        .iter()
        .filter(|group| group.files.contains(&benchmark.file))
        .take(MOST_GROUPS)
        .collect();
    let own_script = format!("{}.js", benchmark.stem);
    let now = |series: &&Series| {
        json!([
            series.metric,
            text::quantity(newest(series).value, &series.unit)
        ])
    };
    let page = json!({
        "project": site.report.project,
        "id": main.benchmark,
        "testbed": site.testbed(&main.testbed),
        "imported": site.is_imported(main),
        "value": text::quantity(newest(main).value, &main.unit),
        "newest": site.commit(&newest(main).commit),
        "overall": (!site.is_imported(main)).then(|| text::overall(main)),
        "is_failing": site.is_failing(benchmark),
        "facts": newest(main).facts,
        "trend": charts[0].view,
        "changes": changes(site, benchmark),
        "marks": main.marks.iter().rev().take(MOST_CHANGES).map(|mark| json!([site.commit(&mark.commit), mark])).collect::<Value>(),
        "failures": changes::failures(site, benchmark.failures.iter().copied()).into_iter().take(MOST_CHANGES).collect::<Value>(),
        "groups": shared.iter().map(|group| &group.views).collect::<Vec<_>>(),
        "metrics": views(&charts[1..metrics_end]),
        "now": others.iter().map(now).collect::<Value>(),
        "distributions": sampled.map(distribution).collect::<io::Result<Value>>()?,
        "percentiles": views(&charts[metrics_end..]),
        "points": main.points.iter().rev().take(MOST_POINTS).filter_map(|point| numbers(site, main, point)).collect::<Value>(),
        "point_count": main.points.len(),
        "listed": (site.first_listed > 0).then(|| text::count(site.report.commits.len() - site.first_listed, "commit")),
        "csv": format!("{}.csv", benchmark.stem),
        "scripts": shared.iter().map(|group| &group.script_file).chain([&own_script]).collect::<Vec<_>>(),
    });
    Ok((page, charts))
}

fn views(charts: &[Chart]) -> Vec<&Value> {
    charts.iter().map(|chart| &chart.view).collect()
}

/// Newest first, one for each place, led by the first metric that moved there.
fn changes(site: &Site, benchmark: &Benchmark) -> Value {
    let mut all: Vec<_> = benchmark
        .series
        .iter()
        .flat_map(|&series| series.changes.iter().map(move |change| (series, change)))
        .collect();
    all.sort_by_key(|(_, change)| {
        (
            std::cmp::Reverse(site.place(&change.commit).map(|place| place.x)),
            &change.until,
        )
    });
    let places = all.chunk_by(|(_, a), (_, b)| (&a.commit, &a.until) == (&b.commit, &b.until));
    places
        .take(MOST_CHANGES)
        .map(|moved| changes::row(site, &moved.to_vec()))
        .collect()
}

fn numbers(site: &Site, series: &Series, point: &Point) -> Option<Value> {
    let place = site.place(&point.commit)?;
    let [value, raw] = [point.value, point.raw].map(|value| text::quantity(value, &series.unit));
    let remark = match () {
        () if point.carried => "same build",
        () if point.unpaired => "not paired with older commits",
        () => "",
    };
    let (name, subject) = (
        text::short(&point.commit),
        text::shortened(&place.commit.subject, 60),
    );
    Some(json!([
        place.file,
        name,
        subject,
        day(place.commit),
        remark,
        value,
        text::margin(point.margin()),
        raw,
        point.pairs
    ]))
}
