//! One child, from its start to its end.

use std::fs::File;
use std::io;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use wait4::{ResUse, Wait4};

use super::system::{self, Group};
use super::{Ending, Finished, MAX_OUTPUT, Placement, Stopwatch, Watch, check_stop, log, read};

/// The time between asking a group to end and killing it.
const GRACE: Duration = Duration::from_secs(1);

/// A child counts as waiting if it does so at more than one of so many looks. A few more
/// are allowed for its start and its end.
const LOOKS_FOR_A_WAIT: u32 = 50;
const STRAY_WAITS: u32 = 1;

/// The same for several busy threads, which also show while one hands over to another.
const LOOKS_FOR_AN_OVERLAP: u32 = 20;

/// Past this, a process is watched for threads no longer.
const ENOUGH_THREADED_MS: u32 = 50;

/// Its usage, and when it ended.
type Exit = (io::Result<ResUse>, Instant);

/// Dropping it kills the child's group.
pub(super) struct Running<'a> {
    command: &'a Command,
    limit: Duration,
    watch: Watch<'a>,
    group: Group,
    outputs: [File; 2],
    /// It moves on by each pause.
    start: Instant,
    stopwatch: Stopwatch,
    /// For how long we have kept it suspended.
    suspended: Duration,
    exits: mpsc::Receiver<Exit>,
    exit: Option<Exit>,
    is_over: bool,
    /// Those at which a watched child had no busy thread, one, and more.
    looks: [u32; 3],
    threaded_ms: u32,
    /// Why it was asked to end, and when.
    stopped: Option<(Ending, Instant)>,
}

impl<'a> Running<'a> {
    pub(super) fn start(
        command: &'a mut Command,
        limit: Duration,
        placement: Placement,
        watch: Watch<'a>,
    ) -> Result<Self> {
        check_stop()?;
        // Files rather than pipes: no thread of ours wakes to read while a benchmark is
        // timed, and no straggler that holds a pipe open can make us wait.
        let outputs = [system::nameless_file()?, system::nameless_file()?];
        command
            .stdin(Stdio::null())
            .stdout(outputs[0].try_clone()?)
            .stderr(outputs[1].try_clone()?);
        let start = Instant::now();
        let (group, mut child) = Group::spawn(command, placement == Placement::Pinned)
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let (sender, exits) = mpsc::channel();
        let running = Self {
            command,
            limit,
            watch,
            group,
            outputs,
            start,
            stopwatch: Stopwatch::start(),
            suspended: Duration::ZERO,
            exits,
            exit: None,
            is_over: false,
            looks: [0; 3],
            threaded_ms: 0,
            stopped: None,
        };
        let wait = move || sender.send((child.wait4(), Instant::now()));
        thread::Builder::new()
            .spawn(wait)
            .context("cannot start a thread")?;
        Ok(running)
    }

    /// Waits for so long at most, and then holds the child to its limits.
    pub(super) fn has_ended_within(&mut self, time: Duration) -> bool {
        if self.is_over {
            return true;
        }
        if let Ok(exit) = self.exits.recv_timeout(time) {
            (self.exit, self.is_over) = (Some(exit), true);
            // Whatever it left behind would disturb the next timing.
            self.group.kill();
            return true;
        }
        let is_threaded =
            |counts: &dyn Fn() -> bool| self.group.has_threads_or_children() && counts();
        self.threaded_ms += u32::from(self.counts_threads().is_some_and(is_threaded));
        if self.watch.counts_threads.is_some() {
            self.looks[self.group.busy_threads().min(2)] += 1;
        }
        if let Some(tell) = self.watch.on_stderr {
            tell(&system::end_of(&self.outputs[1]));
        }
        let flooded = self.has_flooded();
        if let Some((_, asked)) = &self.stopped {
            if asked.elapsed() > GRACE || flooded {
                self.group.kill();
            }
        } else if flooded || self.is_overdue() || check_stop().is_err() {
            let ending = match flooded {
                true => Ending::Flooded,
                false => Ending::TimedOut(self.limit),
            };
            self.stopped = Some((ending, Instant::now()));
            self.group.ask_to_end();
        }
        false
    }

    /// Unless all its threads and children are waiting, or it has been asked to end. It
    /// returns whether it did.
    pub(super) fn suspend_if_busy(&mut self) -> bool {
        let is_busy = !self.is_ending() && self.group.busy_threads() > 0;
        if is_busy {
            self.group.suspend();
        }
        is_busy
    }

    pub(super) fn has_stopped(&self) -> bool {
        self.group.has_stopped()
    }

    /// Whether it has been asked to end.
    pub(super) fn is_ending(&self) -> bool {
        self.stopped.is_some()
    }

    pub(super) fn resume_after(&mut self, pause: Duration) {
        self.start += pause;
        self.suspended += pause;
        self.group.resume();
    }

    /// Waits for its end. It is called once.
    pub(super) fn finish(&mut self) -> Result<Finished> {
        let pause = Duration::from_millis(self.watch.counts_threads.map_or(25, |_| 1));
        while !self.has_ended_within(pause) {}
        let (usage, end) = self.exit.take().context("a child was waited for twice")?;
        let wall = end.saturating_duration_since(self.start);
        if let Err(stop) = check_stop() {
            log(self.command, wall, &stop);
            return Err(stop);
        }
        let usage = usage?;
        let ending = match self.stopped.take() {
            Some((ending, _)) => ending,
            None if self.has_flooded() => Ending::Flooded,
            None if usage.status.success() => Ending::Success,
            None => Ending::Failed(usage.status),
        };
        log(self.command, wall, &ending);
        let looks: u32 = self.looks.iter().sum();
        let [stdout, stderr] = self.outputs.each_ref().map(read);
        Ok(Finished {
            ending,
            stdout: stdout?,
            stderr: stderr?,
            wall,
            cpu: usage.rusage.utime + usage.rusage.stime,
            peak_bytes: usage.rusage.maxrss,
            threaded_ms: self.threaded_ms,
            waits: self.looks[0] > STRAY_WAITS + looks / LOOKS_FOR_A_WAIT,
            is_serial: self.looks[2] < looks.div_ceil(LOOKS_FOR_AN_OVERLAP),
        })
    }

    fn counts_threads(&self) -> Option<&'a dyn Fn() -> bool> {
        (self.watch.counts_threads).filter(|_| self.threaded_ms < ENOUGH_THREADED_MS)
    }

    fn is_overdue(&self) -> bool {
        self.stopwatch.elapsed().saturating_sub(self.suspended) > self.limit
    }

    fn has_flooded(&self) -> bool {
        let mut files = self.outputs.iter().chain(self.watch.file);
        files.any(|file| file.metadata().is_ok_and(|file| file.len() > MAX_OUTPUT))
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if !self.is_over {
            self.group.kill();
        }
    }
}
