//! Changes in lone values, as other tools record them.

use rayon::prelude::*;

use super::drift::{Fitter, step_price};
use super::staircase::{self, SHORTEST, Staircase};
use super::track::Track;
use super::{Found, segments, shared_noise, short_stairs};
use crate::statistics::{Estimate, median};

#[derive(Default)]
pub(in crate::analysis) struct Trace {
    /// Each value's place on the line, rising.
    pub positions: Vec<usize>,
    pub values: Vec<f64>,
}

/// The changes of each trace. They come together because they share their runners' noise.
pub(in crate::analysis) fn unpaired(traces: &[Trace], smallest: f64) -> Vec<Vec<Found>> {
    let cut = |Trace { positions, values }: &Trace| {
        let end = short_stairs::tail(values, smallest).unwrap_or(values.len());
        let body = Trace {
            positions: positions[..end].into(),
            values: values[..end].into(),
        };
        (body, newest_step(values, end))
    };
    let (bodies, newest): (Vec<_>, Vec<_>) = traces.par_iter().map(cut).unzip();
    let joined = |(found, newest): (Vec<_>, Option<_>)| found.into_iter().chain(newest).collect();
    settled(&bodies, smallest)
        .into_iter()
        .zip(newest)
        .map(joined)
        .collect()
}

fn newest_step(values: &[f64], at: usize) -> Option<Found> {
    let level = |side: &[f64]| {
        let value = median(side)?;
        let squares: f64 = side.iter().map(|one| (one - value).powi(2)).sum();
        Some(Estimate {
            value,
            variance: squares / (side.len() - 1) as f64,
        })
    };
    let (new, old) = (
        level(&values[at..])?,
        level(&values[at.saturating_sub(SHORTEST)..at])?,
    );
    let size = Estimate {
        value: new.value - old.value,
        variance: old.variance + new.variance,
    };
    Some(Found::step(at, old.value, size))
}

fn settled(traces: &[Trace], smallest: f64) -> Vec<Vec<Found>> {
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
        Some(changes(
            trace,
            fit,
            &short_stairs::with_landings(&trace.values, fit, &borders),
            smallest,
        ))
    };
    (0..traces.len())
        .into_par_iter()
        .map(|index| one(index).unwrap_or_default())
        .collect()
}

fn changes(trace: &Trace, fit: &Staircase, borders: &[usize], smallest: f64) -> Vec<Found> {
    let variance = fit.noise.powi(2) * fit.stickiness;
    let points =
        without_outliers(&trace.values, fit.noise).map(|value| Estimate { value, variance });
    let track = Track::new(trace.positions.iter().copied().zip(points));
    let fitter = Fitter {
        track: &track,
        price: step_price(track.len()),
    };

    let borders = fitter.true_steps(borders);
    let ends: Vec<_> = segments(&borders, track.len())
        .map(|window| fitter.ends(window))
        .collect();
    let step = |(&at, sides): (&usize, &[[Estimate; 2]])| {
        let (old, new) = (sides[0][1], sides[1][0]);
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
    let mut found: Vec<_> = steps
        .filter(|step| step.size.value.abs() >= smallest)
        .collect();
    found.extend(fitter.drifts(
        &found.iter().map(|step| step.start).collect::<Vec<_>>(),
        smallest,
    ));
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
    use super::super::tests::noisy;
    use super::*;

    fn trace(values: Vec<f64>) -> Trace {
        Trace {
            positions: (0..values.len()).collect(),
            values,
        }
    }

    #[test]
    fn a_short_history_shows_a_clear_step() {
        let found = unpaired(
            &[trace(noisy(
                10,
                0.01,
                1,
                |index| if index < 5 { 1.0 } else { 1.3 },
            ))],
            0.03,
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
                let found = unpaired(&[trace(noisy(length, 0.005, seed, shape))], 0.015).remove(0);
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
                unpaired(&traces, 0.03)[0]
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
