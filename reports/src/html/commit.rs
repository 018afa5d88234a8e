//! A commit's page: what it did to each benchmark, and why.

use std::collections::HashMap;
use std::rc::Rc;

use serde::Serialize;
use serde_json::{Value, json};

use super::changes;
use super::site::{Benchmark, Site, day};
use crate::{Failure, Series, text};

#[derive(Serialize)]
pub(super) struct Page<'a> {
    #[serde(flatten)]
    about: Value,
    /// A report has hundreds of thousands of these, so they are plain lists: file, id, value, difference and facts.
    results: Vec<(&'a str, String, String, String, String)>,
}

/// Each with its file's name.
pub(super) fn pages<'s>(site: &'s Site) -> impl Iterator<Item = (&'s str, Page<'s>)> {
    let report = site.report;
    let mut causes = HashMap::<_, Vec<_>>::new();
    let mut suspected = HashMap::<_, Vec<_>>::new();
    let indexes: HashMap<_, _> = report.commits.iter().map(|commit| &commit.commit).zip(0..).collect();
    for (cause, moved) in report.steps_by_cause() {
        if let (Some(&previous), Some(&last)) = (indexes.get(&cause.previous), indexes.get(&cause.commit)) {
            let view = (previous + 1 < last).then(|| Rc::new(changes::cause(site, cause, &moved, 5)));
            (previous + 1..last).for_each(|index| suspected.entry(index).or_default().extend(view.clone()));
        }
        causes.entry(&cause.commit).or_default().push((cause, moved));
    }
    let failures = by_commit(report.failures.iter().map(|failure| (&failure.commit, failure)));
    let mains = || site.benchmarks.iter().map(Benchmark::main);
    let marks = by_commit(
        mains().flat_map(|series| series.marks.iter().map(move |mark| (&mark.commit, (mark, series)))),
    );
    let drifts: Vec<_> = report.drifts().collect();
    // Each benchmark's next point. Commits and points are in one order.
    let mut cursors = vec![0; site.benchmarks.len()];

    report.commits.iter().enumerate().filter_map(move |(index, commit)| {
        let (hash, place) = (&commit.commit, site.place(&commit.commit)?);
        let (mut results, mut carried) = (Vec::new(), 0);
        for (benchmark, cursor) in site.benchmarks.iter().zip(&mut cursors) {
            if let Some(point) = benchmark.main().points.get(*cursor).filter(|point| point.commit == *hash) {
                carried += usize::from(point.carried);
                results.extend((!point.carried).then(|| result(site, benchmark, *cursor)));
                *cursor += 1;
            }
        }
        let x = |commit: Option<&String>| commit.and_then(|commit| site.place(commit)).map(|place| place.x);
        let covering = drifts.iter().filter(|(_, drift)| (x(Some(&drift.commit))..=x(drift.until.as_ref())).contains(&Some(place.x)));
        let mut facts = HashMap::<_, Vec<&Series>>::new();
        for (mark, series) in marks.get(hash).into_iter().flatten() {
            facts.entry((&mark.name, &mark.from, &mark.to)).or_default().push(series);
        }
        let named = |all: Vec<&Series>| text::listed(all.iter().map(|series| series.benchmark.clone()));
        let mut facts: Vec<_> = facts.into_iter().map(|(fact, all)| (fact, named(all))).collect();
        facts.sort();
        let neighbour = |index: usize| report.commits.get(index).map(|commit| site.described(commit));
        let about = json!({
            "project": report.project,
            "commit": site.described(commit),
            "older": neighbour(index.wrapping_sub(1)),
            "newer": neighbour(index + 1),
            "causes": causes.get(hash).into_iter().flatten().map(|(cause, all)| changes::cause(site, cause, all, usize::MAX)).collect::<Value>(),
            "suspected": suspected.get(&index).into_iter().flatten().take(5).map(|view| Value::clone(view)).collect::<Value>(),
            "drifting": text::listed(covering.map(|(series, _)| series.benchmark.clone())),
            "failures": changes::failures(site, failures.get(hash).into_iter().flatten().copied()),
            "facts": facts,
            "carried": (carried > 0).then(|| text::count(carried, "benchmark")),
        });
        Some((&*place.file, Page { about, results }))
    })
}

fn by_commit<'a, T>(all: impl Iterator<Item = (&'a String, T)>) -> HashMap<&'a String, Vec<T>> {
    let mut grouped = HashMap::<_, Vec<_>>::new();
    all.for_each(|(commit, one)| grouped.entry(commit).or_default().push(one));
    grouped
}

fn result<'s>(
    site: &Site,
    benchmark: &'s Benchmark,
    index: usize,
) -> (&'s str, String, String, String, String) {
    let series = benchmark.main();
    let point = &series.points[index];
    let before = index
        .checked_sub(1)
        .map(|index| series.points[index].value)
        .filter(|&value| value > 0.0 && !point.unpaired);
    let name = site
        .testbed(&series.testbed)
        .map_or(series.benchmark.clone(), |testbed| format!("{} on {testbed}", series.benchmark));
    let facts: Vec<_> = point.facts.iter().map(|(name, value)| format!("{name}: {value}")).collect();
    let difference = before.map_or(String::new(), |before| text::ratio(point.value / before));
    (&benchmark.file, name, text::quantity(point.value, &series.unit), difference, facts.join(" · "))
}

/// All commits, newest first.
pub(super) fn list(site: &Site) -> Value {
    let report = site.report;
    let mut counts = HashMap::<_, [usize; 2]>::new();
    for (cause, all) in report.steps_by_cause() {
        for (series, step) in all.iter().map(|moved| moved[0]).filter(|(_, step)| !step.is_only_redefined()) {
            counts.entry(&cause.commit).or_default()[usize::from(!series.is_regression(step))] += 1;
        }
    }
    let failures = by_commit(report.failures.iter().map(|failure: &Failure| (&failure.commit, ())));
    let row = |commit: &crate::Commit| {
        let (hash, [worse, better]) =
            (&commit.commit, counts.get(&commit.commit).copied().unwrap_or_default());
        let failed = failures.get(hash).map_or(0, Vec::len);
        Some(json!([
            site.place(hash)?.file,
            text::short(hash),
            commit.subject,
            commit.tags,
            day(commit),
            worse,
            better,
            failed
        ]))
    };
    json!({ "project": report.project, "commits": report.commits.iter().rev().filter_map(row).collect::<Value>() })
}
