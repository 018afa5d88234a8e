//! A gate's result. Serialised, it is the JSON document of `compare`.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Blamed, Commit, Explanation, Instructions, Pair, Profile, text};

/// The result of `compare` and `explain`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Comparison {
    pub schema: u32,
    pub verdict: Outcome,
    pub base: Commit,
    pub head: Commit,
    /// Head is that commit with the working tree's changes.
    pub uncommitted: bool,
    /// Worst first.
    pub benchmarks: Vec<Row>,
    pub failures: Vec<SideFailure>,
    /// What else differs between the two: toolchain, dependencies, files.
    pub differences: Vec<String>,
    pub warnings: Vec<String>,
    /// A shell command that makes this comparison again.
    pub reproduce: String,
    /// Ctrl-C or the budget ended it before all was done.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    /// It is inconclusive in a way that must not pass.
    #[serde(skip)]
    pub may_hide_regression: bool,
    /// It was made only to explain, so its verdict is not shown.
    #[serde(skip)]
    pub is_no_gate: bool,
}

/// What a row, or the whole comparison, means for the gate. They sort worst first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Fail,
    #[default]
    Inconclusive,
    Pass,
}

/// They sort worst first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Regressed,
    Failed,
    #[default]
    Inconclusive,
    Accepted,
    Redefined,
    Removed,
    Improved,
    Added,
    Unchanged,
}

/// One metric of one benchmark.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Row {
    pub benchmark: String,
    /// Where the config has variants.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    pub metric: String,
    pub unit: String,
    pub verdict: Verdict,
    pub outcome: Outcome,
    /// Head over base. It is absent without both, or where only the base is zero.
    pub ratio: Option<f64>,
    /// The ratio's 95% interval.
    pub interval: Option<[f64; 2]>,
    /// The ratio past which it fails.
    #[serde(default)]
    pub limit: Option<f64>,
    pub base: Option<f64>,
    pub head: Option<f64>,
    pub pairs: usize,
    /// The time spent on those pairs.
    pub seconds: f64,
    /// How those pairs were taken: in `turns`, or `plain`, one process after the other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    /// The ratio in a full run, where it got one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub long_ratio: Option<f64>,
    /// The ratio in the layouts that were first linked, where others did not bear it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layout_ratio: Option<f64>,
    /// It is inconclusive, with an estimate far over its threshold.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub probably_regressed: bool,
    pub reasons: Vec<String>,
    /// Why it was not timed against the base, where it does the same there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skipped: Option<Skipped>,
    /// The first changed functions, data and files that it reaches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reaches: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub distributions: Option<Distributions>,
    /// Counted for a time that moved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions: Option<Instructions>,
    #[serde(flatten)]
    pub explanation: Explanation,
    /// Only the pages have it.
    #[serde(skip)]
    pub profile: Option<Arc<Profile>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Skipped {
    /// Its whole executable is the same, and so are the files that it reads.
    SameBuild,
    /// The executables differ, but not in what it runs or can read.
    Unreached,
}

/// Evenly spaced quantiles: of the benchmark's own samples, or else of its runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Distributions {
    pub base: Vec<f64>,
    pub head: Vec<f64>,
}

/// A whole side, or one of its targets, could not be built or listed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SideFailure {
    pub side: Side,
    pub stage: String,
    pub target: Option<String>,
    /// The cause in one line, then what was printed.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Base,
    Head,
}

