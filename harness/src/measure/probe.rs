//! A first, unpinned run of a benchmark, to learn how it must be sampled.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

use super::Listing;
use super::burst::{Burst, Case, Invocation};
use crate::build::Build;
use crate::error::{Fault, contain};
use crate::framework::Tuning;
use crate::process::{Ending, Placement};

/// A benchmark that is known to run in its build.
#[derive(Clone)]
pub(crate) struct Benchmark {
    pub(super) case: Case,
    pub(super) tuning: Tuning,
    pub(super) threaded: bool,
    pub(super) facts: Vec<(String, String)>,
}

impl Benchmark {
    pub(crate) fn id(&self) -> &str {
        &self.case.id
    }

    pub(crate) fn build(&self) -> &Build {
        &self.case.listing.build
    }
}

/// Runs a listed entry, and returns each benchmark in it by id.
pub(super) fn probe(
    listing: &Rc<Listing>,
    entry_id: &str,
) -> Result<Vec<(String, Result<Benchmark, Fault>)>> {
    let entry = &listing.entries[entry_id];
    let (framework, watched) =
        (&listing.build.framework, Invocation { placement: Placement::Watched, ..listing.invocation() });
    let output = match contain(watched.run(&framework.arguments(entry, None, None)))? {
        Ok(output) => output,
        Err(fault) => return Ok(vec![(entry_id.to_owned(), Err(fault))]),
    };
    let mut threads: Vec<_> =
        framework.rows(entry, &output).unwrap_or_default().iter().map(|row| row.threads).collect();
    if threads.is_empty() {
        threads.push(None);
    }

    let mut seen = HashMap::new();
    let one = |&count: &Option<u32>| {
        let index = *seen.entry(count).and_modify(|index| *index += 1).or_insert(0);
        let number = if index == 0 { String::new() } else { format!("#{}", index + 1) };
        let id = format!("{entry_id}{number}{}", count.map_or(String::new(), |count| format!("::t={count}")));
        let case = Case {
            listing: listing.clone(),
            id: id.clone(),
            entry: entry.clone(),
            threads: count,
            index,
            edits: output.edited.is_some(),
        };
        // Each thread count gets a process of its own, to be judged alone.
        let first = if count.is_some() && threads.len() > 1 {
            case.run(None, Placement::Watched)
        } else {
            case.read(&output)
        };
        Ok((id, contain(first.and_then(|first| tune(case, &first)))?))
    };
    threads.iter().map(one).collect()
}

fn tune(case: Case, first: &Burst) -> Result<Benchmark> {
    let usual = case.listing.invocation();
    let trial = |sampling, limit: Duration| {
        let output = case.start(Some(sampling), Invocation { limit: limit.min(usual.limit), ..usual })?;
        let is_over = limit < usual.limit && matches!(output.process.ending, Ending::TimedOut(_));
        (!is_over).then(|| Ok(case.read(&output)?.timed)).transpose()
    };
    let tuning = case.framework().tune(&first.timed, &trial)?;
    let threaded = first.threaded || case.threads.is_some_and(|count| count > 1);
    Ok(Benchmark { case, tuning, threaded, facts: Vec::new() })
}
