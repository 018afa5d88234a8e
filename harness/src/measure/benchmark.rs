//! One benchmark of one build, with what running it has shown.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use anyhow::{Result, bail};

use super::burst::{Burst, Case};
use super::{Counter, Listing, Probe, UNCOUNTED_FACT, outcome_of, probe};
use crate::build::Build;
use crate::error::{Attempt, Fault};
use crate::framework::Reading;
use crate::ids::BenchmarkId;
use crate::record::Stage;

/// Its clones share what is learned.
#[derive(Clone)]
pub(crate) struct Benchmark(Rc<Shared>);

struct Shared {
    case: Case,
    probe: RefCell<Probe>,
    /// Whether the probe is known to suit this build.
    is_fitted: Cell<bool>,
    constants: OnceCell<Constants>,
    counter: Counter,
}

/// What is read once of a build, and holds for each of its bursts.
#[derive(Default)]
struct Constants {
    readings: Vec<Reading>,
    facts: Vec<(String, String)>,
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
            constants: OnceCell::new(),
            counter: counter.clone(),
        }))
    }

    pub(crate) fn id(&self) -> &BenchmarkId {
        &self.0.case.id
    }

    pub(crate) fn entry_id(&self) -> &BenchmarkId {
        &self.0.case.entry_id
    }

    pub(crate) fn build(&self) -> &Build {
        &self.0.case.listing.build
    }

    pub(crate) fn probe(&self) -> Probe {
        self.0.probe.borrow().clone()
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

    /// Adds the build's constants. Reading them the first time may take further runs.
    pub(super) fn complete(&self, burst: &mut Burst) -> Result<()> {
        if self.0.constants.get().is_none() {
            _ = self.0.constants.set(self.read_constants(burst)?);
        }
        if let Some(Constants { readings, facts }) = self.0.constants.get() {
            burst.timed.replace(readings.clone());
            burst.facts.extend(facts.iter().cloned());
        }
        Ok(())
    }

    fn read_constants(&self, first: &Burst) -> Result<Constants> {
        let case = self.case();
        let trial = |sampling, limit| {
            Ok(case
                .try_within(sampling, limit, case.listing.invocation())?
                .map(|burst| burst.timed))
        };
        let readings = case.framework().constants(&first.timed, &trial)?;
        let mut constants = Constants {
            readings,
            ..Constants::default()
        };
        match self.0.counter.track(self)? {
            Some(Attempt::Worked(count)) => constants.readings.push(count),
            Some(Attempt::Failed(fault)) => constants
                .facts
                .push((UNCOUNTED_FACT.to_owned(), fault.cause().to_owned())),
            None => {}
        }
        Ok(constants)
    }
}
