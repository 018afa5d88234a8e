//! Changes in lone values, as other tools record them.

use std::ops::Range;

use model::Pair;
use rayon::prelude::*;

use super::drift::{Fitter, step_price};
use super::staircase::{self, SHORTEST, Staircase};
use super::track::Track;
use super::{Found, Trace, segments, shared_noise, short_stairs};
use crate::{Estimate, MEDIAN_VARIANCE, median};

/// A change that is this many deviations of the noise counts down to [`Smallest::quiet`].
const QUIET_DEVIATIONS: f64 = 3.0;

/// The smallest change that is reported, as a logarithm.
#[derive(Clone, Copy)]
pub struct Smallest {
    pub usual: f64,
    /// In a series with next to no noise.
    pub quiet: f64,
}

impl Smallest {
    /// For another tool's file. It is half of a walk's, since a step here must last four
    /// commits, which a change of code layout seldom does.
    pub fn in_file() -> Self {
        Self {
            usual: 0.015_f64.ln_1p(),
            quiet: 0.005_f64.ln_1p(),
        }
    }

    pub fn exactly(share: f64) -> Self {
        Self {
            usual: share.ln_1p(),
            quiet: share.ln_1p(),
        }
    }
}

/// The changes of each trace. They come together because they share their runners' noise.
pub fn unpaired(traces: &[Trace], smallest: Smallest) -> Vec<Vec<Found>> {
    let cut = |Trace { positions, values }: &Trace| {
        let end = short_stairs::tail(values, smallest.usual).unwrap_or(values.len());
        let start = short_stairs::head(&values[..end], smallest.usual).unwrap_or(0);
        let body = Trace {
            positions: positions[start..end].into(),
            values: values[start..end].into(),
        };
        (body, start..end)
    };
    let (bodies, spans): (Vec<_>, Vec<_>) = traces.par_iter().map(cut).unzip();
    let all = settled(&bodies, smallest)
        .into_iter()
        .zip(spans)
        .zip(traces);
    all.map(|((found, body), trace)| with_ends(&trace.values, body, found))
        .collect()
}

/// Adds the steps from the values before `body`, and to those after it. `found` counts from
/// the body's start. A change whose interval includes no change is left out.
fn with_ends(values: &[f64], body: Range<usize>, mut found: Vec<Found>) -> Vec<Found> {
    for one in &mut found {
        (one.start, one.end) = (one.start + body.start, one.end + body.start);
    }
    let first = found.first().map_or(body.end, |first| first.start);
    let last = found.last().map_or(body.start, |last| last.end);
    let oldest = short_step(values, [0, body.start, first]);
    let newest = short_step(values, [last, body.end, values.len()]);
    let all = oldest.into_iter().chain(found).chain(newest);
    all.filter(|one| one.size.value.abs() > one.size.margin())
        .collect()
}

/// `None` where a side has no value.
fn short_step(values: &[f64], [start, at, end]: [usize; 3]) -> Option<Found> {
    let sides = [&values[start..at], &values[at..end]];
    let levels = [median(sides[0])?, median(sides[1])?];
    let residuals = sides.iter().zip(levels);
    let squares: f64 = residuals
        .flat_map(|(side, level)| side.iter().map(move |one| (one - level).powi(2)))
        .sum();
    let variance = squares / (end - start - 2).max(1) as f64;
    let shares: f64 = sides.iter().map(|side| 1.0 / side.len() as f64).sum();
    let size = Estimate {
        value: levels[1] - levels[0],
        variance: MEDIAN_VARIANCE * variance * shares,
    };
    Some(Found::step(at, levels[0], size))
}

fn settled(traces: &[Trace], smallest: Smallest) -> Vec<Vec<Found>> {
    let fit =
        |trace: &Trace| (trace.values.len() >= 2 * SHORTEST).then(|| staircase::fit(&trace.values));
    let fits: Vec<_> = traces.par_iter().map(fit).collect();
    let residuals =
        |(trace, fit): (_, &Option<_>)| Some(shared_noise::residuals(trace, fit.as_ref()?));
    let all: Vec<_> = traces
        .iter()
        .zip(&fits)
        .map(|both| residuals(both).unwrap_or_default())
        .collect();
    let one = |index: usize| {
        let (trace, fit) = (&traces[index], fits[index].as_ref()?);
        let borders = shared_noise::place(index, trace, fit, &all);
        let borders = short_stairs::without_overshoots(&trace.values, fit, &borders);
        let borders = short_stairs::past_overshoots(&trace.values, fit, &borders);
        let borders = short_stairs::with_landings(&trace.values, fit, &borders);
        let smallest = (QUIET_DEVIATIONS * fit.noise).clamp(smallest.quiet, smallest.usual);
        Some(changes(trace, fit, &borders, smallest))
    };
    (0..traces.len())
        .into_par_iter()
        .map(|index| one(index).unwrap_or_default())
        .collect()
}

fn changes(trace: &Trace, fit: &Staircase, borders: &[usize], smallest: f64) -> Vec<Found> {
    let variance = fit.noise.powi(2) * fit.stickiness;
    let values = short_stairs::with_level_edges(&trace.values, fit, borders);
    let points = without_outliers(&values, fit.noise).map(|value| Estimate { value, variance });
    let track = Track::new(trace.positions.iter().copied().zip(points));
    let fitter = Fitter {
        track: &track,
        price: step_price(track.len()),
    };

    let borders = fitter.true_steps(borders);
    let ends: Vec<_> = segments(&borders, track.len())
        .map(|window| fitter.ends(window))
        .collect();
    let step = |(&at, sides): (&usize, &[Pair<Estimate>])| {
        let (old, new) = (sides[0].new, sides[1].old);
        Found::step(
            at,
            old.value,
            Estimate {
                value: new.value - old.value,
                variance: old.variance + new.variance,
            },
        )
    };
    let steps = borders.iter().zip(ends.windows(2)).map(step);
    let (mut found, small): (Vec<_>, Vec<_>) =
        steps.partition(|step| step.size.value.abs() >= smallest);
    let drifts = fitter.drifts(
        &Vec::from_iter(found.iter().map(|step| step.start)),
        smallest,
    );
    let is_apart = |step: &Found| {
        !drifts
            .iter()
            .any(|one| (one.start..=one.end).contains(&step.start))
    };
    let small = small.into_iter().filter(is_apart);
    found.extend(small.map(|step| Found {
        is_small: true,
        ..step
    }));
    found.extend(drifts);

    found.sort_by_key(|one| one.start);
    found
}

