//! Takes one pair of a benchmark in two builds, by the method that suits it.

mod batch;
mod benchmark;
mod burst;
mod footprint;
mod instructions;
mod invocation;
mod listing;
mod method;
mod pairing;
mod probe;
pub(crate) mod profile;
mod profiles;
mod runner;
mod samples;
mod tracked;

pub(crate) use self::batch::{BatchKey, take_pairs};
pub(crate) use self::benchmark::Benchmark;
pub(crate) use self::footprint::{Footprint, Unseen};
pub(crate) use self::instructions::{Count, Counter, JITTER, Uncounted, has_valgrind};
pub(crate) use self::listing::Listing;
pub(crate) use self::method::{Method, Mode};
pub(crate) use self::pairing::{Pairing, SavedPairs, Side, SideFault};
pub(crate) use self::probe::{Probe, Probed, outcome_of, probe};
pub(crate) use self::profiles::sample;
pub(crate) use self::runner::Runner;
pub(crate) use self::tracked::{FEW_ITERATIONS, size, uncounted_fact};
