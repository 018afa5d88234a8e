//! One bench target's executable, with all that it needs to run.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use model::{CommitId, Fingerprint};
use process::secrets::mask;
use process::{Environment, orphans};

use super::absent::Absent;
use super::context::BuildContext;
use super::inputs::RunInputs;
use super::layout::Layout;
use super::names::names;
use super::ownership::Ownership;
use super::snapshot::Snapshot;
use super::sources::Sources;
use super::{commands, fingerprint, target_link, untracked};
use crate::build::framework::{self, Entry, Evidence, Framework};
use crate::error::Attempt;
use crate::project::cargo::{BenchTarget, Executable, Package};

pub(crate) type Built = Attempt<Rc<Build>>;

pub(crate) struct Build {
    /// `package/target`.
    pub target: String,
    pub fingerprint: Fingerprint,
    /// A hash of the benchmarks' own files, without the code that they measure.
    pub definition: String,
    pub executable: Executable,
    pub environment: Environment,
    /// Those that cargo's config and its build script set.
    pub variables: Vec<(String, String)>,
    /// The words that cargo's config puts before the executable.
    pub runner: Vec<OsString>,
    pub framework: Rc<dyn Framework>,
    /// The same sources, built for profiles and never timed, once that has been asked for.
    pub with_debug_information: OnceCell<Built>,
    pub(super) snapshot: Rc<Snapshot>,
    /// Its workspace's folder, if its code names `target`, which is then a link there.
    pub(super) linked_workspace: Option<PathBuf>,
    /// The config's variables.
    pub(super) configured: BTreeMap<String, String>,
    /// Of a command.
    pub(super) setup: Option<commands::Setup>,
    pub(super) files: Ownership,
    /// Absent for a command, which may read any file.
    pub(super) inputs: Option<RunInputs>,
    /// Files of the user's that it seems to need and doesn't have.
    pub(super) missed: BTreeSet<PathBuf>,
}

impl Build {
    /// `None` for an executable of another framework.
    pub(super) fn new(
        package: &Package,
        target: &BenchTarget,
        executable: Executable,
        context: &BuildContext,
        snapshot: &Rc<Snapshot>,
    ) -> Result<Option<Built>> {
        let bytes = fs_err::read(&executable.path)?;
        let compiled: BTreeSet<_> = executable
            .sources
            .union(&executable.library_sources)
            .collect();
        let linked = Sources::of(&compiled);
        let Some(framework) = framework::recognise(&Evidence {
            executable: &bytes,
            code: &crate::project::rust_source::Source::read_all(&compiled),
        }) else {
            return Ok(None);
        };
        let checkout = context.slots.checkout();
        let declared = context.project.config.inputs.iter().map(String::as_str);
        let is_named = names(linked.paths().chain(declared.clone()));
        let is_needed = |one: &&Absent| {
            let path = checkout.join(&one.path);
            // A submodule is named by the start of a path.
            let is_above = linked
                .paths()
                .any(|text| Path::new(text).iter().any(|part| one.path.ends_with(part)));
            is_named.perhaps(&one.path)
                || is_above
                || compiled.contains(&path)
                || path.starts_with(executable.folder.join("benches"))
        };
        if let Some(absent) = context.absent.iter().find(is_needed) {
            return Ok(Some(Attempt::Failed(absent.fault())));
        }

        let (cargo, workspace) = (context.cargo_for(package), &context.workspace);
        let layout = Layout::of(&checkout, workspace, &executable.packages);
        let sources = Sources::read(&checkout, &layout, &context.files);
        let (variables, runner) = (cargo.variables(&executable), cargo.runner()?);
        let in_runner: Vec<_> = runner
            .iter()
            .map(|word| word.to_string_lossy().into_owned())
            .collect();
        let values = variables
            .iter()
            .map(|(_, value)| value)
            .chain(context.settings.env.values())
            .chain(&in_runner);
        let texts = sources.paths().chain(linked.paths());
        let mut inputs = RunInputs::find(
            layout,
            &context.files,
            texts,
            values.map(String::as_str).chain(declared),
        );
        inputs.add_packages(
            &workspace.with_dependencies(target.started.built.iter()),
            &context.files,
        );
        let mut environment = cargo.environment_of(package, &executable)?;
        if let Some((name, version)) = executable
            .drivers
            .iter()
            .find(|(name, _)| framework.driver() == Some(name))
        {
            let provided = cargo.provide(name, version, &context.slots.share().join("tools"));
            match Attempt::of(provided)? {
                Attempt::Worked(folder) => folder
                    .iter()
                    .try_for_each(|one| environment.search_first(one))?,
                Attempt::Failed(fault) => return Ok(Some(Attempt::Failed(fault))),
            }
        }

        let names_target = linked
            .paths()
            .chain(variables.iter().map(|(_, value)| &**value))
            .any(|text| text.split(['/', ' ']).any(|part| part == "target"));
        let settings = variables.iter().cloned().chain(
            in_runner
                .into_iter()
                .map(|word| ("runner".to_owned(), word)),
        );
        let files = match target.kind.is_product() {
            true => Ownership::default(),
            false => Ownership::of(&target.source, &executable, context),
        };
        let own = context
            .files
            .iter()
            .filter(|file| files.own.contains(&file.path));
        Ok(Some(Attempt::Worked(Rc::new(Self {
            target: target.id.clone(),
            fingerprint: fingerprint::of(
                &target.id,
                &bytes,
                &executable,
                &Vec::from_iter(settings),
                &inputs,
                context,
            )?,
            definition: fingerprint::of_files(&target.id, own),
            environment,
            runner,
            linked_workspace: names_target.then(|| package.root.clone()),
            variables,
            framework,
            snapshot: snapshot.clone(),
            configured: context.settings.env.clone(),
            setup: None,
            with_debug_information: OnceCell::new(),
            files,
            inputs: Some(inputs),
            missed: untracked::missed(context.project, &context.root, &executable.folder, &sources),
            executable,
        }))))
    }

