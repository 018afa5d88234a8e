//! The encoder's benchmarks. Each tells benchtrail which engine really ran.

use std::io::Write;
use std::num::NonZeroUsize;
use std::time::Instant;

use divan::Bencher;
use divan::counter::ItemsCount;
use encoder::{Encoder, Frame, Options, PathChoice};
use image::{Rgb, RgbImage};
use serde_json::{Value, json};

const SIDES: [usize; 2] = [112, 224];

fn main() {
    divan::main();
}

#[divan::bench_group(sample_count = 10)]
mod primary {
    use super::*;

    #[divan::bench(args = SIDES)]
    fn frame(bencher: Bencher, side: usize) {
        time_frame(bencher, &format!("primary::frame::{side}"), options(PathChoice::Primary, side));
    }

    #[divan::bench]
    fn load(bencher: Bencher) {
        time_load(bencher, "primary::load", options(PathChoice::Primary, 224));
    }
}

#[divan::bench_group(sample_count = 10)]
mod fallback {
    use super::*;

    #[divan::bench(args = SIDES)]
    fn frame(bencher: Bencher, side: usize) {
        time_frame(bencher, &format!("fallback::frame::{side}"), options(PathChoice::Fallback, side));
    }

    #[divan::bench]
    fn load(bencher: Bencher) {
        time_load(bencher, "fallback::load", options(PathChoice::Fallback, 224));
    }
}

/// A 1080p picture to a frame. Both paths share this step, and it uses neither engine.
#[divan::bench]
fn preprocess(bencher: Bencher) {
    report("preprocess", json!({ "facts": { "engine": "none" } }));
    let picture = picture();
    bencher.counter(ItemsCount::new(1u8)).bench(|| Frame::new(&picture, 224).unwrap());
}

/// One thread, so that a result doesn't depend on how many cores a runner has.
fn options(path: PathChoice, side: usize) -> Options {
    Options { path, side, threads: Some(NonZeroUsize::MIN) }
}

fn picture() -> RgbImage {
    RgbImage::from_fn(1920, 1080, |x, y| Rgb([(x / 8) as u8, (y / 5) as u8, (x ^ y) as u8]))
}

fn time_frame(bencher: Bencher, benchmark: &str, options: Options) {
    let Some(mut encoder) = available(benchmark, options) else { return };
    let frame = Frame::new(&picture(), options.side).unwrap();
    let mut latencies = Vec::new();
    bencher.counter(ItemsCount::new(1u8)).bench_local(|| {
        let start = Instant::now();
        let embedding = encoder.encode(&frame).unwrap();
        latencies.push(start.elapsed().as_nanos() as u64);
        embedding
    });
    // The first frame is cold: it sizes the engine's buffers.
    if let [_, warm @ ..] = &latencies[..]
        && !warm.is_empty()
    {
        report(benchmark, json!({ "metric": "latency", "unit": "ns", "samples": warm }));
    }
}

fn time_load(bencher: Bencher, benchmark: &str, options: Options) {
    if available(benchmark, options).is_some() {
        bencher.bench_local(|| Encoder::load(options).unwrap());
    }
}

/// Loads a forced path and reports what runs it, or reports why it can't run.
fn available(benchmark: &str, options: Options) -> Option<Encoder> {
    match Encoder::load(options) {
        Ok(encoder) => {
            let route = encoder.route();
            report(benchmark, json!({ "facts": { "engine": route.engine, "provider": route.provider } }));
            Some(encoder)
        }
        Err(error) => {
            eprintln!("{benchmark} is unavailable: {error:#}");
            report(benchmark, json!({ "unavailable": format!("{error:#}") }));
            None
        }
    }
}

fn report(benchmark: &str, mut line: Value) {
    let Some(path) = std::env::var_os("BENCHTRAIL_METRICS") else { return };
    line["benchmark"] = benchmark.into();
    let mut file = fs_err::OpenOptions::new().create(true).append(true).open(path).unwrap();
    file.write_all(format!("{line}\n").as_bytes()).unwrap();
}
