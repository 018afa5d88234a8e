//! The simulated machine: its clock, its noise, and which program answers each command.

use std::cell::{Cell, RefCell};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use process::executor::Executor;
use process::{Ending, Environment, Finished};

use super::benchmark::{self, Run, Script};
use super::toolchain;

/// A process takes this long beside its own work.
const START_UP: Duration = Duration::from_millis(2);

/// The clock starts this far ahead, so that its deadlines stop no test that uses the real one.
const HEAD_START: Duration = Duration::from_secs(365 * 24 * 3600);

pub(super) struct Machine {
    now: Cell<Instant>,
    pub scripts: RefCell<Vec<Script>>,
    /// All that have run since the test last took them.
    pub runs: RefCell<Vec<Run>>,
    /// The largest random error of a time, as a share of it.
    pub noise: Cell<f64>,
    /// From the run with this number on, all times are 30% longer.
    pub slow_from: Cell<usize>,
}

/// A command that a simulated program must answer.
pub(super) struct Request<'a> {
    pub command: &'a Command,
    pub arguments: Vec<String>,
    pub limit: Duration,
}

#[derive(Default)]
pub(super) struct Reply {
    pub stdout: String,
    /// What it says on stderr, if it ends with code 101 as cargo and a panic do.
    pub failure: Option<String>,
    pub takes: Duration,
}

impl Request<'_> {
    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        let (_, value) = self.command.get_envs().find(|(key, _)| *key == name)?;
        value?.to_str()
    }

    pub(super) fn has(&self, argument: &str) -> bool {
        self.arguments.iter().any(|word| word == argument)
    }
}

impl Reply {
    pub(super) fn printing(stdout: impl ToString) -> Self {
        Self {
            stdout: stdout.to_string(),
            ..Self::default()
        }
    }
}

impl Machine {
    pub(super) fn new() -> Self {
        Self {
            now: Cell::new(Instant::now() + HEAD_START),
            scripts: RefCell::default(),
            runs: RefCell::default(),
            noise: Cell::new(0.0),
            slow_from: Cell::new(usize::MAX),
        }
    }

    /// Notes a run, and returns the factor by which the machine changes its time.
    pub(super) fn disturb(&self, run: Run) -> f64 {
        let mut runs = self.runs.borrow_mut();
        runs.push(run);
        let is_slow = runs.len() >= self.slow_from.get();
        let error = 2.0 * fastrand::Rng::with_seed(runs.len() as u64).f64() - 1.0;
        (if is_slow { 1.3 } else { 1.0 }) * (1.0 + error * self.noise.get())
    }
}

impl Executor for Machine {
    fn run(&self, command: &Command, limit: Duration) -> Option<Finished> {
        let arguments = command.get_args().map(|word| word.display().to_string());
        let request = Request {
            command,
            arguments: arguments.collect(),
            limit,
        };
        let reply = match Path::new(command.get_program()).file_name()?.to_str()? {
            "git" => return None,
            "cargo" => toolchain::cargo(&request),
            "rustc" => toolchain::rustc(&request),
            toolchain::EXECUTABLE => benchmark::run(self, &request),
            other => panic!("the simulated machine has no program `{other}`"),
        };
        let wall = limit.min(START_UP + reply.takes);
        self.now.set(self.now.get() + wall);
        let ending = match reply.failure {
            _ if wall == limit => Ending::TimedOut(limit),
            Some(_) => Ending::Failed(ExitStatus::from_raw(101 << 8)),
            None => Ending::Success,
        };
        Some(Finished {
            ending,
            stdout: reply.stdout,
            stderr: reply.failure.unwrap_or_default(),
            wall,
            cpu: wall,
            peak_bytes: 0,
        })
    }

    fn now(&self) -> Instant {
        self.now.get()
    }

    /// These are all that git needs. None of the tester's own settings gets through.
    fn environment(&self) -> Environment {
        let mut environment = Environment::default();
        environment.set("PATH", std::env::var_os("PATH").unwrap());
        environment.set("GIT_CONFIG_GLOBAL", "/dev/null");
        environment.set("GIT_CONFIG_NOSYSTEM", "1");
        environment
    }
}
