//! What was observed, as it is stored. Nothing here is a verdict.

use std::collections::BTreeMap;

use benchtrail_reports::Better;

use crate::error::Fault;

/// What must be equal for results to share a series. It is never a host name.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Testbed {
    pub os: String,
    pub arch: String,
    pub profile: String,
    pub features: String,
    /// Compiler flags and environment that come from the user, not from the commit.
    pub flags: String,
    pub label: String,
}

impl Testbed {
    pub(crate) fn name(&self) -> String {
        let mut name = format!("{}-{} {}", self.os, self.arch, self.profile);
        for (key, value) in [("features", &self.features), ("flags", &self.flags), ("label", &self.label)] {
            if !value.is_empty() {
                name += &format!(" {key}[{value}]");
            }
        }
        name
    }
}

/// All that one run learned about one commit. It is stored whole or not at all.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Visit {
    pub commit: String,
    pub rustc: String,
    pub cpu: String,
    /// Every bench target of the commit, selected or not.
    pub targets: Vec<Target>,
    pub measurements: Vec<Measurement>,
    pub failures: Vec<Failure>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Target {
    /// `package/target`.
    pub name: String,
    /// The build's fingerprint, if it was built and listed.
    pub build: Option<String>,
    /// What the build lists, where this visit asked it.
    pub entries: Entries,
}

/// Each listed entry's id, and the benchmarks that it proved to hold once it was run.
/// An entry is one benchmark, unless it has several thread counts or shares its name.
pub(crate) type Entries = BTreeMap<String, Vec<String>>;

/// Bursts of one benchmark from one build, in turns with a reference build.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Measurement {
    pub benchmark: String,
    pub build: String,
    /// A series' first build has none.
    pub reference: Option<String>,
    /// Iterations in a sample, on both sides.
    pub sample_size: u32,
    pub pinned: bool,
    /// Totals over this build's processes. Wall far above CPU points to a busy machine.
    pub wall_seconds: f64,
    pub cpu_seconds: f64,
    pub facts: BTreeMap<String, String>,
    pub samples: Vec<Samples>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Metric {
    pub name: String,
    pub unit: String,
    pub better: Better,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Samples {
    pub metric: Metric,
    /// One for each burst. It is never empty.
    pub values: Vec<f64>,
    /// The reference's value beside each of those, or none at all.
    pub reference_values: Vec<f64>,
    /// Single observations that the benchmark reported itself, sorted.
    pub distribution: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Failure {
    /// Absent where the whole commit failed.
    pub target: Option<String>,
    /// Absent where the whole target failed.
    pub benchmark: Option<String>,
    pub stage: Stage,
    pub message: String,
}

impl Failure {
    pub(crate) fn new(fault: Fault, target: Option<&str>, benchmark: Option<&str>) -> Self {
        let (target, benchmark) = (target.map(String::from), benchmark.map(String::from));
        Self { target, benchmark, stage: fault.stage, message: fault.message }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Checkout,
    Build,
    Run,
    /// The benchmark itself said that it can't run here.
    Unavailable,
}

impl Stage {
    pub(crate) const ALL: [Self; 4] = [Self::Checkout, Self::Build, Self::Run, Self::Unavailable];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Checkout => "checkout",
            Self::Build => "build",
            Self::Run => "run",
            Self::Unavailable => "unavailable",
        }
    }
}
