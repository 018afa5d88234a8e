//! The engines that can run the graph.

mod onnxruntime;
mod rten;

use anyhow::Result;

pub(crate) use self::onnxruntime::OnnxRuntime;
pub(crate) use self::rten::Rten;
use crate::Frame;

/// What really runs a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    /// `primary` or `fallback`.
    pub path: &'static str,
    /// `onnxruntime` or `rten`.
    pub engine: &'static str,
    /// ONNX Runtime's execution provider, or `rten`.
    pub provider: &'static str,
}

pub(crate) trait Engine: Send {
    fn route(&self) -> Route;
    fn run(&mut self, frame: &Frame) -> Result<Vec<f32>>;
}
