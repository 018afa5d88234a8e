//! Quantiles, and the ratio of two builds from their paired runs.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

/// The normal distribution's two-sided 95% point.
const Z_95: f64 = 1.96;

/// The variance of a median of normal values, over that of their mean.
pub const MEDIAN_VARIANCE: f64 = std::f64::consts::FRAC_PI_2;

/// The fewest pairs that give a ratio with an interval.
pub const PAIRS_FOR_RATIO: usize = 4;

/// divan prints four digits, so even identical readings leave this much doubt.
const ROUNDING: f64 = 0.0003;

/// A natural logarithm of new over old.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Estimate {
    pub value: f64,
    pub variance: f64,
}

impl Estimate {
    /// Half the width of the 95% interval.
    pub fn margin(self) -> f64 {
        Z_95 * self.variance.sqrt()
    }

    /// Independent estimates of one thing, each weighted by its precision. Where they are
    /// further apart than their variances allow, the result's variance grows to match.
    pub fn pooled(all: impl Iterator<Item = Self>) -> Option<Self> {
        let all: Vec<_> = all.collect();
        let sum = |term: &dyn Fn(f64) -> f64| -> f64 {
            all.iter().map(|one| term(one.value) / one.variance).sum()
        };
        let (weight, freedom) = (sum(&|_| 1.0), all.len().checked_sub(1)?.max(1) as f64);
        let value = sum(&|value| value) / weight;
        let scatter = sum(&|other| (other - value).powi(2)) / freedom;
        Some(Self {
            value,
            variance: scatter.max(1.0) / weight,
        })
    }

    /// The 95% interval, as ratios.
    pub fn interval(self) -> [f64; 2] {
        [self.value - self.margin(), self.value + self.margin()].map(exp)
    }
}

/// It stays finite and above zero, which a chain of absurd ratios would not.
pub fn exp(log: f64) -> f64 {
    log.clamp(-700.0, 700.0).exp()
}

/// The mean of the pairs' log ratios without the lowest and highest quarter, because
/// their tails are heavy. The variance is Tukey and McLaughlin's, from the winsorised
/// values, and is widened so that [`Estimate::margin`] gives Student's interval.
///
/// It needs four pairs of positive values.
pub fn log_ratio(new: &[f64], old: &[f64]) -> Option<Estimate> {
    let positive = new
        .iter()
        .zip(old)
        .filter(|(new, old)| **new > 0.0 && **old > 0.0);
    let mut logs: Vec<_> = positive.map(|(new, old)| new.ln() - old.ln()).collect();
    if logs.len() < PAIRS_FOR_RATIO {
        return None;
    }
    logs.sort_by(f64::total_cmp);
    // Four pairs stay whole: two would leave an interval of 13 standard errors.
    let cut = if logs.len() > 4 { logs.len() / 4 } else { 0 };
    let kept = &logs[cut..logs.len() - cut];
    let winsorised: Vec<_> = logs
        .iter()
        .map(|log| log.clamp(kept[0], kept[kept.len() - 1]))
        .collect();

    let centre = mean(&winsorised);
    let squares: f64 = winsorised.iter().map(|log| (log - centre).powi(2)).sum();
    let freedom = kept.len() as f64 - 1.0;
    let variance = squares / (kept.len() as f64 * freedom) * widening(kept.len() - 1).powi(2);
    Some(Estimate {
        value: mean(kept),
        variance: variance + ROUNDING.powi(2),
    })
}

/// Student's 95% point over the normal one. Each takes a search, and a history needs
/// millions.
fn widening(freedom: usize) -> f64 {
    static KNOWN: [OnceLock<f64>; 256] = [const { OnceLock::new() }; 256];
    let freedom = freedom.min(KNOWN.len() - 1);
    let student =
        || StudentsT::new(0.0, 1.0, freedom as f64).expect("there are at least three values");
    *KNOWN[freedom].get_or_init(|| student().inverse_cdf(0.975) / Z_95)
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn median(values: &[f64]) -> Option<f64> {
    quantile(values, 0.5)
}

/// Interpolates between the two nearest values.
pub fn quantile(values: &[f64], share: f64) -> Option<f64> {
    let place = share * values.len().checked_sub(1)? as f64;
    let (below, above) = if values.is_sorted() {
        (
            values[place.floor() as usize],
            values[place.ceil() as usize],
        )
    } else {
        let mut values = values.to_vec();
        let (lower, &mut above, _) =
            values.select_nth_unstable_by(place.ceil() as usize, f64::total_cmp);
        (
            if place.fract() == 0.0 {
                above
            } else {
                lower.iter().copied().fold(f64::MIN, f64::max)
            },
            above,
        )
    };
    Some(if below == above {
        below
    } else {
        below * (1.0 - place.fract()) + above * place.fract()
    })
}

/// Whether a build's time is surely more than 5% from its reference's.
pub fn departs(ratio: Option<Estimate>) -> bool {
    ratio.is_some_and(|ratio| ratio.value.abs() - ratio.margin() > 0.05)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stalls_and_changes_of_speed_leave_the_ratio_alone() {
        let old = [100.0, 100.0, 130.0, 130.0, 130.0, 100.0, 700.0, 100.0];
        let new = [108.0, 900.0, 140.4, 140.4, 140.4, 108.0, 108.0, 108.0];
        let ratio = log_ratio(&new, &old).unwrap();
        assert!((ratio.value.exp() - 1.08).abs() < 1e-9 && ratio.margin() < 0.001);
    }

    #[test]
    fn the_interval_is_tukey_and_mclaughlins() {
        // Winsorised, 1 to 8 is 3 3 3 4 5 6 6 6: squares of 14, over 4 × 3, with t(3) =
        // 3.182.
        let ratio = log_ratio(
            &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0].map(f64::exp),
            &[1.0; 8],
        )
        .unwrap();
        assert!((ratio.value - 4.5).abs() < 1e-9 && (ratio.margin() - 3.437).abs() < 1e-3);
    }

    #[test]
    fn an_absurd_ratio_is_still_a_number() {
        assert!(
            log_ratio(&[1e300; 4], &[1e-300; 4])
                .unwrap()
                .interval()
                .iter()
                .all(|end| end.is_finite())
        );
    }

    #[test]
    fn zeros_give_no_ratio() {
        assert!(log_ratio(&[1.0; 8], &[0.0; 8]).is_none());
    }
}
