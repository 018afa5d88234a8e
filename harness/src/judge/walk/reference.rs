//! Chooses the builds that a commit's benchmarks are paired with: its measured neighbours.

use std::collections::VecDeque;
use std::rc::Rc;

use anyhow::Result;
use model::record::Target;
use model::{BenchmarkId, CommitId, Pair};
use tracing::debug;

use super::Walk;
use super::journal::Journal;
use super::pairing::Unmeasured;
use crate::judge::engine::Suite;

/// References that are built for one commit. What none of them can run starts a line of
/// its own.
const MAX_REFERENCES: usize = 4;

/// A commit with results, as seen from the one that is being visited.
#[derive(Clone, Copy)]
pub(super) struct Neighbour<'c> {
    pub commit: &'c CommitId,
    pub is_newer: bool,
}

impl Walk<'_> {
    /// Pairs each benchmark with the neighbour on each side that has a result for it. Only a
    /// benchmark that no other build can run is measured alone.
    pub(super) fn pair_all(
        &mut self,
        (suite, line): (&Suite, &[CommitId]),
        mut wanted: VecDeque<Unmeasured>,
        journal: &mut Journal,
    ) -> Result<()> {
        let (commit, mut used) = (journal.visit.commit.clone(), Vec::new());
        while used.len() < MAX_REFERENCES {
            let neighbours = self.neighbours(&commit, line, &wanted, &used);
            let Some((&first, others)) = neighbours.split_first() else {
                break;
            };
            used.push(first.commit);
            let outcome = self.pair_with(Some(first), suite, wanted, journal)?;
            for &other in others {
                let paired = outcome.paired.iter().cloned().map(Unmeasured::Benchmark);
                self.pair_with(Some(other), suite, paired.collect(), journal)?;
            }
            wanted = outcome.unpaired;
        }
        if !wanted.is_empty() {
            debug!(
                "no other build has a result for {} of its benchmarks, so they run alone",
                wanted.len()
            );
        }
        self.pair_with(None, suite, wanted, journal).map(drop)
    }

    /// Returns the nearest commit on each side with a result for one of the benchmarks. One that
    /// lies beyond a commit that is still to be visited serves only if there is no other.
    pub(super) fn neighbours<'c>(
        &self,
        commit: &CommitId,
        line: &'c [CommitId],
        wanted: &VecDeque<Unmeasured>,
        used: &[&CommitId],
    ) -> Vec<Neighbour<'c>> {
        let has = |other: &CommitId, id: &BenchmarkId| {
            (self.history().build_at(other, id)).is_some_and(|build| build.metrics_in(id) > 0)
        };
        let serves = |other: &CommitId| {
            self.history().commit(other).is_some()
                && !self.unbuildable.contains(other)
                && !used.contains(&other)
                && wanted.iter().any(|one| has(other, one.id()))
        };
        let nearest = |side: &mut dyn Iterator<Item = &'c CommitId>, is_newer| {
            let mut is_far = false;
            let mut side = side.enumerate();
            let (distance, commit) = side.find(|(_, other)| {
                serves(other) || {
                    is_far |= self.pending.contains(*other);
                    false
                }
            })?;
            Some((is_far, distance, Neighbour { commit, is_newer }))
        };
        if wanted.is_empty() {
            return Vec::new();
        }
        // The start of a merged branch may be off the line.
        let place = line.iter().rposition(|one| one == commit);
        let (older, newer) = line.split_at(place.unwrap_or(line.len()));
        let older = nearest(&mut older.iter().rev(), false);
        let newer = nearest(&mut newer.iter().skip(1), true);
        let mut both = Vec::from_iter(older.into_iter().chain(newer));
        both.sort_by_key(|&(is_far, distance, _)| (is_far, distance));
        both.dedup_by(|(is_far, ..), _| *is_far);
        both.into_iter().map(|(.., neighbour)| neighbour).collect()
    }

    /// How many metrics of the benchmark are stored for a commit.
    pub(super) fn metrics_at(&self, commit: &CommitId, benchmark: &BenchmarkId) -> usize {
        self.history()
            .build_at(commit, benchmark)
            .map_or(0, |build| build.metrics(benchmark))
    }

    /// Two stored commits, built again. `None` where either no longer builds.
    pub(super) fn references(
        &mut self,
        commits: Pair<&CommitId>,
    ) -> Result<Option<Pair<Rc<Suite>>>> {
        Ok(commits
            .try_map(|commit| self.reference(commit))?
            .transpose())
    }

    /// A stored commit, built again. `None` where it no longer builds.
    pub(super) fn reference(&mut self, commit: &CommitId) -> Result<Option<Rc<Suite>>> {
        let suite = self.suite(commit)?.into_result().ok();
        let Some(suite) = suite.filter(|suite| suite.revision.builds().next().is_some()) else {
            self.unbuildable.insert(commit.clone());
            return Ok(None);
        };
        // A new fingerprint must be tied to this commit, or pairings with it would join
        // nothing.
        let mut journal = self.open_journal(commit, Some(&suite));
        for build in suite.revision.builds() {
            let number = |known: Option<crate::history::Known>| known.map(|known| known.number);
            let stored = number(self.history().build_at(commit, &build.target));
            if stored.is_some() && stored != number(self.history().build(&build.fingerprint)) {
                let (name, build) = (build.target.clone(), Some(build.fingerprint.clone()));
                journal.visit.targets.push(Target {
                    name,
                    build,
                    ..Target::default()
                });
            }
        }
        if !journal.visit.targets.is_empty() {
            self.close_journal(journal)?;
        }
        Ok(Some(suite))
    }
}