/// The word for a value of one of these enums, as in the JSON.
pub fn word(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

impl Comparison {
    /// `Fail: 1 regressed, 6 unchanged`. It holds no text of the user's.
    pub fn headline(&self) -> String {
        let mut verdicts: Vec<_> = self.benchmarks.iter().map(|row| row.verdict).collect();
        verdicts.sort();
        let broken = [Side::Head, Side::Base]
            .into_iter()
            .filter(|&side| self.failures.iter().any(|failure| failure.side == side));
        let counts = verdicts
            .chunk_by(|a, b| a == b)
            .map(|same| format!("{} {}", same.len(), word(same[0])));
        let mut parts: Vec<_> = broken
            .map(|side| format!("{} is broken", word(side)))
            .chain(counts)
            .collect();
        let probable = self.benchmarks.iter().filter(|row| row.probably_regressed);
        if let count @ 1.. = probable.count() {
            parts.push(format!("{count} PROBABLY REGRESSED"));
        }
        if !self.has_result() {
            parts.push("nothing was measured".to_owned());
        }
        let partial = if self.partial { " (partial)" } else { "" };
        let lead = if self.is_no_gate {
            "Compared".to_owned()
        } else {
            format!("{:?}", self.verdict)
        };
        format!("{lead}{partial}: {}", parts.join(", "))
    }

    /// How many benchmarks were not timed, and why. It holds no text of the user's.
    pub fn skipped(&self) -> Option<String> {
        let count = |why| {
            self.benchmarks
                .iter()
                .filter(|row| row.skipped == Some(why))
                .count()
        };
        let (same, unreached) = (count(Skipped::SameBuild), count(Skipped::Unreached));
        let why = match (same, unreached) {
            (0, 0) => return None,
            (_, 0) => "the builds are the same".to_owned(),
            (0, _) => "no change is within reach".to_owned(),
            _ => format!(
                "the builds are the same for {same}, and no change is within reach for {unreached}"
            ),
        };
        let names = self
            .benchmarks
            .iter()
            .map(|row| (&row.benchmark, &row.variant));
        let all = text::count(names.collect::<HashSet<_>>().len(), "benchmark");
        Some(format!(
            "Skipped {} of {all}, since {why}. --time-all times every one.",
            same + unreached
        ))
    }

    /// The culprits, worst first, each with its rows in words.
    pub fn blamed(&self) -> Vec<Blamed<'_, String>> {
        Blamed::group(
            self.benchmarks
                .iter()
                .map(|row| (row.with_change(), &row.explanation)),
        )
    }

    pub fn has_result(&self) -> bool {
        self.benchmarks.iter().any(Row::has_result)
    }

    /// `1a2b3c4 Subject`, for the base and for head.
    pub fn sides(&self) -> Pair<String> {
        let mut sides = Pair::new(&self.base, &self.head)
            .map(|side| format!("{} {}", text::short(&side.commit), side.subject));
        if self.uncommitted {
            sides.new.insert_str(0, "the working tree, on ");
        }
        sides
    }
}

impl Row {
    pub const HEADINGS: [&str; 7] = [
        "Verdict",
        "Benchmark",
        "Base",
        "Head",
        "Change",
        "95% interval",
        "Pairs",
    ];

    /// Whether it ran at head, or proved to do the same as at the base.
    pub fn has_result(&self) -> bool {
        self.head.is_some() || self.ratio.is_some() || self.pairs > 0
    }

    /// The benchmark, with its variant, and with its metric unless that is the time.
    pub fn name(&self) -> String {
        let variant = self
            .variant
            .as_ref()
            .map_or(String::new(), |name| format!(" [{name}]"));
        let metric = if self.metric == crate::TIME {
            String::new()
        } else {
            format!(" ({})", self.metric)
        };
        format!("{}{variant}{metric}", self.benchmark)
    }

    /// `app/suite/parse (+8.2%)`.
    pub fn with_change(&self) -> String {
        let change = self.ratio.map_or("from zero".to_owned(), text::ratio);
        format!("{} ({change})", self.name())
    }

    /// A cell for each of [`Row::HEADINGS`].
    pub fn cells(&self) -> [String; 7] {
        let value = |value: Option<f64>| {
            value.map_or(String::new(), |value| text::quantity(value, &self.unit))
        };
        let values = Pair::new(self.base, self.head);
        let both = values.transpose();
        let Pair { old, new } = both.map_or(values.map(value), |both| text::pair(both, &self.unit));
        let exact = both.filter(|_| self.interval.is_none());
        [
            word(self.verdict),
            self.name(),
            old,
            new,
            self.ratio
                .map_or(String::new(), |ratio| match self.skipped {
                    _ if self.pairs > 0 => text::size(Some(ratio), exact, &self.unit),
                    Some(Skipped::Unreached) => "not reached".to_owned(),
                    _ => "same build".to_owned(),
                }),
            self.interval
                .filter(|_| self.pairs > 0)
                .map_or(String::new(), text::interval),
            if self.pairs > 0 {
                self.pairs.to_string()
            } else {
                String::new()
            },
        ]
    }
}

impl SideFailure {
    /// `head, app/suite: build failed`.
    pub fn title(&self) -> String {
        let target = self
            .target
            .as_ref()
            .map_or(String::new(), |target| format!(", {target}"));
        format!("{}{target}: {} failed", word(self.side), self.stage)
    }
}