    /// A name may hold the path at which it was built, which differs between machines. What is
    /// left of that starts at the top of the repository.
    pub(crate) fn id_of(&self, entry: &Entry) -> String {
        let places = [self.checkout(), self.snapshot.slots.folder()];
        let without = |id: String, place: &PathBuf| {
            let place = place.to_string_lossy();
            id.replace(&format!("{place}{MAIN_SEPARATOR}"), "")
                .replace(&*place, ".")
        };
        let id = self.framework.id(entry, &self.target);
        mask::secrets(&places.iter().fold(id, without))
    }

    pub(crate) fn is_command(&self) -> bool {
        self.setup.is_some()
    }

    /// It may be a commit of our own making.
    pub(crate) fn commit(&self) -> &CommitId {
        &self.snapshot.source.commit
    }

    /// Where its commit's files are while it runs.
    pub(crate) fn checkout(&self) -> PathBuf {
        self.snapshot.slots.checkout()
    }

    /// Its executable, or the built programs that a command names. They are in place
    /// afterwards.
    pub(crate) fn programs(&self) -> Result<Vec<&PathBuf>> {
        self.enter()?;
        let Executable {
            path, companions, ..
        } = &self.executable;
        Ok(match self.is_command() {
            true => companions.iter().filter(|path| path.is_file()).collect(),
            false => vec![path],
        })
    }

    /// Whether a process of each may be alive at once. A `prepare` tells of state that
    /// both might share, and two commands in one slot need one link for two targets.
    pub(crate) fn can_run_beside(&self, other: &Self) -> bool {
        let mut setups = self.setup.iter().chain(&other.setup);
        setups.all(|setup| setup.prepare.is_none() && !Rc::ptr_eq(&self.snapshot, &other.snapshot))
    }

    /// The share of the cache that it runs in.
    pub(crate) fn share(&self) -> &Path {
        self.snapshot.slots.share()
    }

    /// Puts its files in a slot, which then stays filled until two other revisions have
    /// run.
    pub(crate) fn enter(&self) -> Result<()> {
        self.snapshot.enter().map(drop)
    }

    pub(crate) fn before_run(&self, limit: Duration) -> Result<()> {
        self.snapshot.enter()?.before_run();
        let ours = self.snapshot.slots.target();
        (self.linked_workspace.iter())
            .try_for_each(|root| target_link::point(root, &ours, &ours))?;
        self.setup
            .as_ref()
            .map_or(Ok(()), |setup| setup.before_run(limit))
    }

    /// Undoes one run, and returns a file that it edited. Only a `thorough` look sees
    /// all files.
    pub(crate) fn after_run(&self, thorough: bool) -> Result<Option<PathBuf>> {
        let state = self.snapshot.enter()?;
        // A command has `prepare` for what it writes.
        let growing = if self.setup.is_none() {
            state.remove_growing(thorough)?
        } else {
            None
        };
        Ok(if thorough { state.restore()? } else { None }.or(growing))
    }

    /// Ends the processes that any benchmark has left behind.
    pub(crate) fn end_orphans(&self) -> Result<()> {
        orphans::end(orphans::IN_BENCHMARK, self.share())
    }
}
