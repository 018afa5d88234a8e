//! criterion 0.3 to 0.8, and CodSpeed's stand-in for it.
//!
//! Its flags make a burst short, but what the source sets on a group outranks them.
//! Only `--quick` outranks that, and takes some 150 ms. 0.3 lacks it and takes whole
//! seconds, so it gets a fast clock.

use std::collections::HashSet;
use std::path::Path;
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, bail};
use benchtrail_reports::Better;
use regex::Regex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use walkdir::WalkDir;

use super::{
    BURST, Counted, Entry, Evidence, Framework, Kind, LONG_BURST, Output, Raced, Reading, Routine,
    Row, Run, Sampling, Timed, Try, Tuning, burst, words,
};
use crate::error::Fault;
use crate::record::Stage;
use crate::select::Roles;
use crate::statistics::median;

/// From here on, criterion's ten samples last longer than the three iterations of
/// `--quick`.
const SLOW_NS: f64 = 15e6;

/// A sample that is shorter is mostly the reading of the clock, and a cold call's
/// after-effects.
const SHORTEST_SAMPLE_NS: f64 = 50e3;

/// Each sample starts the benchmark's closure anew, so short ones never reach a flush
/// or a rehash that comes every so many iterations. Where long ones take this many
/// times more, bursts stay long.
const MISSED_WORK: f64 = 1.3;

/// criterion sizes its samples from the warm-up, so that must outlast a slow first call.
const WARM_UPS: [Duration; 4] = [
    Duration::from_millis(1),
    Duration::from_millis(16),
    Duration::from_millis(256),
    Duration::from_secs(4),
];

/// About how long `--quick` takes.
const QUICK: Duration = Duration::from_millis(150);

/// For 0.3, whose second of measuring then takes 10 ms.
const SPEED: u32 = 100;

/// A listing cuts a name within four bytes of this length, and adds three dots.
const LONGEST_TITLE: usize = 100;

/// The unit in a result's line. A custom measurement has another than time's, and no
/// file names it.
static UNIT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"time: +\[ *\S+ ([^\s\]]*)").expect("it is valid"));

pub(super) const KIND: Kind = Kind {
    name: "criterion",
    settings: &["CRITERION_", "CARGO_CRITERION_", "NEXTEST", "CODSPEED_"],
    recognise,
};

struct Criterion {
    /// From 0.4 on.
    has_quick: bool,
    /// From 0.3.3 on.
    has_home: bool,
    /// From 0.3.1 on. Before, a filter is a part of the name.
    takes_patterns: bool,
}

/// By the text of `--help`, which is not linked where the benchmarks ignore the command
/// line.
fn recognise(evidence: &Evidence) -> Option<Rc<dyn Framework>> {
    let criterion = || Criterion {
        has_quick: evidence.has("Benchmark only until the significance level"),
        has_home: evidence.has("CARGO_CRITERION_PORT"),
        takes_patterns: evidence.has("plotting-backend"),
    };
    evidence
        .has("This executable is a Criterion.rs benchmark")
        .then(|| Rc::new(criterion()) as _)
}

impl Framework for Criterion {
    fn list(&self, run: Run) -> Result<Vec<Entry>> {
        // Without `--bench`, 0.3 would run them all.
        let listing = run(&words(["--bench", "--list"]), &[])?
            .succeeded()?
            .process
            .stdout;
        let titles = listing.lines().filter_map(|line| {
            line.strip_suffix(": benchmark")
                .or(line.strip_suffix(": bench"))
        });
        let (mut seen, mut entries) = (HashSet::new(), Vec::new());
        for title in titles {
            // A repeated title gets ` #2`.
            let repeated = title
                .rsplit_once(" #")
                .filter(|(first, number)| number.parse::<u32>().is_ok() && seen.contains(first));
            if repeated.is_some() || !seen.insert(title) {
                continue;
            }
            let mut whole = Vec::new();
            if let Some(start) = title
                .strip_suffix("...")
                .filter(|start| start.len() + 4 > LONGEST_TITLE)
            {
                let output = run(
                    &[self.options(Sampling::default()), self.filter(start, "")].concat(),
                    &[],
                )?;
                whole.extend(
                    results(&output)?
                        .iter()
                        .map(|(about, _)| Entry::new(&about.full_id)),
                );
                // Those after a panic have no name yet, so the cut one stays, and fails
                // in their place.
                whole.extend(output.fault().map(|_| Entry::new(title)));
            }
            entries.extend(if whole.is_empty() {
                vec![Entry::new(title)]
            } else {
                whole
            });
        }
        Ok(entries)
    }

