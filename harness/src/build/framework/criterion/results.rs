//! Reads the files that criterion saves for each benchmark.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use model::Better;
use model::amounts::in_base;
use model::record::Stage;
use regex::Regex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use walkdir::WalkDir;

use super::timestamps;
use crate::build::framework::{Output, Reading, Row, Timed};
use crate::error::Fault;

/// The name under which criterion is asked for a copy of its results.
pub(super) const COPY: &str = "copy";

/// The metric of a custom measurement that is no time.
const MEASUREMENT: &str = "measurement";

/// The middle of a result's line, with its unit. No file names that.
static PRINTED: LazyLock<Regex> = LazyLock::new(|| {
    let amount = r"\s*(-?[\d.]+)\s*([^\s\d\]-][^\s\]]*)?";
    Regex::new(&format!(r"time: +\[{amount}{amount}")).expect("it is valid")
});

/// Twice the iterations take at least this many times as long, unless the count is ignored.
const LEAST_GROWTH: f64 = 1.2;

/// With so many iterations, no fixed cost can hide them.
const MANY_ITERATIONS: f64 = 1e8;

struct Saved {
    about: About,
    samples: Samples,
    /// Another benchmark of its name ran before it.
    is_repeated: bool,
}

#[derive(Deserialize)]
struct About {
    /// Folder names are cut and sanitised, and this is not.
    full_id: String,
    throughput: Option<Value>,
}

/// Before 0.3.3 it is a list of these two.
#[derive(Deserialize)]
struct Samples {
    iters: Vec<f64>,
    /// Each is the total of its iterations.
    times: Vec<f64>,
}

pub(super) const IGNORES_COUNT: &str = "its time doesn't grow with the number of iterations: the closure of \
    `iter_custom` must run as many as it is given, and return their total";

/// `has_custom_timing` says that the code calls `iter_custom`.
pub(super) fn rows(output: &Output, has_custom_timing: bool) -> Result<Vec<Row>> {
    let printed = Printed::all(&output.process.stdout);
    let row = |saved: Saved| Row {
        timed: saved.timed(
            &Unit::of(&printed, saved.samples.estimate()),
            has_custom_timing,
        ),
        name: timestamps::without_now(&saved.about.full_id),
    };
    Ok(saved(output)?.into_iter().map(row).collect())
}

fn saved(output: &Output) -> Result<Vec<Saved>> {
    let (mut all, mut copies) = (Vec::new(), Vec::new());
    let folders = output.folder.iter();
    for entry in folders.flat_map(|folder| WalkDir::new(folder).sort_by_file_name()) {
        let path = entry?.into_path();
        if path.ends_with("new/benchmark.json") {
            all.push(path);
        } else if path.ends_with(Path::new(COPY).join("benchmark.json")) {
            copies.push(path);
        }
    }
    let one = |path: &std::path::PathBuf| {
        Ok(Saved {
            about: read(path)?,
            samples: read(&path.with_file_name("sample.json"))?,
            is_repeated: path.with_file_name("../change/estimates.json").exists(),
        })
    };
    if all.is_empty() { copies } else { all }
        .iter()
        .map(one)
        .collect()
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Fault> {
    let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(path)?)?);
    read().map_err(|error| {
        Fault::new(
            Stage::Run,
            format!("criterion's result is unreadable: {error}"),
        )
    })
}

/// What the samples count.
#[derive(Debug, PartialEq)]
enum Unit {
    /// So many nanoseconds each.
    Time(f64),
    /// So many of that unit each.
    Other(f64, String),
}

/// An estimate as criterion printed it.
struct Printed<'a> {
    /// In that unit.
    value: f64,
    unit: &'a str,
}

impl<'a> Printed<'a> {
    fn all(stdout: &'a str) -> Vec<Self> {
        let one = |found: regex::Captures<'a>| {
            let printed = found.get(4).map_or("", |unit| unit.as_str());
            let (factor, unit) = match printed.to_lowercase().as_str() {
                "byte" | "bytes" => (1.0, "B"),
                _ => in_base(printed),
            };
            let value = found[3].parse::<f64>().ok()? * factor;
            Some(Self { value, unit })
        };
        PRINTED.captures_iter(stdout).filter_map(one).collect()
    }
}

