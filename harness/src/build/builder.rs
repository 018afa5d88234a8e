//! Gives each commit's revision, from the kept builds or else from cargo.

use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Result, ensure};
use model::record::Stage;
use model::{CommitId, text};
use tracing::debug;

use super::context::BuildContext;
use super::kept::Compiled;
use super::recipe::{Recipe, Scope};
use super::snapshot::{Snapshot, Source};
use super::{Build, Built, Layouts, Revision, Slots, compiling};
use crate::error::{Attempt, Fault};
use crate::project::Project;
use crate::project::cargo::Compilers;
use crate::project::config::Settings;
use crate::project::git::Checkout;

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

    pub(crate) fn revision(&self, commit: &CommitId) -> Result<Revision> {
        let _span = tracing::debug_span!("build", commit = %text::short(commit)).entered();
        let Some((context, checkout)) = self.inspect(commit)? else {
            debug!("not compiled: it has no Cargo.toml");
            return Ok(Revision::without_workspace(commit, &self.project.selection));
        };
        self.build(&context, checkout)
    }

    /// The build's target alone, from the same sources. It is made once.
    pub(crate) fn with_debug_information(&self, build: &Build) -> Result<Built> {
        let make = || {
            let absent = |cause| Fault::new(Stage::Build, cause);
            ensure!(
                cfg!(target_os = "linux"),
                absent("only Linux's can be read")
            );
            let (mut context, checkout) =
                self.inspect(build.commit())?.ok_or(absent("it is gone"))?;
            context.only = Some(build.target.clone());
            for cargo in &mut context.cargos {
                cargo.add_debug_information(&self.slots.share().join("linker"))?;
            }
            let revision = self.build(&context, checkout)?;
            Ok(revision
                .target(&build.target)
                .cloned()
                .ok_or(absent("it is gone"))?
                .into_result()?)
        };
        if let Some(known) = build.with_debug_information.get() {
            return Ok(known.clone());
        }
        let _span =
            tracing::debug_span!("debug information", commit = %text::short(build.commit()))
                .entered();
        let built = Attempt::of(make())?;
        Ok(build.with_debug_information.get_or_init(|| built).clone())
    }

    fn build(&self, context: &BuildContext, checkout: Checkout) -> Result<Revision> {
        let (compiled, was_compiled) = self.compiled(context)?;
        let mut tree = context.tree.clone();
        compiled.outputs.add_to(&mut tree);
        let snapshot = Arc::new(Snapshot {
            source: context.source.clone(),
            compiled,
            tree,
            contents: self.slots.kept.content(""),
        });
        self.slots.enter(&snapshot, Some(checkout))?;
        Revision::new(context, &snapshot, was_compiled)
    }

    /// `None` where it can't be linked in other layouts.
    pub(crate) fn layouts(&self, build: &Build) -> Result<Option<Layouts>> {
        match self.inspect(build.commit())? {
            Some((context, _)) if !build.is_command() => Layouts::link(build, context),
            _ => Ok(None),
        }
    }

    /// The commit is looked at in a run slot, so that the builder's files keep their
    /// dates unless cargo is needed.
    fn inspect(&self, commit: &CommitId) -> Result<Option<(BuildContext<'_>, Checkout)>> {
        let Self {
            project,
            settings,
            slots,
            ..
        } = self;
        let mut source = Source {
            commit: commit.clone(),
            files: Arc::default(),
            slot: slots.folder(),
            checkout: slots.checkout(),
            links: Vec::new(),
            lockfiles: Vec::new(),
        };
        slots.enter_vacant()?;
        let checkout = slots.check_out(&source)?;
        source.files = project.repository.files(commit)?.into();
        let context = BuildContext::inspect(project, settings, slots, &self.compilers, source)?;
        Ok(context.map(|context| (context, checkout)))
    }

    /// With whether cargo had to run.
    fn compiled(&self, context: &BuildContext) -> Result<(Arc<Compiled>, bool)> {
        if context.selected_benches().next().is_none()
            && context.selected_commands().next().is_none()
        {
            debug!("not compiled: it has no selected target");
            return Ok((Arc::default(), false));
        }
        let recipe = Recipe::of(context);
        for scope in [Scope::Commit, Scope::Sources, Scope::Run] {
            let Some(kept) = self.slots.kept.find(&recipe.name(scope)) else {
                continue;
            };
            match kept
                .watched
                .iter()
                .find(|(one, state)| context.cargo().state_of(one) != *state)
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
        let compiled = compiling::in_builder(context, || compiling::compile(context))?;
        let scopes = recipe.scopes_of(&compiled);
        debug!(?scopes, "keeping the build");
        let names = scopes.iter().map(|&scope| recipe.name(scope));
        Ok((self.slots.kept.add(names, compiled)?, true))
    }
}
