//! Makes series of the lone values that another tool recorded.

use std::sync::Arc;

use foldhash::HashMap;
use model::record::Stage;
use model::{BenchmarkId, Change, CommitId, Failure, Jump, Pair, Point, Series};
use rayon::prelude::*;
use statistics::changes::{Smallest, Trace, exact, newest_jump, unpaired};
use statistics::fitted::fit;
use statistics::recovery::mark_recovered;
use statistics::{exp, median};

use super::findings::estimated;
use crate::history::{History, Summary};

/// One series, with no points yet.
pub(crate) struct Column {
    pub series: Series,
    /// Each commit's place on the line, rising, with its values.
    pub values: Vec<(usize, Summary)>,
}

/// What was imported of the commits on a line. A later import replaces a commit's
/// earlier values.
pub(super) fn columns(
    history: &History,
    line: &[CommitId],
    benchmarks: &[&BenchmarkId],
) -> Vec<Column> {
    // An imported value has its commit in place of a fingerprint.
    let builds = line.iter().zip(0..).filter_map(|(commit, position)| {
        Some((history.build(&(&**commit).into())?.number, position))
    });
    let (positions, mut columns) = (builds.collect::<HashMap<_, usize>>(), Vec::new());
    for (benchmark, results) in benchmarks
        .iter()
        .filter_map(|id| Some((id, history.results(id)?)))
    {
        let start = columns.len();
        for (metric, all) in &results.metrics {
            let newest_first = all
                .iter()
                .rev()
                .filter_map(|one| Some((*positions.get(&one.build)?, one.own)));
            let mut values: Vec<_> = newest_first.collect();
            values.sort_by_key(|&(position, _)| position);
            values.dedup_by_key(|&mut (position, _)| position);
            columns.extend((!values.is_empty()).then(|| Column {
                series: metric.series(benchmark),
                values,
            }));
        }
        columns[start..].sort_by_key(|column| column.series.rank());
    }
    columns
}

/// A commit that was measured more than once gets the median.
pub(crate) fn imported(
    columns: Vec<Column>,
    commits: &[impl AsRef<str> + Sync],
    smallest: Smallest,
) -> Vec<Series> {
    let medians = |column: &Column| -> Vec<_> {
        column
            .values
            .iter()
            .map(|&(position, side)| (position, side.median))
            .collect()
    };
    let all: Vec<_> = columns.iter().map(medians).collect();
    let trace = |(column, points): (&Column, &Vec<(usize, f64)>)| {
        let usable = points.iter().filter(|(_, value)| *value > 0.0);
        let (positions, values) = usable
            .map(|&(position, value)| (position, value.ln()))
            .unzip();
        if is_exact(column, points) {
            Trace::default()
        } else {
            Trace { positions, values }
        }
    };
    let traces: Vec<_> = columns.par_iter().zip(&all).map(trace).collect();
    let found = unpaired(&traces, smallest);

    let shared: Vec<Arc<str>> = commits
        .iter()
        .map(|commit| commit.as_ref().into())
        .collect();
    let name = |position: usize| commits[position].as_ref().to_owned();
    let placed = |change: Change, Pair { old, new }: Pair<usize>| Change {
        previous: name(old),
        commit: name(new),
        unmeasured: new - old - 1,
        ..change
    };
    let series = |(index, column): (usize, Column)| {
        let (points, at) = (&all[index], &traces[index].positions);
        let values: Vec<_> = points.iter().map(|&(_, value)| value).collect();
        let between =
            |(at, change): (usize, Change)| (Pair::new(points[at - 1].0, points[at].0), change);
        let is_exact = is_exact(&column, points);
        let mut changes: Vec<_> = match is_exact {
            true => exact(&values).map(between).collect(),
            false => through_zero(&values).into_iter().map(between).collect(),
        };
        let crossings: Vec<_> = changes.iter().map(|(place, _)| place.new).collect();
        let mut small = Vec::new();
        for &one in &found[index] {
            let place = Pair::new(at[one.start - 1], at[one.start]);
            let is_apart = crossings
                .get(crossings.partition_point(|&at| at <= place.old))
                .is_some_and(|&at| at <= place.new);
            let list = if one.is_small {
                &mut small
            } else {
                &mut changes
            };
            list.extend((!is_apart).then(|| (place, estimated(one, 0.0, &name(at[one.end])))));
        }
        let in_order = |mut all: Vec<(Pair<usize>, Change)>| -> Vec<_> {
            all.sort_by_key(|(place, _)| *place);
            all.into_iter()
                .map(|(place, change)| placed(change, place))
                .collect()
        };
        let turns = (!is_exact).then(|| in_order([&changes[..], &small].concat()));
        let mut changes = in_order(changes);
        mark_recovered(&mut changes);
        let point = |&(position, value): &(usize, f64)| Point {
            commit: shared[position].clone(),
            value,
            interval: [value; 2],
            raw: value,
            ..Point::default()
        };
        let mut series = Series {
            points: points.iter().map(point).collect(),
            changes,
            ..column.series
        };
        if let Some(turns) = turns {
            let logs = &traces[index].values;
            let is_new = |start: &usize| found[index].last().is_none_or(|last| last.end < *start);
            let start = newest_jump(logs, smallest.usual).filter(is_new);
            series.jump = start.map(|start| Jump {
                commit: name(at[start]),
                ratio: exp(logs[logs.len() - 1]
                    - median(&logs[start.saturating_sub(8)..start]).unwrap_or_default()),
            });
            fit(&mut series, &turns);
        }
        series
    };
    columns.into_par_iter().enumerate().map(series).collect()
}

