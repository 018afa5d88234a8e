//! The walk: builds each commit, measures what it lacks, and stores that in one piece.

mod plan;
mod reference;
mod survey;

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

pub(crate) use self::plan::Plan;
use crate::build::{Revision, Slots};
use crate::config::Settings;
use crate::error::contain;
use crate::history::History;
use crate::measure::Loaded;
use crate::process::cpu_model;
use crate::project::Project;
use crate::record::{Failure, Record, Testbed, Visit};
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
    pub progress: &'a Progress,
}

pub(crate) struct Walk<'a> {
    context: Context<'a>,
    store: Store,
    /// Every testbed's, with all that has been stored so far.
    pub histories: BTreeMap<Testbed, History>,
    slots: Slots,
    cpu: String,
    reference: Option<Loaded>,
    /// Commits that were built once and no longer do.
    unbuildable: HashSet<String>,
    /// Builds that this walk has run, whose failures need no second retry.
    tried: HashSet<String>,
}

impl<'a> Walk<'a> {
    /// `histories` are those of the store, and include the context's testbed.
    pub(crate) fn new(
        context: Context<'a>,
        store: Store,
        histories: BTreeMap<Testbed, History>,
        slots: Slots,
    ) -> Self {
        let (unbuildable, tried) = Default::default();
        Self { context, store, histories, slots, cpu: cpu_model(), reference: None, unbuildable, tried }
    }

    fn history(&self) -> &History {
        &self.histories[&self.context.testbed]
    }

    pub(crate) fn is_complete(&self, commit: &str) -> bool {
        self.history().is_complete(commit, &self.context.project.selection, self.context.retry)
    }

    fn save(&mut self, visit: Visit) -> Result<()> {
        self.store.add(&[Record::new(self.context.testbed.clone(), visit.clone())])?;
        self.histories.entry(self.context.testbed.clone()).or_default().add(visit);
        Ok(())
    }

    /// Measures what the commit lacks, and stores it in one piece.
    pub(crate) fn visit(&mut self, commit: &str) -> Result<()> {
        let Context { project, settings, progress, .. } = self.context;
        progress.begin_commit(&project.repository.describe(commit)?);
        let mut visit = Visit { commit: commit.to_owned(), cpu: self.cpu.clone(), ..Visit::default() };
        let revision = contain(Revision::build(project, settings, &self.slots.candidate()?, commit))?;
        let mut candidate = Loaded::new(
            revision.unwrap_or_else(|fault| {
                visit.failures.push(Failure::new(fault, None, None));
                Revision::default()
            }),
            settings.timeout,
        );
        visit.rustc = candidate.revision.rustc.clone();
        progress.warn(&candidate.revision.warnings());

        let wanted = self.survey(&mut candidate, &mut visit)?;
        self.measure(wanted.clone(), &mut visit)?;
        let takes_over = self.takes_over(&visit);
        if takes_over {
            self.tighten(&wanted, &mut visit)?;
        }
        progress.end_commit(&visit);
        self.save(visit)?;
        if takes_over {
            self.slots.swap()?;
            self.reference = Some(candidate);
        }
        Ok(())
    }
}
