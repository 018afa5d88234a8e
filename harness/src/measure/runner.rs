//! One side of a pairing: how it is sampled, and its bursts so far.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Benchmark;
use super::burst::Burst;
use crate::framework::{Reading, Sampling};
use crate::process::Placement;
use crate::record::Metric;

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
            sampling: own.case.framework().sampling(&own.tuning, &other.tuning, stored_size),
            placement,
            bursts: Vec::new(),
        }
    }

    pub(super) fn run(&mut self) -> Result<()> {
        let Benchmark { case, tuning, facts, .. } = &self.benchmark;
        let mut burst = case.run(Some(self.sampling), self.placement)?;
        if let Some(sampling) = self.sampling.again(&burst.timed, case.threads) {
            burst = case.run(Some(sampling), self.placement)?;
        }
        burst.timed.replace(tuning.constants.clone());
        burst.facts.extend(facts.iter().cloned());
        self.bursts.push(burst);
        Ok(())
    }

    pub(super) fn times(&self) -> Vec<f64> {
        self.bursts.iter().map(|burst| burst.timed.time()).collect()
    }

    /// Each burst's mean time over its median.
    pub(crate) fn skews(&self) -> Vec<f64> {
        self.bursts.iter().map(|burst| burst.timed.mean / burst.timed.time()).collect()
    }

    pub(crate) fn metrics(&self) -> BTreeSet<&Metric> {
        self.bursts.iter().flat_map(|burst| &burst.timed.readings).map(|reading| &reading.metric).collect()
    }

    /// The metric's reading in each burst.
    pub(crate) fn readings(&self, metric: &Metric) -> Vec<Option<&Reading>> {
        self.bursts
            .iter()
            .map(|burst| burst.timed.readings.iter().find(|reading| reading.metric == *metric))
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