    fn arguments(&self, entry: &Entry, _: Option<u32>, sampling: Option<Sampling>) -> Vec<String> {
        [
            self.options(sampling.unwrap_or_default()),
            self.filter(&entry.path, "$"),
        ]
        .concat()
    }

    fn rows(&self, entry: &Entry, output: &Output) -> Result<Vec<Row>> {
        let own = results(output)?
            .into_iter()
            .filter(|(about, _)| about.full_id == entry.path);
        let units = UNIT
            .captures_iter(&output.process.stdout)
            .map(|found| found.extract::<1>().1[0]);
        if let Some(unit) = units
            .last()
            .filter(|unit| !["ps", "ns", "us", "µs", "ms", "s"].contains(unit))
        {
            bail!(Fault::new(
                Stage::Unavailable,
                format!("it measures `{unit}`, which is no time")
            ));
        }
        own.map(|(about, samples)| {
            Ok(Row {
                threads: None,
                timed: timed(&about, &samples)?,
            })
        })
        .collect()
    }

    fn counted(&self, entry: &Entry, _: Option<u32>, _: u32) -> Option<Counted> {
        Counted::cold(
            ["--list", "--test"]
                .map(|mode| [words(["--bench", mode]), self.filter(&entry.path, "$")].concat()),
        )
    }

    fn raced(&self, entry: &Entry) -> Option<Raced> {
        // Whole seconds are all that 0.3 takes.
        let options = "--bench --noplot --color=never --nresamples=10 --warm-up-time=1 \
            --measurement-time=1 --sample-size=10";
        let options = options.split(' ').map(String::from);
        Some(Raced {
            many: options.chain(self.filter(&entry.path, "$")).collect(),
            once: Some(self.counted(entry, None, 1)?.many),
            iterations: 11.0,
        })
    }

    /// The warm-up has one, and a group may ask for more samples.
    fn raced_iterations(&self, entry: &Entry, output: &Output) -> Result<f64> {
        let results = results(output)?;
        match results
            .iter()
            .find(|(about, _)| about.full_id == entry.path)
        {
            Some((_, samples)) => Ok(1.0 + samples.iters.iter().sum::<f64>()),
            None => bail!(Fault::new(
                Stage::Run,
                "its framework gave no result for it"
            )),
        }
    }

    fn routine(&self) -> Routine {
        Routine {
            packages: &["criterion", "criterion_compat_walltime"],
            is_timing: |name| name.contains("Bencher::iter"),
            untimed_calls: &["setup()", "with_capacity", "drop(", "black_box(outputs)"],
        }
    }

    fn start_up(&self) -> Vec<String> {
        words(["--bench", "--list"])
    }

    /// A bench target is often called `criterion` too, so these name modules.
    fn roles(&self) -> Roles {
        Roles {
            registering: &[],
            timing: &[
                "criterion::bencher::",
                "criterion::Bencher<",
                "criterion::routine::",
            ],
            managing: &[
                "criterion::Criterion<",
                "criterion::benchmark_group::",
                "criterion::analysis::",
                "criterion::report::",
                "::get_matches_from",
            ],
        }
    }

