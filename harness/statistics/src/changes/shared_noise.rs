//! Puts a step on its exact commit, with the help of the series that were measured
//! beside it.
//!
//! A slow runner slows all of a job's benchmarks, so their residuals tell much of this
//! one's noise. That only moves steps. It never makes one, since a runner that stays
//! slow would pass for a change.

use super::Trace;
use super::staircase::{self, SHORTEST, Staircase};

/// The series on each side that are looked at. Those of one job stand together.
const NEAR: usize = 64;

/// The most series that help, and the correlation that each needs.
const HELPERS: usize = 3;
const LEAST_CORRELATION: f64 = 0.4;

/// The most commits that a step moves.
const FURTHEST: usize = 8;

/// A series' residuals by position on the line, in deviations, and 0 where it has no
/// value.
pub(super) fn residuals(trace: &Trace, fit: &Staircase) -> Vec<f32> {
    let mut all = vec![0.0; trace.positions.last().map_or(0, |last| last + 1)];
    for ((&position, value), level) in trace.positions.iter().zip(&trace.values).zip(&fit.levels) {
        all[position] = ((value - level) / fit.noise).clamp(-4.0, 4.0) as f32;
    }
    all
}

/// The borders of series number `own`, each at its likeliest place.
pub(super) fn place(own: usize, trace: &Trace, fit: &Staircase, all: &[Vec<f32>]) -> Vec<usize> {
    let mut borders = fit.borders.clone();
    if borders.is_empty() {
        return borders;
    }
    let shared = shared(own, &trace.positions, all);
    let values: Vec<_> = trace
        .values
        .iter()
        .zip(shared)
        .map(|(value, shared)| value / fit.noise - shared)
        .collect();
    let levels = staircase::levels(&values, &borders);
    let left: Vec<_> = values
        .iter()
        .zip(&levels)
        .map(|(value, level)| value - level)
        .collect();
    let spread = (left.iter().map(|one| one.powi(2).min(16.0)).sum::<f64>() / left.len() as f64)
        .sqrt()
        .max(0.01);
    let surprise = staircase::surprise(&left.iter().map(|one| one / spread).collect::<Vec<_>>());

    for index in 0..borders.len() {
        let at = borders[index];
        let first = at
            .saturating_sub(FURTHEST)
            .max(index.checked_sub(1).map_or(0, |one| borders[one]) + SHORTEST);
        let last = (at + FURTHEST).min(borders.get(index + 1).unwrap_or(&values.len()) - SHORTEST);
        let loss = |one: usize, level: f64| surprise((values[one] - level) / spread);
        let cost = |border: usize| -> f64 {
            (first..last)
                .map(|one| loss(one, levels[if one < border { at - 1 } else { at }]))
                .sum()
        };
        let nearer = |a: &usize, b: &usize| a.abs_diff(at).cmp(&b.abs_diff(at));
        borders[index] = (first..=last)
            .min_by(|a, b| cost(*a).total_cmp(&cost(*b)).then(nearer(a, b)))
            .unwrap_or(at);
    }
    borders
}

/// The part of each residual that other series explain, by taking the best one at a time.
fn shared(own: usize, positions: &[usize], all: &[Vec<f32>]) -> Vec<f64> {
    let centred = |series: usize| -> Vec<f64> {
        let picked: Vec<_> = positions
            .iter()
            .map(|&at| f64::from(*all[series].get(at).unwrap_or(&0.0)))
            .collect();
        let mean = picked.iter().sum::<f64>() / picked.len() as f64;
        picked.iter().map(|one| one - mean).collect()
    };
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let near =
        (own.saturating_sub(NEAR)..all.len().min(own + NEAR + 1)).filter(|&other| other != own);
    let others: Vec<_> = near
        .map(centred)
        .map(|other| (dot(&other, &other), other))
        .collect();
    let (mut left, mut shared) = (centred(own), vec![0.0; positions.len()]);
    // Among many short series, some agree by chance.
    let least = LEAST_CORRELATION.max(3.5 / (positions.len() as f64).sqrt());
    for _ in 0..HELPERS {
        let fits = others
            .iter()
            .filter(|(squares, _)| *squares > 0.0)
            .map(|(squares, other)| {
                let product = dot(&left, other);
                (product * product / squares, product / squares, other)
            });
        let best = fits.max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((_, factor, other)) =
            best.filter(|best| best.0 > least.powi(2) * dot(&left, &left))
        else {
            break;
        };
        for ((left, shared), other) in left.iter_mut().zip(&mut shared).zip(other) {
            *left -= factor * other;
            *shared += factor * other;
        }
    }
    shared
}
