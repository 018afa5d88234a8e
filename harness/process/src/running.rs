//! One child, from its start to its end.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use wait4::{ResUse, Wait4};

use super::system::{self, Group};
use super::{Ending, Finished, MAX_OUTPUT, Stopwatch, Watch, check_stop, log, read};

/// The time between asking a group to end and killing it.
const GRACE: Duration = Duration::from_secs(1);

/// Its usage, and when it ended.
type Exit = (io::Result<ResUse>, Instant);

pub(super) enum Event {
    Ended,
    /// It may have announced a step on the stream of this number, and waits for an answer.
    Announced(u8),
}

enum Message {
    Exit(Exit),
    Announcement(u8),
}

/// Dropping it kills the child's group.
pub(super) struct Running<'a> {
    command: &'a Command,
    limit: Duration,
    watch: Watch<'a>,
    pub group: Group,
    outputs: [File; 2],
    /// How much of each has been handed out.
    followed: [u64; 2],
    /// It moves on by each pause.
    start: Instant,
    stopwatch: Stopwatch,
    /// For how long we have kept it suspended.
    suspended: Duration,
    sender: mpsc::Sender<Message>,
    messages: mpsc::Receiver<Message>,
    exit: Option<Exit>,
    is_over: bool,
    /// Why it was asked to end, and when.
    stopped: Option<(Ending, Instant)>,
}

impl<'a> Running<'a> {
    pub(super) fn start(
        command: &'a mut Command,
        limit: Duration,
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
        let (group, mut child) = Group::spawn(command)
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let (sender, messages) = mpsc::channel();
        let running = Self {
            command,
            limit,
            watch,
            group,
            outputs,
            start,
            stopwatch: Stopwatch::start(),
            suspended: Duration::ZERO,
            followed: [0; 2],
            sender: sender.clone(),
            messages,
            exit: None,
            is_over: false,
            stopped: None,
        };
        let wait = move || _ = sender.send(Message::Exit((child.wait4(), Instant::now())));
        thread::Builder::new()
            .spawn(wait)
            .context("cannot start a thread")?;
        Ok(running)
    }

    /// Passes on each announcement, until the pipe is closed.
    pub(super) fn listen_to(&self, mut questions: PipeReader) -> Result<()> {
        let (sender, mut stream) = (self.sender.clone(), [0]);
        let listen = move || {
            while questions.read_exact(&mut stream).is_ok() {
                _ = sender.send(Message::Announcement(stream[0]));
            }
        };
        (thread::Builder::new().spawn(listen).map(drop)).context("cannot start a thread")
    }

    /// Returns what stdout (1) or stderr (2) has got since the last call.
    pub(super) fn new_output(&mut self, stream: u8) -> io::Result<String> {
        let index = usize::from(stream == 2);
        let (file, start) = (&self.outputs[index], self.followed[index]);
        let mut bytes = vec![0; file.metadata()?.len().saturating_sub(start) as usize];
        self.followed[index] += system::read_at(file, &mut bytes, start)? as u64;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub(super) fn watched_length(&self) -> u64 {
        let file = self.watch.file.and_then(|file| file.metadata().ok());
        file.map_or(0, |file| file.len())
    }

    /// Waits for so long at most, and then holds the child to its limits.
    pub(super) fn wait(&mut self, time: Duration) -> Option<Event> {
        if self.is_over {
            return Some(Event::Ended);
        }
        let announced = match self.messages.recv_timeout(time) {
            Ok(Message::Exit(exit)) => {
                (self.exit, self.is_over) = (Some(exit), true);
                // Whatever it left behind would disturb the next timing.
                self.group.kill();
                return Some(Event::Ended);
            }
            Ok(Message::Announcement(stream)) => Some(Event::Announced(stream)),
            Err(_) => None,
        };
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
        announced
    }

    /// Whether it has been asked to end.
    pub(super) fn is_ending(&self) -> bool {
        self.stopped.is_some()
    }

    pub(super) fn resume_after(&mut self, pause: Duration, was_stopped: bool) {
        self.start += pause;
        self.suspended += pause;
        if was_stopped {
            self.group.resume();
        }
    }

    /// Its time limit counts from now.
    pub(super) fn restart_limit(&mut self) {
        (self.stopwatch, self.suspended) = (Stopwatch::start(), Duration::ZERO);
    }

    /// Waits for its end. It is called once.
    pub(super) fn finish(&mut self) -> Result<Finished> {
        while !matches!(self.wait(Duration::from_millis(25)), Some(Event::Ended)) {}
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

        let [stdout, stderr] = self.outputs.each_ref().map(read);
        Ok(Finished {
            ending,
            stdout: stdout?,
            stderr: stderr?,
            wall,
            cpu: usage.rusage.utime + usage.rusage.stime,
            peak_bytes: usage.rusage.maxrss,
        })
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
