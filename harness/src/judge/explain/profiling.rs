//! Takes the profiles that one change needs, and no more.

use std::rc::Rc;

use anyhow::Result;

use super::work::{self, Both};
use crate::build::Build;
use crate::error::Attempt;
use crate::judge::engine::Engine;
use crate::measure::{self, Benchmark, Counter, FEW_ITERATIONS, Uncounted, has_valgrind};

pub(super) struct Profiles {
    /// Those that ran. They have debug information, unless a note says otherwise.
    pub builds: [Rc<Build>; 2],
    pub counted: Option<Both>,
    /// With the number of moments on each side.
    pub sampled: Option<(Both, [usize; 2])>,
    pub notes: Vec<Uncounted>,
}

impl Profiles {
    pub(super) fn count(engine: &Engine, sides: &[Benchmark; 2]) -> Result<Self> {
        let (builds, mut notes) = with_debug_information(engine, sides)?;
        let count = || {
            let both = [0, 1].map(|side| (&sides[side], &builds[side]));
            Counter::new(engine.settings).stacks_of_both(both, FEW_ITERATIONS)
        };
        let counted = match has_valgrind() {
            true => Attempt::of(count())?
                .into_result()
                .map_err(Uncounted::Declined),
            false => Err(Uncounted::NoValgrind),
        };
        let counted = counted.map_err(|why| notes.push(why)).ok();
        Ok(Self {
            builds,
            counted,
            sampled: None,
            notes,
        })
    }

    /// It does so only where the counts don't tell where the time went. callgrind runs one
    /// thread at a time, and sees no waiting.
    pub(super) fn sample(
        &mut self,
        sides: &[Benchmark; 2],
        times: [f64; 2],
        has_moved: bool,
    ) -> Result<()> {
        let is_threaded = sides
            .iter()
            .any(|side| side.is_threaded() && !side.build().is_command());
        let is_enough = |counted| !has_moved || !is_threaded && work::explains(counted, times);
        if self.sampled.is_some() || self.counted.as_ref().is_some_and(is_enough) {
            return Ok(());
        }
        let sample = |side: usize| measure::sample(&sides[side], &self.builds[side], times[side]);
        match Attempt::of(sample(0).and_then(|old| Ok((old, sample(1)?))))? {
            Attempt::Worked((old, new)) => self.sampled = Some(([old.0, new.0], [old.1, new.1])),
            Attempt::Failed(fault) => self.notes.push(Uncounted::NotSampled(fault)),
        }
        Ok(())
    }
}

/// Both have it or neither does, so that their stacks are alike.
pub(super) fn with_debug_information(
    engine: &Engine,
    sides: &[Benchmark; 2],
) -> Result<([Rc<Build>; 2], Vec<Uncounted>)> {
    let build =
        |side: &Benchmark| anyhow::Ok(engine.with_debug_information(side.build())?.into_result()?);
    Ok(
        match Attempt::of(build(&sides[0]).and_then(|old| Ok([old, build(&sides[1])?])))? {
            Attempt::Worked(both) => (both, Vec::new()),
            Attempt::Failed(fault) => (
                sides.each_ref().map(|side| side.build().clone()),
                vec![Uncounted::NoDebugInformation(fault)],
            ),
        },
    )
}
