//! The `bencher` crate, which is libtest's old code for stable Rust. Its one option is a part of a name.

use std::rc::Rc;

use anyhow::Result;

use super::{Entry, Evidence, Framework, Output, Row, Run, Sampling, libtest, words};

struct Bencher;

/// By the path that its panics name.
pub(super) fn recognise(evidence: &Evidence) -> Option<Rc<dyn Framework>> {
    (evidence.has("bencher-0.1.") && evidence.has(" ns/iter (+/- ")).then(|| Rc::new(Bencher) as _)
}

impl Framework for Bencher {
    /// It lists only by running, and a panic ends the list.
    fn list(&self, run: Run) -> Result<Vec<Entry>> {
        let output = run(&[], &[])?.succeeded()?;
        Ok(results(&output).map(|(name, _)| Entry::new(name)).collect())
    }

    fn arguments(&self, entry: &Entry, _: Option<u32>, _: Option<Sampling>) -> Vec<String> {
        words([&entry.path])
    }

    fn rows(&self, entry: &Entry, output: &Output) -> Result<Vec<Row>> {
        Ok(results(output)
            .filter(|(name, _)| *name == entry.path)
            .filter_map(|(_, rest)| libtest::row(rest))
            .collect())
    }
}

fn results(output: &Output) -> impl Iterator<Item = (&str, &str)> {
    let tests = output.process.stdout.split("\ntest ").filter_map(|test| test.split_once(" ... "));
    tests.map(|(name, rest)| (name.trim_end(), rest))
}
