//! An engine in a child process, so that one which hangs or crashes can be killed and
//! replaced.

mod protocol;
mod serve;

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Write};
use std::ops::Range;
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use serde::de::DeserializeOwned;

pub(crate) use self::protocol::Request;
use self::protocol::{MARK, Output, Reply};
pub(crate) use self::serve::serve;
use crate::engine::{self, NodeRun};
use crate::{Tensor, Usage};

/// The longest wait for an answer, and the option that sets it.
#[derive(Clone, Copy)]
pub(crate) struct Limit(pub Duration, pub &'static str);

struct Answer {
    reply: String,
    /// The other lines that came before it.
    printed: Vec<String>,
    arrived: Instant,
}

/// One run of the model.
pub(crate) struct Run {
    pub output: Tensor,
    /// Waiting for a free lane comes before this, and is no part of the latency.
    pub start: Instant,
    /// To and from the worker.
    pub transfer: Duration,
    pub inference: Duration,
}

pub(crate) struct Worker {
    child: Child,
    requests: Sender<(String, Arc<Vec<f32>>)>,
    answers: Receiver<Answer>,
    /// When each request that has no answer yet was sent.
    open: VecDeque<Instant>,
    /// The first so many of them are no longer wanted.
    forgotten: usize,
    /// The last line on stderr, which often explains a crash.
    last_words: Arc<Mutex<String>>,
    /// What a tracing engine has printed.
    printed: Option<Vec<String>>,
    pub usage: Usage,
    /// The thread that started the child ends when this is dropped.
    _parent_thread: Sender<()>,
}

impl Worker {
    pub(crate) fn spawn(program: &Path, is_traced: bool) -> Result<Self> {
        let mut command = Command::new(program);
        command
            .arg("worker")
            // The runtime starts its telemetry before `with_telemetry(false)` is heard.
            .env("ORT_DISABLE_TELEMETRY", "1")
            .env("RUST_BACKTRACE", "0")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let (mut child, parent_thread) = spawn_on_own_thread(command)
            .with_context(|| format!("cannot start the worker {}", program.display()))?;
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let ((stdin, stdout), stderr) = stdin
            .zip(stdout)
            .zip(stderr)
            .context("the worker has no pipes")?;

        // Writing to a stopped child blocks too, so the thread that keeps time touches
        // no pipe.
        let ((requests, inbox), (outbox, answers)) = (mpsc::channel(), mpsc::channel());
        thread::spawn(move || write_requests(stdin, &inbox));
        thread::spawn(move || read_answers(stdout, &outbox));
        let last_words = Arc::<Mutex<String>>::default();
        let words = last_words.clone();
        thread::spawn(move || {
            for line in BufReader::new(stderr).split(b'\n').map_while(Result::ok) {
                let line = String::from_utf8_lossy(&line);
                if !line.trim().is_empty() && !line.starts_with("note: run with") {
                    *words.lock().expect("no holder panics") = format!("{:.300}", line.trim());
                }
            }
        });
        Ok(Self {
            child,
            requests,
            answers,
            open: VecDeque::new(),
            forgotten: 0,
            last_words,
            printed: is_traced.then(Vec::new),
            usage: Usage::default(),
            _parent_thread: parent_thread,
        })
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn ask<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        limit: Limit,
    ) -> Result<T> {
        self.send(request, Arc::default())?;
        Ok(self.receive(limit)?.0)
    }

    /// Asks for a run, and doesn't wait for it.
    pub(crate) fn start_run(&mut self, input: &Tensor) -> Result<()> {
        self.send(&Request::Run(input.shape.clone()), input.values.clone())
    }

    /// The number of runs that were started and are still wanted.
    pub(crate) fn running(&self) -> usize {
        self.open.len() - self.forgotten
    }

    pub(crate) fn forget_runs(&mut self) {
        self.forgotten = self.open.len();
    }

    /// Waits for the oldest of them.
    pub(crate) fn finish_run(&mut self, limit: Limit) -> Result<Run> {
        let (output, span): (Output, _) = self.receive(limit)?;
        let mut values = vec![0.0; output.shape.iter().product()];
        hex::decode_to_slice(&output.hex, bytemuck::cast_slice_mut(&mut values))
            .context("a garbled reply")?;
        Ok(Run {
            output: Tensor::new(output.shape, values),
            start: span.start,
            transfer: (span.end - span.start).saturating_sub(output.engine_time),
            inference: output.engine_time,
        })
    }

    /// The nodes of each run so far.
    pub(crate) fn end_trace(&mut self, limit: Limit) -> Result<Vec<Vec<NodeRun>>> {
        let told: Option<_> = self.ask(&Request::EndTrace, limit)?;
        let printed = self.printed.take().unwrap_or_default();
        Ok(told.unwrap_or_else(|| engine::rten::read_trace(&printed)))
    }

    fn send(&mut self, request: &Request, values: Arc<Vec<f32>>) -> Result<()> {
        let line = serde_json::to_string(request)? + "\n";
        self.open.push_back(Instant::now());
        // If this fails, the worker is gone, and the wait says how.
        _ = self.requests.send((line, values));
        Ok(())
    }

    /// With the time that it took, less its waits for other requests.
    fn receive<T: DeserializeOwned>(&mut self, limit: Limit) -> Result<(T, Range<Instant>)> {
        for _ in 0..std::mem::take(&mut self.forgotten) {
            self.wait(limit)?;
            self.open.pop_front();
        }
        let sent = self.open.pop_front().context("nothing was asked")?;
        let Answer {
            reply,
            printed,
            arrived,
        } = self.wait(limit)?;
        if let Some(all) = &mut self.printed {
            all.extend(printed);
        }
        let reply: Reply = serde_json::from_str(&reply).context("a garbled reply")?;
        self.usage = reply.usage;
        let value = serde_json::from_value(reply.outcome.map_err(|message| anyhow!(message))?)?;
        Ok((value, sent + reply.queued..arrived - reply.held))
    }

    /// Counts slices of waiting, so that a spell under Ctrl-Z is no stall.
    fn wait(&mut self, Limit(limit, option): Limit) -> Result<Answer> {
        const SLICE: Duration = Duration::from_millis(100);
        let mut left = limit;
        while !left.is_zero() {
            match self.answers.recv_timeout(left.min(SLICE)) {
                Ok(answer) => return Ok(answer),
                Err(RecvTimeoutError::Timeout) => left = left.saturating_sub(SLICE),
                Err(RecvTimeoutError::Disconnected) => {
                    let status = self
                        .end()
                        .map_or("no status".into(), |status| status.to_string());
                    let words = self.last_words.lock().expect("no holder panics");
                    bail!(
                        "its process died ({status}){}{words}",
                        if words.is_empty() { "" } else { ": " }
                    );
                }
            }
        }
        bail!("it stalled: no answer in {limit:.1?} (see {option})")
    }

    /// A process inside a hung driver may outlast even a kill, so the wait has an end.
    fn end(&mut self) -> Option<ExitStatus> {
        _ = self.child.kill();
        (0..4000).find_map(|_| {
            thread::sleep(Duration::from_micros(500));
            self.child.try_wait().ok()?
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.end();
    }
}

/// The worker asks Linux to kill it with its parent, and for that the parent is the thread
/// that started it. The caller's thread may end first, so this one lives until the returned
/// sender is dropped.
fn spawn_on_own_thread(mut command: Command) -> Result<(Child, Sender<()>)> {
    let ((result, spawned), (keep_alive, dropped)) = (mpsc::channel(), mpsc::channel());
    thread::spawn(move || {
        _ = result.send(command.spawn());
        _ = dropped.recv();
    });
    Ok((spawned.recv()??, keep_alive))
}

fn write_requests(
    mut stdin: ChildStdin,
    requests: &Receiver<(String, Arc<Vec<f32>>)>,
) -> io::Result<()> {
    requests.iter().try_for_each(|(request, values)| {
        stdin.write_all(request.as_bytes())?;
        stdin.write_all(bytemuck::cast_slice(&values))
    })
}

fn read_answers(stdout: ChildStdout, answers: &Sender<Answer>) {
    let mut printed = Vec::new();
    for line in BufReader::new(stdout).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        match line.strip_prefix(MARK) {
            Some(reply) => {
                _ = answers.send(Answer {
                    reply: reply.to_owned(),
                    printed: std::mem::take(&mut printed),
                    arrived: Instant::now(),
                });
            }
            None => printed.push(line.into_owned()),
        }
    }
}
