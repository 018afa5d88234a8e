//! A change in a series, and what is known of its cause.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Blamed, Commit, Explanation, Note, Pair, Profile, Report, Series, text};

#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Change {
    /// The first commit after a step, or the first of a drift.
    pub commit: String,
    /// The last measured commit before it.
    pub previous: String,
    /// The number of commits between those two. Any of them may be the cause.
    pub unmeasured: usize,
    pub kind: ChangeKind,
    /// A drift's last commit.
    pub until: Option<String>,
    /// New over old. It is absent where the old value is zero.
    pub ratio: Option<f64>,
    /// The ratio's 95% interval. It is absent for an exact metric.
    pub interval: Option<[f64; 2]>,
    pub from: f64,
    pub to: f64,
    /// It is exact, or the gate found it between the two commits.
    pub confirmed: bool,
    /// It is of a measured series, and the gate has not confirmed it.
    #[serde(skip)]
    pub is_provisional: bool,
    /// The commit by which it was undone. Without one, it is still in force.
    pub recovered_at: Option<String>,
    /// What is left of its ratio, where later changes took back a part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remaining: Option<f64>,
    pub labels: Vec<Label>,
    /// Why it was accepted.
    pub accepted: Option<String>,
    /// What the code alone did, where the benchmark was redefined or the layout had a part. It is 1
    /// where the code had none.
    pub code_ratio: Option<f64>,
    /// Where `commit` is a merge, the place in its branch that has the change.
    pub in_branch: Option<Place>,
    pub instructions: Option<Instructions>,
    #[serde(flatten)]
    pub explanation: Explanation,
    /// Only the pages have it.
    #[serde(skip)]
    pub profile: Option<Arc<Profile>>,
    /// The first changed functions, data and files that the benchmark reaches.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reaches: Vec<String>,
    /// Sentences on what else is known.
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub notes: Vec<Note>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    #[default]
    Step,
    Drift,
}

/// What changed together with the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Label {
    Redefined,
    Layout,
    Toolchain,
    Dependencies,
    Machine,
    Accepted,
}

/// A commit, with the range before it that could not be narrowed.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Place {
    #[serde(flatten)]
    pub commit: Commit,
    pub previous: String,
    pub unmeasured: usize,
}

/// The instructions of one iteration, before and after. This is also a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Instructions {
    pub from: f64,
    pub to: f64,
    /// Those that gained or lost the most, largest first.
    pub functions: Vec<Function>,
}

/// A function's own instructions, with those of what was inlined into it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Function {
    pub name: String,
    pub from: f64,
    pub to: f64,
}

/// What differs between two commits that have a step between them.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Cause {
    pub commit: String,
    pub previous: String,
    pub unmeasured: usize,
    /// The benchmarks that moved.
    pub benchmarks: Vec<String>,
    pub files: Vec<String>,
    /// Such as `serde 1.0.1 to 1.0.2`.
    pub dependencies: Vec<String>,
}

impl Change {
    pub fn values(&self) -> Pair<f64> {
        Pair::new(self.from, self.to)
    }

    /// The ratio's interval, or the ratio as both ends where it has none.
    pub fn bounds(&self) -> Option<[f64; 2]> {
        self.interval.or(self.ratio.map(|ratio| [ratio; 2]))
    }

    /// Whether an edit to the benchmark, or the layout, accounts for all of it.
    pub fn code_has_no_part(&self) -> bool {
        self.code_ratio == Some(1.0)
    }

    /// Names what had a part in it besides the code.
    pub fn other_cause(&self) -> &'static str {
        match self.labels.contains(&Label::Redefined) || !self.labels.contains(&Label::Layout) {
            true => "redefined",
            false => "code layout",
        }
    }

    /// How far the code moved it, for sorting. From or to zero is furthest.
    pub fn magnitude(&self) -> f64 {
        self.code_ratio
            .or(self.ratio)
            .filter(|&ratio| ratio > 0.0)
            .map_or(f64::MAX, |ratio| ratio.ln().abs())
    }

    /// The same for what is left of it.
    pub fn magnitude_now(&self) -> f64 {
        self.remaining
            .map_or(self.magnitude(), |ratio| ratio.ln().abs())
    }

    /// A drift's last commit, or a step's only one.
    pub fn last_commit(&self) -> &str {
        self.until.as_ref().unwrap_or(&self.commit)
    }

    pub fn has_risen(&self) -> bool {
        self.code_ratio
            .map_or(self.to >= self.from, |ratio| ratio >= 1.0)
    }

    /// What is known of the work that changed.
    pub fn work(&self) -> Vec<String> {
        self.explanation
            .lines(self.instructions.as_ref(), self.has_risen())
    }

    pub fn label(&mut self, label: Label) {
        if let Err(place) = self.labels.binary_search(&label) {
            self.labels.insert(place, label);
        }
    }
}

/// One benchmark's changes at one place. The first is its time, or else its main metric
/// that moved.
pub type Moved<'a> = Vec<(&'a Series, &'a Change)>;

impl Report {
    pub fn changes(&self) -> impl Iterator<Item = (&Series, &Change)> {
        self.series
            .iter()
            .flat_map(|series| series.changes.iter().map(move |change| (series, change)))
    }

    /// Each cause, oldest first, with the benchmarks that it moved, furthest first.
    pub fn steps_by_cause(&self) -> Vec<(&Cause, Vec<Moved<'_>>)> {
        let mut steps = HashMap::<_, Vec<_>>::new();
        for (series, step) in self
            .changes()
            .filter(|(_, change)| change.kind == ChangeKind::Step)
        {
            steps
                .entry((&step.previous, &step.commit))
                .or_default()
                .push((series, step));
        }
        let causes = self.causes.iter();
        causes
            .filter_map(|cause| {
                Some((
                    cause,
                    by_benchmark(steps.remove(&(&cause.previous, &cause.commit))?),
                ))
            })
            .collect()
    }

    /// Those of main metrics.
    pub fn drifts(&self) -> impl Iterator<Item = (&Series, &Change)> {
        self.changes()
            .filter(|(series, change)| change.kind == ChangeKind::Drift && !series.is_detail())
    }
}

/// The culprits of one cause's steps, each with its benchmarks in words.
pub fn blamed<'a>(all: &[Moved<'a>]) -> Vec<Blamed<'a, String>> {
    Blamed::group(all.iter().map(|moved| {
        let (series, step) = moved[0];
        (text::moved(series, step), &step.explanation)
    }))
}

/// How much one commit's steps still do to all their benchmarks, for sorting.
pub fn harm(all: &[Moved]) -> f64 {
    /// A step from or to zero counts as this log ratio.
    const LARGEST: f64 = 100.0;
    all.iter()
        .map(|moved| moved[0].1.magnitude_now().min(LARGEST))
        .sum()
}

fn by_benchmark(steps: Moved) -> Vec<Moved> {
    let same =
        steps.chunk_by(|(a, _), (b, _)| (&a.benchmark, &a.testbed) == (&b.benchmark, &b.testbed));
    let mut all: Vec<_> = same.map(<[_]>::to_vec).collect();
    all.iter_mut()
        .for_each(|moved| moved.sort_by_key(|(series, _)| series.is_detail()));
    all.sort_by(|a, b| b[0].1.magnitude().total_cmp(&a[0].1.magnitude()));
    all
}
