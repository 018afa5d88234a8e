//! Tells a changed benchmark from slower code, by building one benchmark against both codes.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use benchtrail_reports::{Outcome, Verdict, text};

use super::Gate;
use super::finding::Finding;
use super::rounds::{Question, Trial};
use crate::build::Edits;
use crate::error::Fault;
use crate::measure::Loaded;

impl Gate<'_> {
    /// Judges anew each compared benchmark whose own files changed. It reuses both slots.
    pub(super) fn separate_redefinitions(
        &mut self,
        base: Loaded,
        head: Loaded,
        findings: &mut Vec<Finding>,
    ) -> Result<()> {
        let (repository, sides) = (&self.project.repository, self.sides);
        let edits = Edits::between(repository, &base.revision, &head.revision)?;
        let is_compared = |finding: &&Finding| !finding.is_check && finding.row.pairs > 0;
        let ids = findings.iter().filter(is_compared).map(|finding| finding.row.benchmark.clone());
        let mut pending: BTreeSet<_> = ids.filter(|id| !edits.of(id).is_empty()).collect();
        if pending.is_empty() {
            return Ok(());
        }
        let files = text::listed(edits.all().iter().map(|path| path.display().to_string()));

        let grafted = edits.on_old_code(repository)?;
        let old = self.load(&self.slots.reference()?, &grafted, "head's benchmarks on the base's code")?;
        let how = format!("{files} changed, so head's benchmark was also built against the base's code");
        let cause = self.isolate(old, Ok(head), &how, &mut pending, findings)?;

        // A new benchmark for a new function doesn't compile that way, but the old ones still do the other way.
        if !pending.is_empty() {
            let grafted = edits.on_new_code(repository)?;
            let new =
                self.load(&self.slots.candidate()?, &grafted, "the base's benchmarks on head's code")?;
            let old = self.load(&self.slots.reference()?, &sides.base, "the base again")?;
            let how = format!(
                "{files} changed and doesn't work with the base's code ({cause}), so the base's benchmark was built against head's code"
            );
            self.isolate(old, new, &how, &mut pending, findings)?;
        }

        let unseparated = findings
            .iter_mut()
            .filter(|finding| !finding.is_check && pending.contains(&finding.row.benchmark));
        for row in unseparated.map(|finding| &mut finding.row) {
            row.reasons.push(format!(
                "{files} changed, and neither version compiles and runs with the other's code ({cause}), so a changed benchmark can't be told from slower code"
            ));
            if row.verdict == Verdict::Regressed {
                row.reasons.push(
                    "if it is the benchmark, accept the change with a Benchtrail-Accept trailer".to_owned(),
                );
            }
        }
        Ok(())
    }

    /// Takes two revisions that differ in code alone. Benchmarks that run in both leave `pending`.
    /// It returns why the first of the others doesn't.
    fn isolate(
        &mut self,
        old: Result<Loaded, Fault>,
        new: Result<Loaded, Fault>,
        how: &str,
        pending: &mut BTreeSet<String>,
        findings: &mut Vec<Finding>,
    ) -> Result<String> {
        let (mut old, mut new) = match (old, new) {
            (Ok(old), Ok(new)) => (old, new),
            (Err(fault), _) | (_, Err(fault)) => return Ok(fault.cause().to_owned()),
        };
        let (mut trials, mut separated, mut cause) = (Vec::new(), HashSet::new(), None);
        for id in pending.clone() {
            match (old.benchmark(&id)?, new.benchmark(&id)?) {
                (Some(Ok(old)), Some(Ok(new))) => {
                    if old.build().fingerprint != new.build().fingerprint {
                        trials.push(Trial::new(&new, Some(&old), Question::Change));
                    }
                    separated.extend(pending.take(&id));
                }
                (Some(Err(fault)), _) | (_, Some(Err(fault))) => {
                    _ = cause.get_or_insert(fault.cause().to_owned())
                }
                _ => _ = cause.get_or_insert(format!("{id} is missing")),
            }
        }
        let mut of_code = self.run_trials(trials)?;
        for whole in findings.iter_mut().filter(|whole| {
            !whole.is_check && whole.row.pairs > 0 && separated.contains(&whole.row.benchmark)
        }) {
            let place = of_code.iter().position(|code| {
                (&code.row.benchmark, &code.row.metric) == (&whole.row.benchmark, &whole.row.metric)
            });
            combine(whole, place.map(|place| of_code.swap_remove(place)), how);
        }
        findings.extend(of_code.into_iter().filter(|code| code.row.outcome != Outcome::Pass));
        Ok(cause.unwrap_or_default())
    }
}

/// `whole` is head against the base as they are. `code` is what the code alone did, if it differs at all.
fn combine(whole: &mut Finding, code: Option<Finding>, how: &str) {
    let together = whole.row.ratio.map_or("a change from zero".to_owned(), text::ratio);
    match code {
        Some(mut code) if code.row.verdict != Verdict::Unchanged => {
            code.row.reasons.push(format!("{how}. These figures are of the code alone; with the benchmark's own change, it is {together}"));
            *whole = code;
        }
        code => {
            let alone = code.and_then(|code| code.row.reasons.into_iter().next());
            let alone = alone
                .map_or("The builds were equal: the code has no part in it".to_owned(), |reason| {
                    format!("For the code alone, {reason}")
                });
            let row = &mut whole.row;
            if row.verdict != Verdict::Unchanged {
                (row.verdict, row.outcome) = (Verdict::Redefined, Outcome::Pass);
                row.reasons[0] = format!("the benchmark itself changed, by {together}");
                row.instructions = None;
            }
            row.reasons.insert(1, format!("{how}. {alone}"));
        }
    }
}
