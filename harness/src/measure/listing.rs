//! Asks a build which benchmarks it has.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use model::BenchmarkId;
use process::CAN_SET_CLOCK;

use super::invocation::Invocation;
use super::probe::{Probe, Probed};
use super::results::{NOT_COMPILED, Outcome};
use crate::build::Build;
use crate::build::framework::{Entry, Traits, common_start};
use crate::error::Attempt;
use crate::progress::{self, Activity};
use crate::project::config::{Aliases, Pattern, Settings};
use crate::project::selection::Selection;

/// The names on one command line take at most so many bytes. Escaping may double that. Windows
/// allows 32 KiB in all, and Linux 128 KiB for one argument.
const MAX_NAME_BYTES: usize = if cfg!(windows) { 12_000 } else { 60_000 };

/// A benchmark whose memory grows may fill a store for one of the next so many.
const NEAR: usize = 3;

/// A benchmark that changes a variable which another uses.
#[derive(Clone, Debug)]
pub(crate) struct Writer {
    pub id: BenchmarkId,
    /// It does so as it goes on, and doesn't just fill it at its first use.
    pub is_steady: bool,
}

#[derive(Clone)]
pub(crate) struct Listing {
    pub build: Rc<Build>,
    /// By today's id.
    pub entries: BTreeMap<BenchmarkId, Entry>,
    /// The ids of those that `cargo bench` would not run either.
    pub ignored: Vec<String>,
    /// Whether each entry is selected, in the order in which they run.
    order: IndexMap<BenchmarkId, bool>,
    pub(super) traits: Traits,
    pub(super) aliases: Aliases,
    /// By entry.
    pub(super) probed: RefCell<HashMap<BenchmarkId, Probed<Probe>>>,
    /// The entries that a quick round ends early, with their process.
    slow: RefCell<HashSet<BenchmarkId>>,
    /// For each entry, those that were seen to change a variable that it uses. It may be one itself.
    pub writers: RefCell<HashMap<BenchmarkId, Vec<Writer>>>,
    /// The place of the last entry that is likely to be timed.
    pub(super) last_expected: Cell<usize>,
    /// The time limit of each step of the build's processes.
    timeout: Duration,
    /// The benchmarks that run alone and by their own clock.
    plain: Option<Pattern>,
}

