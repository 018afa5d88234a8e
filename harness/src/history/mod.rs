//! What one testbed's visits add up to: the state of each commit and of each build.

use std::collections::{BTreeMap, HashMap};

use benchtrail_reports::TIME;

use crate::analysis::log_ratio;
use crate::record::{Entries, Failure, Measurement, Visit};
use crate::selection::Selection;

#[derive(Default)]
pub(crate) struct History {
    commits: HashMap<String, CommitState>,
    builds: HashMap<String, BuildState>,
    /// A commit that is built again with a newer compiler or newer dependencies gets another
    /// fingerprint. The two count as one build, which is what joins old results to new ones.
    aliases: HashMap<String, String>,
    /// By benchmark, oldest first.
    pub measurements: BTreeMap<String, Vec<Measured>>,
}

#[derive(Default)]
pub(crate) struct CommitState {
    pub failure: Option<Failure>,
    pub targets: BTreeMap<String, TargetState>,
}

#[derive(Default)]
pub(crate) enum TargetState {
    #[default]
    Untried,
    Failed(Failure),
    /// With this fingerprint.
    Built(String),
}

#[derive(Default)]
pub(crate) struct BuildState {
    pub entries: Entries,
    /// The benchmarks that have a result, and how many metrics each has.
    pub measured: HashMap<String, usize>,
    pub failures: BTreeMap<String, Failure>,
    /// It has been a reference, or departed from its own and so was to be the next.
    pub is_anchor: bool,
}

pub(crate) struct Measured {
    pub measurement: Measurement,
    pub rustc: String,
    pub cpu: String,
}

/// The `package/target` that an id starts with.
pub(crate) fn target_of(id: &str) -> &str {
    id.match_indices('/').nth(1).map_or(id, |(slash, _)| &id[..slash])
}

/// Whether the build's time is surely more than 5% from its reference's.
pub(crate) fn departs(measurement: &Measurement) -> bool {
    let times = measurement.samples.iter().find(|samples| samples.metric.name == TIME);
    let ratio = times.and_then(|times| log_ratio(&times.values, &times.reference_values));
    ratio.is_some_and(|ratio| ratio.value.abs() - ratio.margin() > 0.05)
}

impl History {
    pub(crate) fn add(&mut self, visit: Visit) {
        let failure_of = |target: Option<&String>| {
            visit
                .failures
                .iter()
                .find(|failure| failure.target.as_ref() == target && failure.benchmark.is_none())
                .cloned()
        };
        let mut commit = self.commits.remove(&visit.commit).unwrap_or_default();
        // A later fault never takes away what an earlier visit achieved.
        commit.failure = failure_of(None).filter(|_| commit.targets.is_empty());
        for target in visit.targets {
            let state = commit.targets.entry(target.name.clone()).or_default();
            match (&*state, target.build, failure_of(Some(&target.name))) {
                (_, Some(build), _) => {
                    if let TargetState::Built(earlier) = state {
                        self.join(earlier, &build);
                    }
                    let failures =
                        visit.failures.iter().filter(|failure| failure.target.as_ref() == Some(&target.name));
                    let failures =
                        failures.filter_map(|failure| Some((failure.benchmark.clone()?, failure.clone())));
                    let learned = BuildState {
                        entries: target.entries,
                        failures: failures.collect(),
                        ..BuildState::default()
                    };
                    self.build_mut(&build).absorb(learned);
                    *state = TargetState::Built(build);
                }
                (TargetState::Built(_), None, _) | (_, None, None) => {}
                (_, None, Some(failure)) => *state = TargetState::Failed(failure),
            }
        }
        self.commits.insert(visit.commit, commit);

        for measurement in visit.measurements {
            let build = self.build_mut(&measurement.build);
            build.measured.insert(measurement.benchmark.clone(), measurement.samples.len());
            build.failures.remove(&measurement.benchmark);
            build.is_anchor |= departs(&measurement);
            if let Some(reference) = &measurement.reference {
                self.build_mut(reference).is_anchor = true;
            }
            let series = self.measurements.entry(measurement.benchmark.clone()).or_default();
            series.push(Measured { measurement, rustc: visit.rustc.clone(), cpu: visit.cpu.clone() });
        }
    }

    fn join(&mut self, kept: &str, other: &str) {
        let [kept, other] = [kept, other].map(|build| self.canonical(build).to_owned());
        if kept != other {
            let state = self.builds.remove(&other).unwrap_or_default();
            self.build_mut(&kept).absorb(state);
            self.aliases.insert(other, kept);
        }
    }

    /// The one fingerprint that stands for all builds of the same commit and target.
    pub(crate) fn canonical<'a>(&'a self, mut build: &'a str) -> &'a str {
        while let Some(next) = self.aliases.get(build) {
            build = next;
        }
        build
    }

    fn build_mut(&mut self, build: &str) -> &mut BuildState {
        self.builds.entry(self.canonical(build).to_owned()).or_default()
    }

    pub(crate) fn build(&self, build: &str) -> Option<&BuildState> {
        self.builds.get(self.canonical(build))
    }

    pub(crate) fn commit(&self, commit: &str) -> Option<&CommitState> {
        self.commits.get(commit)
    }

    pub(crate) fn commits(&self) -> impl Iterator<Item = &str> {
        self.commits.keys().map(String::as_str)
    }

    /// The build that holds `id` at `commit`. It takes a benchmark's id or a target's name.
    pub(crate) fn build_at(&self, commit: &str, id: &str) -> Option<&BuildState> {
        match self.commit(commit)?.targets.get(target_of(id))? {
            TargetState::Built(build) => self.build(build),
            _ => None,
        }
    }

    /// Whether the commit needs no visit. With `retry`, a failure is no answer.
    pub(crate) fn is_complete(&self, commit: &str, selection: &Selection, retry: bool) -> bool {
        let Some(commit) = self.commit(commit) else { return false };
        if commit.failure.is_some() {
            return !retry;
        }
        commit.targets.iter().filter(|(name, _)| selection.has_target(name)).all(|(_, target)| match target {
            TargetState::Untried => false,
            TargetState::Failed(_) => !retry,
            TargetState::Built(build) => self.build(build).is_some_and(|build| {
                build.entries.keys().all(|entry| !build.lacks_entry(entry, selection, retry))
            }),
        })
    }
}

impl BuildState {
    fn absorb(&mut self, later: Self) {
        for (entry, benchmarks) in later.entries {
            let known = self.entries.entry(entry).or_default();
            if !benchmarks.is_empty() {
                // An entry that failed outright may prove to hold other ids when it is retried.
                for gone in known.iter().filter(|id| !benchmarks.contains(id)) {
                    self.failures.remove(gone);
                }
                *known = benchmarks;
            }
        }
        self.measured.extend(later.measured);
        self.failures.extend(later.failures);
        self.failures.retain(|benchmark, _| !self.measured.contains_key(benchmark));
        self.is_anchor |= later.is_anchor;
    }

    /// Whether some selected benchmark of the entry still needs an answer.
    pub(crate) fn lacks_entry(&self, entry: &str, selection: &Selection, retry: bool) -> bool {
        match self.entries.get(entry).filter(|benchmarks| !benchmarks.is_empty()) {
            Some(benchmarks) => {
                benchmarks.iter().any(|id| selection.has_benchmark(id) && self.lacks(id, retry))
            }
            None => selection.may_have_entry(entry),
        }
    }

    pub(crate) fn lacks(&self, benchmark: &str, retry: bool) -> bool {
        !self.measured.contains_key(benchmark) && (retry || !self.failures.contains_key(benchmark))
    }
}
