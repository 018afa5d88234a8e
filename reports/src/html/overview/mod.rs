//! The overview: are we slower, since when, and through which commit?

mod sections;
mod tree;

use std::io;

use serde::Serialize;

use self::sections::{IS_IMPROVEMENT, IS_OPEN, IS_PAST, Section, has_change, section};
use self::tree::TreeRow;
use super::changes::{self, ChangeView};
use super::chart::ChartView;
use super::commit_view::CommitView;
use super::failure_view::{self, FailureView};
use super::related::{Group, Relation};
use super::site::{Benchmark, Site, newest};
use crate::{Testbed, text};

/// Of failures, and of gaps. The rest is on the pages of commits and benchmarks.
const MOST_OTHERS: usize = 30;
const MOST_GROUPS: usize = 4;

#[derive(Serialize)]
pub(super) struct Page<'a> {
    project: &'a str,
    testbeds: &'a [Testbed],
    benchmark_count: String,
    commit_count: String,
    carried: Option<String>,
    oldest: Option<CommitView<'a>>,
    newest: Option<CommitView<'a>>,
    /// How many stored commits are outside this history.
    other_commits: Option<String>,
    /// Some series has two points.
    has_trend: bool,
    has_imported: bool,
    /// The number of benchmarks with an open regression.
    regressed: usize,
    worst: Option<ChangeView<'a>>,
    open: Section<'a>,
    improvements: Section<'a>,
    /// Changes that are undone, accepted, redefined or gone.
    past: Section<'a>,
    /// The newest commit has a failure.
    is_failing: bool,
    failure_count: usize,
    failures: Vec<FailureView<'a>>,
    gap_count: usize,
    gaps: Vec<Gap<'a>>,
    tree: Vec<TreeRow<'a>>,
    groups: Vec<&'a [ChartView<'a>]>,
    scripts: Vec<&'a str>,
}

/// Where a benchmark's line ends early, or has parts that can't be compared.
#[derive(Serialize)]
struct Gap<'a> {
    benchmark: &'a str,
    file: &'a str,
    testbed: Option<&'a str>,
    /// The words between the benchmark and the commit.
    description: &'static str,
    commit: CommitView<'a>,
}

pub(super) fn page<'a>(site: &'a Site, groups: &'a [Group]) -> io::Result<Page<'a>> {
    let report = site.report;
    let steps = report.steps_by_cause();
    let open = report
        .changes()
        .filter(|&(series, change)| report.is_open(series, change));
    let worst = open.max_by(|a, b| a.1.magnitude().total_cmp(&b.1.magnitude()));
    let has_open = |benchmark: &&Benchmark| has_change(site, benchmark, IS_OPEN);
    let failures = failure_view::grouped(site, report.failures.iter());
    let shared: Vec<_> = groups
        .iter()
        .filter(|group| group.relation <= Relation::Alternatives)
        .take(MOST_GROUPS)
        .collect();
    let gaps: Vec<_> = site
        .benchmarks
        .iter()
        .filter_map(|benchmark| gap(site, benchmark))
        .collect();
    Ok(Page {
        project: &report.project,
        testbeds: &report.testbeds,
        benchmark_count: text::count(site.benchmarks.len(), "benchmark"),
        carried: text::carried(report),
        commit_count: text::count(report.commits.len(), "commit"),
        oldest: report
            .commits
            .first()
            .map(|commit| site.commit_view(commit)),
        newest: report.commits.last().map(|commit| site.commit_view(commit)),
        other_commits: (report.commits_off_line > 0)
            .then(|| text::count(report.commits_off_line, "stored commit")),
        has_trend: report.series.iter().any(|series| series.points.len() > 1),
        has_imported: report.testbeds.iter().any(|testbed| testbed.imported),
        regressed: site.benchmarks.iter().filter(has_open).count(),
        worst: worst.map(|worst| changes::row(site, &[worst])),
        open: section(site, &steps, IS_OPEN),
        improvements: section(site, &steps, IS_IMPROVEMENT),
        past: section(site, &steps, IS_PAST),
        is_failing: failures.iter().any(|failure| failure.is_current),
        failure_count: failures.len(),
        failures: failures.into_iter().take(MOST_OTHERS).collect(),
        gap_count: gaps.len(),
        gaps: gaps.into_iter().take(MOST_OTHERS).collect(),
        tree: tree::rows(site)?,
        groups: shared.iter().map(|group| &group.views[..]).collect(),
        scripts: shared.iter().map(|group| &*group.script_file).collect(),
    })
}

fn gap<'a>(site: &'a Site, benchmark: &'a Benchmark) -> Option<Gap<'a>> {
    let series = benchmark.main();
    let is_behind = site
        .report
        .commits
        .last()
        .is_some_and(|last| last.commit != *newest(series).commit);
    let (description, point) = match series.points.iter().rfind(|point| point.unpaired) {
        _ if is_behind && !site.is_failing(benchmark) => ("has no result after", newest(series)),
        Some(point) => ("can't be compared with its past before", point),
        None => return None,
    };
    Some(Gap {
        benchmark: &series.benchmark,
        file: &benchmark.file,
        testbed: site.testbed(&series.testbed),
        description,
        commit: site.commit(&point.commit),
    })
}
