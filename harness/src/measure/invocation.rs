//! One run of a build's executable, or two that take turns, or several at once.

use std::ffi::OsString;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use process::{Clock, Contender, Finished, Placement, Shortcut, Watch, folders};
use tempfile::{NamedTempFile, TempDir};

use crate::build::framework::{self, Output, self_reported};
use crate::build::{Build, RunFolder};

#[derive(Clone, Copy)]
pub(super) struct Invocation<'a> {
    pub build: &'a Build,
    /// A program, with its options, that runs the executable.
    pub wrapper: &'a [OsString],
    pub variables: &'a [(&'a str, &'a str)],
    pub limit: Duration,
    /// The user's `--timeout`, which is the limit unless the run has one of its own.
    pub timeout: Duration,
    /// Whether a long burst may go on until that, however far it outgrows its plan.
    pub is_patient: bool,
    pub placement: Placement,
    /// Whether tracked files are looked at afterwards, and put back.
    pub restores: bool,
    /// Whether it is watched for threads and children.
    pub is_watched: bool,
    /// How many times faster its clock runs.
    pub fast_clock: Option<u32>,
    pub shortcut: Shortcut,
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
    pub(super) fn run(self, arguments: &[String]) -> Result<Output> {
        process::without_pause(|| self.run_once(arguments))
    }

    fn run_once(self, arguments: &[String]) -> Result<Output> {
        let mut prepared = self.prepare(arguments, false)?;
        let Prepared {
            command, places, ..
        } = &mut prepared;
        // Once a framework writes its results, any threads are those of its own analysis.
        let is_measuring = || {
            let mut listings = places.folder.iter().map(|folder| folder.path().read_dir());
            listings.all(|files| files.is_ok_and(|mut files| files.next().is_none()))
        };
        let watch = Watch {
            counts_threads: self.is_watched.then_some(&is_measuring),
            ..places.watch()
        };
        let process = process::run_watched(command, self.limit, self.placement, watch)?;
        self.conclude(process, prepared)
    }

    /// Untimed runs of one build, all at once.
    pub(super) fn run_together(all: &[(Self, &[String])]) -> Result<Vec<Output>> {
        let prepared = all
            .iter()
            .map(|(own, arguments)| own.prepare(arguments, false));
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
        let ended = all.iter().zip(finished).zip(prepared);
        ended
            .map(|(((own, _), process), prepared)| own.conclude(process, prepared))
            .collect()
    }

    /// `None` where one of them waited too long for turns to work.
    pub(super) fn run_in_turns(both: [(Self, Vec<String>); 2]) -> Result<Option<[Output; 2]>> {
        process::without_pause(|| Self::run_in_turns_once(&both))
    }

    fn run_in_turns_once(both: &[(Self, Vec<String>); 2]) -> Result<Option<[Output; 2]>> {
        let [(first, _), (second, _)] = *both;
        let mut prepared = [
            first.prepare(&both[0].1, true)?,
            second.prepare(&both[1].1, true)?,
        ];
        let mut limits = [first.limit, second.limit].into_iter();
        let contenders = prepared.each_mut().map(
            |Prepared {
                 folder,
                 command,
                 clock,
                 places,
             }| Contender {
                command,
                clock: clock.as_mut().expect("it was asked for"),
                limit: limits.next().expect("there are two"),
                watch: places.watch(),
                enter: Box::new(|| folder.enter()),
            },
        );
        let Some([one, other]) = process::run_in_turns(contenders, first.placement)? else {
            prepared
                .iter()
                .try_for_each(|one| one.folder.after_run(true).map(drop))?;
            return Ok(None);
        };
        let [of_first, of_second] = prepared;
        Ok(Some([
            first.conclude(one, of_first)?,
            second.conclude(other, of_second)?,
        ]))
    }

    fn prepare(&self, arguments: &[String], takes_turns: bool) -> Result<Prepared<'a>> {
        let (executable, framework) = (&self.build.executable, &self.build.framework);
        let variable = framework.folder_variable();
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
        let needs_clock =
            takes_turns || self.fast_clock.is_some() || self.shortcut != Shortcut::default();
        let clock = needs_clock
            .then(|| Clock::give(&mut command, self.fast_clock.unwrap_or(1), self.shortcut));
        Ok(Prepared {
            folder,
            clock: clock.transpose()?,
            command,
            places,
        })
    }

    fn conclude(
        &self,
        process: Finished,
        Prepared {
            folder,
            places,
            clock,
            ..
        }: Prepared,
    ) -> Result<Output> {
        Ok(Output {
            process,
            had_timeout: self.limit == self.timeout,
            edited: folder.after_run(self.restores)?,
            self_reported: process::read(places.metrics.as_file())?,
            folder: places.folder,
            clock_reads: clock.as_ref().map_or(Ok(0), Clock::reads)?,
            clock_times: clock.as_ref().map_or(Ok(Vec::new()), Clock::times)?,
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
