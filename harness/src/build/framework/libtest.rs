//! The standard library's `#[bench]`.

use std::rc::Rc;

use anyhow::Result;

use process::{Pace, Reads};

use super::samples::{self, Sampling};
use super::{
    Counted, Entry, Evidence, Follower, Framework, Kind, Length, Output, Raced, Request, Routine,
    Row, Run, Timed, Traits, words,
};

pub(super) const KIND: Kind = Kind {
    name: "libtest",
    settings: &["RUST_TEST_"],
    recognise,
};

struct Libtest(Sampling);

fn recognise(evidence: &Evidence) -> Option<Rc<dyn Framework>> {
    is_linked(evidence).then(|| Rc::new(Libtest(Sampling::of(evidence))) as _)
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

    fn traits(&self) -> Traits {
        Traits {
            routine: Routine {
                packages: &["test"],
                is_timing: |name| name == "test::bench::ns_iter_inner",
                untimed_calls: &[],
            },
            ..samples::traits()
        }
    }

    /// Uncaptured, a panic's message goes where it is looked for. With one thread, a name is
    /// printed before its benchmark runs.
    fn arguments(&self, entries: &[&Entry], _: Length) -> Vec<String> {
        let options = words([
            "--bench",
            "--nocapture",
            "--color=never",
            "--test-threads=1",
            "--exact",
        ]);
        options
            .into_iter()
            .chain(entries.iter().map(|entry| entry.path.clone()))
            .collect()
    }

    fn follower(&self) -> Follower {
        samples::follower()
    }

    fn pace(&self, request: &Request) -> Pace {
        self.0.pace(request)
    }

    fn rows(&self, output: &Output) -> Result<Vec<Row>> {
        Ok(samples::rows(&output.process.stdout))
    }

    fn refine(&self, timed: Option<Timed>, reads: &Reads, _: Length) -> Option<Timed> {
        self.0.refine(timed, reads)
    }

    fn raced(&self, entry: &Entry) -> Option<Raced> {
        let once = self.counted(entry, None, 1)?.many;
        samples::raced(self.arguments(&[entry], Length::Full), Some(once))
    }

    /// As a test, it iterates once.
    fn counted(&self, entry: &Entry, _: Option<u32>, _: u32) -> Option<Counted> {
        Counted::cold(["", &entry.path].map(|name| words(["--test-threads=1", "--exact", name])))
    }
}
