//! A library that is preloaded into a benchmark. It stops wherever the framework announces a
//! step, and it replaces the clock by one that leaves out the time in which others had the core.
//!
//! `build.rs` compiles it, and `src/clock.rs` is its other end. It has no standard library, so
//! that it is small and loads beside any C library.

#![cfg(all(target_os = "linux", target_pointer_width = "64"))]
#![cfg_attr(preloaded, no_std)]
#![allow(unsafe_code, reason = "it stands in for functions of the C library")]

mod libc;
mod page;
mod stalls;
mod steps;

use core::ffi::{c_int, c_void};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Acquire, Relaxed};

use self::libc::{MONOTONIC, Page, Time};
use self::page::{
    ENDS_IF_LONGER, FIRST, HIDDEN, LAST_READ, MAX_SHIFTS, READS, RING, SHIFT_COUNT, SHIFTS,
    STRETCH, TIMES,
};

/// Real, monotonic, raw, the two coarse ones, and the time since boot.
const WALL_CLOCKS: [c_int; 6] = [0, MONOTONIC, 4, 5, 6, 7];

/// The monotonic clock was `AHEAD` at the moment `ORIGIN`, and has run at `SPEED` since.
static AHEAD: AtomicU64 = AtomicU64::new(0);
static ORIGIN: AtomicU64 = AtomicU64::new(0);
static SPEED: AtomicU64 = AtomicU64::new(1);

fn left_out(page: &Page) -> u64 {
    page[HIDDEN].load(Acquire) + stalls::TOTAL.load(Relaxed)
}

/// Returns the nanoseconds of a wall clock, without what is left out.
fn read(page: &Page, clock: c_int) -> u64 {
    // It may be suspended between reading the clock and reading what to leave out.
    loop {
        let (before, now) = (left_out(page), libc::now(clock));
        if left_out(page) == before {
            return now - before;
        }
    }
}

fn ahead(now: u64) -> u64 {
    AHEAD.load(Relaxed) + now.saturating_sub(ORIGIN.load(Relaxed)) * (SPEED.load(Relaxed) - 1)
}

fn set_speed(now: u64, speed: u64) {
    AHEAD.store(ahead(now), Relaxed);
    ORIGIN.store(now, Relaxed);
    SPEED.store(speed.max(1), Relaxed);
}

/// # Safety
///
/// `time` must be valid for writing, as for the C library's function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clock_gettime(clock: c_int, time: *mut Time) -> c_int {
    let Some(page) = libc::page().filter(|_| WALL_CLOCKS.contains(&clock)) else {
        // SAFETY: the caller's promise.
        return unsafe { libc::get_time(clock, time) };
    };
    let mut now = read(page, clock);
    if clock == MONOTONIC {
        if steps::is_announcer() {
            steps::show_variables(page, now);
            now = record(page, stalls::leave_out(page, now));
        } else if page[READS].load(Relaxed) == 0 && !steps::have_begun() {
            page[READS].store(1, Relaxed);
        }
        now += ahead(now);
    }
    // SAFETY: the caller's promise.
    unsafe { time.write(Time::of(now)) };
    0
}

/// Notes a read, and may end the process. It returns the time to tell.
fn record(page: &Page, now: u64) -> u64 {
    let word = |index: usize| page[index].load(Relaxed);
    let read = word(READS);
    page[READS].store(read + 1, Relaxed);
    page[TIMES + read as usize % RING].store(now, Relaxed);
    if read == 0 {
        page[FIRST].store(now, Relaxed);
    }
    if read < word(SHIFT_COUNT).min(MAX_SHIFTS as u64) {
        let stretched = word(FIRST) + (now - word(FIRST)) * word(STRETCH);
        return stretched.saturating_add_signed(word(SHIFTS + read as usize) as i64);
    }
    let span_before = |read: u64| word(TIMES + read as usize) - word(TIMES + read as usize - 1);
    if read > 0
        && read == word(LAST_READ)
        && span_before(1).min(span_before(read)) >= word(ENDS_IF_LONGER)
    {
        libc::_exit(0);
    }
    now
}

/// # Safety
///
/// `bytes` must be valid for reading `length` bytes, as for the C library's function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn write(file: c_int, bytes: *const c_void, length: usize) -> isize {
    let page = libc::page();
    // SAFETY: the caller's promise.
    let written = unsafe { libc::real_write(file, bytes, length) };
    if let Some(page) = page.filter(|_| matches!(file, 1 | 2) && written > 0) {
        // SAFETY: the kernel has just read these bytes.
        let text = unsafe { core::slice::from_raw_parts(bytes.cast(), written as usize) };
        steps::after_output(page, file as u8, text);
    }
    written
}

/// Rust's standard library waits with a timeout by this call, and gives the kernel a deadline
/// from our clock. Unless that is turned into the true time, a thread spins or oversleeps.
///
/// # Safety
///
/// The arguments must suit the system call. On these processors, Linux passes those of a variadic
/// function as it passes these.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn syscall(
    number: i64,
    a: i64,
    b: i64,
    c: i64,
    d: i64,
    e: i64,
    f: i64,
) -> i64 {
    const FUTEX: i64 = if cfg!(target_arch = "x86_64") {
        202
    } else {
        98
    };
    const WAIT_UNTIL: i64 = 9;
    const OPERATION: i64 = 0x7f;
    const BY_REAL_TIME: i64 = 256;
    const TIMED_OUT: c_int = 110;
    let has_deadline = number == FUTEX && b & OPERATION == WAIT_UNTIL && d != 0;
    // SAFETY: the caller's promise, by which such a wait's `d` is a time.
    unsafe {
        let Some(page) = libc::page().filter(|_| has_deadline) else {
            return libc::real_syscall(number, [a, b, c, d, e, f]);
        };
        let early = match b & BY_REAL_TIME {
            0 => ahead(read(page, MONOTONIC)),
            _ => 0,
        };
        let asked = (*(d as *const Time)).nanoseconds();
        // Time that is left out during the wait puts its end off.
        loop {
            let hidden = left_out(page);
            let deadline = Time::of(asked.saturating_add(hidden).saturating_sub(early));
            let result = libc::real_syscall(number, [a, b, c, &raw const deadline as i64, e, f]);
            if result >= 0 || *libc::__errno_location() != TIMED_OUT || left_out(page) == hidden {
                return result;
            }
        }
    }
}

#[cfg(preloaded)]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn abort() -> !;
    }
    abort()
}
