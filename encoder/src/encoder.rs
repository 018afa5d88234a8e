//! Chooses an engine, and encodes frames with it.

use std::num::NonZeroUsize;

use anyhow::{Context, Result, ensure};

use crate::engine::{Engine, OnnxRuntime, Route, Rten};
use crate::{Frame, model};

/// Which engine to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum PathChoice {
    /// The primary path, or the fallback where that can't load
    #[default]
    Auto,
    /// ONNX Runtime, or an error
    Primary,
    /// rten, which needs no native library
    Fallback,
}

/// How to load the model.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub path: PathChoice,
    /// The side of a frame in pixels, a multiple of 14.
    pub side: usize,
    /// `None` leaves the number to the engine.
    pub threads: Option<NonZeroUsize>,
}

impl Default for Options {
    fn default() -> Self {
        Self { path: PathChoice::Auto, side: 224, threads: None }
    }
}

/// A route that was given up, and why.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Fallback {
    pub from: String,
    pub reason: String,
}

/// A loaded model.
pub struct Encoder {
    engine: Box<dyn Engine>,
    side: usize,
    fallbacks: Vec<Fallback>,
}

impl Encoder {
    /// Loads the model, and on first use downloads what it needs.
    ///
    /// The primary path sets `ORT_DISABLE_TELEMETRY=1` in this process. A program whose
    /// other threads read the environment from C must set that itself, at its start.
    pub fn load(options: Options) -> Result<Self> {
        let graph = model::graph_file(options.side)?;
        let primary = || OnnxRuntime::load(&graph, options.threads);
        let fallback = || Rten::load(&graph, options.threads).context("the fallback path cannot load");
        let mut fallbacks = Vec::new();
        let engine: Box<dyn Engine> = match options.path {
            PathChoice::Primary => Box::new(primary().context("the primary path cannot load")?),
            PathChoice::Fallback => Box::new(fallback()?),
            PathChoice::Auto => match primary() {
                Ok(engine) => Box::new(engine),
                Err(error) => {
                    let Route { engine, provider, .. } = OnnxRuntime::ROUTE;
                    let (from, reason) = (format!("{engine}/{provider}"), format!("{error:#}"));
                    fallbacks.push(Fallback { from, reason });
                    Box::new(fallback()?)
                }
            },
        };
        Ok(Self { engine, side: options.side, fallbacks })
    }

    /// What runs the model.
    pub fn route(&self) -> Route {
        self.engine.route()
    }

    /// The routes that were tried first and failed.
    pub fn fallbacks(&self) -> &[Fallback] {
        &self.fallbacks
    }

    /// The frame's embedding: the class token after the last norm.
    pub fn encode(&mut self, frame: &Frame) -> Result<Vec<f32>> {
        let (given, loaded) = (frame.side, self.side);
        ensure!(given == loaded, "the frame has a side of {given}, and the model was loaded for {loaded}");
        let embedding = self.engine.run(frame)?;
        let finite = embedding.iter().all(|value| value.is_finite());
        ensure!(finite, "{} returned values that are not finite", self.route().engine);
        Ok(embedding)
    }
}
