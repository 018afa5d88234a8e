//! Fits a flat line, or a ramp between two flat lines, to any window of a series in
//! constant time.

use std::ops::Range;

use crate::Estimate;

/// The places on each axis that the search for a ramp starts from.
const GRID: usize = 16;

pub(super) struct Track {
    positions: Vec<f64>,
    /// Running sums of w, wx, wx², wy, wxy and wy², with y taken from `origin` to keep
    /// their digits.
    sums: Vec<[f64; 6]>,
    origin: f64,
}

/// Flat up to observation `leaves`, then straight, then flat from `arrives` on.
#[derive(Clone, Copy)]
pub(super) struct Ramp {
    pub leaves: usize,
    pub arrives: usize,
    pub from: f64,
    pub size: Estimate,
    /// The sum of squared residuals, in standard errors.
    pub cost: f64,
}

impl Track {
    pub(super) fn new(points: impl Iterator<Item = (usize, Estimate)>) -> Self {
        let mut points = points.peekable();
        let origin = points.peek().map_or(0.0, |(_, first)| first.value);
        let (mut positions, mut sums) = (Vec::new(), vec![[0.0; 6]]);
        for (position, point) in points {
            let (x, y, last) = (position as f64, point.value - origin, sums[positions.len()]);
            let terms = [1.0, x, x * x, y, x * y, y * y];
            sums.push(std::array::from_fn(|index| {
                last[index] + terms[index] / point.variance
            }));
            positions.push(x);
        }
        Self {
            positions,
            sums,
            origin,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.positions.len()
    }

    fn over(&self, window: Range<usize>) -> [f64; 6] {
        std::array::from_fn(|index| self.sums[window.end][index] - self.sums[window.start][index])
    }

    pub(super) fn mean(&self, window: Range<usize>) -> Estimate {
        let [w, _, _, wy, ..] = self.over(window);
        Estimate {
            value: self.origin + wy / w,
            variance: 1.0 / w,
        }
    }

    pub(super) fn flat_cost(&self, window: Range<usize>) -> f64 {
        let [w, _, _, wy, _, wyy] = self.over(window);
        wyy - wy * wy / w
    }

    /// Least squares on the share f of the way that each observation has come.
    fn ramp(&self, window: &Range<usize>, leaves: usize, arrives: usize) -> Ramp {
        let (start, length) = (
            self.positions[leaves],
            self.positions[arrives] - self.positions[leaves],
        );
        let [w, _, _, wy, ..] = self.over(window.clone());
        let [slope_w, slope_wx, slope_wxx, slope_wy, slope_wxy, _] = self.over(leaves + 1..arrives);
        let [after_w, _, _, after_wy, ..] = self.over(arrives..window.end);
        let wf = (slope_wx - start * slope_w) / length + after_w;
        let wff = (slope_wxx - 2.0 * start * slope_wx + start * start * slope_w) / length.powi(2)
            + after_w;
        let wfy = (slope_wxy - start * slope_wy) / length + after_wy;
        let (spread, covariance) = (wff - wf * wf / w, wfy - wf * wy / w);
        let size = covariance / spread;
        Ramp {
            leaves,
            arrives,
            from: self.origin + (wy - size * wf) / w,
            size: Estimate {
                value: size,
                variance: 1.0 / spread,
            },
            cost: self.flat_cost(window.clone()) - size * covariance,
        }
    }

    /// The largest share of a ramp that lies between two neighbouring observations.
    pub(super) fn largest_share(&self, ramp: &Ramp) -> f64 {
        let positions = &self.positions[ramp.leaves..=ramp.arrives];
        let gaps = positions.windows(2).map(|two| two[1] - two[0]);
        gaps.fold(0.0, f64::max) / (positions[positions.len() - 1] - positions[0])
    }

    /// The best ramp that is one jump. The window needs two observations.
    pub(super) fn best_step(&self, window: &Range<usize>) -> Ramp {
        cheapest((window.start + 1..window.end).map(|at| self.ramp(window, at - 1, at)))
    }

    /// From a coarse grid, it moves both corners in ever smaller strides. The window
    /// needs two observations.
    pub(super) fn best_ramp(&self, window: &Range<usize>) -> Ramp {
        let mut stride = window.len().div_ceil(GRID);
        let places: Vec<_> = window
            .clone()
            .step_by(stride)
            .chain([window.end - 1])
            .collect();
        let mut best = cheapest(self.ramps(window, &places, &places));
        while stride > 0 {
            let around = |at: usize| {
                [at.saturating_sub(stride), at, at + stride]
                    .map(|at| at.clamp(window.start, window.end - 1))
            };
            let moved = cheapest(self.ramps(window, &around(best.leaves), &around(best.arrives)));
            if moved.cost < best.cost {
                best = moved
            } else {
                stride /= 2
            }
        }
        best
    }

    fn ramps(
        &self,
        window: &Range<usize>,
        firsts: &[usize],
        lasts: &[usize],
    ) -> impl Iterator<Item = Ramp> {
        firsts.iter().flat_map(move |&leaves| {
            let later = lasts.iter().filter(move |&&arrives| arrives > leaves);
            later.map(move |&arrives| self.ramp(window, leaves, arrives))
        })
    }
}

fn cheapest(ramps: impl Iterator<Item = Ramp>) -> Ramp {
    ramps
        .min_by(|a, b| a.cost.total_cmp(&b.cost))
        .expect("a window has two observations")
}
