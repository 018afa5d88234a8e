//! One side of a pairing: how it is sampled, and its bursts so far.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Benchmark;
use super::burst::{Burst, Invocation};
use crate::error::Attempt;
use crate::framework::{Reading, Sampling};
use crate::process::Placement;
use crate::record::Metric;

/// What came of one side's turn.
pub(super) enum Turn {
    Taken,
    /// A lent probe did not fit, so the pairing must start over.
    ProbedAgain,
}

pub(super) enum Fit {
    /// With the unpinned burst that showed it, if one was needed.
    Fits(Option<Burst>),
    ProbedAgain,
}

pub(crate) struct Runner {
    pub benchmark: Benchmark,
    pub(super) sampling: Sampling,
    pub(super) placement: Placement,
    pub(super) bursts: Vec<Burst>,
    /// Its bursts may all be from an earlier command.
    pub has_run: bool,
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
            sampling: own.case().framework().sampling(
                &own.probe().tuning,
                &other.probe().tuning,
                stored_size,
            ),
            placement,
            bursts: Vec::new(),
            has_run: false,
        }
    }

    /// Checks a lent probe by one burst, and gives the benchmark its own if that doesn't
    /// fit.
    pub(super) fn fit(&self) -> Result<Fit> {
        let (benchmark, case) = (&self.benchmark, self.benchmark.case());
        if benchmark.is_fitted() {
            return Ok(Fit::Fits(None));
        }
        // On one core, code that starts a thread for each core would show none.
        let watched = Invocation {
            is_watched: true,
            ..case.listing.invocation()
        };
        match Attempt::of(case.run(Some(self.sampling), watched))? {
            Attempt::Worked(burst) if benchmark.fit(&burst) => Ok(Fit::Fits(Some(burst))),
            _ => benchmark.probe_again().map(|()| Fit::ProbedAgain),
        }
    }

    pub(super) fn run(&mut self) -> Result<Turn> {
        let (benchmark, case) = (&self.benchmark, self.benchmark.case());
        let Fit::Fits(unpinned) = self.fit()? else {
            return Ok(Turn::ProbedAgain);
        };
        let invocation = Invocation {
            placement: self.placement,
            restores: !self.has_run || benchmark.probe().edits,
            ..case.listing.invocation()
        };
        let needs_warm_up = case.framework().times_set_up() && !self.has_run;
        if needs_warm_up && unpinned.is_none() {
            case.run(Some(self.sampling), invocation)?;
        }
        let usable = unpinned.filter(|_| self.placement == Placement::Anywhere && !needs_warm_up);
        let mut burst = usable.map_or_else(|| case.run(Some(self.sampling), invocation), Ok)?;
        if let Some(sampling) = self.sampling.again(&burst.timed, case.threads) {
            burst = case.run(Some(sampling), invocation)?;
        }
        self.bursts.push(burst);
        self.has_run = true;
        Ok(Turn::Taken)
    }

    /// It may take further runs, so it comes after both bursts of a pair.
    pub(super) fn complete_burst(&mut self) -> Result<()> {
        self.bursts
            .last_mut()
            .map_or(Ok(()), |burst| self.benchmark.complete(burst))
    }

    pub(crate) fn times(&self) -> Vec<f64> {
        self.bursts.iter().map(|burst| burst.timed.time()).collect()
    }

    /// Each burst's mean time over its median.
    pub(crate) fn skews(&self) -> Vec<f64> {
        self.bursts
            .iter()
            .map(|burst| burst.timed.mean / burst.timed.time())
            .collect()
    }

    pub(crate) fn metrics(&self) -> BTreeSet<&Metric> {
        self.bursts
            .iter()
            .flat_map(|burst| &burst.timed.readings)
            .map(|reading| &reading.metric)
            .collect()
    }

    /// The metric's reading in each burst.
    pub(crate) fn readings(&self, metric: &Metric) -> Vec<Option<&Reading>> {
        self.bursts
            .iter()
            .map(|burst| {
                burst
                    .timed
                    .readings
                    .iter()
                    .find(|reading| reading.metric == *metric)
            })
            .collect()
    }

    /// A fact that differs between bursts shows each of its first few values.
    pub(crate) fn facts(&self) -> BTreeMap<String, String> {
        let mut all = BTreeMap::<&String, BTreeSet<&str>>::new();
        for (name, value) in self.bursts.iter().flat_map(|burst| &burst.facts) {
            all.entry(name).or_default().insert(value);
        }
        all.into_iter()
            .map(|(name, values)| {
                (
                    name.clone(),
                    values.into_iter().take(4).collect::<Vec<_>>().join(" | "),
                )
            })
            .collect()
    }
}
