//! The measuring engine: it takes a benchmark in two builds, and returns paired samples.

mod burst;
mod instructions;
mod listing;
mod loaded;
mod pairing;
mod probe;
mod runner;
mod stopping;

pub(crate) use self::instructions::{Counter, JITTER, MOST_EXPLAINED, UNCOUNTED_FACT};
pub(crate) use self::listing::{Listing, Names};
pub(crate) use self::loaded::Loaded;
pub(crate) use self::pairing::{Pairing, Side, measure};
pub(crate) use self::probe::Benchmark;
pub(crate) use self::runner::Runner;
