//! What one testbed's visits add up to: the state of each commit and of each build, and
//! each benchmark's results.

pub(crate) mod analysis;
mod builds;
pub(crate) mod import;
mod load;
mod masking;
mod measured;
pub(crate) mod store;
pub(crate) mod sync;
mod versions;

use std::collections::BTreeMap;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};
use model::{Pair, TIME};
use serde::{Deserialize, Serialize};

use self::builds::BuildState;
pub(crate) use self::builds::{BuildNumber, Known};
#[cfg(test)]
pub(crate) use self::load::load_keeping;
pub(crate) use self::load::{Histories, forget_sum, load};
pub(crate) use self::masking::Masked;
pub(crate) use self::measured::{Conditions, Measured, Results, Summary};
pub(crate) use self::versions::Versions;
use model::record::{
    Confirmation, Entries, Failure, Measurement, Metric, Stage, Target, Visit, target_of,
};
use model::{BenchmarkId, CommitId, Fingerprint};
use process::may_pass;
use statistics::Estimate;

use crate::project::config::Command;
use crate::project::selection::Selection;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct History {
    commits: HashMap<CommitId, CommitState>,
    /// By fingerprint.
    builds: IndexMap<Fingerprint, BuildState, RandomState>,
    /// By benchmark.
    results: IndexMap<BenchmarkId, Results, RandomState>,
    listings: IndexSet<Entries, RandomState>,
    conditions: IndexSet<Conditions, RandomState>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct CommitState {
    /// How many commits were stored before it.
    pub turn: usize,
    pub failure: Option<Failure>,
    pub targets: BTreeMap<String, TargetState>,
    /// How often each target has failed to build or to list, or the whole commit under `None`.
    failed_tries: BTreeMap<Option<String>, u32>,
}

impl CommitState {
    /// Whether another try would be wasted. Only the compiler's complaint about a line of code
    /// is surely the commit's. Anything else may be chance, or that machine's.
    fn has_failed_for_good(&self, failure: &Failure) -> bool {
        let mut lines = failure.message.lines();
        let names_a_line = lines
            .nth(1)
            .is_some_and(|line| line.trim_start().starts_with("--> "));
        let tries = self.failed_tries.get(&failure.target);
        failure.stage == Stage::Build && names_a_line
            || tries > Some(&1) && !may_pass(&failure.message)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) enum TargetState {
    #[default]
    Untried,
    Failed(Box<Failure>),
    Built(BuildNumber),
}

impl History {
    pub(crate) fn add(
        &mut self,
        Visit {
            commit,
            rustc,
            cpu,
            targets,
            measurements,
            failures,
        }: Visit,
    ) {
        let mut by_target = HashMap::<_, Vec<Failure>>::default();
        failures
            .into_iter()
            .for_each(|one| by_target.entry(one.target.clone()).or_default().push(one));
        let mut state = self.commits.remove(&commit).unwrap_or_else(|| CommitState {
            turn: self.commits.len(),
            ..CommitState::default()
        });
        for failure in by_target.values().flatten() {
            if failure.benchmark.is_none() {
                *state
                    .failed_tries
                    .entry(failure.target.clone())
                    .or_default() += 1;
            }
        }
        // A later fault never takes away what an earlier visit achieved.
        let whole = by_target
            .remove(&None)
            .into_iter()
            .flatten()
            .find(|one| one.benchmark.is_none());
        state.failure = whole.filter(|_| state.targets.is_empty());
        for target in targets {
            let failures = by_target
                .remove(&Some(target.name.clone()))
                .unwrap_or_default();
            self.add_target(
                state.targets.entry(target.name.clone()).or_default(),
                target,
                failures,
            );
        }
        self.commits.insert(commit, state);

        let mut conditions = None::<usize>;
        for mut measurement in measurements {
            if measurement.is_carried() {
                self.add_carried(measurement);
                continue;
            } else if measurement.samples.is_empty() {
                self.add_explanation(measurement);
                continue;
            }
            let facts = std::mem::take(&mut measurement.facts);
            let same = conditions.filter(|&place| *self.conditions[place].facts == facts);
            let place = *conditions.insert(same.unwrap_or_else(|| {
                let (rustc, cpu) = (rustc.clone(), cpu.clone());
                self.conditions
                    .insert_full(Conditions {
                        rustc,
                        cpu,
                        facts: facts.into(),
                    })
                    .0
            }));
            self.add_measurement(measurement, place as u32);
        }
    }

    fn add_target(&mut self, state: &mut TargetState, target: Target, failures: Vec<Failure>) {
        for id in target
            .entries
            .values()
            .flatten()
            .filter(|id| target_of(id) != target.name)
        {
            self.results.entry(id.clone()).or_default().has_moved = true;
        }
        let Some(build) = target.build.map(|fingerprint| self.number(&fingerprint)) else {
            let failure = failures.into_iter().find(|one| one.benchmark.is_none());
            if let Some(failure) = failure.filter(|_| state.build().is_none()) {
                *state = TargetState::Failed(failure.into());
            }
            return;
        };
        if let Some(earlier) = state.build() {
            self.join(earlier, build);
        }
        let failures = failures
            .into_iter()
            .filter_map(|one| Some((one.benchmark.clone()?, one)));
        self.learn(build, target.entries, failures.collect());
        *state = TargetState::Built(build);
    }

    fn add_carried(&mut self, measurement: Measurement) {
        let Some(source) = measurement.reference else {
            return;
        };
        let [build, source] = [&measurement.build, &source].map(|one| self.number(one));
        let metrics = self.known(source).metrics(&measurement.benchmark) as u32;
        self.state_mut(build)
            .failures
            .remove(&measurement.benchmark);
        let entry = self.results.entry(measurement.benchmark);
        let place = entry.index() as u32;
        entry.or_default().carried.push((build, source));
        // It has none so far if the source's record was lost, and has been measured again.
        let known = self.state_mut(build).measured.entry(place).or_default();
        if *known == 0 {
            *known = metrics;
        }
    }

    /// It takes the place of the newest confirmation of the same builds.
    fn add_explanation(&mut self, measurement: Measurement) -> Option<()> {
        let builds = Pair::new(&measurement.reference?, &measurement.build)
            .map(|one| self.build(one).map(|known| known.number));
        let is_it = |(own, _): &(Pair<BuildNumber>, _)| {
            own.map(|one| Some(self.known(one).number)) == builds
        };
        let place =
            (self.results(&measurement.benchmark)?.confirmations.iter()).rposition(is_it)?;
        self.results[&measurement.benchmark].confirmations[place].1 = measurement.confirmation?;
        Some(())
    }

    fn add_measurement(&mut self, measurement: Measurement, conditions: u32) {
        let Measurement {
            benchmark,
            build,
            reference,
            sample_size,
            samples,
            confirmation,
            ..
        } = measurement;
        let (build, reference) = (
            self.number(&build),
            reference.map(|reference| self.number(&reference)),
        );
        self.state_mut(build).failures.remove(&benchmark);
        let entry = self.results.entry(benchmark);
        let (place, results) = (entry.index() as u32, entry.or_default());
        results.sample_size = sample_size;
        let confirmation = confirmation
            .zip(reference)
            .map(|(confirmation, reference)| {
                results
                    .confirmations
                    .push((Pair::new(reference, build), confirmation));
                results.confirmations.len() - 1
            });
        let mut metrics = 0;
        for samples in samples {
            let Some(measured) =
                Measured::new(&samples, (build, reference), conditions, confirmation)
            else {
                continue;
            };

            results.add(samples.metric, measured);
            metrics += 1;
        }
        self.state_mut(build).measured.insert(place, metrics);
    }

    /// Makes these benchmarks count as unmeasured in each build that has no result that
    /// suffices.
    pub(crate) fn reopen(
        &mut self,
        is_meant: impl Fn(&str) -> bool,
        suffices: impl Fn(&Metric, &Conditions) -> bool,
    ) {
        let mut lacking = Vec::new();
        for (place, (_, results)) in self
            .results
            .iter()
            .enumerate()
            .filter(|(_, (id, _))| is_meant(id))
        {
            let all = results
                .metrics
                .iter()
                .flat_map(|(metric, all)| all.iter().map(move |one| (metric, one)));
            let done = all
                .clone()
                .filter(|(metric, one)| suffices(metric, self.conditions(one)));
            let done: HashSet<_> = done.map(|(_, one)| self.known(one.build).number).collect();
            let others = all.filter(|(_, one)| !done.contains(&self.known(one.build).number));
            lacking.extend(others.map(|(_, one)| (one.build, place as u32)));
            let versions = self.versions(results);
            let carried = versions
                .carried()
                .filter(|&build| !done.contains(&versions.of(build)));
            lacking.extend(carried.map(|build| (build, place as u32)));
        }
        for (build, benchmark) in lacking {
            self.state_mut(build).measured.remove(&benchmark);
        }
    }

    /// Makes each result that was only carried over count as unmeasured.
    pub(crate) fn reopen_carried(&mut self) {
        for place in 0..self.results.len() {
            for build in Vec::from_iter(self.versions(&self.results[place]).carried()) {
                self.state_mut(build).measured.remove(&(place as u32));
            }
        }
    }

    /// Those that have a result, in order.
    pub(crate) fn benchmarks(&self) -> Vec<&BenchmarkId> {
        let measured = self
            .results
            .iter()
            .filter(|(_, results)| !results.metrics.is_empty());
        let mut ids: Vec<_> = measured.map(|(id, _)| id).collect();
        ids.sort_unstable();
        ids
    }

    pub(crate) fn results(&self, benchmark: &str) -> Option<&Results> {
        self.results.get(benchmark)
    }

    pub(crate) fn conditions(&self, measured: &Measured) -> &Conditions {
        &self.conditions[measured.conditions as usize]
    }

    pub(crate) fn all_conditions(&self) -> impl Iterator<Item = &Conditions> {
        self.conditions.iter()
    }

    pub(crate) fn commit(&self, commit: &str) -> Option<&CommitState> {
        self.commits.get(commit)
    }

    pub(crate) fn commits(&self) -> impl Iterator<Item = &CommitId> {
        self.commits.keys()
    }

    /// The build that holds `id` at `commit`. It takes a benchmark's id or a target's
    /// name.
    pub(crate) fn build_at(&self, commit: &str, id: &str) -> Option<Known<'_>> {
        let targets = &self.commit(commit)?.targets;
        let known = |state: &TargetState| Some(self.known(state.build()?));
        let has_moved = self.results(id).is_some_and(|results| results.has_moved);
        let elsewhere = targets
            .values()
            .take_while(|_| has_moved)
            .filter_map(known)
            .find(|build| build.metrics(id) > 0);
        elsewhere.or_else(|| known(targets.get(target_of(id))?))
    }

    /// What was found when the gate last compared a benchmark between these two commits.
    pub(crate) fn confirmation(
        &self,
        benchmark: &str,
        commits: Pair<&str>,
    ) -> Option<&Confirmation> {
        let mut newest_first = self.results(benchmark)?.confirmations.iter().rev();
        Some(
            &newest_first
                .find(|(builds, _)| self.are_at(*builds, benchmark, commits))?
                .1,
        )
    }

    /// The older commit's time in that comparison, and the ratio.
    pub(crate) fn confirmed_time(
        &self,
        benchmark: &str,
        commits: Pair<&str>,
    ) -> Option<(f64, Estimate)> {
        let (_, all) =
            (self.results(benchmark)?.metrics.iter()).find(|(metric, _)| metric.name == TIME)?;
        all.iter().rev().find_map(|one| {
            let reference = one.confirmation().and(one.reference)?;
            let is_it = self.are_at(Pair::new(reference.build, one.build), benchmark, commits);
            Some((reference.side.median, one.ratio.filter(|_| is_it)?))
        })
    }

    fn are_at(&self, builds: Pair<BuildNumber>, benchmark: &str, commits: Pair<&str>) -> bool {
        builds.map(|one| Some(self.known(one).number))
            == commits.map(|commit| Some(self.build_at(commit, benchmark)?.number))
    }

    /// Whether some selected target was built there, or failed.
    pub(crate) fn has_tried(&self, commit: &str, selection: &Selection) -> bool {
        let mut targets = self
            .commit(commit)
            .into_iter()
            .flat_map(|commit| &commit.targets);
        targets.any(|(name, state)| {
            !matches!(state, TargetState::Untried) && selection.has_target(name)
        })
    }

    /// Whether the commit needs no visit. With `retry`, a failure is no answer.
    pub(crate) fn is_complete(&self, commit: &str, selection: &Selection, retry: bool) -> bool {
        let Some(commit) = self.commit(commit) else {
            return false;
        };
        if let Some(failure) = &commit.failure {
            return !retry && commit.has_failed_for_good(failure);
        }
        // One that was left out has no state, and an option or a later release may run it.

        let lacks =
            |name: &String| selection.has_target(name) && !commit.targets.contains_key(name);
        let wanted = if retry {
            &selection.todays_targets
        } else {
            &selection.brought_in
        };
        if wanted.iter().any(lacks) {
            return false;
        }
        // Commands come from today's config.
        let names = commit
            .targets
            .keys()
            .filter(|name| !Command::is_target(name))
            .chain(&selection.commands);
        let mut states = names
            .filter(|name| selection.has_target(name))
            .map(|name| commit.targets.get(name));
        states.all(|target| match target.unwrap_or(&TargetState::Untried) {
            TargetState::Untried => false,
            TargetState::Failed(failure) => !retry && commit.has_failed_for_good(failure),
            &TargetState::Built(build) => !self.known(build).lacks_any(selection, retry),
        })
    }
}

impl TargetState {
    pub(crate) fn build(&self) -> Option<BuildNumber> {
        if let &Self::Built(build) = self {
            Some(build)
        } else {
            None
        }
    }
}
