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
mod rounds;
pub(crate) mod self_reported;
mod terms;

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use machine_code::select::Roles;

pub(crate) use self::output::Output;
pub(crate) use self::rounds::Rounds;
use self::terms::FEWEST_SAMPLES;
pub(crate) use self::terms::{
    Counted, Entry, Raced, Reading, Routine, Row, Sampling, Timed, Tuning,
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

/// The timed part of a burst. Shorter ones sit closer to their partners, but each
/// process takes 10 ms to start.
const BURST: Duration = Duration::from_millis(6);

/// Where a benchmark has threads. The system takes a while to spread those of a new
/// process over the cores.
const THREADED_BURST: Duration = Duration::from_millis(60);

/// For how long a burst is timed.
fn burst(own: &Tuning, other: &Tuning) -> Duration {
    match own.is_threaded || other.is_threaded {
        true => THREADED_BURST,
        false => BURST,
    }
}

/// The timed part of a long burst. Most of it must lie after what a program does only in
/// its first 300 ms, even where the machine was slow when the count was chosen.
const LONG_BURST: Duration = Duration::from_secs(1);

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

/// Takes a burst, unless that lasts longer than the limit.
pub(crate) type Try<'a> = &'a dyn Fn(Sampling, Duration) -> Result<Option<Timed>>;

/// Runs an entry untimed, and gives a row for each of its benchmarks. It gives none
/// where no further run is needed.
pub(crate) type Untimed<'a> = &'a mut dyn FnMut(Option<Sampling>) -> Result<Vec<Timed>>;

pub(crate) trait Framework {
    fn list(&self, run: Run) -> Result<Vec<Entry>>;

    /// For a burst or, with no sampling, for a first look.
    fn arguments(
        &self,
        entry: &Entry,
        threads: Option<u32>,
        sampling: Option<Sampling>,
    ) -> Vec<String>;

    /// One for each benchmark that the entry proved to hold.
    fn rows(&self, entry: &Entry, output: &Output) -> Result<Vec<Row>>;

    /// Two runs that differ by a known number of iterations, if it has such. `wanted`
    /// is a hint.
    fn counted(&self, _entry: &Entry, _threads: Option<u32>, _wanted: u32) -> Option<Counted> {
        None
    }

    fn raced(&self, _entry: &Entry) -> Option<Raced> {
        None
    }

    /// All that such a run had.
    fn raced_iterations(&self, entry: &Entry, _output: &Output) -> Result<f64> {
        Ok(self.raced(entry).map_or(1.0, |raced| raced.iterations))
    }

    fn routine(&self) -> Routine {
        Routine {
            packages: &[],
            is_timing: |_| false,
            untimed_calls: &[],
        }
    }

    /// Whether its bursts report allocations themselves.
    fn counts_allocations(&self) -> bool {
        false
    }

    /// The sample size with which it can share a process with others, if it can.
    fn size_in_batch(&self, _entry: &Entry, _tuning: &Tuning, _alone: Sampling) -> Option<u32> {
        None
    }

    fn batch_arguments(&self, _entries: &[&Entry], _sample_size: u32) -> Vec<String> {
        Vec::new()
    }

    /// One for each entry.
    fn batch_results(&self, entries: &[&Entry], _output: &Output) -> Result<Vec<Option<Timed>>> {
        Ok(vec![None; entries.len()])
    }

    /// Where it samples as libtest does. The methods for sampling then need no code of its own.
    fn rounds(&self) -> Option<Rounds> {
        None
    }

    /// Runs an entry for at least as many iterations as any burst of it has.
    fn cover(&self, run: Untimed) -> Result<()> {
        run(self.rounds().map(Rounds::cover)).map(drop)
    }

    /// The arguments with which it does all that comes before a benchmark, and runs none.
    fn start_up(&self) -> Vec<String> {
        words(["--list"])
    }

    fn roles(&self) -> Roles {
        Roles::default()
    }

    /// The entry's id in `package/target`.
    fn id(&self, entry: &Entry, target: &str) -> String {
        format!("{target}/{}", entry.path)
    }

    /// The variable that names an empty folder for each run, if it needs one.
    fn folder_variable(&self) -> Option<&str> {
        None
    }

    /// Whether a benchmark has threads or children, if its process had some for so many
    /// milliseconds.
    fn is_threaded(&self, threaded_ms: u32) -> bool {
        threaded_ms > 0
    }

    /// Whether the processes of two builds may write to the same files, so that they can't
    /// take turns.
    fn shares_files(&self) -> bool {
        false
    }

    /// The published program to which it hands its benchmarks, and which needs valgrind.
    fn driver(&self) -> Option<&str> {
        None
    }

    /// Whether it counts in a way that the machine's load can't move.
    fn is_exact(&self) -> bool {
        false
    }

    /// Whether all that a process does is timed, and so also what only its first run does.
    fn times_set_up(&self) -> bool {
        false
    }

    /// Learns how a benchmark must be sampled, where that can be chosen.
    fn tune(&self, first: &Timed, _burst: Try) -> Result<Tuning> {
        Ok(self
            .rounds()
            .map_or(Tuning::of(first), |_| rounds::tuning(first)))
    }

    /// The peaks of memory that go with a burst, which may need a run of their own. `None`
    /// where that run gave nothing.
    fn peaks(&self, _burst: &Timed, _run: Try) -> Result<Option<Vec<Reading>>> {
        Ok(None)
    }

    /// For a burst of `own` beside `other`. `stored_size` is the sample size that the
    /// series has used so far.
    fn sampling(&self, own: &Tuning, other: &Tuning, _stored_size: Option<u32>) -> Sampling {
        match self.rounds() {
            Some(rounds) => rounds.usual(own, other),
            None => self.fixed_time(own, false),
        }
    }

    /// For a long burst, unless the usual one is about as long already.
    fn long_sampling(&self, own: &Tuning, other: &Tuning) -> Option<Sampling> {
        self.rounds()?.long(own, other)
    }

    /// For one that measures for a time that no option shortens. A fast clock, if it has
    /// one, is used on request.
    fn fixed_time(&self, own: &Tuning, is_fast: bool) -> Sampling {
        match self.rounds() {
            Some(_) => rounds::whole_rounds(own, is_fast),
            None => Sampling {
                lasts: own.wall.max(LONG_BURST),
                ..Sampling::default()
            },
        }
    }

    /// The most times that the framework itself reads a fast clock in such a burst.
    fn clock_reads(&self, burst: &Timed) -> f64 {
        rounds::clock_reads(burst)
    }
}

fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(String::from).into()
}