/// A script that fails to time something often records 0, which no rounding explains beside
/// times of a microsecond.
pub(crate) fn zeros_are_failures(unit: &str, values: impl Iterator<Item = f64>) -> bool {
    let shortest = values.filter(|&value| value > 0.0).reduce(f64::min);
    unit == "ns" && shortest.is_some_and(|time| time >= 1e3)
}

/// Takes the times of 0 that stand for failed runs out of the columns. It returns them oldest
/// first, each with its series' testbed.
pub(crate) fn take_failures(columns: &mut [Column], commits: &[impl AsRef<str>]) -> Vec<Failure> {
    let mut failed = Vec::new();
    for Column { series, values } in columns {
        if zeros_are_failures(&series.unit, values.iter().map(|(_, side)| side.median)) {
            let zeros = values.extract_if(.., |(_, side)| side.median == 0.0);
            failed.extend(zeros.map(|(position, _)| (position, &*series)));
        }
    }
    failed.sort_by_key(|&(position, _)| position);
    let failure = |(position, series): (usize, &Series)| Failure {
        commit: commits[position].as_ref().to_owned(),
        stage: Stage::Run.name().to_owned(),
        message: format!("the imported {} is 0, so nothing was timed", series.metric),
        testbed: series.testbed.clone(),
        target: None,
        benchmark: Some(series.benchmark.clone()),
    };
    failed.into_iter().map(failure).collect()
}

/// Where values fall to zero or leave it, which their logarithms can't show. One value
/// alone is an outlier.
fn through_zero(values: &[f64]) -> Vec<(usize, Change)> {
    let (mut changes, mut start, mut before) = (Vec::new(), 0, None::<&[f64]>);
    for run in values.chunk_by(|a, b| (*a == 0.0) == (*b == 0.0)) {
        if run.len() > 1
            && let Some(old) = before
                .replace(run)
                .filter(|old| (old[0] == 0.0) != (run[0] == 0.0))
        {
            let sides = [
                &old[old.len().saturating_sub(4)..],
                &run[..run.len().min(4)],
            ];
            let levels = sides.map(|side| median(side).unwrap_or_default());
            changes.extend(exact(&levels).map(|(_, change)| {
                (
                    start,
                    Change {
                        confirmed: false,
                        ..change
                    },
                )
            }));
        }
        start += run.len();
    }
    changes
}

/// A count or a size whose repeats agree, and that mostly stays as it was. A rounded
/// time does that too, by chance.
fn is_exact(column: &Column, points: &[(usize, f64)]) -> bool {
    let Series { unit, .. } = &column.series;
    let stays = points.windows(2).filter(|two| two[0].1 == two[1].1).count();
    unit != "ns"
        && !model::amounts::is_rate(unit)
        && column.values.iter().all(|(_, side)| side.is_constant)
        && 2 * stays + 1 >= points.len()
}
