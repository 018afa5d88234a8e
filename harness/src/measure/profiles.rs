//! Runs a benchmark under callgrind, or under the sampler, for the stacks of one iteration.
//!
//! Both take the build to run, which may be the benchmark's own with debug information.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use model::Pair;
use process::{CAN_TRACE, folders, sampler};

use super::instructions::{SLOWDOWN, decline, iterations};
use super::invocation::Invocation;
use super::method::Method;
use super::{Benchmark, Counter};
use crate::build::Build;
use crate::build::framework::callgrind::Graph;
use crate::build::framework::{Counted, Length, Output, Raced};
use crate::error::Attempt;
use crate::measure::profile::{self, Frames, Stack};
use crate::progress::{self, Activity};

/// So fast that any measuring time is over after one reading of the clock.
const RACING: u32 = 1_000_000;

/// Iterations that would take longer under callgrind give way to a single one.
const LONGEST_RACE: Duration = Duration::from_secs(2);

/// Runs are sampled until they have so many moments, or have taken so long.
const ENOUGH_MOMENTS: usize = 1000;
const LONGEST_SAMPLING: Duration = Duration::from_secs(3);

impl Counter {
    /// In instructions. `size` is from [`iterations`].
    pub(super) fn stacks(
        &self,
        benchmark: &Benchmark,
        build: &Rc<Build>,
        size: u32,
    ) -> Result<Vec<Stack>> {
        progress::doing(Activity::Counting(benchmark.id().clone()));
        let (listing, probe) = (&benchmark.listing().of(build), benchmark.probe());
        let mut frames = frames_of(build);
        // The first has more iterations than the second, if there is one.
        let mut each = |runs: &[(Graph, Output)], iterations: f64| {
            let mut stacks = |(graph, _): &(Graph, Output)| {
                profile::counted(graph, &mut frames, benchmark.is_threaded())
            };
            let (many, few) = (stacks(&runs[0]), runs.get(1).map(stacks));
            let rest = profile::difference(many.stacks, &few.map_or(Vec::new(), |few| few.stacks));
            let each = rest.into_iter().map(|stack| stack.scaled(1.0 / iterations));
            (each.collect(), many.reads_clock)
        };

        let counted = benchmark.counted(size);
        let patience = counted.as_ref().map_or(self.patience, |_| LONGEST_RACE);
        let is_quick = |raced: &Raced| {
            raced.iterations * probe.time * f64::from(SLOWDOWN) < patience.as_nanos() as f64
        };
        // A thread's deadline would lie years ahead.
        let may_race =
            listing.can_have_clock() && probe.method != Method::Plain && !benchmark.is_threaded();
        let raced = build.framework.raced(benchmark.entry());
        if let Some(Raced {
            many, once, count, ..
        }) = raced.filter(|raced| may_race && is_quick(raced))
        {
            let once = once.iter().map(|arguments| (&arguments[..], None));
            let runs: Vec<_> = [(&many[..], Some(RACING))]
                .into_iter()
                .chain(once)
                .collect();
            if let Attempt::Worked(runs) = Attempt::of(self.run(benchmark, listing, &runs))?
                && runs[0].1.steps.iter().any(|step| step.reads.count > 0)
            {
                let all = count(&benchmark.only_result(&runs[0].1)?);
                if let (stacks, false) = each(&runs, all - (runs.len() - 1) as f64) {
                    return Ok(stacks);
                }
            }
        }

        let Counted { few, many, is_cold } = counted?;
        self.check_patience(benchmark, is_cold)?;
        let mut runs = self.run(benchmark, listing, &[(&many, None), (&few, None)])?;
        let iterations = benchmark.iterations_between([&runs[1].1, &runs[0].1], is_cold)?;
        // Where both went the same ways, their set-up cancels exactly.
        if let Some((fewer, _)) = runs.pop_if(|_| !is_cold) {
            runs[0].0.subtract(&fewer);
        }
        Ok(each(&runs, iterations).0)
    }

    /// Of two builds of a benchmark, each with the build to run. `wanted` is about how long
    /// the iterations should take without valgrind.
    pub(crate) fn stacks_of_both(
        &self,
        sides: Pair<(&Benchmark, &Rc<Build>)>,
        wanted: Duration,
    ) -> Result<Pair<Vec<Stack>>> {
        let size = iterations(sides.old.0, wanted).min(iterations(sides.new.0, wanted));
        sides.try_map(|(benchmark, build)| self.stacks(benchmark, build, size))
    }
}

/// In nanoseconds, which add up to `time`. It returns the number of moments too.
pub(crate) fn sample(
    benchmark: &Benchmark,
    build: &Rc<Build>,
    time: f64,
) -> Result<(Vec<Stack>, usize)> {
    if !CAN_TRACE {
        bail!(decline("only Linux on x86-64 can"));
    }
    progress::doing(Activity::Sampling(benchmark.id().clone()));
    let listing = benchmark.listing().of(build);
    let arguments = build
        .framework
        .arguments(&[benchmark.entry()], Length::Profile);
    let file = folders::temporary_file()?;
    let wrapper = &sampler::wrapper(file.path()).map_err(|error| decline(&error.to_string()))?;
    let invocation = Invocation {
        wrapper,
        ..listing.invocation()
    };

    let (mut frames, start) = (frames_of(build), Instant::now());
    let (mut stacks, mut moments) = (Vec::new(), 0);
    while moments < ENOUGH_MOMENTS && start.elapsed() < LONGEST_SAMPLING {
        let output = invocation.run(&arguments)?;
        output.check_untimed()?;
        let recording = sampler::result(file.path()).ok_or(decline("it left no samples"))?;
        let (more, count) = profile::sampled(&recording, &mut frames);
        stacks.extend(more);
        moments += count;
    }
    build.end_orphans()?;
    if moments == 0 {
        bail!(decline("no sample fell into its timed part"));
    }
    let factor = time / profile::total(&stacks, |stack| stack.cost);
    Ok((
        stacks
            .into_iter()
            .map(|stack| stack.scaled(factor))
            .collect(),
        moments,
    ))
}

fn frames_of(build: &Build) -> Frames {
    Frames::new(
        build.checkout().to_owned(),
        build.framework.traits().routine,
    )
}
