//! Gives each commit's revision, from the kept builds or else from cargo.

use std::rc::Rc;

use anyhow::Result;
use benchtrail_reports::text;
use tracing::debug;

use super::context::BuildContext;
use super::kept::Compiled;
use super::recipe::{Recipe, Scope};
use super::snapshot::{Snapshot, Source};
use super::{Revision, Slots, compiling};
use crate::cargo::Compilers;
use crate::config::Settings;
use crate::ids::CommitId;
use crate::process::orphans;
use crate::project::Project;

pub(crate) struct Builder<'a> {
    project: &'a Project,
    settings: &'a Settings,
    slots: Rc<Slots>,
    compilers: Compilers,
}

impl<'a> Builder<'a> {
    pub(crate) fn new(project: &'a Project, settings: &'a Settings, slots: Rc<Slots>) -> Self {
        Self {
            project,
            settings,
            slots,
            compilers: Compilers::default(),
        }
    }

    /// The commit is looked at in a run slot, so that the builder's files keep their
    /// dates unless cargo is needed.
    pub(crate) fn revision(&self, commit: &CommitId) -> Result<Revision> {
        let Self {
            project,
            settings,
            slots,
            ..
        } = self;
        let _span = tracing::debug_span!("build", commit = %text::short(commit)).entered();
        let mut environment = project.environment.clone();
        environment.set(orphans::IN_CACHE, slots.cache());
        let repository = project.repository.clone();
        let source = Source {
            repository,
            commit: commit.clone(),
            environment,
            links: Vec::new(),
            lockfile: None,
        };
        slots.enter_vacant()?;
        let checkout = source.check_out(slots)?;
        let Some(context) =
            BuildContext::inspect(project, settings, slots, &self.compilers, source)?
        else {
            debug!("not compiled: it has no Cargo.toml");
            return Ok(Revision::without_workspace(commit, &project.selection));
        };
        let (compiled, was_compiled) = self.compiled(&context)?;
        let snapshot = Snapshot::new(
            slots.clone(),
            context.source.clone(),
            context.files.clone(),
            compiled.clone(),
            checkout,
        )?;
        Revision::new(&context, &compiled, &Rc::new(snapshot), was_compiled)
    }

    /// With whether cargo had to run.
    fn compiled(&self, context: &BuildContext) -> Result<(Rc<Compiled>, bool)> {
        if context.selected_benches().next().is_none()
            && context.selected_commands().next().is_none()
        {
            debug!("not compiled: it has no selected target");
            return Ok((Rc::default(), false));
        }
        let recipe = Recipe::of(context)?;
        for scope in [Scope::Sources, Scope::Commit, Scope::Run] {
            let Some(kept) = self.slots.kept.find(&recipe.name(scope)) else {
                continue;
            };
            match kept
                .watched
                .iter()
                .find(|(one, state)| context.cargo.state_of(one) != *state)
            {
                Some((one, _)) => debug!("the kept build is of no use: {one:?} has changed"),
                None => {
                    debug!(
                        ?scope,
                        "not compiled: a kept build has the same sources and settings"
                    );
                    return Ok((kept, false));
                }
            }
        }
        debug!("compiling: no kept build has these sources and settings");
        let compiled = compiling::compile(context)?;
        let scope = recipe.scope_of(&compiled, context);
        debug!(?scope, "keeping the build");
        Ok((self.slots.kept.add(&recipe.name(scope), compiled)?, true))
    }
}
