//! The page that compares any two commits, and the numbers that its script loads.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use model::text::{self, rounded};
use model::{Better, Blamed, Change, Level, Series, TIME};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::Number;

use super::chart::{ScriptCommit, compact_number};
use super::folder::Folder;
use super::site::Site;
use crate::formats::json;

/// About how many results one file holds. A comparison loads two files.
const RESULTS_IN_FILE: usize = 20_000;

#[derive(Serialize)]
pub(super) struct Page<'a> {
    project: &'a str,
    scripts: [&'static str; 1],
}

/// All but the results, as `assets/between.js` reads it. A place is a commit's index.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Index<'a> {
    /// The places of the last tag, or else the first commit, and of the newest result.
    usual: [usize; 2],
    commits_in_file: usize,
    commits: Vec<ScriptCommit<'a>>,
    series: Vec<Line<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    name: String,
    file: &'a str,
    testbed: &'a str,
    units: Vec<String>,
    is_main: bool,
    is_higher_better: bool,
    /// The smallest log ratio that counts between two estimates.
    least: f64,
    /// The places of its first and its last point.
    span: [usize; 2],
    /// The places of the points that nothing links to the one before.
    unpaired: Vec<usize>,
    provisional: Vec<usize>,
    /// Each place with its factor.
    redefinitions: Vec<(usize, f64)>,
    changes: Vec<ChangeLine>,
}

#[derive(Serialize)]
struct ChangeLine {
    previous: usize,
    last: usize,
    /// Its commit or range.
    place: String,
    size: String,
    culprit: Option<String>,
}

/// It writes the page's scripts.
pub(super) fn page<'a>(site: &'a Site, out: &Folder) -> io::Result<Page<'a>> {
    let report = site.report;
    let all: Vec<_> = report.headline_series().collect();
    let places: Vec<_> = all.iter().map(|(series, _)| site.indexes(series)).collect();
    let commits_in_file = (RESULTS_IN_FILE / all.len().max(1)).max(1);
    let lines = all.iter().zip(&places);
    let (tagged, newest) = site.since_last_tag(&site.benchmarks).unwrap_or_default();
    let index = Index {
        usual: [tagged.unwrap_or(0), newest],
        commits_in_file,
        commits: Vec::from_iter(report.commits.iter().map(|one| ScriptCommit::of(site, one))),
        series: Vec::from_iter(lines.map(|(&one, places)| line(site, one, places))),
    };
    let index = json::for_script(&index)?;
    out.write("between.js", format!("benchtrail.between = {index};\n"))?;

    let files = 0..report.commits.len().div_ceil(commits_in_file);
    files.into_par_iter().try_for_each(|file| {
        let span = file * commits_in_file..(file + 1) * commits_in_file;
        let of_series = all.iter().zip(&places).enumerate();
        let results: BTreeMap<_, _> = of_series
            .map(|(number, ((series, _), places))| (number, results(series, places, &span)))
            .filter(|(_, results)| !results.is_empty())
            .collect();
        let script = format!(
            "benchtrail.results[{file}] = {};\n",
            json::for_script(&results)?
        );
        out.write(&format!("results-{file}.js"), script)
    })?;
    Ok(Page {
        project: &report.project,
        scripts: ["between.js"],
    })
}

/// For each commit of the span, up to the last that has a point: its level, and its margin in
/// hundredths of a percent.
fn results(series: &Series, places: &[u32], span: &Range<usize>) -> Vec<Option<Number>> {
    let [first, end] =
        [span.start, span.end].map(|at| places.partition_point(|&own| (own as usize) < at));
    let mut all = Vec::new();
    for (point, &place) in (first..).zip(&places[first..end]) {
        let Level { value, margin } = series.level(point);
        let value = if margin > 0.0 {
            rounded(value, 5)
        } else {
            value
        };
        all.resize(2 * (place as usize - span.start), None);
        all.extend([value, rounded(margin * 1e4, 3)].map(compact_number));
    }
    all
}

fn line<'a>(site: &'a Site, (series, is_main): (&'a Series, bool), places: &[u32]) -> Line<'a> {
    let at = |point: usize| places[point] as usize;
    let place = |commit: &str| site.place(commit).map_or(0, |place| place.index);
    let change = |change: &Change| ChangeLine {
        previous: place(&change.previous),
        last: place(change.last_commit()),
        place: text::place(change),
        size: text::change(series, change),
        culprit: Blamed::group([((), &change.explanation)])
            .first()
            .map(Blamed::title),
    };
    let mut name = series.benchmark.clone();
    if series.metric != TIME {
        name += &format!(" ({})", series.metric);
    }
    let benchmark = site.benchmark(&series.benchmark, &series.testbed);
    let points = series.points.iter().enumerate();
    Line {
        name,
        file: benchmark.map_or("", |benchmark| &benchmark.file),
        testbed: &series.testbed,
        units: text::unit_names(&series.unit),
        is_main,
        is_higher_better: series.better == Better::Higher,
        least: series.least(site.report.smallest_change),
        span: [0, places.len() - 1].map(at),
        provisional: Vec::from_iter(
            points
                .clone()
                .filter(|one| one.1.provisional)
                .map(|one| at(one.0)),
        ),
        unpaired: Vec::from_iter(points.filter(|one| one.1.unpaired).map(|one| at(one.0))),
        redefinitions: Vec::from_iter(series.redefinitions().map(|(point, by)| (at(point), by))),
        changes: series.changes.iter().map(change).collect(),
    }
}
