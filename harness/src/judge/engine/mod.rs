//! The measuring engine. A command asks it questions: this benchmark, in these two
//! builds, until this is settled. It builds, probes, orders the rounds, shares out the
//! time, and stops.

mod footprint_cache;
mod impact;
mod question;
mod reach;
mod schedule;
mod suite;
mod unfinished;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use anyhow::Result;
use indexmap::IndexMap;
use model::ALLOCATIONS;

use self::footprint_cache::FootprintCache;
pub(crate) use self::question::{Answer, Doubt, End, Goal, Pace, Pairs, Planner, Question};
pub(crate) use self::reach::{Reach, Reaches};
pub(crate) use self::suite::Suite;
pub(crate) use self::unfinished::Unfinished;
use model::CommitId;

use crate::build::{Build, Builder, Built, Layouts, Slots, UsedFiles};
use crate::error::Attempt;
use crate::measure::{Benchmark, Count, Counter, has_valgrind};
use crate::project::Project;
use crate::project::config::Settings;
use crate::project::selection::Selection;
use crate::warning::Blind;

/// So many suites stay in memory. Any other comes from the kept builds when it is asked
/// for.
const MOST_SUITES: usize = 32;

/// It serves one variant of the config.
pub(crate) struct Engine<'a> {
    pub settings: &'a Settings,
    builder: Builder<'a>,
    counter: Counter,
    selection: &'a Selection,
    unfinished: &'a Unfinished,
    footprints: FootprintCache,
    /// All that any traced benchmark has used.
    used_files: RefCell<UsedFiles>,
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
            selection: &project.selection,
            footprints: FootprintCache::new(
                slots.share().join("footprints"),
                format!(
                    "{} {:?} {:?}",
                    unfinished.conditions(settings),
                    project.selection.filter,
                    project.selection.left_out
                ),
            ),
            unfinished,
            used_files: RefCell::default(),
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
                    .filter(|one| !one.framework.traits().counts_allocations)
                {
                    self.with_debug_information(build)?;
                }
            }
            Ok(Rc::new(Suite::new(revision, self.settings, self.selection)))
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
