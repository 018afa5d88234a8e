//! criterion 0.3 to 0.8, and the forks that keep its command line.
//!
//! Its flags make a burst short, but what the source sets on a group outranks them.
//! Only `--quick` outranks that, and takes some 150 ms. 0.3 lacks it and takes whole
//! seconds. Both can have a fast clock.

mod listing;
mod results;
mod timestamps;

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail};
use machine_code::select::Roles;
use model::record::Stage;

use self::results::Unit;
use super::{
    BURST, Counted, Entry, Evidence, FOLDER, Framework, Kind, LONG_BURST, Output, Raced, Routine,
    Row, Run, Sampling, Timed, Try, Tuning, Untimed, burst, words,
};
use crate::error::Fault;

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

/// For `--quick`, where the source outranks all other options. A benchmark must be so fast that
/// its own reads of the clock would stand out.
const QUICK_SPEED: u32 = 16;
const LONGEST_FOR_QUICK_SPEED_NS: f64 = 10e3;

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
    filters: Filters,
    /// criterion2 draws no plots and takes no `--noplot`. Its `--bench` is the default, and
    /// excludes `--list` and `--test`.
    is_fork: bool,
    /// The source may choose an `output_directory`, which outranks ours.
    has_own_folder: bool,
    /// The code may print without ending its line.
    may_print: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Filters {
    /// From 0.3.1 on.
    Patterns,
    /// A part of the id or, with `--exact`, all of it.
    PartsOrExact,
    Parts,
}

/// By the text of `--help`, which is not linked where the benchmarks ignore the command
/// line.
fn recognise(evidence: &Evidence) -> Option<Rc<dyn Framework>> {
    let criterion = || {
        let takes_exact = evidence.has("Run benchmarks that exactly match");
        let filters = match evidence.has("plotting-backend") {
            true => Filters::Patterns,
            false if takes_exact => Filters::PartsOrExact,
            false => Filters::Parts,
        };
        Criterion {
            has_quick: evidence.has("Benchmark only until the significance level"),
            has_home: evidence.has("CARGO_CRITERION_PORT") || filters == Filters::PartsOrExact,
            filters,
            is_fork: filters == Filters::PartsOrExact,
            has_own_folder: evidence.code_has(".output_directory()"),
            may_print: evidence.code_has("print!") || evidence.code_has("stdout()"),
        }
    };
    let takes_its_options = evidence.has("This executable is a Criterion.rs benchmark")
        || evidence.has("Changes the default number of resamples for this run");
    takes_its_options.then(|| Rc::new(criterion()) as _)
}

impl Framework for Criterion {
    fn list(&self, run: Run) -> Result<Vec<Entry>> {
        self.entries(run)
    }

    fn arguments(&self, entry: &Entry, _: Option<u32>, sampling: Option<Sampling>) -> Vec<String> {
        [
            self.options(sampling.unwrap_or_default()),
            self.exactly(&entry.path),
        ]
        .concat()
    }

    fn rows(&self, entry: &Entry, output: &Output) -> Result<Vec<Row>> {
        let mut own = results::saved(output)?;
        own.retain(|saved| saved.about.full_id == entry.path);
        let unit = Unit::of(&output.process.stdout, own.last());
        let row = |saved: &results::Saved| {
            Ok(Row {
                threads: None,
                timed: saved.timed(&unit)?,
            })
        };
        own.iter().map(row).collect()
    }

    fn counted(&self, entry: &Entry, _: Option<u32>, _: u32) -> Option<Counted> {
        Counted::cold(
            ["--list", "--test"]
                .map(|mode| [self.in_mode(mode), self.exactly(&entry.path)].concat()),
        )
    }

    fn raced(&self, entry: &Entry) -> Option<Raced> {
        // Whole seconds are all that 0.3 takes.
        let options = self.options_with("--warm-up-time=1 --measurement-time=1 --sample-size=10");
        Some(Raced {
            many: [options, self.exactly(&entry.path)].concat(),
            once: Some(self.counted(entry, None, 1)?.many),
            iterations: 11.0,
        })
    }

    /// The warm-up has one, and a group may ask for more samples.
    fn raced_iterations(&self, entry: &Entry, output: &Output) -> Result<f64> {
        let all = results::saved(output)?;
        match all.iter().find(|saved| saved.about.full_id == entry.path) {
            Some(saved) => Ok(1.0 + saved.samples.iters.iter().sum::<f64>()),
            None => bail!(Fault::new(
                Stage::Run,
                "its framework gave no result for it"
            )),
        }
    }

    fn routine(&self) -> Routine {
        Routine {
            packages: &["criterion", "criterion2", "criterion_compat_walltime"],
            is_timing: |name| name.contains("Bencher::iter"),
            untimed_calls: &["setup()", "with_capacity", "drop(", "black_box(outputs)"],
        }
    }

