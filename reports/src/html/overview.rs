//! The overview: are we slower, since when, and through which commit?

use std::io;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::chart::sparkline;
use super::ids::{name, segments};
use super::related::{Group, Kinship};
use super::site::{Benchmark, Site, newest};
use super::{changes, plots};
use crate::{Better, Cause, Change, Moved, Report, Series, text};

/// The overview stays small. The rest is on the pages of commits and benchmarks.
const MOST_CAUSES: usize = 30;
const MOST_ROWS: usize = 5;
const MOST_FILES: usize = 3;
const MOST_OTHERS: usize = 30;
const MOST_GROUPS: usize = 4;

/// A log ratio that sorts beyond all others.
const FURTHEST: f64 = 100.0;

type Test = fn(&Report, &Series, &Change) -> bool;

const IS_OPEN: Test = Report::is_open;
const IS_GAIN: Test = |report, series, change| {
    let stands = change.recovered_at.is_none() && !report.has_ended(series);
    changes::tone(series, change) == "better" && stands && !series.is_detail()
};
const IS_PAST: Test = |report, series, change| {
    !series.is_detail() && !IS_OPEN(report, series, change) && !IS_GAIN(report, series, change)
};

pub(super) fn page(site: &Site, groups: &[Group]) -> io::Result<Value> {
    let report = site.report;
    let steps = report.steps_by_cause();
    let open = report
        .changes()
        .filter(|&(series, change)| report.is_open(series, change));
    let worst = open.max_by(|a, b| a.1.magnitude().total_cmp(&b.1.magnitude()));
    let has_open = |benchmark: &&Benchmark| has(site, benchmark, IS_OPEN);
    let failures = changes::failures(site, report.failures.iter());
    let shared: Vec<_> = groups
        .iter()
        .filter(|group| group.kinship <= Kinship::Ways)
        .take(MOST_GROUPS)
        .collect();
    let gaps: Vec<_> = site
        .benchmarks
        .iter()
        .filter_map(|benchmark| gap(site, benchmark))
        .collect();
    Ok(json!({
        "project": report.project,
        "testbeds": report.testbeds,
        "benchmark_count": text::count(site.benchmarks.len(), "benchmark"),
        "commit_count": text::count(report.commits.len(), "commit"),
        "oldest": report.commits.first().map(|commit| site.described(commit)),
        "newest": report.commits.last().map(|commit| site.described(commit)),
        "off_line": (report.commits_off_line > 0).then(|| text::count(report.commits_off_line, "stored commit")),
        "is_compared": report.series.iter().any(|series| series.points.len() > 1),
        "is_lone": report.testbeds.iter().any(|testbed| testbed.imported),
        "regressed": site.benchmarks.iter().filter(has_open).count(),
        "worst": worst.map(|worst| changes::row(site, &vec![worst])),
        "open": section(site, &steps, IS_OPEN),
        "gains": section(site, &steps, IS_GAIN),
        "settled": section(site, &steps, IS_PAST),
        "failing": failures.iter().filter(|failure| failure["is_current"] == true).count(),
        "failures": failures[..failures.len().min(MOST_OTHERS)],
        "failure_count": failures.len(),
        "gaps": gaps[..gaps.len().min(MOST_OTHERS)],
        "gap_count": gaps.len(),
        "tree": tree(site)?,
        "groups": shared.iter().map(|group| &group.views).collect::<Vec<_>>(),
        "scripts": shared.iter().map(|group| &group.script_file).collect::<Vec<_>>(),
    }))
}

fn has(site: &Site, benchmark: &Benchmark, test: Test) -> bool {
    benchmark.series.iter().any(|series| {
        series
            .changes
            .iter()
            .any(|change| test(site.report, series, change))
    })
}

