//! Builds the config's commands.
//!
//! Each build step has a target folder of its own, so that none replaces another's
//! programs. While a command builds or runs, `target` in the workspace is a link to
//! that folder.

use std::cell::{LazyCell, OnceCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use fs_err as fs;
use model::record::Stage;
use process::{Ending, Environment, Finished, Placement, folders, launcher};
use walkdir::{DirEntry, WalkDir};

use super::context::BuildContext;
use super::kept::Compiled;
use super::layout::is_prose;
use super::names::{self, Names};
use super::snapshot::Snapshot;
use super::sources::Sources;
use super::{Build, Built, fingerprint, target_link};
use crate::build::framework::command;
use crate::error::{Attempt, Fault};
use crate::progress::{self, Activity};
use crate::project::Project;
use crate::project::cargo::{self, Executable, Package};
use crate::project::config::{self, Command, Words};
use crate::project::git::TrackedFile;

/// Commands with the same build step share its digest, and its target folder.
fn digest(command: &Command) -> String {
    config::digest(&[command.build.as_ref()])
}

/// In the builder's slot, each once.
pub(super) fn run_build_steps(context: &BuildContext) -> Result<BTreeMap<String, Attempt<()>>> {
    let commands: BTreeMap<_, _> = context
        .selected_commands()
        .filter(|one| one.bench.is_none())
        .map(|one| (digest(one), one))
        .collect();
    commands
        .into_iter()
        .map(|(digest, command)| Ok((digest, run_build_step(command, context)?)))
        .collect()
}

fn run_build_step(command: &Command, context: &BuildContext) -> Result<Attempt<()>> {
    let setup = Setup::new(command, context);
    fs::create_dir_all(&setup.folder)?;
    remove_outputs(&setup.folder)?;
    super::mark_as_cache(&setup.folder)?;
    let Some(step) = &command.build else {
        // It may build as it runs, as `cargo run` does. A failure shows when it is measured.
        for command in context
            .selected_commands()
            .filter(|one| one.build.is_none() && one.bench.is_none())
        {
            progress::doing(Activity::RunningBuildStep(command.id()));
            for step in command.steps() {
                setup.run(step, context.settings.timeout)?;
            }
        }
        return Ok(Attempt::Worked(()));
    };
    progress::doing(Activity::RunningBuildStep(command.id()));
    let done = setup.run(step, context.settings.build_timeout)?;
    match done.ending {
        Ending::Success => Ok(Attempt::Worked(())),
        _ => cargo::fault("the build step", &done, "").map(Attempt::Failed),
    }
}

/// Each command's target, with its outcome if it is selected.
pub(super) fn builds(
    context: &BuildContext,
    compiled: &Compiled,
    snapshot: &Rc<Snapshot>,
) -> Result<Vec<(String, Option<Built>)>> {
    let (is_named, read) = (
        names(context.project),
        LazyCell::new(|| readable_files(context)),
    );
    let absent = context
        .absent
        .iter()
        .find(|one| is_named.perhaps(&one.path))
        .map(|one| one.fault());
    let one = |command: &Command| {
        if !context.is_wanted(&command.target()) {
            return Ok((command.target(), None));
        }
        let fault = compiled
            .steps
            .get(&digest(command))
            .and_then(Attempt::fault)
            .or(absent.as_ref());
        let built = match fault {
            Some(fault) => Attempt::Failed(fault.clone()),
            None => Attempt::of(build(command, context, snapshot, &read).map(Rc::new))?,
        };
        Ok((command.target(), Some(built)))
    };
    context.project.config.commands.iter().map(one).collect()
}

/// Leaves only what cargo builds from, or a commit that lacks a program would run
/// another commit's.
fn remove_outputs(folder: &Path) -> Result<()> {
    let is_kept = |entry: &DirEntry| {
        let is_cargos = [
            "deps",
            "build",
            ".fingerprint",
            "incremental",
            ".cargo-lock",
        ]
        .iter()
        .any(|name| entry.file_name() == *name);
        is_cargos && entry.path().with_file_name(".cargo-lock").exists()
    };
    let entries = WalkDir::new(folder)
        .into_iter()
        .filter_entry(|entry| !is_kept(entry));
    for entry in entries
        .collect::<Result<Vec<_>, _>>()?
        .iter()
        .filter(|entry| !entry.file_type().is_dir())
    {
        fs::remove_file(entry.path())?;
    }
    Ok(())
}

/// The files that the config's commands or inputs name.
fn names(project: &Project) -> Names<'_> {
    let steps = project.config.commands.iter().flat_map(Command::steps);
    let texts = steps
        .flat_map(Words::as_written)
        .chain(&project.config.inputs);
    names::names(
        texts.flat_map(|text| text.split(|c: char| c.is_whitespace() || "=\"';|&<>()".contains(c))),
    )
}

/// What a command reads isn't known, so it may be any file but prose that nothing names.
pub(crate) fn commands_may_read(project: &Project) -> impl Fn(&Path) -> bool {
    let is_named = names(project);
    move |path| !is_prose(path) || is_named.perhaps(path)
}