/// Holds each value near a running median, which follows steps and slopes alike.
fn without_outliers(values: &[f64], noise: f64) -> impl Iterator<Item = f64> {
    const SPAN: usize = 2 * SHORTEST - 1;
    (0..values.len()).map(move |index| {
        let start = index.saturating_sub(SPAN / 2).min(values.len() - SPAN);
        let usual = median(&values[start..start + SPAN]).unwrap_or_default();
        values[index].clamp(usual - 3.0 * noise, usual + 3.0 * noise)
    })
}

#[cfg(test)]
mod tests {
    use super::super::tests::{noisy, reported};
    use super::*;

    fn trace(values: Vec<f64>) -> Trace {
        Trace {
            positions: (0..values.len()).collect(),
            values,
        }
    }

    #[test]
    fn a_short_history_shows_a_clear_step() {
        let found = reported(
            &[trace(noisy(
                10,
                0.01,
                1,
                |index| if index < 5 { 1.0 } else { 1.3 },
            ))],
            Smallest::exactly(0.03),
        );
        assert_eq!(
            found[0].iter().map(|step| step.start).collect::<Vec<_>>(),
            [5]
        );
    }

    #[test]
    fn plain_steps_are_found_at_the_newest_commits_and_close_together() {
        for (length, steps) in [
            (40, &[37][..]),
            (40, &[38]),
            (7, &[4]),
            (40, &[20, 22]),
            (40, &[20, 21]),
        ] {
            let shape = |index| 1.3_f64.powi(steps.partition_point(|&at| at <= index) as i32);
            for seed in 0..20 {
                let found = reported(
                    &[trace(noisy(length, 0.005, seed, shape))],
                    Smallest::exactly(0.015),
                )
                .remove(0);
                assert_eq!(
                    found.iter().map(|step| step.start).collect::<Vec<_>>(),
                    steps,
                    "{seed}"
                );
                assert!(
                    found
                        .iter()
                        .all(|step| (step.size.value.exp() - 1.3).abs() < 0.04),
                    "{found:?}"
                );
            }
        }
    }

    /// Each step's place, and its ratio to one decimal.
    fn steps(values: Vec<f64>, smallest: Smallest) -> Vec<(usize, f64)> {
        let found = reported(&[trace(values)], smallest).remove(0);
        let rounded = |step: &Found| (step.start, (step.size.value.exp() * 10.0).round() / 10.0);
        found.iter().map(rounded).collect()
    }

    #[test]
    fn a_step_that_overshoots_starts_at_its_first_value_and_has_its_lasting_size() {
        let shape = |index| match index {
            ..70 => 1000.0,
            70..73 => [2150.0, 1980.0, 1870.0][index - 70],
            _ => 1600.0,
        };
        for (seed, noise) in (0..50).zip([0.005, 0.02, 0.03].into_iter().cycle()) {
            let mut values = noisy(120, noise, seed, shape);
            assert_eq!(
                steps(values.clone(), Smallest::exactly(0.015)),
                [(70, 1.6)],
                "{seed}"
            );
            values.reverse();
            assert_eq!(
                steps(values, Smallest::exactly(0.015)),
                [(50, 0.6)],
                "{seed}"
            );
        }
    }

    #[test]
    fn a_step_after_two_or_three_values_is_found() {
        for (at, seed) in (2..4).flat_map(|at| (0..20).map(move |seed| (at, seed))) {
            let values = noisy(60, 0.01, seed, |index| if index < at { 1.0 } else { 2.0 });
            assert_eq!(
                steps(values, Smallest::exactly(0.015)),
                [(at, 2.0)],
                "{seed}"
            );
        }
    }

    #[test]
    fn only_a_quiet_series_shows_a_step_of_one_percent() {
        let smallest = Smallest::in_file();
        let values = |noise| noisy(200, noise, 1, |index| if index < 90 { 1.0 } else { 1.01 });
        assert_eq!(steps(values(0.001), smallest), [(90, 1.0)]);
        assert_eq!(steps(values(0.001), Smallest::exactly(0.015)), []);
        assert_eq!(steps(values(0.006), smallest), []);
    }

    #[test]
    fn series_of_one_job_help_to_find_the_exact_commit() {
        let exact = |with_helper: bool| {
            let hits = (0..100).filter(|&seed| {
                let runner = noisy(200, 0.05, seed, |_| 1.0);
                let own = noisy(
                    200,
                    0.01,
                    seed + 1000,
                    |index| if index < 100 { 1.0 } else { 1.08 },
                );
                let mut traces = vec![trace(own.iter().zip(&runner).map(|(a, b)| a + b).collect())];
                traces.extend(with_helper.then(|| trace(runner)));
                reported(&traces, Smallest::exactly(0.03))[0]
                    .iter()
                    .any(|step| step.start == 100)
            });
            hits.count()
        };
        assert!(
            exact(false) < 70 && exact(true) > 90,
            "{} {}",
            exact(false),
            exact(true)
        );
    }
}
