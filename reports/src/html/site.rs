//! What all pages look up: the benchmarks, the commits, their files, and their places
//! on the charts.

use std::collections::BTreeMap;

use foldhash::HashMap;
use model::{Commit, Failure, Point, Report, Series, Tried, text};
use rayon::prelude::*;

use super::failures::Failures;
use super::folder::stem;
use super::ids::natural_sort_key;

/// The most results that commits' pages and CSV files list, newest first. Charts and the
/// comparison of two commits have all, in a twentieth of the room.
const MOST_LISTED: usize = 10_000;

/// Of commits, however many results each has.
const FEWEST_LISTED: usize = 20;

pub(super) struct Site<'a> {
    pub report: &'a Report,
    /// In the order of their tree.
    pub benchmarks: Vec<Benchmark<'a>>,
    /// The commits along the charts, oldest first. One with no tag that changed no build
    /// would only stretch the lines.
    pub axis: Vec<&'a Commit>,
    /// The index of the oldest commit whose results are listed. Charts and changes go
    /// all the way back.
    pub first_listed: usize,
    pub tried: Tried<'a>,
    /// Each commit's place on the axis, if it has one of its own.
    own_xs: Vec<Option<usize>>,
    places: HashMap<&'a str, Place<'a>>,
    by_id: HashMap<(&'a str, &'a str), usize>,
}

pub(super) struct Place<'a> {
    pub commit: &'a Commit,
    pub file: String,
    /// Among the report's commits.
    pub index: usize,
    /// Its place on the axis, or that of the commit whose builds it shares.
    pub x: usize,
}

pub(super) struct Benchmark<'a> {
    pub stem: String,
    pub file: String,
    /// Its metrics, with the main one first. Each has a point.
    pub series: Vec<&'a Series>,
    pub failures: Vec<&'a Failure>,
    /// For each series, the index of each point's commit.
    indexes: Vec<Vec<u32>>,
}

impl<'a> Place<'a> {
    /// Its `x` is 0 until the axis is laid out.
    fn new(commit: &'a Commit, index: usize) -> Self {
        let id = &commit.commit;
        let is_hash = text::short(id) != id && id.len() <= 64;
        let name = if is_hash { id.clone() } else { stem(id, "") };
        Self {
            commit,
            file: format!("commit-{name}.html"),
            index,
            x: 0,
        }
    }
}

impl<'a> Benchmark<'a> {
    fn indexes(&self, series: &Series) -> &[u32] {
        self.series
            .iter()
            .position(|own| std::ptr::eq(*own, series))
            .map_or(&[], |place| &self.indexes[place])
    }

    /// The points of one of its series, from the commit with this index on.
    pub(super) fn points_from<'s>(&self, series: &'s Series, index: usize) -> &'s [Point] {
        &series.points[self
            .indexes(series)
            .partition_point(|&own| (own as usize) < index)..]
    }

    pub(super) fn main(&self) -> &'a Series {
        self.series[0]
    }
}

pub(super) fn newest(series: &Series) -> &Point {
    &series.points[series.points.len() - 1]
}

impl<'a> Site<'a> {
    pub(super) fn new(report: &'a Report) -> Self {
        let mut by_benchmark = BTreeMap::<_, Vec<_>>::new();
        for series in report
            .series
            .iter()
            .filter(|series| !series.points.is_empty())
        {
            by_benchmark
                .entry((
                    &series.testbed,
                    natural_sort_key(&series.benchmark),
                    &series.benchmark,
                ))
                .or_default()
                .push(series);
        }
        let mut places: HashMap<_, _> = report
            .commits
            .iter()
            .enumerate()
            .map(|(index, commit)| (&*commit.commit, Place::new(commit, index)))
            .collect();
        let failures = Failures::new(&report.failures);
        let benchmark = |mut series: Vec<&'a Series>| {
            series.sort_by_cached_key(|series| {
                (
                    series.rank(),
                    series.is_detail(),
                    natural_sort_key(&series.metric),
                )
            });
            let stem = stem(&series[0].benchmark, &series[0].testbed);
            let failures = failures.of(series[0]);
            let index = |point: &Point| {
                let place = places.get(&*point.commit);
                place.map_or(u32::MAX, |place| place.index as u32)
            };
            let indexes = series
                .iter()
                .map(|series| series.points.iter().map(index).collect())
                .collect();
            Benchmark {
                file: format!("{stem}.html"),
                stem,
                series,
                failures,
                indexes,
            }
        };
        let benchmarks: Vec<_> = by_benchmark
            .into_par_iter()
            .map(|(_, series)| benchmark(series))
            .collect();
        let ids = benchmarks
            .iter()
            .map(|one| (&*one.main().benchmark, &*one.main().testbed));
        let by_id = ids.zip(0..).collect();

