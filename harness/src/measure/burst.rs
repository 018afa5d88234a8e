//! A burst: one process that takes some samples of one benchmark. A panic costs no other.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::Listing;
use crate::build::Build;
use crate::cache;
use crate::error::Fault;
use crate::framework::self_reported::{self, Named};
use crate::framework::{self, Entry, Framework, Output, Row, Sampling, Timed};
use crate::ids::BenchmarkId;
use crate::process::{self, Ending, Finished, Placement, Watch, orphans};
use crate::record::Stage;

/// One benchmark of one build.
#[derive(Clone)]
pub(super) struct Case {
    pub listing: Rc<Listing>,
    pub id: BenchmarkId,
    /// The id of the entry that holds it.
    pub entry_id: BenchmarkId,
    pub threads: Option<u32>,
    /// Its place among the rows of the same name, which can only be run together.
    pub index: usize,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Burst {
    pub timed: Timed,
    pub facts: BTreeMap<String, String>,
    pub cpu: Duration,
    pub threaded: bool,
    /// For about how long it was seen with another thread or process, if it was watched.
    pub threaded_ms: u32,
    /// It changed a file of its checkout.
    pub edits: bool,
}

/// One run of a build's executable.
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
}

impl Invocation<'_> {
    pub(super) fn run(self, arguments: &[String]) -> Result<Output> {
        let Build {
            executable,
            framework,
            ..
        } = self.build;
        self.build.before_run(self.limit)?;
        let temporary = self.build.cache().join(cache::TEMPORARY);
        let file = tempfile::NamedTempFile::new_in(&temporary)?;
        let folder = framework
            .folder_variable()
            .map(|_| tempfile::tempdir_in(&temporary))
            .transpose()?;
        let mut environment = self.build.environment.clone();
        environment.remove(framework::is_setting);
        let words = [self.wrapper, &[executable.path.clone().into()]].concat();
        let mut command = environment.command(&words[0], &executable.folder);
        command
            .args(&words[1..])
            .args(arguments)
            .env(self_reported::VARIABLE, file.path())
            .env(orphans::IN_BENCHMARK, self.build.cache())
            .envs(
                framework
                    .folder_variable()
                    .zip(folder.as_ref().map(TempDir::path)),
            )
            .envs(self.variables.iter().copied());
        // Once a framework writes its results, any threads are those of its own analysis.
        let is_measuring = || {
            folder.iter().all(|folder| {
                folder
                    .path()
                    .read_dir()
                    .is_ok_and(|mut files| files.next().is_none())
            })
        };
        let counts_threads = self
            .is_watched
            .then_some(&is_measuring as &dyn Fn() -> bool);
        let watch = Watch {
            counts_threads,
            file: Some(file.as_file()),
            ..Watch::default()
        };
        let process = process::run_watched(&mut command, self.limit, self.placement, watch)?;
        let edited = self.build.after_run(self.restores)?;

        Ok(Output {
            process,
            folder,
            edited,
            self_reported: process::read(file.as_file())?,
        })
    }
}

impl Case {
    pub(super) fn framework(&self) -> &dyn Framework {
        &*self.listing.build.framework
    }

    pub(super) fn entry(&self) -> &Entry {
        &self.listing.entries[&self.entry_id]
    }

    /// With no sampling, it is a first look.
    pub(super) fn start(
        &self,
        sampling: Option<Sampling>,
        invocation: Invocation,
    ) -> Result<Output> {
        invocation.run(
            &self
                .framework()
                .arguments(self.entry(), self.threads, sampling),
        )
    }

    pub(super) fn run(&self, sampling: Option<Sampling>, invocation: Invocation) -> Result<Burst> {
        self.read(&self.start(sampling, invocation)?)
    }

    /// A burst, unless it outlasts `limit`. Only the usual time limit is the
    /// benchmark's fault.
    pub(super) fn try_within(
        &self,
        sampling: Sampling,
        limit: Duration,
        usual: Invocation,
    ) -> Result<Option<Burst>> {
        let output = self.start(
            Some(sampling),
            Invocation {
                limit: limit.min(usual.limit),
                ..usual
            },
        )?;
        let is_over = limit < usual.limit && matches!(output.process.ending, Ending::TimedOut(_));
        (!is_over).then(|| self.read(&output)).transpose()
    }

    pub(super) fn read(&self, output: &Output) -> Result<Burst> {
        let reported = self_reported::read(&output.self_reported, |name| self.named(name));
        if let Some(reason) = reported.unavailable {
            bail!(Fault::new(Stage::Unavailable, reason));
        }
        // Even with its numbers printed, a run that ends badly is not charted.
        if let Some(fault) = output.fault() {
            bail!(fault);
        }
        let Finished {
            wall,
            cpu,
            threaded_ms,
            ref stdout,
            ref stderr,
            ..
        } = output.process;
        let threaded = self.framework().is_threaded(threaded_ms) || cpu > wall.mul_f64(1.1);
        // Thread counts that `main` sets outrank the command line's, and then all of
        // them run.
        let is_ours = |row: &Row| row.threads.is_none_or(|count| Some(count) == self.threads);
        let row = self
            .framework()
            .rows(self.entry(), output)?
            .into_iter()
            .filter(is_ours)
            .nth(self.index);
        let mut timed = match row.map(|row| row.timed) {
            Some(Some(timed)) if timed.is_finite() => Timed {
                wall,
                has_own_threads: threaded && self.threads.is_none(),
                ..timed
            },
            Some(Some(_)) => {
                bail!(Fault::new(Stage::Run, "its result is no finite number").with_output(stdout))
            }
            Some(None) => bail!(
                Fault::new(Stage::Unavailable, "it returned without timing anything")
                    .with_output(stderr)
            ),
            None => bail!(
                Fault::new(Stage::Run, "its framework gave no result for it")
                    .with_output(&format!("{stdout}{stderr}"))
            ),
        };
        timed.replace(reported.readings);
        let mut facts = reported.facts;
        facts.extend(
            output
                .edited
                .iter()
                .map(|path| ("edits its checkout".to_owned(), path.display().to_string())),
        );
        Ok(Burst {
            timed,
            facts,
            cpu,
            threaded,
            threaded_ms,
            edits: output.edited.is_some(),
        })
    }

    /// A benchmark names itself as its source does: by its whole id, or by that less
    /// its first one or two parts.
    fn named(&self, name: &str) -> Named {
        let Listing { build, aliases, .. } = &*self.listing;
        let package = build.target.split('/').next().unwrap_or_default();
        let ids = [
            name.to_owned(),
            format!("{}/{name}", build.target),
            format!("{package}/{name}"),
        ];
        let ids = ids.map(|id| aliases.current(&id));
        let entry = aliases.current(&self.framework().id(self.entry(), &build.target));
        if ids.iter().any(|id| *id == *self.id) || ids.contains(&entry) {
            Named::This
        } else if ids.iter().any(|id| self.listing.entry_of(id).is_some()) {
            Named::Another
        } else {
            Named::Nobody
        }
    }
}
