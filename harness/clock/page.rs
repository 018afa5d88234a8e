//! The memory that benchtrail shares with the preloaded clock: a few words of 64 bits.

#![allow(dead_code, reason = "each end uses a part")]

/// It holds the path of the file that is mapped.
pub(super) const VARIABLE: &core::ffi::CStr = c"BENCHTRAIL_CLOCK";

/// The nanoseconds to leave out. It is written only while the benchmark is suspended.
pub(super) const HIDDEN: usize = 0;
/// How many times faster the monotonic clock runs.
pub(super) const SPEED: usize = 1;
/// The moment from which it does.
pub(super) const ORIGIN: usize = 2;
/// How often a clock was read, up to [`MOST_READS`].
pub(super) const READS: usize = 3;
pub(super) const WORDS: usize = 4;

pub(super) const MOST_READS: u64 = 20_000;
