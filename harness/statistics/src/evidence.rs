//! A sign test that stays valid however often it is looked at.
//!
//! It bets on each next observation being a hit. If hits are no likelier than `chance`,
//! the winnings are a supermartingale, and by Ville's inequality they ever reach `1/α`
//! with probability at most `α`. Nothing is assumed about the shape of the noise.

use statrs::distribution::{Binomial, DiscreteCDF};

/// Each bet puts the rate of hits this far from `chance` towards certainty. The bold ones
/// decide a clear case in few pairs, and the timid ones a faint case in many.
const BETS: [f64; 5] = [0.2, 0.4, 0.6, 0.8, 0.97];

/// The odds against the hits being chance.
pub(crate) fn evidence(observations: impl Iterator<Item = bool>, chance: f64) -> f64 {
    let (hits, misses) = observations.fold((0.0, 0.0), |(hits, misses), hit| {
        if hit {
            (hits + 1.0, misses)
        } else {
            (hits, misses + 1.0)
        }
    });
    odds([hits, misses], chance)
}

/// That of so many hits or more from a fair coin. It is valid for one look only.
pub(crate) fn chance_of(observations: impl Iterator<Item = bool> + Clone) -> f64 {
    let misses = observations.clone().filter(|hit| !hit).count();
    Binomial::new(0.5, observations.count() as u64).map_or(1.0, |coin| coin.cdf(misses as u64))
}

pub(crate) fn odds([hits, misses]: [f64; 2], chance: f64) -> f64 {
    let winnings = |bet: &f64| {
        let rate = chance + (1.0 - chance) * bet;
        (hits * (rate / chance).ln() + misses * (1.0 - bet).ln()).exp()
    };
    BETS.iter().map(winnings).sum::<f64>() / BETS.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Exactly: it follows the probability of every path that has not yet reached the
    /// odds.
    #[test]
    fn looking_after_every_observation_keeps_the_error_rate() {
        for chance in [0.5, 0.02] {
            let (mut alive, mut alarmed) = (vec![1.0], 0.0);
            for seen in 1..=300 {
                let before = |hits: usize| alive.get(hits).copied().unwrap_or(0.0);
                alive = (0..=seen)
                    .map(|hits| {
                        before(hits) * (1.0 - chance) + before(hits.wrapping_sub(1)) * chance
                    })
                    .collect();
                for (hits, probability) in alive.iter_mut().enumerate() {
                    if evidence((0..seen).map(|index| index < hits), chance) >= 100.0 {
                        alarmed += std::mem::take(probability);
                    }
                }
            }
            assert!((0.001..=0.01).contains(&alarmed), "{alarmed}");
        }
    }
}