/// All that a command may read, with the prose that some code names.
fn readable_files<'a>(context: &'a BuildContext) -> Vec<&'a TrackedFile> {
    let may_read = commands_may_read(context.project);
    let sources = Sources::of(
        context
            .files
            .iter()
            .map(|file| context.slots.checkout().join(&file.path)),
    );
    let is_in_code = |path: &Path| {
        path.file_name()
            .is_some_and(|name| sources.code().contains(&*name.to_string_lossy()))
    };
    context
        .files
        .iter()
        .filter(|file| may_read(&file.path) || is_in_code(&file.path))
        .collect()
}

fn build(
    command: &Command,
    context: &BuildContext,
    snapshot: &Rc<Snapshot>,
    read: &[&TrackedFile],
) -> Result<Build> {
    let mut setup = Setup::new(command, context);
    let mut executable = Executable::default();
    (executable.path, executable.folder) = (launcher::own_program()?, setup.root.clone());
    let words = if let Some(id) = &command.bench {
        let (package, bench) = bench_of(id, context, &snapshot.compiled)?;
        let cargo = context.cargo_for(package);
        (setup.root, setup.folder) = (package.root.clone(), context.slots.target());
        setup.environment = cargo.environment_of(package, bench)?;
        executable.folder.clone_from(&package.folder);
        executable.companions.insert(bench.path.clone());
        let words = [
            cargo.runner()?,
            vec![bench.path.clone().into(), "--bench".into()],
        ]
        .concat();
        words
            .iter()
            .map(|word| word.to_string_lossy().into_owned())
            .collect()
    } else {
        let written = command.run.iter().flat_map(Words::as_written);
        let words = written.flat_map(|text| text.split_whitespace());
        let built = words.filter_map(|word| word.trim_start_matches("./").strip_prefix("target/"));
        executable.companions = built.map(|inner| setup.folder.join(inner)).collect();
        command.run.iter().flat_map(Words::to_vec).collect()
    };
    let mut environment = setup.environment.clone();
    environment.set(launcher::CODE_VARIABLE, command.exit_code.to_string());
    Ok(Build {
        target: command.target(),
        fingerprint: fingerprint::of_files(&command.target(), read.iter().copied()).into(),
        definition: command.target(),
        executable,
        environment,
        variables: Vec::new(),
        runner: Vec::new(),
        linked_workspace: None,
        framework: Rc::new(command::Command {
            launcher: launcher::arguments()?,
            words,
            is_opaque: !process::COUNTS_CHILDREN && matches!(command.run, Some(Words::Line(_))),
        }),
        snapshot: snapshot.clone(),
        configured: context.settings.env.clone(),
        setup: Some(setup),
        files: Default::default(),
        inputs: None,
        missed: BTreeSet::new(),
        with_debug_information: OnceCell::new(),
    })
}

fn bench_of<'a>(
    id: &str,
    context: &'a BuildContext,
    compiled: &'a Compiled,
) -> Result<(&'a Package, &'a Executable), Fault> {
    let package = context
        .workspace
        .benches()
        .find(|(_, target)| target.id == id);
    match package.zip(compiled.executables.get(id)) {
        Some(((package, _), Attempt::Worked(executable))) => Ok((package, executable)),
        Some((_, Attempt::Failed(fault))) => Err(fault.clone()),
        None => Err(Fault::new(
            Stage::Build,
            format!("this commit has no bench target {id}"),
        )),
    }
}

/// Where a command's steps run.
pub(super) struct Setup {
    root: PathBuf,
    /// Its target folder.
    folder: PathBuf,
    /// The slot's, which holds that one.
    slots_folder: PathBuf,
    environment: Environment,
    pub prepare: Option<Words>,
}

impl Setup {
    fn new(command: &Command, context: &BuildContext) -> Self {
        let folder = context.slots.commands().join(digest(command));
        let environment = context.cargo().environment_in(&folder);
        Self {
            root: context.root.clone(),
            folder,
            slots_folder: context.slots.target(),
            environment,
            prepare: command.prepare.clone(),
        }
    }

    /// Through the launcher, so that a program that this commit lacks is the commit's
    /// fault.
    fn run(&self, step: &Words, limit: Duration) -> Result<Finished> {
        target_link::point(&self.root, &self.folder, &self.slots_folder)?;
        let (usage, mut command) = (
            folders::temporary_folder()?,
            self.environment
                .command(launcher::own_program()?, &self.root),
        );
        command
            .args(launcher::arguments()?)
            .args(step.to_vec())
            .env(launcher::FOLDER_VARIABLE, usage.path());
        process::run(&mut command, limit, Placement::Anywhere)
    }

    pub(super) fn before_run(&self, limit: Duration) -> Result<()> {
        let Some(step) = &self.prepare else {
            return target_link::point(&self.root, &self.folder, &self.slots_folder);
        };
        let done = self.run(step, limit)?;
        let fault = || {
            Fault::new(Stage::Run, format!("its `prepare` {}", done.ending))
                .with_output(&done.stderr)
        };
        if done.ending == Ending::Success {
            Ok(())
        } else {
            Err(fault().into())
        }
    }
}
