//! An engine in a child process, so that one which hangs or crashes can be killed and
//! replaced.

mod protocol;
mod serve;

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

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

/// A reply, and the other lines that came before it.
type Answer = (String, Vec<String>);

pub(crate) struct Worker {
    child: Child,
    requests: Sender<(String, Arc<Vec<f32>>)>,
    answers: Receiver<Answer>,
    /// The last line on stderr, which often explains a crash.
    last_words: Arc<Mutex<String>>,
    /// What a tracing engine has printed.
    printed: Option<Vec<String>>,
    pub usage: Usage,
}

impl Worker {
    pub(crate) fn spawn(program: &Path, is_traced: bool) -> Result<Self> {
        let mut child = Command::new(program)
            .arg("worker")
            // The runtime starts its telemetry before `with_telemetry(false)` is heard.
            .env("ORT_DISABLE_TELEMETRY", "1")
            .env("RUST_BACKTRACE", "0")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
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
        thread::spawn(move || converse(stdin, stdout, &inbox, &outbox));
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
            last_words,
            printed: is_traced.then(Vec::new),
            usage: Usage::default(),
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
        self.exchange(request, Arc::default(), limit)
    }

    /// The output, and the time that the engine itself took.
    pub(crate) fn run(&mut self, input: &Tensor, limit: Limit) -> Result<(Tensor, Duration)> {
        let output: Output = self.exchange(
            &Request::Run(input.shape.clone()),
            input.values.clone(),
            limit,
        )?;
        let mut values = vec![0.0; output.shape.iter().product()];
        hex::decode_to_slice(&output.hex, bytemuck::cast_slice_mut(&mut values))
            .context("a garbled reply")?;
        Ok((Tensor::new(output.shape, values), output.engine_time))
    }

    /// The nodes of each run so far.
    pub(crate) fn end_trace(&mut self, limit: Limit) -> Result<Vec<Vec<NodeRun>>> {
        let told: Option<_> = self.ask(&Request::EndTrace, limit)?;
        let printed = self.printed.take().unwrap_or_default();
        Ok(told.unwrap_or_else(|| engine::rten::read_trace(&printed)))
    }

    fn exchange<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        values: Arc<Vec<f32>>,
        limit: Limit,
    ) -> Result<T> {
        // If this fails, the worker is gone, and the wait says how.
        _ = self
            .requests
            .send((serde_json::to_string(request)? + "\n", values));
        let (reply, printed) = self.wait(limit)?;
        if let Some(all) = &mut self.printed {
            all.extend(printed);
        }
        let reply: Reply = serde_json::from_str(&reply).context("a garbled reply")?;
        self.usage = reply.usage;
        Ok(serde_json::from_value(
            reply.outcome.map_err(|message| anyhow!(message))?,
        )?)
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

fn converse(
    mut stdin: ChildStdin,
    stdout: ChildStdout,
    requests: &Receiver<(String, Arc<Vec<f32>>)>,
    answers: &Sender<Answer>,
) -> io::Result<()> {
    let mut lines = BufReader::new(stdout).split(b'\n');
    for (request, values) in requests {
        stdin.write_all(request.as_bytes())?;
        stdin.write_all(bytemuck::cast_slice(&values))?;
        let mut printed = Vec::new();
        let reply = loop {
            let line = String::from_utf8_lossy(&lines.next().ok_or(io::ErrorKind::UnexpectedEof)??)
                .into_owned();
            match line.strip_prefix(MARK) {
                Some(reply) => break reply.to_owned(),
                None => printed.push(line),
            }
        };
        _ = answers.send((reply, printed));
    }
    Ok(())
}
