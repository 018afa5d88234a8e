//! Child processes. Each leads a process group, runs under a time limit, and ends on
//! Ctrl-C.

mod clock;
mod environment;
pub mod executor;
pub mod folders;
mod helpers;
pub mod launcher;
mod lock;
mod looks;
mod machine;
pub mod orphans;
pub mod recording;
mod running;
pub mod sampler;
pub mod secrets;
mod steps;
mod stopwatch;
mod system;
pub mod tracer;
pub mod watchdog;

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt::Display;
use std::fs::File;
use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

pub use self::clock::{CAN_SET_CLOCK, Clock, ClockSettings, Pace, Reads};
pub use self::environment::Environment;
pub use self::helpers::run_helper;
pub use self::lock::{lock, try_lock};
pub use self::looks::Looks;
pub use self::machine::{
    NoDownload, check_can_execute, check_machine, check_resources, may_pass, name_shortage,
};
use self::running::Running;
pub use self::steps::{Cue, Ended, Follow, Player, Step, run_in_step};
pub use self::stopwatch::{Stopwatch, without_pause};
pub use self::system::{
    CAN_TRACE, COUNTS_CHILDREN, LIBRARY_PATH, SHELL, cpu_model, keep_script, link,
};

/// A child that prints more than this is ended.
const MAX_OUTPUT: u64 = 64 << 20;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

static HAS_STOPPED: AtomicBool = AtomicBool::new(false);

static DEADLINE: Mutex<Option<Instant>> = Mutex::new(None);

/// Why a command ended before its work did.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Stop {
    #[error("interrupted; what was stored is kept")]
    Interrupted,
    #[error("the budget ran out")]
    OutOfBudget,
}

impl Stop {
    /// Sets an early end apart from real errors.
    pub fn of(result: Result<()>) -> Result<Option<Self>> {
        result.map_or_else(|error| error.downcast().map(Some), |()| Ok(None))
    }
}

/// From here on, Ctrl-C, SIGTERM and SIGHUP end the children and unwind the run. Under `nohup`,
/// SIGHUP stays ignored.
pub fn handle_interrupts() -> Result<()> {
    let install = || ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed));
    match system::keeping_nohup(install) {
        Err(ctrlc::Error::MultipleHandlers) => Ok(()),
        result => Ok(result?),
    }
}

pub fn check_interrupt() -> Result<()> {
    if INTERRUPTED.load(Ordering::Relaxed) {
        bail!(Stop::Interrupted);
    }
    Ok(())
}

/// From that moment, a child is ended and none is started.
pub fn set_deadline(deadline: Option<Instant>) {
    *DEADLINE.lock().unwrap_or_else(PoisonError::into_inner) = deadline;
    HAS_STOPPED.store(false, Ordering::Relaxed);
}

/// `None` without a deadline.
pub fn time_left() -> Option<Duration> {
    let deadline = *DEADLINE.lock().unwrap_or_else(PoisonError::into_inner);
    Some(deadline?.saturating_duration_since(executor::now()))
}

/// Fails after Ctrl-C, and past the deadline.
pub fn check_stop() -> Result<()> {
    check_interrupt()?;
    if time_left() == Some(Duration::ZERO) {
        HAS_STOPPED.store(true, Ordering::Relaxed);
        bail!(Stop::OutOfBudget);
    }
    Ok(())
}

/// Whether Ctrl-C came, or the deadline cut some work short.
pub fn has_stopped() -> bool {
    check_interrupt().is_err() || HAS_STOPPED.load(Ordering::Relaxed)
}

