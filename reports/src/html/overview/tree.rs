//! The overview's table of all benchmarks, as a tree of their ids.

use std::io;

use model::{Change, Verdict, text};
use rayon::prelude::*;
use serde::Serialize;

use super::sections::{IS_IMPROVEMENT, IS_OPEN, has_change};
use crate::html::chart::sparkline;
use crate::html::commit_view::CommitView;
use crate::html::ids::{name, segments};
use crate::html::site::{Benchmark, Site};
use crate::html::{changes, plots};

/// A log ratio that sorts beyond all others.
const MAX_LOG_RATIO: f64 = 100.0;

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum TreeRow<'a> {
    Level { depth: usize, level: &'a str },
    Benchmark(Box<BenchmarkRow<'a>>),
}

#[derive(Serialize)]
pub(super) struct BenchmarkRow<'a> {
    depth: usize,
    /// The last segment of its id, and all before that.
    leaf: &'a str,
    prefix: Option<&'a str>,
    testbed: Option<&'a str>,
    file: &'a str,
    sparkline: String,
    value: String,
    /// The value, to sort by.
    number: f64,
    unit: &'a str,
    has_ended: bool,
    /// What is left of its largest open regression.
    open: Option<String>,
    jump: Option<String>,
    /// Its change since the first commit.
    net: Option<String>,
    color_class: &'static str,
    direction: &'static str,
    /// The sort keys of "Worst first" and "Best first".
    worst: f64,
    best: f64,
    /// `net` as a log ratio, above zero where it got worse.
    worsening: f64,
    /// What the table's filter matches.
    states: Vec<&'static str>,
    /// The commit of its latest change, and that commit's place on the axis.
    latest: Option<CommitView<'a>>,
    latest_x: usize,
}

/// A row for each benchmark, under a row for each level of its id that is new.
pub(super) fn rows<'a>(site: &'a Site) -> io::Result<Vec<TreeRow<'a>>> {
    let draw = |one: &Benchmark| sparkline(&plots::dots(site, one, one.main()), site.axis.len());
    let sparklines: Vec<_> = site
        .benchmarks
        .par_iter()
        .map(draw)
        .collect::<io::Result<_>>()?;
    let (mut rows, mut above) = (Vec::new(), Vec::new());
    for (benchmark, sparkline) in site.benchmarks.iter().zip(sparklines) {
        let series = benchmark.main();
        let mut levels: Vec<_> = site
            .testbed(&series.testbed)
            .into_iter()
            .chain(segments(&series.benchmark))
            .collect();
        let leaf = levels.pop().unwrap_or_default();
        levels.retain(|level| !level.is_empty());
        let shared = levels
            .iter()
            .zip(&above)
            .take_while(|(a, b)| a == b)
            .count();
        rows.extend((shared..levels.len()).map(|depth| TreeRow::Level {
            depth,
            level: name(levels[depth]),
        }));
        let row = benchmark_row(site, benchmark, levels.len(), leaf, sparkline);
        rows.push(TreeRow::Benchmark(row.into()));
        above = levels;
    }
    Ok(rows)
}

fn benchmark_row<'a>(
    site: &'a Site,
    benchmark: &'a Benchmark,
    depth: usize,
    leaf: &'a str,
    sparkline: String,
) -> BenchmarkRow<'a> {
    let series = benchmark.main();
    let movement = series.since_first(site.report.smallest_change);
    let is_shown = movement.has_moved() || !series.changes.is_empty();
    let net = is_shown.then(|| text::movement(&movement, &series.unit));
    let rise = movement.rise().clamp(-MAX_LOG_RATIO, MAX_LOG_RATIO);
    let worsening = if is_shown {
        series.worsening(rise)
    } else {
        0.0
    };
    let all = benchmark
        .series
        .iter()
        .flat_map(|one| one.changes.iter().map(move |change| (one, change)));
    let open = all.filter(|(one, change)| site.report.is_open(one, change));
    let open = open.max_by(|a, b| a.1.magnitude_now().total_cmp(&b.1.magnitude_now()));
    let has_ended = site.report.has_ended(series);
    // Open regressions come first, and what has ended comes last.
    let rank = open.map_or(worsening, |(_, open)| {
        2.0 * MAX_LOG_RATIO + open.magnitude_now().min(MAX_LOG_RATIO)
    });
    let states = [
        (has_change(site, benchmark, IS_OPEN), "regressed"),
        (has_change(site, benchmark, IS_IMPROVEMENT), "improved"),
        (site.is_failing(benchmark), "failing"),
        (
            movement.verdict == Verdict::Regressed && !has_ended,
            "slower",
        ),
    ];
    let latest = series.changes.last().map(Change::last_commit);
    let [worst, best] = if has_ended {
        [-3.0 * MAX_LOG_RATIO; 2]
    } else {
        [text::rounded(rank, 7), text::rounded(-worsening, 4)]
    };

    let states = states
        .into_iter()
        .filter_map(|(holds, state)| holds.then_some(state));
    let latest_place = latest.and_then(|commit| site.place(commit));
    BenchmarkRow {
        depth,
        leaf,
        prefix: series.benchmark.strip_suffix(leaf),
        testbed: site.testbed(&series.testbed),
        file: &benchmark.file,
        sparkline,
        value: text::quantity(series.current(), &series.unit),
        number: text::rounded(series.current(), 7),
        unit: &series.unit,
        has_ended,
        open: open.map(|(one, open)| {
            open.remaining
                .map_or(text::code_size(one, open), text::ratio)
        }),
        jump: series.jump.as_ref().map(|jump| text::ratio(jump.ratio)),
        net,
        color_class: match movement.verdict {
            Verdict::Regressed => "worse",
            Verdict::Improved => "better",
            _ => "",
        },
        direction: changes::direction(rise < 0.0),
        worst,
        best,
        worsening: text::rounded(worsening, 4),
        states: states.collect(),
        latest: latest.map(|commit| site.commit(commit)),
        latest_x: latest_place.map_or(0, |place| place.x),
    }
}
