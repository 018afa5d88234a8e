//! Runs a model on the best rung that works, and steps down when that one fails.

pub(crate) mod hardware;
mod launcher;
mod options;
mod rung;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, bail, ensure};
use serde::Serialize;

pub(crate) use self::launcher::Launcher;
pub use self::options::Options;
pub use self::rung::Rung;
use crate::engine::NodeRun;
use crate::latency::milliseconds;
use crate::worker::{Run, Worker};
use crate::{Model, Tensor, Usage};

/// A switch from one rung to the next.
#[derive(Clone, Debug, Serialize)]
pub struct Fallback {
    pub from: String,
    pub to: String,
    pub reason: String,
    /// The frame, from 0, at which `to` took over. `None` if `from` never loaded.
    pub frame: Option<usize>,
    /// The time in the step that failed and, after a failed frame, in loading `to`.
    pub lost_ms: f64,
}

/// A loaded model.
pub struct Encoder {
    launcher: Launcher,
    /// The rung in use, and then those below it.
    rungs: VecDeque<Rung>,
    /// `None` once every rung has failed.
    worker: Option<Worker>,
    /// The longest run so far on this rung.
    slowest: Option<Duration>,
    fallbacks: Vec<Fallback>,
    nodes_on_cpu: Option<usize>,
    /// The inputs that have no output yet, oldest first, each with its frame. The worker has the
    /// first of them, and after a switch the next rung gets them again.
    pending: VecDeque<(Tensor, usize)>,
    /// The frame after the last that was submitted.
    next_frame: usize,
}

impl Encoder {
    /// Loads the model on the first rung that takes it, and downloads what that needs.
    pub fn load(model: &Model, options: Options) -> Result<Self> {
        let start = Instant::now();
        let mut launcher = Launcher::new(model, options);
        let rungs = launcher.ladder().into();
        let mut encoder = Self {
            launcher,
            rungs,
            worker: None,
            slowest: None,
            fallbacks: Vec::new(),
            nodes_on_cpu: None,
            pending: VecDeque::new(),
            next_frame: 0,
        };
        encoder.start(start)?;
        Ok(encoder)
    }

    /// The rung in use.
    pub fn rung(&self) -> Rung {
        self.rungs[0]
    }

    /// The switches so far.
    pub fn fallbacks(&self) -> &[Fallback] {
        &self.fallbacks
    }

    /// The process that runs the engine.
    pub fn worker_id(&self) -> Option<u32> {
        self.worker.as_ref().map(Worker::id)
    }

    /// What this process and its worker have used together.
    pub fn usage(&self) -> Usage {
        Usage::of_this_process()
            + self
                .worker
                .as_ref()
                .map(|worker| worker.usage)
                .unwrap_or_default()
    }

    pub(crate) fn model(&self) -> &Model {
        &self.launcher.model
    }

    /// On a GPU rung, the number of nodes that it left to the CPU.
    pub(crate) fn nodes_on_cpu(&self) -> Option<usize> {
        self.nodes_on_cpu
    }

    /// Runs the model once. If the rung fails, the next one takes the same input.
    pub fn encode(&mut self, input: &Tensor) -> Result<Tensor> {
        self.forget_pending();
        self.submit(input, self.next_frame)?;
        Ok(self.collect()?.output)
    }

    /// How many frames run at once, and the threads of each.
    pub(crate) fn lanes_and_threads(&self) -> (usize, usize) {
        self.launcher.lanes_and_threads(self.rung())
    }

    /// With several lanes one more input waits in the worker. A lane that ends early would
    /// otherwise idle until the older frames are collected.
    fn capacity(&self) -> usize {
        let (lanes, _) = self.lanes_and_threads();
        lanes + usize::from(lanes > 1)
    }

    pub(crate) fn has_room(&self) -> bool {
        self.pending.len() < self.capacity()
    }

    /// Drops what a stream that ended early has left.
    pub(crate) fn forget_pending(&mut self) {
        self.pending.clear();
        self.worker.iter_mut().for_each(Worker::forget_runs);
    }

    /// Starts a run. `frame` is its place in the input, for the record of a switch.
    pub(crate) fn submit(&mut self, input: &Tensor, frame: usize) -> Result<()> {
        let expected = self.model().framing.shape();
        ensure!(
            input.shape == expected,
            "the input has the shape {:?}, and the model takes {expected:?}",
            input.shape
        );
        ensure!(
            input.values.len() == expected.iter().product::<usize>(),
            "the input's values don't fill its shape"
        );
        self.pending.push_back((input.clone(), frame));
        self.next_frame = frame + 1;
        self.hand_over()
    }

