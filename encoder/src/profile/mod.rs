//! Measures how fast the encoder is on one input, and where its time and memory go.

mod arithmetic;
mod breakdown;
pub(crate) mod cells;
mod labels;
mod memory;
mod page;
mod trace;

use std::ops::ControlFlow;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use self::arithmetic::Arithmetic;
pub use self::breakdown::{Breakdown, Part};
use self::memory::{MemorySample, MemoryWatch};
pub(crate) use self::page::page;
pub(crate) use self::trace::trace;
use crate::latency::{Bin, milliseconds};
use crate::{Encoder, Event, Input, Latency, Model, Options, Sampling, Span, Stage, stream};

/// Enough for a median.
const TRACED_RUNS: usize = 5;

/// Times are for one run of the model, or for one frame where the name says so.
#[derive(Serialize)]
pub(crate) struct Profile {
    pub frames: usize,
    pub load_ms: f64,
    /// The first run after loading.
    pub cold_ms: f64,
    pub warm_runs: usize,
    /// Of the warm runs.
    pub latency_ms: Latency,
    pub histogram_ms: Vec<Bin>,
    pub frames_per_second: f64,
    pub times_real_time: Option<f64>,
    pub cpu_ms_per_frame: Option<f64>,
    pub peak_memory_bytes: Option<u64>,
    pub memory: Vec<MemorySample>,
    /// Only for DINOv2 on the CPU.
    pub arithmetic: Option<Arithmetic>,
    pub stages: Vec<StageTime>,
    pub inference: Breakdown,
    pub bottleneck: String,
    #[serde(skip)]
    pub spans: Vec<Span>,
}

#[derive(Serialize)]
pub(crate) struct StageTime {
    pub name: &'static str,
    pub ms_per_frame: f64,
    #[serde(skip)]
    pub stage: Stage,
}

/// Encodes about `frames` frames, going round again on a short input.
pub(crate) fn measure(
    model: &Model,
    mut options: Options,
    (input, sampling): (&Input, Sampling),
    frames: usize,
    progress: impl Fn(usize),
) -> Result<(Profile, Encoder)> {
    let first = model.prepare(
        &input
            .frames(sampling)?
            .next()
            .context("the input holds no frames")??,
    )?;
    // A picture is profiled for its latency, and a video as `encode` would run it.
    options.expected_frames = input.estimated_frames(sampling);
    let (watch, start) = (MemoryWatch::start(), Instant::now());
    let mut encoder = Encoder::load(model, options)?;
    let load_ms = milliseconds(start.elapsed());
    let start = Instant::now();
    encoder.encode(&first)?;
    let cold_ms = milliseconds(start.elapsed());

    let (rung, before, mut spans) = (encoder.rung(), encoder.usage(), Vec::new());
    let summary = stream(
        &mut encoder,
        &vec![input.clone(); frames],
        sampling,
        |event| {
            match event {
                Event::Span(span) => spans.push(span),
                Event::Progress(done) if done >= frames => return Ok(ControlFlow::Break(())),
                Event::Progress(done) => progress(done),
                Event::Row(_) => {}
            }
            Ok(ControlFlow::Continue(()))
        },
    )?;
    ensure!(
        encoder.rung() == rung,
        "{rung} failed part of the way, and a profile of two rungs would describe neither"
    );
    let (usage, memory) = (encoder.usage(), watch.finish());
    let (lanes, threads) = encoder.lanes_and_threads();

    let per_frame = |time| milliseconds(time) / summary.frames as f64;
    let stage = |(&stage, &time): (&Stage, _)| StageTime {
        name: stage.name(),
        ms_per_frame: per_frame(time),
        stage,
    };
    let stages: Vec<_> = summary.stages.iter().map(stage).collect();
    let latency_ms = summary.latency().context("nothing was encoded")?;
    let inference = Breakdown::measure(&mut encoder, &first, TRACED_RUNS)?;
    let operations = model.operations.filter(|_| !rung.is_gpu());
    let arithmetic =
        operations.map(|count| Arithmetic::measure(count, latency_ms.p50, [lanes, threads]));
    let profile = Profile {
        frames: summary.frames,
        load_ms,
        cold_ms,
        warm_runs: summary.latencies_ms.len(),
        latency_ms,
        histogram_ms: latency_ms.histogram(&summary.latencies_ms),
        frames_per_second: summary.frames_per_second(),
        times_real_time: summary.times_real_time(),
        cpu_ms_per_frame: usage.cpu_since(before).map(per_frame),
        peak_memory_bytes: usage.peak_bytes,
        memory,
        arithmetic,
        bottleneck: bottleneck(&stages, &inference.kinds, lanes),
        stages,
        inference,
        spans,
    };
    Ok((profile, encoder))
}

/// The two halves of the pipeline overlap, so the slower one sets the pace.
fn bottleneck(stages: &[StageTime], kinds: &[Part], lanes: usize) -> String {
    let half = |is_feeding| {
        stages
            .iter()
            .filter(move |time| time.stage.is_feeding() == is_feeding && time.stage != Stage::Wait)
    };
    let total = |is_feeding| half(is_feeding).map(|time| time.ms_per_frame).sum::<f64>();
    let slowest = half(total(true) > total(false) / lanes as f64)
        .max_by(|a, b| a.ms_per_frame.total_cmp(&b.ms_per_frame));
    match (slowest, kinds.first()) {
        (Some(time), Some(kind)) if time.stage == Stage::Inference => {
            format!(
                "inference, of which {} takes {:.0}%",
                kind.name,
                kind.share * 100.0
            )
        }
        (Some(time), _) => format!("{}, at {:.1} ms a frame", time.name, time.ms_per_frame),
        (None, _) => "unknown".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bottleneck_is_in_the_slower_half() {
        let named = |inference, lanes| {
            let times = [
                (Stage::Decode, 30.0),
                (Stage::Resize, 25.0),
                (Stage::Wait, 99.0),
                (Stage::Inference, inference),
            ];
            let stages = times.map(|(stage, ms_per_frame)| StageTime {
                name: stage.name(),
                ms_per_frame,
                stage,
            });
            bottleneck(
                &stages,
                &[Part {
                    name: "MLP".into(),
                    share: 0.55,
                    ..Part::default()
                }],
                lanes,
            )
        };
        assert_eq!(named(60.0, 1), "inference, of which MLP takes 55%");
        assert_eq!(named(50.0, 1), "decode, at 30.0 ms a frame");
        assert_eq!(named(60.0, 2), named(50.0, 1));
    }
}
