//! When a walk has taken enough pairs. It looks at the interval's width, never at the
//! ratio.

use std::time::Duration;

use anyhow::Result;
use statistics::log_ratio;

use super::Context;
use crate::judge::engine::{Doubt, Goal};
use crate::measure::Pairing;

/// A build with no reference only sets the scale, which pairing later refines.
const LONE_RUNS: usize = 3;

/// With fewer pairs the trimmed mean has too few values left to judge its own spread.
const USUAL_LEAST: usize = 12;
/// What a benchmark gets whose pairs take seconds each.
const VERY_LEAST: usize = 4;
const MOST: usize = 400;

/// Times closer than this are equal whatever their ratio: it is a fraction of a cycle.
const NEGLIGIBLE_NS: f64 = 0.05;

/// The half-width that is wanted at `max-time`.
const WIDEST: f64 = 0.025;

/// The wanted half-width widens as time goes by. So a quiet machine gives tight
/// intervals at once, and a noisy one spends its time where the doubt is largest.
#[derive(Clone, Copy)]
pub(super) struct Precision {
    /// The half-width that is wanted at the start.
    tightest: f64,
    max_time: Duration,
}

impl Precision {
    /// Half of the smallest change, so that a step of that size stands clear of the
    /// noise.
    pub(super) fn usual(context: &Context) -> Self {
        Self {
            tightest: (context.smallest / 2.0).clamp(0.001, WIDEST),
            max_time: context.settings.max_time,
        }
    }

    /// A large change needs no more than its first two digits.
    pub(super) fn to_confirm(context: &Context, size: f64) -> Self {
        let usual = Self::usual(context);
        Self {
            tightest: (size / 20.0).clamp(usual.tightest, WIDEST),
            ..usual
        }
    }

    fn of_pairs(self, times: &[f64], reference_times: &[f64], spent: Duration) -> Doubt {
        let pairs = times.len();
        if pairs < VERY_LEAST || pairs < USUAL_LEAST && spent < self.max_time {
            return Doubt::TooFewPairs;
        }
        let wanted =
            self.tightest + (WIDEST - self.tightest) * spent.div_duration_f64(self.max_time).sqrt();
        let is_negligible =
            |margin: f64| margin * times[0].max(reference_times[0]) <= NEGLIGIBLE_NS;
        match log_ratio(times, reference_times).map(|ratio| ratio.margin()) {
            _ if pairs >= MOST => Doubt::None,
            Some(margin) if margin <= wanted || is_negligible(margin) => Doubt::None,
            // A count of zero has no ratio.
            None if times == reference_times => Doubt::None,
            margin => Doubt::Open(margin.map_or(1.0, |margin| (margin / wanted).powi(2))),
        }
    }
}

impl Goal for Precision {
    fn doubt(&mut self, pairing: &Pairing) -> Result<Doubt> {
        let pairs = pairing.pairs();
        Ok(match &pairing.reference {
            _ if pairs >= VERY_LEAST && pairing.has_exact_counts() => Doubt::None,
            Some(reference) => self.of_pairs(
                &pairing.candidate.main_values(),
                &reference.main_values(),
                pairing.spent,
            ),
            // Two are the fewest that show a spread.
            None if pairs < 2 || pairs < LONE_RUNS && pairing.spent < self.max_time => {
                Doubt::TooFewPairs
            }
            None => Doubt::None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const USUAL: Precision = Precision {
        tightest: 0.01,
        max_time: Duration::from_secs(15),
    };

    /// As the engine takes it.
    fn is_enough(new: &[f64], old: &[f64], spent: Duration) -> bool {
        let doubt = USUAL.of_pairs(new, old, spent);
        new.len().is_multiple_of(2)
            && (doubt == Doubt::None || doubt != Doubt::TooFewPairs && spent >= USUAL.max_time)
    }

    #[derive(serde::Deserialize)]
    struct Trace {
        pairs: Vec<[f64; 2]>,
    }

    /// The trace is of two identical executables on a shared machine, unpinned.
    #[test]
    fn on_recorded_noise_a_planted_slowdown_is_read_right() {
        const PAIR: Duration = Duration::from_millis(70);
        let (mut runs, mut covered, mut within_three) = (0, 0, 0);
        for line in include_str!("../../../tests/fixtures/paired-noise.jsonl").lines() {
            let (mut new, mut old) = (Vec::new(), Vec::new());
            for [first, second] in serde_json::from_str::<Trace>(line).unwrap().pairs {
                new.push(first * 1.08);
                old.push(second);
                if is_enough(&new, &old, PAIR * new.len() as u32) {
                    let ratio = log_ratio(&new, &old).unwrap();
                    let error = (ratio.value - 1.08_f64.ln()).abs();
                    runs += 1;
                    covered += usize::from(error <= ratio.margin());
                    within_three += usize::from(error <= 0.03);
                    (new, old) = (Vec::new(), Vec::new());
                }
            }
        }
        println!("{runs} runs, {covered} covered by their interval, {within_three} within 3%");
        assert!(runs >= 100 && covered * 100 >= runs * 90 && within_three * 100 >= runs * 99);
    }

    #[test]
    fn a_very_slow_benchmark_still_gets_balanced_pairs() {
        let enough = |pairs| is_enough(&vec![1e9; pairs], &vec![1e9; pairs], Duration::MAX);
        assert_eq!(
            [2, 3, 4, 5, 6].map(enough),
            [false, false, true, false, true]
        );
    }
}
