//! The standard library's `#[bench]`. It has no option to sample less, so a burst takes
//! 0.3 to 4 s by its own clock, and at least 300 iterations.

use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;

use regex::Regex;

use super::{
    Counted, Entry, Evidence, Framework, Kind, LONG_BURST, Output, Raced, Reading, Routine, Row,
    Run, Sampling, Timed, Try, Tuning, words,
};

static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"bench: +([\d,.]+) ns/iter \(\+/- [\d,.]+\)(?: = (\d+) MB/s)?")
        .expect("it is valid")
});

pub(super) const KIND: Kind = Kind {
    name: "libtest",
    settings: &["RUST_TEST_"],
    recognise,
};

/// Its samples of 5 ms then last 25 µs, which is still a thousand readings of the clock.
const SPEED: u32 = 200;

/// It takes rounds of 100 samples and at least 300 iterations, each round twice as long
/// as the last, until they agree or this time is over.
const LONGEST: Duration = Duration::from_secs(3);
const ITERATIONS_IN_ROUND: f64 = 300.0;

/// A first one, and one round.
pub(super) const RACED_ITERATIONS: f64 = 1.0 + ITERATIONS_IN_ROUND;

struct Libtest;

fn recognise(evidence: &Evidence) -> Option<Rc<dyn Framework>> {
    is_linked(evidence).then(|| Rc::new(Libtest) as _)
}

pub(super) fn is_linked(evidence: &Evidence) -> bool {
    evidence.has("Run benchmarks instead of tests")
}

/// Whether the code holds such a benchmark.
pub(crate) fn is_in(code: &str) -> bool {
    static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^[^"\n]*#\[bench\]|#\[cfg_attr\(.*, *bench\)\]"#).expect("it is valid")
    });
    ATTRIBUTE.is_match(code)
}

/// Whether a crate that starts with this code asks for the unstable `test`.
pub(crate) fn needs_nightly(code: &str) -> bool {
    static FEATURE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"feature\([\w\s,]*\btest\b").expect("it is valid"));
    FEATURE.is_match(code)
}

impl Framework for Libtest {
    fn list(&self, run: Run) -> Result<Vec<Entry>> {
        let listed = |arguments: Vec<String>| {
            let listing = run(&arguments, &[])?.succeeded()?.process.stdout;
            let names = listing.lines().filter_map(|line| {
                line.strip_suffix(": benchmark")
                    .or(line.strip_suffix(": bench"))
            });
            anyhow::Ok(names.map(Entry::new).collect::<Vec<_>>())
        };
        let (mut all, ignored) = (
            listed(words(["--list"]))?,
            listed(words(["--list", "--ignored"]))?,
        );
        for entry in &mut all {
            entry.is_ignored = ignored.contains(entry);
        }
        Ok(all)
    }

    /// Uncaptured, a panic's message goes where it is looked for.
    fn arguments(&self, entry: &Entry, _: Option<u32>, _: Option<Sampling>) -> Vec<String> {
        words([
            "--bench",
            "--nocapture",
            "--color=never",
            "--exact",
            &entry.path,
        ])
    }

    fn rows(&self, _: &Entry, output: &Output) -> Result<Vec<Row>> {
        Ok(row(&output.process.stdout).into_iter().collect())
    }

    fn tune(&self, first: &Timed, _: Try) -> Result<Tuning> {
        Ok(tuning(first))
    }

    fn fixed_time(&self, own: &Tuning, is_fast: bool) -> Sampling {
        fixed_time(own, is_fast)
    }

    fn clock_reads(&self, burst: &Timed) -> f64 {
        clock_reads(burst)
    }

    fn raced(&self, entry: &Entry) -> Option<Raced> {
        Some(Raced {
            many: self.arguments(entry, None, None),
            once: Some(self.counted(entry, None, 1)?.many),
            iterations: RACED_ITERATIONS,
        })
    }

