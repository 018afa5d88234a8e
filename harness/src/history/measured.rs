//! A measurement, reduced to what analysis needs. A long history has millions, so they
//! name things by number.

use std::collections::BTreeMap;
use std::sync::Arc;

use model::Pair;
use model::record::{Confirmation, Metric, Samples};
use serde::{Deserialize, Serialize};
use statistics::{Estimate, log_ratio, median};

use super::BuildNumber;

/// All that was measured of one benchmark.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Results {
    /// Each oldest first.
    pub metrics: BTreeMap<Metric, Vec<Measured>>,
    /// Oldest first, each with its old and its new build.
    #[serde(with = "as_json")]
    pub confirmations: Vec<(Pair<BuildNumber>, Confirmation)>,
    /// Each build that was not timed, with the one that it does the same as.
    pub(super) carried: Vec<(BuildNumber, BuildNumber)>,
    /// That of the newest measurement.
    pub sample_size: u32,
    /// Some commit has it in another target than its id says.
    pub has_moved: bool,
}

/// One metric's samples.
#[derive(Serialize, Deserialize)]
pub(crate) struct Measured {
    pub build: BuildNumber,
    pub(super) conditions: u32,
    pub own: Summary,
    pub reference: Option<Reference>,
    pub ratio: Option<Estimate>,
    rare: Option<Box<Rare>>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Reference {
    pub build: BuildNumber,
    pub pairs: u32,
    pub side: Summary,
}

#[derive(Serialize, Deserialize)]
struct Rare {
    percentiles: Vec<f64>,
    confirmation: Option<usize>,
}

/// Of one side's values.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub median: f64,
    pub is_constant: bool,
    /// Half the range of the values, over their median.
    pub spread: f32,
}

/// What a measurement was taken with.
#[derive(PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Conditions {
    pub rustc: String,
    pub cpu: String,
    pub facts: Arc<BTreeMap<String, String>>,
}

impl Results {
    /// A metric that had the other direction before takes this one. It keeps its first unit.
    pub(super) fn add(&mut self, metric: Metric, mut measured: Measured) {
        let alike = |known: &Metric| {
            let factor = metric.factor_to(known).or(metric.turned().factor_to(known));
            Some((known.clone(), factor?))
        };
        if let Some(all) = self.metrics.get_mut(&metric) {
            return all.push(measured);
        }
        let (former, factor) = self
            .metrics
            .keys()
            .find_map(alike)
            .unwrap_or((metric.clone(), 1.0));
        let mut all = self.metrics.remove(&former).unwrap_or_default();
        measured.scale(factor);
        all.push(measured);
        let better = metric.better;
        self.metrics.insert(Metric { better, ..former }, all);
    }
}

impl Summary {
    pub(crate) fn of(values: &[f64]) -> Option<Self> {
        let median = median(values)?;
        let (low, high) = values.iter().fold((median, median), |(low, high), &value| {
            (low.min(value), high.max(value))
        });
        let spread = if median == 0.0 {
            0.0
        } else {
            ((high - low) / median.abs() / 2.0).min(1e6) as f32
        };
        Some(Self {
            median,
            is_constant: low == high,
            spread,
        })
    }
}

impl Measured {
    pub(super) fn new(
        samples: &Samples,
        (build, reference): (BuildNumber, Option<BuildNumber>),
        conditions: u32,
        confirmation: Option<usize>,
    ) -> Option<Self> {
        // Each is a value that was seen: interpolating between a few samples would draw
        // a shape that isn't there.
        let sorted = &samples.distribution;
        let percentile = |rank: usize| {
            sorted
                .get((rank * sorted.len()).div_ceil(100).saturating_sub(1))
                .copied()
        };
        let rare = || {
            Box::new(Rare {
                percentiles: (0..=100).map_while(percentile).collect(),
                confirmation,
            })
        };
        let pairs = samples.reference_values.len() as u32;
        let beside = reference.zip(Summary::of(&samples.reference_values));
        Some(Self {
            build,
            conditions,
            own: Summary::of(&samples.values)?,
            reference: beside.map(|(build, side)| Reference { build, pairs, side }),
            ratio: log_ratio(&samples.values, &samples.reference_values),
            rare: (!sorted.is_empty() || confirmation.is_some()).then(rare),
        })
    }

    fn scale(&mut self, factor: f64) {
        let beside = self.reference.iter_mut().map(|one| &mut one.side.median);
        let percentiles = self.rare.iter_mut().flat_map(|rare| &mut rare.percentiles);
        for value in beside.chain(percentiles).chain([&mut self.own.median]) {
            *value *= factor;
        }
    }

    /// Percentiles 0 to 100 of what the benchmark reported itself, or nothing.
    pub(crate) fn percentiles(&self) -> &[f64] {
        self.rare.as_ref().map_or(&[], |rare| &rare.percentiles)
    }

    /// Its place among the benchmark's confirmations, if it was taken to confirm a
    /// change.
    pub(crate) fn confirmation(&self) -> Option<usize> {
        self.rare.as_ref()?.confirmation
    }

    pub(crate) fn has_conditions_of(&self, other: &Self) -> bool {
        self.conditions == other.conditions
    }
}

/// The summary's format has no names, so it can't hold a field that is at times left out.
mod as_json {
    use serde::de::{DeserializeOwned, Error as _};
    use serde::ser::Error as _;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(super) fn serialize<S: Serializer>(
        value: &impl Serialize,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.serialize_str(&serde_json::to_string(value).map_err(S::Error::custom)?)
    }

    pub(super) fn deserialize<'a, D: Deserializer<'a>, T: DeserializeOwned>(
        from: D,
    ) -> Result<T, D::Error> {
        serde_json::from_str(&String::deserialize(from)?).map_err(D::Error::custom)
    }
}
