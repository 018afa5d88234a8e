//! Probes each benchmark once, and lends that probe to other builds of the same
//! benchmark.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;
use model::{BenchmarkId, Fingerprint};
use serde::{Deserialize, Serialize};

use crate::build::Build;
use crate::error::Attempt;
use crate::measure::{self, Benchmark, Counter, Listing, Probe, Probed};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Probes(RefCell<HashMap<String, Vec<Lendable>>>);

/// One benchmark of an entry.
#[derive(Clone, Serialize, Deserialize)]
struct Lendable {
    id: BenchmarkId,
    probe: Probe,
    /// The build that it was last seen to fit.
    build: Fingerprint,
}

/// A benchmark whose own source changed may have other thread counts, so it is probed
/// anew.
fn key(build: &Build, entry: &BenchmarkId) -> String {
    format!("{} {entry}", build.definition)
}

impl Probes {
    /// With a lent probe, a benchmark that doesn't run fails only at its first burst.
    pub(super) fn benchmarks(
        &self,
        listing: &Rc<Listing>,
        entry: &BenchmarkId,
        counter: &Counter,
    ) -> Result<Probed<Benchmark>> {
        let (key, own) = (key(&listing.build, entry), &listing.build.fingerprint);
        let benchmark = |known: &Lendable| {
            let (ids, probe) = ([entry, &known.id], known.probe.clone());
            (
                known.id.clone(),
                Attempt::Worked(Benchmark::new(
                    listing,
                    ids,
                    probe,
                    known.build == *own,
                    counter,
                )),
            )
        };
        if let Some(known) = self.0.borrow().get(&key) {
            return Ok(known.iter().map(benchmark).collect());
        }
        tracing::debug!("probing {entry}");
        let (mut all, mut lendable) = (Vec::new(), Vec::new());
        for (id, outcome) in measure::probe(listing, entry)? {
            match outcome {
                Attempt::Worked(probe) => {
                    lendable.push(Lendable {
                        id,
                        probe,
                        build: own.clone(),
                    });
                    all.extend(lendable.last().map(benchmark));
                }
                Attempt::Failed(fault) => all.push((id, Attempt::Failed(fault))),
            }
        }
        if lendable.len() == all.len() {
            self.0.borrow_mut().insert(key, lendable);
        }
        Ok(all)
    }

    /// Takes over what a benchmark that has just been measured knows.
    pub(super) fn update(&self, benchmark: &Benchmark) {
        let mut all = self.0.borrow_mut();
        let of_entry = all
            .get_mut(&key(benchmark.build(), benchmark.entry_id()))
            .into_iter()
            .flatten();
        for known in of_entry.filter(|known| known.id == *benchmark.id()) {
            (known.probe, known.build) = (benchmark.probe(), benchmark.build().fingerprint.clone());
        }
    }
}