    fn helper(&self) -> Option<&'static str> {
        Some("gnuplot")
    }

    fn folder_variable(&self) -> Option<&str> {
        Some(if self.has_home {
            "CRITERION_HOME"
        } else {
            "CARGO_TARGET_DIR"
        })
    }

    /// criterion itself starts gnuplot, to ask its version.
    fn is_threaded(&self, threaded_ms: u32) -> bool {
        threaded_ms > 20
    }

    fn tune(&self, first: &Timed, burst: Try) -> Result<Tuning> {
        // With a single iteration, it may have timed only a cold call.
        let is_usable = first.sample_size > 1 && is_long_enough(first);
        let obedient = |timed| Tuning {
            obeys_times: true,
            ..Tuning::of(timed)
        };
        if !self.has_quick || is_usable && first.time() >= SLOW_NS {
            return Ok(obedient(first));
        }
        let Some((warm_up, short)) = short_burst(first, is_usable, burst)? else {
            return Ok(Tuning::of(first));
        };
        let misses_work = |long: &Timed| is_usable && long.time() > MISSED_WORK * short.time();
        // A busy moment looks the same, so it must show again, and again.
        let mut long = Some(first.clone());
        for _ in 0..2 {
            long = long.filter(misses_work);
            if long.is_some() {
                long = burst(Sampling::default(), Duration::MAX)?;
            }
        }
        Ok(match long.filter(misses_work) {
            Some(_) => obedient(first),
            None => Tuning {
                warm_up: Some(warm_up),
                ..obedient(&short)
            },
        })
    }

    /// Both sides are sampled in one way, the slower of their two.
    fn sampling(&self, own: &Tuning, other: &Tuning, _: Option<u32>) -> Sampling {
        if !self.has_quick {
            return self.fixed_time(own, own.takes_fast_clock && other.takes_fast_clock);
        }
        let warm_up = own.warm_up.zip(other.warm_up).map(|(a, b)| a.max(b));
        let (least, iterations) = warm_up.map_or((QUICK, 3.0), |_| (burst(own, other), 10.0));
        Sampling {
            warm_up,
            lasts: least.max(Duration::from_nanos((iterations * own.time) as u64)),
            ..Sampling::default()
        }
    }

    /// A group's own `measurement_time` outranks it, and may be minutes.
    fn long_sampling(&self, own: &Tuning, other: &Tuning) -> Option<Sampling> {
        let usual = self.sampling(own, other, None);
        let speed = (own.wall.div_duration_f64(LONG_BURST) as u32).max(2);
        (!usual.is_long() && own.obeys_times && other.obeys_times).then_some(Sampling {
            is_lengthened: true,
            lasts: LONG_BURST,
            fast_clock: usual.fast_clock.map(|_| speed),
            ..Sampling::default()
        })
    }

    fn fixed_time(&self, own: &Tuning, is_fast: bool) -> Sampling {
        let is_fast = is_fast && !self.has_quick;
        let samples = Duration::from_nanos((20.0 * own.time) as u64);
        Sampling {
            fast_clock: is_fast.then_some(SPEED),
            lasts: if is_fast {
                samples.max(own.wall / SPEED)
            } else {
                own.wall
            },
            ..Sampling::default()
        }
    }

    /// Two for each step of the warm-up, and for each of up to eleven batches in a sample.
    fn clock_reads(&self, burst: &Timed) -> f64 {
        22.0 * (32.0 + f64::from(burst.samples))
    }
}

impl Criterion {
    fn options(&self, sampling: Sampling) -> Vec<String> {
        let sampling = match sampling.warm_up {
            _ if !self.has_quick => {
                "--warm-up-time=1 --measurement-time=1 --sample-size=20".to_owned()
            }
            _ if sampling.is_lengthened => format!(
                "--warm-up-time={0} --measurement-time={0} --sample-size=10",
                LONG_BURST.as_secs_f64() / 2.0
            ),
            // At this level it ends at its first chance. The time is for a group that
            // sets another level.
            None => "--quick --significance-level=0.999 --measurement-time=15".to_owned(),
            Some(time) => format!(
                "--warm-up-time={} --measurement-time={} --sample-size=10",
                time.as_secs_f64(),
                sampling.lasts.max(BURST).as_secs_f64()
            ),
        };
        format!("--bench --noplot --color=never --nresamples=10 {sampling}")
            .split(' ')
            .map(String::from)
            .collect()
    }

    fn filter(&self, name: &str, end: &str) -> Vec<String> {
        let filter = if self.takes_patterns {
            format!("^{}{end}", regex::escape(name))
        } else {
            name.to_owned()
        };
        vec!["--".to_owned(), filter]
    }
}

fn is_long_enough(timed: &Timed) -> bool {
    timed.time() * f64::from(timed.sample_size) >= SHORTEST_SAMPLE_NS
}

/// The shortest warm-up that gives usable samples, unless the source insists on long
/// bursts.
fn short_burst(first: &Timed, is_usable: bool, burst: Try) -> Result<Option<(Duration, Timed)>> {
    for warm_up in WARM_UPS {
        let limit = if is_usable {
            (first.wall + warm_up) * 2
        } else {
            Duration::MAX
        };
        match burst(
            Sampling {
                warm_up: Some(warm_up),
                ..Sampling::default()
            },
            limit,
        )? {
            Some(short) if is_long_enough(&short) => return Ok(Some((warm_up, short))),
            Some(_) => {}
            None => break,
        }
    }
    Ok(None)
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
    /// Each is the total of its iterations, in nanoseconds.
    times: Vec<f64>,
}

