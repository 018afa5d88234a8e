//! The benchmarks of one built commit. Each is listed and probed when it is first asked
//! for.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;
use model::record::{Visit, target_of};
use model::{BenchmarkId, Pair};

use super::Question;
use crate::build::{Build, Revision};
use crate::error::Attempt;
use crate::measure::{Benchmark, Counter, Listing, Probed, outcome_of};
use crate::project::config::Settings;
use crate::project::selection::Selection;
use crate::warning::{Omission, Warning};

type Listed = Attempt<Rc<Listing>>;

pub(crate) struct Suite {
    pub revision: Revision,
    settings: Settings,
    selection: Selection,
    /// By target.
    listings: RefCell<HashMap<String, Listed>>,
    /// By entry.
    benchmarks: RefCell<HashMap<BenchmarkId, Probed<Benchmark>>>,
}

impl Suite {
    pub(super) fn new(revision: Revision, settings: &Settings, selection: &Selection) -> Self {
        Self {
            revision,
            settings: settings.clone(),
            selection: selection.clone(),
            listings: RefCell::default(),
            benchmarks: RefCell::default(),
        }
    }

    pub(crate) fn listing(&self, build: &Rc<Build>) -> Result<Listed> {
        let mut listings = self.listings.borrow_mut();
        if !listings.contains_key(&build.target) {
            let listed =
                Attempt::of(Listing::new(build, &self.settings, &self.selection).map(Rc::new))?;
            listings.insert(build.target.clone(), listed);
            // An alias may also join the benchmarks of two targets.
            let all = listings.values().filter_map(Attempt::worked);
            self.settings
                .aliases
                .check(all.flat_map(|one| one.entries.keys().filter_map(|id| one.own_id(id))))?;
        }
        Ok(listings[&build.target].clone())
    }

    pub(super) fn listing_of(&self, target: &str) -> Result<Option<Listed>> {
        Ok(match self.revision.target(target) {
            None => None,
            Some(Attempt::Failed(fault)) => Some(Attempt::Failed(fault.clone())),
            Some(Attempt::Worked(build)) => Some(self.listing(build)?),
        })
    }

    /// Each selected target's listing, or why it has none.
    pub(crate) fn listings(&self) -> Result<Vec<(String, Listed)>> {
        let mut all = Vec::new();
        for (target, _) in &self.revision.targets {
            all.extend(
                self.listing_of(target)?
                    .map(|listed| (target.clone(), listed)),
            );
        }
        Ok(all)
    }

    /// What the user may think is measured, and isn't, as far as it has been listed.
    pub(crate) fn warnings(&self) -> Vec<Warning> {
        let listings = self.listings.borrow();
        let left_out = |(target, _): &(String, _)| {
            let listing = listings.get(target)?.worked()?;
            let name = |id: &str| id.splitn(3, '/').last().unwrap_or(id).to_owned();
            let absent = Vec::from_iter(listing.not_compiled().map(|id| name(id)));
            let why = match (&listing.ignored[..], listing.entries.len()) {
                ([], 0) if !self.revision.leaves_out_part_of(target) => Omission::ListsNothing,
                ([], _) if absent.is_empty() => return None,
                ([], _) => Omission::NotCompiled(absent),
                (ids, _) => Omission::Ignored(ids.iter().map(|id| name(id)).collect()),
            };
            let what = target.clone();
            Some(Warning::LeftOut { what, why })
        };
        let of_listings = self.revision.targets.iter().filter_map(left_out);
        of_listings.chain(self.revision.warnings()).collect()
    }

    /// Those that one entry holds.
    pub(crate) fn benchmarks(
        &self,
        listing: &Rc<Listing>,
        entry: &BenchmarkId,
    ) -> Result<Probed<Benchmark>> {
        let mut known = self.benchmarks.borrow_mut();
        if !known.contains_key(entry) {
            known.insert(
                entry.clone(),
                Benchmark::all_of(listing, entry, &Counter::new(&self.settings))?,
            );
        }
        Ok(known[entry].clone())
    }

