//! A revision in its slot, with what has been learned by running it.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

use super::probe::probe;
use super::{Benchmark, Listing};
use crate::build::{Build, Revision};
use crate::error::{Fault, contain};
use crate::history::target_of;

type Probed = Vec<(String, Result<Benchmark, Fault>)>;

pub(crate) struct Loaded {
    pub revision: Revision,
    timeout: Duration,
    listings: HashMap<String, Result<Rc<Listing>, Fault>>,
    probes: HashMap<String, Probed>,
}

impl Loaded {
    pub(crate) fn new(revision: Revision, timeout: Duration) -> Self {
        Self { revision, timeout, listings: HashMap::new(), probes: HashMap::new() }
    }

    pub(crate) fn listing(&mut self, build: &Rc<Build>) -> Result<Result<Rc<Listing>, Fault>> {
        if !self.listings.contains_key(&build.target) {
            self.listings
                .insert(build.target.clone(), contain(Listing::new(build, self.timeout).map(Rc::new))?);
        }
        Ok(self.listings[&build.target].clone())
    }

    pub(crate) fn probe(&mut self, listing: &Rc<Listing>, entry: &str) -> Result<Probed> {
        if !self.probes.contains_key(entry) {
            self.probes.insert(entry.to_owned(), probe(listing, entry)?);
        }
        Ok(self.probes[entry].clone())
    }

    /// The benchmark, if this revision has it and it runs.
    pub(crate) fn benchmark(&mut self, id: &str) -> Result<Option<Benchmark>> {
        let Some(build) = self.revision.builds().find(|build| build.target == target_of(id)).cloned() else {
            return Ok(None);
        };
        let Ok(listing) = self.listing(&build)? else { return Ok(None) };
        let Some(entry) = listing.entry_of(id) else { return Ok(None) };
        Ok(self
            .probe(&listing, entry)?
            .into_iter()
            .find(|(found, _)| found == id)
            .and_then(|(_, benchmark)| benchmark.ok()))
    }
}
