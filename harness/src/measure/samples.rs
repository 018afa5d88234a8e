//! A pairing's runs, as the samples that are judged and stored.

use model::TIME;
use model::record::{Measurement, Metric, Samples};

use super::Pairing;

/// The most single observations that are kept of one metric.
const DISTRIBUTION_LIMIT: usize = 1000;

impl Pairing {
    pub(crate) fn samples(&self) -> Vec<Samples> {
        self.candidate
            .metrics()
            .into_iter()
            .map(|metric| self.samples_of(metric))
            .collect()
    }

    /// Those of the time alone. There are none before the first run.
    pub(crate) fn time_samples(&self) -> Option<Samples> {
        let mut metrics = self.candidate.metrics().into_iter();
        Some(self.samples_of(metrics.find(|metric| metric.name == TIME)?))
    }

    /// Those of the framework's mean, which a measurement leaves out.
    pub(crate) fn mean_samples(&self) -> Option<Samples> {
        Some(self.samples_of(&self.candidate.runs.first()?.mean.as_ref()?.metric))
    }

    fn samples_of(&self, metric: &Metric) -> Samples {
        let readings = self.candidate.readings(metric);
        let beside = self.reference.as_ref().and_then(|reference| {
            let (own, factor) = reference.form_of(metric)?;
            Some((reference.readings(own), factor))
        });
        let (beside, factor) = beside.unwrap_or_default();
        let pairs = readings
            .iter()
            .zip(beside)
            .filter_map(|(&new, old)| Some((new?.value, old?.value * factor)));
        let (mut values, reference_values): (Vec<_>, Vec<_>) = pairs.unzip();
        if values.is_empty() {
            values = readings
                .iter()
                .flatten()
                .map(|reading| reading.value)
                .collect();
        }
        let distribution = thinned(
            readings
                .iter()
                .flatten()
                .flat_map(|reading| &reading.distribution)
                .copied()
                .collect(),
        );
        Samples {
            metric: metric.clone(),
            values,
            reference_values,
            distribution,
        }
    }

    /// There must be a pair.
    pub(crate) fn measurement(&self) -> Measurement {
        let own = &self.candidate;
        let (mut samples, facts) = (self.samples(), own.facts());
        let mean = own.runs[0].mean.as_ref();
        samples.retain(|one| mean.is_none_or(|mean| one.metric != mean.metric));
        Measurement {
            benchmark: self.id().clone(),
            build: own.benchmark.build().fingerprint.clone(),
            reference: self
                .reference
                .as_ref()
                .map(|reference| reference.benchmark.build().fingerprint.clone()),
            sample_size: own.runs[0].timed.sample_size,
            pinned: self.is_serial(),
            wall_seconds: own.runs.iter().map(|run| run.wall.as_secs_f64()).sum(),
            cpu_seconds: own.runs.iter().map(|run| run.cpu.as_secs_f64()).sum(),
            facts,
            samples,
            confirmation: None,
        }
    }
}

/// Sorted, and cut to evenly spaced quantiles that keep both extremes.
fn thinned(mut all: Vec<f64>) -> Vec<f64> {
    all.sort_by(f64::total_cmp);
    if all.len() <= DISTRIBUTION_LIMIT {
        return all;
    }
    (0..DISTRIBUTION_LIMIT)
        .map(|index| all[index * (all.len() - 1) / (DISTRIBUTION_LIMIT - 1)])
        .collect()
}
