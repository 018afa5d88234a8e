//! The line through another tool's lone values, which says where their series stands.

use model::{Change, Corner, Level, Series};

use crate::{Estimate, MEDIAN_VARIANCE, median};

/// Fewer values without a change don't tell a level from noise.
const FEWEST: usize = 8;

/// Gives the series the line that joins the ends of `changes`, which are oldest first and
/// include those too small to report. The values of a jump stay lone values.
pub fn fit(series: &mut Series, changes: &[Change]) {
    let mut values: Vec<_> = series.points.iter().map(|point| point.value).collect();
    let jumped = values.split_off(series.settled() + 1);
    let corner = |point, value| Corner {
        point,
        level: Level {
            value,
            margin: f64::INFINITY,
        },
    };
    let (mut corners, mut point) = (Vec::new(), 0);
    for change in changes {
        for (commit, value) in [
            (&*change.previous, change.from),
            (change.last_commit(), change.to),
        ] {
            let mut rest = series.points[point..values.len()].iter();
            if let Some(further) = rest.position(|one| *one.commit == *commit) {
                point += further;
                corners.push(corner(point, value));
            }
        }
    }
    // Steps are looked for in logarithms, which a negative value lacks.
    if corners.is_empty() && values.len() < FEWEST || values.iter().any(|&value| value < 0.0) {
        let all = (0..).zip(values.into_iter().chain(jumped));
        series.fitted = all.map(|(at, value)| corner(at, value)).collect();
        return;
    } else if corners.is_empty() {
        let level = median(&values).unwrap_or_default();
        corners.extend([0, values.len() - 1].map(|end| corner(end, level)));
    }
    series.fitted = corners;

    let residual = |index: usize| (values[index] / series.level(index).value).ln().abs();
    let residuals = (0..values.len())
        .map(residual)
        .filter(|one| one.is_finite());
    // A normal variable's median absolute deviation is its standard deviation over 1.483.
    let noise = 1.483 * median(&Vec::from_iter(residuals)).unwrap_or_default();
    let points: Vec<_> = series.fitted.iter().map(|corner| corner.point).collect();
    for (index, corner) in series.fitted.iter_mut().enumerate() {
        // Its level is that of the longer stretch beside it.
        let before = index.checked_sub(1).map_or(0, |before| points[before]);
        let after = points
            .get(index + 1)
            .map_or(values.len() - 1, |after| *after);
        let count = (corner.point - before).max(after - corner.point) + 1;
        let error = Estimate {
            value: 0.0,
            variance: MEDIAN_VARIANCE * noise.powi(2) / count as f64,
        };
        // Even equal readings are no exact values.
        corner.level.margin = error.margin().max(1e-4);
    }
    if !jumped.is_empty() {
        let (point, lone) = (values.len() - 1, (values.len()..).zip(jumped));
        series.fitted.push(Corner {
            point,
            level: series.level(point),
        });
        series
            .fitted
            .extend(lone.map(|(at, value)| corner(at, value)));
    }
}
