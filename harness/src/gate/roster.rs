//! Sorts the benchmarks of two revisions: which are equal, new, gone or broken, and which to measure.

use std::rc::Rc;

use anyhow::Result;
use benchtrail_reports::{Outcome, Side, Verdict};

use super::finding::Finding;
use super::rounds::{Question, Trial};
use super::{Gate, Policy, checks};
use crate::error::Fault;
use crate::measure::{Benchmark, Listing, Loaded};
use crate::record::Stage;

#[derive(Default)]
pub(super) struct Roster<'a> {
    pub settled: Vec<Finding>,
    pub trials: Vec<Trial<'a>>,
    /// The ids of all that head has, whatever the filter.
    pub ids: Vec<String>,
}

impl<'a> Gate<'a> {
    /// `base` is a fault where the whole revision failed.
    pub(super) fn roster(
        &mut self,
        base: &mut Result<Loaded, Fault>,
        head: &mut Loaded,
    ) -> Result<Roster<'a>> {
        let mut roster = Roster::default();
        let selection = &self.project.selection;
        for listing in self.listings(head, Side::Head)? {
            let base_build = base.as_ref().ok().and_then(|base| base.build(&listing.build.target));
            let is_equal = base_build.is_some_and(|build| build.fingerprint == listing.build.fingerprint);
            roster.ids.extend(listing.entries.keys().cloned());
            for entry in listing.entries.keys().filter(|entry| selection.may_have_entry(entry)) {
                if is_equal && !self.policy.has_new_check(entry) {
                    roster.settled.push(equal(entry));
                    continue;
                }
                self.status.passing(&format!("trying {entry}"));
                for (id, outcome) in head.probe(&listing, entry)? {
                    if selection.has_benchmark(&id) || outcome.is_err() {
                        let old = match base {
                            _ if is_equal => Some(outcome.clone()),
                            Ok(base) => base.benchmark(&id)?,
                            Err(fault) => Some(Err(fault.clone())),
                        };
                        self.enter(&id, old, outcome, head, &mut roster)?;
                    }
                    roster.ids.push(id);
                }
            }
        }
        if let Ok(base) = base {
            for removed in self.removed(base, head)? {
                // A rule that has lost its last benchmark, as to a dropped feature, would pass in silence.
                let id = &removed.row.benchmark;
                let orphans =
                    self.policy.rules(id).filter(|rule| !roster.ids.iter().any(|id| rule.is_for(id)));
                roster.settled.extend(orphans.flat_map(|rule| checks::unmet(id, rule)));
                roster.settled.push(removed);
            }
        }
        Ok(roster)
    }

    fn enter(
        &self,
        id: &str,
        old: Option<Result<Benchmark, Fault>>,
        new: Result<Benchmark, Fault>,
        head: &mut Loaded,
        roster: &mut Roster<'a>,
    ) -> Result<()> {
        let new = match new {
            Ok(new) => new,
            Err(fault) => {
                roster.settled.extend(broken(&self.policy, id, &fault, old.as_ref()));
                return Ok(());
            }
        };
        let paired = old
            .as_ref()
            .and_then(|old| old.as_ref().ok())
            .filter(|old| old.build().fingerprint != new.build().fingerprint);
        roster.trials.push(Trial::new(&new, paired, Question::All));
        roster.settled.extend(match &old {
            _ if paired.is_some() => None,
            Some(Ok(_)) => Some(equal(id)),
            Some(Err(fault)) => Some(without_base(id, fault)),
            None => Some(Finding::new(id, Verdict::Added, "the base doesn't have it")),
        });

        for (rule, other) in self.policy.rules(id).filter_map(|rule| Some((rule, rule.counterpart(id)?))) {
            let (verdict, state) = match head.benchmark(&other)? {
                Some(Ok(beside)) => {
                    roster.trials.push(Trial::new(&new, Some(&beside), Question::Ratio(rule)));
                    continue;
                }
                Some(Err(_)) => (Verdict::Inconclusive, "doesn't run"),
                None => (Verdict::Failed, "is no benchmark"),
            };
            roster.settled.push(Finding::check(
                id,
                verdict,
                format!("`relative-to` holds it against {other}, which {state}"),
            ));
        }
        Ok(())
    }

    /// Those of the selected targets. A target that can't be built or listed is noted as a failure.
    fn listings(&mut self, revision: &mut Loaded, side: Side) -> Result<Vec<Rc<Listing>>> {
        let mut listings = Vec::new();
        for (target, listed) in revision.listings()? {
            match listed {
                Ok(listing) => listings.push(listing),
                Err(fault) => self.note_failure(side, Some(target), &fault),
            }
        }
        Ok(listings)
    }

    fn removed(&mut self, base: &mut Loaded, head: &mut Loaded) -> Result<Vec<Finding>> {
        let selection = &self.project.selection;
        let mut removed = Vec::new();
        for listing in self.listings(base, Side::Base)? {
            if head
                .build(&listing.build.target)
                .is_some_and(|build| build.fingerprint == listing.build.fingerprint)
            {
                continue;
            }
            for entry in listing.entries.keys().filter(|entry| selection.may_have_entry(entry)) {
                // Only a run shows thread counts, and an entry that is gone whole needs none.
                let ids = base.probed_ids(entry).unwrap_or(vec![entry.clone()]);
                for id in ids.iter().filter(|id| selection.has_benchmark(id)) {
                    if head.benchmark(id)?.is_none() {
                        removed.push(Finding::new(id, Verdict::Removed, "head doesn't have it"));
                    }
                }
            }
        }
        Ok(removed)
    }
}

fn equal(id: &str) -> Finding {
    let mut finding = Finding::new(
        id,
        Verdict::Unchanged,
        "both builds have the same fingerprint, so it was not measured against the base",
    );
    (finding.row.ratio, finding.row.interval) = (Some(1.0), Some([1.0; 2]));
    finding
}

pub(super) fn without_base(id: &str, fault: &Fault) -> Finding {
    Finding::new(
        id,
        Verdict::Inconclusive,
        format!("there is nothing to compare with; at the base: {}", fault.cause()),
    )
}

/// A benchmark that doesn't run at head. It blocks only the change that broke it, unless a rule needs it to run.
fn broken(policy: &Policy, id: &str, fault: &Fault, old: Option<&Result<Benchmark, Fault>>) -> Vec<Finding> {
    let is_unavailable = fault.stage == Stage::Unavailable;
    let state = if is_unavailable { "it is unavailable" } else { "it fails" };
    let mut finding = Finding::new(id, Verdict::Failed, format!("{state} at head: {}", fault.cause()));
    match old {
        Some(Err(before)) if before.stage == fault.stage => {
            finding.row.outcome = if is_unavailable { Outcome::Pass } else { Outcome::Inconclusive };
            finding.row.reasons.push(format!("{state} at the base too"));
        }
        Some(Ok(_)) => finding.row.reasons.push("it runs at the base".to_owned()),
        None if is_unavailable => finding.row.outcome = Outcome::Pass,
        _ => {}
    }
    policy.rules(id).flat_map(|rule| checks::unmet(id, rule)).chain([finding]).collect()
}
