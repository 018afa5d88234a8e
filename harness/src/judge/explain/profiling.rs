//! Takes the profiles that one change needs, and no more.

use std::rc::Rc;

use anyhow::Result;
use model::{Age, Pair};

use super::work::{self, Both};
use crate::build::Build;
use crate::error::Attempt;
use crate::judge::engine::Engine;
use crate::measure::{self, Benchmark, Counter, FEW_ITERATIONS, Uncounted, has_valgrind};

pub(super) struct Profiles {
    /// Those that ran. They have debug information, unless a note says otherwise.
    pub builds: Pair<Rc<Build>>,
    pub counted: Option<Both>,
    /// With the number of moments on each side.
    pub sampled: Option<(Both, Pair<usize>)>,
    pub notes: Vec<Uncounted>,
}

impl Profiles {
    pub(super) fn count(engine: &Engine, sides: &Pair<Benchmark>) -> Result<Self> {
        let (builds, mut notes) = with_debug_information(engine, sides)?;
        let count = || {
            let both = sides.as_ref().zip(builds.as_ref());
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
        sides: &Pair<Benchmark>,
        times: Pair<f64>,
        has_moved: bool,
    ) -> Result<()> {
        let is_threaded = sides
            .as_ref()
            .into_iter()
            .any(|side| side.is_threaded() && !side.build().is_command());
        let is_enough = |counted| !has_moved || !is_threaded && work::explains(counted, times);
        if self.sampled.is_some() || self.counted.as_ref().is_some_and(is_enough) {
            return Ok(());
        }
        let sample = |side: Age| measure::sample(&sides[side], &self.builds[side], times[side]);
        match Attempt::of(Age::BOTH.try_map(sample))? {
            Attempt::Worked(Pair { old, new }) => {
                self.sampled = Some((Pair::new(old.0, new.0), Pair::new(old.1, new.1)))
            }
            Attempt::Failed(fault) => self.notes.push(Uncounted::NotSampled(fault)),
        }
        Ok(())
    }
}

/// Both have it or neither does, so that their stacks are alike.
pub(super) fn with_debug_information(
    engine: &Engine,
    sides: &Pair<Benchmark>,
) -> Result<(Pair<Rc<Build>>, Vec<Uncounted>)> {
    let build =
        |side: &Benchmark| anyhow::Ok(engine.with_debug_information(side.build())?.into_result()?);
    Ok(match Attempt::of(sides.as_ref().try_map(build))? {
        Attempt::Worked(both) => (both, Vec::new()),
        Attempt::Failed(fault) => (
            sides.as_ref().map(|side| side.build().clone()),
            vec![Uncounted::NoDebugInformation(fault)],
        ),
    })
}
