//! Leaves out the time in which a thread wanted to run, and another program had its core.
//!
//! Between two reads of the clock, that is the time that passed less the CPU time that the thread
//! got. It is so only if the thread never waited of its own accord, and no other thread ran.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use crate::libc::{self, MONOTONIC, Page};
use crate::page::{IS_SERIAL, OTHERS_CPU, STOPS};

/// A shorter time between two reads holds no stall that is worth three system calls.
const MIN_GAP_NS: u64 = 50_000;

/// The CPU clocks and the wall clock are read about this far apart.
const JITTER_NS: u64 = 10_000;

const PROCESS_CPU: i32 = 2;
const THREAD_CPU: i32 = 3;
const USAGE_OF_THREAD: i32 = 1;
/// The place of `ru_nvcsw` in `struct rusage`.
const VOLUNTARY_SWITCHES: usize = 16;

/// The nanoseconds that have been left out so far.
pub(crate) static TOTAL: AtomicU64 = AtomicU64::new(0);

static LATEST_READ: AtomicU64 = AtomicU64::new(0);

/// The time, the thread's CPU time, that of the other threads and its waits, at the last check.
static CHECKED: [AtomicU64; 4] = [const { AtomicU64::new(0) }; 4];

/// Takes the time of a read by the announcing thread, and returns it less any stall before it.
pub(crate) fn leave_out(page: &Page, now: u64) -> u64 {
    let gap = now.saturating_sub(LATEST_READ.load(Relaxed));
    let now = if gap < MIN_GAP_NS {
        now
    } else {
        check(page, now, gap)
    };
    LATEST_READ.store(now, Relaxed);
    now
}

/// Starts the count anew, as after a wait for benchtrail.
pub(crate) fn restart(page: &Page) {
    LATEST_READ.store(check(page, crate::read(page, MONOTONIC), 0), Relaxed);
}

#[cold]
fn check(page: &Page, now: u64, gap: u64) -> u64 {
    let cpu = libc::now(THREAD_CPU);
    let others = libc::now(PROCESS_CPU).saturating_sub(cpu);
    let mut usage = [0; 18];
    libc::getrusage(USAGE_OF_THREAD, &mut usage);
    // The kernel counts a stop by a signal as a voluntary switch too.
    let waits = usage[VOLUNTARY_SWITCHES].wrapping_sub(page[STOPS].load(Relaxed));

    let [then, cpu_then, others_then, waits_then] = CHECKED.each_ref().map(|one| one.load(Relaxed));
    let of_others = others.saturating_sub(others_then);
    let off_core = now
        .saturating_sub(then)
        .saturating_sub(cpu.saturating_sub(cpu_then));
    let is_stall = page[IS_SERIAL].load(Relaxed) != 0
        && waits.wrapping_sub(waits_then) as i64 <= 0
        && of_others < JITTER_NS
        && off_core > JITTER_NS;
    let told = now - if is_stall { off_core.min(gap) } else { 0 };
    if of_others >= JITTER_NS {
        page[OTHERS_CPU].fetch_add(of_others, Relaxed);
    }
    for (place, value) in CHECKED.iter().zip([told, cpu, others, waits]) {
        place.store(value, Relaxed);
    }
    // The check's own time goes too, unless another thread might see its clock go back.
    if is_stall || of_others < JITTER_NS {
        TOTAL.fetch_add(crate::read(page, MONOTONIC).saturating_sub(told), Relaxed);
    }
    told
}
