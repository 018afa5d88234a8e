//! Gathers what each page shows. The templates lay it out and escape it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;

use serde_json::{Value, json};

use super::chart::{self, Axis, Line};
use super::folder::page_name;
use super::related::{self, Group};
use crate::{Change, Commit, Failure, Report, Series, TIME, text};

/// The overview shows this many shared charts. Each benchmark's page shows all of its own.
const OVERVIEW_GROUPS: usize = 8;

pub(super) struct Site<'a> {
    report: &'a Report,
    pub benchmarks: Vec<Benchmark<'a>>,
    groups: Vec<Group<'a>>,
    commits: HashMap<&'a str, (usize, &'a Commit)>,
    axis: Axis<'a>,
}

pub(super) struct Benchmark<'a> {
    pub file: String,
    /// Its metrics, with time first.
    series: Vec<&'a Series>,
}

impl<'a> Site<'a> {
    pub(super) fn new(report: &'a Report) -> Self {
        let mut by_benchmark = BTreeMap::<_, Vec<_>>::new();
        for series in report.series.iter().filter(|series| !series.points.is_empty()) {
            by_benchmark.entry((&series.testbed, &series.benchmark)).or_default().push(series);
        }
        let benchmarks: Vec<_> = by_benchmark
            .into_iter()
            .map(|((testbed, benchmark), mut series)| {
                series.sort_by_key(|series| series.metric != TIME);
                Benchmark { file: page_name(benchmark, testbed), series }
            })
            .collect();

        // A commit that changed no build would only stretch the lines. The newest always shows.
        let points = report.series.iter().flat_map(|series| &series.points);
        let shown: HashSet<_> = (points.filter(|point| !point.carried).map(|point| &point.commit))
            .chain(report.failures.iter().map(|failure| &failure.commit))
            .chain(report.commits.last().map(|commit| &commit.commit))
            .collect();
        let on_axis = report.commits.iter().filter(|commit| shown.contains(&commit.commit));
        let times =
            benchmarks.iter().map(|benchmark| benchmark.series[0]).filter(|series| series.metric == TIME);
        Self {
            report,
            groups: related::groups(times),
            benchmarks,
            commits: report
                .commits
                .iter()
                .enumerate()
                .map(|(index, commit)| (&*commit.commit, (index, commit)))
                .collect(),
            axis: Axis::new(on_axis.map(|commit| (&*commit.commit, &*commit.subject)).collect()),
        }
    }

    pub(super) fn overview(&self) -> io::Result<Value> {
        let groups = self.groups.iter().filter(|group| !group.by_last_segment).take(OVERVIEW_GROUPS);
        let mut changes: Vec<_> =
            self.benchmarks.iter().flat_map(|benchmark| self.changes(benchmark)).collect();
        changes.sort_by_key(|(index, _)| std::cmp::Reverse(*index));
        Ok(json!({
            "project": self.report.project,
            "testbeds": self.report.testbeds,
            "commits": text::count(self.report.commits.len(), "commit"),
            "newest": self.report.commits.last().map(|commit| self.commit(&commit.commit)),
            "off_line": (self.report.commits_off_line > 0).then(|| text::count(self.report.commits_off_line, "stored commit")),
            "changes": changes.into_iter().map(|(_, row)| row).collect::<Value>(),
            "benchmarks": self.benchmarks.iter().map(|benchmark| self.summary(benchmark)).collect::<io::Result<Value>>()?,
            "groups": groups.map(|group| self.group(group)).collect::<io::Result<Value>>()?,
            "failures": self.failures(self.report.failures.iter()),
        }))
    }

    pub(super) fn benchmark_page(&self, benchmark: &Benchmark<'a>) -> io::Result<Value> {
        let main = benchmark.series[0];
        let groups = self
            .groups
            .iter()
            .filter(|group| group.members.iter().any(|member| std::ptr::eq(member.1, main)));
        Ok(json!({
            "project": self.report.project,
            "benchmark": self.summary(benchmark)?,
            "changes": self.changes(benchmark).into_iter().rev().map(|(_, row)| row).collect::<Value>(),
            "metrics": benchmark.series.iter().map(|series| self.metric(series)).collect::<io::Result<Value>>()?,
            "groups": groups.map(|group| self.group(group)).collect::<io::Result<Value>>()?,
            "marks": main.marks.iter().rev().map(|mark| json!({ "commit": self.commit(&mark.commit), "mark": mark })).collect::<Value>(),
            "failures": self.failures(self.line("", main).failures.into_iter()),
        }))
    }

