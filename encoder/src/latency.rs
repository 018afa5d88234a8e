//! The distribution of the times that frames took.

use std::time::Duration;

use serde::Serialize;

/// In milliseconds. A percentile is the nearest rank, so it is a time that was really
/// seen.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Latency {
    pub min: f64,
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
    pub max: f64,
    pub mean: f64,
    /// The sample variance, in ms².
    pub variance: f64,
}

impl Latency {
    pub(crate) fn of(samples: &[f32]) -> Option<Self> {
        let mut sorted: Vec<_> = samples.iter().map(|&sample| f64::from(sample)).collect();
        sorted.sort_by(f64::total_cmp);
        let (count, min) = (sorted.len(), *sorted.first()?);
        let [p50, p95, p99, max] =
            [50, 95, 99, 100].map(|percent| sorted[(count * percent).div_ceil(100) - 1]);
        let mean = sorted.iter().sum::<f64>() / count as f64;
        let squares: f64 = sorted.iter().map(|sample| (sample - mean).powi(2)).sum();
        Some(Self {
            min,
            p50,
            p95,
            p99,
            max,
            mean,
            variance: squares / (count - 1).max(1) as f64,
        })
    }

    /// Bins of equal ratio, so that one slow frame doesn't squeeze the rest into one bin.
    pub(crate) fn histogram(&self, samples: &[f32]) -> Vec<Bin> {
        let count = if self.max > self.min {
            samples.len().isqrt().clamp(2, 12)
        } else {
            1
        };
        let span = (self.max / self.min).ln();
        let edge = |index: usize| self.min * (span * index as f64 / count as f64).exp();
        let mut bins: Vec<_> = (0..count)
            .map(|at| Bin {
                from: edge(at),
                to: edge(at + 1),
                count: 0,
            })
            .collect();
        for &sample in samples {
            bins[(((f64::from(sample) / self.min).ln() / span * count as f64) as usize)
                .min(count - 1)]
            .count += 1;
        }
        bins
    }
}

#[derive(Serialize)]
pub(crate) struct Bin {
    pub from: f64,
    pub to: f64,
    pub count: usize,
}

pub(crate) fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_nearest_ranks() {
        let samples: Vec<_> = (1..=200).rev().map(|sample| sample as f32).collect();
        let latency = Latency::of(&samples).unwrap();
        assert_eq!(
            [latency.p50, latency.p95, latency.p99, latency.max],
            [100.0, 190.0, 198.0, 200.0]
        );
        assert_eq!((latency.mean, latency.variance), (100.5, 3350.0));
        assert!(Latency::of(&[]).is_none());
    }

    #[test]
    fn the_histogram_holds_every_sample() {
        let counts = |samples: &[f32]| -> Vec<_> {
            Latency::of(samples)
                .unwrap()
                .histogram(samples)
                .iter()
                .map(|bin| bin.count)
                .collect()
        };
        assert_eq!(
            counts(&[1.0, 2.0, 3.0, 9.0, 11.0, 50.0, 99.0, 101.0, 1000.0]),
            [4, 3, 2]
        );
        assert_eq!(counts(&[5.0; 4]), [4]);
    }
}
