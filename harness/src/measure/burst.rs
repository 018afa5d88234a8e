//! A burst: one process that takes some samples of one benchmark. A panic costs no other.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail};
use model::BenchmarkId;
use model::record::Stage;
use process::{Ending, Finished};
use serde::{Deserialize, Serialize};

use super::Listing;
use super::invocation::Invocation;
use crate::build::framework::self_reported::{self, Named};
use crate::build::framework::{Entry, Framework, Output, Reading, Row, Sampling, Timed};
use crate::error::Fault;

/// Under a fast clock a deadline lies far ahead, and a long burst may outgrow any plan. So
/// those are ended once they have lasted this much longer than twice their due.
const SPARE_TIME: Duration = Duration::from_secs(5);

/// One benchmark of one build.
#[derive(Clone)]
pub(super) struct Case {
    pub listing: Rc<Listing>,
    pub id: BenchmarkId,
    /// The id of the entry that holds it.
    pub entry_id: BenchmarkId,
    pub threads: Option<u32>,
    /// Its place among the rows of the same name, which can only be run together.
    pub index: usize,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Burst {
    pub timed: Timed,
    pub facts: BTreeMap<String, String>,
    pub cpu: Duration,
    pub threaded: bool,
    /// For about how long it was seen with another thread or process, if it was watched.
    pub threaded_ms: u32,
    /// It changed a file of its checkout.
    pub edits: bool,
    pub peak_bytes: u64,
    pub waits: bool,
    pub is_serial: bool,
    /// The mean time, which the gate can judge and which is never stored.
    pub mean: Option<Reading>,
}

impl Burst {
    pub(super) fn readings(&self) -> impl Iterator<Item = &Reading> {
        self.timed.readings.iter().chain(&self.mean)
    }
}

impl Case {
    pub(super) fn framework(&self) -> &dyn Framework {
        &*self.listing.build.framework
    }

    pub(super) fn may_set_clock(&self) -> bool {
        self.listing.may_set_clock(&self.id)
    }

    pub(super) fn entry(&self) -> &Entry {
        &self.listing.entries[&self.entry_id]
    }

    /// The run that takes a burst. With no sampling, it is a first look.
    pub(super) fn request<'a>(
        &self,
        sampling: Option<Sampling>,
        usual: Invocation<'a>,
    ) -> (Invocation<'a>, Vec<String>) {
        let bounded = sampling
            .filter(|one| one.fast_clock.is_some() || one.is_lengthened && !usual.is_patient);
        let invocation = Invocation {
            fast_clock: sampling.and_then(|sampling| sampling.fast_clock),
            shortcut: sampling.unwrap_or_default().shortcut,
            limit: bounded.map_or(usual.limit, |one| {
                usual.limit.min(2 * one.lasts + SPARE_TIME)
            }),
            ..usual
        };
        let arguments = (self.framework()).arguments(self.entry(), self.threads, sampling);
        (invocation, arguments)
    }

    fn start(&self, sampling: Option<Sampling>, usual: Invocation) -> Result<Output> {
        let (invocation, arguments) = self.request(sampling, usual);
        invocation.run(&arguments)
    }

    pub(super) fn run(&self, sampling: Option<Sampling>, invocation: Invocation) -> Result<Burst> {
        self.read_sampled(
            &self.start(sampling, invocation)?,
            sampling.unwrap_or_default(),
        )
    }

    /// A burst, unless it outlasts `limit`. Only the usual time limit is the
    /// benchmark's fault.
    pub(super) fn try_within(
        &self,
        sampling: Sampling,
        limit: Duration,
        usual: Invocation,
    ) -> Result<Option<Burst>> {
        let output = self.start(
            Some(sampling),
            Invocation {
                limit: limit.min(usual.limit),
                ..usual
            },
        )?;
        let is_over = limit < usual.limit && matches!(output.process.ending, Ending::TimedOut(_));
        (!is_over)
            .then(|| self.read_sampled(&output, sampling))
            .transpose()
    }

    /// It fails where a fast clock was of no effect, or where the benchmark itself read
    /// it, and so may have done other work.
    pub(super) fn read_sampled(&self, output: &Output, sampling: Sampling) -> Result<Burst> {
        let mut burst = self.read(output)?;
        if let Some(speed) = sampling.fast_clock {
            burst.timed.slow_down(speed);
            burst.mean = burst.timed.mean_reading();
            let usual = 1.0..=self.framework().clock_reads(&burst.timed);
            if !usual.contains(&(output.clock_reads as f64)) || !output.self_reported.is_empty() {
                let reads = output.clock_reads;
                bail!(Fault::new(
                    Stage::Run,
                    format!("it read the fast clock {reads} times")
                ));
            }
        }
        Ok(burst)
    }

    pub(super) fn read(&self, output: &Output) -> Result<Burst> {
        let reported = self_reported::read(&output.self_reported, |name| self.named(name));
        if let Some(reason) = reported.unavailable {
            bail!(Fault::new(Stage::Unavailable, reason));
        }
        // Even with its numbers printed, a run that ends badly is not charted.
        if let Some(fault) = output.fault() {
            bail!(fault);
        }
        let Finished {
            wall,
            cpu,
            peak_bytes,
            threaded_ms,
            ref stdout,
            ref stderr,
            ..
        } = output.process;
        let threaded = self.framework().is_threaded(threaded_ms) || cpu > wall.mul_f64(1.1);
        // Thread counts that `main` sets outrank the command line's, and then all of
        // them run.
        let is_ours = |row: &Row| row.threads.is_none_or(|count| Some(count) == self.threads);
        let row = self
            .framework()
            .rows(self.entry(), output)?
            .into_iter()
            .filter(is_ours)
            .nth(self.index);
        let mut timed = match row.map(|row| row.timed) {
            Some(Some(timed)) if timed.is_finite() => Timed {
                wall,
                has_own_threads: threaded && self.threads.is_none(),
                ..timed
            },
            Some(Some(_)) => {
                bail!(Fault::new(Stage::Run, "its result is no finite number").with_output(stdout))
            }
            Some(None) => bail!(
                Fault::new(Stage::Unavailable, "it returned without timing anything")
                    .with_output(stderr)
            ),
            None => bail!(
                Fault::new(Stage::Run, "its framework gave no result for it")
                    .with_output(&format!("{stdout}{stderr}"))
            ),
        };
        timed.replace(reported.readings);
        let mut facts = reported.facts;
        facts.extend(
            output
                .edited
                .iter()
                .map(|path| ("edits its checkout".to_owned(), path.display().to_string())),
        );
        Ok(Burst {
            mean: timed.mean_reading(),
            waits: output.process.waits,
            is_serial: output.process.is_serial,
            peak_bytes,
            timed,
            facts,
            cpu,
            threaded,
            threaded_ms,
            edits: output.edited.is_some(),
        })
    }

    /// A benchmark names itself as its source does: by its whole id, or by that less
    /// its first one or two parts.
    fn named(&self, name: &str) -> Named {
        let Listing { build, aliases, .. } = &*self.listing;
        let package = build.target.split('/').next().unwrap_or_default();
        let ids = [
            name.to_owned(),
            format!("{}/{name}", build.target),
            format!("{package}/{name}"),
        ];
        let ids = ids.map(|id| aliases.current(&id));
        let entry = aliases.current(&build.id_of(self.entry()));
        if ids.iter().any(|id| *id == *self.id) || ids.contains(&entry) {
            Named::This
        } else if ids.iter().any(|id| self.listing.entry_of(id).is_some()) {
            Named::Another
        } else {
            Named::Nobody
        }
    }
}
