//! One side of a pairing: how it is sampled, and its bursts so far.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use model::record::{Metric, Stage};
use process::Placement;

use super::Benchmark;
use super::burst::Burst;
use super::invocation::Invocation;
use super::method::{Mode, agree};
use crate::build::framework::{Output, Reading, Sampling};
use crate::error::{Attempt, Fault};

pub(crate) struct Runner {
    pub benchmark: Benchmark,
    pub(super) sampling: Sampling,
    pub(super) placement: Placement,
    pub(super) bursts: Vec<Burst>,
    /// Its bursts may all be from an earlier command.
    pub has_run: bool,
    /// Its failure is the change's, so no limit but the user's may end a long burst.
    pub(super) is_candidate: bool,
    /// It has run to show that a lent probe fits.
    is_warm: bool,
    /// Times of such bursts as its own, by which it has run alone.
    plain_times: Vec<f64>,
}

impl Runner {
    pub(super) fn new(
        [own, other]: [&Benchmark; 2],
        mode: &Mode,
        stored_size: Option<u32>,
        placement: Placement,
    ) -> Self {
        let (framework, [a, b]) = (own.case().framework(), [own, other].map(Benchmark::probe));
        let long = framework.long_sampling(&a.tuning, &b.tuning);
        let long = long.filter(|_| matches!(mode, Mode::Long));
        let has_plain_time = own.is_fitted() && long.is_none();
        Self {
            benchmark: own.clone(),
            sampling: long.unwrap_or_else(|| framework.sampling(&a.tuning, &b.tuning, stored_size)),
            placement,
            bursts: Vec::new(),
            has_run: false,
            is_candidate: false,
            is_warm: false,
            plain_times: Vec::from_iter(has_plain_time.then_some(a.tuning.time)),
        }
    }

    /// Checks a lent probe by one burst. It returns false where the benchmark had to get
    /// a probe of its own.
    pub(super) fn fit(&mut self) -> Result<bool> {
        let (benchmark, case) = (&self.benchmark, self.benchmark.case());
        if benchmark.is_fitted() {
            return Ok(true);
        }
        // On one core, code that starts a thread for each core would show none.
        let watched = Invocation {
            is_watched: true,
            ..case.listing.invocation()
        };
        match Attempt::of(case.run(Some(self.sampling), watched))? {
            Attempt::Worked(burst) if benchmark.fit(&burst) => {
                self.plain_times.push(burst.timed.time());
                self.is_warm = true;
                Ok(true)
            }
            _ => benchmark.probe_again().map(|()| false),
        }
    }

    /// Runs once untimed, where a first run would differ from the rest.
    pub(super) fn warm_up(&mut self) -> Result<()> {
        let case = self.benchmark.case();
        if case.framework().times_set_up() && !self.has_run {
            if !std::mem::replace(&mut self.is_warm, true) {
                case.run(Some(self.sampling), self.invocation())?;
            }
            // That was a first run's.
            self.plain_times.clear();
        }
        Ok(())
    }

