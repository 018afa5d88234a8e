//! criterion 0.3 to 0.8, and the forks that keep its command line.
//!
//! What the source sets on a group outranks its flags, all but `--quick`. That doubles the
//! iterations until 100 ms are over, so the clock misreports its start. 0.3 lacks `--quick`, and
//! gets a fast clock while it warms up, from which it plans few iterations.

mod listing;
mod results;
mod timestamps;

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use machine_code::select::Roles;
use process::{Pace, Reads};

use super::{
    Announcement, Counted, Entry, Evidence, FOLDER, Follower, Framework, Kind, Length, Output,
    QUICK, Raced, Request, Routine, Row, Run, Timed, Traits, common_start, words,
};

/// `--quick` goes on for at least so long.
const LEAST_OF_QUICK: Duration = Duration::from_millis(100);

/// Whole seconds are all that 0.3 takes.
const SHORTEST_OPTIONS: &str = "--warm-up-time=1 --measurement-time=1 --sample-size=10";

/// For how long it warms up and measures with those options, and by default.
const SHORTEST: Duration = Duration::from_secs(2);
const DEFAULT: Duration = Duration::from_secs(8);

/// Samples that are shorter together are mostly the reading of the clock, and a cold call's
/// after-effects.
const SHORTEST_SAMPLES: Duration = Duration::from_micros(200);

/// criterion reads the clock twice for each of up to eleven batches, in some thirty steps.
const MAX_OWN_READS: u64 = 700;

const ANNOUNCEMENT: &str = "Benchmarking ";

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
    /// The code may have criterion read the clock at each iteration.
    has_small_batches: bool,
    has_custom_timing: bool,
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
            has_small_batches: ["PerIteration", "LargeInput", "iter_with_setup"]
                .iter()
                .any(|name| evidence.code_has(name)),
            has_custom_timing: evidence.code_has(".iter_custom"),
        }
    };
    let takes_its_options = evidence.has("This executable is a Criterion.rs benchmark")
        || evidence.has("Changes the default number of resamples for this run");
    takes_its_options.then(|| Rc::new(criterion()) as _)
}

impl Framework for Criterion {
    fn traits(&self) -> Traits {
        Traits {
            announcement: [ANNOUNCEMENT, ""],
            quick: QUICK,
            // With a folder of its own, only the last benchmark leaves a result.
            is_solitary: self.has_own_folder,
            shares_files: self.has_own_folder,
            // It doubles the iterations until their number wraps to zero.
            known_failures: match self.has_custom_timing {
                true => &[(
                    "assertion failed: slice.len() > 1 &&",
                    results::IGNORES_COUNT,
                )],
                false => &[],
            },
            folder_variable: Some(if self.has_home {
                "CRITERION_HOME"
            } else {
                "CARGO_TARGET_DIR"
            }),
            // A bench target is often called `criterion` too, so these name modules.
            roles: Roles {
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
            },
            routine: Routine {
                packages: &["criterion", "criterion2", "criterion_compat_walltime"],
                is_timing: |name| name.contains("Bencher::iter"),
                untimed_calls: &["setup()", "with_capacity", "drop(", "black_box(outputs)"],
            },
            ..Traits::default()
        }
    }

    fn list(&self, run: Run) -> Result<Vec<Entry>> {
        self.entries(run)
    }

    fn arguments(&self, entries: &[&Entry], length: Length) -> Vec<String> {
        let filter = match (entries, self.filters) {
            ([only], _) => self.exactly(&only.path),
            (_, Filters::Patterns) => any_of(entries.iter().map(|entry| &*entry.path)),
            _ => self.starting_with(&common_start(entries)),
        };
        [self.options(length), filter].concat()
    }

    fn follower(&self) -> Follower {
        Box::new(|text| {
            let (_, line) = text.lines().last()?.split_once(ANNOUNCEMENT)?;
            let phase = line.rsplit_once(": ").map_or("", |(_, phase)| phase);
            Some(match phase.split(' ').next() {
                Some("Warming" | "Profiling") => return None,
                Some("Collecting") => Announcement::Measuring,
                Some("Analyzing") => Announcement::Analysing,
                _ => Announcement::Benchmark(timestamps::without_now(line)),
            })
        })
    }

    fn pace(&self, request: &Request) -> Pace {
        let speed = |usual: Duration, wanted| Pace {
            speed: usual.div_duration_f64(wanted) as u32,
            ..Pace::default()
        };
        match (request.duration, request.length) {
            (None, _) => Pace::default(),
            (Some(wanted), Length::Full) => speed(DEFAULT, wanted),
            (Some(wanted), _) if !self.has_quick => speed(SHORTEST, 2 * wanted),
            (Some(wanted), _) => Pace {
                shifts: vec![wanted.as_nanos() as i64 - LEAST_OF_QUICK.as_nanos() as i64],
                ..Pace::default()
            },
        }
    }

    fn rows(&self, output: &Output) -> Result<Vec<Row>> {
        results::rows(output, self.has_custom_timing)
    }

    fn refine(&self, timed: Option<Timed>, reads: &Reads, length: Length) -> Option<Timed> {
        let (timed, is_cut) = (timed?, length != Length::Full);
        let is_brief = timed.has_time() && timed.total < SHORTEST_SAMPLES;
        Some(Timed {
            is_cut,
            is_too_short: is_cut && (timed.is_too_short || is_brief),
            reads_clock: !self.has_small_batches
                && reads.count > MAX_OWN_READS + 22 * u64::from(timed.samples),
            ..timed
        })
    }

    fn counted(&self, entry: &Entry, _: Option<u32>, _: u32) -> Option<Counted> {
        Counted::cold(
            ["--list", "--test"]
                .map(|mode| [self.in_mode(mode), self.exactly(&entry.path)].concat()),
        )
    }

    fn raced(&self, entry: &Entry) -> Option<Raced> {
        Some(Raced {
            many: [
                self.options_with(SHORTEST_OPTIONS),
                self.exactly(&entry.path),
            ]
            .concat(),
            once: Some(self.counted(entry, None, 1)?.many),
            iterations: 11.0,
            // The warm-up has one, and a group may ask for more samples.
            count: |timed| 1.0 + timed.iterations,
        })
    }
}

impl Criterion {
    fn options(&self, length: Length) -> Vec<String> {
        self.options_with(match length {
            Length::Full => "",
            Length::Profile => "--profile-time=1",
            _ if !self.has_quick => SHORTEST_OPTIONS,
            // At this level it ends at its first chance. The time is for a group that sets
            // another level.
            _ => "--quick --significance-level=0.999 --measurement-time=15",
        })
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

fn any_of<'a>(ids: impl Iterator<Item = &'a str>) -> Vec<String> {
    let choices = Vec::from_iter(ids.map(timestamps::pattern)).join("|");
    words(["--", &format!("^(?:{choices})$")])
}
