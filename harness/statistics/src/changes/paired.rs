//! Changes in paired levels. Each has an interval of its own, so even the newest can be
//! judged.

use std::collections::BTreeSet;
use std::f64::consts::SQRT_2;

use super::Found;
use super::drift::{Fitter, step_price};
use super::track::Track;
use crate::{Estimate, median};

/// Standard errors that a change must reach: chance does so once in 1,000 times.
const CONVINCING: f64 = 3.3;

/// The builds on each side whose levels are pooled. With more, a slope would pass for a
/// step.
const POOLED: usize = 4;

/// The fewest jumps from which a series' own scatter is estimated.
const ENOUGH_FOR_SCATTER: usize = 20;

/// One build in the order of history.
#[derive(Clone, Copy)]
pub struct Observation {
    /// Its commit's place on the line.
    pub position: usize,
    pub level: Estimate,
    /// This build over the one before.
    pub jump: Estimate,
    /// The same from a later look at just these two, which played no part in suspecting
    /// them.
    pub again: Option<Estimate>,
    /// A step here is never part of a slope, whatever its neighbours do.
    pub stands_alone: bool,
}

#[derive(Clone, Copy)]
pub struct Rules {
    /// The smallest change that is reported.
    pub smallest: f64,
    /// The least spread between builds that do equal work, which no number of pairs
    /// removes.
    pub scatter: f64,
    /// Whether one build that stands apart counts before it has been measured again.
    pub keeps_outliers: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Support {
    Confirmed,
    Open,
    Refuted,
}

/// What a second look says of a suspected `size`: is most of it there?
pub fn support(size: f64, again: Estimate) -> Support {
    let (seen, half) = (again.value * size.signum(), size.abs() / 2.0);
    match () {
        () if seen >= half && seen > again.margin() => Support::Confirmed,
        () if seen + again.margin() < size.abs() && seen < half => Support::Refuted,
        () => Support::Open,
    }
}

pub fn paired(run: &[Observation], rules: Rules) -> Vec<Found> {
    let search = Search {
        run,
        rules: Rules {
            scatter: scatter(run, rules),
            ..rules
        },
    };
    let (mut steps, mut outliers) = (search.steps(), BTreeSet::new());
    if !rules.keeps_outliers {
        outliers.extend(
            steps
                .windows(2)
                .filter(|two| search.is_outlier(two[0], two[1]))
                .map(|two| two[0].start),
        );
        steps.retain(|step| {
            !outliers.contains(&step.start) && !outliers.contains(&(step.start - 1))
        });
    }

    let track = Track::new(run.iter().enumerate().map(|(index, one)| {
        (
            one.position,
            search.scattered(&run[index - usize::from(outliers.contains(&index))]),
        )
    }));
    let fitter = Fitter {
        track: &track,
        price: step_price(run.len()),
    };
    let starts = |steps: &[Found]| steps.iter().map(|step| step.start).collect::<Vec<_>>();
    let borders = fitter.true_steps(&starts(&steps));
    steps.retain(|step| run[step.start].stands_alone || borders.binary_search(&step.start).is_ok());
    for mut drift in fitter.drifts(&starts(&steps), rules.smallest) {
        // Each change of reference adds an error that all later levels share, and no
        // fit averages out.
        drift.size.variance +=
            (run[drift.end].level.variance - run[drift.start - 1].level.variance).abs();
        steps.extend(
            (drift.size.value.abs() >= CONVINCING * drift.size.variance.sqrt()).then_some(drift),
        );
    }
    steps.sort_by_key(|found| found.start);
    steps
}

/// How far builds stray beyond their own intervals, from the typical jump.
pub fn scatter(run: &[Observation], rules: Rules) -> f64 {
    let typical = |of: &dyn Fn(Estimate) -> f64| {
        median(
            &run.iter()
                .skip(1)
                .map(|one| of(one.jump))
                .collect::<Vec<_>>(),
        )
        .unwrap_or_default()
    };
    if run.len() <= ENOUGH_FOR_SCATTER {
        return rules.scatter;
    }
    let slope = typical(&|jump| jump.value);
    // A normal variable's median absolute deviation is its standard deviation over 1.483.
    let spread = 1.483 * typical(&|jump| (jump.value - slope).abs());
    let excess = (spread.powi(2) - typical(&|jump| jump.variance)).max(0.0);
    (excess.sqrt() / SQRT_2).max(rules.scatter)
}

struct Search<'a> {
    run: &'a [Observation],
    rules: Rules,
}

