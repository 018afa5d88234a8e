//! Carries a neighbour's results over to a commit, for each benchmark that reaches no
//! change between the two.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use anyhow::Result;
use machine_code::select::Reached;
use model::Pair;
use model::record::{Measurement, Target, Visit};
use model::{BenchmarkId, CommitId};

use super::journal::Journal;
use super::pairing::Unmeasured;
use super::{Event, Walk};
use crate::judge::engine::{Reach, Reaches, Suite};
use crate::measure::Listing;

impl Walk<'_> {
    /// It takes those out of `wanted`, and returns the changes that the others reach.
    pub(super) fn carry(
        &mut self,
        (suite, line): (&Suite, &[CommitId]),
        wanted: &mut VecDeque<Unmeasured>,
        journal: &mut Journal,
    ) -> Result<BTreeSet<Reached>> {
        let (engine, commit) = (self.context.engine, journal.visit.commit.clone());

        let mut reached = BTreeSet::new();
        let neighbours = self.neighbours(&commit, line, wanted, &[]);
        for neighbour in neighbours
            .iter()
            .filter(|_| !engine.settings.time_all)
            .map(|one| one.commit)
        {
            let ids = wanted.iter().map(Unmeasured::id);
            let ids: Vec<_> = ids
                .filter(|id| self.results_at(neighbour, id).is_some())
                .collect();
            if ids.is_empty() {
                continue;
            }
            let Some(other) = self.reference(neighbour)? else {
                continue;
            };
            let mut reaches = engine.reach(Pair::new(&other, suite), ids)?;
            for listing in wholly_same(wanted, &reaches) {
                let build = &listing.build;
                if let Some(source) = other
                    .revision
                    .build(&build.target)
                    .filter(|one| one.has_code_of(build))
                {
                    // A commit with two fingerprints makes them one build, with one set of results.
                    let (name, fingerprint) = (build.target.clone(), source.fingerprint.clone());
                    journal.visit.targets.insert(
                        0,
                        Target {
                            name,
                            build: Some(fingerprint),
                            ..Target::default()
                        },
                    );
                    wanted.retain(|one| !matches!(one, Unmeasured::Entry { listing, .. } if listing.build.target == build.target));
                }
            }
            let mut part = journal.blank();
            wanted.retain(|one| match (one, reaches.remove(one.id())) {
                (Unmeasured::Entry { listing, id, .. }, Some(Reach::Nothing)) => {
                    !self.add_carried((listing, id), (neighbour, &other), &mut part)
                }
                (_, Some(Reach::Changes(changes))) => {
                    reached.extend(changes);
                    true
                }
                _ => true,
            });
            if !part.measurements.is_empty() {
                self.store_part(journal, part)?;
            }
        }
        let warning = engine.take_warning();
        warning.map(Event::Warning).map(self.context.tell);
        Ok(reached)
    }

    /// The benchmarks of an entry, if each has a result at this commit.
    fn results_at(&self, commit: &CommitId, entry: &BenchmarkId) -> Option<&[BenchmarkId]> {
        let build = self.history().build_at(commit, entry)?;
        let ids = build.entries().get(entry)?;
        (!ids.is_empty() && ids.iter().all(|id| build.metrics(id) > 0)).then_some(ids)
    }

    /// It returns whether there was something to carry.
    fn add_carried(
        &self,
        (listing, entry): (&Listing, &BenchmarkId),
        (neighbour, other): (&CommitId, &Suite),
        part: &mut Visit,
    ) -> bool {
        let build = &listing.build;
        let source = other.revision.build(&build.target);
        let source = source.filter(|source| source.fingerprint != build.fingerprint);
        let Some((source, ids)) = source.zip(self.results_at(neighbour, entry)) else {
            return false;
        };
        part.targets.push(Target {
            name: build.target.clone(),
            build: Some(build.fingerprint.clone()),
            entries: [(entry.clone(), ids.to_vec())].into(),
        });
        let carried = |id| Measurement::carried(id, &build.fingerprint, &source.fingerprint);
        part.measurements.extend(ids.iter().map(carried));
        true
    }
}

/// Returns the listings of which no benchmark can differ.
fn wholly_same(wanted: &VecDeque<Unmeasured>, reaches: &Reaches) -> Vec<Rc<Listing>> {
    let listing = |one: &Unmeasured| match one {
        Unmeasured::Entry { listing, id, .. } if listing.entries.keys().next() == Some(id) => {
            Some(listing.clone())
        }
        _ => None,
    };
    let is_same = |id: &str| matches!(reaches.get(id), Some(Reach::Nothing));
    wanted
        .iter()
        .filter_map(listing)
        .filter(|one| one.entries.keys().all(|id| is_same(id)))
        .collect()
}
