//! What a function does that a comparison of code can't follow.

use memchr::memmem;

use super::framework_code::{is_among, known_as};
use crate::{PieceId, Program};

/// Parts of the names of functions that give a seed, the date, or the number of cores,
/// which pinning changes. The seed of a `HashMap` is not among them, since divan makes
/// one for each benchmark.
const CHANCE: [&str; 6] = [
    "getrandom::",
    "random_seed",
    "SystemTime::now",
    "process::id",
    "available_parallelism",
    "num_cpus::",
];
const CHANCE_IMPORTS: [&str; 2] = ["getpid+", "sched_getaffinity+"];

/// How the names start of those that ask for such things only for another, or for a
/// framework's own needs.
const NO_CHANCES_OF_ITS_OWN: [&str; 8] = [
    "std::sys::thread",
    "std::sys::pal",
    "std::sys::random",
    "std::thread::functions::available",
    "std::thread::available",
    "test::",
    "divan::util::",
    "divan::divan::",
];

/// Of the standard library's functions that take a path, and the C library's.
const FILE_FUNCTIONS: [&str; 4] = ["std::fs::", "std::sys::fs::", "Path>::is_", "Path::is_"];
const FILE_IMPORTS: [&str; 8] = [
    "open+", "open64+", "openat", "stat+", "stat64+", "statx+", "access+", "opendir+",
];

/// Of its functions that only start the program, seed it or count the cores, or that some other
/// function must have called.
const NO_FILES_OF_ITS_OWN: [&str; 7] = [
    "::fs::",
    "::env::",
    "backtrace",
    "::random::",
    "::rt::",
    "available_parallelism",
    "::cgroups::",
];

#[derive(Clone, Copy)]
pub(super) struct Habits {
    /// Another run may take another path.
    pub takes_chances: bool,
    pub asks_for_files: bool,
}

impl Habits {
    pub(super) fn of(program: &Program, function: PieceId) -> Self {
        let name = |id| known_as(program, id).unwrap_or_default();
        let holds =
            |id, text: &str| memmem::find(&program.content(id).bytes, text.as_bytes()).is_some();
        let linked = || program.content(function).links.iter().map(|link| link.to);
        let is_short = |&id: &PieceId| !program.is_function(id) && program.size(id) < 32;
        let nearby = || linked().filter(is_short).chain([function]);
        let calls = |functions: &[&str], imports: &[&str]| {
            linked().any(|id| program.is_function(id) && is_among(&name(id), functions))
                || nearby().any(|id| imports.iter().any(|import| holds(id, import)))
        };
        let own = name(function);
        let own = own.trim_start_matches(['<', '&']);
        let is_exempt = own.starts_with("std::") && is_among(own, &NO_FILES_OF_ITS_OWN);
        Self {
            takes_chances: !NO_CHANCES_OF_ITS_OWN
                .iter()
                .any(|start| own.starts_with(start))
                && calls(&CHANCE, &CHANCE_IMPORTS),
            asks_for_files: !is_exempt && calls(&FILE_FUNCTIONS, &FILE_IMPORTS),
        }
    }
}
