//! One run of a build's executable, or two that take turns, or several at once.

use std::ffi::OsString;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use tempfile::{NamedTempFile, TempDir};

use crate::build::Build;
use crate::cache;
use crate::framework::{self, Output, self_reported};
use crate::process::{self, Clock, Contender, Finished, Placement, Watch, orphans};

#[derive(Clone, Copy)]
pub(super) struct Invocation<'a> {
    pub build: &'a Build,
    /// A program, with its options, that runs the executable.
    pub wrapper: &'a [OsString],
    pub variables: &'a [(&'a str, &'a str)],
    pub limit: Duration,
    pub placement: Placement,
    /// Whether tracked files are looked at afterwards, and put back.
    pub restores: bool,
    /// Whether it is watched for threads and children.
    pub is_watched: bool,
    /// How many times faster its clock runs.
    pub fast_clock: Option<u32>,
}

/// Where a run leaves its results.
struct Places {
    metrics: NamedTempFile,
    folder: Option<TempDir>,
}

impl Invocation<'_> {
    pub(super) fn run(self, arguments: &[String]) -> Result<Output> {
        let (mut command, places) = self.prepare(arguments)?;
        let clock = (self.fast_clock).map(|speed| Clock::give(&mut command, speed));
        let clock = clock.transpose()?;
        // Once a framework writes its results, any threads are those of its own analysis.
        let is_measuring = || {
            let mut listings = places.folder.iter().map(|folder| folder.path().read_dir());
            listings.all(|files| files.is_ok_and(|mut files| files.next().is_none()))
        };
        let watch = Watch {
            counts_threads: self.is_watched.then_some(&is_measuring),
            ..places.watch()
        };
        let process = process::run_watched(&mut command, self.limit, self.placement, watch)?;
        self.conclude(process, places, clock.as_ref())
    }

    /// Untimed runs of one build, all at once.
    pub(super) fn run_together(all: &[(Self, &[String])]) -> Result<Vec<Output>> {
        let mut prepared = Vec::new();
        for (own, arguments) in all {
            let (mut command, places) = own.prepare(arguments)?;
            let clock = own.fast_clock.map(|speed| Clock::give(&mut command, speed));
            prepared.push((command, clock.transpose()?, places));
        }
        let limit = all
            .iter()
            .map(|(own, _)| own.limit)
            .max()
            .unwrap_or_default();
        let commands = prepared
            .iter_mut()
            .map(|(command, _, places)| (command, places.watch()));
        let finished = process::run_together(commands.collect(), limit)?;
        let mut outputs = Vec::new();
        for (index, ((_, clock, places), process)) in prepared.into_iter().zip(finished).enumerate()
        {
            outputs.push(all[index].0.conclude(process, places, clock.as_ref())?);
        }
        Ok(outputs)
    }

    /// `None` where one of them waited too long for turns to work.
    pub(super) fn run_in_turns(both: [(Self, Vec<String>); 2]) -> Result<Option<[Output; 2]>> {
        let [(first, _), (second, _)] = both;
        let prepare = |(own, arguments): &(Self, Vec<String>)| {
            let (mut command, places) = own.prepare(arguments)?;
            let clock = Clock::give(&mut command, own.fast_clock.unwrap_or(1))?;
            anyhow::Ok((command, clock, places))
        };
        let mut prepared = [prepare(&both[0])?, prepare(&both[1])?];
        let enter = [first, second].map(|own| move || own.build.enter());
        let mut sides = [first, second].into_iter().zip(&enter);
        let contenders = prepared.each_mut().map(|(command, clock, places)| {
            let (own, enter) = sides.next().expect("there are two");
            Contender {
                command,
                clock,
                limit: own.limit,
                watch: places.watch(),
                enter,
            }
        });
        let Some([one, other]) = process::run_in_turns(contenders, first.placement)? else {
            first.build.after_run(true)?;
            return second.build.after_run(true).map(|_| None);
        };
        let [(_, clock, places), (_, other_clock, other_places)] = prepared;
        Ok(Some([
            first.conclude(one, places, Some(&clock))?,
            second.conclude(other, other_places, Some(&other_clock))?,
        ]))
    }

    fn prepare(&self, arguments: &[String]) -> Result<(Command, Places)> {
        let Build {
            executable,
            framework,
            ..
        } = self.build;
        self.build.before_run(self.limit)?;
        let temporary = self.build.cache().join(cache::TEMPORARY);
        let variable = framework.folder_variable();
        let places = Places {
            metrics: NamedTempFile::new_in(&temporary)?,
            folder: (variable.map(|_| tempfile::tempdir_in(&temporary))).transpose()?,
        };
        let mut environment = self.build.environment.clone();
        environment.remove(framework::is_setting);
        let words = [
            self.wrapper,
            &self.build.runner,
            &[executable.path.clone().into()],
        ]
        .concat();
        let folder = places
            .folder
            .as_ref()
            .map(|one| one.path().to_string_lossy());
        let filled =
            |word: &String| word.replace(framework::FOLDER, folder.as_deref().unwrap_or_default());
        let mut command = environment.command(&words[0], &executable.folder);
        command
            .args(&words[1..])
            .args(arguments.iter().map(filled))
            .env(self_reported::VARIABLE, places.metrics.path())
            .env(orphans::IN_BENCHMARK, self.build.cache())
            .envs(variable.zip(places.folder.as_ref().map(TempDir::path)))
            .envs(self.variables.iter().copied());
        Ok((command, places))
    }

    fn conclude(&self, process: Finished, places: Places, clock: Option<&Clock>) -> Result<Output> {
        Ok(Output {
            process,
            edited: self.build.after_run(self.restores)?,
            self_reported: process::read(places.metrics.as_file())?,
            folder: places.folder,
            clock_reads: clock.map_or(Ok(0), Clock::reads)?,
        })
    }
}

impl Places {
    fn watch(&self) -> Watch<'_> {
        Watch {
            file: Some(self.metrics.as_file()),
            ..Watch::default()
        }
    }
}