impl Search<'_> {
    /// Every notable jump starts as a candidate. The least convincing one is dropped,
    /// which lets its neighbours pool more builds, until all that remain convince.
    fn steps(&self) -> Vec<Found> {
        let is_notable = |jump: Estimate| {
            jump.value.abs() >= (self.rules.smallest / 2.0).max(jump.variance.sqrt())
        };
        let mut borders: BTreeSet<_> = (1..self.run.len())
            .filter(|&index| is_notable(self.run[index].jump))
            .collect();
        // A float that isn't negative sorts as its bits do.
        let entry = |borders: &BTreeSet<usize>, index| {
            (self.strength(self.step(borders, index)).to_bits(), index)
        };
        let mut queue: BTreeSet<_> = borders
            .iter()
            .map(|&index| entry(&borders, index))
            .collect();
        while let Some((_, index)) = queue
            .pop_first()
            .filter(|&(weakest, _)| f64::from_bits(weakest) < 1.0)
        {
            let before = borders.range(..index).next_back();
            let neighbours: Vec<_> = before
                .into_iter()
                .chain(borders.range(index + 1..).next())
                .copied()
                .collect();
            neighbours
                .iter()
                .for_each(|&neighbour| _ = queue.remove(&entry(&borders, neighbour)));
            borders.remove(&index);
            queue.extend(
                neighbours
                    .iter()
                    .map(|&neighbour| entry(&borders, neighbour)),
            );
        }
        borders
            .iter()
            .map(|&index| self.step(&borders, index))
            .collect()
    }

    /// At least 1 for a step that is large and sure enough, and that mostly happens at
    /// its commit.
    fn strength(&self, step: Found) -> f64 {
        if self.support(step) == Support::Refuted {
            return 0.0;
        }
        let size = step.size.value.abs();
        let in_place = (2.0 * self.run[step.start].jump.value / step.size.value).max(0.0);
        (size / self.rules.smallest)
            .min(size / step.size.variance.sqrt() / CONVINCING)
            .min(in_place)
            .abs()
    }

    fn support(&self, step: Found) -> Support {
        self.run[step.start]
            .again
            .map_or(Support::Open, |again| support(step.size.value, again))
    }

    /// Whether two steps are one build that leaves the level and is never seen there
    /// again.
    fn is_outlier(&self, out: Found, back: Found) -> bool {
        let [left, returned] = [out, back].map(|step| step.size.value);
        back.start == out.start + 1
            && (left + returned).abs()
                < self
                    .rules
                    .smallest
                    .min(left.abs() / 2.0)
                    .max(left.abs() / 10.0)
            && [out, back]
                .into_iter()
                .all(|step| self.support(step) != Support::Confirmed)
    }

    fn step(&self, borders: &BTreeSet<usize>, index: usize) -> Found {
        let start = borders
            .range(..index)
            .next_back()
            .copied()
            .unwrap_or(0)
            .max(index.saturating_sub(POOLED));
        let end = borders
            .range(index + 1..)
            .next()
            .copied()
            .unwrap_or(self.run.len())
            .min(index + POOLED);
        let (before, after) = (
            self.pooled(&self.run[start..index]),
            self.pooled(&self.run[index..end]),
        );
        // Far from the reference, levels share an error that the jump between them is
        // free of.
        let of_jump = self.run[index].jump.variance + 2.0 * self.rules.scatter.powi(2);
        let variance = (before.variance + after.variance).min(of_jump);
        Found::step(
            index,
            before.value,
            Estimate {
                value: after.value - before.value,
                variance,
            },
        )
    }

    fn scattered(&self, one: &Observation) -> Estimate {
        Estimate {
            variance: one.level.variance + self.rules.scatter.powi(2),
            ..one.level
        }
    }

    fn pooled(&self, side: &[Observation]) -> Estimate {
        Estimate::pooled(side.iter().map(|one| self.scattered(one))).unwrap_or_default()
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub(crate) const RULES: Rules = Rules {
        smallest: 0.03,
        scatter: 0.005,
        keeps_outliers: false,
    };

    /// Each measured against one reference with this standard error.
    pub(crate) fn observed(logs: &[f64], error: f64) -> Vec<Observation> {
        let observation = |index: usize| Observation {
            position: index,
            level: Estimate {
                value: logs[index],
                variance: error * error,
            },
            jump: Estimate {
                value: logs[index] - logs[index.saturating_sub(1)],
                variance: 2.0 * error * error,
            },
            again: None,
            stands_alone: false,
        };
        (0..logs.len()).map(observation).collect()
    }

    /// `again` has the ratios that a second look gave at some indexes.
    fn found(values: &[f64], error: f64, again: &[(usize, f64)]) -> Vec<(usize, f64)> {
        let mut run = observed(
            &values.iter().map(|value| value.ln()).collect::<Vec<_>>(),
            error,
        );
        for &(index, ratio) in again {
            run[index].again = Some(Estimate {
                value: ratio.ln(),
                variance: error * error,
            });
        }
        let rounded = |step: &Found| (step.start, (step.size.value.exp() * 100.0).round() / 100.0);
        paired(&run, RULES).iter().map(rounded).collect()
    }

    #[test]
    fn steps_are_found_even_at_the_newest_commit() {
        assert_eq!(
            found(
                &[100.0, 100.5, 99.5, 130.0, 130.0, 97.5, 97.5, 105.3],
                0.003,
                &[]
            ),
            [(3, 1.3), (5, 0.75), (7, 1.08)]
        );
        assert_eq!(found(&[100.0, 110.0], 0.003, &[]), [(1, 1.1)]);
        assert_eq!(
            found(&[100.0, 110.0, 121.0, 133.1], 0.003, &[]),
            [(1, 1.1), (2, 1.1), (3, 1.1)]
        );
    }

    #[test]
    fn two_steps_across_wide_gaps_are_no_drift() {
        let levels = [[100.0_f64; 10].as_slice(), &[65.0, 51.4]].concat();
        for error in [0.003, 0.01, 0.02, 0.03] {
            let mut run = observed(&Vec::from_iter(levels.iter().map(|one| one.ln())), error);
            (run[10].position, run[11].position) = (190, 290);
            let found = paired(&run, RULES);
            let places: Vec<_> = found.iter().map(|one| (one.start, one.end)).collect();
            assert_eq!(places, [(10, 10), (11, 11)], "{error}");
        }
    }

    #[test]
    fn a_spike_counts_only_once_it_is_confirmed() {
        let values = [100.0, 100.0, 125.0, 100.0];
        assert_eq!(found(&values, 0.003, &[]), []);
        assert_eq!(found(&values, 0.003, &[(2, 1.25)]), [(2, 1.25), (3, 0.8)]);
    }

    #[test]
    fn a_second_look_can_refute_a_step() {
        assert_eq!(found(&[100.0, 110.0], 0.003, &[(1, 1.0)]), []);
    }

    #[test]
    fn movement_within_the_intervals_is_no_step() {
        assert_eq!(
            found(&[100.0, 106.0, 97.0, 104.0, 95.0, 101.0], 0.03, &[]),
            []
        );
        assert_eq!(found(&[100.0, 102.0, 100.0, 102.0], 0.001, &[]), []);
    }

    #[test]
    fn neighbours_confirm_what_one_noisy_pair_cannot() {
        assert_eq!(found(&[100.0, 108.0], 0.02, &[]), []);
        assert_eq!(
            found(
                &[101.0, 99.0, 100.0, 100.0, 108.0, 109.0, 107.0, 108.0],
                0.02,
                &[]
            ),
            [(4, 1.08)]
        );
    }
}