impl Unit {
    /// A custom measurement may save milliseconds or bytes, and only its formatter knows. Units are
    /// a thousand apart, so the estimate was printed on the line that has the same digits.
    fn of(printed: &[Printed], estimate: f64) -> Self {
        let thousands = |one: &Printed| match one.value == estimate {
            true => 0.0,
            false => (one.value / estimate).log10() / 3.0,
        };
        let distance = |one: &&Printed| {
            let distance = (thousands(one) - thousands(one).round()).abs();
            if distance.is_finite() { distance } else { 1.0 }
        };
        let Some(own) = printed
            .iter()
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))
        else {
            return Self::Time(1.0);
        };
        let thousands = Some(thousands(own)).filter(|one| one.is_finite());
        let thousands = thousands.map_or(0, |one| one.round() as i32);
        match own.unit {
            "ns" => Self::Time(1e3_f64.powi(thousands)),
            unit if thousands < 0 => {
                let unscaled = unit.strip_prefix(['k', 'K', 'M', 'G']).unwrap_or(unit);
                Self::Other(1.0, unscaled.to_owned())
            }
            unit => Self::Other(1e3_f64.powi(thousands), unit.to_owned()),
        }
    }
}

impl Samples {
    /// Returns criterion's own estimate: the slope of a line through the origin, which is the
    /// mean where all samples have equally many iterations.
    fn estimate(&self) -> f64 {
        let products = self
            .iters
            .iter()
            .zip(&self.times)
            .map(|(count, time)| count * time);
        products.sum::<f64>() / self.iters.iter().map(|count| count * count).sum::<f64>()
    }
}

impl Saved {
    fn timed(&self, unit: &Unit, has_custom_timing: bool) -> Result<Option<Timed>, Fault> {
        let Samples { iters, times } = &self.samples;
        let is_flat = has_custom_timing
            && matches!((&iters[..], &times[..]), ([_, _], [few, many]) if *many < few * LEAST_GROWTH);
        let problems = [
            (
                self.is_repeated,
                "two `criterion_group!`s have a benchmark of this name; rename one",
            ),
            // This is what 0.4 makes up where `--quick` runs out of time.
            (
                *iters == [1.0; 2] && times.first() == Some(&1e6),
                "one iteration outlasts the `measurement_time`; raise its group's",
            ),
            (
                is_flat && !(1.0..MANY_ITERATIONS).contains(&iters[1]),
                IGNORES_COUNT,
            ),
        ];
        if let Some((_, cause)) = problems.into_iter().find(|(is_so, _)| *is_so) {
            return Err(Fault::new(Stage::Run, cause));
        }
        // With just these two samples, the first is the cold call.
        let cold = usize::from(*iters == [1.0, 2.0] && times.len() == 2);
        let warm = Samples {
            iters: iters[cold..].to_vec(),
            times: times[cold..].to_vec(),
        };
        let (Unit::Time(scale) | Unit::Other(scale, _)) = unit;
        let value = scale * warm.estimate();
        let [iterations, total] = [&warm.iters, &warm.times].map(|all| all.iter().sum::<f64>());
        let (readings, nanoseconds) = match unit {
            Unit::Time(_) if value.is_normal() && value > 0.0 => (
                [Timed::once(value).readings, self.throughputs(value)].concat(),
                scale * total,
            ),
            Unit::Other(_, unit) if iterations > 0.0 => (
                vec![Reading::new(MEASUREMENT, unit, Better::Lower, value)],
                0.0,
            ),
            _ => return Ok(None),
        };
        Ok(Some(Timed {
            readings,
            mean: scale * total / iterations,
            samples: iters.len() as u32,
            sample_size: iters[iters.len() / 2] as u32,
            iterations,
            total: Duration::from_nanos(nanoseconds as u64),
            is_too_short: is_flat,
            ..Timed::default()
        }))
    }

