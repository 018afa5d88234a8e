//! Finds steps and drift in a run of values. All values here are natural logarithms.
//!
//! Steps come first: from each jump's own interval where builds were paired, and from
//! the shape of the series where they weren't. `drift` then takes back the steps that
//! are really a slope, and looks for slopes between the rest.

mod drift;
mod paired;
mod shared_noise;
mod short_stairs;
mod staircase;
mod track;
mod unpaired;

use model::{Change, ChangeKind};

pub use self::paired::{Observation, Rules, paired, scatter};
pub use self::paired::{Support, support};
pub use self::short_stairs::newest_jump;
pub use self::unpaired::{Smallest, unpaired};
use crate::Estimate;

#[derive(Default)]
pub struct Trace {
    /// Each value's place on the line, rising.
    pub positions: Vec<usize>,
    pub values: Vec<f64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Found {
    pub kind: ChangeKind,
    /// The first observation that has left the old level.
    pub start: usize,
    /// The first that has reached the new one. A step has it equal to `start`.
    pub end: usize,
    /// The old level.
    pub from: f64,
    pub size: Estimate,
    /// It is too small to report, and only shapes the level.
    pub is_small: bool,
}

impl Found {
    fn step(at: usize, from: f64, size: Estimate) -> Self {
        Self {
            kind: ChangeKind::Step,
            start: at,
            end: at,
            from,
            size,
            is_small: false,
        }
    }
}

/// The runs of observations that `borders` cut `length` of them into.
fn segments(borders: &[usize], length: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let starts = [0].into_iter().chain(borders.iter().copied());
    starts
        .zip(borders.iter().copied().chain([length]))
        .map(|(start, end)| start..end)
}

/// Any difference between neighbours, with the index of the newer one.
pub fn exact(values: &[f64]) -> impl Iterator<Item = (usize, Change)> {
    (1..values.len())
        .filter(|&index| values[index] != values[index - 1])
        .map(|index| {
            let (from, to) = (values[index - 1], values[index]);
            let ratio = Some(to / from).filter(|ratio| ratio.is_finite() && from > 0.0);
            (
                index,
                Change {
                    ratio,
                    from,
                    to,
                    confirmed: true,
                    ..Change::default()
                },
            )
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `shape`, times normal noise of this size.
    pub(super) fn noisy(
        length: usize,
        noise: f64,
        seed: u64,
        shape: impl Fn(usize) -> f64,
    ) -> Vec<f64> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut normal = || (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
        (0..length)
            .map(|index| shape(index).ln() + noise * normal())
            .collect()
    }

    pub(super) fn reported(traces: &[Trace], smallest: Smallest) -> Vec<Vec<Found>> {
        let mut all = unpaired(traces, smallest);
        all.iter_mut()
            .for_each(|found| found.retain(|one| !one.is_small));
        all
    }

    /// What each of the two methods finds.
    fn both(values: Vec<f64>, noise: f64) -> [Vec<Found>; 2] {
        let run = paired::tests::observed(&values, noise / 2.0);
        let trace = Trace {
            positions: (0..values.len()).collect(),
            values,
        };
        [
            paired(&run, paired::tests::RULES),
            reported(&[trace], Smallest::exactly(0.03)).remove(0),
        ]
    }

    fn kinds(found: &[Found]) -> Vec<ChangeKind> {
        found.iter().map(|one| one.kind).collect()
    }

    #[test]
    fn a_slope_is_one_drift_and_no_staircase() {
        for seed in 0..100 {
            for (slope, noise) in [
                (1.002_f64, 0.01),
                (0.998, 0.01),
                (1.002, 0.001),
                (1.05, 0.003),
            ] {
                for found in both(
                    noisy(100, noise, seed, |index| slope.powi(index as i32)),
                    noise,
                ) {
                    assert_eq!(
                        kinds(&found),
                        [ChangeKind::Drift],
                        "{seed} {slope} {noise}: {found:?}"
                    );
                    assert!(
                        (found[0].size.value / slope.powi(99).ln() - 1.0).abs() < 0.15,
                        "{found:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn a_drift_has_a_start_and_an_end() {
        let shape = |index: usize| 1.002_f64.powi(index.clamp(100, 200) as i32);
        for found in (0..30).flat_map(|seed| both(noisy(300, 0.01, seed, shape), 0.01)) {
            assert_eq!(kinds(&found), [ChangeKind::Drift], "{found:?}");
            assert!(
                found[0].start.abs_diff(100) < 10 && found[0].end.abs_diff(200) < 10,
                "{found:?}"
            );
        }
    }

    #[test]
    fn steps_in_one_direction_are_no_drift() {
        let shape = |index: usize| 1.08_f64.powi((index / 20) as i32);
        for found in (0..30).flat_map(|seed| both(noisy(100, 0.01, seed, shape), 0.01)) {
            let found: Vec<_> = found.iter().map(|one| (one.kind, one.start)).collect();
            assert_eq!(found, [20, 40, 60, 80].map(|at| (ChangeKind::Step, at)));
        }
    }

    #[test]
    fn a_step_inside_a_drift_keeps_its_commit_and_its_size() {
        let shape =
            |index: usize| 1.002_f64.powi(index as i32) * if index < 60 { 1.0 } else { 1.15 };
        for found in (0..30).flat_map(|seed| both(noisy(120, 0.01, seed, shape), 0.01)) {
            assert_eq!(
                kinds(&found),
                [ChangeKind::Drift, ChangeKind::Step, ChangeKind::Drift],
                "{found:?}"
            );
            assert!(
                found[1].start == 60 && (found[1].size.value.exp() - 1.15).abs() < 0.04,
                "{found:?}"
            );
        }
    }

    #[test]
    fn small_steps_add_up_to_a_drift_and_one_alone_is_nothing() {
        for found in both(
            noisy(100, 0.001, 1, |index| 1.009_f64.powi(index as i32 / 10)),
            0.001,
        ) {
            assert_eq!(kinds(&found), [ChangeKind::Drift]);
        }
        for found in both(
            noisy(100, 0.001, 1, |index| 1.02_f64.powi(index as i32 / 50)),
            0.001,
        ) {
            assert_eq!(kinds(&found), []);
        }
    }

    #[test]
    fn up_and_down_again_is_two_drifts() {
        for found in both(
            noisy(200, 0.01, 1, |index| {
                0.998_f64.powi(index.abs_diff(100) as i32)
            }),
            0.01,
        ) {
            assert_eq!(kinds(&found), [ChangeKind::Drift; 2]);
            assert!(
                found[0].size.value > 0.17 && found[1].size.value < -0.17,
                "{found:?}"
            );
        }
    }

    #[test]
    fn noise_and_one_outlier_are_no_change() {
        let shape = |index| if index == 40 { 3.0 } else { 1.0 };
        for found in (0..50).flat_map(|seed| both(noisy(100, 0.01, seed, shape), 0.01)) {
            assert_eq!(kinds(&found), [], "{found:?}");
        }
    }
}
