//! A revision in its slot, with what has been learned by running it.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

use super::probe::probe;
use super::{Benchmark, Counter, Listing, Names};
use crate::build::{Build, Revision};
use crate::config::{Aliases, Settings};
use crate::error::{Fault, contain};
use crate::record::target_of;

type Listed = Result<Rc<Listing>, Fault>;
type Probed = Vec<(String, Result<Benchmark, Fault>)>;

pub(crate) struct Loaded {
    pub revision: Revision,
    timeout: Duration,
    counter: Counter,
    aliases: Aliases,
    listings: HashMap<String, Listed>,
    probes: HashMap<String, Probed>,
}

impl Loaded {
    pub(crate) fn new(revision: Revision, settings: &Settings) -> Self {
        let (timeout, counter) = (settings.timeout, Counter::new(settings));
        Self {
            revision,
            timeout,
            counter,
            aliases: settings.aliases.clone(),
            listings: HashMap::new(),
            probes: HashMap::new(),
        }
    }

    pub(crate) fn listing(&mut self, build: &Rc<Build>) -> Result<Listed> {
        if !self.listings.contains_key(&build.target) {
            self.listings.insert(
                build.target.clone(),
                contain(Listing::new(build, &self.aliases, self.timeout).map(Rc::new))?,
            );
            let listings = self.listings.values().flatten();
            self.aliases
                .check(listings.flat_map(|one| one.entries.keys().filter_map(|id| one.own_id(id))))?;
        }
        Ok(self.listings[&build.target].clone())
    }

    /// Each selected target's listing, or why it has none.
    pub(crate) fn listings(&mut self) -> Result<Vec<(String, Listed)>> {
        let selected =
            self.revision.targets.clone().into_iter().filter_map(|(target, built)| Some((target, built?)));
        selected
            .map(|(target, built)| {
                Ok((target, built.map_or_else(|fault| Ok(Err(fault)), |build| self.listing(&build))?))
            })
            .collect()
    }

    pub(crate) fn probe(&mut self, listing: &Rc<Listing>, entry: &str) -> Result<Probed> {
        if !self.probes.contains_key(entry) {
            let mut probed = probe(listing, entry)?;
            listing.build.surroundings.end_strays()?;
            probed.iter_mut().flat_map(|(_, outcome)| outcome).try_for_each(|one| self.counter.track(one))?;
            self.probes.insert(entry.to_owned(), probed);
        }
        Ok(self.probes[entry].clone())
    }

    /// The benchmarks of an entry, if it has been run.
    pub(crate) fn probed_ids(&self, entry: &str) -> Option<Vec<String>> {
        Some(self.probes.get(entry)?.iter().map(|(id, _)| id.clone()).collect())
    }

    pub(crate) fn build(&self, id: &str) -> Option<Rc<Build>> {
        self.revision.builds().find(|build| build.target == target_of(id)).cloned()
    }

    pub(crate) fn names(&self) -> Names {
        Names(self.listings.values().flatten().cloned().collect())
    }

    /// The listing that has a benchmark, under any of its names, or why that isn't known.
    fn home(&mut self, id: &str) -> Result<Option<Listed>> {
        let mut broken = None;
        for name in self.aliases.all_names(id) {
            let listed = match self.revision.target(target_of(&name)) {
                None => continue,
                Some(Err(fault)) => Err(fault),
                Some(Ok(build)) => self.listing(&build)?,
            };
            match listed {
                Ok(listing) if listing.entry_of(id).is_none() => {}
                Ok(_) => return Ok(Some(listed)),
                Err(_) => broken = Some(listed),
            }
        }
        Ok(broken)
    }

    /// The benchmark, or why it doesn't run, unless this revision is known to lack it.
    pub(crate) fn benchmark(&mut self, id: &str) -> Result<Option<Result<Benchmark, Fault>>> {
        let listing = match self.home(id)? {
            Some(Ok(listing)) => listing,
            other => return Ok(other.and_then(Result::err).map(Err)),
        };
        let Some(entry) = listing.entry_of(id) else { return Ok(None) };
        let probed = self.probe(&listing, entry)?;
        // An entry that fails outright has only its own id.
        let is_it =
            |(found, outcome): &(String, Result<_, _>)| found == id || found == entry && outcome.is_err();
        Ok(probed.into_iter().find(is_it).map(|(_, outcome)| outcome))
    }
}
