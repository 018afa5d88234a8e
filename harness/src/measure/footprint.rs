//! Runs a target untimed, to see the functions, the files and the programs that each of its
//! benchmarks uses, and what it may inherit from those before it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail};
use machine_code::select::Entered;
use model::BenchmarkId;
use model::record::Stage;
use process::folders;
use process::tracer::{self, Functions, Plan, Trace};
use serde::{Deserialize, Serialize};

use super::Listing;
use super::results::{Fate, Outcome};
use super::script::{Part, Played, Script};
use crate::build::UsedFiles;
use crate::build::framework::Length;
use crate::error::Fault;
use crate::progress::{self, Activity};

/// Without it, glibc counts the blocks that it has cached for a thread as in use.
const EXACT_HEAP: (&str, &str) = ("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");

/// The tracer looks at variables when the clock is read, and two samples take so many reads.
const READS_TO_SEE_REWRITES: u64 = 4;

/// The benchmarks that get a longer run share so much time, unless they show a sign of drift.
const TIME_FOR_LONGER_RUNS: Duration = Duration::from_secs(10);
const SHORTEST_LONGER_RUN: Duration = Duration::from_millis(100);

type Addresses = BTreeSet<u64>;

pub(crate) struct Watched {
    /// The functions that get a breakpoint, by their programs.
    pub programs: BTreeMap<PathBuf, Functions>,
    /// It takes functions of the executable, and returns the variables that they can get to.
    pub variables_used_by: Rc<dyn Fn(&Addresses) -> Addresses>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Footprint {
    /// The executable, and each program of the build that was started.
    pub programs: BTreeMap<PathBuf, Entered>,
    pub files: UsedFiles,
    /// The addresses of the variables that it changed itself.
    pub written: Addresses,
    /// Those that it may change at each iteration.
    pub rewritten: Addresses,
    /// Those of the variables that its own functions can get to.
    pub used: Addresses,
    /// It left memory, a changed variable or a file, which a later benchmark may use.
    pub(super) leaves_state: bool,
    /// It left memory or read the clock, and so may take other paths as it goes on.
    pub(super) may_drift: bool,
    /// It holds a run of the benchmark's full length, so no longer one would add to it.
    pub is_full: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Footprints {
    /// What the executable enters before its first benchmark. No footprint repeats it.
    pub start_up: BTreeSet<u64>,
    pub entries: BTreeMap<BenchmarkId, Result<Footprint, Unseen>>,
}

/// Why a benchmark has no footprint, and so is timed after any change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Unseen {
    /// An earlier run wrote this file, with code that this run didn't enter.
    ReadsLeftOver(PathBuf),
    EditsCheckout,
    Failed(Fault),
}

impl Footprint {
    /// `is_own` says that the benchmark itself did this, and not something before it.
    pub(super) fn add(&mut self, trace: &Trace, is_own: bool) {
        for (path, entered) in &trace.programs {
            let known = self.programs.entry(path.clone()).or_default();
            let functions = if is_own {
                &mut known.functions
            } else {
                &mut known.before
            };
            functions.extend(&entered.functions);
            known.has_threads |= is_own && entered.has_threads;
        }
        trace
            .files
            .iter()
            .for_each(|one| self.files.add(one.clone()));
    }

    /// Adds what another run showed.
    pub(crate) fn with(mut self, other: Self) -> Self {
        for (path, entered) in other.programs {
            let known = self.programs.entry(path).or_default();
            known.functions.extend(entered.functions);
            known.before.extend(entered.before);
            known.has_threads |= entered.has_threads;
        }
        self.files.extend(other.files);
        self.is_full |= other.is_full;
        self
    }
}

impl Listing {
    /// Traces a quick run of these entries, and of the selected ones before them.
    pub(crate) fn footprints(
        &self,
        ids: &BTreeSet<&BenchmarkId>,
        watched: &Watched,
    ) -> Result<Footprints> {
        let last = ids
            .iter()
            .map(|id| self.place(id))
            .max()
            .unwrap_or_default();
        let mut all = Vec::from_iter(ids.iter().copied());
        all.extend(all.first().map_or(Vec::new(), |id| self.up_to(id, last)));
        self.trace(all, Length::Quick(self.traits.quick), watched)
    }

    /// Traces longer runs of some entries that have a footprint. Functions that they all entered
    /// get no breakpoint, which would distort the framework's choice of iterations.
    pub(crate) fn longer_footprints(
        &self,
        ids: &[&BenchmarkId],
        known: &Footprints,
        watched: &Watched,
    ) -> Result<Vec<(BenchmarkId, Result<Footprint, Unseen>)>> {
        let footprint = |id: &BenchmarkId| known.entries.get(id)?.as_ref().ok();
        let (full, others): (Vec<_>, Vec<_>) = (ids.iter().copied())
            .partition(|id| ids.len() == 1 || footprint(id).is_some_and(|one| one.may_drift));
        let share = (TIME_FOR_LONGER_RUNS / others.len().max(1) as u32).max(SHORTEST_LONGER_RUN);
        let mut found = Vec::new();
        for (ids, length) in [(full, Length::Full), (others, Length::Quick(share))] {
            let Some(last) = ids.iter().max_by_key(|id| self.place(id)) else {
                continue;
            };
            let unseen = |(path, all): (&PathBuf, &Functions)| {
                let entered = ids
                    .iter()
                    .filter_map(|id| footprint(id)?.programs.get(path));
                let entered = Vec::from_iter(entered.map(|one| &one.functions));
                let is_known = |address: &u64| {
                    entered.len() == ids.len() && entered.iter().all(|own| own.contains(address))
                };
                let addresses = all
                    .addresses
                    .iter()
                    .copied()
                    .filter(|one| !is_known(one))
                    .collect();
                (
                    path.clone(),
                    Functions {
                        entry: all.entry,
                        addresses,
                        variables: all.variables.clone(),
                    },
                )
            };
            let mut all = self.up_to(last, 0);
            all.retain(|id| footprint(id).is_some_and(|one| one.leaves_state));
            let longer = self.trace(
                [all, ids.clone()].concat(),
                length,
                &Watched {
                    programs: watched.programs.iter().map(unseen).collect(),
                    variables_used_by: watched.variables_used_by.clone(),
                },
            )?;
            found.extend(
                longer
                    .entries
                    .into_iter()
                    .filter(|(id, _)| ids.contains(&id)),
            );
        }
        Ok(found)
    }

