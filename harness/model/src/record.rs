//! What was observed, as it is stored. Nothing here is a verdict.
//!
//! Serialised, a [`Record`] is a file of the data branch, so these names are part of
//! that format.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::amounts::{in_base, per_second};
use crate::{
    BenchmarkId, Better, CommitId, Explanation, Fingerprint, Instructions, Pair, Profile, Series,
    THROUGHPUTS, TIME,
};

/// In place of a testbed's OS, for values that another tool measured.
pub const IMPORTED: &str = "imported";

/// The metric with which a rule gates the mean.
pub const MEAN_TIME: &str = "mean time";

pub const FAMILY_LENGTH: usize = 26;

/// The `package/target` that an id starts with.
pub fn target_of(id: &str) -> &str {
    id.match_indices('/')
        .nth(1)
        .map_or(id, |(slash, _)| &id[..slash])
}

/// A visit, as it is stored and exchanged.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Record {
    /// 32 hex digits that name it in every database.
    pub key: String,
    /// In RFC 3339. Every database reads its records in this order, and so reaches the
    /// same result.
    pub stored_at: String,
    pub testbed: Testbed,
    pub visit: Visit,
}

impl Record {
    pub fn new(testbed: Testbed, visit: Visit) -> Self {
        let stored_at = humantime::format_rfc3339_nanos(std::time::SystemTime::now()).to_string();
        let key = blake3::hash(format!("{stored_at}{testbed:?}{visit:?}").as_bytes()).to_hex()
            [..32]
            .to_owned();
        Self {
            key,
            stored_at,
            testbed,
            visit,
        }
    }

    /// How the keys of its parts start, if the record with this key is split.
    pub fn family(key: &str) -> String {
        blake3::hash(key.as_bytes()).to_hex()[..FAMILY_LENGTH].to_owned()
    }

    /// Nothing else is stored or read. Its key will name a file.
    pub fn check(&self) -> Result<()> {
        ensure!(
            self.key.len() == 32 && self.key.bytes().all(|byte| byte.is_ascii_hexdigit()),
            "a record's key is not 32 hex digits"
        );
        let measurements = || self.visit.measurements.iter();
        let of_code =
            measurements().filter_map(|one| one.confirmation.as_ref()?.code_alone.as_ref());
        let mut samples = measurements()
            .map(|one| &one.samples)
            .chain(of_code)
            .flatten();
        ensure!(
            samples.all(Samples::is_whole),
            "a record has a measurement with missing or infinite values"
        );
        Ok(())
    }
}

/// What must be equal for results to share a series. It is never a host name.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Testbed {
    pub os: String,
    pub arch: String,
    pub profile: String,
    pub features: String,
    /// Compiler flags and environment that come from the user, not from the commit.
    pub flags: String,
    pub label: String,
}

impl Testbed {
    pub fn is_imported(&self) -> bool {
        self.os == IMPORTED
    }

    pub fn name(&self) -> String {
        if self.is_imported() {
            return format!("{IMPORTED} {}", self.label).trim_end().to_owned();
        }
        let mut name = format!("{}-{} {}", self.os, self.arch, self.profile);
        for (key, value) in [
            ("features", &self.features),
            ("flags", &self.flags),
            ("label", &self.label),
        ] {
            if !value.is_empty() {
                name += &format!(" {key}[{value}]");
            }
        }
        name
    }
}

/// All that one run learned about one commit. It is stored whole or not at all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Visit {
    pub commit: CommitId,
    pub rustc: String,
    pub cpu: String,
    /// Every bench target of the commit, selected or not.
    pub targets: Vec<Target>,
    pub measurements: Vec<Measurement>,
    pub failures: Vec<Failure>,
}

impl Visit {
    /// With other ids for its benchmarks. Targets keep their names.
    pub fn renamed(mut self, rename: impl Fn(&str) -> String) -> Self {
        let rename = |id: &BenchmarkId| BenchmarkId::from(rename(id));
        for target in &mut self.targets {
            let entry = |(id, ids): (&BenchmarkId, &Vec<BenchmarkId>)| {
                (rename(id), ids.iter().map(rename).collect())
            };
            target.entries = target.entries.iter().map(entry).collect();
        }
        let failed = self
            .failures
            .iter_mut()
            .flat_map(|failure| &mut failure.benchmark);
        for id in self
            .measurements
            .iter_mut()
            .map(|one| &mut one.benchmark)
            .chain(failed)
        {
            *id = rename(id);
        }
        self
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// `package/target`.
    pub name: String,
    /// The build's fingerprint, if it was built and listed.
    pub build: Option<Fingerprint>,
    /// What the build lists, where this visit asked it.
    pub entries: Entries,
}

/// Each listed entry's id, and the benchmarks that it proved to hold once it was run.
/// An entry is one benchmark, unless it has several thread counts or shares its name.
pub type Entries = BTreeMap<BenchmarkId, Vec<BenchmarkId>>;

/// The runs of one benchmark from one build, each beside a run of a reference build.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    pub benchmark: BenchmarkId,
    pub build: Fingerprint,
    /// A series' first build has none.
    pub reference: Option<Fingerprint>,
    /// Iterations in a sample, on both sides.
    pub sample_size: u32,
    pub pinned: bool,
    /// Totals over this build's processes. Wall far above CPU points to a busy machine.
    pub wall_seconds: f64,
    pub cpu_seconds: f64,
    pub facts: BTreeMap<String, String>,
    /// With none, it was not timed. It then reaches no change from the reference, or only adds an
    /// explanation to an earlier confirmation.
    pub samples: Vec<Samples>,
    /// Present where the gate has compared the two builds, or a change between them was explained.
    #[serde(rename = "inquiry", default, skip_serializing_if = "Option::is_none")]
    pub confirmation: Option<Confirmation>,
}

