//! The suite as a whole: its geometric mean over time, and where it stands against the last
//! tag.

use std::io;

use model::{Pair, Suite, text};
use serde::Serialize;

use crate::html::chart::{Chart, Dot, Plot, Trace};
use crate::html::plots;
use crate::html::site::{Benchmark, Site};

#[derive(Serialize)]
pub(super) struct Standing<'a> {
    /// The tag and the newest commit. Without them, it is since the start.
    range: Option<Pair<&'a str>>,
    testbed: Option<&'a str>,
    mean: Option<String>,
    regressed: usize,
    improved: usize,
}

/// Each testbed since its last tag, and then since the start.
pub(super) fn standings<'a>(site: &'a Site) -> Vec<Standing<'a>> {
    let (report, mut all) = (site.report, Vec::new());
    for benchmarks in by_testbed(site) {
        let testbed = &benchmarks[0].main().testbed;
        let Some((tagged, newest)) = site.since_last_tag(benchmarks) else {
            continue;
        };
        let standing = |range: Option<Pair<usize>>, suite: Suite| Standing {
            range: range.map(|ends| ends.map(|end| report.commits[end].name())),
            testbed: site.testbed(testbed),
            mean: suite.ratio.map(text::ratio),
            regressed: suite.regressed,
            improved: suite.improved,
        };
        let line = geometric_mean(site, benchmarks);
        if let Some(ends) = tagged.map(|tagged| Pair::new(tagged, newest)) {
            let level = |end: usize| {
                let x = site.own_x(&report.commits[end].commit)?;
                Some(line.iter().rfind(|dot| dot.x <= x)?.value)
            };
            // It stands above the line, so it is read from that.
            let ratio = ends.map(level).transpose().map(Pair::ratio);
            let mut suites = report.between(ends).suites.into_iter();
            let suite = suites.find(|suite| suite.testbed == *testbed);
            all.extend(suite.map(|suite| {
                standing(
                    Some(ends),
                    Suite {
                        ratio: ratio.or(suite.ratio),
                        ..suite
                    },
                )
            }));
        }
        let current = benchmarks.iter().map(Benchmark::main);
        let current = current.filter(|series| !report.has_ended(series));
        let moved = current.map(|one| (one, one.since_first(report.smallest_change)));
        if let [_, .., last] = line[..] {
            let suite = Suite {
                ratio: Some(last.value),
                ..Suite::of(testbed, &Vec::from_iter(moved))
            };
            all.push(standing(None, suite));
        }
    }
    all
}

/// `None` unless it has two commits.
pub(in crate::html) fn chart<'a>(site: &'a Site) -> io::Result<Option<Chart<'a>>> {
    let trace = |benchmarks: &[Benchmark]| Trace {
        label: site
            .testbed(&benchmarks[0].main().testbed)
            .unwrap_or("all benchmarks")
            .to_owned(),
        dots: geometric_mean(site, benchmarks),
        ..Trace::default()
    };
    let traces = by_testbed(site).map(trace);
    let plot = Plot {
        id: "suite".to_owned(),
        title: "The whole suite".to_owned(),
        caption: "geometric mean against the first commit; lower is better".to_owned(),
        unit: "×".to_owned(),
        traces: traces.filter(|trace| trace.dots.len() > 1).collect(),
        pins: plots::tags(site).collect(),
        ..Plot::default()
    };
    (!plot.traces.is_empty())
        .then(|| plot.draw(site))
        .transpose()
}

fn by_testbed<'s, 'a>(site: &'s Site<'a>) -> impl Iterator<Item = &'s [Benchmark<'a>]> {
    (site.benchmarks).chunk_by(|a, b| a.main().testbed == b.main().testbed)
}

/// It starts at 1, and each commit moves it by the mean log ratio of the benchmarks that run on
/// both sides of that commit. So one that comes, goes or is redefined doesn't bend it.
fn geometric_mean(site: &Site, benchmarks: &[Benchmark]) -> Vec<Dot> {
    #[derive(Clone, Copy, Default)]
    struct AtCommit {
        has_result: bool,
        sum: f64,
        /// How many more benchmarks count from here on.
        joined: isize,
    }
    let mut all = vec![AtCommit::default(); site.report.commits.len() + 1];
    for series in benchmarks.iter().map(Benchmark::main) {
        let places = site.indexes(series);
        let redefinitions: Vec<_> = series.redefinitions().collect();
        let (mut before, settled) = (None, &series.points[..=series.settled()]);
        for (index, (point, &place)) in settled.iter().zip(places).enumerate() {
            let (place, level) = (place as usize, series.level(index).value);
            if place >= site.report.commits.len() {
                continue;
            }
            all[place].has_result = true;
            // A level of zero has no ratio, so the line goes from the one before to the one after.
            let before = (level > 0.0).then(|| before.replace((place, level)));
            let Some((old_place, old)) = before.flatten() else {
                continue;
            };
            let redefined = redefinitions.iter().find(|one| one.0 == index);
            let rise = (level / old / redefined.map_or(1.0, |one| one.1)).ln();
            if rise.is_finite() && !point.unpaired {
                all[place].sum += series.worsening(rise);
                all[old_place + 1].joined += 1;
                all[place + 1].joined -= 1;
            }
        }
    }
    let (mut level, mut counted, mut dots) = (0.0, 0, Vec::new());
    for (at, commit) in all.iter().zip(&site.report.commits) {
        counted += at.joined;
        level += at.sum / counted.max(1) as f64;
        let x = site.own_x(&commit.commit).filter(|_| at.has_result);
        dots.extend(x.map(|x| Dot::plain(x, level.clamp(-700.0, 700.0).exp())));
    }
    dots
}
