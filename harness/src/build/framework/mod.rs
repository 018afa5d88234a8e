//! What benchmarks print and write, and how to ask for it. Nothing here spawns or stores.
//!
//! A framework is one file here, and one line in `FRAMEWORKS`.

mod bencher;
pub(crate) mod callgrind;
pub(crate) mod command;
mod criterion;
pub(crate) mod divan;
pub(crate) mod gungraun;
mod libtest;
mod output;
mod result_line;
mod samples;
pub(crate) mod self_reported;
mod terms;

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use machine_code::select::Roles;
use process::{Pace, Reads};

pub(crate) use self::output::Output;
pub(crate) use self::terms::{
    Announcement, Counted, Entry, FEW_SAMPLES, Length, Raced, Reading, Request, Routine, Row, Timed,
};

use crate::project::rust_source::Source;

/// The first that recognises an executable runs it. `cargo metadata` doesn't tell
/// frameworks apart, and running an unknown one is not safe.
const FRAMEWORKS: &[Kind] = &[
    divan::KIND,
    criterion::KIND,
    gungraun::KIND,
    bencher::KIND,
    libtest::KIND,
];

/// In an argument, it stands for the empty folder of that run. No id can hold it.
pub(crate) const FOLDER: &str = "\0folder";

/// For about how long a benchmark runs in a quick round, unless it needs more.
const QUICK: Duration = Duration::from_millis(8);

struct Kind {
    name: &'static str,
    /// How the variables start that change how it samples, lists or reports.
    settings: &'static [&'static str],
    recognise: fn(&Evidence) -> Option<Rc<dyn Framework>>,
}

pub(crate) struct Evidence<'a> {
    pub executable: &'a [u8],
    /// The repository's own code that went into it.
    pub code: &'a [Source],
}

impl Evidence<'_> {
    fn has(&self, text: &str) -> bool {
        memchr::memmem::find(self.executable, text.as_bytes()).is_some()
    }

    /// Whether the code has these tokens in a row.
    fn code_has(&self, pattern: &str) -> bool {
        self.code.iter().any(|file| file.has(pattern))
    }
}

pub(crate) fn recognise(evidence: &Evidence) -> Option<Rc<dyn Framework>> {
    FRAMEWORKS
        .iter()
        .find_map(|kind| (kind.recognise)(evidence))
}

pub(crate) fn names() -> String {
    FRAMEWORKS
        .iter()
        .map(|kind| kind.name)
        .collect::<Vec<_>>()
        .join(", ")
}

/// Whether an inherited variable would change how some framework samples, lists or
/// reports.
pub(crate) fn is_setting(variable: &str) -> bool {
    FRAMEWORKS
        .iter()
        .flat_map(|kind| kind.settings)
        .any(|start| variable.starts_with(start))
}

/// Runs the executable with these arguments and variables.
pub(crate) type Run<'a> = &'a dyn Fn(&[String], &[(&str, &str)]) -> Result<Output>;

/// It takes a process's output piece by piece, and tells what the end of each announces.
pub(crate) type Follower = Box<dyn FnMut(&str) -> Option<Announcement>>;

/// The facts about a framework that need no code.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    /// A write that announces a step holds the first text, and ends with the second.
    pub announcement: [&'static str; 2],
    /// For about how long a benchmark runs in a quick round, unless it needs more.
    pub quick: Duration,
    /// All benchmarks of a process get the same length, since only an option sets it.
    pub has_one_length: bool,
    /// Each entry needs a process of its own.
    pub is_solitary: bool,
    /// The processes of two builds may write to the same files, so only one may run.
    pub shares_files: bool,
    /// Its entries are read from the source, which may hold some that were not compiled.
    pub lists_from_source: bool,
    /// A process runs every benchmark whose name holds the start that the wanted ones share.
    pub has_one_filter: bool,
    /// It hands its benchmarks no values, so one can get to another's memory only through a static.
    pub shares_only_variables: bool,
    /// Texts with which it fails, each with what that means to the benchmark's author.
    pub known_failures: &'static [(&'static str, &'static str)],
    /// It counts in a way that the machine's load can't move.
    pub is_exact: bool,
    /// It reports allocations itself.
    pub counts_allocations: bool,
    /// The variable that names an empty folder for each run.
    pub folder_variable: Option<&'static str>,
    /// The published program to which it hands its benchmarks, and which needs valgrind.
    pub driver: Option<&'static str>,
    pub roles: Roles,
    pub routine: Routine,
}

pub(crate) trait Framework {
    fn traits(&self) -> Traits;

    /// Returns the entries in the order in which they run.
    fn list(&self, run: Run) -> Result<Vec<Entry>>;

    /// Returns the entry's id in `package/target`.
    fn id(&self, entry: &Entry, target: &str) -> String {
        format!("{target}/{}", entry.path)
    }

    /// The process runs at least these entries.
    fn arguments(&self, entries: &[&Entry], length: Length) -> Vec<String>;

    fn follower(&self) -> Follower {
        Box::new(|_| None)
    }

    /// Returns how the clock must behave for a benchmark to take the time that is asked for.
    fn pace(&self, _request: &Request) -> Pace {
        Pace::default()
    }

    /// Returns a row for each benchmark that the process ran, or began.
    fn rows(&self, output: &Output) -> Result<Vec<Row>>;

    /// Adds what the clock saw of a benchmark. Without the preloaded clock there are no reads.
    fn refine(&self, timed: Option<Timed>, _reads: &Reads, _length: Length) -> Option<Timed> {
        timed
    }

    /// Returns two runs that differ by a known number of iterations. `wanted` is a hint.
    fn counted(&self, _entry: &Entry, _threads: Option<u32>, _wanted: u32) -> Option<Counted> {
        None
    }

    fn raced(&self, _entry: &Entry) -> Option<Raced> {
        None
    }
}

/// The start that all the entries' names share, for a framework that takes just one filter.
pub(crate) fn common_start(entries: &[&Entry]) -> String {
    let mut start = entries
        .first()
        .map_or(String::new(), |one| one.path.clone());
    while entries.iter().any(|one| !one.path.starts_with(&start)) {
        start.pop();
    }
    start
}

fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(String::from).into()
}
