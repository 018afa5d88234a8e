//! The overview: are we slower, since when, and through which commit?

mod sections;
mod suite;
mod tree;

use std::io;

use serde::Serialize;

use self::sections::{IS_IMPROVEMENT, IS_OPEN, IS_PAST, Section, has_change, section};
use self::suite::Standing;
pub(super) use self::suite::chart as suite_chart;
use model::{Jump, Series, Testbed, Verdict, text};

use self::tree::TreeRow;
use super::changes::{self, ChangeView};
use super::chart::{Chart, ChartView};
use super::commit_view::CommitView;
use super::failure_view::{self, FailureView};
use super::related::{Group, Relation};
use super::site::{Benchmark, Site, newest};

/// Of failures, of jumps, and of gaps. The rest is on the pages of commits and benchmarks.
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
    /// Some imported series ends worse than it began, and has too few values to tell why.
    has_doubt: bool,
    suite: Option<&'a ChartView<'a>>,
    standings: Vec<Standing<'a>>,
    /// With its short hash, since a tag's name is not safe in a command.
    unmeasured_tag: Option<[&'a str; 2]>,
    jump_count: usize,
    jumps: Vec<Remark<'a>>,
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
    gaps: Vec<Remark<'a>>,
    tree: Vec<TreeRow<'a>>,
    groups: Vec<&'a [ChartView<'a>]>,
    /// The titles and pages of the groups that have no chart here.
    more_groups: Vec<[&'a str; 2]>,
    scripts: Vec<&'a str>,
}

/// Where a benchmark's line jumps, ends early, or has parts that can't be compared.
#[derive(Serialize)]
struct Remark<'a> {
    benchmark: &'a str,
    file: &'a str,
    testbed: Option<&'a str>,
    /// The words between the benchmark and the commit.
    description: String,
    commit: CommitView<'a>,
}

pub(super) fn page<'a>(
    site: &'a Site,
    suite: Option<&'a Chart>,
    groups: &'a [Group],
) -> io::Result<Page<'a>> {
    let report = site.report;
    let steps = report.steps_by_cause();
    let open = report
        .changes()
        .filter(|&(series, change)| report.is_open(series, change));
    let worst = open.max_by(|a, b| a.1.magnitude_now().total_cmp(&b.1.magnitude_now()));
    let has_open = |benchmark: &&Benchmark| has_change(site, benchmark, IS_OPEN);
    let failures = failure_view::grouped(site, report.failures.iter());
    let mut shared: Vec<_> = groups
        .iter()
        .filter(|group| group.relation <= Relation::Alternatives)
        .collect();
    let more_groups = shared.split_off(shared.len().min(MOST_GROUPS));
    let jumps = report.jumps();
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
        has_doubt: site.benchmarks.iter().map(Benchmark::main).any(|series| {
            let moved = series.since_first(report.smallest_change);
            let is_worse = moved
                .to
                .zip(moved.from)
                .is_some_and(|(to, from)| series.worsening(to - from) > 0.0);
            !series.fitted.is_empty() && moved.verdict == Verdict::Inconclusive && is_worse
        }),
        has_imported: report.testbeds.iter().any(|testbed| testbed.imported),
        suite: suite.map(|chart| &chart.view),
        standings: suite::standings(site),
        unmeasured_tag: (report.unmeasured_tag.as_ref())
            .map(|one| [one.name(), text::short(&one.commit)]),
        jump_count: jumps.len(),
        jumps: Vec::from_iter(
            jumps
                .into_iter()
                .take(MOST_OTHERS)
                .filter_map(|one| jump(site, one)),
        ),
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
        more_groups: Vec::from_iter(more_groups.iter().map(|one| [&*one.title, &*one.files[0]])),
        scripts: shared
            .iter()
            .map(|group| &*group.script_file)
            .chain(["suite.js"])
            .collect(),
    })
}

fn jump<'a>(site: &'a Site, (series, jump): (&'a Series, &'a Jump)) -> Option<Remark<'a>> {
    Some(Remark {
        benchmark: &series.benchmark,
        file: &site.benchmark(&series.benchmark, &series.testbed)?.file,
        testbed: site.testbed(&series.testbed),
        description: format!("{} {} at", series.metric, text::ratio(jump.ratio)),
        commit: site.commit(&jump.commit),
    })
}

fn gap<'a>(site: &'a Site, benchmark: &'a Benchmark) -> Option<Remark<'a>> {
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
    Some(Remark {
        benchmark: &series.benchmark,
        file: &benchmark.file,
        testbed: site.testbed(&series.testbed),
        description: description.to_owned(),
        commit: site.commit(&point.commit),
    })
}