        let is_on_axis = commits_on_axis(report, &benchmarks, &places);
        let (mut axis, mut own_xs) = (Vec::new(), Vec::new());
        for (commit, is_on_axis) in report.commits.iter().zip(is_on_axis) {
            own_xs.push(is_on_axis.then_some(axis.len()));
            axis.extend(is_on_axis.then_some(commit));
            if let Some(place) = places.get_mut(&*commit.commit) {
                place.x = axis.len() - 1;
            }
        }
        let first_listed = report.commits.len().saturating_sub(
            MOST_LISTED
                .div_ceil(report.series.len().max(1))
                .max(FEWEST_LISTED),
        );
        Self {
            report,
            benchmarks,
            axis,
            first_listed,
            tried: Tried::of(report),
            own_xs,
            places,
            by_id,
        }
    }

    pub(super) fn place(&self, commit: &str) -> Option<&Place<'a>> {
        self.places.get(commit)
    }

    /// Those of a series' points that have a place of their own on the axis.
    pub(super) fn placed<'s>(
        &self,
        benchmark: &Benchmark,
        series: &'s Series,
    ) -> impl Iterator<Item = (usize, &'s Point)> {
        let points = benchmark.indexes(series).iter().zip(&series.points);
        points.filter_map(|(&index, point)| Some(((*self.own_xs.get(index as usize)?)?, point)))
    }

    /// The index of each point's commit.
    pub(super) fn indexes(&self, series: &Series) -> &[u32] {
        let benchmark = self.benchmark(&series.benchmark, &series.testbed);
        benchmark.map_or(&[], |benchmark| benchmark.indexes(series))
    }

    /// The indexes of the last tag and of the newest commit at which one of these has a result.
    /// The tag is the older.
    pub(super) fn since_last_tag(
        &self,
        benchmarks: &[Benchmark],
    ) -> Option<(Option<usize>, usize)> {
        let has_result = |index: &usize| {
            let has_it = |one: &Benchmark| one.indexes[0].binary_search(&(*index as u32)).is_ok();
            benchmarks.iter().any(has_it)
        };
        let commits = &self.report.commits;
        let newest = (0..commits.len()).rfind(has_result)?;
        let mut tagged = (0..newest).filter(|&index| !commits[index].tags.is_empty());
        Some((tagged.rfind(has_result), newest))
    }

    /// How many of the newest commits list their results.
    pub(super) fn listed(&self) -> usize {
        self.report.commits.len() - self.first_listed
    }

    /// Its place, if it has one of its own.
    pub(super) fn own_x(&self, commit: &str) -> Option<usize> {
        self.own_xs[self.place(commit)?.index]
    }

    pub(super) fn benchmark(&self, id: &str, testbed: &str) -> Option<&Benchmark<'a>> {
        // The map's keys outlive the arguments, so it is looked at with their lifetime.
        let by_id: &HashMap<(&str, &str), usize> = &self.by_id;
        Some(&self.benchmarks[*by_id.get(&(id, testbed))?])
    }

    pub(super) fn is_failing(&self, benchmark: &Benchmark) -> bool {
        let both = benchmark.failures.last().zip(self.report.commits.last());
        both.is_some_and(|(failure, newest)| failure.commit == newest.commit)
    }

    pub(super) fn is_imported(&self, series: &Series) -> bool {
        self.report
            .testbeds
            .iter()
            .any(|testbed| testbed.imported && testbed.name == series.testbed)
    }

    /// The testbed's name, where the report has several.
    pub(super) fn testbed<'t>(&self, name: &'t str) -> Option<&'t str> {
        (self.report.testbeds.len() > 1).then_some(name)
    }
}

/// For each commit, whether it is the first or the last, failed, or has a tag or a new build.
fn commits_on_axis(
    report: &Report,
    benchmarks: &[Benchmark],
    places: &HashMap<&str, Place>,
) -> Vec<bool> {
    let count = report.commits.len();
    let ends = [0, count.saturating_sub(1)];
    let failed = report
        .failures
        .iter()
        .filter_map(|failure| Some(places.get(&*failure.commit)?.index));
    let measured = benchmarks
        .iter()
        .flat_map(|benchmark| benchmark.series.iter().zip(&benchmark.indexes))
        .flat_map(|(series, indexes)| series.points.iter().zip(indexes))
        .filter(|(point, _)| !point.carried)
        .map(|(_, &index)| index as usize);
    let tagged = report.commits.iter().map(|commit| !commit.tags.is_empty());
    let mut is_on_axis: Vec<_> = tagged.collect();
    ends.into_iter()
        .chain(failed)
        .chain(measured)
        .filter(|&index| index < count)
        .for_each(|index| is_on_axis[index] = true);
    is_on_axis
}

/// A date in RFC 3339 without its time. An imported one of another form stays whole.
pub(super) fn day(commit: &Commit) -> &str {
    commit
        .date
        .get(..10)
        .filter(|day| day.as_bytes()[4] == b'-')
        .unwrap_or(&commit.date)
}