impl Listing {
    pub(crate) fn new(
        build: &Rc<Build>,
        settings: &Settings,
        selection: &Selection,
    ) -> Result<Self> {
        let aliases = &settings.aliases;
        progress::doing(Activity::Listing(aliases.current(&build.target)));
        let mut listing = Self {
            build: build.clone(),
            entries: BTreeMap::new(),
            ignored: Vec::new(),
            aliases: aliases.clone(),
            order: IndexMap::new(),
            traits: build.framework.traits(),
            probed: RefCell::default(),
            slow: RefCell::default(),
            writers: RefCell::default(),
            last_expected: Cell::new(usize::MAX),
            timeout: settings.timeout,
            plain: settings.plain.clone(),
        };
        let entries = listing.ask()?;
        let (ignored, entries): (Vec<_>, _) = entries.into_iter().partition(|one| one.is_ignored);
        listing.ignored = ignored.iter().map(|entry| build.id_of(entry)).collect();
        let by_id: IndexMap<_, _> = (entries
            .into_iter()
            .map(|entry| (build.id_of(&entry), entry)))
        .collect();
        aliases.check(by_id.keys())?;
        for (id, entry) in by_id {
            let id = BenchmarkId::from(aliases.current(&id));
            listing
                .order
                .insert(id.clone(), selection.may_have_entry(&id));
            listing.entries.insert(id, entry);
        }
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
            ..self.clone()
        }
    }

    pub(super) fn invocation(&self) -> Invocation<'_> {
        Invocation {
            build: &self.build,
            wrapper: &[],
            variables: &[],
            limit: self.timeout,
            timeout: self.timeout,
            restores: true,
            is_watched: false,
            clock: None,
        }
    }

    pub(super) fn can_have_clock(&self) -> bool {
        CAN_SET_CLOCK && !self.traits.is_exact
    }

    /// It is false for an entry that the config calls plain.
    pub(super) fn may_have_clock(&self, entry: &str) -> bool {
        !(self.plain.as_ref()).is_some_and(|pattern| pattern.0.is_match(entry))
    }

    /// Returns where an entry comes in a run of them all.
    pub(crate) fn place(&self, entry: &BenchmarkId) -> usize {
        self.order.get_index_of(entry).unwrap_or_default()
    }

    /// Tells that no benchmark after these is likely to be timed, so that none is probed.
    pub(crate) fn expect<'a>(&self, ids: impl Iterator<Item = &'a BenchmarkId>) {
        let places = ids.filter_map(|id| Some(self.place(self.entry_of(id)?)));
        self.last_expected.set(places.max().unwrap_or_default());
    }

    /// Returns an entry and the selected ones, in their order, up to that entry or to a later place.
    pub(super) fn up_to(&self, entry: &BenchmarkId, later: usize) -> Vec<&BenchmarkId> {
        let all = self
            .order
            .iter()
            .take(later.max(self.place(entry)).saturating_add(1));
        all.filter(|&(id, &is_selected)| is_selected || id == entry)
            .map(|(id, _)| id)
            .collect()
    }

    pub(super) fn is_solitary(&self, entry: &BenchmarkId) -> bool {
        self.traits.is_solitary || self.entries[entry].has_odd_name() || !self.may_have_clock(entry)
    }

    /// Divides entries into those that can share a process.
    pub(super) fn groups<'a>(&self, ids: &[&'a BenchmarkId]) -> Vec<Vec<&'a BenchmarkId>> {
        let (solitary, others): (Vec<_>, Vec<_>) = ids.iter().partition(|id| self.is_solitary(id));
        let (mut groups, mut open) = (Vec::new(), vec![&others[..]]);
        while let Some(group) = open.pop() {
            if self.fit_one_process(&group.iter().copied().collect()) {
                groups.extend((!group.is_empty()).then(|| group.to_vec()));
            } else {
                let (first, second) = group.split_at(group.len() / 2);
                open.extend([second, first]);
            }
        }
        groups.extend(solitary.into_iter().map(|id| vec![id]));
        groups
    }

    /// They don't where the command line is too long, or can't leave out a slow benchmark.
    pub(super) fn fit_one_process(&self, ids: &IndexSet<&BenchmarkId>) -> bool {
        let entries = Vec::from_iter(ids.iter().map(|&id| &self.entries[id]));
        let takes_slow_one = || {
            let start = common_start(&entries);
            (self.slow.borrow().iter())
                .any(|id| !ids.contains(id) && self.entries[id].name().contains(&start))
        };
        let bytes: usize = entries.iter().map(|entry| entry.name().len() + 1).sum();
        ids.len() < 2
            || bytes <= MAX_NAME_BYTES && !(self.traits.has_one_filter && takes_slow_one())
    }

    pub(super) fn note_if_slow(&self, entry: &BenchmarkId, outcomes: &[Outcome]) {
        let mut runs = outcomes.iter().filter_map(|one| one.run.worked());
        if runs.any(|run| run.timed.ends_process) {
            self.slow.borrow_mut().insert(entry.clone());
        }
    }

    /// Returns the earlier entries that seem to fill a store for this one, each with whether a quick
    /// round cuts it short.
    pub(super) fn feeders(&self, entry: &BenchmarkId) -> Vec<(BenchmarkId, bool)> {
        let (probed, writers, place) = (
            self.probed.borrow(),
            self.writers.borrow(),
            self.place(entry),
        );
        let probe = |id: &BenchmarkId| probed.get(id)?.first()?.1.worked();
        let near = self.order[place.saturating_sub(NEAR)..place].keys();
        let grows = |id: &BenchmarkId| probe(id).is_some_and(|probe| probe.grows);
        let writers = writers.get(entry).into_iter().flatten();
        let writers = writers.filter(|one| one.id != *entry && (one.is_steady || grows(&one.id)));
        let all = near
            .filter(|id| grows(id))
            .chain(writers.map(|one| &one.id));
        Vec::from_iter(all.filter_map(|id| Some((id.clone(), probe(id)?.timed.is_cut))))
    }

    /// Returns the entries that the source names, and that proved not to be in the executable.
    pub(crate) fn not_compiled(&self) -> impl Iterator<Item = &BenchmarkId> {
        self.entries.keys().filter(|&id| {
            let probed = self.probed.borrow();
            let fault = probed.get(id).and_then(|all| all.first()?.1.fault());
            fault.is_some_and(|fault| fault.cause() == NOT_COMPILED)
        })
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
