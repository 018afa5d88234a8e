//! The walk: puts each planned commit on the chart with a few pairs against its neighbour. Then
//! the gate settles each of those comparisons, worst first, and what moved is explained.

mod carry;
mod explaining;
mod journal;
mod links;
mod narrow;
mod order;
mod pairing;
mod plan;
mod prose;
mod reference;
mod relevance;
mod settle;
mod visit;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail};
use model::{Commit, Pair, text};

pub(crate) use self::narrow::{Depth, Undone};
pub(crate) use self::plan::Plan;
use self::relevance::Relevance;
use machine_code::select::Reached;
use model::record::{Testbed, Visit};
use model::{CommitId, Fingerprint};
use process::cpu_model;

use crate::build::BenchOverlay;
use crate::error::{Attempt, Fault, Usage};
use crate::history::store::Store;
use crate::history::{Histories, History};
use crate::judge::engine::{Engine, Suite};
use crate::judge::gate;
use crate::progress::{self, Tally};
use crate::project::Project;
use crate::project::config::Settings;
use crate::warning::Warning;

/// What a walk works with.
pub(crate) struct Context<'a> {
    pub project: &'a Project,
    pub settings: &'a Settings,
    pub engine: &'a Engine<'a>,
    pub testbed: Testbed,
    /// The commits that may serve as a reference, oldest first.
    pub line: &'a [CommitId],
    pub retry: bool,
    /// The commit whose benchmarks are built against every commit's code.
    pub benches_from: Option<&'a CommitId>,
    /// The smallest change worth reporting, as a share.
    pub smallest: f64,
    pub tell: &'a dyn Fn(Event),
}

/// What a walk tells as it goes.
pub(crate) enum Event<'a> {
    Planned {
        commits: usize,
        missing: usize,
    },
    Visiting(Commit),
    /// By its paths, the commit can't have changed a benchmark.
    MeasuringWithoutCode {
        commit: &'a CommitId,
        why: Why,
    },
    Visited(Visited<'a>),
    Settling {
        commits: Pair<&'a CommitId>,
        benchmarks: usize,
    },
    Gate(gate::Event<'a>),
    Explaining {
        commit: &'a CommitId,
        benchmarks: usize,
    },
    Linking(Pair<&'a CommitId>),
    Warning(Warning),
}

pub(crate) enum Why {
    NoParent,
    Reads(PathBuf),
    /// The build differs, and these files changed.
    Differs(Vec<PathBuf>),
}

pub(crate) struct Visited<'a> {
    pub visit: &'a Visit,
    pub took: Duration,
    pub was_compiled: bool,
    pub changes_code: bool,
    /// What its timed benchmarks reach of the differences from its neighbours.
    pub reached: &'a BTreeSet<Reached>,
}

pub(crate) struct Walk<'a> {
    context: Context<'a>,
    store: &'a mut Store,
    /// Every testbed's, with all that has been stored so far.
    histories: &'a mut Histories,
    relevance: Option<Relevance<'a>>,
    cpu: String,
    overlay: Option<BenchOverlay>,
    unmoved: Option<prose::Unmoved>,
    /// Commits that were built once and no longer do.
    unbuildable: HashSet<CommitId>,
    /// Builds that this walk has run, whose failures need no second retry.
    tried: HashSet<Fingerprint>,
    /// The planned commits that are still to be visited.
    pending: HashSet<CommitId>,
    /// The commits that this walk has built to measure them.
    pub visited: HashSet<CommitId>,
}

impl<'a> Walk<'a> {
    /// `histories` are those of the store, and include the context's testbed.
    pub(crate) fn new(
        context: Context<'a>,
        store: &'a mut Store,
        histories: &'a mut Histories,
    ) -> Result<Self> {
        let (overlay, unbuildable, tried, pending, visited) = Default::default();
        let (relevance, cpu) = (
            Relevance::new(context.project, context.settings)?,
            cpu_model(),
        );
        Ok(Self {
            context,
            store,
            histories,
            relevance,
            cpu,
            overlay,
            unmoved: None,
            unbuildable,
            tried,
            pending,
            visited,
        })
    }

    /// Charts the planned commits. `between` is called after each but the last.
    pub(crate) fn measure(
        &mut self,
        plan: &Plan,
        mut between: impl FnMut(&Histories) -> Result<()>,
    ) -> Result<()> {
        let mut missing = self.missing(plan);
        (self.context.tell)(Event::Planned {
            commits: plan.visits().count(),
            missing,
        });
        progress::now().commits = Some(Tally::new(missing));
        self.pending = plan
            .visits()
            .filter(|one| !self.is_complete(one))
            .cloned()
            .collect();
        for sample in order::of(plan) {
            let group = self.with_same_code(plan, sample)?;
            for commit in group.iter().copied().chain([sample]) {
                self.pending.remove(commit);
            }
            for commit in group {
                let is_first = self.visited.is_empty();
                self.visit(commit, &plan.line)?;
                missing = missing.saturating_sub(1);
                // The first commit also builds every dependency, so it says little of
                // the rest.
                progress::now()
                    .commits
                    .iter_mut()
                    .filter(|_| is_first)
                    .for_each(Tally::restart_clock);
                if missing > 0 {
                    between(self.histories)?;
                }
            }
        }
        Ok(())
    }

    /// How many of the planned commits need a visit.
    pub(crate) fn missing(&self, plan: &Plan) -> usize {
        plan.visits()
            .filter(|commit| !self.is_complete(commit))
            .count()
    }

    fn history(&self) -> &History {
        &self.histories[&self.context.testbed]
    }

    fn is_complete(&self, commit: &CommitId) -> bool {
        self.visited.contains(commit)
            || self.history().is_complete(
                commit,
                &self.context.project.selection,
                self.context.retry,
            )
    }

    /// An old commit whose dependency can't be downloaded fails alone, and is tried again by
    /// each run. At the newest commit that ends the run, since the network is probably down.
    fn suite(&mut self, commit: &CommitId) -> Result<Attempt<Rc<Suite>>> {
        match self.build(commit) {
            Err(error) if self.context.line.last() != Some(commit) => {
                Attempt::of(Err(Fault::from_download(error)))
            }
            outcome => outcome,
        }
    }

    /// With the benchmarks that this walk is about.
    fn build(&mut self, commit: &CommitId) -> Result<Attempt<Rc<Suite>>> {
        let Context {
            project,
            engine,
            benches_from,
            ..
        } = self.context;
        let Some(source) = benches_from else {
            return engine.suite(commit);
        };
        let overlay = match self.overlay.take() {
            Some(overlay) => overlay,
            None => self.overlay_from(source)?,
        };
        engine.suite(
            &self
                .overlay
                .insert(overlay)
                .apply(&project.repository, commit)?,
        )
    }

    fn overlay_from(&self, source: &CommitId) -> Result<BenchOverlay> {
        let suite = self.context.engine.suite(source)?;
        let fault = match &suite {
            Attempt::Worked(suite) if suite.revision.builds().next().is_some() => {
                return Ok(BenchOverlay::of(
                    &suite.revision,
                    self.context.project.relative_root()?,
                ));
            }
            Attempt::Worked(suite) => suite
                .revision
                .targets
                .iter()
                .find_map(|(_, built)| built.as_ref()?.fault()),
            Attempt::Failed(fault) => Some(fault),
        };
        let cause = fault.map_or("it has no selected benchmark", |fault| &fault.message);
        bail!(Usage(format!(
            "cannot take the benchmarks from {}: {cause}",
            text::short(source)
        )));
    }
}
