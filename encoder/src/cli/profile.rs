//! `encoder profile`.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::choices::Choices;
use super::output::Output;
use super::terminal::{Progress, table, warn};
use crate::profile::cells::{self, megabytes};
use crate::profile::{self, Profile};
use crate::{Input, Sampling};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A picture or a video. A short one is repeated
    input: PathBuf,
    /// How many frames to time
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    frames: u32,
    /// The rate at which to sample video [default: the model's own]
    #[arg(long, value_name = "RATE")]
    fps: Option<Sampling>,
    /// Save a trace that opens in Perfetto
    #[arg(long, value_name = "FILE.json")]
    trace: Option<PathBuf>,
    /// Save the profile as one page, which needs no network
    #[arg(long, value_name = "FILE.html")]
    html: Option<PathBuf>,
    /// Print the profile as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    choices: Choices,
}

pub(super) fn run(arguments: &Arguments) -> Result<()> {
    let begin = |path: &Option<PathBuf>| {
        let read = arguments.choices.files().chain([arguments.input.clone()]);
        path.as_deref()
            .map(|path| Output::begin(path, read))
            .transpose()
    };
    let (trace, html) = (begin(&arguments.trace)?, begin(&arguments.html)?);
    ensure!(
        html.as_ref()
            .zip(trace.as_ref())
            .is_none_or(|(html, trace)| !html.is_same_file(trace)),
        "--html and --trace name one file"
    );
    let input = Input::open(&arguments.input)?;
    let model = arguments.choices.model()?;
    let (frames, sampling) = (
        arguments.frames as usize,
        arguments.fps.unwrap_or(model.native_rate),
    );

    let progress = Progress::new(Some(frames));
    let options = arguments.choices.options(progress.warner())?;
    let (profile, encoder) =
        profile::measure(&model, options, (&input, sampling), frames, |done| {
            progress.set(done)
        })?;
    drop(progress);
    let (rung, (lanes, _)) = (encoder.rung(), encoder.lanes_and_threads());
    if rung.is_gpu() {
        warn(
            "a GPU runs its nodes later than it is asked to, so their times may be \
             only those of asking",
        );
    }
    if let Some(trace) = trace {
        trace.save_json(&profile::trace(&profile.spans, &profile.inference, lanes))?;
    }
    let mut title = format!(
        "{} on the {} path ({rung}), {} frames",
        model.name,
        rung.path(),
        profile.frames
    );
    if lanes > 1 {
        write!(title, ", {lanes} at once")?;
    }
    if let Some(html) = html {
        html.save_text(&profile::page(&title, &profile))?;
    }
    if arguments.json {
        return super::print(super::with_route(serde_json::to_value(&profile)?, &encoder));
    }
    super::print(title + "\n")?;
    super::print(speed(&profile)?)?;
    super::print(tables(&profile))?;
    super::print(format!("\nBottleneck: {}.", profile.bottleneck))
}

fn speed(profile: &Profile) -> Result<String> {
    let (mut text, warm) = (String::new(), profile.latency_ms);
    writeln!(
        text,
        "Cold    {:.0} ms to load, and {:.1} ms for the first run",
        profile.load_ms, profile.cold_ms
    )?;
    write!(
        text,
        "Warm    p50 {:.1} ms, p95 {:.1}, p99 {:.1}, maximum {:.1}",
        warm.p50, warm.p95, warm.p99, warm.max
    )?;
    writeln!(
        text,
        "; variance {:.1} ms² over {} runs",
        warm.variance, profile.warm_runs
    )?;
    let pace = profile
        .times_real_time
        .map(|factor| format!(": {}", super::real_time(factor)))
        .unwrap_or_default();
    writeln!(
        text,
        "Speed   {:.1} frames a second{pace}",
        profile.frames_per_second
    )?;
    writeln!(
        text,
        "CPU     {}",
        profile
            .cpu_ms_per_frame
            .map_or("n/a".into(), |ms| format!("{ms:.1} ms a frame"))
    )?;
    if let Some(arithmetic) = &profile.arithmetic {
        writeln!(text, "Work    {}", arithmetic.sentence())?;
    }
    writeln!(
        text,
        "Memory  {} at the peak\n",
        megabytes(profile.peak_memory_bytes)
    )?;
    let fullest = profile
        .histogram_ms
        .iter()
        .map(|bin| bin.count)
        .max()
        .unwrap_or(1);
    for bin in &profile.histogram_ms {
        let bar = "█".repeat((40 * bin.count).div_ceil(fullest));
        writeln!(
            text,
            "{:8.1} to {:6.1} ms {:4} {bar}",
            bin.from, bin.to, bin.count
        )?;
    }
    Ok(text)
}

fn tables(profile: &Profile) -> String {
    let stages = profile.stages.iter().map(|time| {
        let thread = if time.stage.is_feeding() {
            "decoding"
        } else {
            "encoding"
        };
        vec![
            time.name.into(),
            format!("{:.2}", time.ms_per_frame),
            thread.into(),
        ]
    });
    let inference = &profile.inference;
    [
        table(&["Stage", "ms a frame", "Thread"], stages),
        table(
            &["Kind", "ms a run", "Share"],
            inference.kinds.iter().map(cells::of_time),
        ),
        table(
            &["Slowest operators", "ms a run", "Share"],
            inference.operators.iter().take(6).map(cells::of_time),
        ),
        table(
            &cells::LAYER_HEADINGS,
            inference.layers.iter().map(cells::of_layer),
        ),
    ]
    .join("\n\n")
}
