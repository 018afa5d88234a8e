//! One benchmark of one build, with what running it has shown.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use anyhow::{Result, bail};
use model::BenchmarkId;
use model::record::Stage;

use super::burst::{Burst, Case};
use super::method::Turns;
use super::{Counter, Listing, Probe, outcome_of, probe, uncounted_fact};
use crate::build::Build;
use crate::build::framework::Reading;
use crate::error::{Attempt, Fault};

/// A peak of memory that is the same in so many runs is taken for exact, and is read no
/// more.
const REPEATS_FOR_EXACT: usize = 4;

/// Its clones share what is learned.
#[derive(Clone)]
pub(crate) struct Benchmark(Rc<Shared>);

struct Shared {
    case: Case,
    probe: RefCell<Probe>,
    /// Whether the probe is known to suit this build.
    is_fitted: Cell<bool>,
    /// The last that were read, and how many runs have given them, unless two ever differed.
    peaks: RefCell<(Vec<Reading>, Option<usize>)>,
    tracked: OnceCell<Vec<(&'static str, Attempt<Reading>)>>,
    counter: Counter,
}

impl Benchmark {
    /// `is_fitted` says that the probe was of this very build.
    pub(crate) fn new(
        listing: &Rc<Listing>,
        [entry_id, id]: [&BenchmarkId; 2],
        probe: Probe,
        is_fitted: bool,
        counter: &Counter,
    ) -> Self {
        let (listing, id, entry_id) = (listing.clone(), id.clone(), entry_id.clone());
        Self(Rc::new(Shared {
            case: Case {
                listing,
                id,
                entry_id,
                threads: probe.threads,
                index: probe.index,
            },
            probe: RefCell::new(probe),
            is_fitted: Cell::new(is_fitted),
            peaks: RefCell::new((Vec::new(), Some(0))),
            tracked: OnceCell::new(),
            counter: counter.clone(),
        }))
    }

    pub(crate) fn id(&self) -> &BenchmarkId {
        &self.0.case.id
    }

    pub(crate) fn entry_id(&self) -> &BenchmarkId {
        &self.0.case.entry_id
    }

    pub(crate) fn build(&self) -> &Rc<Build> {
        &self.0.case.listing.build
    }

    pub(crate) fn probe(&self) -> Probe {
        self.0.probe.borrow().clone()
    }

    /// Whether it has threads or children.
    pub(crate) fn is_threaded(&self) -> bool {
        self.0.probe.borrow().tuning.is_threaded
    }

    /// Whether its usual bursts beside the other are long enough to show what comes late.
    pub(crate) fn runs_long(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|side| side.probe().tuning);
        self.case()
            .framework()
            .sampling(&own, &other, None)
            .is_long()
    }

    /// Whether they are short, and can be made long.
    pub(crate) fn can_run_longer(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|side| side.probe().tuning);
        self.case()
            .framework()
            .long_sampling(&own, &other)
            .is_some()
    }

    pub(super) fn case(&self) -> &Case {
        &self.0.case
    }

    pub(super) fn is_fitted(&self) -> bool {
        self.0.is_fitted.get()
    }

    /// Takes another build's probe for its own, if that fits its first burst.
    pub(super) fn fit(&self, burst: &Burst) -> bool {
        let mut probe = self.0.probe.borrow_mut();
        self.0.is_fitted.set(probe.fits(burst));
        if self.is_fitted() {
            probe.tuning.time = burst.timed.time();
            probe.turns = Turns::after(self.case(), burst);
            probe.is_serial = burst.is_serial;
        }
        self.is_fitted()
    }

    /// It fails with the benchmark's fault, where that doesn't run in this build.
    pub(super) fn probe_again(&self) -> Result<()> {
        tracing::debug!(
            "probing {} again: this build is unlike the one that was probed",
            self.id()
        );
        let all = probe(&self.0.case.listing, self.entry_id())?;
        let Some(outcome) = outcome_of(&all, self.entry_id(), self.id()).cloned() else {
            bail!(Fault::new(
                Stage::Run,
                "its framework gave no result for it"
            ));
        };
        self.0.probe.replace(outcome.into_result()?);
        self.0.is_fitted.set(true);
        Ok(())
    }

    pub(super) fn set_turns(&self, turns: Turns) {
        self.0.probe.borrow_mut().turns = turns;
    }

    pub(super) fn drop_fast_clock(&self) {
        self.0.probe.borrow_mut().tuning.takes_fast_clock = false;
    }

    /// Adds what a burst itself can't show, which may take further runs.
    pub(super) fn complete(&self, burst: &mut Burst) -> Result<()> {
        burst.timed.replace(self.peaks(burst)?);
        if self.0.tracked.get().is_none() {
            _ = self.0.tracked.set(self.0.counter.track(self)?);
        }
        for (metric, outcome) in self.0.tracked.get().into_iter().flatten() {
            match outcome {
                Attempt::Worked(reading) => burst.timed.replace(vec![reading.clone()]),
                Attempt::Failed(fault) => {
                    _ = burst
                        .facts
                        .insert(uncounted_fact(metric), fault.cause().to_owned())
                }
            }
        }
        Ok(())
    }

    fn peaks(&self, burst: &Burst) -> Result<Vec<Reading>> {
        let (case, (known, repeats)) = (self.case(), &mut *self.0.peaks.borrow_mut());
        let trial = |sampling, limit| {
            if repeats.is_some_and(|repeats| repeats >= REPEATS_FOR_EXACT) {
                return Ok(None);
            }
            let burst = case.try_within(sampling, limit, case.listing.invocation())?;
            Ok(burst.map(|burst| burst.timed))
        };
        if let Some(peaks) = case.framework().peaks(&burst.timed, &trial)? {
            *repeats = (repeats.filter(|&seen| seen == 0 || *known == peaks)).map(|seen| seen + 1);
            *known = peaks;
        }
        Ok(known.clone())
    }
}
