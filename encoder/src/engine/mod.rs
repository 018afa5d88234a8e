//! The engines that can run a graph. They run only inside a worker.

pub(crate) mod onnxruntime;
pub(crate) mod rten;

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::{Rung, Tensor};

/// All that an engine needs to load.
#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub rung: Rung,
    pub graph: PathBuf,
    pub output: String,
    /// Of each lane.
    pub threads: usize,
    /// How many frames can run at once.
    pub lanes: usize,
    /// ONNX Runtime's library. rten needs none.
    pub runtime: Option<PathBuf>,
    /// A library that adds the rung's provider to the runtime.
    pub plugin: Option<PathBuf>,
    /// Whether to record each node, which slows a run.
    pub is_traced: bool,
}

/// One node of the graph in one run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct NodeRun {
    pub name: String,
    pub operator: String,
    pub is_on_cpu: bool,
    /// Since the run's first node began.
    pub start_us: f64,
    pub duration_us: f64,
    pub output_bytes: u64,
    /// What the engine's allocator had lent out after the node, if the engine tells.
    pub in_use_bytes: Option<u64>,
}

pub(crate) trait Engine: Send {
    fn run(&mut self, input: &Tensor) -> Result<Tensor>;

    /// The nodes of each run so far, unless the engine prints them.
    fn end_trace(&mut self) -> Result<Option<Vec<Vec<NodeRun>>>>;
}

/// One for each lane.
pub(crate) fn load(setup: &Setup) -> Result<Vec<Box<dyn Engine>>> {
    fn boxed(all: Vec<impl Engine + 'static>) -> Vec<Box<dyn Engine>> {
        all.into_iter().map(|one| Box::new(one) as _).collect()
    }
    Ok(match setup.rung {
        Rung::Rten => boxed(rten::Rten::load(setup)?),
        _ => boxed(onnxruntime::OnnxRuntime::load(setup)?),
    })
}
