//! One side of a pairing: how it is sampled, and its bursts so far.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;

use super::Benchmark;
use super::burst::Burst;
use super::probe::FEWEST_SAMPLES;
use crate::framework::Reading;
use crate::framework::divan::{self, Sampling};
use crate::process::Placement;
use crate::record::Metric;

/// The timed part of a burst. Shorter ones sit closer to their partners, but each process
/// also spends 10 ms on divan's calibration.
const BURST_NS: f64 = 6e6;
const MOST_SAMPLES: f64 = 5000.0;

/// Builds whose own sample sizes are further apart than this do different work, and one's
/// size could take the other minutes or gigabytes.
const SIZE_TOLERANCE: u32 = 8;

pub(crate) struct Runner {
    pub benchmark: Benchmark,
    sampling: Sampling,
    pub(super) placement: Placement,
    pub(super) bursts: Vec<Burst>,
}

impl Runner {
    pub(super) fn new(
        own: &Benchmark,
        other: &Benchmark,
        stored_size: Option<u32>,
        placement: Placement,
    ) -> Self {
        Self {
            benchmark: own.clone(),
            sampling: sampling(own, other, stored_size),
            placement,
            bursts: Vec::new(),
        }
    }

    pub(super) fn run(&mut self) -> Result<()> {
        let case = &self.benchmark.case;
        let fewest = FEWEST_SAMPLES * case.threads.unwrap_or(1);
        let mut burst = case.run(self.sampling, self.placement)?;
        if burst.samples < fewest {
            // A stall or a cold call used up the time limit.
            burst = case.run(Sampling { count: fewest, max_time: None, ..self.sampling }, self.placement)?;
        }
        let Benchmark { constants, facts, .. } = &self.benchmark;
        let is_replaced =
            |reading: &Reading| constants.iter().any(|one| one.metric.name == reading.metric.name);
        burst.readings.retain(|reading| !divan::is_peak(reading) && !is_replaced(reading));
        burst.readings.extend(constants.iter().cloned());
        burst.facts.extend(facts.iter().cloned());
        self.bursts.push(burst);
        Ok(())
    }

    pub(super) fn times(&self) -> Vec<f64> {
        self.bursts.iter().map(Burst::time).collect()
    }

    /// Each burst's mean time over its median.
    pub(crate) fn skews(&self) -> Vec<f64> {
        self.bursts.iter().map(|burst| burst.mean / burst.time()).collect()
    }

    pub(crate) fn metrics(&self) -> BTreeSet<&Metric> {
        self.bursts.iter().flat_map(|burst| &burst.readings).map(|reading| &reading.metric).collect()
    }

    /// The metric's reading in each burst.
    pub(crate) fn readings(&self, metric: &Metric) -> Vec<Option<&Reading>> {
        self.bursts
            .iter()
            .map(|burst| burst.readings.iter().find(|reading| reading.metric == *metric))
            .collect()
    }

    /// A fact that differs between bursts shows each of its first few values.
    pub(crate) fn facts(&self) -> BTreeMap<String, String> {
        let mut all = BTreeMap::<&String, BTreeSet<&str>>::new();
        for (name, value) in self.bursts.iter().flat_map(|burst| &burst.facts) {
            all.entry(name).or_default().insert(value);
        }
        all.into_iter()
            .map(|(name, values)| (name.clone(), values.into_iter().take(4).collect::<Vec<_>>().join(" | ")))
            .collect()
    }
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
