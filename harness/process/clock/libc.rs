//! The C library's own functions, and the shared page.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::mem::transmute;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};

use crate::page::{START_SPEED, VARIABLE, WORDS};

pub(crate) const MONOTONIC: c_int = 1;
const SECOND: u64 = 1_000_000_000;

pub(crate) type Page = [AtomicU64; WORDS];

#[repr(C)]
pub struct Time {
    seconds: u64,
    nanoseconds: u64,
}

impl Time {
    pub(crate) fn of(nanoseconds: u64) -> Self {
        Self {
            seconds: nanoseconds / SECOND,
            nanoseconds: nanoseconds % SECOND,
        }
    }

    pub(crate) fn nanoseconds(&self) -> u64 {
        (self.seconds.saturating_mul(SECOND)).saturating_add(self.nanoseconds)
    }
}

unsafe extern "C" {
    fn dlsym(library: isize, name: *const c_char) -> *mut c_void;
    fn getenv(name: *const c_char) -> *const c_char;
    fn mmap(at: usize, size: usize, access: c_int, flags: c_int, file: c_int, start: i64) -> isize;
    pub(crate) fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    pub(crate) fn read(file: c_int, bytes: *mut c_void, length: usize) -> isize;
    pub(crate) fn close(file: c_int) -> c_int;
    pub(crate) safe fn __errno_location() -> *mut c_int;
    pub(crate) safe fn _exit(code: c_int) -> !;
    pub(crate) safe fn raise(signal: c_int) -> c_int;
    pub(crate) safe fn pthread_self() -> usize;
    pub(crate) safe fn getrusage(who: c_int, usage: &mut [u64; 18]) -> c_int;
    pub(crate) fn sched_getaffinity(thread: c_int, size: usize, cores: *mut u64) -> c_int;
    pub(crate) fn sched_setaffinity(thread: c_int, size: usize, cores: *const u64) -> c_int;
}

/// Returns the function of that name in the libraries after this one, or null.
pub(crate) fn next(name: &CStr) -> *mut c_void {
    // SAFETY: the name ends in a NUL, and −1 is `RTLD_NEXT`.
    unsafe { dlsym(-1, name.as_ptr()) }
}

fn cached(known: &AtomicPtr<c_void>, name: &CStr) -> *mut c_void {
    if known.load(Relaxed).is_null() {
        known.store(next(name), Relaxed);
    }
    known.load(Relaxed)
}

/// # Safety
///
/// `time` must be valid for writing.
pub(crate) unsafe fn get_time(clock: c_int, time: *mut Time) -> c_int {
    type Function = unsafe extern "C" fn(c_int, *mut Time) -> c_int;
    static REAL: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
    // SAFETY: every C library has this function.
    unsafe { transmute::<*mut c_void, Function>(cached(&REAL, c"clock_gettime"))(clock, time) }
}

/// # Safety
///
/// `bytes` must be valid for reading `length` bytes.
pub(crate) unsafe fn real_write(file: c_int, bytes: *const c_void, length: usize) -> isize {
    type Function = unsafe extern "C" fn(c_int, *const c_void, usize) -> isize;
    static REAL: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
    // SAFETY: every C library has this function.
    unsafe { transmute::<*mut c_void, Function>(cached(&REAL, c"write"))(file, bytes, length) }
}

/// # Safety
///
/// The arguments must suit the system call.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(crate) unsafe fn real_syscall(number: i64, [a, b, c, d, e, f]: [i64; 6]) -> i64 {
    type Function = unsafe extern "C" fn(i64, ...) -> i64;
    static REAL: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
    // SAFETY: every C library has this function.
    unsafe {
        transmute::<*mut c_void, Function>(cached(&REAL, c"syscall"))(number, a, b, c, d, e, f)
    }
}

/// Returns a clock's true time in nanoseconds.
pub(crate) fn now(clock: c_int) -> u64 {
    let mut time = Time::of(0);
    // SAFETY: the time is ours.
    unsafe { get_time(clock, &mut time) };
    time.nanoseconds()
}

/// Returns the page, unless the process was given none.
pub(crate) fn page() -> Option<&'static Page> {
    static IS_KNOWN: AtomicBool = AtomicBool::new(false);
    static PAGE: AtomicPtr<Page> = AtomicPtr::new(null_mut());
    if !IS_KNOWN.load(Acquire) {
        // Two threads may both come here, which only maps the page twice.
        PAGE.store(map(), Relaxed);
        IS_KNOWN.store(true, Release);
    }
    // SAFETY: the page is never unmapped.
    unsafe { PAGE.load(Relaxed).as_ref() }
}

#[cold]
fn map() -> *mut Page {
    // A page that was first touched in a sample would add to its time.
    let (read_write, map_read_write, shared_and_touched) = (2, 3, 0x8001);
    // SAFETY: each string ends in a NUL, and each result is checked before it is used.
    unsafe {
        let path = getenv(VARIABLE.as_ptr());
        let file = match path.is_null() {
            true => return null_mut(),
            false => open(path, read_write),
        };
        let size = size_of::<Page>();
        let address = mmap(0, size, map_read_write, shared_and_touched, file, 0);
        close(file);
        if address == -1 {
            return null_mut();
        }
        let page = &*(address as *const Page);
        crate::set_speed(
            crate::read(page, MONOTONIC),
            page[START_SPEED].load(Relaxed),
        );
        address as *mut Page
    }
}
