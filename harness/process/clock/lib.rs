//! A library that is preloaded into a benchmark, and replaces its clock. That clock can
//! leave out the time for which the process was suspended, run fast, leap, and end the process.
//!
//! `build.rs` compiles it, and `src/process/clock.rs` is its other end. It has no standard
//! library, so that it is small and loads beside any C library.

#![cfg(all(target_os = "linux", target_pointer_width = "64"))]
#![cfg_attr(preloaded, no_std)]
#![allow(unsafe_code, reason = "it stands in for functions of the C library")]

mod page;

use core::ffi::{c_char, c_int, c_void};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU64};

use self::page::{
    ENDS_IF_LONGER, HIDDEN, LAST_READ, LEAP_AFTER, MOST_READS, ORIGIN, READS, SETTLED_READ, SPEED,
    TIMES, VARIABLE, WORDS,
};

const SECOND: u64 = 1_000_000_000;
/// More than the 3 s for which libtest goes on.
const LEAP: u64 = 4 * SECOND;
const NEXT_LIBRARY: isize = -1;
const MONOTONIC: c_int = 1;
/// Real, monotonic, raw, the two coarse ones, and the time since boot.
const WALL_CLOCKS: [c_int; 6] = [0, MONOTONIC, 4, 5, 6, 7];

#[repr(C)]
pub struct Time {
    seconds: u64,
    nanoseconds: u64,
}

type Page = [AtomicU64; WORDS];
type GetTime = unsafe extern "C" fn(c_int, *mut Time) -> c_int;

static REAL: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
static PAGE: AtomicPtr<Page> = AtomicPtr::new(null_mut());

unsafe extern "C" {
    fn dlsym(library: isize, name: *const c_char) -> *mut c_void;
    fn getenv(name: *const c_char) -> *const c_char;
    fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    fn close(file: c_int) -> c_int;
    safe fn _exit(code: c_int) -> !;
    fn mmap(at: usize, size: usize, access: c_int, flags: c_int, file: c_int, start: i64) -> isize;
}

/// Two threads may both come here, which only maps the page twice.
#[cold]
fn set_up() -> *mut c_void {
    let (read_write, map_read_write, shared) = (2, 3, 1);
    // SAFETY: each string ends in a NUL, and each result is checked before it is used.
    unsafe {
        let path = getenv(VARIABLE.as_ptr());
        let file = match path.is_null() {
            true => -1,
            false => open(path, read_write),
        };
        if file >= 0 {
            let page = mmap(0, size_of::<Page>(), map_read_write, shared, file, 0);
            if page != -1 {
                PAGE.store(page as *mut Page, Relaxed);
            }
            close(file);
        }
        let real = dlsym(NEXT_LIBRARY, c"clock_gettime".as_ptr());
        REAL.store(real, Release);
        real
    }
}

/// # Safety
///
/// `time` must be valid for writing, as for the C library's function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clock_gettime(clock: c_int, time: *mut Time) -> c_int {
    let known = REAL.load(Acquire);
    let real = if known.is_null() { set_up() } else { known };
    // SAFETY: every C library has this function, and the page is never unmapped.
    let (real, page) = unsafe {
        let real = core::mem::transmute::<*mut c_void, GetTime>(real);
        (real, PAGE.load(Relaxed).as_ref())
    };
    let Some(page) = page.filter(|_| WALL_CLOCKS.contains(&clock)) else {
        // SAFETY: the caller's promise.
        return unsafe { real(clock, time) };
    };
    // It may be suspended between reading the clock and reading what to leave out.
    let hidden = loop {
        let hidden = page[HIDDEN].load(Acquire);
        // SAFETY: the caller's promise.
        if unsafe { real(clock, time) } != 0 {
            return -1;
        }
        if page[HIDDEN].load(Acquire) == hidden {
            break hidden;
        }
    };
    // Past the limit nothing is written, so threads don't fight for the page.
    let reads = page[READS].load(Relaxed);
    if reads < MOST_READS {
        page[READS].store(reads + 1, Relaxed);
    }
    // SAFETY: the real function has just filled it in.
    let time = unsafe { &mut *time };
    let mut now = time.seconds * SECOND + time.nanoseconds - hidden;
    if clock == MONOTONIC {
        now += shorten(page, reads, now);
    }
    let speed = page[SPEED].load(Relaxed);
    if speed > 1 && clock == MONOTONIC {
        if page[ORIGIN].load(Relaxed) == 0 {
            page[ORIGIN].store(now, Relaxed);
        }
        now += now.saturating_sub(page[ORIGIN].load(Relaxed)) * (speed - 1);
    }
    (time.seconds, time.nanoseconds) = (now / SECOND, now % SECOND);
    0
}

/// Notes the time of this read, and may end the process. It returns how far the clock has leapt.
fn shorten(page: &Page, read: u64, now: u64) -> u64 {
    if let Some(word) = page.get(TIMES + read as usize) {
        word.store(now, Relaxed);
    }
    if read <= SETTLED_READ as u64 {
        return 0;
    }
    let passed = now.saturating_sub(page[TIMES + SETTLED_READ].load(Relaxed));
    if read == page[LAST_READ].load(Relaxed) && passed >= page[ENDS_IF_LONGER].load(Relaxed) {
        _exit(0);
    }
    match page[LEAP_AFTER].load(Relaxed) {
        after @ 1.. if passed >= after => LEAP,
        _ => 0,
    }
}

/// Rust's standard library waits with a timeout by this call, and gives the kernel a
/// deadline from our clock. Unless that is put back by what we leave out, it has passed
/// already, and a thread that should sleep spins.
///
/// # Safety
///
/// The arguments must suit the system call. On x86-64, those of a variadic function are
/// passed as these are.
#[cfg(target_arch = "x86_64")]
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
    const FUTEX: i64 = 202;
    const WAIT_UNTIL: i64 = 9;
    const OPERATION: i64 = 0x7f;
    static REAL: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
    // SAFETY: the name ends in a NUL, every C library has this function, the page is never
    // unmapped, and the caller promises that such a wait's `d` is null or a time.
    unsafe {
        if REAL.load(Relaxed).is_null() {
            REAL.store(dlsym(NEXT_LIBRARY, c"syscall".as_ptr()), Relaxed);
        }
        let real = core::mem::transmute::<*mut c_void, unsafe extern "C" fn(i64, ...) -> i64>(
            REAL.load(Relaxed),
        );
        let has_deadline = number == FUTEX && b & OPERATION == WAIT_UNTIL && d != 0;
        let Some(page) = PAGE.load(Relaxed).as_ref().filter(|_| has_deadline) else {
            return real(number, a, b, c, d, e, f);
        };
        let asked = &*(d as *const Time);
        let nanoseconds = asked.nanoseconds + page[HIDDEN].load(Acquire);
        let deadline = Time {
            seconds: (asked.seconds + nanoseconds / SECOND).min(i64::MAX as u64),
            nanoseconds: nanoseconds % SECOND,
        };
        real(number, a, b, c, &raw const deadline, e, f)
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
