//! Takes one pair of a benchmark in two builds, by the method that suits it.

mod batch;
mod benchmark;
mod burst;
mod coverage;
mod instructions;
mod invocation;
mod listing;
mod method;
mod pairing;
mod probe;
mod runner;
mod samples;

pub(crate) use self::batch::{BatchKey, take_pairs};
pub(crate) use self::benchmark::Benchmark;
pub(crate) use self::coverage::{Coverage, Unseen};
pub(crate) use self::instructions::{Count, Counter, JITTER, Quota, UNCOUNTED_FACT, Uncounted};
pub(crate) use self::listing::Listing;
pub(crate) use self::method::{Method, Mode};
pub(crate) use self::pairing::{Pairing, SavedPairs, Side, SideFault};
pub(crate) use self::probe::{Probe, Probed, outcome_of, probe};
pub(crate) use self::runner::Runner;
