//! What failed at a commit, and which failures are one and the same.

use foldhash::{HashMap, HashMapExt, HashSet};
use serde::Serialize;

use crate::Report;

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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

impl Failure {
    /// What failed: a benchmark, a target, or all of them.
    pub fn scope(&self) -> &str {
        self.benchmark
            .as_deref()
            .or(self.target.as_deref())
            .unwrap_or("all benchmarks")
    }

    pub fn cause(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// What tells it from others. Many compiler errors share their first line, so all of the
    /// first one counts, but for its line numbers.
    fn signature(&self) -> String {
        if self.stage != "build" {
            return self.cause().to_owned();
        }
        let first = self.message.split("\n\n").next().unwrap_or_default();
        let is_telling = |c: &char| !c.is_ascii_digit() && !c.is_whitespace();
        let details = first[self.cause().len().min(first.len())..].chars();
        self.cause()
            .chars()
            .chain(details.filter(is_telling))
            .collect()
    }
}

/// Each failed commit's place among those that its testbed has tried.
pub struct Tried<'a>(HashMap<(&'a str, &'a str), usize>);

impl<'a> Tried<'a> {
    pub fn of(report: &'a Report) -> Self {
        let mut tried = HashMap::<&str, HashSet<&str>>::new();
        for failure in &report.failures {
            tried
                .entry(&failure.testbed)
                .or_default()
                .insert(&failure.commit);
        }
        for series in &report.series {
            if let Some(commits) = tried.get_mut(&*series.testbed) {
                commits.extend(series.points.iter().map(|point| &*point.commit));
            }
        }
        let places = tried.iter().flat_map(|(&testbed, commits)| {
            let all = report.commits.iter().map(|one| &*one.commit);
            let own = all.filter(|commit| commits.contains(commit));
            own.map(move |commit| (testbed, commit)).zip(0..)
        });
        Self(places.collect())
    }

    /// Joins the failures that have one cause and last over neighbouring commits. `all` has
    /// each testbed's oldest first.
    pub fn lasting(&self, all: impl Iterator<Item = &'a Failure>) -> Vec<Vec<&'a Failure>> {
        let (mut groups, mut newest) = (Vec::<Vec<_>>::new(), HashMap::new());
        for failure in all {
            let place = self.0.get(&(&*failure.testbed, &*failure.commit));
            let here = place.copied().unwrap_or_default();
            let key = (&failure.stage, &failure.testbed, failure.signature());
            let (group, last) = newest.entry(key).or_insert((groups.len(), here));
            if here.abs_diff(std::mem::replace(last, here)) > 1 {
                *group = groups.len();
            }
            groups.resize_with(groups.len().max(*group + 1), Vec::new);
            groups[*group].push(failure);
        }
        groups
    }
}
