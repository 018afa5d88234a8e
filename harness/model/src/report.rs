//! The finished report. Serialised, it is the JSON document of `run` and `report`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Cause, Change, Corner, Failure, text};

/// The version of the JSON document. Adding a field doesn't change it.
pub const SCHEMA: u32 = 1;

/// The instructions of one iteration, as valgrind counts them.
pub const INSTRUCTIONS: &str = "instructions";

/// The calls to the allocator in one iteration.
pub const ALLOCATIONS: &str = "allocations";

/// The bytes of code and data in a benchmark's executable, or in a command's programs.
pub const SIZE: &str = "executable size";

/// The main metric, in nanoseconds for one iteration.
pub const TIME: &str = "time";

/// The metrics that frameworks work out from the time.
pub const THROUGHPUTS: [&str; 4] = [
    "byte throughput",
    "char throughput",
    "item throughput",
    "cycle throughput",
];

/// For each kind of call to the allocator, the metrics of its count and of its bytes.
pub const ALLOCATION_METRICS: [(&str, &str); 5] = [
    (ALLOCATIONS, "allocated bytes"),
    ("deallocations", "deallocated bytes"),
    ("grows", "grown bytes"),
    ("shrinks", "shrunk bytes"),
    ("peak allocations", "peak bytes"),
];

/// Whether benchtrail reads a metric of this name from a framework, so that a benchmark may
/// not report one itself.
pub fn is_own_metric(name: &str) -> bool {
    let is_it = |&(count, bytes): &(&str, &str)| name == count || name == bytes;
    name == TIME || THROUGHPUTS.contains(&name) || ALLOCATION_METRICS.iter().any(is_it)
}

/// The result of `run`, `bisect` and `report`.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Report {
    pub schema: u32,
    /// The budget ended the walk before all was done.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    /// The name of the repository's folder, or of the file that was read.
    pub project: String,
    /// A commit's page on the forge is this, then its hash.
    pub commit_url: Option<String>,
    pub testbeds: Vec<Testbed>,
    /// Each commit with a point or a failure, oldest first by first-parent ancestry.
    pub commits: Vec<Commit>,
    /// Stored commits that are not on this line, as after a force push.
    pub commits_off_line: usize,
    pub series: Vec<Series>,
    /// Each commit or range that has a step, oldest first.
    pub causes: Vec<Cause>,
    pub failures: Vec<Failure>,
    /// The smallest change that counts, as a share.
    #[serde(skip)]
    pub smallest_change: f64,
    /// The line's newest tagged commit before its tip, if that has no result.
    #[serde(skip)]
    pub unmeasured_tag: Option<Commit>,
}

#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Testbed {
    pub name: String,
    /// Another tool measured it, so its values are lone timings.
    pub imported: bool,
    /// The compilers and processors that it has been measured with.
    pub rustc: Vec<String>,
    pub cpu: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Commit {
    pub commit: String,
    pub subject: String,
    /// When it was committed, in RFC 3339.
    pub date: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
}

/// One metric of one benchmark on one testbed, over history.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
    /// The benchmark that the config holds this one against.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relative_to: Option<String>,
    /// The most that the config allows it, over that benchmark.
    #[serde(skip)]
    pub max_ratio: Option<f64>,
    /// The line through another tool's values, unless they are exact.
    #[serde(skip)]
    pub fitted: Vec<Corner>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jump: Option<Jump>,
    /// Evenly spaced quantiles of the samples that the benchmark reported itself, at
    /// the newest point.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub distribution: Vec<f64>,
}

/// Another tool's newest values stand far from the level, and are too few for a step.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Jump {
    /// That of the first such value.
    pub commit: String,
    /// The newest value over the level.
    pub ratio: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Better {
    #[default]
    Lower,
    Higher,
}

/// A long history has millions, so they share what they can.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Point {
    pub commit: Arc<str>,
    /// The level: what the paired ratios say, on one scale for the whole series.
    pub value: f64,
    /// The level's 95% interval, relative to the series' newest point.
    pub interval: [f64; 2],
    /// The median as it was read, which holds the machine's speed at that moment.
    pub raw: f64,
    /// The number of paired runs behind the level.
    pub pairs: usize,
    /// The benchmark reaches no change since the point before, so this is no new
    /// observation.
    pub carried: bool,
    /// No pairing links this point to the one before, so they can't be compared.
    pub unpaired: bool,
    /// The gate has not settled how this point compares with the one before.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub provisional: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub facts: Option<Arc<BTreeMap<String, String>>>,
    /// Of the samples that the benchmark reported itself, as they were read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub percentiles: Option<Box<Percentiles>>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Percentiles {
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
}

