//! Waits for benchtrail wherever the framework announces a step, such as its next benchmark.

use core::ffi::{CStr, c_int, c_void};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU64, AtomicUsize};

use crate::libc::{self, MONOTONIC, Page};
use crate::page::{
    FIRST, HEAP, IS_SERIAL, IS_TRACED, LOOK_SIGNAL, NEW_STEP, OTHERS_CPU, READS, SPEED,
    STEP_SIGNAL, TEXT_WORDS, TEXTS, WEIGHS_HEAP,
};
use crate::stalls;

/// A longer output is the benchmark's own.
const MAX_ANNOUNCEMENT: usize = 4096;

const INTERRUPTED: c_int = 4;

const SHORTEST_LOOK_GAP_NS: u64 = 500_000;

/// The thread that announced the current step.
static ANNOUNCER: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn have_begun() -> bool {
    ANNOUNCER.load(Relaxed) != 0
}

pub(crate) fn is_announcer() -> bool {
    ANNOUNCER.load(Relaxed) == libc::pthread_self()
}

/// Has a tracer look at the variables now and then, ever more seldom as the step goes on.
pub(crate) fn show_variables(page: &Page, now: u64) {
    static LAST: AtomicU64 = AtomicU64::new(0);
    if page[IS_TRACED].load(Relaxed) != 0 && page[READS].load(Relaxed) > 0 {
        let gap = SHORTEST_LOOK_GAP_NS + now.saturating_sub(page[FIRST].load(Relaxed)) / 8;
        if now > LAST.load(Relaxed) + gap {
            LAST.store(now, Relaxed);
            libc::raise(LOOK_SIGNAL);
        }
    }
}

/// `stream` is 1 for stdout and 2 for stderr.
pub(crate) fn after_output(page: &Page, stream: u8, output: &[u8]) {
    // SAFETY: benchtrail wrote these strings before the process started.
    let text =
        |index: usize| unsafe { CStr::from_ptr(page[TEXTS + index * TEXT_WORDS].as_ptr().cast()) };
    let (inside, end) = (text(0).to_bytes(), text(1).to_bytes());
    let is_announcement = !inside.is_empty()
        && output.len() <= MAX_ANNOUNCEMENT
        && output.ends_with(end)
        && output.windows(inside.len()).any(|part| part == inside);
    if !is_announcement {
        return;
    }
    let is_traced = page[IS_TRACED].load(Relaxed) != 0;
    if page[WEIGHS_HEAP].load(Relaxed) != 0 {
        page[HEAP].store(heap_in_use(), Relaxed);
    }
    if is_announcer() {
        stalls::restart(page);
    }
    if ask([text(2), text(3)], stream) != NEW_STEP {
        return;
    }
    if is_traced {
        libc::raise(STEP_SIGNAL);
    } else if page[IS_SERIAL].load(Relaxed) != 0 {
        move_to_last_core();
    }
    crate::set_speed(crate::read(page, MONOTONIC), page[SPEED].load(Relaxed));
    ANNOUNCER.store(libc::pthread_self(), Relaxed);
    stalls::restart(page);
    page[READS].store(0, Relaxed);
    page[OTHERS_CPU].store(0, Relaxed);
}

/// The pipes are opened each time, since a benchmark may close or count its files.
fn ask([question, answer]: [&CStr; 2], stream: u8) -> u8 {
    let (read_only, write_only, mut reply) = (0, 1, 0_u8);
    // SAFETY: the paths end in a NUL, both bytes are ours, and a bad file only fails a call.
    unsafe {
        let files = [(question, write_only), (answer, read_only)];
        let [question, answer] = files.map(|(path, access)| libc::open(path.as_ptr(), access));
        if libc::real_write(question, (&raw const stream).cast(), 1) == 1 {
            while libc::read(answer, (&raw mut reply).cast(), 1) < 0
                && *libc::__errno_location() == INTERRUPTED
            {}
        }
        libc::close(question);
        libc::close(answer);
    }
    reply
}

/// Two cores differ in speed, so both sides start each step on one. The thread is free again
/// before the benchmark can count its cores. The last core handles the fewest interrupts.
fn move_to_last_core() {
    let (mut allowed, mut last) = ([0_u64; 16], [0_u64; 16]);
    let size = size_of_val(&allowed);
    // SAFETY: both sets are ours, and of that size.
    unsafe {
        libc::sched_getaffinity(0, size, allowed.as_mut_ptr());
        let mut words = allowed.iter().zip(&mut last);
        if let Some((cores, only)) = words.rfind(|(cores, _)| **cores != 0) {
            *only = 1 << (63 - cores.leading_zeros());
            libc::sched_setaffinity(0, size, last.as_ptr());
            libc::sched_setaffinity(0, size, allowed.as_ptr());
        }
    }
}

/// It is zero where the C library can't tell, as before glibc 2.33.
fn heap_in_use() -> u64 {
    #[repr(C)]
    struct Info([u64; 10]);
    /// The places of `hblkhd` and `uordblks` in `struct mallinfo2`.
    const MAPPED: usize = 4;
    const ALLOCATED: usize = 7;
    type Function = Option<extern "C" fn() -> Info>;
    // SAFETY: that is the function's type, and null is `None`.
    let function =
        unsafe { core::mem::transmute::<*mut c_void, Function>(libc::next(c"mallinfo2")) };
    function
        .map(|ask| ask())
        .map_or(0, |Info(info)| info[MAPPED] + info[ALLOCATED])
}
