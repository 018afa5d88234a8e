//! Builds the config's commands.
//!
//! Each build step has a target folder of its own, so that none replaces another's programs. While
//! a command builds or runs, `target` in the workspace is a link to that folder.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use fs_err as fs;
use walkdir::{DirEntry, WalkDir};

use super::inputs::{self, Sources};
use super::{Build, Built, Place};
use crate::cargo::{self, Cargo, Executable};
use crate::config::{self, Command, Settings, Words};
use crate::error::Fault;
use crate::framework::command;
use crate::git::TrackedFile;
use crate::process::{self, Ending, Environment, Finished, Placement, launcher};
use crate::project::Project;
use crate::record::Stage;

/// Each command's target, with its outcome if it is selected.
pub(super) fn build(
    cargo: &Cargo,
    place: &Place,
    settings: &Settings,
) -> Result<Vec<(String, Option<Built>)>> {
    let (mut steps, read) = (HashMap::new(), LazyCell::new(|| readable_files(place)));
    let one = |command: &Command| {
        if !place.project.selection.has_target(&command.target()) {
            return Ok((command.target(), None));
        }
        let folder = place.slot.commands().join(config::digest(&[command.build.as_ref()]));
        let (root, environment) = (place.root.to_owned(), cargo.environment_in(&folder));
        let setup = Setup { root, folder, environment, prepare: command.prepare.clone() };
        if !steps.contains_key(&setup.folder) {
            steps.insert(setup.folder.clone(), run_build_step(command, &setup, settings)?);
        }
        let built = match &steps[&setup.folder] {
            Some(fault) => Err(fault.clone()),
            None => finished(command, setup, place, &read)?,
        };
        Ok((command.target(), Some(built)))
    };
    place.project.config.commands.iter().map(one).collect()
}

fn run_build_step(command: &Command, setup: &Setup, settings: &Settings) -> Result<Option<Fault>> {
    fs::create_dir_all(&setup.folder)?;
    remove_outputs(&setup.folder)?;
    super::mark_as_cache(&setup.folder)?;
    let Some(step) = &command.build else { return Ok(None) };
    let done = setup.run(step, settings.build_timeout)?;
    (done.ending != Ending::Success).then(|| cargo::fault("the build step", &done, "")).transpose()
}

/// Leaves only what cargo builds from, or a commit that lacks a program would run another commit's.
fn remove_outputs(folder: &Path) -> Result<()> {
    let is_kept = |entry: &DirEntry| {
        let is_cargos =
            ["deps", "build", ".fingerprint", "incremental"].iter().any(|name| entry.file_name() == *name);
        is_cargos && entry.path().with_file_name(".fingerprint").exists()
    };
    let entries = WalkDir::new(folder).into_iter().filter_entry(|entry| !is_kept(entry));
    for entry in entries.collect::<Result<Vec<_>, _>>()?.iter().filter(|entry| !entry.file_type().is_dir()) {
        fs::remove_file(entry.path())?;
    }
    Ok(())
}

/// Tells whether the config's commands or inputs name a file.
fn names(project: &Project) -> impl Fn(&Path) -> bool {
    let steps =
        project.config.commands.iter().flat_map(|one| one.build.iter().chain(&one.prepare).chain([&one.run]));
    let texts = steps.flat_map(Words::as_written).chain(&project.config.inputs);
    inputs::names(texts.flat_map(|text| text.split(|c: char| c.is_whitespace() || "=\"';|&<>()".contains(c))))
}

/// What a command reads isn't known, so it may be any file but prose that nothing names.
pub(crate) fn commands_may_read(project: &Project) -> impl Fn(&Path) -> bool {
    let is_named = names(project);
    move |path| !inputs::is_prose(path) || is_named(path)
}

/// All that a command may read, with the prose that some code names.
fn readable_files<'a>(place: &Place<'a>) -> Vec<&'a TrackedFile> {
    let may_read = commands_may_read(place.project);
    let sources = Sources::of(place.files.iter().map(|file| place.slot.checkout().join(&file.path)));
    let is_in_code =
        |path: &Path| path.file_name().is_some_and(|name| sources.code().contains(&*name.to_string_lossy()));
    place.files.iter().filter(|file| may_read(&file.path) || is_in_code(&file.path)).collect()
}

fn finished(command: &Command, setup: Setup, place: &Place, read: &[&TrackedFile]) -> Result<Built> {
    let is_named = names(place.project);
    if let Some(absent) = place.absent.iter().find(|one| is_named(&one.path)) {
        return Ok(Err(absent.fault()));
    }
    Ok(Ok(Rc::new(Build {
        target: command.target(),
        fingerprint: super::fingerprint::of_files(&command.target(), read.iter().copied()),
        executable: Executable {
            path: std::env::current_exe()?,
            folder: setup.root.clone(),
            environment: setup.environment.clone(),
            ..Executable::default()
        },
        framework: Rc::new(command::Command {
            launcher: launcher::arguments()?,
            words: command.run.to_vec(),
        }),
        setup: Some(setup),
        surroundings: place.surroundings.clone(),
        files: Default::default(),
        missed: BTreeSet::new(),
    })))
}

/// Where a command's steps run.
pub(super) struct Setup {
    root: PathBuf,
    /// Its target folder.
    folder: PathBuf,
    environment: Environment,
    prepare: Option<Words>,
}

impl Setup {
    /// Through the launcher, so that a program that this commit lacks is the commit's fault.
    fn run(&self, step: &Words, limit: Duration) -> Result<Finished> {
        link_target(&self.root, &self.folder)?;
        let (usage, mut command) =
            (tempfile::tempdir()?, self.environment.command(std::env::current_exe()?, &self.root));
        command.args(launcher::arguments()?).args(step.to_vec()).env(launcher::FOLDER_VARIABLE, usage.path());
        process::run(&mut command, limit, Placement::Anywhere)
    }

    pub(super) fn before_run(&self, limit: Duration) -> Result<()> {
        let Some(step) = &self.prepare else { return link_target(&self.root, &self.folder) };
        let done = self.run(step, limit)?;
        let fault =
            || Fault::new(Stage::Run, format!("its `prepare` {}", done.ending)).with_output(&done.stderr);
        if done.ending == Ending::Success { Ok(()) } else { Err(fault().into()) }
    }
}

/// A `target` that the commit itself has is left alone.
fn link_target(root: &Path, folder: &Path) -> Result<()> {
    let link = root.join("target");
    if std::fs::read_link(&link).is_ok_and(|linked| linked != folder && linked.parent() == folder.parent()) {
        // On any system, this removes a link and not what it points to.
        fs::remove_dir_all(&link)?;
    }
    if link.symlink_metadata().is_err() {
        process::link(folder, &link)?;
    }
    Ok(())
}
