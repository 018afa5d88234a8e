//! One run of a build's executable, or two in step, or several at once.

use std::ffi::OsString;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use process::{Clock, ClockSettings, Cue, Ended, Follow, Player, Step, Watch, folders};
use tempfile::{NamedTempFile, TempDir};

use crate::build::framework::{self, Output, self_reported};
use crate::build::{Build, RunFolder};

#[derive(Clone, Copy)]
pub(super) struct Invocation<'a> {
    pub build: &'a Build,
    /// A program, with its options, that runs the executable.
    pub wrapper: &'a [OsString],
    pub variables: &'a [(&'a str, &'a str)],
    /// It holds for each step.
    pub limit: Duration,
    /// The user's `--timeout`, which is the limit unless the run has one of its own.
    pub timeout: Duration,
    /// Whether tracked files are looked at afterwards, and put back.
    pub restores: bool,
    /// Whether it is watched for threads, children and waits.
    pub is_watched: bool,
    pub clock: Option<ClockSettings>,
}

/// An invocation, with the cues for its steps.
pub(super) struct Job<'a> {
    pub invocation: Invocation<'a>,
    pub arguments: Vec<String>,
    pub first: Cue,
    pub follow: Follow<'a>,
}

/// Where a run leaves its results.
struct Places {
    metrics: NamedTempFile,
    folder: Option<TempDir>,
}

struct Prepared<'a> {
    folder: RunFolder<'a>,
    command: Command,
    places: Places,
    clock: Option<Clock>,
}

impl<'a> Invocation<'a> {
    /// The process has no steps.
    pub(super) fn run(self, arguments: &[String]) -> Result<Output> {
        let job = || Job {
            invocation: self,
            arguments: arguments.to_vec(),
            first: Cue::default(),
            follow: Box::new(|_| None),
        };
        let outputs = process::without_pause(|| Self::run_in_step(vec![job()]))?;
        outputs
            .and_then(|mut all| all.pop())
            .context("a lone process has no result")
    }

    /// Untimed runs of one build, all at once.
    pub(super) fn run_together(all: &[(Self, &[String])]) -> Result<Vec<Output>> {
        let prepared = all.iter().map(|(own, arguments)| own.prepare(arguments));
        let mut prepared = prepared.collect::<Result<Vec<_>>>()?;
        let limit = all
            .iter()
            .map(|(own, _)| own.limit)
            .max()
            .unwrap_or_default();
        let commands = prepared
            .iter_mut()
            .map(|one| (&mut one.command, one.places.watch()));
        let finished = process::run_together(commands.collect(), limit)?;
        let conclude = |(((own, _), process), prepared): ((&(Self, _), _), Prepared)| {
            let reads = prepared.clock.as_ref().map(Clock::reads).transpose()?;
            let whole = Step {
                reads: reads.unwrap_or_default(),
                ..Step::default()
            };
            own.conclude((process, vec![whole]), prepared)
        };
        all.iter()
            .zip(finished)
            .zip(prepared)
            .map(conclude)
            .collect()
    }

    /// There is no result where one of two waited so long that it may have waited for the other.
    pub(super) fn run_in_step(jobs: Vec<Job<'a>>) -> Result<Option<Vec<Output>>> {
        let invocations = Vec::from_iter(jobs.iter().map(|job| job.invocation));
        let prepared = jobs
            .iter()
            .map(|job| job.invocation.prepare(&job.arguments));
        let mut prepared = prepared.collect::<Result<Vec<_>>>()?;
        let players = jobs.into_iter().zip(&mut prepared).map(|(job, own)| {
            let folder = &own.folder;
            Player {
                command: &mut own.command,
                clock: own.clock.as_mut(),
                limit: job.invocation.limit,
                watch: own.places.watch(),
                is_watched: job.invocation.is_watched,
                enter: Box::new(|| folder.enter()),
                first: job.first,
                follow: job.follow,
            }
        });
        let Some(ended) = process::run_in_step(players.collect())? else {
            prepared
                .iter()
                .try_for_each(|one| one.folder.after_run(true).map(drop))?;
            return Ok(None);
        };
        let all = invocations.iter().zip(ended).zip(prepared);
        all.map(|((own, ended), prepared)| own.conclude(ended, prepared).map(Some))
            .collect()
    }

    fn prepare(&self, arguments: &[String]) -> Result<Prepared<'a>> {
        let (executable, framework) = (&self.build.executable, &self.build.framework);
        let variable = framework.traits().folder_variable;
        let places = Places {
            metrics: folders::temporary_file()?,
            folder: (variable.map(|_| folders::temporary_folder())).transpose()?,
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
            .envs(variable.zip(places.folder.as_ref().map(TempDir::path)))
            .envs(self.variables.iter().copied());
        let folder = self.build.run_folder()?;
        folder.before_run(&mut command, self.timeout)?;
        let clock = self
            .clock
            .map(|settings| Clock::give(&mut command, settings));
        Ok(Prepared {
            folder,
            clock: clock.transpose()?,
            command,
            places,
        })
    }

    fn conclude(&self, (process, steps): Ended, prepared: Prepared) -> Result<Output> {
        Ok(Output {
            process,
            had_timeout: self.limit == self.timeout,
            edited: prepared.folder.after_run(self.restores)?,
            self_reported: process::read(prepared.places.metrics.as_file())?,
            folder: prepared.places.folder,
            steps,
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