    fn routine(&self) -> Routine {
        Routine {
            packages: &["test"],
            is_timing: |name| name == "test::bench::ns_iter_inner",
            untimed_calls: &[],
        }
    }

    /// As a test, it iterates once.
    fn counted(&self, entry: &Entry, _: Option<u32>, _: u32) -> Option<Counted> {
        Counted::cold(["", &entry.path].map(|name| words(["--test-threads=1", "--exact", name])))
    }
}

pub(super) fn tuning(first: &Timed) -> Tuning {
    let rate = first.readings.get(1).map(|throughput| throughput.value);
    Tuning {
        bytes: rate.map(|rate| rate * first.time() / 1e9),
        ..Tuning::of(first)
    }
}

pub(super) fn fixed_time(own: &Tuning, is_fast: bool) -> Sampling {
    let round = Duration::from_nanos((ITERATIONS_IN_ROUND * own.time) as u64);
    Sampling {
        fast_clock: is_fast.then_some(SPEED),
        lasts: if is_fast {
            round.max(LONGEST / SPEED)
        } else {
            own.wall.max(LONG_BURST)
        },
        ..Sampling::default()
    }
}

/// Two for each sample and each round, and a few for the whole.
pub(super) fn clock_reads(burst: &Timed) -> f64 {
    let first_round = ITERATIONS_IN_ROUND * burst.time().max(0.1) * f64::from(SPEED);
    // A round may go faster than the last one's median says.
    let rounds = (2.0 * LONGEST.as_nanos() as f64 / first_round + 1.0)
        .log2()
        .ceil();
    202.0 * rounds + 20.0
}

/// The last result in the text. One that never iterated prints a time of zero.
pub(super) fn row(text: &str) -> Option<Row> {
    let found = RESULT.captures_iter(text).last()?;
    let number = |index| {
        found
            .get(index)?
            .as_str()
            .replace(',', "")
            .parse::<f64>()
            .ok()
    };
    let timed = number(1).filter(|&time| time > 0.0).map(|time| {
        let mut timed = Timed::once(time);
        // It divides by whole nanoseconds, and cuts the result to whole megabytes,
        // which is too coarse under 100.
        let rate = |megabytes| megabytes * 1e6 * time.floor().max(1.0) / time;
        let fine = number(2).filter(|&megabytes| megabytes >= 100.0);
        timed
            .readings
            .extend(fine.map(rate).map(Reading::byte_throughput));
        timed
    });
    Some(Row {
        threads: None,
        timed,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_benchmark_that_reads_the_clock_once_an_iteration_stands_out() {
        for time in [1.0, 1e3, 1e5, 1e7] {
            let rounds = (LONGEST.as_nanos() as f64 / f64::from(SPEED) / (300.0 * time) + 1.0)
                .log2()
                .ceil();
            let (own, iterations) = (202.0 * rounds + 4.0, 300.0 * (rounds.exp2() - 1.0));
            let most = clock_reads(&Timed::once(time));
            assert!(own <= most && most < own + iterations, "{time}");
        }
    }

    #[test]
    fn commas_fractions_and_a_benchmarks_own_output_are_read() {
        let values = |text| {
            Some(
                row(text)?
                    .timed?
                    .readings
                    .iter()
                    .map(|one| one.value)
                    .collect::<Vec<_>>(),
            )
        };
        assert_eq!(
            values("test a ... 42bench:   43,824.02 ns/iter (+/- 9,718.93) = 22 MB/s"),
            Some(vec![43_824.02])
        );
        assert_eq!(
            values("test a ... bench:  1.60 ns/iter (+/- 0.01) = 8000 MB/s"),
            Some(vec![1.6, 5e9])
        );
        assert_eq!(
            values("test a ... bench:       1,439 ns/iter (+/- 847)"),
            Some(vec![1439.0])
        );
        assert_eq!(
            values("test a ... bench:        0.00 ns/iter (+/- 0.00)"),
            None
        );
    }
}
