//! What the program is doing right now. Any part may set it, and `ui` shows it.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use model::{BenchmarkId, CommitId};

const IDLE: Progress = Progress {
    phase: None,
    activity: None,
    commits: None,
    benchmarks: None,
    latest_end: None,
};

static NOW: Mutex<Progress> = Mutex::new(IDLE);

#[derive(Clone)]
pub(crate) struct Progress {
    pub phase: Option<Phase>,
    pub activity: Option<Activity>,
    /// Of a walk.
    pub commits: Option<Tally>,
    /// Of those that the engine is being asked about.
    pub benchmarks: Option<Tally>,

    /// When their time is up, once only doubtful ones are left.
    pub latest_end: Option<Instant>,
}

/// The part of a command that the activity serves.
#[derive(Clone)]
pub(crate) enum Phase {
    Visiting(CommitId),
    Confirming(CommitId),
    Explaining(CommitId),
    Building(Version),
}

/// What the gate or `doctor` builds.
#[derive(Clone, Copy)]
pub(crate) enum Version {
    Head,
    Base,
    WorkingTree,
    /// Head's benchmarks on the base's code.
    OnBaseCode,
    /// The base's benchmarks on head's code.
    OnHeadCode,
}

#[derive(Clone)]
pub(crate) enum Activity {
    Waiting,
    ReadingHistory,
    ChoosingCommits,
    CheckingOut,
    /// The crates are known once cargo has fetched them.
    Compiling {
        crates: Option<Tally>,
        names: String,
    },
    RunningBuildStep(String),
    KeepingBuild,
    Listing(String),
    ComparingCode(String),
    Tracing(String),
    Probing(String),
    /// The first benchmark of a round, and how many it has.
    Timing(BenchmarkId, usize),
    Counting(BenchmarkId),
    Sampling(BenchmarkId),
    LookingForChanges,
    WritingReport,
    /// Or reading another tool's file.
    Importing,
    /// git may be asking for a password on the terminal.
    Syncing,
    TrimmingCache,
}

/// How many of some things are done.
#[derive(Clone, Copy)]
pub(crate) struct Tally {
    pub done: usize,
    pub all: usize,
    /// A moment, with how many were done by then, from which the pace is judged.
    pub since: (Instant, usize),
}

impl Tally {
    pub(crate) fn new(all: usize) -> Self {
        Self {
            done: 0,
            all,
            since: (Instant::now(), 0),
        }
    }

    /// Leaves all that is done so far out of the pace.
    pub(crate) fn restart_clock(&mut self) {
        self.since = (Instant::now(), self.done);
    }
}

pub(crate) fn now() -> MutexGuard<'static, Progress> {
    NOW.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn doing(activity: Activity) {
    now().activity = Some(activity);
}

pub(crate) fn clear() {
    *now() = IDLE;
}
