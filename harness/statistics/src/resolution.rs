//! Replays recorded noise through the gate's rule, to tell what a machine can resolve.

use model::Better;

use super::decision::{Decision, FEWEST_PAIRS, Limit, Shift};

/// The changes that are tried, in percent.
const LADDER: [f64; 14] = [
    0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 10.0, 15.0, 20.0, 40.0, 100.0,
];

const TRIALS: usize = 60;

/// Runs one test on `ratios`, new over old, and returns its decision and the pairs that
/// it took.
fn replay(ratios: &[f64], threshold: f64, tests: usize) -> (Decision, usize) {
    let limit = Limit {
        share: threshold,
        zone: threshold / 2.0,
        tolerance: 0.0,
        better: Better::Lower,
        tests,
    };
    let ones = vec![1.0; ratios.len()];
    let look = |pairs: usize| {
        let (new, old) = (&ratios[..pairs], &ones[..pairs]);
        (
            limit.decide(
                new,
                old,
                &Shift::new(new, old, false),
                pairs + 2 > ratios.len(),
            ),
            pairs,
        )
    };
    let mut looks = (FEWEST_PAIRS..=ratios.len()).step_by(2).map(look);
    looks
        .find(|(decision, _)| matches!(decision, Decision::Over | Decision::Within))
        .unwrap_or((Decision::Doubtful, ratios.len()))
}

/// The smallest slowdown, as a share, that `pairs` pairs catch 9 times in 10 under a
/// threshold of half its size. `noise` holds the ratios of a build to itself.
pub fn smallest_change(noise: &[f64], pairs: usize, tests: usize, seed: u64) -> Option<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    // Either side could have been the new one, so a ratio is as likely as its inverse.
    let mut draw = || noise[random.usize(..noise.len())].powi(if random.bool() { 1 } else { -1 });
    let trials: Vec<Vec<_>> = (0..TRIALS)
        .map(|_| (0..pairs).map(|_| draw()).collect())
        .collect();
    let is_missed = |trial: &[f64], change: f64| {
        let slower: Vec<_> = trial.iter().map(|ratio| ratio * (1.0 + change)).collect();
        replay(&slower, change / 2.0, tests).0 != Decision::Over
    };
    let is_resolved = |&change: &f64| {
        trials
            .iter()
            .filter(|trial| is_missed(trial, change))
            .nth(TRIALS / 10)
            .is_none()
    };
    LADDER
        .map(|percent| percent / 100.0)
        .into_iter()
        .find(is_resolved)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Recorded pairs of two identical executables on a shared machine, unpinned, 70 ms
    /// each.
    fn traces() -> Vec<Vec<f64>> {
        #[derive(serde::Deserialize)]
        struct Trace {
            pairs: Vec<[f64; 2]>,
        }
        let read = |line| {
            let Trace { pairs } = serde_json::from_str(line).unwrap();
            pairs.iter().map(|[first, second]| first / second).collect()
        };
        include_str!("../../tests/fixtures/paired-noise.jsonl")
            .lines()
            .map(read)
            .collect()
    }

    /// 1,000 tests at a threshold of 2%: 125 starting points in each trace, which is read
    /// as a ring.
    fn gates(planted: f64, pairs: usize, tests: usize) -> Vec<(Decision, usize)> {
        let of_trace = |trace: Vec<f64>| {
            (0..125).map(move |start| {
                let ring = trace.iter().cycle().skip(start * trace.len() / 125);
                replay(
                    &ring
                        .take(pairs)
                        .map(|ratio| ratio * planted)
                        .collect::<Vec<_>>(),
                    0.02,
                    tests,
                )
            })
        };
        traces().into_iter().flat_map(of_trace).collect()
    }

    /// Alone, a benchmark has the default 15 s. In doubt among four, it has 60 s.
    #[test]
    fn on_recorded_noise_equal_work_passes_and_three_percent_is_caught() {
        for (tests, pairs, least_caught) in [(1, 214, 900), (4, 856, 950)] {
            let count = |gates: &[(Decision, usize)], wanted| {
                gates.iter().filter(|gate| gate.0 == wanted).count()
            };
            let [equal, slower] = [1.0, 1.03].map(|planted| {
                let mut gates = gates(planted, pairs, tests);
                gates.sort_by_key(|gate| gate.1);
                let [failed, passed] =
                    [Decision::Over, Decision::Within].map(|wanted| count(&gates, wanted));
                println!(
                    "×{planted} among {tests}: of 1,000, {failed} failed and \
                     {passed} passed; median {} pairs",
                    gates[500].1
                );
                (failed, passed)
            });
            assert!(equal.0 <= 1 && equal.1 >= 900 && slower.0 >= least_caught && slower.1 <= 10);
        }
    }

    #[test]
    fn more_noise_resolves_less() {
        let smallest = |spread: f64, pairs| {
            smallest_change(&[1.0, 1.0 + spread / 2.0, 1.0 + spread], pairs, 1, 0)
        };
        assert_eq!([smallest(0.0, 14), smallest(0.0, 6)], [Some(0.0025), None]);
        assert!(smallest(0.1, 14) > smallest(0.1, 100) && smallest(0.1, 100) > smallest(0.01, 100));
    }
}
