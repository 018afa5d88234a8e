//! Ratios, quantiles and the gate's rule.

use model::Better;
use proptest::collection::vec;
use proptest::prelude::*;
use statistics::{Decision, Limit, Shift, log_ratio, quantile};

/// Times of the new and of the old build.
fn pairs() -> impl Strategy<Value = (Vec<f64>, Vec<f64>)> {
    (0.8..1.3, 0.001..0.5_f64).prop_flat_map(|(ratio, noise): (f64, _)| {
        let time = move |level: f64| level..level * (1.0 + noise);
        vec((time(100.0 * ratio), time(100.0)), 4..60).prop_map(|pairs| pairs.into_iter().unzip())
    })
}

fn scaled(values: &[f64], factors: &[f64]) -> Vec<f64> {
    values
        .iter()
        .zip(factors.iter().cycle())
        .map(|(value, factor)| value * factor)
        .collect()
}

fn decide(new: &[f64], old: &[f64]) -> Decision {
    let limit = Limit {
        share: 0.05,
        zone: 0.025,
        tolerance: 0.0,
        better: Better::Lower,
        tests: 1,
    };
    limit.decide(new, old, &Shift::new(new, old, false), true)
}

proptest! {
    #![proptest_config(super::config(256))]

    #[test]
    fn a_quantile_lies_between_its_two_neighbours_in_order(values in vec(-1e9..1e9_f64, 1..40), share in 0.0..=1.0_f64) {
        let mut sorted = values.clone();
        sorted.sort_by(f64::total_cmp);
        let (found, place) = (quantile(&values, share).unwrap(), share * (values.len() - 1) as f64);
        prop_assert_eq!(Some(found), quantile(&sorted, share));
        prop_assert!((sorted[place.floor() as usize] - 1e-6..=sorted[place.ceil() as usize] + 1e-6).contains(&found));
    }

    #[test]
    fn the_machines_speed_cancels_out((new, old) in pairs(), speeds in vec(0.1..10.0_f64, 1..9)) {
        let (new_disturbed, old_disturbed) = (scaled(&new, &speeds), scaled(&old, &speeds));
        let [quiet, disturbed] = [log_ratio(&new, &old), log_ratio(&new_disturbed, &old_disturbed)].map(Option::unwrap);
        prop_assert!((quiet.value - disturbed.value).abs() < 1e-9 && (quiet.margin() - disturbed.margin()).abs() < 1e-9);
        prop_assert_eq!(decide(&new, &old), decide(&new_disturbed, &old_disturbed));
    }

    #[test]
    fn a_ratio_turns_with_its_sides_and_follows_a_factor((new, old) in pairs(), factor in 0.01..100.0_f64) {
        let [forward, back] = [log_ratio(&new, &old), log_ratio(&old, &scaled(&new, &[factor]))].map(Option::unwrap);
        prop_assert!((forward.value + factor.ln() + back.value).abs() < 1e-9);
        prop_assert!((forward.margin() - back.margin()).abs() < 1e-9);
    }

    #[test]
    fn one_stall_of_any_length_counts_as_one_slow_pair((mut new, old) in pairs(), stall in 1e3..1e12_f64) {
        prop_assume!(new.len() > 4);
        new[0] = 1e3;
        let slow = log_ratio(&new, &old).unwrap().value;
        new[0] = stall;
        prop_assert_eq!(log_ratio(&new, &old).unwrap().value, slow);
    }

    #[test]
    fn slower_code_never_does_better_in_the_gate((new, old) in pairs(), factor in 1.0..1.2_f64) {
        let rank = |decision| u8::from(decision != Decision::Within) + u8::from(decision == Decision::Over);
        prop_assert!(rank(decide(&scaled(&new, &[factor]), &old)) >= rank(decide(&new, &old)));
    }
}