/// Something other than the value that differs from the point before.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Mark {
    pub commit: String,
    /// `rustc`, `cpu`, or the name of a fact.
    pub name: String,
    pub from: String,
    pub to: String,
}

impl Report {
    /// Whether the series has no point in the newest ten commits, so that its benchmark
    /// seems to be gone.
    pub fn has_ended(&self, series: &Series) -> bool {
        let mut recent = self.commits.iter().rev().take(10);
        series
            .points
            .last()
            .is_none_or(|last| !recent.any(|commit| commit.commit == *last.commit))
    }

    /// Whether a change is a regression of a main metric that is neither undone nor
    /// accepted, nor gone with its benchmark.
    pub fn is_open(&self, series: &Series, change: &Change) -> bool {
        let is_in_force = change.recovered_at.is_none() && change.accepted.is_none();
        series.is_regression(change)
            && is_in_force
            && !series.is_detail()
            && !self.has_ended(series)
    }

    /// The jumps for the worse that await confirming, largest first.
    pub fn jumps(&self) -> Vec<(&Series, &Jump)> {
        let all = self.series.iter();
        let all = all.filter_map(|series| Some((series, series.jump.as_ref()?)));
        let size = |(series, jump): &(&Series, &Jump)| series.worsening(jump.ratio.ln());
        let is_current = |series: &Series| !series.is_detail() && !self.has_ended(series);
        let mut all: Vec<_> = all
            .filter(|one| size(one) > 0.0 && is_current(one.0))
            .collect();
        all.sort_by(|a, b| size(b).total_cmp(&size(a)));
        all
    }
}

impl Commit {
    /// Its first tag, or else its short hash.
    pub fn name(&self) -> &str {
        self.tags
            .first()
            .map_or(text::short(&self.commit), String::as_str)
    }
}

impl Better {
    pub fn opposite(self) -> Self {
        if self == Self::Lower {
            Self::Higher
        } else {
            Self::Lower
        }
    }
}

impl Point {
    /// Half the width of its interval, as a share of its value.
    pub fn margin(&self) -> f64 {
        (self.interval[1] - self.interval[0]) / 2.0 / self.value
    }
}

impl Series {
    /// Whether the code made it worse. What a changed benchmark added doesn't count.
    pub fn is_regression(&self, change: &Change) -> bool {
        let rose = change
            .code_ratio
            .map_or(change.to > change.from, |ratio| ratio > 1.0);
        !change.code_has_no_part() && rose == (self.better == Better::Lower)
    }

    /// Whether it is a count or a size that has no noise.
    pub fn is_exact(&self) -> bool {
        let is_whole = |point: &Point| point.interval == [point.value.trunc(); 2];
        self.fitted.is_empty() && self.unit != "ns" && self.points.iter().all(is_whole)
    }

    /// A benchmark's main metric has the lowest. It is the time, or else the instructions.
    pub fn rank(&self) -> (bool, bool) {
        (self.metric != TIME, self.metric != INSTRUCTIONS)
    }

    /// Whether it only details another metric: a part such as `time by stage/decode`,
    /// or a throughput.
    pub fn is_detail(&self) -> bool {
        self.whole_and_part().is_some() || self.mirrors_time()
    }

    pub fn mirrors_time(&self) -> bool {
        THROUGHPUTS.contains(&&*self.metric)
    }

    /// `time by stage` and `decode`, of `time by stage/decode`. A rate such as `req/s`
    /// is no part.
    pub fn whole_and_part(&self) -> Option<(&str, &str)> {
        const PER: [&str; 9] = ["s", "sec", "second", "min", "ms", "us", "ns", "op", "iter"];
        self.metric.split_once('/').filter(|(_, part)| {
            !PER.iter()
                .any(|unit| part.trim().eq_ignore_ascii_case(unit))
        })
    }
}