    /// Where a process ends early, the next goes on with the rest.
    fn trace(
        &self,
        mut ids: Vec<&BenchmarkId>,
        length: Length,
        watched: &Watched,
    ) -> Result<Footprints> {
        progress::doing(Activity::Tracing(self.aliases.current(&self.build.target)));
        ids.sort_by_key(|id| self.place(id));
        ids.dedup();
        let mut found = Footprints::default();
        let mut groups = self.groups(&ids);
        while let Some(group) = groups.pop() {
            let left = self.trace_once(&group, length, watched, &mut found)?;
            groups.extend(self.groups(&left));
        }
        self.build.end_orphans()?;
        Ok(found)
    }

    /// It returns the entries that the process did not reach.
    fn trace_once<'a>(
        &self,
        ids: &[&'a BenchmarkId],
        length: Length,
        watched: &Watched,
        found: &mut Footprints,
    ) -> Result<Vec<&'a BenchmarkId>> {
        let folder = folders::temporary_folder()?;
        let plan = Plan {
            programs: watched.programs.clone(),
            root: self.build.slot().to_owned(),
            build_log: None,
        };
        let failure = |cause: &str| Fault::new(Stage::Run, cause);
        let wrapper =
            tracer::wrapper(&plan, folder.path()).map_err(|error| failure(&error.to_string()))?;
        let part = |&id| Part {
            duration: if let Length::Quick(time) = length {
                Some(time)
            } else {
                None
            },
            may_end: true,
            ..Part::quick(self, id)
        };
        let mut script = Script::new(
            self,
            length,
            ids.iter().map(part).collect(),
            self.may_have_clock(ids[0]),
        );
        (script.invocation.wrapper, script.invocation.variables) = (&wrapper, &[EXACT_HEAP]);
        if let Some(clock) = &mut script.invocation.clock {
            (clock.is_traced, clock.weighs_heap) = (true, true);
        }
        // The code that makes a fixture must be seen.
        self.build.run_folder()?.empty_temporary_folders()?;
        let played = script.play()?;
        let fates = script.read(&played)?;
        let traces = match tracer::result(folder.path()) {
            Some(traces) => traces,
            None if played.has_timed_out() => Vec::new(),
            None => bail!(played.output.fault().unwrap_or(failure("it left no trace"))),
        };
        let has_fixtures = self.build.run_folder()?.has_temporary_files();
        let mut seen = self.attribute((&played, &traces), watched, has_fixtures, ids.len());
        let start_up = traces
            .first()
            .and_then(|first| first.programs.get(&self.build.executable.path));
        found.start_up.extend(
            start_up
                .filter(|_| played.has_steps())
                .into_iter()
                .flat_map(|one| &one.functions),
        );

        let mut left = Vec::new();
        for (part, (&id, fate)) in ids.iter().zip(fates).enumerate() {
            let footprint = match fate {
                Fate::Blamed(fault) => Err(Unseen::Failed(fault)),
                Fate::Ran(outcomes) if !traces.is_empty() => {
                    self.note_if_slow(id, &outcomes);

                    seen[part].is_full = length == Length::Full;
                    self.checked(std::mem::take(&mut seen[part]), &outcomes, &played)
                }
                _ => {
                    left.push(id);
                    continue;
                }
            };
            found.entries.insert(id.clone(), footprint);
        }
        Ok(left)
    }

    fn checked(
        &self,
        mut footprint: Footprint,
        outcomes: &[Outcome],
        played: &Played,
    ) -> Result<Footprint, Unseen> {
        for outcome in outcomes {
            let run = outcome.run.clone().into_result().map_err(Unseen::Failed)?;
            footprint.may_drift |= run.timed.reads_clock;
            let reads = outcome
                .steps
                .iter()
                .map(|&step| played.output.steps[step].reads.count);
            if reads.sum::<u64>() < READS_TO_SEE_REWRITES {
                footprint.rewritten.clone_from(&footprint.written);
            }
        }
        let (files, edited) = (&footprint.files, played.output.edited.as_ref());
        if files.is_incomplete() {
            let cause = "it uses io_uring or a 32-bit program, whose files can't be seen";
            Err(Unseen::Failed(Fault::new(Stage::Run, cause)))
        } else if edited.is_some_and(|path| files.has_one_ending_in(path)) {
            Err(Unseen::EditsCheckout)
        } else if let Some(path) = files.left_over(self.build.tree()) {
            Err(Unseen::ReadsLeftOver(self.build.shown(path)))
        } else {
            Ok(footprint)
        }
    }
}
