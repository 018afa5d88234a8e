//! Builds the config's commands.
//!
//! Each build step has a target folder of its own, so that none replaces another's programs. While
//! a command builds or runs, `target` in the workspace is a link to that folder.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use fs_err as fs;

use super::inputs::{self, Layout, Role, Sources};
use super::{Build, Built, Place};
use crate::cargo::{self, Cargo, Executable};
use crate::config::{self, Command, Settings};
use crate::error::Fault;
use crate::framework::command;
use crate::process::{self, Ending, Placement, launcher};

/// Each command's target, with its outcome if it is selected.
pub(super) fn build(
    cargo: &Cargo,
    place: &Place,
    settings: &Settings,
) -> Result<Vec<(String, Option<Built>)>> {
    let mut steps = HashMap::new();
    let one = |command: &Command| {
        if !place.project.selection.has_target(&command.target()) {
            return Ok((command.target(), None));
        }
        let folder = place.slot.commands().join(config::digest(&[command.build.as_ref()]));
        if !steps.contains_key(&folder) {
            steps.insert(folder.clone(), run_build_step(command, cargo, place.root, &folder, settings)?);
        }
        let built = match &steps[&folder] {
            Some(fault) => Err(fault.clone()),
            None => finished(command, cargo, place, folder, settings)?,
        };
        Ok((command.target(), Some(built)))
    };
    place.project.config.commands.iter().map(one).collect()
}

fn run_build_step(
    command: &Command,
    cargo: &Cargo,
    root: &Path,
    folder: &Path,
    settings: &Settings,
) -> Result<Option<Fault>> {
    let Some(words) = command.build.as_ref().map(|step| step.to_vec()) else { return Ok(None) };
    fs::create_dir_all(folder)?;
    super::mark_as_cache(folder)?;
    link_target(root, folder)?;
    // Through the launcher, so that a program that this commit lacks is the commit's fault.
    let (usage, mut step) =
        (tempfile::tempdir()?, cargo.environment_in(folder).command(std::env::current_exe()?, root));
    step.args(launcher::arguments()?).args(words).env(launcher::FOLDER_VARIABLE, usage.path());
    let done = process::run(&mut step, settings.build_timeout, Placement::Anywhere)?;
    (done.ending != Ending::Success).then(|| cargo::fault("the build step", &done, "")).transpose()
}

/// What a command can read isn't known, so its fingerprint covers every tracked file but prose.
fn finished(
    command: &Command,
    cargo: &Cargo,
    place: &Place,
    folder: PathBuf,
    settings: &Settings,
) -> Result<Built> {
    let checkout = place.slot.checkout();
    let all: BTreeSet<_> = place.packages.iter().map(|folder| folder.to_path_buf()).collect();
    let layout = Layout::new(&checkout, place.root, place.packages, &all);
    let lines = command.build.iter().chain([&command.run]).flat_map(|step| step.to_vec());
    let words: Vec<_> = lines
        .flat_map(|line| line.split([' ', '=', '"', '\'']).map(String::from).collect::<Vec<_>>())
        .collect();
    let names = || words.iter().chain(settings.env.values()).chain(&place.project.config.inputs);
    let is_named = inputs::names(names().map(String::as_str));
    if let Some(absent) = place.absent.iter().find(|one| is_named(&one.path)) {
        return Ok(Err(absent.fault()));
    }
    let data =
        inputs::data_files(&layout, place.files, &Sources::read(&checkout, &layout, place.files), names());
    let sources = place.files.iter().filter(|file| layout.role(&file.path) == Role::Source);
    let target = command.target();
    Ok(Ok(Rc::new(Build {
        fingerprint: super::fingerprint::of_files(&target, data.into_iter().chain(sources)),
        target,
        executable: Executable {
            path: std::env::current_exe()?,
            folder: place.root.to_owned(),
            environment: cargo.environment_in(&folder),
            ..Executable::default()
        },
        framework: Rc::new(command::Command {
            launcher: launcher::arguments()?,
            words: command.run.to_vec(),
        }),
        own_target: Some(folder),
        files: Default::default(),
        missed: BTreeSet::new(),
    })))
}

/// A `target` that the commit itself has is left alone.
pub(super) fn link_target(root: &Path, folder: &Path) -> Result<()> {
    let link = root.join("target");
    fs::create_dir_all(folder)?;
    if std::fs::read_link(&link).is_ok_and(|linked| linked != folder && linked.parent() == folder.parent()) {
        // On any system, this removes a link and not what it points to.
        fs::remove_dir_all(&link)?;
    }
    if link.symlink_metadata().is_err() {
        process::link(folder, &link)?;
    }
    Ok(())
}
