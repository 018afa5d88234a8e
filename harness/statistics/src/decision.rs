//! The gate's rule: whether paired values are over a limit. `docs/gate.md` gives its
//! error rates.

use model::{Better, Pair};

use super::evidence::{chance_of, evidence, odds};
use crate::{log_ratio, median};

/// The chance that a gate wrongly fails while pairs still come, shared among all its tests.
/// The one look after the last pair has as much again.
const FALSE_FAILURE: f64 = 0.005;

/// The chance that one test passes what is over its limit. More tests don't add to it,
/// since a gate passes only if each one does.
const FALSE_PASS: f64 = 0.05;

/// The fewest observations that can give those odds of a pass.
pub const FEWEST_PAIRS: usize = 6;

/// A change is far over its limit past twice that limit and this much more.
const FAR: f64 = 0.05;

/// Such a change gets up to so many pairs, whatever the time.
const MOST_PAIRS_IF_FAR: usize = 60;

/// For two pairs and more. From four on they are Student's two-sided 97% points. Before, they are
/// smaller, since the deviation has a floor.
const FACTORS_OF_FEW: [f64; 5] = [6.0, 4.5, 3.9, 3.3, 3.0];

/// As logarithms: a factor of 1.65, and one of 1,000.
const MARGIN_OF_ONE_PAIR: f64 = 0.5;
const MARGIN_OF_NO_USE: f64 = 6.9;

/// The bounds of the deviation that is assumed for long runs.
const LEAST_NOISE: f64 = 0.01;
const LARGEST_STEADY_NOISE: f64 = 0.03;

/// A normal distribution's standard deviation, over its median absolute deviation.
const DEVIATION_OVER_MAD: f64 = 1.4826;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    Over,
    Within,
    Doubtful,
    /// All observations but one are over, or the change is far over, but they are still too
    /// few. Some more will settle it.
    Suspect,
}

#[derive(Clone, Copy)]
pub struct Limit {
    /// How much worse new may be, as a share of old.
    pub share: f64,
    /// The false-failure rate holds for a change at least this far under the limit.
    /// Without such a zone, a change near the limit would need endless pairs.
    pub zone: f64,
    /// A difference up to this never counts. It alone judges a change from zero.
    pub tolerance: f64,
    pub better: Better,
    /// The number of tests in the gate.
    pub tests: usize,
}

/// What many short pairs showed of a benchmark's noise.
#[derive(Clone, Copy)]
pub struct Noise {
    /// The standard deviation of a pair's log ratio that is assumed for long runs.
    pub deviation: f64,
    /// Stalls are left out of its times, so none can spoil a whole long run.
    pub is_steady: bool,
}

impl Noise {
    /// A long run averages out most of what short ones differ by, unless stalls get into it.
    pub fn of(new: &[f64], old: &[f64], is_steady: bool) -> Self {
        let logs = Vec::from_iter(new.iter().zip(old).map(|(new, old)| (new / old).ln()));
        let centre = median(&logs).unwrap_or_default();
        let distances = Vec::from_iter(logs.iter().map(|log| (log - centre).abs()));
        let short = DEVIATION_OVER_MAD * median(&distances).unwrap_or_default();
        let largest = if is_steady {
            LARGEST_STEADY_NOISE
        } else {
            f64::MAX
        };
        Self {
            deviation: (short / 2.0).max(LEAST_NOISE).min(largest),
            is_steady,
        }
    }
}

/// What paired values say, with no verdict.
#[derive(Clone, Copy)]
pub struct Shift {
    pub old: f64,
    /// `old` times the paired ratio, so that it is on the same scale.
    pub new: f64,
    /// The 95% interval of `new`.
    pub ends: [f64; 2],
    /// Each side always gave one value, and the metric isn't one that a clock rounds.
    pub is_exact: bool,
}

impl Shift {
    pub fn new(new: &[f64], old: &[f64], may_be_exact: bool) -> Self {
        let is_exact = may_be_exact
            && [new, old]
                .iter()
                .all(|side| side.iter().all(|&value| value == side[0]));
        let [new_median, old_median] = [new, old].map(|side| median(side).unwrap_or_default());
        let has_ratio = !is_exact && new.iter().chain(old).all(|&value| value > 0.0);
        let (new, ends) = match log_ratio(new, old).filter(|_| has_ratio) {
            Some(ratio) => (
                old_median * ratio.value.exp(),
                ratio.interval().map(|end| old_median * end),
            ),
            None => (new_median, [new_median; 2]),
        };
        Self {
            old: old_median,
            new,
            ends,
            is_exact,
        }
    }

