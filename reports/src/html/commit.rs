//! A commit's page: what it did to each benchmark, and why.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use super::changes;
use super::site::{Benchmark, Site, day};
use crate::{Cause, Commit, Failure, Mark, Moved, Series, text};

/// The most steps that a commit is said to be a candidate for.
const MOST_SUSPICIONS: usize = 5;

/// The most benchmarks that a step names on the page of a commit whose results are not
/// listed.
const MOST_OLD_ROWS: usize = 20;

const MOST_FILES: usize = 200;

#[derive(Serialize)]
pub(super) struct Page<'a> {
    #[serde(flatten)]
    about: Value,
    /// A report has hundreds of thousands of these, so they are plain lists: file, id,
    /// value, difference and facts.
    results: Vec<(&'a str, String, String, String, String)>,
}

/// What happened at one commit.
#[derive(Clone, Default)]
pub(super) struct Events<'a> {
    causes: Vec<(&'a Cause, Vec<Moved<'a>>)>,
    suspected: Vec<Arc<Value>>,
    failures: Vec<&'a Failure>,
    marks: Vec<(&'a Mark, &'a Series)>,
    drifting: Vec<&'a Series>,
}

/// For each of the report's commits.
pub(super) fn events<'a>(site: &Site<'a>) -> Vec<Events<'a>> {
    let (report, index) = (site.report, |commit: &str| Some(site.place(commit)?.index));
    let mut all = vec![Events::default(); report.commits.len()];
    for (cause, moved) in report.steps_by_cause() {
        let Some(last) = index(&cause.commit) else {
            continue;
        };
        if let Some(previous) = index(&cause.previous).filter(|previous| previous + 1 < last) {
            let view = Arc::new(changes::cause(site, cause, &moved, 5, 0));
            let between = all[previous + 1..last]
                .iter_mut()
                .filter(|events| events.suspected.len() < MOST_SUSPICIONS);
            between.for_each(|events| events.suspected.push(view.clone()));
        }
        all[last].causes.push((cause, moved));
    }
    for (at, failure) in report
        .failures
        .iter()
        .filter_map(|one| Some((index(&one.commit)?, one)))
    {
        all[at].failures.push(failure);
    }
    for series in site.benchmarks.iter().map(Benchmark::main) {
        for (at, mark) in series
            .marks
            .iter()
            .filter_map(|one| Some((index(&one.commit)?, one)))
        {
            all[at].marks.push((mark, series));
        }
    }
    for (series, drift) in report.drifts() {
        let ends = index(&drift.commit).zip(drift.until.as_deref().and_then(index));
        ends.into_iter()
            .flat_map(|(first, last)| first..=last)
            .for_each(|at| all[at].drifting.push(series));
    }
    all
}

pub(super) fn page<'s>(site: &'s Site, index: usize, events: &Events) -> Page<'s> {
    let (report, is_listed) = (site.report, index >= site.first_listed);
    let commit = &report.commits[index];
    let (mut results, mut carried) = (Vec::new(), 0);
    for benchmark in site.benchmarks.iter().take_while(|_| is_listed) {
        let (all, rest) = (
            &benchmark.main().points,
            benchmark.points_from(benchmark.main(), index),
        );
        if let Some(point) = rest.first().filter(|point| *point.commit == commit.commit) {
            carried += usize::from(point.carried);
            results
                .extend((!point.carried).then(|| result(site, benchmark, all.len() - rest.len())));
        }
    }
    let mut facts = BTreeMap::<_, Vec<_>>::new();
    for &(mark, series) in &events.marks {
        facts
            .entry((&mark.name, &mark.from, &mark.to))
            .or_default()
            .push(series);
    }
    let named = |all: &[&Series]| text::listed(all.iter().map(|series| &series.benchmark));
    let neighbour = |index: usize| {
        report
            .commits
            .get(index)
            .map(|commit| site.described(commit))
    };
    let about = json!({
            "project": report.project,
            "commit": site.described(commit),
            "older": neighbour(index.wrapping_sub(1)),
            "newer": neighbour(index + 1),
            "causes": events.causes.iter().map(|(cause, all)| changes::cause(site, cause, all, if is_listed { usize::MAX } else { MOST_OLD_ROWS }, MOST_FILES)).collect::<Value>(),
            "suspected": events.suspected,
            "drifting": named(&events.drifting),
            "failures": changes::failures(site, events.failures.iter().copied()),
            "facts": facts.iter().map(|(fact, all)| (fact, named(all))).collect::<Vec<_>>(),
            "carried": (carried > 0).then(|| text::count(carried, "benchmark")),
            "unlisted": !is_listed,
    });
    Page { about, results }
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
        .map_or(series.benchmark.clone(), |testbed| {
            format!("{} on {testbed}", series.benchmark)
        });
    let facts: Vec<_> = point
        .facts
        .iter()
        .flat_map(|facts| facts.iter())
        .map(|(name, value)| format!("{name}: {value}"))
        .collect();
    let difference = before.map_or(String::new(), |before| text::ratio(point.value / before));
    (
        &benchmark.file,
        name,
        text::quantity(point.value, &series.unit),
        difference,
        facts.join(" · "),
    )
}

/// All commits, newest first.
pub(super) fn list(site: &Site, events: &[Events]) -> Value {
    let row = |(commit, events): (&Commit, &Events)| {
        let steps = events
            .causes
            .iter()
            .flat_map(|(_, all)| all)
            .filter(|moved| moved.iter().any(|(_, step)| !step.is_only_redefined()));
        let is_worse = |moved: &&Moved| {
            moved.iter().any(|(series, step)| {
                series.is_regression(step) && (!series.is_detail() || moved[0].0.is_detail())
            })
        };
        let worse = steps.clone().filter(is_worse).count();
        let (file, name) = (
            &site.place(&commit.commit)?.file,
            text::short(&commit.commit),
        );
        let (better, failed) = (steps.count() - worse, events.failures.len());
        Some(json!([
            file,
            name,
            commit.subject,
            commit.tags,
            day(commit),
            worse,
            better,
            failed
        ]))
    };
    let newest_first = site.report.commits.iter().zip(events).rev();
    json!({ "project": site.report.project, "commits": newest_first.filter_map(row).collect::<Value>() })
}
