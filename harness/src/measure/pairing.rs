//! Runs bursts of two builds in turns, so that both meet the same machine.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::burst::Burst;
use super::probe::FEWEST_SAMPLES;
use super::{Benchmark, stopping};
use crate::error::{Fault, contain};
use crate::framework::Reading;
use crate::framework::divan::{self, Sampling};
use crate::process::Placement;
use crate::record::{Measurement, Metric, Samples};

/// The timed part of a burst. Shorter ones sit closer to their partners, but each process
/// also spends 10 ms on divan's calibration.
const BURST_NS: f64 = 20e6;
const MOST_SAMPLES: f64 = 5000.0;

/// Builds whose own sample sizes are further apart than this do different work, and one's
/// size could take the other minutes or gigabytes.
const SIZE_TOLERANCE: u32 = 8;

/// A build with no reference only sets the scale, which pairing later refines.
const LONE_BURSTS: usize = 3;

/// The most single observations that are kept of one metric.
const DISTRIBUTION_LIMIT: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Candidate,
    Reference,
}

/// `stored_size` is the sample size that the series has used so far.
pub(crate) fn measure(
    candidate: &Benchmark,
    reference: Option<&Benchmark>,
    stored_size: Option<u32>,
    max_time: Duration,
) -> Result<Result<Measurement, (Side, Fault)>> {
    let both = [Some(candidate), reference];
    // Pinned, a benchmark with threads would be another benchmark.
    let pinned = both.iter().flatten().all(|benchmark| !benchmark.threaded);
    let placement = if pinned { Placement::Pinned } else { Placement::Anywhere };
    let runner = |benchmark, side, other| Runner {
        benchmark,
        side,
        sampling: sampling(benchmark, other, stored_size),
        placement,
        bursts: Vec::new(),
    };
    let mut runners = vec![runner(candidate, Side::Candidate, reference.unwrap_or(candidate))];
    runners.extend(reference.map(|reference| runner(reference, Side::Reference, candidate)));

    let start = Instant::now();
    for round in 0.. {
        // AB, BA, AB, BA: a steady drift, or any gain from going second, cancels out.
        for turn in 0..runners.len() {
            let index = (turn + round) % runners.len();
            if let Err(fault) = contain(runners[index].run())? {
                return Ok(Err((runners[index].side, fault)));
            }
        }
        let is_enough = match &runners[..] {
            [new, old] => stopping::is_enough(&new.times(), &old.times(), start.elapsed(), max_time),
            _ => round + 1 >= LONE_BURSTS || start.elapsed() >= max_time,
        };
        if is_enough {
            break;
        }
    }

    let own = &runners[0];
    Ok(Ok(Measurement {
        benchmark: candidate.id().to_owned(),
        build: candidate.build().fingerprint.clone(),
        reference: reference.map(|reference| reference.build().fingerprint.clone()),
        sample_size: own.bursts[0].sample_size,
        pinned,
        wall_seconds: own.bursts.iter().map(|burst| burst.wall.as_secs_f64()).sum(),
        cpu_seconds: own.bursts.iter().map(|burst| burst.cpu.as_secs_f64()).sum(),
        facts: own.facts(),
        samples: samples(own, runners.get(1)),
    }))
}

/// The sample size changes the answer, so both sides get the same, and keep the series' own.
fn sampling(own: &Benchmark, other: &Benchmark, stored_size: Option<u32>) -> Sampling {
    let are_near = |a: u32, b: u32| a.max(b) / a.min(b).max(1) <= SIZE_TOLERANCE;
    let (size, time) = if are_near(own.sample_size, other.sample_size) {
        let larger = own.sample_size.max(other.sample_size);
        (
            stored_size.filter(|&stored| are_near(stored, larger) && stored >= larger / 2).unwrap_or(larger),
            own.time.max(other.time),
        )
    } else {
        (own.sample_size, own.time)
    };
    let fitting = (BURST_NS / (time * f64::from(size))).min(MOST_SAMPLES) as u32;
    // divan counts each thread's sample.
    let count = fitting.max(FEWEST_SAMPLES) * own.case.threads.unwrap_or(1);
    // Making inputs can take far longer than the timed part, and only a limit can tell.
    let max_time = (fitting > FEWEST_SAMPLES).then(|| own.wall.max(other.wall) + Duration::from_millis(50));
    Sampling { size: Some(size), count, min_time: Duration::ZERO, max_time }
}

struct Runner<'a> {
    benchmark: &'a Benchmark,
    side: Side,
    sampling: Sampling,
    placement: Placement,
    bursts: Vec<Burst>,
}

impl Runner<'_> {
    fn run(&mut self) -> Result<()> {
        let case = &self.benchmark.case;
        let fewest = FEWEST_SAMPLES * case.threads.unwrap_or(1);
        let mut burst = case.run(self.sampling, self.placement)?;
        if burst.samples < fewest {
            // A stall or a cold call used up the time limit.
            burst = case.run(Sampling { count: fewest, max_time: None, ..self.sampling }, self.placement)?;
        }
        burst.readings.retain(|reading| !divan::is_peak(reading));
        burst.readings.extend(self.benchmark.peaks.iter().cloned());
        self.bursts.push(burst);
        Ok(())
    }

    fn times(&self) -> Vec<f64> {
        self.bursts.iter().map(Burst::time).collect()
    }

    /// The metric's reading in each burst.
    fn readings(&self, metric: &Metric) -> Vec<Option<&Reading>> {
        self.bursts
            .iter()
            .map(|burst| burst.readings.iter().find(|reading| reading.metric == *metric))
            .collect()
    }

    /// A fact that differs between bursts shows each of its first few values.
    fn facts(&self) -> BTreeMap<String, String> {
        let mut all = BTreeMap::<&String, BTreeSet<&str>>::new();
        for (name, value) in self.bursts.iter().flat_map(|burst| &burst.facts) {
            all.entry(name).or_default().insert(value);
        }
        all.into_iter()
            .map(|(name, values)| (name.clone(), values.into_iter().take(4).collect::<Vec<_>>().join(" | ")))
            .collect()
    }
}

fn samples(own: &Runner, reference: Option<&Runner>) -> Vec<Samples> {
    let metrics: BTreeSet<_> =
        own.bursts.iter().flat_map(|burst| &burst.readings).map(|reading| &reading.metric).collect();
    let of_metric = |metric: &Metric| {
        let readings = own.readings(metric);
        let beside = reference.map_or(Vec::new(), |reference| reference.readings(metric));
        let pairs = readings.iter().zip(beside).filter_map(|(&new, old)| Some((new?.value, old?.value)));
        let (mut values, reference_values): (Vec<_>, Vec<_>) = pairs.unzip();
        if values.is_empty() {
            values = readings.iter().flatten().map(|reading| reading.value).collect();
        }
        let distribution =
            thinned(readings.iter().flatten().flat_map(|reading| &reading.distribution).copied().collect());
        Samples { metric: metric.clone(), values, reference_values, distribution }
    };
    metrics.into_iter().map(of_metric).collect()
}

/// Sorted, and cut to evenly spaced quantiles that keep both extremes.
fn thinned(mut all: Vec<f64>) -> Vec<f64> {
    all.sort_by(f64::total_cmp);
    if all.len() <= DISTRIBUTION_LIMIT {
        return all;
    }
    (0..DISTRIBUTION_LIMIT).map(|index| all[index * (all.len() - 1) / (DISTRIBUTION_LIMIT - 1)]).collect()
}