impl Measurement {
    /// The benchmark does in `build` what it does in `source`.
    pub fn carried(benchmark: &BenchmarkId, build: &Fingerprint, source: &Fingerprint) -> Self {
        Self {
            benchmark: benchmark.clone(),
            build: build.clone(),
            reference: Some(source.clone()),
            ..Self::default()
        }
    }

    pub fn is_carried(&self) -> bool {
        self.samples.is_empty() && self.confirmation.is_none()
    }
}

/// What was seen while both sides of a change were built.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Confirmation {
    /// The old and the new compiler, if they differ.
    pub toolchain: Option<Pair<String>>,
    /// As the builds resolved them, which a repository without a lockfile can't tell
    /// later.
    pub dependencies: Vec<String>,
    /// The benchmark's own files that changed.
    pub edited: Vec<String>,
    /// One version of the benchmark on both codes. It is empty where those builds were
    /// equal.
    pub code_alone: Option<Vec<Samples>>,
    /// The time with both sides linked in other orders, where its work seemed the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub across_layouts: Option<Samples>,
    /// The samples are those of full runs, which overruled the quick rounds.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_of_full_runs: bool,
    /// Of the code alone, where that was built.
    pub instructions: Option<Instructions>,
    /// The changed functions, data and files that it reaches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reaches: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
    /// The metric that its culprits are of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explained: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<Arc<Profile>>,
    /// Why one of these is missing.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Metric {
    pub name: String,
    pub unit: String,
    pub better: Better,
}

impl Samples {
    /// Whether it has finite values, and either none of the reference's or one beside
    /// each.
    fn is_whole(&self) -> bool {
        let mut all = self
            .values
            .iter()
            .chain(&self.reference_values)
            .chain(&self.distribution);
        !self.values.is_empty()
            && [0, self.values.len()].contains(&self.reference_values.len())
            && all.all(|value| value.is_finite())
    }
}

impl Metric {
    /// With no points and no testbed yet.
    pub fn series(&self, benchmark: &str) -> Series {
        let (benchmark, metric, unit) =
            (benchmark.to_owned(), self.name.clone(), self.unit.clone());
        Series {
            benchmark,
            metric,
            unit,
            better: self.better,
            ..Series::default()
        }
    }

    /// What turns its values into the other's, if the two differ at most in the size of their
    /// units, as `us` and `ms` do.
    pub fn factor_to(&self, other: &Self) -> Option<f64> {
        if self.name != other.name {
            return None;
        }
        let [own, others] = [self, other].map(Self::base_unit);
        let is_alike = (self.better, own.1) == (other.better, others.1);
        is_alike.then_some(own.0 / others.0)
    }

    /// The factor to the unit that all convertible units share, and that unit.
    pub fn base_unit(&self) -> (f64, String) {
        let (factor, base) = in_base(&self.unit);
        per_second(&self.unit).unwrap_or_else(|| (factor, base.to_owned()))
    }

    /// With the other direction.
    pub fn turned(&self) -> Self {
        Self {
            better: self.better.opposite(),
            ..self.clone()
        }
    }

    /// Equal readings of a clock are only equal by rounding.
    pub fn may_be_exact(&self) -> bool {
        ![TIME, MEAN_TIME].contains(&&*self.name) && !THROUGHPUTS.contains(&&*self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Samples {
    pub metric: Metric,
    /// One for each run. It is never empty.
    pub values: Vec<f64>,
    /// The reference's value beside each of those, or none at all.
    pub reference_values: Vec<f64>,
    /// Single observations that the benchmark reported itself, sorted.
    pub distribution: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// Absent where the whole commit failed.
    pub target: Option<String>,
    /// Absent where the whole target failed.
    pub benchmark: Option<BenchmarkId>,
    pub stage: Stage,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Checkout,
    Build,
    Run,
    /// The benchmark itself said that it can't run here.
    Unavailable,
}

impl Stage {
    pub const ALL: [Self; 4] = [Self::Checkout, Self::Build, Self::Run, Self::Unavailable];

    pub fn name(self) -> &'static str {
        match self {
            Self::Checkout => "checkout",
            Self::Build => "build",
            Self::Run => "run",
            Self::Unavailable => "unavailable",
        }
    }
}