    /// For a few long runs, which are too few to show their own spread. `noise` is the least
    /// standard deviation of a pair's log ratio. A single pair counts only where it `is_steady`,
    /// and then only for a large change.
    pub fn of_few(new: &[f64], old: &[f64], may_be_exact: bool, noise: Noise) -> Self {
        let usual = Self::new(new, old, may_be_exact);
        let logs = Vec::from_iter(new.iter().zip(old).map(|(new, old)| (new / old).ln()));
        if usual.is_exact || !logs.iter().all(|log| log.is_finite()) {
            return usual;
        }
        let centre = median(&logs).unwrap_or_default();
        let mut squares = Vec::from_iter(logs.iter().map(|log| (log - centre).powi(2)));
        squares.sort_by(f64::total_cmp);
        // Three pairs outvote one that a stall has spoilt.
        squares.truncate(logs.len() - usize::from(logs.len() > 3));
        let (count, sum) = (squares.len() as f64, squares.iter().sum::<f64>());
        let margin = match squares.len() {
            ..=1 if noise.is_steady => MARGIN_OF_ONE_PAIR + 4.0 * noise.deviation,
            ..=1 => MARGIN_OF_NO_USE,
            pairs => {
                let deviation = (sum / (count - 1.0)).sqrt().max(noise.deviation);
                FACTORS_OF_FEW[(pairs - 2).min(FACTORS_OF_FEW.len() - 1)] * deviation / count.sqrt()
            }
        };
        let at = |log: f64| usual.old * log.exp();
        Self {
            new: at(centre),
            ends: [at(centre - margin), at(centre + margin)],
            ..usual
        }
    }

    pub fn values(&self) -> Pair<f64> {
        Pair::new(self.old, self.new)
    }

    /// New over old. Zero to zero is 1, and nothing else from zero has a ratio.
    pub fn ratio(&self) -> Option<f64> {
        if self.new == self.old {
            Some(1.0)
        } else {
            Some(self.new / self.old).filter(|ratio| ratio.is_finite() && self.old > 0.0)
        }
    }

    /// The ratio's interval, or the ratio as both ends where it has none.
    pub fn bounds(&self) -> Option<[f64; 2]> {
        self.interval().or(self.ratio().map(|ratio| [ratio; 2]))
    }

    pub fn interval(&self) -> Option<[f64; 2]> {
        (self.ends[0] < self.ends[1]).then(|| self.ends.map(|end| end / self.old))
    }
}

impl Limit {
    pub fn is_exceeded(&self, new: f64, old: f64) -> bool {
        let worsening = if self.better == Better::Lower {
            new - old
        } else {
            old - new
        };
        // The last factor keeps binary rounding from putting 100 to 105 over 5%.
        let allowed = self.share * old.abs();
        worsening > allowed + allowed.abs() * 1e-9
            && (self.tolerance == 0.0 || worsening > self.tolerance)
    }

    /// The limit less its zone. Most pairs must be over this for a failure.
    pub fn lowered(self) -> Self {
        Self {
            share: self.share - self.zone,
            ..self
        }
    }

    /// Whether the estimate is far over it, or most pairs are.
    pub fn is_far_exceeded(&self, new: &[f64], old: &[f64], shift: &Shift) -> bool {
        let far = Self {
            share: self.share + self.share.abs() + FAR,
            ..*self
        };
        let pairs = new.iter().zip(old);
        far.is_exceeded(shift.new, shift.old)
            || 2 * pairs
                .filter(|(new, old)| far.is_exceeded(**new, **old))
                .count()
                > new.len()
    }

    /// With so many pairs within the limit, and over it.
    pub fn would_pass(&self, counts: [f64; 2]) -> bool {
        odds(counts, 0.5) >= 1.0 / FALSE_PASS
    }

    /// With so many pairs over the lowered limit, and within it.
    pub fn would_fail(&self, counts: [f64; 2]) -> bool {
        odds(counts, 0.5) >= self.tests as f64 / FALSE_FAILURE
    }

    /// Returns the odds that most pairs are over the lowered limit.
    pub fn odds_of_failure(&self, new: &[f64], old: &[f64]) -> f64 {
        let over = new
            .iter()
            .zip(old)
            .map(|(&new, &old)| self.lowered().is_exceeded(new, old));
        evidence(over, 0.5)
    }

    /// Decides by the interval alone, as for [`Shift::of_few`].
    pub fn decide_by_interval(&self, shift: &Shift) -> Decision {
        let ends_over = |limit: Self| shift.ends.map(|end| limit.is_exceeded(end, shift.old));
        match self.is_exceeded(shift.new, shift.old) {
            true if ends_over(self.lowered()) == [true; 2] => Decision::Over,
            false if ends_over(*self) == [false; 2] => Decision::Within,
            _ => Decision::Doubtful,
        }
    }

