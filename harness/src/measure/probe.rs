//! A first, unpinned run of a benchmark, to learn how it must be sampled.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;
use model::BenchmarkId;
use model::record::Stage;
use process::Ending;
use serde::{Deserialize, Serialize};
use tracing::debug;

use super::Listing;
use super::burst::{Burst, Case};
use super::invocation::Invocation;
use super::method::{SHORTEST_IN_TURNS, Turns, agree};
use crate::build::framework::{Output, Rounds, Tuning};
use crate::error::{Attempt, Fault};
use crate::progress::{self, Activity};

/// A build whose time is further than this factor from the probe's gets a probe of its
/// own.
const LARGEST_FIT: f64 = 4.0;

/// A burst with a fast clock must agree with a plain one. There are so many tries at most,
/// each with a plain burst of its own and so many fast ones.
const PLAIN_TRIALS: usize = 3;
const FAST_TRIALS: usize = 4;

/// How one benchmark must be run. It serves other builds too, for as long as it fits
/// them.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Probe {
    pub(super) threads: Option<u32>,
    /// Its place among the rows of the same name.
    pub(super) index: usize,
    pub(super) tuning: Tuning,

    threaded_ms: u32,
    /// Of one iteration in the build that was probed. The tuning has the newest build's.
    probed_time: f64,
    /// It changed a file of its checkout.
    pub(super) edits: bool,
    pub(super) turns: Turns,
    /// One core is enough for all its threads and children.
    pub(super) is_serial: bool,
}

/// Each benchmark that an entry proved to hold. An entry that fails outright has only
/// its own id.
pub(crate) type Probed<T> = Vec<(BenchmarkId, Attempt<T>)>;

/// A benchmark's outcome among those of its entry.
pub(crate) fn outcome_of<'a, T>(
    all: &'a Probed<T>,
    entry: &BenchmarkId,
    id: &BenchmarkId,
) -> Option<&'a Attempt<T>> {
    let is_it = |(found, outcome): &&(_, Attempt<T>)| {
        found == id || found == entry && outcome.fault().is_some()
    };
    all.iter().find(is_it).map(|(_, outcome)| outcome)
}

impl Probe {
    /// Whether a watched burst of another build is like the one that was probed.
    pub(super) fn fits(&self, burst: &Burst) -> bool {
        // Under a nanosecond, a time is mostly the framework's own rounding.
        let ratio = burst.timed.time().max(1.0) / self.probed_time.max(1.0);
        let has_new_threads = !self.tuning.is_threaded
            && (burst.threaded || burst.threaded_ms > 2 * self.threaded_ms);
        // Only a plain run of that build tells its bytes.
        let is_shortened = self.tuning.takes_fast_clock || self.tuning.takes_shortcuts;
        let lacks_bytes = is_shortened && self.tuning.bytes.is_some();
        (1.0 / LARGEST_FIT..=LARGEST_FIT).contains(&ratio)
            && !has_new_threads
            && !lacks_bytes
            && (self.edits || !burst.edits)
    }
}

pub(crate) fn probe(listing: &Rc<Listing>, entry_id: &BenchmarkId) -> Result<Probed<Probe>> {
    progress::doing(Activity::Probing(entry_id.clone()));
    let probed = run(listing, entry_id)?;
    listing.build.end_orphans()?;
    Ok(probed)
}

fn run(listing: &Rc<Listing>, entry_id: &BenchmarkId) -> Result<Probed<Probe>> {
    let (entry, framework) = (&listing.entries[entry_id], &listing.build.framework);
    let watched = Invocation {
        is_watched: true,
        ..listing.invocation()
    };
    let (output, is_shortened) = match Attempt::of(first_look(listing, entry_id, watched))? {
        Attempt::Worked(look) => look,
        Attempt::Failed(fault) => return Ok(vec![(entry_id.clone(), Attempt::Failed(fault))]),
    };
    // An exact framework has one row, and gives it only once.
    let rows = (!framework.is_exact()).then(|| framework.rows(entry, &output).ok());
    let mut counts: Vec<_> = rows
        .iter()
        .flatten()
        .flatten()
        .map(|row| row.threads)
        .collect();
    if counts.is_empty() {
        if rows.is_some() && output.fault().is_none() && !listing.lists_again(entry)? {
            let fault = Fault::new(Stage::Unavailable, "its name differs from run to run");
            return Ok(vec![(entry_id.clone(), Attempt::Failed(fault))]);
        }
        counts.push(None);
    }

    let mut seen = HashMap::new();
    let one = |&threads: &Option<u32>| {
        let index = *seen
            .entry(threads)
            .and_modify(|index| *index += 1)
            .or_insert(0);
        let number = if index == 0 {
            String::new()
        } else {
            format!("#{}", index + 1)
        };
        let count = threads.map_or(String::new(), |count| format!("::t={count}"));
        let id = BenchmarkId::from(format!("{entry_id}{number}{count}"));
        let case = Case {
            listing: listing.clone(),
            id: id.clone(),
            entry_id: entry_id.clone(),
            threads,
            index,
        };
        // Each thread count gets a process of its own, to be judged alone.
        let first = if threads.is_some() && counts.len() > 1 {
            case.run(None, watched)
        } else {
            case.read(&output)
        };
        Ok((
            id,
            Attempt::of(first.and_then(|first| tune(&case, &first, is_shortened)))?,
        ))
    };
    counts.iter().map(one).collect()
}

