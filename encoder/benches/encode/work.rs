//! The work of each benchmark, and the metrics that it reports.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::Instant;

use anyhow::Result;
use divan::Bencher;
use divan::counter::ItemsCount;
use encoder::{Breakdown, Encoder, Input, Precision, Stage, Tensor, read_picture, stream};
use image::{Rgb, RgbImage};
use tempfile::NamedTempFile;

use crate::clip;
use crate::metrics::Metrics;
use crate::subject::{Choice, Subject};

const PICTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/pattern.png");

pub(crate) fn frame(bencher: Bencher, subject: &Subject) {
    let Some((model, mut encoder)) = subject.available() else {
        return;
    };
    let input = model
        .prepare(&read_picture(PICTURE.as_ref()).unwrap())
        .unwrap();
    let (mut latencies, mut output) = (Vec::new(), None);
    bencher.counter(ItemsCount::new(1u8)).bench_local(|| {
        let start = Instant::now();
        output = Some(encoder.encode(&input).unwrap());
        latencies.push(start.elapsed().as_secs_f64() * 1e9);
    });
    let (Some(output), [cold, warm @ ..]) = (output, &latencies[..]) else {
        return;
    };
    let metrics = &subject.metrics;
    metrics.value("cold latency", "ns", *cold);
    metrics.samples("latency", "ns", warm);
    if let Choice::Dinov2(side, precision) = subject.choice {
        agreement(metrics, &output, side, precision);
    }
    if metrics.are_wanted() && subject.choice == Choice::usual() {
        breakdown(
            metrics,
            &Breakdown::measure(&mut encoder, &input, 1).unwrap(),
        );
    }
}

/// Against PyTorch's embedding of the same picture.
fn agreement(metrics: &Metrics, output: &Tensor, side: usize, precision: Precision) {
    let mut all: BTreeMap<String, Vec<f32>> =
        serde_json::from_str(include_str!("../../tests/data/embeddings.json")).unwrap();
    let name = if side == 224 {
        "pattern.png".into()
    } else {
        format!("pattern.png at {side}")
    };
    let reference = Tensor {
        shape: output.shape.clone(),
        values: all.remove(&name).unwrap().into(),
    };
    if precision == Precision::Fp32 {
        let errors = output
            .values
            .iter()
            .zip(&*reference.values)
            .map(|(a, b)| f64::from((a - b).abs()));
        metrics.value("reference error", "", errors.fold(0.0, f64::max));
    } else {
        metrics.higher_is_better("reference cosine", "", output.cosine(&reference));
    }
}

fn breakdown(metrics: &Metrics, breakdown: &Breakdown) {
    for kind in &breakdown.kinds {
        metrics.value(&format!("time by kind/{}", kind.name), "ns", kind.ms * 1e6);
    }
    for layer in &breakdown.layers {
        metrics.value(
            &format!("time by layer/{}", layer.name),
            "ns",
            layer.ms * 1e6,
        );
        metrics.value(
            &format!("output by layer/{}", layer.name),
            "B",
            layer.output_bytes as f64,
        );
    }
}

pub(crate) fn load(bencher: Bencher, subject: &Subject) {
    if subject.available().is_some() {
        bencher.bench_local(|| subject.load().unwrap());
    }
}

/// From a 720p file at 60 fps to embeddings at the model's own rate.
pub(crate) fn video(bencher: Bencher, subject: &Subject) {
    let Some((model, mut encoder)) = subject.available() else {
        return;
    };
    let file = clip::y4m(5).unwrap();

    let (mut passes, before) = (Vec::new(), encoder.usage());
    bencher.bench_local(|| {
        let inputs = [Input::open(file.path()).unwrap()];
        passes.push(
            stream(&mut encoder, &inputs, model.native_rate, |_| {
                Ok(ControlFlow::Continue(()))
            })
            .unwrap(),
        );
    });
    let (Some(last), metrics) = (passes.last(), &subject.metrics) else {
        return;
    };
    metrics.higher_is_better("frame rate", "fps", last.frames_per_second());
    for (stage, time) in last
        .stages
        .iter()
        .filter(|(stage, _)| **stage != Stage::Wait)
    {
        metrics.value(
            &format!("time by stage/{}", stage.name()),
            "ns",
            time.as_secs_f64() * 1e9 / last.frames as f64,
        );
    }
    let (usage, frames) = (
        encoder.usage(),
        passes.iter().map(|pass| pass.frames).sum::<usize>(),
    );
    if let Some(cpu) = usage.cpu_since(before) {
        metrics.value("CPU time", "ns", cpu.as_secs_f64() * 1e9 / frames as f64);
    }
    if let Some(bytes) = usage.peak_bytes {
        metrics.value("peak memory", "B", bytes as f64);
    }
}

pub(crate) fn whole_file(bencher: Bencher, subject: &Subject, file: Result<NamedTempFile>) {
    let Some(file) = subject.metrics.unless_failed(file) else {
        return;
    };
    let Some((model, mut encoder)) = subject.available() else {
        return;
    };
    let inputs = [Input::open(file.path()).unwrap()];
    bencher.bench_local(|| {
        stream(&mut encoder, &inputs, model.native_rate, |_| {
            Ok(ControlFlow::Continue(()))
        })
        .unwrap()
    });
}

#[cfg(unix)]
pub(crate) fn failover(bencher: Bencher, subject: &Subject) {
    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;

    let Some((model, first)) = subject.metrics.unless_failed(subject.load()) else {
        return;
    };
    subject
        .metrics
        .facts(&[("from", &first.rung().to_string())]);
    let input = model
        .prepare(&read_picture(PICTURE.as_ref()).unwrap())
        .unwrap();
    let first = std::cell::Cell::new(Some(first));
    let loaded = || first.take().unwrap_or_else(|| subject.load().unwrap().1);
    bencher
        .with_inputs(loaded)
        .bench_local_refs(|encoder: &mut Encoder| {
            kill(
                Pid::from_raw(encoder.worker_id().unwrap() as i32),
                Signal::SIGKILL,
            )
            .unwrap();
            encoder.encode(&input).unwrap();
            assert_eq!(encoder.fallbacks().len(), 1);
        });
}

pub(crate) fn preprocess(bencher: Bencher, subject: &Subject) {
    let Some(model) = subject.metrics.unless_failed(subject.model()) else {
        return;
    };
    subject.metrics.facts(&[("engine", "none")]);
    let picture = RgbImage::from_fn(1920, 1080, |x, y| {
        Rgb([(x / 8) as u8, (y / 5) as u8, (x ^ y) as u8])
    });
    bencher
        .counter(ItemsCount::new(1u8))
        .bench(|| model.prepare(&picture).unwrap());
}
