//! A commit's page: what it did to each benchmark, and why.

mod events;
mod list;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use self::events::Events;
pub(super) use self::events::events;
pub(super) use self::list::list;
use model::{Series, text};

use super::changes::{self, CauseView};
use super::commit_view::CommitView;
use super::failure_view::{self, FailureView};
use super::site::{Benchmark, Site};

/// The most benchmarks that a step names on the page of a commit whose results are not
/// listed.
const MOST_OLD_ROWS: usize = 20;

const MOST_FILES: usize = 200;

#[derive(Serialize)]
pub(super) struct Page<'a> {
    project: &'a str,
    commit: CommitView<'a>,
    older: Option<CommitView<'a>>,
    newer: Option<CommitView<'a>>,
    causes: Vec<CauseView<'a>>,
    candidate_for: &'a [Arc<CauseView<'a>>],
    /// The benchmarks with a drift that holds this commit.
    drifting: String,
    failures: Vec<FailureView<'a>>,
    facts: Vec<FactView<'a>>,
    /// How many benchmarks have the build of the commit before.
    carried: Option<String>,
    /// It is too old to list its results.
    unlisted: bool,
    results: Vec<ResultRow<'a>>,
}

/// A compiler, processor or fact that changed.
#[derive(Serialize)]
struct FactView<'a> {
    name: &'a str,
    from: &'a str,
    to: &'a str,
    benchmarks: String,
}

/// A report has hundreds of thousands of these, so they are plain lists: file, id,
/// value, difference and facts.
type ResultRow<'a> = (&'a str, String, String, String, String);

pub(super) fn page<'s>(site: &'s Site, index: usize, events: &'s Events) -> Page<'s> {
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
            .map(|commit| site.commit_view(commit))
    };
    let most_rows = if is_listed { usize::MAX } else { MOST_OLD_ROWS };
    let causes = events.causes.iter().map(|(cause, all)| {
        changes::cause(site, cause, all, most_rows, MOST_FILES).with_flame_graphs(all)
    });
    let facts = facts.into_iter().map(|((name, from, to), all)| FactView {
        name,
        from,
        to,
        benchmarks: named(&all),
    });
    Page {
        project: &report.project,
        commit: site.commit_view(commit),
        older: neighbour(index.wrapping_sub(1)),
        newer: neighbour(index + 1),
        causes: causes.collect(),
        candidate_for: &events.candidate_for,
        drifting: named(&events.drifting),
        failures: failure_view::grouped(site, events.failures.iter().copied()),
        facts: facts.collect(),
        carried: (carried > 0).then(|| text::count(carried, "benchmark")),
        unlisted: !is_listed,
        results,
    }
}

fn result<'s>(site: &Site, benchmark: &'s Benchmark, index: usize) -> ResultRow<'s> {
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
