//! What one testbed's visits add up to: the state of each commit and of each build.

mod measured;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use self::measured::Shared;
pub(crate) use self::measured::{Measured, Side, Summary, departs};
use crate::config::Command;
use crate::record::{Entries, Failure, Inquiry, Visit, target_of};
use crate::selection::Selection;

#[derive(Default)]
pub(crate) struct History {
    commits: HashMap<String, CommitState>,
    builds: HashMap<String, BuildState>,
    /// A commit that is built again with a newer compiler or newer dependencies gets another
    /// fingerprint. The two count as one build, which is what joins old results to new ones.
    aliases: HashMap<String, String>,
    /// By benchmark, oldest first.
    pub measurements: BTreeMap<Rc<str>, Vec<Measured>>,
    /// Benchmarks that some commit has in another target than their id says.
    moved: HashSet<String>,
    shared: Shared,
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
    pub entries: Rc<Entries>,
    /// The benchmarks that have a result, and how many metrics each has.
    pub measured: HashMap<Rc<str>, usize>,
    pub failures: BTreeMap<String, Failure>,
    /// It has been a reference, or departed from its own and so was to be the next.
    pub is_anchor: bool,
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
            let ids = target.entries.values().flatten();
            self.moved.extend(ids.filter(|id| target_of(id) != target.name).cloned());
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
                        entries: self.shared.entries(target.entries),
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

        let [rustc, cpu] = [visit.rustc, visit.cpu].map(|text| self.shared.text(&text));
        for measurement in visit.measurements {
            let benchmark = self.shared.text(&measurement.benchmark);
            let measured = self.shared.measured(measurement, rustc.clone(), cpu.clone());
            let build = self.build_mut(&measured.build);
            build.measured.insert(benchmark.clone(), measured.summaries.len());
            build.failures.remove(&*benchmark);
            // An inquiry's pair is two neighbours, and says nothing of which one serves as a reference.
            if let Some(reference) = measured.reference.as_ref().filter(|_| measured.inquiry.is_none()) {
                build.is_anchor |= measured.departs();
                self.build_mut(reference).is_anchor = true;
            }
            self.measurements.entry(benchmark).or_default().push(measured);
        }
    }

    /// Makes these benchmarks count as unmeasured in each build that has no measurement that suffices.
    pub(crate) fn reopen(&mut self, is_meant: impl Fn(&str) -> bool, suffices: impl Fn(&Measured) -> bool) {
        let mut lacking = Vec::new();
        for (benchmark, all) in self.measurements.iter().filter(|(benchmark, _)| is_meant(benchmark)) {
            let done = all.iter().filter(|one| suffices(one));
            let done: HashSet<_> = done.map(|one| self.canonical(&one.build)).collect();
            let others = all.iter().filter(|one| !done.contains(self.canonical(&one.build)));
            lacking.extend(others.map(|one| (one.build.clone(), benchmark.clone())));
        }
        for (build, benchmark) in lacking {
            self.build_mut(&build).measured.remove(&benchmark);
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
        self.build(self.fingerprint_at(commit, id)?)
    }

    pub(crate) fn fingerprint_at(&self, commit: &str, id: &str) -> Option<&str> {
        let targets = &self.commit(commit)?.targets;
        let has_it = |build: &&str| self.build(build).is_some_and(|build| build.measured.contains_key(id));
        let elsewhere =
            targets.values().take_while(|_| self.has_moved(id)).filter_map(TargetState::build).find(has_it);
        elsewhere.or(targets.get(target_of(id)).and_then(TargetState::build))
    }

    pub(crate) fn has_moved(&self, id: &str) -> bool {
        self.moved.contains(id)
    }

    /// What was found when a benchmark was last measured between these two commits to confirm a change.
    pub(crate) fn inquiry(&self, benchmark: &str, commits: [&String; 2]) -> Option<&Inquiry> {
        let [old, new] = commits.map(|commit| self.build_at(commit, benchmark));
        let is = |build: &str, state: Option<&BuildState>| {
            self.build(build).zip(state).is_some_and(|(a, b)| std::ptr::eq(a, b))
        };
        self.measurements.get(benchmark)?.iter().rev().find_map(|one| {
            let inquiry = one.inquiry.as_deref()?;
            (is(&one.build, new) && is(one.reference.as_ref()?, old)).then_some(inquiry)
        })
    }

    /// Whether the commit needs no visit. With `retry`, a failure is no answer.
    pub(crate) fn is_complete(&self, commit: &str, selection: &Selection, retry: bool) -> bool {
        let Some(commit) = self.commit(commit) else { return false };
        if commit.failure.is_some() {
            return !retry;
        }
        // Commands come from today's config.
        let names = commit.targets.keys().filter(|name| !Command::is_target(name)).chain(&selection.commands);
        let mut states = names.filter(|name| selection.has_target(name)).map(|name| commit.targets.get(name));
        states.all(|target| match target.unwrap_or(&TargetState::Untried) {
            TargetState::Untried => false,
            TargetState::Failed(_) => !retry,
            TargetState::Built(build) => self.build(build).is_some_and(|build| {
                build.entries.keys().all(|entry| !build.lacks_entry(entry, selection, retry))
            }),
        })
    }
}

impl TargetState {
    pub(crate) fn build(&self) -> Option<&str> {
        if let Self::Built(build) = self { Some(build) } else { None }
    }
}

impl BuildState {
    fn absorb(&mut self, later: Self) {
        if self.entries.is_empty() {
            self.entries = later.entries.clone();
        }
        for (entry, benchmarks) in later.entries.iter() {
            if self.entries.get(entry).is_some_and(|known| known == benchmarks || benchmarks.is_empty()) {
                continue;
            }
            let known = Rc::make_mut(&mut self.entries).entry(entry.clone()).or_default();
            // An entry that failed outright may prove to hold other ids when it is retried.
            for gone in known.iter().filter(|id| !benchmarks.contains(id)) {
                self.failures.remove(gone);
            }
            known.clone_from(benchmarks);
        }
        self.measured.extend(later.measured);
        self.failures.extend(later.failures);
        self.failures.retain(|benchmark, _| !self.measured.contains_key(benchmark.as_str()));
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
