//! Takes a pair of many quick benchmarks with one process for each side. Alone, each
//! would spend most of its time starting.

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use model::Pair;
use process::{Placement, Stopwatch};

use super::burst::Burst;
use super::invocation::Invocation;
use super::{Listing, Pairing, Runner, Side};
use crate::build::framework::Timed;
use crate::error::Attempt;

/// Pairings with equal keys can share their processes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct BatchKey {
    listings: Pair<*const Listing>,
    sample_size: u32,
    /// The side that goes first.
    turn: usize,
}

impl BatchKey {
    /// Theirs after one more pair.
    pub(crate) fn turned(self) -> Self {
        Self {
            turn: 1 - self.turn,
            ..self
        }
    }
}

impl Pairing {
    /// `None` for one that needs a process of its own.
    pub(crate) fn batch_key(&self) -> Option<BatchKey> {
        let sides = Pair::new(self.reference.as_ref()?, &self.candidate);
        let size = |runner: &Runner| {
            let (case, probe) = (runner.benchmark.case(), runner.benchmark.probe());
            let is_plain = case.id == case.entry_id && !probe.edits;
            let framework = Some(case.framework()).filter(|_| is_plain)?;
            framework.size_in_batch(case.entry(), &probe.tuning, runner.sampling)
        };
        let sample_size = size(sides.new).filter(|&own| size(sides.old) == Some(own))?;
        (self.is_pinned() && self.is_plain() && !self.runs_alone).then(|| BatchKey {
            listings: sides.map(|side| Rc::as_ptr(&side.benchmark.case().listing)),
            sample_size,
            turn: self.pairs() % 2,
        })
    }
}

/// Adds a pair to each that still has this key. Where that fails, it adds none, and they
/// all run alone from then on, which shows the one that is at fault.
pub(crate) fn take_pairs(key: BatchKey, all: &mut [&mut Pairing]) -> Result<()> {
    for pairing in all.iter_mut() {
        pairing.runs_alone |= pairing.fit()?.is_some();
    }
    let all = all.iter_mut().filter(|one| one.batch_key() == Some(key));
    let mut all: Vec<_> = all.collect();
    let Some(first) = all.first() else {
        return Ok(());
    };
    (first.benchmarks().rev()).try_for_each(|side| side.build().run_folder().map(drop))?;
    let (start, mut sides) = (Stopwatch::start(), [Side::Candidate, Side::Reference]);
    first.renew()?;
    sides.rotate_left(key.turn);
    let mut bursts = Vec::new();
    for side in sides {
        let runners: Vec<_> = all.iter().filter_map(|one| one.runner(side)).collect();
        let Attempt::Worked(Some(own)) = Attempt::of(run(&runners, key.sample_size))? else {
            all.iter_mut().for_each(|one| one.runs_alone = true);
            return Ok(());
        };
        bursts.push(own);
    }
    let share = start.elapsed() / all.len() as u32;
    bursts.rotate_left(key.turn);
    let references = bursts.split_off(1).into_iter().flatten();
    let pairs = bursts.into_iter().flatten().zip(references);
    for (pairing, (new, old)) in all.into_iter().zip(pairs) {
        pairing.runs_alone |= !pairing.add_pair(Pair { old, new }, share)?;
    }
    Ok(())
}

/// One side's bursts, unless the process did anything but time them all.
fn run(runners: &[&Runner], sample_size: u32) -> Result<Option<Vec<Burst>>> {
    let cases = || runners.iter().map(|runner| runner.benchmark.case());
    let (first, entries) = (
        runners[0].benchmark.case(),
        Vec::from_iter(cases().map(|case| case.entry())),
    );
    let invocation = Invocation {
        placement: Placement::Pinned,
        restores: runners.iter().any(|runner| !runner.has_run),
        ..first.listing.invocation()
    };
    let framework = first.framework();
    let output = invocation.run(&framework.batch_arguments(&entries, sample_size))?;
    if output.fault().is_some() || output.edited.is_some() || !output.self_reported.is_empty() {
        return Ok(None);
    }
    let share = |whole: Duration| whole / runners.len() as u32;
    let burst = |timed: Option<Timed>| {
        let timed = timed.filter(Timed::is_finite)?;
        Some(Burst {
            mean: timed.mean_reading(),
            timed: Timed {
                wall: share(output.process.wall),
                ..timed
            },
            cpu: share(output.process.cpu),
            ..Burst::default()
        })
    };
    let results = framework.batch_results(&entries, &output)?;
    Ok(results.into_iter().map(burst).collect())
}
