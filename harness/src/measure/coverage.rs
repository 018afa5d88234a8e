//! Runs a benchmark untimed, to see which functions it enters and which files it reads.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Result, bail};
use machine_code::select::{Entered, StartUp};
use machine_code::{BREAKPOINT, Program};
use model::BenchmarkId;
use model::record::Stage;
use process::folders;
use process::tracer::{self, Plan, Trace};
use serde::{Deserialize, Serialize};

use super::Listing;
use super::invocation::Invocation;
use crate::build::Reads;
use crate::build::framework::{Output, Sampling, Timed, Tuning};
use crate::error::{Attempt, Fault};
use crate::progress::{self, Activity};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Coverage {
    pub entered: Entered,
    pub reads: Reads,
    /// It ran for as long as a long burst.
    pub is_long: bool,
    /// When the benchmark ran, which may have been in an earlier build.
    pub date: SystemTime,
}

/// Why a benchmark is timed without a known change in it.
#[derive(Clone, Debug)]
pub(crate) enum Unseen {
    StartsPrograms,
    UsesOwnExecutable,
    /// An earlier run wrote this file, with code that this run didn't enter.
    ReadsLeftOver(PathBuf),
    EditsCheckout,
    Failed(Fault),
}

impl Listing {
    /// What the build enters when it only lists its benchmarks.
    pub(crate) fn start_up(&self, program: &Program) -> Result<StartUp> {
        let framework = &self.build.framework;
        let mut start_up = StartUp {
            functions: BTreeSet::new(),
            // Where it shows that a benchmark is over, the set-up of later ones needn't count.
            is_assumed: framework.folder_variable().is_none(),
        };
        let (output, trace) = self.trace(
            program,
            (&framework.start_up(), Sampling::default()),
            &start_up.functions,
        )?;
        self.build.after_run(true)?;
        if let Some(fault) = output.fault() {
            bail!(fault);
        }
        start_up.functions.extend(trace.entered);
        Ok(start_up)
    }

    /// It goes through at least as many iterations as a burst, unless `is_enough` says
    /// sooner that the benchmark must be timed anyway. Where it `may_go_further`, a long
    /// burst follows.
    pub(crate) fn coverage(
        &self,
        entry_id: &BenchmarkId,
        (program, start_up): (&Program, &StartUp),
        [is_enough, may_go_further]: [&dyn Fn(&Entered) -> bool; 2],
    ) -> Result<Result<Coverage, Unseen>> {
        progress::doing(Activity::Tracing(entry_id.clone()));
        let (entry, framework) = (&self.entries[entry_id], &self.build.framework);
        let mut known = match start_up.is_assumed {
            true => start_up.functions.clone(),
            false => BTreeSet::new(),
        };
        let (mut entered, mut unseen) = (Entered::default(), None);
        let mut run = |sampling: Option<Sampling>, entered: &mut Entered| {
            if !entered.functions.is_empty() && is_enough(entered) {
                return Ok(Vec::new());
            }
            let arguments = framework.arguments(entry, None, sampling);
            let clock = sampling
                .filter(|_| self.may_set_clock(entry_id))
                .unwrap_or_default();
            let (output, trace) = self.trace(program, (&arguments, clock), &known)?;
            output.check_untimed()?;
            known.extend(&trace.entered);
            entered.functions.extend(trace.entered);
            entered.has_threads |= trace.has_threads;
            if trace.starts_programs {
                unseen = Some(Unseen::StartsPrograms);
            } else if output.edited.is_some() {
                unseen = Some(Unseen::EditsCheckout);
            }
            let rows = framework.rows(entry, &output)?.into_iter();
            let timed: Option<Vec<_>> = rows
                .map(|row| {
                    Some(Timed {
                        wall: output.process.wall,
                        ..row.timed?
                    })
                })
                .collect();
            match timed.filter(|all| !all.is_empty()) {
                Some(all) => Ok(all),
                None => bail!(Fault::new(Stage::Run, "it timed nothing")),
            }
        };
        let mut is_long = false;
        let mut cover = || {
            let mut last = None;
            framework.cover(&mut |sampling| {
                let rows: Vec<Timed> = run(sampling, &mut entered)?;
                let takes_shortcuts = self.may_set_clock(entry_id);
                last = rows.first().map(Tuning::of).or(last.take());
                last.iter_mut()
                    .for_each(|tuning| tuning.takes_shortcuts = takes_shortcuts);
                Ok(rows)
            })?;
            let long = last.and_then(|tuning| framework.long_sampling(&tuning, &tuning));
            is_long = long.is_none()
                || may_go_further(&entered) && run(long, &mut entered).map(|_| true)?;
            Ok(())
        };
        let (covered, reads) = self.build.watch(|| Attempt::of(cover()))?;
        let edited = self.build.after_run(true)?;
        if entered.has_threads || unseen.is_some() {
            self.build.end_orphans()?;
        }
        let unseen = (covered.fault().cloned().map(Unseen::Failed))
            .or(unseen)
            .or(edited.map(|_| Unseen::EditsCheckout))
            .or(self.build.left_over(&reads).map(Unseen::ReadsLeftOver));

        Ok(unseen.map_or(
            Ok(Coverage {
                entered,
                reads,
                is_long,
                date: SystemTime::now(),
            }),
            Err,
        ))
    }

    /// The functions in `known` get no breakpoint.
    fn trace(
        &self,
        program: &Program,
        (arguments, clock): (&[String], Sampling),
        known: &BTreeSet<u64>,
    ) -> Result<(Output, Trace)> {
        let framework = &self.build.framework;
        let functions = program.functions().map(|id| program.address(id));
        let plan = Plan {
            entry: program.entry_address(),
            functions: functions.filter(|one| !known.contains(one)).collect(),
            breakpoint: BREAKPOINT,
            results_variable: framework.folder_variable().map(String::from),
            helper: framework.helper().map(String::from),
        };
        let folder = folders::temporary_folder()?;
        let wrapper = tracer::wrapper(&plan, folder.path())
            .map_err(|error| Fault::new(Stage::Run, error.to_string()))?;
        let invocation = Invocation {
            wrapper: &wrapper,
            restores: false,
            fast_clock: clock.fast_clock,
            shortcut: clock.shortcut,
            ..self.invocation()
        };
        let output = invocation.run(arguments)?;
        match tracer::result(folder.path()) {
            Some(trace) => Ok((output, trace)),
            None => bail!((output.fault()).unwrap_or(Fault::new(Stage::Run, "it left no trace"))),
        }
    }
}
