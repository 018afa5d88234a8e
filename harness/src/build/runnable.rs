//! An artifact, with the framework that drives it and the slots in which it runs.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Deref;
use std::path::{MAIN_SEPARATOR, Path};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result};
use process::orphans;
use process::secrets::mask;

use super::absent::Absent;
use super::context::BuildContext;
use super::framework::{self, Entry, Evidence, Framework};
use super::names::names;
use super::ownership::Ownership;
use super::snapshot::Snapshot;
use super::{Artifact, RunFolder, Slots, untracked};
use crate::error::Attempt;
use crate::project::cargo::{BenchTarget, Executable, Package};
use crate::project::rust_source::Source;

pub(crate) type Built = Attempt<Rc<Build>>;

pub(crate) struct Build {
    pub artifact: Arc<Artifact>,
    pub framework: Rc<dyn Framework>,
    /// The same sources, built for profiles and never timed, once that has been asked for.
    pub with_debug_information: OnceCell<Built>,
    pub(super) slots: Rc<Slots>,
}

impl Deref for Build {
    type Target = Artifact;

    fn deref(&self) -> &Artifact {
        &self.artifact
    }
}

impl Build {
    pub(super) fn of(
        artifact: Artifact,
        framework: Rc<dyn Framework>,
        context: &BuildContext,
    ) -> Rc<Self> {
        Rc::new(Self {
            artifact: Arc::new(artifact),
            framework,
            with_debug_information: OnceCell::new(),
            slots: context.slots.clone(),
        })
    }

    /// The slot in use holds the snapshot. It returns `None` for an executable of another framework.
    pub(super) fn new(
        package: &Package,
        target: &BenchTarget,
        executable: Executable,
        context: &BuildContext,
        snapshot: &Arc<Snapshot>,
    ) -> Result<Option<Built>> {
        let kept = snapshot.kept(&executable.path);
        let bytes = fs_err::read(kept.context("the executable was not kept")?)?;
        let compiled: BTreeSet<_> = executable
            .sources
            .union(&executable.library_sources)
            .collect();
        let Some(framework) = framework::recognise(&Evidence {
            executable: &bytes,
            code: &Source::read_all(&compiled),
        }) else {
            return Ok(None);
        };
        let (checkout, strings) = (
            context.slots.checkout(),
            context.strings_in(compiled.iter().copied()),
        );
        let strings = || strings.iter().map(String::as_str);
        let declared = &context.project.config.inputs;
        let is_named = names(strings().chain(declared.iter().map(String::as_str)));
        let is_needed = |one: &&Absent| {
            let path = checkout.join(&one.path);
            // A submodule is named by the start of a path.
            let is_above =
                strings().any(|text| Path::new(text).iter().any(|part| one.path.ends_with(part)));
            is_named.perhaps(&one.path)
                || is_above
                || compiled.contains(&path)
                || path.starts_with(executable.folder.join("benches"))
        };
        if let Some(absent) = context.absent.iter().find(is_needed) {
            return Ok(Some(Attempt::Failed(absent.fault())));
        }

        let cargo = context.cargo_for(package);
        let variables = cargo.variables(&executable);
        let mut environment = cargo.environment_of(package, &executable)?;
        let mut drivers = executable.drivers.iter();
        if let Some((name, version)) =
            drivers.find(|(name, _)| framework.traits().driver == Some(name))
        {
            let provided = cargo.provide(name, version, &context.slots.share().join("tools"));
            match Attempt::of(provided)? {
                Attempt::Worked(folder) => folder
                    .iter()
                    .try_for_each(|one| environment.search_first(one))?,
                Attempt::Failed(fault) => return Ok(Some(Attempt::Failed(fault))),
            }
        }

        let mut texts = strings().chain(variables.iter().map(|(_, value)| &**value));
        let names_target = texts.any(|text| text.split(['/', ' ']).any(|part| part == "target"));
        let is_withheld = |name: &&str| {
            environment.get(name).is_none() && context.project.environment.get(name).is_some()
        };
        let files = match target.kind.is_product() {
            true => Ownership::default(),
            false => Ownership::of(&target.source, &executable, context),
        };
        let input = |input| snapshot.source.in_slot(&context.root).join(input);
        let artifact = Artifact {
            target: target.id.clone(),
            fingerprint: snapshot.fingerprint(&target.id, &bytes),

            withheld: strings().filter(is_withheld).map(String::from).collect(),
            environment,
            runner: cargo.runner()?,
            linked_workspace: names_target.then(|| package.root.clone()),
            variables,
            snapshot: snapshot.clone(),
            setup: None,
            files,
            inputs: declared.iter().map(input).collect(),
            missed: untracked::missed(
                context.project,
                &context.root,
                &executable.folder,
                strings(),
            ),
            executable,
        };
        Ok(Some(Attempt::Worked(Self::of(
            artifact, framework, context,
        ))))
    }

    /// A name may hold the path at which it was built, which differs between machines. What is
    /// left of that starts at the top of the repository.
    pub(crate) fn id_of(&self, entry: &Entry) -> String {
        let without = |id: String, place: &Path| {
            let place = place.to_string_lossy();
            id.replace(&format!("{place}{MAIN_SEPARATOR}"), "")
                .replace(&*place, ".")
        };
        let id = self.framework.id(entry, &self.target);
        mask::secrets(&[self.checkout(), self.slot()].into_iter().fold(id, without))
    }

    /// Puts its files in a run folder, unless one has them already.
    pub(crate) fn run_folder(&self) -> Result<RunFolder<'_>> {
        RunFolder::take(&self.slots, &self.artifact)
    }

    /// Ends the processes that any benchmark has left behind.
    pub(crate) fn end_orphans(&self) -> Result<()> {
        orphans::end(orphans::IN_BENCHMARK, self.slots.share())
    }
}
