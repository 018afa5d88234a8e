//! The `bencher` crate, which is libtest's old code for stable Rust. Its one option is
//! a part of a name.

use std::rc::Rc;

use anyhow::Result;

use process::{Pace, Reads};

use super::samples::{self, Sampling};
use super::{
    Entry, Evidence, Follower, Framework, Kind, Length, Output, Raced, Request, Routine, Row, Run,
    Timed, Traits, common_start, libtest,
};
use crate::project::rust_source::{self, Source};

pub(super) const KIND: Kind = Kind {
    name: "bencher",
    settings: &[],
    recognise,
};

struct Bencher {
    entries: Vec<Entry>,
    sampling: Sampling,
}

/// By its result's line, and by the macro or the path that only this crate and its forks have.
fn recognise(evidence: &Evidence) -> Option<Rc<dyn Framework>> {
    let is_named = evidence.code_has("benchmark_main!") || evidence.has("bencher-0.1.");
    let is_it = is_named && evidence.has(" ns/iter (+/- ") && !libtest::is_linked(evidence);
    is_it.then(|| {
        Rc::new(Bencher {
            entries: entries(evidence.code),
            sampling: Sampling::of(evidence).with_repeated_set_up(),
        }) as _
    })
}

/// The crate can list only by running, so the names come from the source. A group's
/// first word is its own name.
fn entries(code: &[Source]) -> Vec<Entry> {
    const GROUP: &str = "benchmark_group";
    let lists = (code.iter()).flat_map(|file| rust_source::lists(file.tokens_if_it_has(GROUP)));
    let calls = lists.flat_map(|list| list.windows(3));
    let calls = calls.filter(|call| call[0].is(GROUP) && call[1].is("!"));
    let paths = calls.flat_map(|call| call[2].arguments().skip(1));
    // Inside a macro, a path may be a variable.
    let paths = paths.filter(|path| path.iter().all(|part| part.is_name() || part.is(":")));
    paths
        .map(|path| Entry::new(&rust_source::words(path).concat()))
        .collect()
}

impl Framework for Bencher {
    fn traits(&self) -> Traits {
        Traits {
            lists_from_source: true,
            has_one_filter: true,
            routine: Routine {
                packages: &["bencher"],
                is_timing: |name| name == "bencher::Bencher::iter",
                untimed_calls: &[],
            },
            ..samples::traits()
        }
    }

    /// It runs them by their names.
    fn list(&self, _: Run) -> Result<Vec<Entry>> {
        let mut entries = self.entries.clone();
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(entries)
    }

    fn arguments(&self, entries: &[&Entry], _: Length) -> Vec<String> {
        vec![common_start(entries)]
    }

    fn follower(&self) -> Follower {
        samples::follower()
    }

    fn pace(&self, request: &Request) -> Pace {
        self.sampling.pace(request)
    }

    fn rows(&self, output: &Output) -> Result<Vec<Row>> {
        Ok(samples::rows(&output.process.stdout))
    }

    fn refine(&self, timed: Option<Timed>, reads: &Reads, _: Length) -> Option<Timed> {
        self.sampling.refine(timed, reads)
    }

    fn raced(&self, entry: &Entry) -> Option<Raced> {
        samples::raced(self.arguments(&[entry], Length::Full), None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_hides_no_name() {
        let code = "benchmark_group!(all, a, // small (a, b)\n m::b, /* c, */ d,); \
            benchmark_main!(all);";
        assert_eq!(
            entries(&[Source::new(code)]),
            ["a", "m::b", "d"].map(Entry::new)
        );
    }
}