    /// `is_last` says that no more pairs will come.
    pub fn decide(&self, new: &[f64], old: &[f64], shift: &Shift, is_last: bool) -> Decision {
        let is_over = self.is_exceeded(shift.new, shift.old);
        if shift.is_exact {
            return if is_over {
                Decision::Over
            } else {
                Decision::Within
            };
        }
        let over = |limit: Self| {
            new.iter()
                .zip(old)
                .map(move |(&new, &old)| limit.is_exceeded(new, old))
        };
        // While there is time, the estimate must also be clear of the limit itself.
        let is_clear = (shift.ends.iter()).all(|&end| self.is_exceeded(end, shift.old));
        let is_far = self.is_far_exceeded(new, old, shift);
        let decision = match is_over {
            true => over_or_doubtful(over(self.lowered()), 0.5, self.tests),
            false => within_or_doubtful(over(*self).map(|is_over| !is_over)),
        };
        // A test that is looked at only once needs less evidence.
        let is_unlikely = || chance_of(over(self.lowered())) * self.tests as f64 <= FALSE_FAILURE;
        match decision {
            Decision::Over if !is_last && !is_clear && !is_far => Decision::Doubtful,
            Decision::Doubtful | Decision::Suspect if is_last && is_over && is_unlikely() => {
                Decision::Over
            }
            Decision::Doubtful if is_far && new.len() < MOST_PAIRS_IF_FAR => Decision::Suspect,
            decision => decision,
        }
    }
}

/// Returns the largest number `k` of a gate's tests that each have the odds which one of `tests / k`
/// would need, or else 1. Failing them all keeps the chance that a gate wrongly fails. It is Wang and
/// Ramdas's form of the Benjamini-Hochberg procedure, for e-values.
pub fn failing_together(mut odds: Vec<f64>, tests: usize) -> usize {
    odds.sort_by(|a, b| b.total_cmp(a));
    let suffices = |&count: &usize| odds[count - 1] >= tests.div_ceil(count) as f64 / FALSE_FAILURE;
    (1..=odds.len()).rev().find(suffices).unwrap_or(1)
}

fn within_or_doubtful(within: impl Iterator<Item = bool>) -> Decision {
    if evidence(within, 0.5) >= 1.0 / FALSE_PASS {
        Decision::Within
    } else {
        Decision::Doubtful
    }
}

fn over_or_doubtful(
    over: impl Iterator<Item = bool> + Clone,
    chance: f64,
    tests: usize,
) -> Decision {
    if evidence(over.clone(), chance) >= tests as f64 / FALSE_FAILURE {
        Decision::Over
    } else if over.filter(|is_over| !is_over).count() <= 1 {
        Decision::Suspect
    } else {
        Decision::Doubtful
    }
}

