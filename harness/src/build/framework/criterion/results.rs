//! Reads the files that criterion saves for each benchmark.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use model::Better;
use model::amounts::in_base;
use model::record::Stage;
use regex::Regex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use statistics::median;
use walkdir::WalkDir;

use super::timestamps;
use crate::build::framework::{Output, Reading, Timed};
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

pub(super) struct Saved {
    pub about: About,
    pub samples: Samples,
    /// The estimate that it printed, in the unit of the samples.
    typical: Option<f64>,
}

#[derive(Deserialize)]
pub(super) struct About {
    /// Folder names are cut and sanitised, and this is not.
    pub full_id: String,
    throughput: Option<Value>,
}

/// Before 0.3.3 it is a list of these two.
#[derive(Deserialize)]
pub(super) struct Samples {
    pub iters: Vec<f64>,
    /// Each is the total of its iterations.
    times: Vec<f64>,
}

pub(super) fn saved(output: &Output) -> Result<Vec<Saved>> {
    let (mut all, mut copies) = (Vec::new(), Vec::new());
    let folders = output.folder.iter();
    for entry in folders.flat_map(|folder| WalkDir::new(folder).sort_by_file_name()) {
        let path = entry?.into_path();
        if path.ends_with("change/estimates.json") {
            bail!(Fault::new(
                Stage::Run,
                "two `criterion_group!`s have a benchmark of this name; rename one"
            ));
        } else if path.ends_with("new/benchmark.json") {
            all.push(path);
        } else if path.ends_with(Path::new(COPY).join("benchmark.json")) {
            copies.push(path);
        }
    }
    let one = |path: &std::path::PathBuf| {
        let about: About = read(path)?;
        let estimates: Value = read(&path.with_file_name("estimates.json")).unwrap_or_default();
        let typical = ["slope", "mean"].map(|name| estimates[name]["point_estimate"].as_f64());
        Ok(Saved {
            about: About {
                full_id: timestamps::without_now(&about.full_id),
                ..about
            },
            samples: read(&path.with_file_name("sample.json"))?,
            typical: typical[0].or(typical[1]),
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
pub(super) enum Unit {
    /// So many nanoseconds each.
    Time(f64),
    /// So many of that unit each.
    Other(f64, String),
}

impl Unit {
    /// From the last result that was printed, which is `last`'s. A custom measurement may
    /// save milliseconds or bytes, and only its formatter knows.
    pub(super) fn of(stdout: &str, last: Option<&Saved>) -> Self {
        let Some(found) = PRINTED.captures_iter(stdout).last() else {
            return Self::Time(1.0);
        };
        let printed = found.get(4).map_or("", |unit| unit.as_str());
        let (factor, base) = match printed.to_lowercase().as_str() {
            "byte" | "bytes" => (1.0, "B"),
            _ => in_base(printed),
        };
        let both = found[3]
            .parse::<f64>()
            .ok()
            .zip(last.and_then(|one| one.typical));
        let scale = both.map(|(printed, saved)| printed * factor / saved);
        // Printing has rounded it, and units are a thousand apart.
        let thousands = scale.filter(|scale| scale.is_normal() && *scale > 0.0);
        let thousands = thousands.map_or(0, |scale| (scale.log10() / 3.0).round() as i32);
        match base {
            "ns" => Self::Time(1e3_f64.powi(thousands)),
            _ if thousands < 0 => {
                let unscaled = base.strip_prefix(['k', 'K', 'M', 'G']).unwrap_or(base);
                Self::Other(1.0, unscaled.to_owned())
            }
            _ => Self::Other(1e3_f64.powi(thousands), base.to_owned()),
        }
    }
}

impl Saved {
    /// The median of the samples. Under load, criterion's own slope can be ten times too
    /// high.
    pub(super) fn timed(&self, unit: &Unit) -> Result<Option<Timed>> {
        let Samples { iters, times } = &self.samples;
        // This is what 0.4 makes up where `--quick` runs out of time.
        if *iters == [1.0; 2] && times.first() == Some(&1e6) {
            bail!(Fault::new(
                Stage::Run,
                "one iteration outlasts the `measurement_time`; raise its group's"
            ));
        }
        // With just these two samples, the first is the cold call, and no median would
        // leave it out.
        let cold = usize::from(*iters == [1.0, 2.0] && times.len() == 2);
        let (iters, times) = (&iters[cold..], &times[cold..]);
        let (Unit::Time(scale) | Unit::Other(scale, _)) = unit;
        let each = times
            .iter()
            .zip(iters)
            .map(|(time, count)| scale * time / count);
        let each: Vec<_> = each.collect();
        let readings = match (median(&each), unit) {
            (Some(time), Unit::Time(_)) if time.is_normal() && time > 0.0 => {
                [Timed::once(time).readings, self.throughputs(time)].concat()
            }
            (Some(value), Unit::Other(_, unit)) => {
                vec![Reading::new(MEASUREMENT, unit, Better::Lower, value)]
            }
            _ => return Ok(None),
        };
        Ok(Some(Timed {
            readings,
            mean: scale * times.iter().sum::<f64>() / iters.iter().sum::<f64>(),
            samples: each.len() as u32,
            sample_size: iters[iters.len() / 2] as u32,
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

    fn saved(samples: &str, typical: f64) -> Saved {
        let about = r#"{"function_id": null, "full_id": "a", "throughput": {"Bits": 80}}"#;
        Saved {
            about: serde_json::from_str(about).unwrap(),
            samples: serde_json::from_str(samples).unwrap(),
            typical: Some(typical),
        }
    }

    fn timed_from(samples: &str) -> Result<Option<Timed>> {
        saved(samples, 1.0).timed(&Unit::Time(1.0))
    }

    #[test]
    fn a_stall_leaves_the_median_alone_in_both_formats() {
        for samples in [
            r#"{"sampling_mode": "Linear", "iters": [1, 2, 3], "times": [5, 9000, 15]}"#,
            "[[1, 2, 3], [5, 9000, 15]]",
        ] {
            let readings = timed_from(samples).unwrap().unwrap().readings;
            let values: Vec<_> = readings.iter().map(|one| one.value).collect();
            assert_eq!(values, [5.0, 2e9]);
        }
    }

    #[test]
    fn a_cold_call_is_left_out() {
        let timed = timed_from("[[1, 2], [9e7, 8e7]]").unwrap().unwrap();
        assert_eq!(timed.time(), 4e7);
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
            let saved = saved("[[], []]", typical);
            let found = Unit::of(&format!("a  time:   [{printed}]"), Some(&saved));
            assert_eq!(found, unit, "{printed}");
        }
    }

    #[test]
    fn a_made_up_time_is_no_result() {
        assert!(timed_from("[[1, 1], [1e6, 1e6]]").is_err());
        assert!(timed_from("[[], []]").unwrap().is_none());
    }
}
