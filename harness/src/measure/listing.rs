//! Asks a build which benchmarks it has.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use model::BenchmarkId;
use process::{CAN_SET_CLOCK, Placement};

use super::invocation::Invocation;
use crate::build::Build;
use crate::build::framework::Entry;
use crate::error::Attempt;
use crate::progress::{self, Activity};
use crate::project::config::{Aliases, Pattern};

pub(crate) struct Listing {
    pub build: Rc<Build>,
    /// By today's id.
    pub entries: BTreeMap<BenchmarkId, Entry>,
    /// The ids of those that `cargo bench` would not run either.
    pub ignored: Vec<String>,
    pub(super) aliases: Aliases,
    /// The time limit of each of the build's processes.
    timeout: Duration,
    /// The benchmarks that run alone and by their own clock.
    plain: Option<Pattern>,
}

impl Listing {
    pub(crate) fn new(
        build: &Rc<Build>,
        aliases: &Aliases,
        timeout: Duration,
        plain: Option<Pattern>,
    ) -> Result<Self> {
        progress::doing(Activity::Listing(aliases.current(&build.target)));
        let mut listing = Self {
            build: build.clone(),
            entries: BTreeMap::new(),
            ignored: Vec::new(),
            aliases: aliases.clone(),
            timeout,
            plain,
        };
        let entries = listing.ask()?;
        let (ignored, entries): (Vec<_>, _) = entries.into_iter().partition(|one| one.is_ignored);
        listing.ignored = ignored.iter().map(|entry| build.id_of(entry)).collect();
        let by_id: BTreeMap<_, _> = entries
            .into_iter()
            .map(|entry| (build.id_of(&entry), entry))
            .collect();
        aliases.check(by_id.keys())?;
        listing.entries = by_id
            .into_iter()
            .map(|(id, entry)| (aliases.current(&id).into(), entry))
            .collect();
        Ok(listing)
    }

    fn ask(&self) -> Result<Vec<Entry>> {
        self.build.framework.list(&|arguments, variables| {
            Invocation {
                variables,
                ..self.invocation()
            }
            .run(arguments)
        })
    }

    /// False where another process lists it under another name.
    pub(super) fn lists_again(&self, entry: &Entry) -> Result<bool> {
        let again = Attempt::of(self.ask())?;
        Ok(again.worked().is_none_or(|entries| entries.contains(entry)))
    }

    /// For another build of the same sources.
    pub(super) fn of(&self, build: &Rc<Build>) -> Self {
        Self {
            build: build.clone(),
            entries: self.entries.clone(),
            ignored: self.ignored.clone(),
            aliases: self.aliases.clone(),
            timeout: self.timeout,
            plain: self.plain.clone(),
        }
    }

    pub(super) fn invocation(&self) -> Invocation<'_> {
        Invocation {
            build: &self.build,
            wrapper: &[],
            variables: &[],
            limit: self.timeout,
            timeout: self.timeout,
            is_patient: false,
            placement: Placement::Anywhere,
            restores: true,
            is_watched: false,
            fast_clock: None,
            shortcut: Default::default(),
        }
    }

    pub(super) fn may_set_clock(&self, benchmark: &str) -> bool {
        CAN_SET_CLOCK && !(self.plain.as_ref()).is_some_and(|pattern| pattern.0.is_match(benchmark))
    }

    /// A benchmark's id as this build has it, whatever the aliases.
    pub(crate) fn own_id(&self, benchmark: &str) -> Option<String> {
        let entry = self.entry_of(benchmark)?;
        Some(self.build.id_of(&self.entries[entry]) + &benchmark[entry.len()..])
    }

    /// The id of the entry that holds a benchmark: its own, less a thread count and a
    /// number.
    pub(crate) fn entry_of<'a>(&self, benchmark: &'a str) -> Option<&BenchmarkId> {
        let without = |id: &'a str, mark| {
            id.rsplit_once(mark)
                .filter(|(_, number)| number.parse::<u32>().is_ok())
                .map_or(id, |(rest, _)| rest)
        };
        let unthreaded = without(benchmark, "::t=");
        [benchmark, unthreaded, without(unthreaded, "#")]
            .into_iter()
            .find_map(|id| Some(self.entries.get_key_value(id)?.0))
    }
}
