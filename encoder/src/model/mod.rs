//! A graph on disk, and how to feed it: DINOv2-small, or the user's own.

mod dinov2;
mod proto;
mod settings;
mod signature;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use image::RgbImage;
use prost::Message;

use self::dinov2::Dialect;
use self::settings::Settings;
use crate::assets::GraphFile;
use crate::preprocess::{Framing, Layout};
use crate::{Rung, Sampling, Tensor};

/// The arithmetic of DINOv2's matrix products.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Precision {
    #[default]
    Fp32,
    /// Faster on a CPU with int8 dot products, and a little less exact
    Int8,
}

/// An ONNX model that takes pictures or clips.
#[derive(Clone, Debug)]
pub struct Model {
    pub name: String,
    /// The rate at which video is sampled by default.
    pub native_rate: Sampling,
    graph: GraphFile,
    /// The same network, as ONNX Runtime's CPU provider loads it sooner.
    cpu_graph: Option<GraphFile>,
    pub(crate) output: String,
    pub(crate) framing: Framing,
    /// The most latent frames to leave off a video's padded last clip.
    drop_last: usize,
    pub(crate) suits_gpus: bool,
    /// It is known that a second copy in memory does no harm.
    pub(crate) fits_twice: bool,
    /// The multiplications and additions in the matrix products of one run, if they are known.
    pub(crate) operations: Option<u64>,
}

impl Model {
    /// DINOv2-small for frames of `side` by `side` pixels. Its weights are downloaded
    /// on first use.
    pub fn dinov2(side: usize, precision: Precision) -> Result<Self> {
        let settings = Settings::default();
        let graph = dinov2::graph_file(side, precision, Dialect::MatMul)?;
        // Without it, as in a read-only cache, loading is only slower.
        let cpu_graph = (precision == Precision::Fp32)
            .then(|| dinov2::graph_file(side, precision, Dialect::Gemm).ok());
        let (short_edge, mean, deviation) = (Some(side * 256 / 224), settings.mean, settings.std);
        Ok(Self {
            name: "dinov2-small".into(),
            native_rate: settings.rate()?,
            graph,
            cpu_graph: cpu_graph.flatten(),
            output: dinov2::OUTPUT.into(),
            framing: Framing {
                layout: Layout::Nchw,
                size: [side; 2],
                frames: 1,
                short_edge,
                mean,
                deviation,
                tiling: None,
            },
            drop_last: 0,
            suits_gpus: precision == Precision::Fp32,
            fits_twice: side <= 448,
            operations: Some(dinov2::operations(side)),
        })
    }

    /// A model of the user's. `model.toml` beside `model.onnx` holds its settings.
    pub fn open(path: &Path) -> Result<Self> {
        let beside = Self::settings_file(path);
        let settings = if beside.exists() {
            Settings::read(&beside)
        } else {
            Ok(Settings::default())
        };
        let settings = settings.with_context(|| format!("cannot use {}", beside.display()))?;
        let (framing, output) = read_graph(path)
            .and_then(|graph| signature::read(&graph, &settings))
            .with_context(|| {
                format!(
                    "cannot use the model {} (with settings in {})",
                    path.display(),
                    beside.display()
                )
            })?;
        Ok(Self {
            name: path
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            native_rate: settings.rate()?,
            graph: GraphFile::outside_cache(std::path::absolute(path)?),
            cpu_graph: None,
            output,
            framing,
            drop_last: settings.drop_last,
            suits_gpus: true,
            fits_twice: false,
            operations: None,
        })
    }

    /// How many of a clip's `latents` to keep, where its first `frames` are real and
    /// the rest repeat. The first latent stands for the first frame, and the others
    /// share the rest evenly.
    pub(crate) fn kept(&self, latents: usize, frames: usize) -> usize {
        let real = 1
            + ((frames - 1) * latents.saturating_sub(1)).div_ceil((self.framing.frames - 1).max(1));
        real.max(latents.saturating_sub(self.drop_last))
    }

    pub(crate) fn graph_for(&self, rung: Rung) -> &Path {
        let own = self.cpu_graph.as_ref().filter(|_| rung == Rung::Cpu);
        &own.unwrap_or(&self.graph).path
    }

    pub(crate) fn settings_file(model: &Path) -> PathBuf {
        model.with_extension("toml")
    }

    /// The model's input for a picture. A clip model gets it in every frame, and a
    /// tiled one its first tile.
    pub fn prepare(&self, picture: &RgbImage) -> Result<Tensor> {
        Ok(self
            .framing
            .tensor(&[self.framing.canvas(picture)?], [0, 0]))
    }

    /// Each node's name, and the bytes of the stored tensors that it is the first to
    /// read.
    pub(crate) fn weights(&self) -> Result<Vec<(String, u64)>> {
        let graph = read_graph(&self.graph.path)?;
        let mut unread: HashMap<_, _> = graph
            .initializer
            .iter()
            .map(|tensor| (&tensor.name, tensor.bytes()))
            .collect();
        let read = |node: &proto::Node| {
            (
                node.name.clone(),
                node.input
                    .iter()
                    .filter_map(|name| unread.remove(name))
                    .sum(),
            )
        };
        Ok(graph.node.iter().map(read).collect())
    }
}

fn read_graph(path: &Path) -> Result<proto::Graph> {
    let file = std::fs::metadata(path)?;
    ensure!(file.is_file(), "it is not a regular file");
    ensure!(
        file.len() < 1 << 31,
        "it is over ONNX's limit of 2 GB; keep its weights as external data"
    );
    let model = proto::Model::decode(prost::bytes::Bytes::from(std::fs::read(path)?));
    model
        .ok()
        .and_then(|model| model.graph)
        .context("it is cut short, damaged, or not ONNX")
}
