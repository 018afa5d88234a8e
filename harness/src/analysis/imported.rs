//! Makes series of the lone values that another tool recorded.

use std::collections::BTreeMap;

use benchtrail_reports::{Change, Point, Series, TIME};

use super::changes::{Trace, unpaired};
use super::findings::{estimated, exact};
use super::recovery::mark_recovered;
use crate::history::{History, Side};
use crate::statistics::median;

/// One series, with no points yet.
pub(crate) struct Column {
    pub series: Series,
    /// Each commit's values, by its place on the line.
    pub values: BTreeMap<usize, Side>,
}

/// What was imported of the commits on a line. A later import replaces a commit's earlier values.
pub(super) fn columns(history: &History, line: &[String], is_wanted: impl Fn(&str) -> bool) -> Vec<Column> {
    let positions: BTreeMap<_, _> = line.iter().map(String::as_str).zip(0..).collect();
    let mut all = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (benchmark, measurements) in history.measurements.iter().filter(|(id, _)| is_wanted(id)) {
        for (one, &position) in measurements.iter().filter_map(|one| Some((one, positions.get(&*one.build)?)))
        {
            for summary in &one.summaries {
                all.entry((benchmark, summary.metric.name != TIME, &summary.metric))
                    .or_default()
                    .insert(position, summary.own);
            }
        }
    }
    all.into_iter()
        .map(|((benchmark, _, metric), values)| Column { series: metric.series(benchmark), values })
        .collect()
}

/// A commit that was measured more than once gets the median.
pub(crate) fn imported(columns: Vec<Column>, commits: &[String], smallest: f64) -> Vec<Series> {
    let medians = |column: &Column| -> Vec<_> {
        column.values.iter().map(|(&position, side)| (position, side.median)).collect()
    };
    let all: Vec<_> = columns.iter().map(medians).collect();
    let trace = |(column, points): (&Column, &Vec<(usize, f64)>)| {
        let usable = points.iter().filter(|(_, value)| *value > 0.0);
        let (positions, values) = usable.map(|&(position, value)| (position, value.ln())).unzip();
        if is_exact(column, points) { Trace::default() } else { Trace { positions, values } }
    };
    let traces: Vec<_> = columns.iter().zip(&all).map(trace).collect();
    let found = unpaired(&traces, smallest.ln_1p());

    let name = |position: usize| commits[position].clone();
    let placed = |change: Change, [previous, commit]: [usize; 2]| Change {
        previous: name(previous),
        commit: name(commit),
        unmeasured: commit - previous - 1,
        ..change
    };
    let series = |(index, column): (usize, Column)| {
        let (points, at) = (&all[index], &traces[index].positions);
        let values: Vec<_> = points.iter().map(|&(_, value)| value).collect();
        let between = |(at, change): (usize, Change)| ([points[at - 1].0, points[at].0], change);
        let mut changes: Vec<_> = match is_exact(&column, points) {
            true => exact(&values).map(between).collect(),
            false => through_zero(&values).into_iter().map(between).collect(),
        };
        let crossings: Vec<_> = changes.iter().map(|([_, commit], _)| *commit).collect();
        for &one in &found[index] {
            let [previous, commit] = [at[one.start - 1], at[one.start]];
            let is_apart = crossings.iter().any(|crossing| (previous + 1..=commit).contains(crossing));
            changes
                .extend((!is_apart).then(|| ([previous, commit], estimated(one, 1.0, &name(at[one.end])))));
        }
        changes.sort_by_key(|(place, _)| *place);
        let mut changes: Vec<_> = changes.into_iter().map(|(place, change)| placed(change, place)).collect();
        mark_recovered(&mut changes);
        let point = |&(position, value): &(usize, f64)| Point {
            commit: name(position),
            value,
            interval: [value; 2],
            raw: value,
            ..Point::default()
        };
        Series { points: points.iter().map(point).collect(), changes, ..column.series }
    };
    columns.into_iter().enumerate().map(series).collect()
}

/// Where values fall to zero or leave it, which their logarithms can't show. One value alone is an outlier.
fn through_zero(values: &[f64]) -> Vec<(usize, Change)> {
    let (mut changes, mut start, mut before) = (Vec::new(), 0, None::<&[f64]>);
    for run in values.chunk_by(|a, b| (*a == 0.0) == (*b == 0.0)) {
        if run.len() > 1
            && let Some(old) = before.replace(run).filter(|old| (old[0] == 0.0) != (run[0] == 0.0))
        {
            let sides = [&old[old.len().saturating_sub(4)..], &run[..run.len().min(4)]];
            let levels = sides.map(|side| median(side).unwrap_or_default());
            changes.extend(exact(&levels).map(|(_, change)| (start, Change { confirmed: false, ..change })));
        }
        start += run.len();
    }
    changes
}

/// A count or a size whose repeats agree, and that mostly stays as it was. A rounded time does that too, by chance.
fn is_exact(column: &Column, points: &[(usize, f64)]) -> bool {
    let Series { unit, .. } = &column.series;
    let stays = points.windows(2).filter(|two| two[0].1 == two[1].1).count();
    unit != "ns"
        && !crate::amounts::is_rate(unit)
        && column.values.values().all(|side| side.is_constant)
        && 2 * stays + 1 >= points.len()
}
