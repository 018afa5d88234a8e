//! How many pairs a doubtful test would need, if they went on as they have.

use model::Pair;

use super::decision::{Limit, Shift};

/// No run takes more.
const ENDLESS: usize = 100_000;

/// In standard errors, how much better than seen the rest of the pairs are granted to be
/// before a test is given up.
pub const BENEFIT_OF_DOUBT: f64 = 1.0;

impl Limit {
    /// In all, for either decision. `None` where the change is too near the limit.
    pub fn pairs_needed(
        &self,
        Pair { old, new }: Pair<&[f64]>,
        shift: &Shift,
        benefit: f64,
    ) -> Option<usize> {
        let seen = new.len() as f64;
        let share_over = |limit: Self| {
            let pairs = new.iter().zip(old);
            pairs
                .filter(|(new, old)| limit.is_exceeded(**new, **old))
                .count() as f64
                / seen
        };
        // A share's standard error is largest at one half.
        let granted = |share: f64| (share + benefit * 0.5 / seen.sqrt()).min(1.0);
        let (within, over) = (
            granted(1.0 - share_over(*self)),
            granted(share_over(self.lowered())),
        );
        // The interval's ends are two standard errors from the estimate, and close in with
        // the root of the pairs. An estimate gets half the benefit, since it need only
        // clear the limit, however narrowly.
        let is_clear = |pairs: usize| {
            let reach = (seen / pairs as f64).sqrt() - benefit / 4.0;
            let mut ends = shift
                .ends
                .iter()
                .map(|end| shift.new + (end - shift.new) * reach);
            match reach > 0.0 {
                true => ends.all(|end| self.is_exceeded(end, shift.old)),
                false => ends.any(|end| self.is_exceeded(end, shift.old)),
            }
        };
        let more = |pairs: &usize| Some(pairs + pairs.div_ceil(8));
        let mut counts = std::iter::successors(Some(new.len()), more).take_while(|&n| n < ENDLESS);
        counts.find(|&pairs| {
            let hits = |share: f64| [share, 1.0 - share].map(|part| part * pairs as f64);
            self.would_pass(hits(within)) || self.would_fail(hits(over)) && is_clear(pairs)
        })
    }
}

#[cfg(test)]
mod tests {
    use model::Better;

    use super::*;
    use crate::Decision;

    const LIMIT: Limit = Limit {
        share: 0.05,
        zone: 0.025,
        tolerance: 0.0,
        better: Better::Lower,
        tests: 10,
    };

    /// The decision and its pairs, with time for 2,000 of them and noise of 4%.
    fn gate(change: f64, seed: u64, gives_up: bool) -> (Decision, usize) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut normal = || (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
        let (mut new, old) = (Vec::new(), [1.0; 2000]);
        loop {
            let more = if new.len() < 100 { 4 } else { 50 };
            new.extend((0..more).map(|_| (1.0 + change) * (0.04 * normal()).exp()));
            let old = &old[..new.len()];
            let shift = Shift::new(&new, old, false);
            let needed = || LIMIT.pairs_needed(Pair { old, new: &new }, &shift, BENEFIT_OF_DOUBT);
            let is_last = new.len() == 2000
                || gives_up && new.len() >= 12 && needed().is_none_or(|pairs| pairs > 2000);
            let decision = LIMIT.decide(&new, old, &shift, is_last);
            if is_last || [Decision::Over, Decision::Within].contains(&decision) {
                return (decision, new.len());
            }
        }
    }

    #[test]
    fn giving_up_spares_a_change_at_the_limit_and_loses_no_other() {
        let all = |change, gives_up| (0..50).map(move |seed| gate(change, seed, gives_up));
        let pairs = |gives_up| all(0.049, gives_up).map(|gate| gate.1).sum::<usize>();
        assert!(
            pairs(true) * 5 < pairs(false),
            "{} {}",
            pairs(true),
            pairs(false)
        );
        for (change, right) in [
            (0.0, Decision::Within),
            (0.02, Decision::Within),
            (0.08, Decision::Over),
        ] {
            assert!(all(change, true).all(|gate| gate.0 == right), "{change}");
        }
    }
}
