//! Finds out which rungs are open, and starts a worker on one.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};

use super::{Options, Rung, hardware};
use crate::engine::Setup;
use crate::worker::{Request, Worker};
use crate::{Model, assets};

/// From so many frames on, a second lane gains more than it takes to load.
const LONG_INPUT: usize = 24;

/// An ONNX Runtime library that has loaded.
pub(crate) struct Runtime {
    pub library: PathBuf,
    pub offered: Vec<Rung>,
}

pub(crate) struct Launcher {
    pub model: Model,
    pub options: Options,
    threads: usize,
    /// Looked at once, so that a library which hangs costs one wait for all its rungs.
    runtime: Option<Result<Runtime>>,
    /// The worker that looked, which has the library loaded already.
    spare: Option<Worker>,
}

impl Launcher {
    pub(crate) fn new(model: &Model, options: Options) -> Self {
        // A second thread on one core adds nothing to a matrix product.
        let cores = || num_cpus::get().min(num_cpus::get_physical());
        Self {
            model: model.clone(),
            threads: options.threads.map_or_else(cores, usize::from),
            options,
            runtime: None,
            spare: None,
        }
    }

    pub(crate) fn runtime(&mut self) -> Result<&Runtime> {
        let look = || {
            let library = assets::runtime()?;
            let mut worker = Worker::spawn(&self.options.worker, false)?;
            let offered =
                worker.ask(&Request::Offer(library.clone()), self.options.load_limit())?;
            self.spare = Some(worker);
            Ok(Runtime { library, offered })
        };
        self.runtime
            .get_or_insert_with(look)
            .as_ref()
            .map_err(|error| anyhow!("{error:#}"))
    }

    /// The rungs to try, in order.
    pub(crate) fn ladder(&mut self) -> Vec<Rung> {
        if !self.options.ladder.is_empty() {
            return self.options.ladder.clone();
        }
        let suits_gpus = self.model.suits_gpus;
        let mut rungs = match self.runtime() {
            Ok(runtime) if suits_gpus => hardware::route(
                &hardware::gpus(),
                &runtime.offered,
                assets::own_webgpu_plugin().is_some(),
            ),
            _ => Vec::new(),
        };
        rungs.push(Rung::Cpu);
        rungs.extend((!self.options.is_primary_only).then_some(Rung::Rten));
        rungs
    }

    /// How many frames run at once, and the threads of each. Threads that share a frame wait
    /// for each other after every node, and for any one that decoding has pushed aside.
    pub(crate) fn lanes_and_threads(&self, rung: Rung) -> (usize, usize) {
        let threads = self.threads;
        let is_long = self.options.expected_frames >= Some(LONG_INPUT);
        let pays = is_long && self.model.fits_twice && threads.is_multiple_of(2);
        let lanes = match self.options.lanes {
            _ if rung.is_gpu() => 1,
            Some(lanes) => lanes.get(),
            None => 1 + usize::from(pays),
        };
        (lanes, (threads / lanes).max(1))
    }

    pub(crate) fn start(&mut self, rung: Rung, is_traced: bool) -> Result<Worker> {
        let (mut library, mut plugin, mut spare) = (None, None, None);
        if rung != Rung::Rten {
            let runtime = self.runtime()?;
            if rung.is_gpu() && !runtime.offered.contains(&rung) {
                let (provider, library) = (rung.provider(), runtime.library.display());
                ensure!(
                    rung == Rung::Webgpu,
                    "the {provider} provider is not built into {library}"
                );
                plugin = Some(assets::webgpu_plugin()?);
            }
            library = Some(runtime.library.clone());
            spare = self.spare.take();
        }
        let mut worker = match spare {
            Some(worker) => worker,
            None => Worker::spawn(&self.options.worker, is_traced)?,
        };
        let (lanes, threads) = self.lanes_and_threads(rung);
        let setup = Setup {
            rung,
            graph: self.model.graph_for(rung).to_owned(),
            output: self.model.output.clone(),
            threads,
            // A trace is of one run at a time.
            lanes: if is_traced { 1 } else { lanes },
            runtime: library,
            plugin,
            is_traced,
        };
        worker.ask::<()>(&Request::Load(setup), self.options.load_limit())?;
        Ok(worker)
    }
}
