//! Tells a slope from a staircase, by which of the two explains the values at the lower
//! price.

use std::ops::Range;

use model::{ChangeKind, Pair};

use super::track::{Ramp, Track};
use super::{Found, segments};
use crate::Estimate;

/// A ramp's price, in steps. It has two corners to choose where a step has one.
const RAMP_PRICE: f64 = 1.5;

/// The fewest observations over which a ramp can replace steps. Three slowdowns in three
/// commits fit a ramp perfectly, and are still three commits to name.
const SHORTEST_SLOPE: usize = 8;

/// Where commits are measured unevenly, a ramp can put most of its size into a few wide gaps.
/// Each of those is a step.
const LARGEST_SHARE: f64 = 1.0 / 3.0;

/// What a step must save in squared standard errors, among so many observations.
pub(super) fn step_price(length: usize) -> f64 {
    4.5 * (length.max(8) as f64).ln()
}

pub(super) struct Fitter<'a> {
    pub track: &'a Track,
    /// Of a step.
    pub price: f64,
}

impl Fitter<'_> {
    /// The borders that no ramp explains better.
    pub(super) fn true_steps(&self, borders: &[usize]) -> Vec<usize> {
        let windows: Vec<_> = segments(borders, self.track.len()).collect();
        let means: Vec<_> = windows
            .iter()
            .map(|window| self.track.mean(window.clone()).value)
            .collect();
        let sizes: Vec<_> = means.windows(2).map(|two| two[1] - two[0]).collect();
        let (mut kept, mut first) = (Vec::new(), 0);
        for run in sizes.chunk_by(|a, b| a * b > 0.0) {
            kept.extend(self.dissolve(&windows[first..=first + run.len()], run).1);
            first += run.len();
        }
        kept
    }

    /// Takes stairs that all go one way. It returns what ramps save, and the borders
    /// that stay.
    fn dissolve(&self, stairs: &[Range<usize>], sizes: &[f64]) -> (f64, Vec<usize>) {
        let window = stairs[0].start..stairs[sizes.len()].end;
        if window.len() < 2 {
            return (0.0, Vec::new());
        }
        let ramp = self.track.best_ramp(&window);
        let flats: f64 = stairs
            .iter()
            .map(|stair| self.track.flat_cost(stair.clone()))
            .sum();
        let saving = flats - ramp.cost + (sizes.len() as f64 - RAMP_PRICE) * self.price;
        let Some(largest) =
            (0..sizes.len()).max_by(|&a, &b| sizes[a].abs().total_cmp(&sizes[b].abs()))
        else {
            return (saving.max(0.0), Vec::new());
        };

        let (before, after) = (&stairs[..=largest], &stairs[largest + 1..]);
        let [left, right] = [(before, &sizes[..largest]), (after, &sizes[largest + 1..])]
            .map(|(stairs, sizes)| self.dissolve(stairs, sizes));
        let is_slope = ramp.arrives - ramp.leaves >= SHORTEST_SLOPE
            && self.track.largest_share(&ramp) <= LARGEST_SHARE;
        if is_slope && saving > left.0 + right.0 {
            return (saving, Vec::new());
        }
        (
            left.0 + right.0,
            [left.1, vec![after[0].start], right.1].concat(),
        )
    }

    /// The ramps in a window, in order, each fitted between its neighbours.
    fn ramps(&self, window: Range<usize>) -> Vec<(Range<usize>, Ramp)> {
        let (mut rough, mut pending) = (Vec::new(), vec![window.clone()]);
        while let Some(part) = pending.pop() {
            let ramp = (part.len() > 2).then(|| self.track.best_ramp(&part));
            let pays = |ramp: &Ramp| {
                self.track.flat_cost(part.clone()) - ramp.cost > RAMP_PRICE * self.price
            };
            if let Some(ramp) = ramp.filter(pays) {
                pending.extend([part.start..ramp.leaves + 1, ramp.arrives..part.end]);
                rough.push(ramp);
            }
        }
        rough.sort_by_key(|ramp| ramp.leaves);
        let mut start = window.start;
        let refit = |index: usize| {
            let part = start
                ..rough
                    .get(index + 1)
                    .map_or(window.end, |next| next.leaves + 1);
            let ramp = self.track.best_ramp(&part);
            start = ramp.arrives;
            (part, ramp)
        };
        (0..rough.len()).map(refit).collect()
    }

    /// The levels at which a window starts and ends.
    pub(super) fn ends(&self, window: Range<usize>) -> Pair<Estimate> {
        let (ramps, mean) = (self.ramps(window.clone()), self.track.mean(window));
        let Some(((_, first), (_, last))) = ramps.first().zip(ramps.last()) else {
            return Pair::new(mean, mean);
        };
        Pair::new((first.from, first), (last.from + last.size.value, last)).map(|(value, ramp)| {
            Estimate {
                value,
                variance: ramp.size.variance / 2.0,
            }
        })
    }

    /// Neighbouring ramps that go one way are one drift, so small steps that add up are
    /// seen.
    pub(super) fn drifts(&self, steps: &[usize], smallest: f64) -> Vec<Found> {
        let mut drifts = Vec::new();
        for window in segments(steps, self.track.len()) {
            for run in self
                .ramps(window)
                .chunk_by(|(_, a), (_, b)| a.size.value * b.size.value > 0.0)
            {
                let ((part, first), (_, last)) = (&run[0], &run[run.len() - 1]);
                let value = last.from + last.size.value - first.from;
                let is_gradual = run.len() > 1
                    || self.track.best_step(part).cost - first.cost
                        > (RAMP_PRICE - 1.0) * self.price;
                if is_gradual && value.abs() >= smallest {
                    drifts.push(Found {
                        kind: ChangeKind::Drift,
                        is_small: false,
                        start: first.leaves + 1,
                        end: last.arrives,
                        from: first.from,
                        size: Estimate {
                            value,
                            variance: (first.size.variance + last.size.variance) / 2.0,
                        },
                    });
                }
            }
        }
        drifts
    }
}
