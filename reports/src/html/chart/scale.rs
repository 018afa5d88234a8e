//! Maps values to heights from 0 to 1. `assets/drawing.js` follows the same rules when
//! it zooms.

use super::Dot;

pub(super) struct Scale {
    low: f64,
    high: f64,
    pub is_logarithmic: bool,
}

impl Scale {
    pub(super) fn fit<'a>(dots: impl Iterator<Item = &'a Dot>, from_zero: bool) -> Self {
        // A wide interval may run off the chart, or it would flatten the trend.
        let ends = |dot: &Dot| {
            dot.interval.map(|end| {
                end.clamp(
                    dot.value - 0.3 * dot.value.abs(),
                    dot.value + 0.3 * dot.value.abs(),
                )
            })
        };
        let [low, high] = dots
            .map(ends)
            .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
            .unwrap_or_default();
        if from_zero && high > 0.0 {
            return Self {
                low: 0.0,
                high: high * 1.05,
                is_logarithmic: false,
            };
        }
        if low > 0.0 && high / low > 20.0 {
            return Self {
                low: (low / 1.6).ln(),
                high: high.ln() + 1.6_f64.ln(),
                is_logarithmic: true,
            };
        }
        // At least ±12% around the middle, so that noise doesn't look like a cliff.
        let middle = low.midpoint(high);
        let half = if low == 0.0 && high == 0.0 {
            1.0
        } else {
            ((high - middle) * 1.35).max(0.12 * middle.abs())
        };
        let floor = if low >= 0.0 { -0.08 * half } else { f64::MIN };
        Self {
            low: (middle - half).max(floor),
            high: middle + half,
            is_logarithmic: false,
        }
    }

    pub(super) fn between(low: f64, high: f64) -> Self {
        Self {
            low,
            high,
            is_logarithmic: false,
        }
    }

    pub(super) fn height(&self, value: f64) -> f64 {
        let value = if self.is_logarithmic {
            value.max(f64::MIN_POSITIVE).ln()
        } else {
            value
        };
        let height = (value - self.low) / (self.high - self.low);
        if height.is_nan() {
            0.5
        } else {
            height.clamp(0.0, 1.0)
        }
    }

    /// Round values to label.
    pub(super) fn ticks(&self) -> Vec<f64> {
        if self.is_logarithmic {
            let [low, high] = [self.low, self.high].map(|end| end / std::f64::consts::LN_10);
            let decades =
                (low.floor() as i32..=high.floor() as i32).step_by((high - low) as usize / 6 + 1);
            let factors = if high - low < 3.0 {
                &[1.0, 3.0][..]
            } else {
                &[1.0]
            };
            let ticks = decades.flat_map(|decade| {
                factors
                    .iter()
                    .map(move |factor| factor * 10_f64.powi(decade))
            });
            return ticks
                .filter(|tick| (low..=high).contains(&tick.log10()))
                .collect();
        }
        let rough = (self.high - self.low) / 6.0;
        let decade = 10_f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .into_iter()
            .find(|&factor| factor * decade >= rough)
            .unwrap_or(10.0)
            * decade;
        let first = (self.low / step).ceil();
        (0..7)
            .map(|index| (first + f64::from(index)) * step)
            .filter(|&tick| tick <= self.high)
            .collect()
    }
}
