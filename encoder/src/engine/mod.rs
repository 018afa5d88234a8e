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
    pub threads: usize,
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

pub(crate) trait Engine {
    fn run(&mut self, input: &Tensor) -> Result<Tensor>;

    /// The nodes of each run so far, unless the engine prints them.
    fn end_trace(&mut self) -> Result<Option<Vec<Vec<NodeRun>>>>;
}

pub(crate) fn load(setup: &Setup) -> Result<Box<dyn Engine>> {
    Ok(match setup.rung {
        Rung::Rten => Box::new(rten::Rten::load(setup)?),
        _ => Box::new(onnxruntime::OnnxRuntime::load(setup)?),
    })
}
