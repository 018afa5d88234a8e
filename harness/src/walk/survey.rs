//! Finds out what a built commit still lacks, running as little of it as possible.

use std::rc::Rc;

use anyhow::Result;

use super::Walk;
use crate::build::Build;
use crate::measure::{Benchmark, Loaded};
use crate::record::{Target, Visit};

impl Walk<'_> {
    /// Records each target's state, and returns the benchmarks that run and have no result yet.
    pub(super) fn survey(&mut self, candidate: &mut Loaded, visit: &mut Visit) -> Result<Vec<Benchmark>> {
        let mut wanted = Vec::new();
        for (name, outcome) in candidate.revision.targets.clone() {
            let mut target = Target { name, ..Target::default() };
            match outcome {
                None => {}
                Some(Err(fault)) => visit.failures.push(fault.of(Some(&target.name), None)),
                Some(Ok(build)) => wanted.extend(self.survey_build(candidate, &build, &mut target, visit)?),
            }
            visit.targets.push(target);
        }
        Ok(wanted)
    }

    fn survey_build(
        &mut self,
        candidate: &mut Loaded,
        build: &Rc<Build>,
        target: &mut Target,
        visit: &mut Visit,
    ) -> Result<Vec<Benchmark>> {
        let selection = &self.context.project.selection;
        let retry = self.context.retry && self.tried.insert(build.fingerprint.clone());
        let known =
            self.history().build_at(&visit.commit, &target.name).or(self.history().build(&build.fingerprint));
        let lacks = |entry: &str| {
            known.map_or(selection.may_have_entry(entry), |known| known.lacks_entry(entry, selection, retry))
        };
        let mut wanted = Vec::new();
        target.build = Some(build.fingerprint.clone());
        if known.is_some_and(|known| !known.lacks_any(selection, retry)) {
            return Ok(wanted);
        }
        let listing = match candidate.listing(build)? {
            Ok(listing) => listing,
            Err(fault) => {
                target.build = None;
                visit.failures.push(fault.of(Some(&target.name), None));
                return Ok(wanted);
            }
        };
        for entry in listing.entries.keys() {
            let ids = target.entries.entry(entry.clone()).or_default();
            if !lacks(entry) {
                continue;
            }
            self.context.progress.probing(entry);
            for (id, outcome) in candidate.probe(&listing, entry)? {
                match outcome {
                    _ if known.is_some_and(|known| !known.lacks(&id, retry)) => {}
                    Ok(benchmark) if selection.has_benchmark(&id) => wanted.push(benchmark),
                    Ok(_) => {}
                    Err(fault) => visit.failures.push(fault.of(Some(&target.name), Some(&id))),
                }
                ids.push(id);
            }
        }
        Ok(wanted)
    }
}