    /// 0.3 would take two seconds.
    fn cover(&self, run: Untimed) -> Result<()> {
        let sampling = Sampling {
            fast_clock: (!self.has_quick).then_some(SPEED / 10),
            ..Sampling::default()
        };
        run(Some(sampling)).map(drop)
    }

    fn start_up(&self) -> Vec<String> {
        self.in_mode("--list")
    }

    fn shares_files(&self) -> bool {
        self.has_own_folder
    }

    /// A bench target is often called `criterion` too, so these name modules.
    fn roles(&self) -> Roles {
        Roles {
            registering: &[],
            timing: &[
                "criterion::bencher::",
                "criterion::Bencher::",
                "criterion::routine::",
            ],
            managing: &[
                "criterion::Criterion::",
                "criterion::benchmark_group::",
                "criterion::analysis::",
                "criterion::report::",
                "::get_matches_from",
            ],
        }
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
            // A stall ends `--quick` at once, so another look may do better.
            let again = (!is_usable)
                .then(|| burst(Sampling::default(), Duration::MAX))
                .transpose()?;
            return Ok(Tuning::of(again.flatten().as_ref().unwrap_or(first)));
        };
        let misses_work =
            |long: &Timed| is_usable && long.has_time() && long.time() > MISSED_WORK * short.time();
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
        let is_fast = own.takes_fast_clock && other.takes_fast_clock;
        if !self.has_quick || is_fast {
            return self.fixed_time(own, is_fast);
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
        if self.has_quick && usual.fast_clock.is_some() {
            return Some(self.fixed_time(own, false));
        }
        let speed = (own.wall.div_duration_f64(LONG_BURST) as u32).max(2);
        (!usual.is_long() && own.obeys_times && other.obeys_times).then_some(Sampling {
            is_lengthened: true,
            lasts: LONG_BURST,
            fast_clock: usual.fast_clock.map(|_| speed),
            ..Sampling::default()
        })
    }

    fn fixed_time(&self, own: &Tuning, is_fast: bool) -> Sampling {
        let speed = match self.has_quick {
            false => Some(SPEED),
            true => {
                (!own.obeys_times && own.time < LONGEST_FOR_QUICK_SPEED_NS).then_some(QUICK_SPEED)
            }
        };
        let fast_clock = speed.filter(|_| is_fast);
        let samples = Duration::from_nanos((20.0 * own.time) as u64);
        Sampling {
            fast_clock,
            lasts: fast_clock.map_or(own.wall, |speed| samples.max(own.wall / speed)),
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
        self.options_with(&sampling)
    }

    fn options_with(&self, sampling: &str) -> Vec<String> {
        let plots = if self.is_fork { "" } else { "--noplot" };
        let all = format!("--bench {plots} --color=never --nresamples=10 {sampling}");
        // It joins a baseline's name to its folder, so a whole path takes that one's place.
        let copy = format!("--save-baseline={FOLDER}/{}", results::COPY);
        let all = all.split_whitespace().map(String::from);
        all.chain(self.has_own_folder.then_some(copy)).collect()
    }

    /// Without `--bench`, 0.3 would run them all.
    fn in_mode(&self, mode: &str) -> Vec<String> {
        match self.is_fork {
            true => words([mode]),
            false => words(["--bench", mode]),
        }
    }

    fn exactly(&self, id: &str) -> Vec<String> {
        match self.filters {
            Filters::Patterns => words(["--", &format!("^{}$", timestamps::pattern(id))]),
            Filters::PartsOrExact => words(["--exact", "--", id]),
            Filters::Parts => words(["--", id]),
        }
    }

    fn starting_with(&self, start: &str) -> Vec<String> {
        match self.filters {
            Filters::Patterns => words(["--", &format!("^{}", regex::escape(start))]),
            _ => words(["--", start]),
        }
    }
}

fn is_long_enough(timed: &Timed) -> bool {
    timed.time() * f64::from(timed.sample_size) >= SHORTEST_SAMPLE_NS
}

/// The shortest warm-up that gives usable samples, unless the source insists on long
/// bursts.
fn short_burst(first: &Timed, is_usable: bool, burst: Try) -> Result<Option<(Duration, Timed)>> {
    for warm_up in WARM_UPS {
        let longest =
            |time: f64| first.wall + 2 * warm_up + Duration::from_nanos((30.0 * time) as u64);
        // Without a usable time, only the trial itself tells how long it should have taken.
        let limit = if is_usable {
            longest(first.time())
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
            Some(short) if short.wall > 2 * longest(short.time()) => break,
            Some(short) if is_long_enough(&short) => return Ok(Some((warm_up, short))),
            Some(_) => {}
            None => break,
        }
    }
    Ok(None)
}
