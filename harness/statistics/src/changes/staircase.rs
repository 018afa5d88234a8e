//! The best staircase through values that have no interval, so that their noise must be
//! learned from them.

use super::segments;
use crate::{median, quantile};

/// The fewest values on a stair. Fewer are outliers.
pub(super) const SHORTEST: usize = 4;

/// A step must save this many times ln n. On runners' real noise, 2.6 to 3.4 do about
/// equally well.
const PRICE: f64 = 3.0;

/// A shorter series pays as if it had so many values. It shows too little of its noise, so a few
/// runs in a row on another kind of runner would pass for a step.
const PRICED_LENGTH: usize = 300;

/// No value costs more than one four deviations away.
const MOST_LOSS: f64 = 16.0;

/// The most levels that a stair can choose from.
const MOST_LEVELS: usize = 300;

/// The residuals' density is tabled at this many places in a deviation, this many
/// deviations out.
const FINENESS: f64 = 8.0;
const REACH: f64 = 12.0;

pub(super) struct Staircase {
    /// The first value of each stair but the first.
    pub borders: Vec<usize>,
    /// Each value's stair.
    pub levels: Vec<f64>,
    /// The standard deviation of the noise.
    pub noise: f64,
    /// How much less the values tell for being alike from one commit to the next. It is
    /// at least 1.
    pub stickiness: f64,
}

/// It fits three times: with a capped square as the loss, then with a price that allows
/// for sticky noise, then with the residuals' own density, since a runner's noise is
/// skewed and has modes.
pub(super) fn fit(values: &[f64]) -> Staircase {
    let length = values.len().max(PRICED_LENGTH);
    let (noise, price) = (noise(values), PRICE * (length as f64).ln());
    let scaled: Vec<_> = values.iter().map(|value| value / noise).collect();
    let choices = choices(&scaled);
    let residuals = |borders: &[usize]| -> Vec<_> {
        scaled
            .iter()
            .zip(levels(&scaled, borders))
            .map(|(value, level)| value - level)
            .collect()
    };
    let square = |residual: f64| (residual * residual).min(MOST_LOSS);

    let first = cheapest(&scaled, &choices, price, square);
    let second = residuals(&cheapest(
        &scaled,
        &choices,
        price * stickiness(&residuals(&first)),
        square,
    ));
    let stickiness = stickiness(&second);
    let borders = cheapest(&scaled, &choices, price * stickiness, surprise(&second));
    Staircase {
        levels: levels(values, &borders),
        borders,
        noise,
        stickiness,
    }
}

/// From successive differences, less their slope, and with the largest tenth clipped:
/// steps are among those.
fn noise(values: &[f64]) -> f64 {
    let differences: Vec<_> = values.windows(2).map(|two| two[1] - two[0]).collect();
    let slope = median(&differences).unwrap_or_default();
    let mut sizes: Vec<_> = differences
        .iter()
        .map(|difference| (difference - slope).abs())
        .collect();
    sizes.sort_by(f64::total_cmp);
    let most = sizes[(sizes.len() - 1) * 9 / 10];
    let squares: f64 = sizes.iter().map(|size| size.min(most).powi(2)).sum();
    // Clipping leaves a normal variable 83% of its variance.
    (squares / sizes.len() as f64 / 2.0 / 0.83).sqrt().max(1e-4)
}

pub(super) fn levels(values: &[f64], borders: &[usize]) -> Vec<f64> {
    let stair = |window: std::ops::Range<usize>| {
        vec![median(&values[window.clone()]).unwrap_or_default(); window.len()]
    };
    segments(borders, values.len()).flat_map(stair).collect()
}

/// The values themselves, a quarter of a deviation apart.
fn choices(scaled: &[f64]) -> Vec<f64> {
    let mut choices: Vec<_> = scaled
        .iter()
        .map(|value| (value * 4.0).round() / 4.0)
        .collect();
    choices.sort_by(f64::total_cmp);
    choices.dedup();
    if choices.len() <= MOST_LEVELS {
        return choices;
    }
    (0..MOST_LEVELS)
        .filter_map(|index| quantile(&choices, index as f64 / (MOST_LEVELS - 1) as f64))
        .collect()
}

/// (1+ρ)/(1−ρ), from the correlation ρ of neighbouring residuals.
fn stickiness(residuals: &[f64]) -> f64 {
    let clipped: Vec<_> = residuals
        .iter()
        .map(|residual| residual.clamp(-4.0, 4.0))
        .collect();
    let mean = clipped.iter().sum::<f64>() / clipped.len() as f64;
    let products: f64 = clipped
        .windows(2)
        .map(|two| (two[0] - mean) * (two[1] - mean))
        .sum();
    let squares: f64 = clipped
        .iter()
        .map(|residual| (residual - mean).powi(2))
        .sum();
    let correlation = (products / squares.max(1e-9)).clamp(0.0, 0.9);
    (1.0 + correlation) / (1.0 - correlation)
}

/// −2 ln of the residuals' density, smoothed over half a deviation, with a floor for
/// what was never seen.
pub(super) fn surprise(residuals: &[f64]) -> impl Fn(f64) -> f64 + use<> {
    let place = |residual: f64| ((residual.clamp(-REACH, REACH) + REACH) * FINENESS + 0.5) as usize;
    let mut counts = vec![0.0; place(REACH) + 1];
    residuals
        .iter()
        .filter(|residual| residual.abs() < REACH - 2.0)
        .for_each(|&one| counts[place(one)] += 1.0);
    let density = |at: usize| {
        let kernel =
            |other: usize| (-2.0 * (at.abs_diff(other) as f64 / FINENESS).powi(2)).exp() * 0.798;
        let near = at.saturating_sub(2 * FINENESS as usize)
            ..counts.len().min(at + 2 * FINENESS as usize + 1);
        near.map(|other| counts[other] * kernel(other)).sum::<f64>() / residuals.len() as f64
    };
    let table: Vec<_> = (0..counts.len())
        .map(|at| -2.0 * (density(at) + 0.001).ln())
        .collect();
    move |residual| table[place(residual)]
}

/// The borders of the exact best fit, by dynamic programming over the last stair's level.
fn cheapest(values: &[f64], choices: &[f64], price: f64, loss: impl Fn(f64) -> f64) -> Vec<usize> {
    // For each length, the best cost and where its last stair starts.
    let mut best = vec![(f64::INFINITY, 0); values.len() + 1];
    best[0].0 = 0.0;
    let mut at_level = vec![(f64::INFINITY, 0, [0.0; SHORTEST]); choices.len()];
    for (index, value) in values.iter().enumerate() {
        let fresh = (index + 1)
            .checked_sub(SHORTEST)
            .map(|start| (best[start].0 + price, start));
        for ((cost, start, recent), level) in at_level.iter_mut().zip(choices) {
            recent[index % SHORTEST] = loss(value - level);
            *cost += recent[index % SHORTEST];
            if let Some((before, here)) = fresh {
                let anew = before + recent[0] + recent[1] + recent[2] + recent[3];
                if anew < *cost {
                    (*cost, *start) = (anew, here);
                }
            }
            if *cost < best[index + 1].0 {
                best[index + 1] = (*cost, *start);
            }
        }
    }
    let starts = std::iter::successors(Some(best[values.len()].1), |&end| Some(best[end].1));
    let mut borders: Vec<_> = starts.take_while(|&start| start > 0).collect();
    borders.reverse();
    borders
}
