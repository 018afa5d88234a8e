//! The `bencher` crate, which is libtest's old code for stable Rust. Its one option is
//! a part of a name.

use std::rc::Rc;

use anyhow::Result;

use super::rounds::{RACED_ITERATIONS, Rounds};
use super::{
    Entry, Evidence, Framework, Kind, Output, Raced, Routine, Row, Run, Sampling, libtest,
    result_line, words,
};
use crate::project::rust_source::{self, Source};

pub(super) const KIND: Kind = Kind {
    name: "bencher",
    settings: &[],
    recognise,
};

struct Bencher(Vec<Entry>);

/// By its result's line, and by the macro or the path that only this crate and its forks have.
fn recognise(evidence: &Evidence) -> Option<Rc<dyn Framework>> {
    let is_named = evidence.code_has("benchmark_main!") || evidence.has("bencher-0.1.");
    let is_it = is_named && evidence.has(" ns/iter (+/- ") && !libtest::is_linked(evidence);
    is_it.then(|| Rc::new(Bencher(entries(evidence.code))) as _)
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
    fn list(&self, _: Run) -> Result<Vec<Entry>> {
        Ok(self.0.clone())
    }

    fn arguments(&self, entry: &Entry, _: Option<u32>, _: Option<Sampling>) -> Vec<String> {
        words([&entry.path])
    }

    /// The process may run others first.
    fn rounds(&self) -> Option<Rounds> {
        Some(Rounds {
            may_end: false,
            has_bytes: true,
        })
    }

    fn raced(&self, entry: &Entry) -> Option<Raced> {
        Some(Raced {
            many: self.arguments(entry, None, None),
            once: None,
            iterations: RACED_ITERATIONS,
        })
    }

    fn routine(&self) -> Routine {
        Routine {
            packages: &["bencher"],
            is_timing: |name| name == "bencher::Bencher::iter",
            untimed_calls: &[],
        }
    }

    /// No function's name holds a space.
    fn start_up(&self) -> Vec<String> {
        words([" "])
    }

    fn rows(&self, entry: &Entry, output: &Output) -> Result<Vec<Row>> {
        Ok(results(output)
            .filter(|(name, _)| *name == entry.path)
            .filter_map(|(_, rest)| result_line::row(rest))
            .collect())
    }
}

fn results(output: &Output) -> impl Iterator<Item = (&str, &str)> {
    let tests = output
        .process
        .stdout
        .split("\ntest ")
        .filter_map(|test| test.split_once(" ... "));
    tests.map(|(name, rest)| (name.trim_end(), rest))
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
