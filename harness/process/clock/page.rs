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
/// The monotonic clock leaps so many nanoseconds after [`SETTLED_READ`], unless this is zero.
pub(super) const LEAP_AFTER: usize = 4;
/// The process ends at the read of this number, unless it is zero.
pub(super) const LAST_READ: usize = 5;
/// It ends only if so many nanoseconds have passed since [`SETTLED_READ`].
pub(super) const ENDS_IF_LONGER: usize = 6;
/// From here on, the times of the first reads.
pub(super) const TIMES: usize = 7;
pub(super) const WORDS: usize = 128;

/// By the read of this number, counted from zero, libtest is taking its samples.
pub(super) const SETTLED_READ: usize = 4;

pub(super) const MOST_READS: u64 = 20_000;
