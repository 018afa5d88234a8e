//! The encoder's benchmarks. `ENCODER_MODEL` names an ONNX file to time in place of
//! DINOv2.

mod clip;
mod metrics;
mod subject;
mod work;

use divan::Bencher;
use encoder::{Precision, Rung};

use self::subject::{Choice, Subject};

fn main() {
    divan::main();
}

/// The benchmarks that both paths have.
macro_rules! path {
    ($path:ident, $rung:expr) => {
        #[divan::bench_group(sample_count = 10)]
        mod $path {
            use super::*;

            fn subject(name: &str, choice: &Choice) -> Subject {
                Subject::new(&format!("{}::{name}", stringify!($path)), choice, &[$rung])
            }

            #[divan::bench(args = Choice::all())]
            fn frame(bencher: Bencher, choice: &Choice) {
                work::frame(bencher, &subject(&format!("frame::{choice}"), choice));
            }

            #[divan::bench]
            fn load(bencher: Bencher) {
                work::load(bencher, &subject("load", &Choice::usual()));
            }

            #[divan::bench(sample_count = 3)]
            fn video(bencher: Bencher) {
                work::video(bencher, &subject("video", &Choice::usual()));
            }
        }
    };
}

path!(primary, Rung::Cpu);
path!(fallback, Rung::Rten);

/// Its graph holds the rounded weights, so it is far larger than the other.
#[divan::bench(sample_count = 5)]
fn int8_load(bencher: Bencher) {
    let choice = Choice::Dinov2(224, Precision::Int8);
    work::load(bencher, &Subject::new("int8_load", &choice, &[Rung::Cpu]));
}

/// The whole pipeline on two threads.
#[divan::bench(sample_count = 5)]
fn throughput(bencher: Bencher) {
    let subject = Subject::new("throughput", &Choice::smallest(), &[Rung::Cpu]);
    work::whole_file(bencher, &subject.for_long_video(), clip::y4m(15));
}

/// All but inference. The graph is one `GlobalAveragePool` over 224 by 224 pixels.
#[divan::bench(args = ["y4m", "mp4"], sample_count = 5)]
fn decode(bencher: Bencher, format: &str) {
    let graph = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/encode/mean.onnx");
    let subject = Subject::new(
        &format!("decode::{format}"),
        &Choice::Own(graph.into()),
        &[Rung::Cpu],
    );
    let make = if format == "mp4" {
        clip::mp4
    } else {
        clip::y4m
    };
    work::whole_file(bencher, &subject, make(30));
}

/// From the death of the primary path's process to that frame's embedding from the
/// fallback.
#[cfg(unix)]
#[divan::bench(sample_count = 3)]
fn failover(bencher: Bencher) {
    work::failover(
        bencher,
        &Subject::new("failover", &Choice::smallest(), &[Rung::Cpu, Rung::Rten]),
    );
}

/// A 1080p picture to the model's input. Both paths share this step, and it uses
/// neither engine.
#[divan::bench]
fn preprocess(bencher: Bencher) {
    work::preprocess(bencher, &Subject::new("preprocess", &Choice::usual(), &[]));
}
