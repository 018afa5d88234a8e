//! The overview's table of all benchmarks, as a tree of their ids.

use std::io;

use rayon::prelude::*;
use serde::Serialize;

use super::sections::{IS_IMPROVEMENT, IS_OPEN, has_change};
use crate::html::chart::sparkline;
use crate::html::commit_view::CommitView;
use crate::html::ids::{name, segments};
use crate::html::site::{Benchmark, Site, newest};
use crate::html::{changes, plots};
use crate::{Better, text};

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
    has_ended: bool,
    /// The size of its largest open regression.
    open: Option<String>,
    /// Its change since the first commit.
    net: Option<String>,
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
    // Two lone timings say less than the changes that were found among all.
    let net = series
        .overall_ratio()
        .filter(|&ratio| ratio > 0.0 && !site.is_imported(series))
        .or(series.net_ratio());
    let last = series
        .changes
        .iter()
        .rfind(|change| !change.is_only_redefined());
    let ends = series
        .changes
        .first()
        .zip(last)
        .map(|(first, last)| [first.from, last.to]);
    let (net, rise) = match (ends, net) {
        (Some([0.0, to]), _) if to != 0.0 => (Some("from zero".to_owned()), MAX_LOG_RATIO),
        (Some([from, 0.0]), _) if from != 0.0 => (Some("to zero".to_owned()), -MAX_LOG_RATIO),
        (Some(_), Some(net)) => (
            Some(text::ratio(net)),
            net.ln().clamp(-MAX_LOG_RATIO, MAX_LOG_RATIO),
        ),
        _ => (None, 0.0),
    };
    let worsening = if series.better == Better::Lower {
        rise
    } else {
        -rise
    };
    let all = benchmark
        .series
        .iter()
        .flat_map(|one| one.changes.iter().map(move |change| (one, change)));
    let open = all
        .filter(|(one, change)| site.report.is_open(one, change))
        .map(|(_, change)| change);
    let open = open.max_by(|a, b| a.magnitude().total_cmp(&b.magnitude()));
    let has_ended = site.report.has_ended(series);
    // Open regressions come first, and what has ended comes last.
    let rank = open.map_or(worsening, |open| {
        2.0 * MAX_LOG_RATIO + open.magnitude().min(MAX_LOG_RATIO)
    });
    let states = [
        (has_change(site, benchmark, IS_OPEN), "regressed"),
        (has_change(site, benchmark, IS_IMPROVEMENT), "improved"),
        (site.is_failing(benchmark), "failing"),
    ];
    let latest = series
        .changes
        .last()
        .map(|change| change.until.as_ref().unwrap_or(&change.commit));
    let [worst, best] = if has_ended {
        [-3.0 * MAX_LOG_RATIO; 2]
    } else {
        [text::rounded(rank, 7), text::rounded(-worsening, 4)]
    };
    let open_ratio = open.map(|open| open.code_ratio.or(open.ratio));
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
        value: text::quantity(newest(series).value, &series.unit),
        number: newest(series).value,
        has_ended,
        open: open_ratio.map(|ratio| ratio.map_or("from zero".to_owned(), text::ratio)),
        net,
        direction: changes::direction(rise < 0.0),
        worst,
        best,
        worsening: text::rounded(worsening, 4),
        states: states.collect(),
        latest: latest.map(|commit| site.commit(commit)),
        latest_x: latest_place.map_or(0, |place| place.x),
    }
}