    fn invocation(&self) -> Invocation<'_> {
        Invocation {
            placement: self.placement,
            restores: !self.has_run || self.benchmark.probe().edits,
            ..self.benchmark.case().listing.invocation()
        }
    }

    /// One burst, while no other runs.
    pub(super) fn run_alone(&self) -> Result<Burst> {
        let case = self.benchmark.case();
        let invocation = Invocation {
            is_patient: self.is_candidate,
            ..self.invocation()
        };
        let burst = case.run(Some(self.sampling), invocation)?;
        match self.sampling.again(&burst.timed, case.threads) {
            Some(sampling) => case.run(Some(sampling), invocation),
            None => Ok(burst),
        }
    }

    /// One burst of each. It fails where either does, or can't take turns.
    pub(super) fn run_in_turns(both: [&Self; 2]) -> Result<[Burst; 2]> {
        let refusal = |why: &str| Fault::new(Stage::Run, why);
        // Two cores differ in speed, so work that needs only one stays on one.
        let is_serial = both.iter().all(|one| one.benchmark.probe().is_serial);
        let placement = if is_serial {
            Placement::Pinned
        } else {
            both[0].placement
        };
        let requests = both.map(|one| {
            (one.benchmark.case()).request(
                Some(one.sampling),
                Invocation {
                    placement,
                    ..one.invocation()
                },
            )
        });
        let Some([first, second]) = Invocation::run_in_turns(requests)? else {
            bail!(refusal("it waited for too long"));
        };
        let read = |runner: &Self, output: &Output| {
            let burst = (runner.benchmark.case()).read_sampled(output, runner.sampling)?;
            ensure!(
                output.clock_reads > 0,
                refusal("it doesn't read the clock that it was given")
            );
            ensure!(!burst.edits, refusal("it edited its checkout"));
            Ok(burst)
        };
        Ok([read(both[0], &first)?, read(both[1], &second)?])
    }

    /// Whether a burst that ran in turns took as long as one that ran alone. Before it
    /// says no, it takes one more of those.
    pub(super) fn agrees_with(&mut self, burst: &Burst) -> Result<bool> {
        let is_near = |&plain: &f64| agree(burst.timed.time(), plain);
        if !self.plain_times.iter().any(is_near) {
            self.plain_times.push(self.run_alone()?.timed.time());
        }
        Ok(self.plain_times.iter().any(is_near))
    }

    pub(super) fn add(&mut self, mut burst: Burst) {
        let bytes = self.benchmark.probe().tuning.bytes;
        if let Some(bytes) = bytes
            .filter(|_| self.sampling.fast_clock.is_some() || self.sampling.shortcut.samples > 0)
        {
            burst.timed.set_bytes(bytes);
        }
        if self.sampling.is_lengthened {
            burst.timed.count_the_slow_end(&self.sampling);
        }
        self.bursts.push(burst);
        self.has_run = true;
    }

    /// It may take further runs, so it comes after both bursts of a pair.
    pub(super) fn complete_burst(&mut self) -> Result<()> {
        self.bursts
            .last_mut()
            .map_or(Ok(()), |burst| self.benchmark.complete(burst))
    }

    /// The time, unless it measures something else. There is none before the first burst.
    pub(crate) fn main_metric(&self) -> Option<&Metric> {
        Some(&self.bursts.first()?.timed.main().metric)
    }

    /// That metric's.
    pub(crate) fn main_values(&self) -> Vec<f64> {
        self.bursts
            .iter()
            .map(|burst| burst.timed.main().value)
            .collect()
    }

    /// Each burst's mean time over its median. Under a nanosecond, both are mostly rounding.
    pub(crate) fn skews(&self) -> Vec<f64> {
        self.bursts
            .iter()
            .map(|burst| burst.timed.mean.max(1.0) / burst.timed.main().value.max(1.0))
            .collect()
    }

    pub(crate) fn metrics(&self) -> BTreeSet<&Metric> {
        self.bursts
            .iter()
            .flat_map(Burst::readings)
            .map(|reading| &reading.metric)
            .collect()
    }

    /// The metric's reading in each burst.
    pub(crate) fn readings(&self, metric: &Metric) -> Vec<Option<&Reading>> {
        self.bursts
            .iter()
            .map(|burst| burst.readings().find(|reading| reading.metric == *metric))
            .collect()
    }

    /// This side's form of a metric, whose unit may be of another size, with the factor that
    /// converts its values.
    pub(crate) fn form_of(&self, metric: &Metric) -> Option<(&Metric, f64)> {
        let mut readings = self.bursts.iter().flat_map(Burst::readings);
        readings.find_map(|Reading { metric: own, .. }| Some((own, own.factor_to(metric)?)))
    }

    /// A fact that differs between bursts shows each of its first few values.
    pub(crate) fn facts(&self) -> BTreeMap<String, String> {
        let mut all = BTreeMap::<&String, BTreeSet<&str>>::new();
        for (name, value) in self.bursts.iter().flat_map(|burst| &burst.facts) {
            all.entry(name).or_default().insert(value);
        }
        all.into_iter()
            .map(|(name, values)| {
                (
                    name.clone(),
                    values.into_iter().take(4).collect::<Vec<_>>().join(" | "),
                )
            })
            .collect()
    }
}
