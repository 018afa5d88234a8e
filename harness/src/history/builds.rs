//! What is known of each build: the benchmarks that it lists, and those that have a
//! result or have failed.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use model::record::{Entries, Failure};
use model::{BenchmarkId, Fingerprint};
use serde::{Deserialize, Serialize};

use super::History;
use crate::project::selection::Selection;

/// A fingerprint's place among those of one history.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct BuildNumber(u32);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct BuildState {
    /// A commit that is built again with a newer compiler or newer dependencies gets
    /// another fingerprint. The two count as one build, which is what joins old results
    /// to new ones.
    joined_to: Option<BuildNumber>,
    /// Its place among the history's listings.
    listing: Option<usize>,
    /// How many metrics each benchmark has a result for, by the benchmark's place in
    /// the history.
    pub measured: HashMap<u32, u32>,
    pub failures: BTreeMap<BenchmarkId, Failure>,
    /// Failures that have been seen only once, and so may be chance or the machine's.
    doubtful: BTreeSet<BenchmarkId>,
}

/// One build, under any of its fingerprints.
#[derive(Clone, Copy)]
pub(crate) struct Known<'a> {
    history: &'a History,
    state: &'a BuildState,
    pub number: BuildNumber,
}

impl History {
    pub(super) fn number(&mut self, fingerprint: &Fingerprint) -> BuildNumber {
        let known = self.builds.get_index_of(fingerprint);
        let place = known.unwrap_or_else(|| {
            self.builds
                .insert_full(fingerprint.to_owned(), BuildState::default())
                .0
        });
        BuildNumber(place as u32)
    }

    pub(crate) fn known(&self, mut number: BuildNumber) -> Known<'_> {
        while let Some(next) = self.builds[number.0 as usize].joined_to {
            number = next;
        }
        Known {
            history: self,
            state: &self.builds[number.0 as usize],
            number,
        }
    }

    pub(crate) fn build(&self, fingerprint: &Fingerprint) -> Option<Known<'_>> {
        Some(self.known(BuildNumber(self.builds.get_index_of(fingerprint)? as u32)))
    }

    pub(super) fn state_mut(&mut self, number: BuildNumber) -> &mut BuildState {
        let place = self.known(number).number.0 as usize;
        &mut self.builds[place]
    }

    pub(super) fn join(&mut self, kept: BuildNumber, other: BuildNumber) {
        let [kept, other] = [kept, other].map(|build| self.known(build).number);
        if kept != other {
            let entries = self.known(other).entries().clone();
            let joined = BuildState {
                joined_to: Some(kept),
                ..BuildState::default()
            };
            let later = std::mem::replace(self.state_mut(other), joined);
            self.state_mut(kept).measured.extend(later.measured);

            self.learn(kept, entries, later.failures);
        }
    }

    /// Adds what a later visit listed, and saw fail.
    pub(super) fn learn(
        &mut self,
        build: BuildNumber,
        later: Entries,
        failed: BTreeMap<BenchmarkId, Failure>,
    ) {
        let mut failures = std::mem::take(&mut self.state_mut(build).failures);
        let mut entries = self.known(build).entries().clone();
        for (entry, benchmarks) in later {
            let known = entries.entry(entry).or_default();
            if !benchmarks.is_empty() {
                // An entry that failed outright may prove to hold other ids when it is
                // retried.
                known
                    .iter()
                    .filter(|id| !benchmarks.contains(id))
                    .for_each(|gone| _ = failures.remove(gone));
                *known = benchmarks;
            }
        }
        for (benchmark, failure) in failed {
            let doubtful = &mut self.state_mut(build).doubtful;
            if !doubtful.remove(&benchmark) && !failures.contains_key(&benchmark) {
                doubtful.insert(benchmark.clone());
            }
            failures.insert(benchmark, failure);
        }
        failures.retain(|benchmark, _| self.known(build).metrics(benchmark) == 0);
        let listing = Some(self.listings.insert_full(entries).0);
        let state = self.state_mut(build);
        (state.listing, state.failures) = (listing, failures);
    }
}

impl<'a> Known<'a> {
    pub(crate) fn entries(self) -> &'a Entries {
        const NONE: &Entries = &Entries::new();
        self.state
            .listing
            .map_or(NONE, |place| &self.history.listings[place])
    }

    /// By benchmark.
    pub(crate) fn failures(self) -> &'a BTreeMap<BenchmarkId, Failure> {
        &self.state.failures
    }

    /// How many metrics of the benchmark have a result.
    pub(crate) fn metrics(self, benchmark: &str) -> usize {
        let place = self.history.results.get_index_of(benchmark);
        place
            .and_then(|place| self.state.measured.get(&(place as u32)))
            .map_or(0, |&count| count as usize)
    }

    /// The same for a benchmark, or the most among those of an entry.
    pub(crate) fn metrics_in(self, id: &BenchmarkId) -> usize {
        let own = self.metrics(id);
        let held = self
            .entries()
            .get(id)
            .filter(|_| own == 0)
            .into_iter()
            .flatten();
        held.map(|id| self.metrics(id)).max().unwrap_or(own)
    }

    /// With `retry`, a failure is no answer.
    pub(crate) fn lacks(self, benchmark: &str, retry: bool) -> bool {
        self.metrics(benchmark) == 0
            && (retry
                || !self.state.failures.contains_key(benchmark)
                || self.state.doubtful.contains(benchmark))
    }

    /// Whether some selected benchmark of the entry still needs an answer.
    pub(crate) fn lacks_entry(self, entry: &str, selection: &Selection, retry: bool) -> bool {
        self.lacks_among(
            entry,
            self.entries().get(entry).map_or(&[], Vec::as_slice),
            selection,
            retry,
        )
    }

    pub(crate) fn lacks_any(self, selection: &Selection, retry: bool) -> bool {
        // Where its own record is lost, it is known only as the reference of others.
        self.state.listing.is_none()
            // A set-up that fails may list nothing and end well. A confirmation lists nothing too.
            || self.entries().is_empty() && (retry || !self.state.measured.is_empty())
            || self
                .entries()
                .iter()
                .any(|(entry, benchmarks)| self.lacks_among(entry, benchmarks, selection, retry))
    }

    fn lacks_among(
        self,
        entry: &str,
        benchmarks: &[BenchmarkId],
        selection: &Selection,
        retry: bool,
    ) -> bool {
        match benchmarks {
            [] => selection.may_have_entry(entry),
            _ => benchmarks
                .iter()
                .any(|id| self.lacks(id, retry) && selection.has_benchmark(id)),
        }
    }
}