    fn line(&self, label: &'a str, series: &'a Series) -> Line<'a> {
        let failures = self.report.failures.iter().filter(|failure| failure.affects(series)).collect();
        Line { label, series, failures }
    }

    fn commit(&self, hash: &str) -> Value {
        let known = self.commits.get(hash).map(|(_, commit)| commit);
        json!({
            "hash": hash,
            "short": text::short(hash),
            "subject": known.map_or("", |commit| &commit.subject),
            "date": known.and_then(|commit| commit.date.get(..10)).unwrap_or_default(),
        })
    }

    /// The testbed's name, where the report has several.
    fn testbed<'t>(&self, name: &'t str) -> Option<&'t str> {
        (self.report.testbeds.len() > 1).then_some(name)
    }

    fn summary(&self, benchmark: &Benchmark<'a>) -> io::Result<Value> {
        let series = benchmark.series[0];
        let last = &series.points[series.points.len() - 1];
        let is_current = self.report.commits.last().is_none_or(|newest| newest.commit == last.commit);
        Ok(json!({
            "id": series.benchmark,
            "file": benchmark.file,
            "testbed": self.testbed(&series.testbed),
            "sparkline": chart::sparkline(&self.axis, &self.line("", series))?,
            "value": text::quantity(last.value, &series.unit),
            "last_seen": (!is_current).then(|| text::short(&last.commit)),
            "overall": text::overall(series),
            "facts": last.facts,
        }))
    }

    /// One row for each commit that moved the benchmark, led by its first metric that moved.
    fn changes(&self, benchmark: &Benchmark<'a>) -> Vec<(usize, Value)> {
        let mut by_commit = BTreeMap::<usize, Vec<(&Series, &Change)>>::new();
        for series in &benchmark.series {
            for change in &series.changes {
                let index = self.commits.get(&*change.commit).map_or(0, |(index, _)| *index);
                by_commit.entry(index).or_default().push((series, change));
            }
        }
        let row = |moved: &[(&Series, &Change)]| {
            let (series, change) = moved[0];
            json!({
                "commit": self.commit(&change.commit),
                "place": text::place(change),
                "unmeasured": (change.unmeasured > 0).then(|| text::count(change.unmeasured, "unmeasured commit")),
                "benchmark": series.benchmark,
                "file": benchmark.file,
                "testbed": self.testbed(&series.testbed),
                "metric": (series.metric != TIME).then_some(&series.metric),
                "change": text::change(series, change),
                "regression": series.is_regression(change),
                "interval": change.interval.map(|ends| ends.map(text::ratio)),
                "values": ([change.from, change.to].map(|value| text::quantity(value, &series.unit))),
                "also": moved[1..].iter().map(|(series, change)| format!("{} {}", series.metric, text::change(series, change))).collect::<Value>(),
            })
        };
        by_commit.into_iter().map(|(index, moved)| (index, row(&moved))).collect()
    }

    fn metric(&self, series: &'a Series) -> io::Result<Value> {
        let quantity = |value| text::quantity(value, &series.unit);
        let points = series.points.iter().rev().map(|point| {
            json!({
                "commit": self.commit(&point.commit),
                "value": quantity(point.value),
                "margin": text::margin(point),
                "raw": quantity(point.raw),
                "pairs": point.pairs,
                "percentiles": point.percentiles.map(|at| [at.p50, at.p95, at.p99].map(quantity)),
                "carried": point.carried,
                "unpaired": point.unpaired,
            })
        });
        Ok(json!({
            "name": series.metric,
            "better": series.better,
            "chart": chart::trend(&self.axis, &[self.line(&series.metric, series)])?,
            "points": points.collect::<Value>(),
        }))
    }

    fn group(&self, group: &Group<'a>) -> io::Result<Value> {
        let lines: Vec<_> = group.members.iter().map(|&(label, series)| self.line(label, series)).collect();
        let legend = group.members.iter().map(|(label, series)| {
            let value = series.points[series.points.len() - 1].value;
            json!({ "label": label, "file": page_name(&series.benchmark, &series.testbed), "value": text::quantity(value, &series.unit) })
        });
        Ok(json!({
            "pattern": group.pattern,
            "testbed": self.testbed(&group.members[0].1.testbed),
            "legend": legend.collect::<Value>(),
            "chart": chart::trend(&self.axis, &lines)?,
        }))
    }

    fn failures(&self, failures: impl DoubleEndedIterator<Item = &'a Failure>) -> Value {
        let row = |failure: &Failure| {
            json!({
                "commit": self.commit(&failure.commit),
                "stage": failure.stage,
                "scope": failure.scope(),
                "testbed": self.testbed(&failure.testbed),
                "cause": failure.cause(),
                "output": failure.message[failure.cause().len()..].trim(),
            })
        };
        failures.rev().map(row).collect()
    }
}
