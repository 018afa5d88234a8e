//! The encoder's benchmarks. `ENCODER_MODEL` names an ONNX file to time in place of
//! DINOv2.

mod metrics;
mod subject;
mod work;

use divan::Bencher;
use encoder::Rung;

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
