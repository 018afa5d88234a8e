//! The pairs that a walk needs beyond a verdict, since it charts each ratio and reports the steps
//! of every metric.

use std::time::Duration;

use model::record::Samples;
use statistics::{PAIRS_FOR_RATIO, log_ratio};

use crate::judge::engine::Doubt;
use crate::measure::Pairing;

/// With fewer pairs the trimmed mean has too few values left to judge its own spread.
const MIN_PAIRS: usize = 10;
const MIN_PAIRS_FOR_STEP: usize = 12;
const MAX_PAIRS: usize = 40;

/// A step of this many half-widths needs no more pairs. A smaller one may be chance, since a walk
/// looks at many metrics.
const CLEAR_STEP: f64 = 2.5;

/// Times closer than this are equal whatever their ratio: it is a fraction of a cycle.
const NEGLIGIBLE_NS: f64 = 0.05;

/// The half-width that is wanted at `max-time`.
const WIDEST: f64 = 0.025;

#[derive(Clone, Copy)]
pub(crate) struct Precision {
    /// The smallest change worth reporting, as a share.
    pub smallest: f64,
    pub max_time: Duration,
}

impl Precision {
    pub(super) fn doubt(self, pairing: &Pairing) -> Doubt {
        let Some(reference) = &pairing.reference else {
            return Doubt::None;
        };
        if pairing.pairs() < PAIRS_FOR_RATIO {
            return Doubt::TooFewPairs;
        } else if pairing.has_exact_counts() || pairing.pairs() >= MAX_PAIRS {
            return Doubt::None;
        }
        let (new, old) = (pairing.candidate.main_values(), reference.main_values());
        let is_open = |samples: &Samples| {
            !samples.metric.series(pairing.id()).is_detail() && self.may_be_step(samples)
        };
        match pairing.measurement().samples.iter().any(is_open) {
            true => Doubt::Open(1.0),
            false => Doubt::None,
        }
        .or_larger(self.of_width(&new, &old, pairing.spent))
    }

    fn may_be_step(
        self,
        Samples {
            values,
            reference_values,
            ..
        }: &Samples,
    ) -> bool {
        log_ratio(values, reference_values).is_some_and(|ratio| {
            let size = ratio.value.abs();
            size > ratio.margin().max(self.smallest / 2.0)
                && (values.len() < MIN_PAIRS_FOR_STEP || size < CLEAR_STEP * ratio.margin())
        })
    }

    /// The wanted half-width starts at half of the smallest change, and widens as time goes by. So
    /// a noisy machine spends its time where the doubt is largest.
    fn of_width(self, times: &[f64], reference_times: &[f64], spent: Duration) -> Doubt {
        let tightest = (self.smallest / 2.0).clamp(0.001, WIDEST);
        let wanted = tightest + (WIDEST - tightest) * spent.div_duration_f64(self.max_time).sqrt();
        let is_negligible =
            |margin: f64| margin * times[0].max(reference_times[0]) <= NEGLIGIBLE_NS;
        match log_ratio(times, reference_times).map(|ratio| ratio.margin()) {
            _ if times.len() < MIN_PAIRS => Doubt::Open(1.0),
            Some(margin) if margin <= wanted || is_negligible(margin) => Doubt::None,
            // A count of zero has no ratio.
            None if times == reference_times => Doubt::None,
            margin => Doubt::Open(margin.map_or(1.0, |margin| (margin / wanted).powi(2))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const USUAL: Precision = Precision {
        smallest: 0.02,
        max_time: Duration::from_secs(15),
    };

    /// As the engine takes it.
    fn is_enough(new: &[f64], old: &[f64], spent: Duration) -> bool {
        let is_done = new.len() >= MAX_PAIRS || USUAL.of_width(new, old, spent) == Doubt::None;
        new.len().is_multiple_of(2) && is_done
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
        assert!(runs >= 100 && covered * 100 >= runs * 90 && within_three * 100 >= runs * 98);
    }
}
