//! One side of a pairing, with its runs so far.

use std::collections::{BTreeMap, BTreeSet};

use model::record::Metric;

use super::Benchmark;
use super::results::Run;
use crate::build::framework::Reading;

pub(crate) struct Runner {
    pub benchmark: Benchmark,
    pub(super) runs: Vec<Run>,
}

impl Runner {
    pub(super) fn new(benchmark: &Benchmark) -> Self {
        Self {
            benchmark: benchmark.clone(),
            runs: Vec::new(),
        }
    }

    /// The time, unless it measures something else. There is none before the first run.
    pub(crate) fn main_metric(&self) -> Option<&Metric> {
        Some(&self.runs.first()?.timed.main().metric)
    }

    /// That metric's.
    pub(crate) fn main_values(&self) -> Vec<f64> {
        self.runs.iter().map(|run| run.timed.main().value).collect()
    }

    pub(crate) fn metrics(&self) -> BTreeSet<&Metric> {
        self.runs
            .iter()
            .flat_map(Run::readings)
            .map(|reading| &reading.metric)
            .collect()
    }

    /// The metric's reading in each run.
    pub(crate) fn readings(&self, metric: &Metric) -> Vec<Option<&Reading>> {
        self.runs
            .iter()
            .map(|run| run.readings().find(|reading| reading.metric == *metric))
            .collect()
    }

    /// This side's form of a metric, whose unit may be of another size, with the factor that
    /// converts its values.
    pub(crate) fn form_of(&self, metric: &Metric) -> Option<(&Metric, f64)> {
        let mut readings = self.runs.iter().flat_map(Run::readings);
        readings.find_map(|Reading { metric: own, .. }| Some((own, own.factor_to(metric)?)))
    }

    /// A fact that differs between runs shows each of its first few values.
    pub(crate) fn facts(&self) -> BTreeMap<String, String> {
        let mut all = BTreeMap::<&String, BTreeSet<&str>>::new();
        for (name, value) in self.runs.iter().flat_map(|run| &run.facts) {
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