/// Holds a percentile of all observations to an absolute budget, and returns it with
/// the decision. A run counts once, however many observations it has, because one
/// stall can spoil them all.
pub fn decide_budget(
    runs: &[&[f64]],
    percentile: Option<f64>,
    breaks: impl Fn(f64) -> bool,
    tests: usize,
) -> (f64, Decision) {
    let share = percentile.map_or(0.5, |percentile| percentile / 100.0);
    let of = |values: &[f64]| {
        let mut sorted = values.to_vec();
        sorted.sort_by(f64::total_cmp);
        sorted[((share * sorted.len() as f64).ceil() as usize).max(1) - 1]
    };
    let value = of(&runs.concat());
    let over: Vec<_> = runs.iter().map(|run| breaks(of(run))).collect();
    let decision = match (breaks(value), percentile) {
        // To be sure of a p99 would take hundreds of observations, so the one seen is
        // taken.
        (false, Some(_)) => Decision::Within,
        (false, None) => within_or_doubtful(over.iter().map(|is_over| !is_over)),
        (true, _) => {
            // How often a run breaks a budget that just holds. It never exceeds 1 −
            // 1/e.
            let most = runs.iter().map(|run| run.len()).max().unwrap_or(1);
            let tail = if breaks(f64::MAX) { 1.0 - share } else { share };
            over_or_doubtful(over.into_iter(), (most as f64 * tail).min(0.64), tests)
        }
    };
    (value, decision)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIVE: Limit = Limit {
        share: 0.05,
        zone: 0.025,
        tolerance: 0.0,
        better: Better::Lower,
        tests: 1,
    };

    fn decide(limit: Limit, new: f64, old: f64, pairs: usize, exact: bool) -> Decision {
        let (new, old) = (vec![new; pairs], vec![old; pairs]);
        limit.decide(&new, &old, &Shift::new(&new, &old, exact), false)
    }

    #[test]
    fn tests_fail_together_only_as_far_as_each_has_the_odds() {
        assert_eq!(failing_together(vec![200.0; 10], 10), 10);
        assert_eq!(failing_together(vec![400.0, 400.0, 1.0, 199.0], 4), 2);
        assert_eq!(failing_together(vec![200.0; 5], 10), 1);
    }

    #[test]
    fn more_tests_need_more_pairs_to_fail_but_not_to_pass() {
        let needed = |tests, new, wanted| {
            (4..).find(|&pairs| decide(Limit { tests, ..FIVE }, new, 100.0, pairs, false) == wanted)
        };
        assert_eq!(
            [1, 1000].map(|tests| needed(tests, 110.0, Decision::Over)),
            [Some(10), Some(21)]
        );
        assert_eq!(
            [1, 1000].map(|tests| needed(tests, 100.0, Decision::Within)),
            [Some(FEWEST_PAIRS); 2]
        );
    }

    #[test]
    fn wild_pairs_only_put_off_the_verdict_on_a_large_change() {
        let decide = |new: f64, stalls: &[usize], pairs: usize| {
            let old = |pair| {
                if stalls.contains(&pair) {
                    9000.0
                } else {
                    100.0
                }
            };
            let (new, old) = (vec![new; pairs], Vec::from_iter((0..pairs).map(old)));
            FIVE.decide(&new, &old, &Shift::new(&new, &old, false), false)
        };
        for (new, stalls) in [(110.0, &[2][..]), (300.0, &[2]), (300.0, &[0, 3, 7, 10])] {
            let mut all = (FEWEST_PAIRS..).map(|pairs| decide(new, stalls, pairs));
            let first = all.find(|&decision| decision != Decision::Suspect);
            assert_eq!(first, Some(Decision::Over), "{new} {stalls:?}");
        }
    }

    #[test]
    fn the_last_look_needs_less() {
        let decide = |over: usize, is_last| {
            let new = Vec::from_iter((0..28).map(|pair| if pair < over { 108.0 } else { 101.0 }));
            FIVE.decide(
                &new,
                &[100.0; 28],
                &Shift::new(&new, &[100.0; 28], false),
                is_last,
            )
        };
        // A fair coin gives 22 of 28 or more 0.19% of the time, and 21 or more 0.63%.
        assert_eq!(
            [decide(22, false), decide(22, true), decide(21, true)],
            [Decision::Doubtful, Decision::Over, Decision::Doubtful]
        );
    }

    #[test]
    fn zero_is_judged_absolutely() {
        let tolerant = Limit {
            tolerance: 8.0,
            ..FIVE
        };
        for exact in [true, false] {
            let cases = [(FIVE, 0.0), (FIVE, 1.0), (tolerant, 8.0), (tolerant, 9.0)];
            let decisions = cases.map(|(limit, new)| decide(limit, new, 0.0, 10, exact));
            assert_eq!(
                decisions,
                [
                    Decision::Within,
                    Decision::Over,
                    Decision::Within,
                    Decision::Over
                ]
            );
        }
        assert_eq!(
            [0.0, 3.0].map(|new| Shift::new(&[new; 6], &[0.0; 6], false).ratio()),
            [Some(1.0), None]
        );
    }

    #[test]
    fn the_limit_itself_passes_in_either_direction() {
        let higher = Limit {
            better: Better::Higher,
            ..FIVE
        };
        let decisions = [(FIVE, 105.0), (FIVE, 106.0), (higher, 95.0), (higher, 94.0)]
            .map(|(limit, new)| decide(limit, new, 100.0, 6, true));
        assert_eq!(
            decisions,
            [
                Decision::Within,
                Decision::Over,
                Decision::Within,
                Decision::Over
            ]
        );
    }

    #[test]
    fn one_stalled_run_does_not_break_a_budget_but_a_heavy_tail_does() {
        let decide = |slow: usize| {
            let runs: Vec<&[f64]> = (0..20)
                .map(|index| {
                    if index < slow {
                        &[900.0, 900.0][..]
                    } else {
                        &[100.0, 100.0]
                    }
                })
                .collect();
            decide_budget(&runs, Some(99.0), |value| value > 200.0, 1).1
        };
        assert_eq!(
            [0, 1, 8].map(decide),
            [Decision::Within, Decision::Doubtful, Decision::Over]
        );
    }
}
