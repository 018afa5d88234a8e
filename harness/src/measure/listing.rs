//! Asks a build which benchmarks it has.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

use super::burst::Invocation;
use crate::build::Build;
use crate::config::Aliases;
use crate::framework::Entry;
use crate::process::Placement;
use crate::record::Visit;

pub(crate) struct Listing {
    pub build: Rc<Build>,
    /// By today's id.
    pub entries: BTreeMap<String, Entry>,
    pub(super) aliases: Aliases,
    /// The time limit of each of the build's processes.
    timeout: Duration,
}

/// What one revision calls its benchmarks.
#[derive(Default)]
pub(crate) struct Names(pub(super) Vec<Rc<Listing>>);

impl Names {
    pub(crate) fn as_observed(&self, visit: Visit) -> Visit {
        visit.renamed(|id| self.0.iter().find_map(|listing| listing.own_id(id)).unwrap_or(id.to_owned()))
    }
}

impl Listing {
    pub(super) fn new(build: &Rc<Build>, aliases: &Aliases, timeout: Duration) -> Result<Self> {
        let mut listing =
            Self { build: build.clone(), entries: BTreeMap::new(), aliases: aliases.clone(), timeout };
        let entries = build
            .framework
            .list(&|arguments, variables| Invocation { variables, ..listing.invocation() }.run(arguments))?;
        let by_id: BTreeMap<_, _> =
            entries.into_iter().map(|entry| (build.framework.id(&entry, &build.target), entry)).collect();
        aliases.check(by_id.keys())?;
        listing.entries = by_id.into_iter().map(|(id, entry)| (aliases.current(&id), entry)).collect();
        Ok(listing)
    }

    pub(super) fn invocation(&self) -> Invocation<'_> {
        Invocation {
            build: &self.build,
            wrapper: &[],
            variables: &[],
            limit: self.timeout,
            placement: Placement::Anywhere,
            restores: true,
        }
    }

    /// A benchmark's id as this build has it, whatever the aliases.
    pub(super) fn own_id(&self, benchmark: &str) -> Option<String> {
        let entry = self.entry_of(benchmark)?;
        Some(self.build.framework.id(&self.entries[entry], &self.build.target) + &benchmark[entry.len()..])
    }

    /// The id of the entry that holds a benchmark: its own, less a thread count and a number.
    pub(crate) fn entry_of<'a>(&self, benchmark: &'a str) -> Option<&'a str> {
        let without = |id: &'a str, mark| {
            id.rsplit_once(mark)
                .filter(|(_, number)| number.parse::<u32>().is_ok())
                .map_or(id, |(rest, _)| rest)
        };
        let unthreaded = without(benchmark, "::t=");
        [benchmark, unthreaded, without(unthreaded, "#")]
            .into_iter()
            .find(|id| self.entries.contains_key(*id))
    }
}
