//! One benchmark of one build, with what running it has shown.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use model::BenchmarkId;

use super::probe::{Probe, Probed};
use super::results::Run;
use super::{Counter, Listing, uncounted_fact};
use crate::build::Build;
use crate::build::framework::{Entry, FEW_SAMPLES, Reading, Timed};
use crate::error::Attempt;

/// A peak of memory that is the same in so many runs is taken for exact, and is read no
/// more.
const REPEATS_FOR_EXACT: usize = 4;

/// The system takes a while to spread the threads of a new process over the cores.
const LEAST_WITH_THREADS: Duration = Duration::from_millis(60);

/// After a run that was too short, the next is so many times longer, and so holds three
/// iterations where that one held one. It grows only so often.
const GROWTH: f64 = 2.2;
const MAX_GROWTHS: usize = 5;

/// Its clones share what is learned.
#[derive(Clone)]
pub(crate) struct Benchmark(Rc<Shared>);

struct Shared {
    listing: Rc<Listing>,
    id: BenchmarkId,
    /// The id of the entry that holds it.
    entry_id: BenchmarkId,
    probe: Probe,
    /// For how long it runs in a quick round, and how often that has grown.
    duration: Cell<(Duration, usize)>,
    /// The last that were read, and how many runs have given them, unless two ever differed.
    peaks: RefCell<(Vec<Reading>, Option<usize>)>,
    tracked: OnceCell<Vec<(&'static str, Attempt<Reading>)>>,
    counter: Counter,
}

impl Benchmark {
    /// Returns those that an entry holds.
    pub(crate) fn all_of(
        listing: &Rc<Listing>,
        entry: &BenchmarkId,
        counter: &Counter,
    ) -> Result<Probed<Self>> {
        let new = |id: &BenchmarkId, probe: Probe| {
            let least = if probe.is_threaded {
                LEAST_WITH_THREADS
            } else {
                Duration::ZERO
            };
            let benchmark = Self(Rc::new(Shared {
                listing: listing.clone(),
                id: id.clone(),
                entry_id: entry.clone(),
                duration: Cell::new((listing.traits.quick.max(least), 0)),
                probe,
                peaks: RefCell::new((Vec::new(), Some(0))),
                tracked: OnceCell::new(),
                counter: counter.clone(),
            }));
            if !benchmark.has_slow_iterations() {
                benchmark.grows_after(&benchmark.probe().timed, benchmark.probe().wall);
            }
            benchmark
        };
        let one = |(id, probe): (BenchmarkId, Attempt<Probe>)| {
            let benchmark = probe.into_result().map(|probe| new(&id, probe));
            (id, benchmark.map_or_else(Attempt::Failed, Attempt::Worked))
        };
        Ok(listing.probe(entry)?.into_iter().map(one).collect())
    }

    pub(crate) fn id(&self) -> &BenchmarkId {
        &self.0.id
    }

    pub(crate) fn entry_id(&self) -> &BenchmarkId {
        &self.0.entry_id
    }

    pub(crate) fn build(&self) -> &Rc<Build> {
        &self.0.listing.build
    }

    /// Whether it has threads or children.
    pub(crate) fn is_threaded(&self) -> bool {
        self.probe().is_threaded || self.build().is_command()
    }

    /// Whether its memory kept growing, or it read the clock or kept changing a variable. It may then do
    /// other work later.
    pub(crate) fn may_drift(&self) -> bool {
        let writers = self.listing().writers.borrow();
        let mut writers = writers.get(self.entry_id()).into_iter().flatten();
        let is_writer = writers.any(|one| one.is_steady && one.id == *self.entry_id());
        self.probe().grows || self.probe().timed.reads_clock || is_writer
    }

    /// Whether a quick round cuts short an earlier benchmark whose state it seems to use.
    pub(crate) fn has_cut_feeder(&self) -> bool {
        (self.listing().feeders(self.entry_id()).iter()).any(|(_, is_cut)| *is_cut)
    }

    pub(super) fn listing(&self) -> &Rc<Listing> {
        &self.0.listing
    }

    pub(super) fn entry(&self) -> &Entry {
        &self.listing().entries[self.entry_id()]
    }

    pub(super) fn probe(&self) -> &Probe {
        &self.0.probe
    }

    /// Returns for about how long it runs in a quick round.
    pub(super) fn duration(&self) -> Duration {
        self.0.duration.get().0
    }

    /// Whether a few samples fill its time. Where all benchmarks of a process get one length, such
    /// ones get that number instead, and can share a process however they differ. Several threads
    /// would share that number, and leave each too few warm calls.
    pub(super) fn has_slow_iterations(&self) -> bool {
        let ((duration, growths), probe) = (self.0.duration.get(), self.probe());
        let samples = probe.time * f64::from(probe.timed.sample_size) * f64::from(FEW_SAMPLES);
        self.listing().traits.has_one_length
            && growths == 0
            && probe.threads <= Some(1)
            && probe.timed.is_cut
            && samples >= duration.as_nanos() as f64
    }

    /// Returns whether a run was too short to count, and the next will be longer.
    pub(super) fn grows_after(&self, timed: &Timed, wall: Duration) -> bool {
        let (duration, growths) = self.0.duration.get();
        let grows = timed.is_too_short && growths < MAX_GROWTHS;
        if grows {
            let lasted = wall.max(timed.total).max(duration);
            self.0.duration.set((lasted.mul_f64(GROWTH), growths + 1));
        }
        grows
    }

    /// Whether a run with single iterations must give the peaks that this one lacks.
    pub(super) fn needs_peaks(&self, run: &Run) -> bool {
        run.timed.lacks_peaks
            && self
                .0
                .peaks
                .borrow()
                .1
                .is_none_or(|seen| seen < REPEATS_FOR_EXACT)
    }

    pub(super) fn note_peaks(&self, single: &Run) {
        let (known, repeats) = &mut *self.0.peaks.borrow_mut();
        let peaks = Vec::from_iter(
            single
                .timed
                .readings
                .iter()
                .filter(|one| one.is_peak())
                .cloned(),
        );
        *repeats = (repeats.filter(|&seen| seen == 0 || *known == peaks)).map(|seen| seen + 1);
        *known = peaks;
    }

    /// Adds what a round itself can't show, which may take further runs.
    pub(super) fn complete(&self, run: &mut Run) -> Result<()> {
        if run.timed.lacks_peaks {
            run.timed.replace(self.0.peaks.borrow().0.clone());
        }
        if self.0.tracked.get().is_none() {
            _ = self.0.tracked.set(self.0.counter.track(self)?);
        }
        for (metric, outcome) in self.0.tracked.get().into_iter().flatten() {
            match outcome {
                Attempt::Worked(reading) => run.timed.replace(vec![reading.clone()]),
                Attempt::Failed(fault) => {
                    _ = run
                        .facts
                        .insert(uncounted_fact(metric), fault.cause().to_owned())
                }
            }
        }
        Ok(())
    }
}
