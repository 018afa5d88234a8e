//! The finished report. Serialised, it is the JSON document of `run` and `report`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The version of the JSON document. Adding a field doesn't change it.
pub const SCHEMA: u32 = 1;

/// The main metric, in nanoseconds for one iteration.
pub const TIME: &str = "time";

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub schema: u32,
    /// The name of the repository's folder.
    pub project: String,
    pub testbeds: Vec<Testbed>,
    /// Each commit with a point or a failure, oldest first by first-parent ancestry.
    pub commits: Vec<Commit>,
    /// Stored commits that are not on this line, as after a force push.
    pub commits_off_line: usize,
    pub series: Vec<Series>,
    pub failures: Vec<Failure>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Testbed {
    pub name: String,
    /// The compilers and processors that it has been measured with.
    pub rustc: Vec<String>,
    pub cpu: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Commit {
    pub commit: String,
    pub subject: String,
    /// When it was committed, in RFC 3339.
    pub date: String,
}

/// One metric of one benchmark on one testbed, over history.
#[derive(Clone, Debug, Serialize)]
pub struct Series {
    pub benchmark: String,
    pub metric: String,
    pub unit: String,
    pub better: Better,
    pub testbed: String,
    /// Oldest first.
    pub points: Vec<Point>,
    pub changes: Vec<Change>,
    pub marks: Vec<Mark>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Better {
    #[default]
    Lower,
    Higher,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Point {
    pub commit: String,
    /// The level: what the paired ratios say, on one scale for the whole series.
    pub value: f64,
    /// The level's 95% interval, relative to the series' newest point.
    pub interval: [f64; 2],
    /// The median as it was read, which holds the machine's speed at that moment.
    pub raw: f64,
    /// The number of paired bursts behind the level.
    pub pairs: usize,
    /// The build is that of the point before, so this is no new observation.
    pub carried: bool,
    /// No pairing links this point to the one before, so they can't be compared.
    pub unpaired: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub facts: BTreeMap<String, String>,
    /// Of the samples that the benchmark reported itself, as they were read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub percentiles: Option<Percentiles>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Percentiles {
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    /// The first commit after the change.
    pub commit: String,
    /// The last measured commit before it.
    pub previous: String,
    /// The number of commits between those two. Any of them may be the cause.
    pub unmeasured: usize,
    pub kind: ChangeKind,
    /// New over old. It is absent where the old value is zero.
    pub ratio: Option<f64>,
    /// The ratio's 95% interval. It is absent for an exact metric.
    pub interval: Option<[f64; 2]>,
    pub from: f64,
    pub to: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Step,
}

/// Something other than the value that differs from the point before.
#[derive(Clone, Debug, Serialize)]
pub struct Mark {
    pub commit: String,
    /// `rustc`, `cpu`, or the name of a fact.
    pub name: String,
    pub from: String,
    pub to: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    pub commit: String,
    /// `checkout`, `build`, `run` or `unavailable`.
    pub stage: String,
    /// The cause in one line, then what was printed.
    pub message: String,
    pub testbed: String,
    /// `package/target`, unless the whole commit failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub benchmark: Option<String>,
}

impl Series {
    /// Whether the change went the wrong way.
    pub fn is_regression(&self, change: &Change) -> bool {
        (change.to > change.from) == (self.better == Better::Lower)
    }
}

impl Failure {
    /// Whether this failure cost the series its point.
    pub fn affects(&self, series: &Series) -> bool {
        let within = |scope: &str, separator: &str| {
            series
                .benchmark
                .strip_prefix(scope)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(separator))
        };
        self.testbed == series.testbed
            && self.target.as_ref().is_none_or(|target| within(target, "/"))
            && self.benchmark.as_ref().is_none_or(|benchmark| within(benchmark, "::t="))
    }

    /// What failed: a benchmark, a target, or all of them.
    pub fn scope(&self) -> &str {
        self.benchmark.as_deref().or(self.target.as_deref()).unwrap_or("all benchmarks")
    }

    pub fn cause(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}