    /// Tells that only these will be timed, so that no benchmark after them is probed.
    pub(crate) fn expect(&self, ids: &[&BenchmarkId]) {
        for listing in self.listings.borrow().values().filter_map(Attempt::worked) {
            listing.expect(ids.iter().copied());
        }
    }

    /// The same for two suites, which are listed first.
    pub(crate) fn expect_both<'i>(
        both: Pair<&Self>,
        ids: impl Iterator<Item = &'i BenchmarkId>,
    ) -> Result<()> {
        let ids = Vec::from_iter(ids);
        for suite in both {
            ids.iter().try_for_each(|id| suite.home(id).map(drop))?;
            suite.expect(&ids);
        }
        Ok(())
    }

    /// Returns a question with this goal for each of these benchmarks that runs in both suites.
    pub(crate) fn questions<'i, G: Copy>(
        both: Pair<&Self>,
        ids: impl Iterator<Item = &'i BenchmarkId> + Clone,
        goal: G,
    ) -> Result<Vec<Question<G>>> {
        Self::expect_both(both, ids.clone())?;
        let mut questions = Vec::new();
        for id in ids {
            let ask = |Pair { old, new }| Question::new(new, Some(old), goal);
            questions.extend(Self::in_both(both, id)?.map(ask));
        }
        Ok(questions)
    }

    /// Returns a benchmark of two suites, if it runs in both.
    pub(crate) fn in_both(both: Pair<&Self>, id: &BenchmarkId) -> Result<Option<Pair<Benchmark>>> {
        let found = both.try_map(|suite| suite.benchmark(id))?;
        Ok(found.map(|one| one?.into_result().ok()).transpose())
    }

    /// The ids of an entry's benchmarks, if they have been asked for.
    pub(crate) fn known_ids(&self, entry: &BenchmarkId) -> Option<Vec<BenchmarkId>> {
        Some(
            self.benchmarks
                .borrow()
                .get(entry)?
                .iter()
                .map(|(id, _)| id.clone())
                .collect(),
        )
    }

    /// With this commit's own names, so that an alias can be taken back.
    pub(crate) fn as_observed(&self, visit: Visit) -> Visit {
        let listings = self.listings.borrow();
        let own = |id: &str| {
            listings
                .values()
                .filter_map(Attempt::worked)
                .find_map(|listing| listing.own_id(id))
        };
        visit.renamed(|id| own(id).unwrap_or(id.to_owned()))
    }

    /// The listing that has a benchmark, under any of its names, or why that isn't known.
    pub(crate) fn home(&self, id: &BenchmarkId) -> Result<Option<Listed>> {
        let mut broken = None;
        for name in self.settings.aliases.all_names(id) {
            match self.listing_of(target_of(&name))? {
                Some(Attempt::Worked(listing)) if listing.entry_of(id).is_some() => {
                    return Ok(Some(Attempt::Worked(listing)));
                }
                failed @ Some(Attempt::Failed(_)) => broken = failed,
                _ => {}
            }
        }
        Ok(broken)
    }

    /// Whether it is known to lack the benchmark. This probes nothing.
    pub(crate) fn lacks(&self, id: &BenchmarkId) -> Result<bool> {
        let Some(home) = self.home(id)? else {
            return Ok(true);
        };
        let Some(entry) = home.worked().and_then(|listing| listing.entry_of(id)) else {
            return Ok(false);
        };
        Ok(self
            .benchmarks
            .borrow()
            .get(entry)
            .is_some_and(|all| outcome_of(all, entry, id).is_none()))
    }

    /// The benchmark, or why it doesn't run, unless this commit is known to lack it.
    pub(crate) fn benchmark(&self, id: &BenchmarkId) -> Result<Option<Attempt<Benchmark>>> {
        let listing = match self.home(id)? {
            None => return Ok(None),
            Some(Attempt::Failed(fault)) => return Ok(Some(Attempt::Failed(fault))),
            Some(Attempt::Worked(listing)) => listing,
        };
        let Some(entry) = listing.entry_of(id) else {
            return Ok(None);
        };
        Ok(outcome_of(&self.benchmarks(&listing, entry)?, entry, id).cloned())
    }
}
