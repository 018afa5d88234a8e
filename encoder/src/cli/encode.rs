//! `encoder encode`.

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;

use super::choices::Choices;
use super::output::Output;
use super::terminal::{Progress, warn};
use crate::{Encoder, Event, Input, Sampling, input, stream};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// PNG, JPEG, WebP or Y4M files, anything that ffmpeg reads, or folders
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The rate at which to sample video: 24, 29.97, 30000/1001 or source [default: the
    /// model's own, 24]
    #[arg(long, value_name = "RATE")]
    fps: Option<Sampling>,
    /// Save the embeddings as float32, one in each row
    #[arg(long, value_name = "FILE.npy")]
    out: Option<PathBuf>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    choices: Choices,
}

pub(super) fn run(arguments: &Arguments) -> Result<()> {
    // What can be refused is refused first, before any download or inference.
    let files = input::expand(&arguments.inputs, warn)?;
    let read = files.iter().cloned().chain(arguments.choices.files());
    let mut output = arguments
        .out
        .as_deref()
        .map(|path| Output::begin(path, read))
        .transpose()?;
    let inputs: Vec<_> = files
        .iter()
        .map(|file| Input::open(file))
        .collect::<Result<_>>()?;
    let model = arguments.choices.model()?;
    let sampling = arguments.fps.unwrap_or(model.native_rate);

    let lengths = inputs.iter().map(|input| input.estimated_frames(sampling));
    let progress = Progress::new(lengths.clone().sum());
    let mut options = arguments.choices.options(progress.warner())?;
    options.expected_frames = Some(lengths.flatten().sum());
    let mut encoder = Encoder::load(&model, options)?;
    let summary = stream(&mut encoder, &inputs, sampling, |event| {
        match (event, &mut output) {
            (Event::Row(row), Some(output)) => output.push(row)?,
            (Event::Progress(frames), _) => progress.set(frames),
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    })?;
    drop(progress);
    let (rows, width) = (
        summary.inputs.iter().map(|input| input.rows).sum(),
        summary.embedding_shape.iter().product(),
    );
    if let Some(output) = output {
        output.save_rows(rows, width)?;
    }

    let latency = summary.latency().context("nothing was encoded")?;
    if arguments.json {
        let fields = json!({
            "frames": summary.frames,
            "fps": summary.fps(),
            "rows": rows,
            "embedding_shape": summary.embedding_shape,
            "inputs": summary.inputs,
            "latency_ms": latency,
            "frames_per_second": summary.frames_per_second(),
            "times_real_time": summary.times_real_time(),
            "peak_memory_bytes": encoder.usage().peak_bytes,
        });
        return super::print(super::with_route(fields, &encoder));
    }
    let (frames, rung) = (summary.frames, encoder.rung());
    let plural = if frames == 1 { "" } else { "s" };
    let rate = summary
        .fps()
        .map(|fps| format!(", sampled at {} fps,", (fps * 1e3).round() / 1e3))
        .unwrap_or_default();
    super::print(format!(
        "Encoded {frames} frame{plural}{rate} on the {} path ({rung}).",
        rung.path()
    ))?;
    for switch in encoder.fallbacks() {
        let when = switch
            .frame
            .map_or("at load".into(), |frame| format!("at frame {frame}"));
        super::print(format!(
            "Switched from {} to {} {when}, which cost {:.0} ms.",
            switch.from, switch.to, switch.lost_ms
        ))?;
    }
    let pace = summary
        .times_real_time()
        .map(|factor| format!(": {}", super::real_time(factor)))
        .unwrap_or_default();
    super::print(format!(
        "Median latency {:.1} ms, {:.1} frames a second{pace}.",
        latency.p50,
        summary.frames_per_second()
    ))?;
    super::print(match &arguments.out {
        Some(path) => format!("Saved {rows}×{width} values to {}.", path.display()),
        None => "Add --out FILE.npy to save the embeddings.".to_owned(),
    })
}
