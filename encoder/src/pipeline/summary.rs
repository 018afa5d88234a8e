//! What a pass through the pipeline did, and where its time went.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::Latency;

/// The first three run on one thread, beside the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Stage {
    Decode,
    Resize,
    Normalise,
    /// The model has room for another frame, and none is ready.
    Wait,
    /// To and from the worker, and any switch of rung.
    Transfer,
    Inference,
    Write,
}

impl Stage {
    pub fn name(self) -> &'static str {
        [
            "decode",
            "resize",
            "normalise",
            "wait",
            "transfer",
            "inference",
            "write",
        ][self as usize]
    }

    pub(crate) fn is_feeding(self) -> bool {
        self < Self::Wait
    }
}

/// A stretch of time in one stage.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub stage: Stage,
    pub start: Instant,
    pub duration: Duration,
}

impl Span {
    pub(super) fn until_now(stage: Stage, start: Instant) -> Self {
        Self {
            stage,
            start,
            duration: start.elapsed(),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct InputSummary {
    pub file: String,
    pub frames: usize,
    /// The rate at which a video was sampled.
    pub fps: Option<f64>,
    pub first_row: usize,
    pub rows: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub frames: usize,
    pub inputs: Vec<InputSummary>,
    /// The shape of an embedding before it is flattened to a row.
    pub embedding_shape: Vec<usize>,
    /// For each run of the model, in order. A run is a frame, or one tile of a clip.
    pub latencies_ms: Vec<f32>,
    pub stages: BTreeMap<Stage, Duration>,
    /// From the first read to the last row. Loading is not in it.
    pub elapsed: Duration,
    /// Of `elapsed`, the part that went to videos.
    pub(super) video_elapsed: Duration,
}

impl Summary {
    pub fn frames_per_second(&self) -> f64 {
        self.frames as f64 / self.elapsed.as_secs_f64()
    }

    pub fn latency(&self) -> Option<Latency> {
        Latency::of(&self.latencies_ms)
    }

    /// Seconds of video encoded in a second. From 1 up, it keeps up with real time.
    pub fn times_real_time(&self) -> Option<f64> {
        let seconds = self
            .inputs
            .iter()
            .filter_map(|input| Some(input.frames as f64 / input.fps?));
        Some(seconds.reduce(|a, b| a + b)? / self.video_elapsed.as_secs_f64())
    }

    /// The videos' rate, if they share one.
    pub(crate) fn fps(&self) -> Option<f64> {
        let mut rates = self.inputs.iter().filter_map(|input| input.fps);
        rates
            .next()
            .filter(|&first| rates.all(|rate| rate == first))
    }
}
