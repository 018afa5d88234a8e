//! The measuring engine. A command asks it questions: this benchmark, in these two
//! builds, until this is settled. It builds, probes, orders the pairs, shares out the
//! time, and stops.

mod coverage_notes;
mod probes;
mod question;
mod reach;
mod schedule;
mod suite;
mod unfinished;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;
use indexmap::IndexMap;
use model::{ALLOCATIONS, text};

use self::coverage_notes::CoverageNotes;
use self::probes::Probes;
pub(crate) use self::question::{Answer, Doubt, End, Goal, Pace, Pairs, Planner, Question};
pub(crate) use self::reach::{Reach, Reaches};
pub(crate) use self::suite::Suite;
pub(crate) use self::unfinished::Unfinished;
use model::{BenchmarkId, CommitId, Fingerprint};

use crate::build::{Build, Builder, Built, Difference, Layouts, Slots};
use crate::error::Attempt;
use crate::measure::{Benchmark, Count, Counter, Listing, Unseen, has_valgrind};
use crate::project::Project;
use crate::project::config::Settings;
use crate::warning::Blind;

/// So many suites stay in memory. Any other comes from the kept builds when it is asked
/// for.
const MOST_SUITES: usize = 32;

/// It serves one variant of the config.
pub(crate) struct Engine<'a> {
    pub settings: &'a Settings,
    builder: Builder<'a>,
    counter: Counter,
    probes: Rc<Probes>,
    unfinished: &'a Unfinished,
    coverage: CoverageNotes,
    /// The entries that tracing can't see through.
    unseen: RefCell<HashMap<BenchmarkId, Unseen>>,
    /// Why a whole executable had to count, until the user has been told.
    blind: RefCell<Option<Blind>>,
    was_blind: Cell<bool>,
    /// The most recently used is last.
    suites: RefCell<IndexMap<CommitId, Attempt<Rc<Suite>>>>,
}

impl<'a> Engine<'a> {
    pub(crate) fn new(
        project: &'a Project,
        settings: &'a Settings,
        slots: &Rc<Slots>,
        unfinished: &'a Unfinished,
    ) -> Self {
        Self {
            settings,
            builder: Builder::new(project, settings, slots.clone()),
            counter: Counter::new(settings),
            probes: unfinished.probes(settings),
            coverage: CoverageNotes::new(
                slots.share().join("coverage"),
                unfinished.conditions(settings),
            ),
            unfinished,
            unseen: RefCell::default(),
            blind: RefCell::default(),
            was_blind: Cell::new(false),
            suites: RefCell::default(),
        }
    }

    /// A commit's benchmarks, built.
    pub(crate) fn suite(&self, commit: &CommitId) -> Result<Attempt<Rc<Suite>>> {
        let mut suites = self.suites.borrow_mut();
        let build = || {
            let revision = self.builder.revision(commit)?;
            if self.settings.tracked.has_any(ALLOCATIONS) && has_valgrind() {
                for build in revision
                    .builds()
                    .filter(|one| !one.framework.counts_allocations())
                {
                    self.with_debug_information(build)?;
                }
            }
            Ok(Rc::new(Suite::new(
                revision,
                self.settings,
                self.probes.clone(),
            )))
        };
        let suite = suites
            .shift_remove(commit)
            .map_or_else(|| Attempt::of(build()), Ok)?;
        suites.insert(commit.clone(), suite.clone());
        if suites.len() > MOST_SUITES {
            suites.shift_remove_index(0);
        }
        Ok(suite)
    }

    /// How a build stands to the `other` one that `commit` has, for the benchmarks of
    /// these entries. Where only what they read can tell, each is run once, untimed, if
    /// `may_run`.
    pub(crate) fn difference(
        &self,
        listing: &Listing,
        (other, commit): (&Fingerprint, &CommitId),
        entries: &[&BenchmarkId],
        may_run: bool,
    ) -> Result<Difference> {
        let mut difference = listing.build.difference(other, commit, entries)?;
        if let Difference::Unknown(unseen) = &difference
            && may_run
        {
            for entry in unseen {
                if !listing.watch_reads(entry)? {
                    break;
                }
            }
            difference = listing.build.difference(other, commit, entries)?;
        }
        let (target, commit) = (&listing.build.target, text::short(commit));
        tracing::debug!("{target}: its difference from {commit} is {difference:?}");
        Ok(difference)
    }

    /// `None` where the build can't be linked in other layouts.
    pub(crate) fn layouts(&self, build: &Build) -> Result<Option<Layouts>> {
        let linked = Attempt::of(self.builder.layouts(build))?;
        Ok(linked.into_result().ok().flatten())
    }

    pub(crate) fn with_debug_information(&self, build: &Build) -> Result<Built> {
        self.builder.with_debug_information(build)
    }

    /// The instructions of two builds of a benchmark.
    pub(crate) fn count(&self, old: &Benchmark, new: &Benchmark) -> Result<Count> {
        self.counter.compare(old, new)
    }
}
