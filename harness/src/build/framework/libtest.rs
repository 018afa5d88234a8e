//! The standard library's `#[bench]`.

use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::Result;

use regex::Regex;

use super::rounds::{self, RACED_ITERATIONS, Rounds};
use super::{
    Counted, Entry, Evidence, Framework, Kind, Output, Raced, Reading, Routine, Row, Run, Sampling,
    Timed, self_reported, words,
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

struct Libtest(Rounds);

fn recognise(evidence: &Evidence) -> Option<Rc<dyn Framework>> {
    let rounds = || Rounds {
        may_end: !evidence
            .code
            .iter()
            .any(|file| file.mentions(self_reported::VARIABLE)),
        has_bytes: evidence.code_has(".bytes ="),
    };
    is_linked(evidence).then(|| Rc::new(Libtest(rounds())) as _)
}

pub(super) fn is_linked(evidence: &Evidence) -> bool {
    evidence.has("Run benchmarks instead of tests")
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
        let ended_early = || {
            Some(Row {
                threads: None,
                timed: Some(rounds::from_clock(&output.clock_times)?),
            })
        };
        Ok(row(&output.process.stdout)
            .or_else(ended_early)
            .into_iter()
            .collect())
    }

    fn rounds(&self) -> Option<Rounds> {
        Some(self.0)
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
