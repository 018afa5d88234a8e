//! The walk: builds each commit, measures what it lacks, and stores that in one piece.
//! Then it narrows and confirms the changes that show.

mod inquiry;
mod narrow;
mod plan;
mod reference;
mod relevance;
mod survey;

use std::collections::HashSet;

use anyhow::{Result, bail};
use benchtrail_reports::text;

pub(crate) use self::narrow::Depth;
pub(crate) use self::plan::Plan;
use crate::build::{Revision, Slots, Transplant};
use crate::config::Settings;
use crate::error::{Fault, Usage, contain};
use crate::history::{Histories, History};
use crate::measure::{Loaded, Names, Side};
use crate::process::{check_room, cpu_model};
use crate::project::Project;
use crate::record::{Record, Testbed, Visit};
use crate::store::Store;
use crate::ui::Progress;

/// What a walk works with.
pub(crate) struct Context<'a> {
    pub project: &'a Project,
    pub settings: &'a Settings,
    pub testbed: Testbed,
    /// The commits that may serve as a reference, oldest first.
    pub line: &'a [String],
    pub retry: bool,
    /// The commit whose benchmarks are built against every commit's code.
    pub benches_from: Option<&'a str>,
    /// The smallest change worth reporting, as a share.
    pub smallest: f64,
    pub progress: &'a Progress,
}

pub(crate) struct Walk<'a> {
    context: Context<'a>,
    store: &'a mut Store,
    /// Every testbed's, with all that has been stored so far.
    pub histories: &'a mut Histories,
    slots: &'a mut Slots,
    cpu: String,
    reference: Option<Held>,
    /// The last visited commit, while its slot still has it.
    candidate: Option<Held>,
    transplant: Option<Transplant>,
    /// Commits that were built once and no longer do.
    unbuildable: HashSet<String>,
    /// Builds that this walk has run, whose failures need no second retry.
    tried: HashSet<String>,
    /// The commits that this walk has built to measure them.
    pub visited: HashSet<String>,
}

/// A commit in a slot.
struct Held {
    commit: String,
    loaded: Loaded,
}

impl<'a> Walk<'a> {
    /// `histories` are those of the store, and include the context's testbed.
    pub(crate) fn new(
        context: Context<'a>,
        store: &'a mut Store,
        histories: &'a mut Histories,
        slots: &'a mut Slots,
    ) -> Self {
        let (reference, candidate, transplant, unbuildable, tried, visited) = Default::default();
        let cpu = cpu_model();
        Self {
            context,
            store,
            histories,
            slots,
            cpu,
            reference,
            candidate,
            transplant,
            unbuildable,
            tried,
            visited,
        }
    }

    fn history(&self) -> &History {
        &self.histories[&self.context.testbed]
    }

    pub(crate) fn is_complete(&self, commit: &str) -> bool {
        self.visited.contains(commit)
            || self.history().is_complete(commit, &self.context.project.selection, self.context.retry)
    }

    /// It is stored with the commit's own names, so that an alias can be taken back.
    fn save(&mut self, visit: Visit, names: &Names) -> Result<()> {
        self.store.add(&[Record::new(self.context.testbed.clone(), names.as_observed(visit.clone()))])?;
        self.histories.entry(self.context.testbed.clone()).or_default().add(visit);
        Ok(())
    }

    /// Builds exactly this commit in one side's slot, which loses what it held.
    fn build(&mut self, side: Side, source: &str) -> Result<Result<Loaded, Fault>> {
        let Context { project, settings, .. } = self.context;
        let (held, slot) = match side {
            Side::Candidate => (&mut self.candidate, self.slots.candidate()?),
            Side::Reference => (&mut self.reference, self.slots.reference()?),
        };
        *held = None;
        Ok(contain(Revision::build(project, settings, &slot, source))?
            .map(|built| Loaded::new(built, settings)))
    }

    /// Builds a commit with the benchmarks that this walk is about.
    fn load(&mut self, side: Side, commit: &str) -> Result<Result<Loaded, Fault>> {
        let Context { project, benches_from, .. } = self.context;
        if let Some(donor) = benches_from.filter(|_| self.transplant.is_none()) {
            let cause = match self.build(side, donor)? {
                Ok(Loaded { revision, .. }) if revision.builds().next().is_some() => {
                    self.transplant = Some(Transplant::of(&revision, project.relative_root()?));
                    return self.load(side, commit);
                }
                Ok(loaded) => loaded.revision.targets.into_iter().find_map(|(_, built)| built?.err()),
                Err(fault) => Some(fault),
            };
            let cause = cause.map_or("it has no selected benchmark".to_owned(), |fault| fault.message);
            bail!(Usage(format!("cannot take the benchmarks from {}: {cause}", text::short(donor))));
        }
        let source = self.transplant.as_ref().map(|transplant| transplant.apply(&project.repository, commit));
        self.build(side, source.transpose()?.as_deref().unwrap_or(commit))
    }

    fn swap_sides(&mut self) -> Result<()> {
        std::mem::swap(&mut self.reference, &mut self.candidate);
        self.slots.swap()
    }

    /// Measures what the commit lacks, and stores it in one piece.
    pub(crate) fn visit(&mut self, commit: &str) -> Result<()> {
        let Context { project, settings, progress, .. } = self.context;
        progress.begin_commit(&project.repository.describe(commit)?);
        let mut visit = Visit { commit: commit.to_owned(), cpu: self.cpu.clone(), ..Visit::default() };
        let mut loaded = self.load(Side::Candidate, commit)?.unwrap_or_else(|fault| {
            visit.failures.push(fault.of(None, None));
            Loaded::new(Revision::default(), settings)
        });
        visit.rustc = loaded.revision.rustc.clone();
        progress.warn(&loaded.revision.warnings());

        let wanted = self.survey(&mut loaded, &mut visit)?;
        self.measure(wanted.clone(), &mut visit)?;
        let takes_over = self.takes_over(&visit);
        if takes_over {
            self.tighten(&wanted, &mut visit)?;
        }
        if !visit.failures.is_empty() {
            check_room(&project.cache()?.folder)?;
        }
        progress.end_commit(&visit);
        self.save(visit, &loaded.names())?;
        self.visited.insert(commit.to_owned());
        self.candidate = Some(Held { commit: commit.to_owned(), loaded });
        if takes_over { self.swap_sides() } else { Ok(()) }
    }
}
