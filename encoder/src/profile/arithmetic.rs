//! How much of the cores' arithmetic a run uses.

use std::hint::black_box;
use std::time::Instant;

use multiversion::multiversion;
use multiversion::target::{match_target, target_cfg_f};
use serde::Serialize;

/// In billions of operations a second on one core. A multiplication and an addition are two.
#[derive(Serialize)]
pub(crate) struct Arithmetic {
    /// The model's matrix products over the whole time of the median run.
    pub reached_gflops: f64,
    /// For floats, so int8 can pass it. It is absent where it can't be measured.
    pub peak_gflops: Option<f64>,
    pub share_of_peak: Option<f64>,
}

impl Arithmetic {
    pub(super) fn measure(operations: u64, run_ms: f64, [lanes, threads]: [usize; 2]) -> Self {
        let cores = (lanes * threads).min(num_cpus::get());
        let reached_gflops = operations as f64 * lanes as f64 / run_ms / 1e6 / cores as f64;
        // Unoptimised, the loop would measure the compiler.
        let tries = if cfg!(debug_assertions) { 0 } else { 20 };
        let peak_gflops = (0..tries).filter_map(|_| peak_gflops()).reduce(f64::max);
        Self {
            reached_gflops,
            peak_gflops,
            share_of_peak: peak_gflops.map(|peak| reached_gflops / peak),
        }
    }

    pub(crate) fn sentence(&self) -> String {
        let reached = format!("{:.0} GFLOPS a core", self.reached_gflops);
        match self.peak_gflops.zip(self.share_of_peak) {
            Some((peak, share)) => format!(
                "{reached}, which is {:.0}% of its peak of {peak:.0} in floats",
                share * 100.0
            ),
            None => format!(
                "{reached}; its peak is measured only by a release build on a core with fused multiply-add"
            ),
        }
    }
}

/// Twelve vectors of sums stay in registers, and keep each unit busy while one waits for its result.
#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
fn peak_gflops() -> Option<f64> {
    const LANES: usize = match_target! {
        "x86_64+avx512f" => 16,
        "x86_64+avx2" => 8,
        _ => 4,
    };
    const SUMS: usize = 12 * LANES;
    const ROUNDS: usize = 1_000_000;
    if !target_cfg_f!(target_feature = "fma") && !cfg!(target_arch = "aarch64") {
        return None;
    }
    let (mut sums, [factor, addend]) = black_box(([1.0f32; SUMS], [0.5f32, 1.0]));
    let start = Instant::now();
    for _ in 0..ROUNDS {
        for sum in &mut sums {
            *sum = sum.mul_add(factor, addend);
        }
    }
    black_box(sums);
    Some((2 * SUMS * ROUNDS) as f64 / start.elapsed().as_secs_f64() / 1e9)
}
