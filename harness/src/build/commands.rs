//! Builds the config's commands.
//!
//! Each build step has a target folder of its own, so that none replaces another's
//! programs. While a command builds or runs, `target` in the workspace is a link to
//! that folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use fs_err as fs;
use model::record::Stage;
use process::{Ending, Environment, Finished, folders, launcher};
use walkdir::{DirEntry, WalkDir};

use super::context::BuildContext;
use super::kept::Compiled;
use super::names::{self, Names};
use super::snapshot::{self, Snapshot};
use super::{Artifact, Build, Built, target_link};
use crate::build::framework::command;
use crate::error::{Attempt, Fault};
use crate::progress::{self, Activity};
use crate::project::Project;
use crate::project::cargo::{self, BuildLog, Executable, Package};
use crate::project::config::{self, Command, Words};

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
                setup.run(
                    step,
                    context.settings.timeout,
                    Some(context.cargo().build_log()),
                )?;
            }
        }
        return Ok(Attempt::Worked(()));
    };
    progress::doing(Activity::RunningBuildStep(command.id()));
    let done = setup.run(
        step,
        context.settings.build_timeout,
        Some(context.cargo().build_log()),
    )?;
    match done.ending {
        Ending::Success => Ok(Attempt::Worked(())),
        _ => cargo::fault("the build step", &done, "").map(Attempt::Failed),
    }
}

/// Each command's target, with its outcome if it is selected.
pub(super) fn builds(
    context: &BuildContext,
    snapshot: &Arc<Snapshot>,
) -> Result<Vec<(String, Option<Built>)>> {
    let is_named = names(context.project);
    let absent = context
        .absent
        .iter()
        .find(|one| is_named.perhaps(&one.path))
        .map(|one| one.fault());
    let one = |command: &Command| {
        if !context.is_wanted(&command.target()) {
            return Ok((command.target(), None));
        }
        let fault = snapshot
            .compiled
            .steps
            .get(&digest(command))
            .and_then(Attempt::fault)
            .or(absent.as_ref());
        let built = match fault {
            Some(fault) => Attempt::Failed(fault.clone()),
            None => Attempt::of(build(command, context, snapshot))?,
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

fn build(command: &Command, context: &BuildContext, snapshot: &Arc<Snapshot>) -> Result<Rc<Build>> {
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
    let artifact = Artifact {
        target: command.target(),
        fingerprint: snapshot::digest(&command.target(), &*snapshot.source.files).into(),

        executable,
        environment,
        variables: Vec::new(),
        runner: Vec::new(),
        linked_workspace: None,
        snapshot: snapshot.clone(),
        setup: Some(setup),
        files: Default::default(),
        inputs: Vec::new(),
        missed: BTreeMap::new(),
        withheld: BTreeSet::new(),
    };
    let framework = command::Command {
        launcher: launcher::arguments()?,
        words,
        is_opaque: !process::COUNTS_CHILDREN && matches!(command.run, Some(Words::Line(_))),
    };
    Ok(Build::of(artifact, Rc::new(framework), context))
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
    fn run(&self, step: &Words, limit: Duration, log: Option<&BuildLog>) -> Result<Finished> {
        target_link::point(&self.root, &self.folder, &self.slots_folder)?;
        let program = launcher::own_program()?;
        let (mut command, usage) = match log {
            Some(log) => log.command(&self.environment, program, &self.root)?,
            None => (
                self.environment.command(program, &self.root),
                folders::temporary_folder()?,
            ),
        };
        command
            .args(launcher::arguments()?)
            .args(step.to_vec())
            .env(launcher::FOLDER_VARIABLE, usage.path());
        process::run(&mut command, limit)
    }

    pub(super) fn before_run(&self, limit: Duration) -> Result<()> {
        let Some(step) = &self.prepare else {
            return target_link::point(&self.root, &self.folder, &self.slots_folder);
        };
        let done = self.run(step, limit, None)?;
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