    fn throughputs(&self, time: f64) -> Vec<Reading> {
        let rate = |paths: &[(&str, f64)]| {
            let amount = |&(path, factor): &(&str, f64)| {
                Some(self.about.throughput.as_ref()?.pointer(path)?.as_f64()? * factor)
            };
            Some(paths.iter().find_map(amount)? * 1e9 / time)
        };
        let bytes = rate(&[
            ("/Bytes", 1.0),
            ("/BytesDecimal", 1.0),
            ("/Bits", 0.125),
            ("/ElementsAndBytes/bytes", 1.0),
        ]);
        let items = rate(&[("/Elements", 1.0), ("/ElementsAndBytes/elements", 1.0)]);
        let items =
            items.map(|rate| Reading::new("item throughput", "item/s", Better::Higher, rate));
        bytes
            .map(Reading::byte_throughput)
            .into_iter()
            .chain(items)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn saved(samples: &str) -> Saved {
        let about = r#"{"function_id": null, "full_id": "a", "throughput": {"Bits": 80}}"#;
        Saved {
            about: serde_json::from_str(about).unwrap(),
            samples: serde_json::from_str(samples).unwrap(),
            is_repeated: false,
        }
    }

    fn timed_from(samples: &str) -> Result<Option<Timed>, Fault> {
        saved(samples).timed(&Unit::Time(1.0), true)
    }

    #[test]
    fn the_time_is_the_slope_in_both_formats() {
        for samples in [
            r#"{"sampling_mode": "Linear", "iters": [1, 2, 3], "times": [4, 15, 12]}"#,
            "[[1, 2, 3], [4, 15, 12]]",
        ] {
            let readings = timed_from(samples).unwrap().unwrap().readings;
            let values: Vec<_> = readings.iter().map(|one| one.value).collect();
            assert_eq!(values, [5.0, 2e9]);
        }
    }

    #[test]
    fn a_custom_timing_that_ignores_its_count_gets_more_time_and_then_a_message() {
        assert!(
            timed_from("[[64, 128], [1e6, 1e6]]")
                .unwrap()
                .unwrap()
                .is_too_short
        );
        let fault = timed_from("[[1e9, 2e9], [1e6, 1e6]]").unwrap_err();
        assert!(fault.cause().contains("`iter_custom` must run as many"));
    }

    #[test]
    fn a_cold_call_is_left_out() {
        let timed = timed_from("[[1, 2], [9e7, 8e7]]").unwrap().unwrap();
        assert_eq!(timed.time(), Some(4e7));
    }

    #[test]
    fn the_unit_follows_from_what_was_printed_and_saved() {
        let other = |scale, unit: &str| Unit::Other(scale, unit.to_owned());
        for (printed, typical, unit) in [
            ("1.2 µs 1.2345 µs 1.3 µs", 1234.51, Unit::Time(1.0)),
            ("250 ps 251.00 ps 252 ps", 0.251, Unit::Time(1.0)),
            ("1.2 ms 1.25 ms 1.3 ms", 1.2512, Unit::Time(1e6)),
            ("1.2ms 1.25ms 1.3ms", 1.2512, Unit::Time(1e6)),
            (
                " 12345 cycles  12346 cycles 12347 cycles",
                12346.2,
                other(1.0, "cycles"),
            ),
            (
                "1.2 Kcycles 1.3 Kcycles 1.4 Kcycles",
                1300.0,
                other(1.0, "cycles"),
            ),
            ("2.0 KiB 2.0 KiB 2.0 KiB", 2048.0, other(1.0, "B")),
            ("0 bytes 0 bytes 0 bytes", 0.0, other(1.0, "B")),
            ("7.0  7.1  7.2 ", 7.1, other(1.0, "")),
        ] {
            let stdout = format!("a  time:   [{printed}]\nb  time:   [3 s 3.21 s 4 s]");
            let found = Unit::of(&Printed::all(&stdout), typical);
            assert_eq!(found, unit, "{printed}");
        }
    }

    #[test]
    fn a_made_up_time_is_no_result() {
        assert!(timed_from("[[1, 1], [1e6, 1e6]]").is_err());
        assert!(timed_from("[[], []]").unwrap().is_none());
    }
}