    fn hand_over(&mut self) -> Result<()> {
        let capacity = self.capacity();
        let worker = self.worker.as_mut().context("every rung has failed")?;
        let mut unsent = self.pending.iter().take(capacity).skip(worker.running());
        unsent.try_for_each(|(input, _)| worker.start_run(input))
    }

    /// The oldest run that was submitted. Any switch of rung counts as its transfer.
    pub(crate) fn collect(&mut self) -> Result<Run> {
        let frame = self.pending.front().context("nothing was submitted")?.1;
        let (asked, switches) = (Instant::now(), self.fallbacks.len());
        loop {
            let start = Instant::now();
            self.hand_over()?;
            match self.attempt() {
                Ok(mut run) => {
                    self.pending.pop_front();
                    if self.fallbacks.len() > switches {
                        (run.transfer, run.start) = (run.transfer + (run.start - asked), asked);
                    }
                    return Ok(run);
                }
                Err(error) => {
                    self.step_down(&error, Some(frame), start)?;
                    let load = self.start(Instant::now())?;
                    self.fallbacks
                        .last_mut()
                        .expect("a switch was just recorded")
                        .lost_ms += milliseconds(load);
                }
            }
        }
    }

    /// Runs a new worker on this rung with its tracing on, and returns the nodes of
    /// each warm run.
    pub(crate) fn trace(&mut self, input: &Tensor, runs: usize) -> Result<Vec<Vec<NodeRun>>> {
        let (mut worker, limit) = (
            self.launcher.start(self.rung(), true)?,
            self.launcher.options.load_limit(),
        );
        for _ in 0..=runs {
            worker.start_run(input)?;
            worker.finish_run(limit)?;
        }
        let traced: Vec<_> = worker.end_trace(limit)?.into_iter().skip(1).collect();
        ensure!(
            traced.len() == runs,
            "{} told of {} runs out of {runs}",
            self.rung(),
            traced.len()
        );
        Ok(traced)
    }

    fn attempt(&mut self) -> Result<Run> {
        let (rung, options) = (self.rung(), &self.launcher.options);
        let worker = self.worker.as_mut().context("no worker")?;
        let run = worker.finish_run(options.run_limit(self.slowest))?;
        ensure!(
            run.output.values.iter().all(|value| value.is_finite()),
            "its output is not finite"
        );
        if rung.is_gpu() && self.slowest.is_none() {
            // The runtime hands what a provider declines to the CPU, and only a trace
            // shows it.
            let nodes = worker.end_trace(options.load_limit())?.concat();
            let on_cpu = nodes.iter().filter(|node| node.is_on_cpu).count();
            ensure!(on_cpu < nodes.len(), "it left every node to the CPU");
            if on_cpu > 0 {
                (options.warn)(&format!(
                    "{rung} leaves {on_cpu} of {} nodes to the CPU",
                    nodes.len()
                ));
            }
            self.nodes_on_cpu = Some(on_cpu);
        }
        self.slowest = self.slowest.max(Some(run.inference));
        Ok(run)
    }

    /// Loads the first rung that will load, and returns the time that this one took.
    fn start(&mut self, mut since: Instant) -> Result<Duration> {
        loop {
            match self.launcher.start(self.rung(), self.rung().is_gpu()) {
                Ok(worker) => {
                    self.worker = Some(worker);
                    return Ok(since.elapsed());
                }
                Err(error) => self.step_down(&error, None, since)?,
            }
            since = Instant::now();
        }
    }

    fn step_down(&mut self, error: &Error, frame: Option<usize>, since: Instant) -> Result<()> {
        (self.worker, self.slowest, self.nodes_on_cpu) = (None, None, None);
        let (from, reason) = (self.rung(), format!("{error:#}").trim().to_owned());
        let failed = frame.map_or("cannot load".into(), |frame| {
            format!("failed at frame {frame}")
        });
        let Some(&to) = self.rungs.get(1) else {
            let earlier = self
                .fallbacks
                .iter()
                .map(|earlier| format!("\n  before it, {}: {}", earlier.from, earlier.reason));
            bail!(
                "the {} path {failed} ({from}): {reason}{}",
                from.path(),
                earlier.collect::<String>()
            );
        };
        (self.launcher.options.warn)(&format!(
            "switching to {to}, because {from} {failed}: {reason}"
        ));
        self.rungs.pop_front();
        let (from, to, lost_ms) = (
            from.to_string(),
            to.to_string(),
            milliseconds(since.elapsed()),
        );
        self.fallbacks.push(Fallback {
            from,
            to,
            reason,
            frame,
            lost_ms,
        });
        Ok(())
    }
}
