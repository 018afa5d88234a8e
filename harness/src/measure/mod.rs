//! Times the benchmarks of two builds in rounds, and sees what each of them runs.

mod benchmark;
mod footprint;
mod inheritance;
mod instructions;
mod invocation;
mod listing;
mod method;
mod pairing;
mod probe;
pub(crate) mod profile;
mod profiles;
mod results;
mod round;
mod runner;
mod samples;
mod script;
mod tracked;

pub(crate) use self::benchmark::Benchmark;
pub(crate) use self::footprint::{Footprint, Footprints, Unseen, Watched};
pub(crate) use self::instructions::{Count, Counter, JITTER, Uncounted, has_valgrind};
pub(crate) use self::listing::{Listing, Writer};
pub(crate) use self::method::Mode;
pub(crate) use self::pairing::{Pairing, SavedPairs, Side, SideFault};
pub(crate) use self::probe::{Probed, outcome_of};
pub(crate) use self::profiles::sample;
pub(crate) use self::results::NOT_COMPILED;
pub(crate) use self::round::take_round;
pub(crate) use self::runner::Runner;
pub(crate) use self::tracked::{FEW_ITERATIONS, size, uncounted_fact};