pub struct Finished {
    pub ending: Ending,
    pub stdout: String,
    pub stderr: String,
    pub wall: Duration,
    pub cpu: Duration,
    /// Of its largest process. Linux counts our own memory into it.
    pub peak_bytes: u64,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Ending {
    #[error("ended normally")]
    Success,
    #[error("ended with {0}")]
    Failed(std::process::ExitStatus),
    #[error("timed out after {}", humantime::format_duration(*.0))]
    TimedOut(Duration),
    #[error("printed more than {} MiB", MAX_OUTPUT >> 20)]
    Flooded,
}

pub fn run(command: &mut Command, limit: Duration) -> Result<Finished> {
    run_watched(command, limit, Watch::default())
}

#[derive(Default)]
pub struct Watch<'a> {
    /// It is given the end of stderr, several times a second.
    pub on_stderr: Option<&'a dyn Fn(&str)>,
    /// Another output of the child's, under the same limit.
    pub file: Option<&'a File>,
}

/// All at once, so none of them may be timed.
pub fn run_together(
    commands: Vec<(&mut Command, Watch)>,
    limit: Duration,
) -> Result<Vec<Finished>> {
    let start = |(command, watch)| Running::start(command, limit, watch);
    let running: Vec<_> = commands.into_iter().map(start).collect::<Result<_>>()?;
    running.into_iter().map(|mut one| one.finish()).collect()
}

pub fn run_watched(command: &mut Command, limit: Duration, watch: Watch) -> Result<Finished> {
    check_stop()?;
    match executor::current().and_then(|executor| executor.run(command, limit)) {
        Some(finished) => check_stop().map(|()| finished),
        None => Running::start(command, limit, watch)?.finish(),
    }
}

/// For a program that may ask for a password. It stays in our process group, where it can
/// reach the terminal and Ctrl-C reaches it, and has no time limit.
pub fn run_attended(command: &mut Command) -> Result<std::process::Output> {
    let start = Instant::now();
    let output = command.stdin(Stdio::null()).output();
    check_interrupt()?;
    let output =
        output.with_context(|| format!("cannot start {}", command.get_program().display()))?;
    log(command, start.elapsed(), &output.status);
    Ok(output)
}

/// Without the environment, and without git's `-c` settings: either may hold a secret.
fn log(command: &Command, wall: Duration, ending: &dyn Display) {
    let line = || {
        let mut words = vec![command.get_program().to_string_lossy()];
        for word in command.get_args().map(OsStr::to_string_lossy) {
            let is_setting = words[0] == "git" && words[words.len() - 1] == "-c";
            let name = word
                .split('=')
                .next()
                .filter(|_| is_setting)
                .map(|name| format!("{name}=…"));
            words.push(name.map_or(word, Into::into));
        }
        if let Some(place) = words.iter().position(|word| word == tracer::WORD) {
            words.drain(..place + 2);
            words.push("(traced)".into());
        }
        // shlex would also quote each `=`.
        let is_plain = |word: &str| {
            !word.is_empty()
                && word
                    .chars()
                    .all(|c| c.is_alphanumeric() || "-_=./,…()".contains(c))
        };
        let quoted = |word: &Cow<str>| {
            shlex::try_quote(word)
                .ok()
                .filter(|_| !is_plain(word))
                .map_or(word.to_string(), Cow::into_owned)
        };
        words.iter().map(quoted).collect::<Vec<_>>().join(" ")
    };
    tracing::debug!("ran {} in {wall:.3?}: {ending}", line());
}

/// Of a flood, only the start, which may say what began it.
pub fn read(mut file: &File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(if file.metadata()?.len() > MAX_OUTPUT {
        1 << 16
    } else {
        MAX_OUTPUT
    })
    .read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    fn shell(script: &str, limit: Duration) -> Finished {
        run(Command::new("sh").args(["-c", script]), limit).unwrap()
    }

    const AMPLE: Duration = Duration::from_secs(600);

    #[test]
    fn a_child_that_ignores_sigterm_is_killed() {
        let limit = Duration::from_millis(200);
        assert_eq!(
            shell("trap '' TERM; sleep 600", limit).ending,
            Ending::TimedOut(limit)
        );
    }

    #[test]
    fn a_flood_of_output_is_ended() {
        assert_eq!(shell("exec yes", AMPLE).ending, Ending::Flooded);
    }
}