/// The commits and the drifts that pass the test, largest first.
fn section(site: &Site, steps: &[(&Cause, Vec<Moved>)], test: Test) -> Value {
    let mut entries = Vec::new();
    for &(cause, ref all) in steps {
        let mut passing: Vec<_> = all
            .iter()
            .filter(|moved| {
                moved
                    .iter()
                    .any(|&(series, step)| test(site.report, series, step))
            })
            .cloned()
            .collect();
        passing.iter_mut().for_each(|moved| {
            moved.sort_by_key(|&(series, step)| !test(site.report, series, step))
        });
        passing.sort_by(|a, b| b[0].1.magnitude().total_cmp(&a[0].1.magnitude()));
        entries.extend((!passing.is_empty()).then_some((Some(cause), passing)));
    }
    let drifts = site
        .report
        .drifts()
        .filter(|&(series, drift)| test(site.report, series, drift));
    entries.extend(drifts.map(|drift| (None, vec![vec![drift]])));
    entries.sort_by(|(_, a), (_, b)| b[0][0].1.magnitude().total_cmp(&a[0][0].1.magnitude()));
    let card = |(cause, all): &(Option<&Cause>, Vec<Moved>)| match cause {
        Some(cause) => changes::cause(site, cause, all, MOST_ROWS, MOST_FILES),
        None => json!({ "drift": true, "rows": [changes::row(site, &all[0])] }),
    };
    json!({ "count": entries.len(), "cards": entries.iter().take(MOST_CAUSES).map(card).collect::<Value>() })
}

/// Where a benchmark's line ends early, or has parts that can't be compared.
fn gap(site: &Site, benchmark: &Benchmark) -> Option<Value> {
    let series = benchmark.main();
    let is_behind = site
        .report
        .commits
        .last()
        .is_some_and(|last| last.commit != *newest(series).commit);
    let (what, point) = match series.points.iter().rfind(|point| point.unpaired) {
        _ if is_behind && !site.is_failing(benchmark) => ("has no result after", newest(series)),
        Some(point) => ("can't be compared with its past before", point),
        None => return None,
    };
    let (testbed, commit) = (site.testbed(&series.testbed), site.commit(&point.commit));
    Some(
        json!({ "benchmark": series.benchmark, "file": benchmark.file, "testbed": testbed, "what": what, "commit": commit }),
    )
}

/// A row for each benchmark, under a row for each level of its id that is new.
fn tree(site: &Site) -> io::Result<Vec<Value>> {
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
        rows.extend(
            (shared..levels.len())
                .map(|depth| json!({ "depth": depth, "level": name(levels[depth]) })),
        );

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
            (Some([0.0, to]), _) if to != 0.0 => (Some("from zero".to_owned()), FURTHEST),
            (Some([from, 0.0]), _) if from != 0.0 => (Some("to zero".to_owned()), -FURTHEST),
            (Some(_), Some(net)) => (Some(text::ratio(net)), net.ln().clamp(-FURTHEST, FURTHEST)),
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
            2.0 * FURTHEST + open.magnitude().min(FURTHEST)
        });
        let states = [
            (has(site, benchmark, IS_OPEN), "regressed"),
            (has(site, benchmark, IS_GAIN), "improved"),
            (site.is_failing(benchmark), "failing"),
        ];
        let latest = series
            .changes
            .last()
            .map(|change| change.until.as_ref().unwrap_or(&change.commit));
        rows.push(json!({
            "depth": levels.len(),
            "leaf": leaf,
            "above": series.benchmark.strip_suffix(leaf),
            "testbed": site.testbed(&series.testbed),
            "file": benchmark.file,
            "sparkline": sparkline,
            "value": text::quantity(newest(series).value, &series.unit),
            "number": newest(series).value,
            "has_ended": has_ended,
            "open": open.map(|open| open.code_ratio.or(open.ratio).map_or("from zero".to_owned(), text::ratio)),
            "net": net,
            "way": changes::way(rise < 0.0),
            "worst": if has_ended { -3.0 * FURTHEST } else { text::rounded(rank, 7) },
            "best": if has_ended { -3.0 * FURTHEST } else { text::rounded(-worsening, 4) },
            "worsening": text::rounded(worsening, 4),
            "states": states.iter().filter(|state| state.0).map(|state| state.1).collect::<Value>(),
            "latest": latest.map(|commit| site.commit(commit)),
            "latest_x": latest.and_then(|commit| site.place(commit)).map_or(0, |place| place.x),
        }));
        above = levels;
    }
    Ok(rows)
}
