//! The child's side: answers requests until the parent is gone.

use std::io::{self, BufRead, Write};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{process, thread};

use anyhow::{Result, bail};
use serde_json::{Value, to_value};

use super::protocol::{MARK, Output, Reply, Request};
use crate::engine::{self, Engine};
use crate::{Tensor, Usage};

struct Job {
    request: Request,
    values: Vec<f32>,
    received: Instant,
    done: Sender<Done>,
}

struct Done {
    outcome: Result<Value>,
    queued: Duration,
    at: Instant,
}

impl Job {
    fn answer(self, work: impl FnOnce(Request, Vec<f32>) -> Result<Value>) {
        let queued = self.received.elapsed();
        let outcome = work(self.request, self.values);
        _ = self.done.send(Done {
            outcome,
            queued,
            at: Instant::now(),
        });
    }
}

pub(crate) fn serve() -> Result<()> {
    // Linux then kills this process with its parent, even if it is stopped.
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_pdeathsig(nix::sys::signal::SIGKILL)?;
    let ((sender, jobs), (order, promised)) = (mpsc::channel(), mpsc::channel());
    // On a thread of its own, so that a worker which hangs in a driver still ends with
    // its parent.
    thread::spawn(move || {
        _ = receive(io::stdin().lock(), &sender, &order);
        end_at_once();
    });
    thread::spawn(move || run_lanes(jobs));
    for done in promised {
        // A lane has panicked, and its message is to be the last that the parent reads.
        let Ok(Done {
            outcome,
            queued,
            at,
        }) = done.recv()
        else {
            process::exit(101);
        };
        let reply = serde_json::to_string(&Reply {
            outcome: outcome.map_err(|error| format!("{error:#}")),
            queued,
            held: at.elapsed(),
            usage: Usage::of_this_process(),
        })?;
        io::stdout().write_all(format!("\n{MARK}{reply}\n").as_bytes())?;
    }
    Ok(())
}

/// An orderly exit runs the libraries' destructors, which wait for a thread that hangs.
fn end_at_once() -> ! {
    // Unlike an abort, this leaves no core dump.
    #[cfg(unix)]
    let _ = nix::sys::signal::raise(nix::sys::signal::SIGKILL);
    process::abort()
}

fn receive(
    mut parent: impl BufRead,
    jobs: &Sender<Job>,
    order: &Sender<Receiver<Done>>,
) -> Result<()> {
    loop {
        let mut line = String::new();
        parent.read_line(&mut line)?;
        let request = serde_json::from_str(&line)?;
        let length = match &request {
            Request::Run(shape) => shape.iter().product(),
            _ => 0,
        };
        let mut values = vec![0.0; length];
        parent.read_exact(bytemuck::cast_slice_mut(&mut values))?;
        let (done, promise) = mpsc::channel();
        _ = order.send(promise);
        _ = jobs.send(Job {
            request,
            values,
            received: Instant::now(),
            done,
        });
    }
}

/// Once a model is loaded, each lane takes the next job as soon as it is free.
fn run_lanes(jobs: Receiver<Job>) {
    let mut engines = Vec::new();
    while engines.is_empty()
        && let Ok(job) = jobs.recv()
    {
        job.answer(|request, _| match request {
            Request::Offer(library) => Ok(to_value(engine::onnxruntime::offered(&library)?)?),
            Request::Load(setup) => {
                engines = engine::load(&setup)?;
                Ok(Value::Null)
            }
            Request::Run(_) | Request::EndTrace => bail!("nothing is loaded"),
        });
    }
    let jobs = Arc::new(Mutex::new(jobs));
    for mut engine in engines {
        let jobs = jobs.clone();
        thread::spawn(move || {
            let next = || jobs.lock().ok()?.recv().ok();
            while let Some(job) = next() {
                job.answer(|request, values| run(&mut *engine, request, values));
            }
        });
    }
}

fn run(engine: &mut dyn Engine, request: Request, values: Vec<f32>) -> Result<Value> {
    match request {
        Request::Run(shape) => {
            let start = Instant::now();
            let output = engine.run(&Tensor::new(shape, values))?;
            let engine_time = start.elapsed();
            let hex = hex::encode(bytemuck::cast_slice(&output.values));
            Ok(to_value(Output {
                shape: output.shape,
                hex,
                engine_time,
            })?)
        }
        Request::EndTrace => Ok(to_value(engine.end_trace()?)?),
        Request::Offer(_) | Request::Load(_) => bail!("a model is loaded already"),
    }
}