/// With whether a shortcut ended it. One that may have disturbed the benchmark doesn't count.
fn first_look(
    listing: &Listing,
    entry_id: &BenchmarkId,
    usual: Invocation,
) -> Result<(Output, bool)> {
    let framework = &listing.build.framework;
    let arguments = framework.arguments(&listing.entries[entry_id], None, None);
    let shortcuts = framework.rounds().into_iter().flat_map(Rounds::first_looks);
    for shortcut in shortcuts.filter(|_| listing.may_set_clock(entry_id)) {
        let output = Invocation { shortcut, ..usual }.run(&arguments)?;
        if output.fault().is_none() && Rounds::had_clock_alone(&output) {
            return Ok((output, true));
        } else if output.clock_reads == 0 || matches!(output.process.ending, Ending::TimedOut(_)) {
            return Ok((output, false));
        }
    }
    Ok((usual.run(&arguments)?, false))
}

fn tune(case: &Case, first: &Burst, is_shortened: bool) -> Result<Probe> {
    let usual = Invocation {
        restores: first.edits,
        ..case.listing.invocation()
    };
    let trial = |sampling, limit| {
        Ok(case
            .try_within(sampling, limit, usual)?
            .map(|burst| burst.timed))
    };
    let mut tuning = case.framework().tune(&first.timed, &trial)?;
    tuning.takes_shortcuts = is_shortened;
    tuning.is_threaded = first.threaded || case.threads > Some(1);
    tuning.takes_fast_clock = case.may_set_clock()
        && first.timed.has_time()
        && takes_fast_clock(case, (first, &tuning), usual)?;
    // A very first run may wait for a download, or for the disk.
    let watched = Invocation {
        is_watched: true,
        ..usual
    };

    let sampling = case.framework().sampling(&tuning, &tuning, None);
    let is_in_doubt = first.waits && case.may_set_clock() && sampling.lasts >= SHORTEST_IN_TURNS;
    let again = is_in_doubt
        .then(|| Attempt::of(case.run(Some(sampling), watched)))
        .transpose()?;
    let settled = again.as_ref().and_then(Attempt::worked).unwrap_or(first);
    Ok(Probe {
        threads: case.threads,
        index: case.index,
        probed_time: tuning.time,
        tuning,

        threaded_ms: first.threaded_ms,
        edits: first.edits,
        turns: Turns::after(case, settled),
        is_serial: settled.is_serial,
    })
}

fn takes_fast_clock(
    case: &Case,
    (first, plain): (&Burst, &Tuning),
    usual: Invocation,
) -> Result<bool> {
    let [sampling, slow] = [true, false].map(|is_fast| case.framework().fixed_time(plain, is_fast));
    // Where the fewest iterations take so long, it would save nothing.
    if sampling.fast_clock.is_none() || sampling.lasts > plain.wall / 2 {
        return Ok(false);
    }
    let run = |sampling| {
        let burst = Attempt::of(case.run(sampling, usual))?;
        if let Some(fault) = burst.fault() {
            debug!(
                "{}: it keeps its own clock, since {}",
                case.id,
                fault.cause()
            );
        }
        anyhow::Ok(burst.into_result().ok())
    };
    // On a busy machine, long samples include the turns of other programs, and short ones
    // don't. So a plain time stands for all down to its share of the processor.
    let span = |burst: &Burst| {
        let share = burst.cpu.div_duration_f64(burst.timed.wall).min(1.0);
        [if first.waits { 1.0 } else { share }, 1.0].map(|share| share * burst.timed.time())
    };
    let (mut plain, mut fast) = (vec![span(first)], Vec::new());
    for trial in 1..=PLAIN_TRIALS * FAST_TRIALS {
        let Some(burst) = run(Some(sampling))? else {
            return Ok(false);
        };
        fast.push(burst.timed.time());
        if plain.iter().any(|&[least, most]| {
            fast.iter()
                .any(|&fast| agree(fast, fast.min(most).max(least)))
        }) {
            return Ok(true);
        } else if trial % FAST_TRIALS == 0 && plain.len() < PLAIN_TRIALS {
            plain.extend(run(Some(slow))?.as_ref().map(span));
        }
    }
    debug!(
        "{}: it takes {fast:?} ns with a fast clock, and {plain:?} without",
        case.id
    );
    Ok(false)
}
