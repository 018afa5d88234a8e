//! Runs bursts of two builds in turns, so that both meet the same machine.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::runner::Runner;
use super::{Benchmark, stopping};
use crate::error::{Fault, contain};
use crate::process::Placement;
use crate::record::{Measurement, Metric, Samples};

/// A build with no reference only sets the scale, which pairing later refines.
const LONE_BURSTS: usize = 3;

/// The most single observations that are kept of one metric.
const DISTRIBUTION_LIMIT: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Candidate,
    Reference,
}

/// Measures for a walk. `stored_size` is the sample size that the series has used so far.
pub(crate) fn measure(
    candidate: &Benchmark,
    reference: Option<&Benchmark>,
    stored_size: Option<u32>,
    max_time: Duration,
) -> Result<Result<Measurement, (Side, Fault)>> {
    let mut pairing = Pairing::new(candidate, reference, stored_size);
    loop {
        if let Err(failure) = pairing.take_pair()? {
            return Ok(Err(failure));
        }
        let is_enough = match &pairing.reference {
            Some(reference) => {
                stopping::is_enough(&pairing.candidate.times(), &reference.times(), pairing.spent, max_time)
            }
            None => pairing.pairs() >= LONE_BURSTS || pairing.spent >= max_time,
        };
        if is_enough {
            candidate.build().surroundings.end_strays()?;
            return Ok(Ok(pairing.measurement()));
        }
    }
}

/// The bursts so far of a benchmark and, if it has one, of its reference.
pub(crate) struct Pairing {
    pub candidate: Runner,
    pub reference: Option<Runner>,
    pub spent: Duration,
}

impl Pairing {
    pub(crate) fn new(
        candidate: &Benchmark,
        reference: Option<&Benchmark>,
        stored_size: Option<u32>,
    ) -> Self {
        // Pinned, a benchmark with threads would be another benchmark.
        let threaded = candidate.threaded || reference.is_some_and(|reference| reference.threaded);
        let placement = if threaded { Placement::Anywhere } else { Placement::Pinned };
        let runner = |own, other| Runner::new(own, other, stored_size, placement);
        Self {
            candidate: runner(candidate, reference.unwrap_or(candidate)),
            reference: reference.map(|reference| runner(reference, candidate)),
            spent: Duration::ZERO,
        }
    }

    pub(crate) fn pairs(&self) -> usize {
        self.candidate.bursts.len()
    }

    /// AB, BA, AB, BA: a steady drift, or any gain from going second, cancels out.
    pub(crate) fn take_pair(&mut self) -> Result<Result<(), (Side, Fault)>> {
        let (start, first) = (Instant::now(), self.pairs() % 2);
        let mut turns =
            [(Side::Candidate, Some(&mut self.candidate)), (Side::Reference, self.reference.as_mut())];
        turns.rotate_left(first);
        for (side, runner) in turns {
            if let Some(Err(fault)) = runner.map(|runner| contain(runner.run())).transpose()? {
                return Ok(Err((side, fault)));
            }
        }
        self.spent += start.elapsed();
        Ok(Ok(()))
    }

    pub(crate) fn samples(&self) -> Vec<Samples> {
        self.candidate.metrics().into_iter().map(|metric| self.samples_of(metric)).collect()
    }

    fn samples_of(&self, metric: &Metric) -> Samples {
        let readings = self.candidate.readings(metric);
        let beside = self.reference.as_ref().map_or(Vec::new(), |reference| reference.readings(metric));
        let pairs = readings.iter().zip(beside).filter_map(|(&new, old)| Some((new?.value, old?.value)));
        let (mut values, reference_values): (Vec<_>, Vec<_>) = pairs.unzip();
        if values.is_empty() {
            values = readings.iter().flatten().map(|reading| reading.value).collect();
        }
        let distribution =
            thinned(readings.iter().flatten().flat_map(|reading| &reading.distribution).copied().collect());
        Samples { metric: metric.clone(), values, reference_values, distribution }
    }

    fn measurement(&self) -> Measurement {
        let own = &self.candidate;
        Measurement {
            benchmark: own.benchmark.id().to_owned(),
            build: own.benchmark.build().fingerprint.clone(),
            reference: self
                .reference
                .as_ref()
                .map(|reference| reference.benchmark.build().fingerprint.clone()),
            sample_size: own.bursts[0].timed.sample_size,
            pinned: own.placement == Placement::Pinned,
            wall_seconds: own.bursts.iter().map(|burst| burst.timed.wall.as_secs_f64()).sum(),
            cpu_seconds: own.bursts.iter().map(|burst| burst.cpu.as_secs_f64()).sum(),
            facts: own.facts(),
            samples: self.samples(),
            inquiry: None,
        }
    }
}

/// Sorted, and cut to evenly spaced quantiles that keep both extremes.
fn thinned(mut all: Vec<f64>) -> Vec<f64> {
    all.sort_by(f64::total_cmp);
    if all.len() <= DISTRIBUTION_LIMIT {
        return all;
    }
    (0..DISTRIBUTION_LIMIT).map(|index| all[index * (all.len() - 1) / (DISTRIBUTION_LIMIT - 1)]).collect()
}
