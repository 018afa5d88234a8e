//! The standard library's `#[bench]`.

use std::rc::Rc;

use anyhow::Result;

use super::rounds::{self, RACED_ITERATIONS, Rounds};
use super::{
    Counted, Entry, Evidence, Framework, Kind, Output, Raced, Routine, Row, Run, Sampling,
    result_line, self_reported, words,
};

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
            let names = listing.lines().filter_map(Entry::listed_in);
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
        Ok(result_line::row(&output.process.stdout)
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
