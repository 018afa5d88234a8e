//! The ways in which a model can run.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An engine with one provider. It displays as `onnxruntime/cpu`, or as `rten`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Rung {
    #[value(alias = "onnxruntime/cuda")]
    Cuda,
    #[value(alias = "onnxruntime/migraphx")]
    Migraphx,
    #[value(alias = "onnxruntime/webgpu")]
    Webgpu,
    #[value(alias = "onnxruntime/cpu")]
    Cpu,

    Rten,
}

impl Rung {
    /// `primary` or `fallback`.
    pub fn path(self) -> &'static str {
        if self == Self::Rten {
            "fallback"
        } else {
            "primary"
        }
    }

    /// `onnxruntime` or `rten`.
    pub fn engine(self) -> &'static str {
        if self == Self::Rten {
            "rten"
        } else {
            "onnxruntime"
        }
    }

    /// ONNX Runtime's execution provider, or `rten`.
    pub fn provider(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::Migraphx => "migraphx",
            Self::Webgpu => "webgpu",
            Self::Cpu => "cpu",
            Self::Rten => "rten",
        }
    }

    pub(crate) fn is_gpu(self) -> bool {
        !matches!(self, Self::Cpu | Self::Rten)
    }
}

impl fmt::Display for Rung {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Rten => formatter.pad("rten"),
            _ => formatter.pad(&format!("onnxruntime/{}", self.provider())),
        }
    }
}
