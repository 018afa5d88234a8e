//! The exact metrics that no round shows, which are read where a rule or an option asks.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use model::{ALLOCATIONS, Better, INSTRUCTIONS, SIZE};

use super::instructions::{decline, has_valgrind, iterations};
use super::{Benchmark, Counter};
use crate::build::framework::Reading;
use crate::error::{Attempt, Usage};
use crate::measure::profile;
use crate::project::options::Counting;

/// With debug information the routine is counted alone, so few iterations will do.
pub(crate) const FEW_ITERATIONS: Duration = Duration::from_millis(1);

/// The fact that says why a benchmark lacks a metric that is tracked.
pub(crate) fn uncounted_fact(metric: &str) -> String {
    format!("{metric} not counted")
}

impl Counter {
    /// Refuses before any build, where counts are asked for and can't be had.
    pub(crate) fn check(&self) -> Result<()> {
        if (self.counting == Counting::Always || self.tracked.has_any(INSTRUCTIONS))
            && !has_valgrind()
        {
            bail!(Usage(
                "instructions are to be tracked, and valgrind doesn't run; install it".into()
            ));
        }
        Ok(())
    }

    pub(crate) fn tracks(&self, benchmark: &str, metric: &str) -> bool {
        metric == INSTRUCTIONS && self.counting == Counting::Always
            || self.tracked.has(benchmark, metric)
    }

    /// Each tracked metric's reading, or why it has none.
    pub(super) fn track(
        &self,
        benchmark: &Benchmark,
    ) -> Result<Vec<(&'static str, Attempt<Reading>)>> {
        let mut all = Vec::new();
        let mut read = |metric, unit, value: &dyn Fn() -> Result<f64>| {
            if self.tracks(benchmark.id(), metric) {
                let reading = value().map(|value| Reading::new(metric, unit, Better::Lower, value));
                all.push((metric, Attempt::of(reading)?));
            }
            anyhow::Ok(())
        };
        let traits = benchmark.listing().traits;
        if !traits.is_exact {
            read(INSTRUCTIONS, "count", &|| self.instructions(benchmark))?;
        }
        read(SIZE, "B", &|| size(benchmark))?;
        if !traits.counts_allocations && !traits.is_exact {
            read(ALLOCATIONS, "count", &|| self.allocations(benchmark))?;
        }
        Ok(all)
    }

    fn allocations(&self, benchmark: &Benchmark) -> Result<f64> {
        let build = match benchmark.build().with_debug_information.get() {
            Some(built) => built.clone().into_result()?,
            None => bail!(decline("valgrind doesn't run; install it")),
        };
        // A fraction would depend on the number of iterations, which two builds may not share.
        let size = iterations(benchmark, FEW_ITERATIONS);
        let count =
            || anyhow::Ok(profile::allocations(&self.stacks(benchmark, &build, size)?).round());
        let first = count()?;
        ensure!(
            count()? == first,
            decline("the count differs from run to run")
        );
        Ok(first)
    }
}

pub(crate) fn size(benchmark: &Benchmark) -> Result<f64> {
    let programs = benchmark.build().programs();
    if programs.is_empty() {
        bail!(decline("its `run` names no program in `target/`"));
    }
    let size = |path| Ok(machine_code::size_of(&fs_err::read(path)?) as f64);
    programs.iter().map(size).sum()
}
