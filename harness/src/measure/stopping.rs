//! When a walk has taken enough pairs. It looks at the interval's width, never at the ratio.

use std::time::Duration;

use crate::statistics::log_ratio;

/// With fewer pairs the trimmed mean has too few values left to judge its own spread.
const USUAL_LEAST: usize = 12;
/// What a benchmark gets whose pairs take seconds each.
const VERY_LEAST: usize = 4;
const MOST: usize = 400;

/// Times closer than this are equal whatever their ratio: it is a fraction of a cycle.
const NEGLIGIBLE_NS: f64 = 0.05;

/// The wanted half-width starts at 0.5% and widens to 2.5% at `max_time`, so a quiet machine
/// gives tight intervals at once, and a noisy one spends its time where the doubt is largest.
pub(super) fn is_enough(times: &[f64], reference_times: &[f64], spent: Duration, max_time: Duration) -> bool {
    let pairs = times.len();
    // An even number keeps the order balanced.
    if pairs < VERY_LEAST || pairs % 2 == 1 {
        return false;
    }
    if spent >= max_time || pairs >= MOST {
        return true;
    }
    let wanted = 0.005 + 0.02 * spent.div_duration_f64(max_time).sqrt();
    let is_tight =
        |margin: f64| margin <= wanted || margin * times[0].max(reference_times[0]) <= NEGLIGIBLE_NS;
    pairs >= USUAL_LEAST && log_ratio(times, reference_times).is_some_and(|ratio| is_tight(ratio.margin()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(serde::Deserialize)]
    struct Trace {
        pairs: Vec<[f64; 2]>,
    }

    /// The trace is of two identical executables on a shared machine, unpinned.
    #[test]
    fn on_recorded_noise_a_planted_slowdown_is_read_right() {
        const PAIR: Duration = Duration::from_millis(70);
        let (mut runs, mut covered, mut within_three) = (0, 0, 0);
        for line in include_str!("../../tests/fixtures/paired-noise.jsonl").lines() {
            let (mut new, mut old) = (Vec::new(), Vec::new());
            for [first, second] in serde_json::from_str::<Trace>(line).unwrap().pairs {
                new.push(first * 1.08);
                old.push(second);
                if is_enough(&new, &old, PAIR * new.len() as u32, Duration::from_secs(15)) {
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
        let enough =
            |pairs| is_enough(&vec![1e9; pairs], &vec![1e9; pairs], Duration::MAX, Duration::from_secs(15));
        assert_eq!([2, 3, 4, 5, 6].map(enough), [false, false, true, false, true]);
    }
}