fn results(output: &Output) -> Result<Vec<(About, Samples)>> {
    let mut results = Vec::new();
    for entry in output
        .folder
        .iter()
        .flat_map(|folder| WalkDir::new(folder).sort_by_file_name())
    {
        let path = entry?.into_path();
        if path.ends_with("change/estimates.json") {
            bail!(Fault::new(
                Stage::Run,
                "two `criterion_group!`s have a benchmark of this name; rename one"
            ));
        } else if path.ends_with("new/benchmark.json") {
            results.push((read(&path)?, read(&path.with_file_name("sample.json"))?));
        }
    }
    Ok(results)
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

/// The median of the samples. Under load, criterion's own slope can be ten times too
/// high.
fn timed(about: &About, Samples { iters, times }: &Samples) -> Result<Option<Timed>> {
    // This is what 0.4 makes up where `--quick` runs out of time.
    if *iters == [1.0; 2] && times.first() == Some(&1e6) {
        bail!(Fault::new(
            Stage::Run,
            "one iteration outlasts the `measurement_time`; raise its group's"
        ));
    }
    // With just these two samples, the first is the cold call, and no median would
    // leave it out.
    let (iters, times) = if *iters == [1.0, 2.0] && times.len() == 2 {
        (&iters[1..], &times[1..])
    } else {
        (&iters[..], &times[..])
    };
    let each: Vec<_> = times
        .iter()
        .zip(iters)
        .map(|(time, count)| time / count)
        .collect();
    let Some(time) = median(&each).filter(|time| time.is_normal() && *time > 0.0) else {
        return Ok(None);
    };
    let mut timed = Timed {
        mean: times.iter().sum::<f64>() / iters.iter().sum::<f64>(),
        samples: each.len() as u32,
        sample_size: iters[iters.len() / 2] as u32,
        ..Timed::once(time)
    };
    let amount = |paths: &[(&str, f64)]| {
        let found = |&(path, factor): &(&str, f64)| {
            Some(about.throughput.as_ref()?.pointer(path)?.as_f64()? * factor)
        };
        paths
            .iter()
            .find_map(found)
            .map(|amount| amount * 1e9 / time)
    };
    let bytes = amount(&[
        ("/Bytes", 1.0),
        ("/BytesDecimal", 1.0),
        ("/Bits", 0.125),
        ("/ElementsAndBytes/bytes", 1.0),
    ]);
    let items = amount(&[("/Elements", 1.0), ("/ElementsAndBytes/elements", 1.0)]);
    for (name, unit, rate) in [
        ("byte throughput", "B/s", bytes),
        ("item throughput", "item/s", items),
    ] {
        timed
            .readings
            .extend(rate.map(|rate| Reading::new(name, unit, Better::Higher, rate)));
    }
    Ok(Some(timed))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timed_from(samples: &str) -> Result<Option<Timed>> {
        let about = serde_json::from_str(
            r#"{"function_id": null, "full_id": "a", "throughput": {"Bits": 80}}"#,
        )?;
        timed(&about, &serde_json::from_str(samples)?)
    }

    #[test]
    fn a_stall_leaves_the_median_alone_in_both_formats() {
        for samples in [
            r#"{"sampling_mode": "Linear", "iters": [1, 2, 3], "times": [5, 9000, 15]}"#,
            "[[1, 2, 3], [5, 9000, 15]]",
        ] {
            let values: Vec<_> = timed_from(samples)
                .unwrap()
                .unwrap()
                .readings
                .iter()
                .map(|one| one.value)
                .collect();
            assert_eq!(values, [5.0, 2e9]);
        }
    }

    #[test]
    fn a_cold_call_is_left_out() {
        assert_eq!(
            timed_from("[[1, 2], [9e7, 8e7]]").unwrap().unwrap().time(),
            4e7
        );
    }

    #[test]
    fn another_unit_is_seen_however_it_is_padded() {
        for (line, unit) in [
            ("time:   [1.2345 ns", "ns"),
            ("time:   [ 12345 cycles", "cycles"),
            ("time:   [7.0  7.1", ""),
        ] {
            assert_eq!(&UNIT.captures(line).unwrap()[1], unit);
        }
    }

    #[test]
    fn a_made_up_time_is_no_result() {
        assert!(timed_from("[[1, 1], [1e6, 1e6]]").is_err());
        assert!(timed_from("[[], []]").unwrap().is_none());
    }
}
