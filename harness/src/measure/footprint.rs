//! Runs a benchmark untimed, to see the functions, the files and the programs that it uses.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Result, bail, ensure};
use machine_code::select::{Entered, StartUp};
use model::BenchmarkId;
use model::record::Stage;
use process::folders;
use process::tracer::{self, Functions, Plan};
use serde::{Deserialize, Serialize};

use super::Listing;
use super::invocation::Invocation;
use crate::build::UsedFiles;
use crate::build::framework::{Output, Sampling, Timed, Tuning};
use crate::error::{Attempt, Fault};
use crate::progress::{self, Activity};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Footprint {
    /// The executable, and each program of the build that it started.
    pub programs: BTreeMap<PathBuf, Entered>,
    pub files: UsedFiles,
    /// It ran for as long as a long burst.
    pub is_long: bool,
    /// False where the runs ended once they had shown that it must be timed.
    pub is_whole: bool,
    /// When the benchmark ran, which may have been in an earlier build.
    pub date: SystemTime,
}

/// Why a benchmark has no footprint, and so is timed after any change.
#[derive(Clone, Debug)]
pub(crate) enum Unseen {
    /// An earlier run wrote this file, with code that this run didn't enter.
    ReadsLeftOver(PathBuf),
    EditsCheckout,
    Failed(Fault),
}

type Watched = BTreeMap<PathBuf, Functions>;

impl Footprint {
    fn new() -> Self {
        let (programs, files) = Default::default();
        Self {
            programs,
            files,
            is_long: false,
            is_whole: true,
            date: SystemTime::now(),
        }
    }
}

impl Listing {
    /// What the build enters when it only lists its benchmarks.
    pub(crate) fn start_up(&self, watched: &Watched) -> Result<StartUp> {
        let (framework, mut footprint) = (&self.build.framework, Footprint::new());
        let run = (&framework.start_up()[..], Sampling::default());
        if let Some(fault) = self
            .trace((watched, &StartUp::default()), run, &mut footprint)?
            .fault()
        {
            bail!(fault);
        }
        let own = footprint.programs.remove(&self.build.executable.path);
        Ok(StartUp {
            functions: own.unwrap_or_default().functions,
            // Where it shows that a benchmark is over, the set-up of later ones needn't count.
            is_assumed: framework.folder_variable().is_none(),
        })
    }

    /// It goes through at least as many iterations as a burst, unless what it has `is_enough`.
    /// Where that `needs_more`, a long burst follows.
    pub(crate) fn footprint(
        &self,
        entry_id: &BenchmarkId,
        watched: (&Watched, &StartUp),
        is_enough: &dyn Fn(&Footprint) -> bool,
        needs_more: &dyn Fn(&Footprint) -> bool,
    ) -> Result<Result<Footprint, Unseen>> {
        progress::doing(Activity::Tracing(entry_id.clone()));
        let (entry, framework) = (&self.entries[entry_id], &self.build.framework);
        let (mut footprint, mut has_edited) = (Footprint::new(), false);
        let mut run = |sampling: Option<Sampling>, footprint: &mut Footprint| {
            if !footprint.programs.is_empty() && is_enough(footprint) {
                footprint.is_whole = false;
                return anyhow::Ok(Vec::new());
            }
            let arguments = framework.arguments(entry, None, sampling);
            let clock = sampling.filter(|_| self.may_set_clock(entry_id));
            let output = self.trace(watched, (&arguments, clock.unwrap_or_default()), footprint)?;
            output.check_untimed()?;
            has_edited |= output.edited.is_some();
            let (rows, wall) = (
                framework.rows(entry, &output)?.into_iter(),
                output.process.wall,
            );
            let timed: Option<Vec<_>> =
                rows.map(|row| Some(Timed { wall, ..row.timed? })).collect();
            let timed = timed.filter(|all| !all.is_empty());
            Ok(timed.ok_or(Fault::new(Stage::Run, "it timed nothing"))?)
        };
        let mut cover = || {
            let mut last = None;
            framework.cover(&mut |sampling| {
                let rows: Vec<Timed> = run(sampling, &mut footprint)?;
                let takes_shortcuts = self.may_set_clock(entry_id);
                last = rows.first().map(Tuning::of).or(last.take());
                last.iter_mut()
                    .for_each(|tuning| tuning.takes_shortcuts = takes_shortcuts);
                Ok(rows)
            })?;
            let long = last.and_then(|tuning| framework.long_sampling(&tuning, &tuning));
            footprint.is_long = long.is_none()
                || needs_more(&footprint) && run(long, &mut footprint).map(|_| true)?;
            Ok(())
        };
        let covered = Attempt::of(cover())?;
        let left_over = footprint.files.left_over(self.build.tree());
        let unseen = (covered.fault().cloned().map(Unseen::Failed))
            .or(has_edited.then_some(Unseen::EditsCheckout))
            .or(left_over.map(|path| Unseen::ReadsLeftOver(self.build.shown(path))));
        Ok(unseen.map_or(Ok(footprint), Err))
    }

    /// Adds one run to the footprint. The functions that it has already get no breakpoint, and
    /// nor do those that every benchmark is assumed to enter.
    fn trace(
        &self,
        (watched, start_up): (&Watched, &StartUp),
        (arguments, clock): (&[String], Sampling),
        footprint: &mut Footprint,
    ) -> Result<Output> {
        let (build, folder) = (&self.build, folders::temporary_folder()?);
        let unseen = |(path, all): (&PathBuf, &Functions)| {
            let assumed = (start_up.is_assumed && *path == build.executable.path)
                .then_some(&start_up.functions);
            let known = [
                assumed,
                footprint.programs.get(path).map(|one| &one.functions),
            ];
            let is_new =
                |address: &u64| !known.iter().flatten().any(|known| known.contains(address));
            let addresses = all.addresses.iter().copied().filter(is_new).collect();
            (path.clone(), Functions { addresses, ..*all })
        };
        let plan = Plan {
            programs: watched.iter().map(unseen).collect(),
            root: build.slot().to_owned(),
            log: folder.path().join("log"),
            is_build: false,
            results_variable: build.framework.folder_variable().map(String::from),
        };
        let failure = |cause: &str| Fault::new(Stage::Run, cause);
        let wrapper =
            tracer::wrapper(&plan, folder.path()).map_err(|error| failure(&error.to_string()))?;
        let invocation = Invocation {
            wrapper: &wrapper,
            fast_clock: clock.fast_clock,
            shortcut: clock.shortcut,
            ..self.invocation()
        };
        let output = invocation.run(arguments)?;
        let Some(trace) = tracer::result(folder.path()) else {
            bail!(output.fault().unwrap_or(failure("it left no trace")));
        };
        for (path, entered) in trace.programs {
            let known = footprint.programs.entry(path).or_default();
            known.functions.extend(entered.functions);
            known.has_threads |= entered.has_threads;
        }
        tracer::read_log(&plan.log)
            .into_iter()
            .for_each(|one| footprint.files.add(one));
        ensure!(
            !footprint.files.is_incomplete(),
            failure("it uses io_uring or a 32-bit program, whose files can't be seen")
        );
        Ok(output)
    }
}
