//! Finds the steps in a run of paired levels.

use std::collections::BTreeSet;

use super::ratio::Estimate;

/// The smallest step that is reported, as a log ratio. Relinking alone can move a
/// micro-benchmark by nearly this much.
const SMALLEST: f64 = 0.03;

/// The spread between builds that do equal work, which no number of pairs removes.
const LAYOUT_NOISE: f64 = 0.005;

/// Standard errors that a step must reach: chance does so once in 1,000 times.
const CONVINCING: f64 = 3.3;

/// The builds on each side whose levels are pooled. With more, a slope would pass for a step.
const POOLED: usize = 4;

/// One build in the order of history.
#[derive(Clone, Copy)]
pub(super) struct Observation {
    pub level: Estimate,
    /// This build over the one before.
    pub jump: Estimate,
}

#[derive(Debug)]
pub(super) struct Step {
    /// The first observation after it.
    pub index: usize,
    /// The level before it.
    pub from: f64,
    pub size: Estimate,
}

/// Every notable jump starts as a candidate. The least convincing one is dropped, which lets
/// its neighbours pool more builds, until all that remain convince.
pub(super) fn steps(run: &[Observation]) -> Vec<Step> {
    let is_notable = |jump: Estimate| jump.value.abs() >= (SMALLEST / 2.0).max(jump.variance.sqrt());
    let mut borders: BTreeSet<_> = (1..run.len()).filter(|&index| is_notable(run[index].jump)).collect();
    // A float that isn't negative sorts as its bits do.
    let entry = |borders: &BTreeSet<usize>, index| {
        (strength(&step(run, borders, index), run[index].jump).to_bits(), index)
    };
    let mut queue: BTreeSet<_> = borders.iter().map(|&index| entry(&borders, index)).collect();
    while let Some((_, index)) = queue.pop_first().filter(|&(weakest, _)| f64::from_bits(weakest) < 1.0) {
        let neighbours: Vec<_> = borders
            .range(..index)
            .next_back()
            .into_iter()
            .chain(borders.range(index + 1..).next())
            .copied()
            .collect();
        neighbours.iter().for_each(|&neighbour| _ = queue.remove(&entry(&borders, neighbour)));
        borders.remove(&index);
        queue.extend(neighbours.iter().map(|&neighbour| entry(&borders, neighbour)));
    }
    borders.iter().map(|&index| step(run, &borders, index)).collect()
}

/// At least 1 for a step that is large and sure enough, and that mostly happens at its commit.
fn strength(step: &Step, jump: Estimate) -> f64 {
    let size = step.size.value.abs();
    let in_place = (2.0 * jump.value / step.size.value).max(0.0);
    (size / SMALLEST).min(size / step.size.variance.sqrt() / CONVINCING).min(in_place).abs()
}

fn step(run: &[Observation], borders: &BTreeSet<usize>, index: usize) -> Step {
    let start = borders.range(..index).next_back().copied().unwrap_or(0).max(index.saturating_sub(POOLED));
    let end = borders.range(index + 1..).next().copied().unwrap_or(run.len()).min(index + POOLED);
    let (before, after) = (pooled(&run[start..index]), pooled(&run[index..end]));
    // Far from the reference, levels share an error that the jump between them is free of.
    let variance =
        (before.variance + after.variance).min(run[index].jump.variance + 2.0 * LAYOUT_NOISE.powi(2));
    Step { index, from: before.value, size: Estimate { value: after.value - before.value, variance } }
}

fn pooled(side: &[Observation]) -> Estimate {
    let weight = |one: &Observation| 1.0 / (one.level.variance + LAYOUT_NOISE.powi(2));
    let total: f64 = side.iter().map(weight).sum();
    Estimate {
        value: side.iter().map(|one| weight(one) * one.level.value).sum::<f64>() / total,
        variance: 1.0 / total,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The steps in `values`, each measured against one reference with this standard error.
    fn found(values: &[f64], error: f64) -> Vec<(usize, f64)> {
        let observation = |index: usize| Observation {
            level: Estimate { value: values[index].ln(), variance: error * error },
            jump: Estimate {
                value: (values[index] / values[index.saturating_sub(1)]).ln(),
                variance: 2.0 * error * error,
            },
        };
        let run: Vec<_> = (0..values.len()).map(observation).collect();
        steps(&run).iter().map(|step| (step.index, (step.size.value.exp() * 100.0).round() / 100.0)).collect()
    }

    #[test]
    fn steps_are_found_even_at_the_newest_commit() {
        assert_eq!(
            found(&[100.0, 100.5, 99.5, 130.0, 130.0, 97.5, 97.5, 105.3], 0.003),
            [(3, 1.3), (5, 0.75), (7, 1.08)]
        );
        assert_eq!(found(&[100.0, 110.0], 0.003), [(1, 1.1)]);
    }

    #[test]
    fn a_measured_spike_is_two_steps() {
        assert_eq!(found(&[100.0, 100.0, 125.0, 100.0], 0.003), [(2, 1.25), (3, 0.8)]);
    }

    #[test]
    fn movement_within_the_intervals_is_no_step() {
        assert_eq!(found(&[100.0, 106.0, 97.0, 104.0, 95.0, 101.0], 0.03), []);
        assert_eq!(found(&[100.0, 102.0, 100.0, 102.0], 0.001), []);
    }

    #[test]
    fn neighbours_confirm_what_one_noisy_pair_cannot() {
        assert_eq!(found(&[100.0, 108.0], 0.02), []);
        assert_eq!(found(&[101.0, 99.0, 100.0, 100.0, 108.0, 109.0, 107.0, 108.0], 0.02), [(4, 1.08)]);
    }

    #[test]
    fn a_slope_is_no_staircase() {
        for slope in [1.002_f64, 1.02] {
            assert_eq!(found(&(0..100).map(|index| slope.powi(index)).collect::<Vec<_>>(), 0.003), []);
        }
    }
}
