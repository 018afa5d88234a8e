//! A benchmark's page: its trend, its other metrics, and its numbers.

use std::collections::BTreeMap;
use std::io;

use model::{Point, Series, text};
use serde::Serialize;

use super::changes::{self, ChangeView};
use super::chart::{Chart, ChartView, HistogramsView, histograms};
use super::commit_view::CommitView;
use super::failure_view::{self, FailureView};
use super::plots;
use super::related::Group;
use super::site::{Benchmark, Site, day, newest};

/// The CSV has more.
const MOST_POINTS: usize = 100;
const MOST_CHANGES: usize = 100;

#[derive(Serialize)]
pub(super) struct Page<'a> {
    project: &'a str,
    id: &'a str,
    testbed: Option<&'a str>,
    imported: bool,
    value: String,
    jump: Option<String>,
    newest: CommitView<'a>,
    /// The newest point over the first, and the number of changes.
    overall: Option<String>,
    is_failing: bool,
    facts: Option<&'a BTreeMap<String, String>>,
    trend: &'a ChartView<'a>,
    changes: Vec<ChangeView<'a>>,
    marks: Vec<MarkView<'a>>,
    failures: Vec<FailureView<'a>>,
    /// The charts that it shares with related benchmarks.
    groups: Vec<&'a [ChartView<'a>]>,
    metric_charts: Vec<&'a ChartView<'a>>,
    metric_values: Vec<MetricValue<'a>>,
    distributions: Vec<HistogramsView>,
    percentiles: Vec<&'a ChartView<'a>>,
    points: Vec<PointRow<'a>>,
    point_count: usize,
    /// How many commits the CSV holds, unless that is all.
    csv_commits: Option<String>,
    csv: String,
    scripts: Vec<String>,
}

#[derive(Serialize)]
struct MarkView<'a> {
    commit: CommitView<'a>,
    name: &'a str,
    from: &'a str,
    to: &'a str,
}

#[derive(Serialize)]
struct MetricValue<'a> {
    name: &'a str,
    value: String,
}

#[derive(Serialize)]
struct PointRow<'a> {
    file: &'a str,
    short: &'a str,
    subject: String,
    date: &'a str,
    remark: &'static str,
    value: String,
    margin: String,
    raw: String,
    pairs: usize,
}

/// The charts that no other page has.
pub(super) struct Charts<'a> {
    /// The main metric's, then other metrics', then those of percentiles.
    pub all: Vec<Chart<'a>>,
    first_percentiles: usize,
}

pub(super) fn charts<'a>(site: &'a Site, benchmark: &Benchmark) -> io::Result<Charts<'a>> {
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
    let first_percentiles = plots.len();
    plots.extend(
        benchmark
            .series
            .iter()
            .filter_map(|series| plots::percentiles(site, benchmark, series)),
    );
    let all = plots
        .into_iter()
        .map(|plot| plot.draw(site))
        .collect::<io::Result<_>>()?;
    Ok(Charts {
        all,
        first_percentiles,
    })
}

pub(super) fn page<'a>(
    site: &'a Site,
    benchmark: &'a Benchmark,
    charts: &'a Charts,
    groups: &'a [Group],
) -> io::Result<Page<'a>> {
    let main = benchmark.main();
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
        .collect();
    let shared_scripts = shared.iter().map(|group| group.script_file.clone());
    let own_script = format!("{}.js", benchmark.stem);
    let marks = main.marks.iter().rev().map(|mark| MarkView {
        commit: site.commit(&mark.commit),
        name: &mark.name,
        from: &mark.from,
        to: &mark.to,
    });
    let mut failures = failure_view::grouped(site, benchmark.failures.iter().copied());
    failures.truncate(MOST_CHANGES);
    let metric_values = benchmark.series[1..]
        .iter()
        .filter(|series| series.whole_and_part().is_none())
        .map(|series| MetricValue {
            name: &series.metric,
            value: text::quantity(series.current(), &series.unit),
        });
    let points = main
        .points
        .iter()
        .rev()
        .take(MOST_POINTS)
        .filter_map(|point| point_row(site, main, point));
    let is_cut = |series: &&Series| series.points.len() > site.listed();
    Ok(Page {
        project: &site.report.project,
        id: &main.benchmark,
        testbed: site.testbed(&main.testbed),
        imported: site.is_imported(main),
        value: text::quantity(main.current(), &main.unit),
        jump: main.jump.as_ref().map(text::jump),
        newest: site.commit(&newest(main).commit),
        overall: (!site.is_imported(main) || !main.changes.is_empty()).then(|| text::overall(main)),
        is_failing: site.is_failing(benchmark),
        facts: newest(main).facts.as_deref(),
        trend: &charts.all[0].view,
        changes: changes(site, benchmark),
        marks: marks.take(MOST_CHANGES).collect(),
        failures,
        groups: shared.iter().map(|group| &group.views[..]).collect(),
        metric_charts: views(&charts.all[1..charts.first_percentiles]),
        metric_values: metric_values.collect(),
        distributions: sampled.map(distribution).collect::<io::Result<_>>()?,
        percentiles: views(&charts.all[charts.first_percentiles..]),
        points: points.collect(),
        point_count: main.points.len(),
        csv_commits: benchmark
            .series
            .iter()
            .any(is_cut)
            .then(|| text::count(site.listed(), "commit")),
        csv: format!("{}.csv", benchmark.stem),
        scripts: shared_scripts.chain([own_script]).collect(),
    })
}

fn views<'a>(charts: &'a [Chart]) -> Vec<&'a ChartView<'a>> {
    charts.iter().map(|chart| &chart.view).collect()
}

/// Newest first, one for each place, led by the first metric that moved there.
fn changes<'a>(site: &'a Site, benchmark: &'a Benchmark) -> Vec<ChangeView<'a>> {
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
        .map(|moved| changes::row(site, moved))
        .collect()
}

fn point_row<'a>(site: &'a Site, series: &Series, point: &'a Point) -> Option<PointRow<'a>> {
    let place = site.place(&point.commit)?;
    let [value, raw] = [point.value, point.raw].map(|value| text::quantity(value, &series.unit));
    let remark = match () {
        () if point.carried => "reaches no change",
        () if point.unpaired => "not paired with older commits",
        () => "",
    };
    Some(PointRow {
        file: &place.file,
        short: text::short(&point.commit),
        subject: text::shortened(&place.commit.subject, 60),
        date: day(place.commit),
        remark,
        value,
        margin: text::margin(point.margin()),
        raw,
        pairs: point.pairs,
    })
}
