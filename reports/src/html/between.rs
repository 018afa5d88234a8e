//! The page that compares any two commits, and the numbers that its script loads.

use std::io;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::Number;

use super::chart::{ScriptCommit, compact_number};
use super::folder::Folder;
use super::site::Site;
use crate::text::{self, rounded};
use crate::{Better, Blamed, Change, Series, TIME};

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
    smallest: f64,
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
    /// The places of its first and its last point.
    span: [usize; 2],
    /// The places of the points that nothing links to the one before.
    unpaired: Vec<usize>,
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
    let index = Index {
        smallest: report.smallest_change,
        commits_in_file,
        commits: Vec::from_iter(report.commits.iter().map(|one| ScriptCommit::of(site, one))),
        series: Vec::from_iter(lines.map(|(&one, places)| line(site, one, places))),
    };
    let index = serde_json::to_string(&index)?;
    out.write("between.js", format!("benchtrail.between = {index};\n"))?;

    let is_exact: Vec<_> = all.iter().map(|(series, _)| series.is_exact()).collect();
    let files = 0..report.commits.len().div_ceil(commits_in_file);
    files.into_par_iter().try_for_each(|file| {
        let first = file * commits_in_file;
        // For each commit, each series' level and margin.
        let mut results = vec![
            vec![[const { None::<Number> }; 2]; all.len()];
            commits_in_file.min(report.commits.len() - first)
        ];
        for (number, ((series, _), places)) in all.iter().zip(&places).enumerate() {
            let start = places.partition_point(|&place| (place as usize) < first);
            for (point, &place) in places.iter().enumerate().skip(start) {
                let Some(of_commit) = results.get_mut(place as usize - first) else {
                    break;
                };
                let level = series.level(point);
                let value = if is_exact[number] {
                    level.value
                } else {
                    rounded(level.value, 5)
                };
                of_commit[number] = [value, rounded(level.margin * 1e4, 3)].map(compact_number);
            }
        }
        let flat: Vec<_> = results.iter().map(|one| one.as_flattened()).collect();
        let script = format!(
            "benchtrail.results[{file}] = {};\n",
            serde_json::to_string(&flat)?
        );
        out.write(&format!("results-{file}.js"), script)
    })?;
    Ok(Page {
        project: &report.project,
        scripts: ["between.js"],
    })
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
        span: [0, places.len() - 1].map(at),
        unpaired: Vec::from_iter(points.filter(|one| one.1.unpaired).map(|one| at(one.0))),
        redefinitions: Vec::from_iter(series.redefinitions().map(|(point, by)| (at(point), by))),
        changes: series.changes.iter().map(change).collect(),
    }
}
