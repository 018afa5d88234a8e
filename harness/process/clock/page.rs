//! The memory that benchtrail shares with the preloaded clock, as words of 64 bits.

#![allow(dead_code, reason = "each end uses a part")]

/// The variable that holds the path of the file that is mapped.
pub(super) const VARIABLE: &core::ffi::CStr = c"BENCHTRAIL_CLOCK";

// benchtrail writes these before the process starts.

/// How many times faster the clock runs until the first step, and in all children.
pub(super) const START_SPEED: usize = 0;
/// Whether a tracer must be told of each step.
pub(super) const IS_TRACED: usize = 1;
/// Whether the heap's size is noted at each announcement.
pub(super) const WEIGHS_HEAP: usize = 2;

// It writes these while the process is suspended.

/// The nanoseconds to leave out.
pub(super) const HIDDEN: usize = 3;
/// How often the process was stopped by a signal.
pub(super) const STOPS: usize = 4;

// It writes these at the start of each step. They are the fields of `Pace`.

pub(super) const SPEED: usize = 5;
pub(super) const IS_SERIAL: usize = 6;
pub(super) const LAST_READ: usize = 7;
pub(super) const ENDS_IF_LONGER: usize = 8;
pub(super) const STRETCH: usize = 9;
pub(super) const SHIFT_COUNT: usize = 10;
pub(super) const SHIFTS: usize = 11;
pub(super) const MAX_SHIFTS: usize = 3;

// The process writes these during a step.

/// How often the thread that announced the step has read the monotonic clock.
pub(super) const READS: usize = SHIFTS + MAX_SHIFTS;
/// The time of its first read.
pub(super) const FIRST: usize = READS + 1;
/// The nanoseconds for which the process's other threads have run.
pub(super) const OTHERS_CPU: usize = READS + 2;
/// The bytes that the C library's heap held at the latest announcement.
pub(super) const HEAP: usize = READS + 3;

/// Four strings, each of which ends in a NUL: what an announcement contains and how it ends, and
/// the paths of the pipes for the question and for the answer.
pub(super) const TEXTS: usize = READS + 4;
pub(super) const TEXT_WORDS: usize = 8;

/// A ring that holds the times of the step's latest reads.
pub(super) const TIMES: usize = TEXTS + 4 * TEXT_WORDS;
pub(super) const RING: usize = 2048;
pub(super) const WORDS: usize = TIMES + RING;

/// The answer to an announcement that starts a step. After any other, the old step goes on.
pub(super) const NEW_STEP: u8 = 1;

/// The real-time signal that tells the tracer of a new step.
pub(super) const STEP_SIGNAL: i32 = 61;

/// The one that has it look at the variables in the middle of a step.
pub(super) const LOOK_SIGNAL: i32 = 62;
