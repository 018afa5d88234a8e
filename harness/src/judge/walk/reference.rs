//! Chooses the builds that a commit's benchmarks are paired with.
//!
//! The reference is the nearest anchor: a build that has been a reference, or that
//! clearly does other work than its own reference did. Few builds are anchors, so
//! errors don't add up. Pairing cancels the machine exactly only between equal work: a
//! busy neighbour slows two different loops by different amounts, which would show as
//! false steps. So a benchmark that departs from its reference is paired once more,
//! with the anchor on the commit's other side if there is one.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::rc::Rc;

use anyhow::Result;
use model::record::Target;
use model::{BenchmarkId, CommitId};
use rayon::prelude::*;
use tracing::debug;

use super::Walk;
use super::journal::Journal;
use super::pairing::{Outcome, Unmeasured};
use crate::judge::engine::Suite;
use crate::measure::Benchmark;

/// References that are built for one commit. What none of them can run starts a line of
/// its own.
const MOST_REFERENCES: usize = 4;

impl Walk<'_> {
    /// Pairs each benchmark with a build that already has a result for it. Only a
    /// benchmark that no such build can run is measured alone.
    pub(super) fn pair_all(
        &mut self,
        suite: &Suite,
        mut wanted: VecDeque<Unmeasured>,
        journal: &mut Journal,
    ) -> Result<()> {
        let (line, place) = (self.context.line, self.place_of(&journal.visit.commit));
        let mut used = Vec::new();
        while used.len() < MOST_REFERENCES {
            let needs: Vec<_> = wanted.iter().map(|one| (one.id(), 1)).collect();
            let Some(position) =
                self.best_reference(place, &needs, |position| !used.contains(&position))
            else {
                break;
            };
            used.push(position);
            let Some(reference) = self.reference(&line[position])? else {
                continue;
            };
            let outcome =
                self.pair_with(Some((&line[position], &reference)), suite, wanted, journal)?;
            self.pair_again(&outcome, (place, position), suite, journal)?;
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

    /// Takes the positions of the commit and of its first reference.
    fn pair_again(
        &mut self,
        first: &Outcome,
        (place, position): (usize, usize),
        suite: &Suite,
        journal: &mut Journal,
    ) -> Result<()> {
        let departed: Vec<_> = first
            .far_from_reference
            .iter()
            .map(|benchmark| (benchmark.clone(), 1))
            .collect();
        let (line, history) = (self.context.line, self.history());
        let is_beyond = |other: usize| {
            let is_anchor = |(one, _): &(Benchmark, _)| {
                history
                    .build_at(&line[other], one.id())
                    .is_some_and(|build| build.is_anchor())
            };
            (other < place) != (position < place) && departed.iter().any(is_anchor)
        };
        let beyond: Vec<_> = (0..line.len()).filter(|&other| is_beyond(other)).collect();
        let needs = |all: &[(Benchmark, usize)]| -> Vec<_> {
            all.iter()
                .map(|(one, metrics)| (one.id().clone(), *metrics))
                .collect()
        };
        let best = |all, is_allowed: &dyn Fn(usize) -> bool| {
            let needs = needs(all);
            self.best_reference(
                place,
                &Vec::from_iter(needs.iter().map(|(id, metrics)| (id, *metrics))),
                is_allowed,
            )
        };
        let for_departed =
            best(&departed, &|other| beyond.binary_search(&other).is_ok()).unwrap_or(position);
        let for_metrics = best(&first.with_more_metrics, &|other| other != position);
        for (all, position) in [
            (&departed, Some(for_departed)),
            (&first.with_more_metrics, for_metrics),
        ] {
            if let Some(commit) = position
                .filter(|_| !all.is_empty())
                .map(|position| &line[position])
                && let Some(reference) = self.reference(commit)?
            {
                debug!(
                    "pairing {} of its benchmarks again, with {commit}",
                    all.len()
                );
                let wanted = all
                    .iter()
                    .map(|(benchmark, _)| Unmeasured::Benchmark(benchmark.clone()))
                    .collect();
                self.pair_with(Some((commit, &reference)), suite, wanted, journal)?;
            }
        }
        Ok(())
    }

    /// A commit of a merged branch is past the line's end.
    pub(super) fn place_of(&self, commit: &CommitId) -> usize {
        let line = self.context.line;
        line.iter()
            .position(|one| one == commit)
            .unwrap_or(line.len())
    }

    /// How many metrics of the benchmark are stored for a commit.
    pub(super) fn metrics_at(&self, commit: &CommitId, benchmark: &BenchmarkId) -> usize {
        self.history()
            .build_at(commit, benchmark)
            .map_or(0, |build| build.metrics(benchmark))
    }

    /// The position of the commit that meets most needs, then of an anchor, then of the
    /// nearest. A need is a benchmark or an entry, with the fewest metrics that it must
    /// have there.
    fn best_reference(
        &self,
        place: usize,
        needs: &[(&BenchmarkId, usize)],
        is_allowed: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        let (line, history) = (self.context.line, self.history());
        let merit = |position: usize| {
            let met = needs.iter().filter_map(|&(id, metrics)| {
                history
                    .build_at(&line[position], id)
                    .filter(|build| build.metrics_in(id) >= metrics)
            });
            let (met, anchors) = met.fold((0, 0), |sum, build| {
                (sum.0 + 1, sum.1 + usize::from(build.is_anchor()))
            });
            (met > 0).then_some((met, anchors, Reverse(position.abs_diff(place)), position))
        };
        let is_usable = |&position: &usize| {
            position != place && is_allowed(position) && !self.unbuildable.contains(&line[position])
        };
        let usable: Vec<_> = (0..line.len())
            .filter(|_| !needs.is_empty())
            .filter(is_usable)
            .collect();
        usable
            .into_par_iter()
            .filter_map(merit)
            .max()
            .map(|(.., position)| position)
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
