//! Measures a suspected change again, parent against child, and looks for its cause while both are built.

use std::collections::BTreeSet;

use anyhow::Result;
use benchtrail_reports::{INSTRUCTIONS, TIME};

use super::{Context, Held, Walk};
use crate::analysis::{Support, Suspect, support};
use crate::build::Edits;
use crate::measure::{self, Benchmark, Counter, Loaded, MOST_EXPLAINED, Side};
use crate::record::{Inquiry, Measurement, Target, Visit};
use crate::statistics::{Estimate, log_ratio};

/// The most times that one benchmark is measured while its change is neither confirmed nor refuted.
const MOST_LOOKS: usize = 3;

/// One benchmark whose change stood up to a second look.
struct Lead {
    id: String,
    /// Its newest measurement in the visit, which gets what is found.
    index: usize,
    wants_counts: bool,
}

impl Walk<'_> {
    /// Where either commit no longer builds or runs, nothing is stored, and the change stays unconfirmed.
    pub(super) fn inquire(&mut self, previous: &str, commit: &str, suspects: &[Suspect]) -> Result<()> {
        let Context { project, progress, .. } = self.context;
        let mut by_size: Vec<_> = suspects.iter().collect();
        by_size.sort_by(|a, b| b.size.abs().total_cmp(&a.size.abs()));
        let mut seen = BTreeSet::new();
        by_size.retain(|suspect| seen.insert(&suspect.benchmark));
        progress.confirming(previous, commit, by_size.len());
        let Some([mut old, mut new]) = self.load_both(previous, commit)? else { return Ok(()) };
        let edits = Edits::between(&project.repository, &old.revision, &new.revision)?;

        let rustc = new.revision.rustc.clone();
        let mut visit = Visit { commit: commit.to_owned(), rustc, cpu: self.cpu.clone(), ..Visit::default() };
        let mut leads = Vec::new();
        for id in by_size.into_iter().map(|suspect| &suspect.benchmark) {
            let Some([before, after]) = in_both(id, &mut old, &mut new)? else { continue };
            // A build that differs from the stored one must be tied to this commit.
            let (name, build) = (after.build().target.clone(), Some(after.build().fingerprint.clone()));
            let target = Target { name, build, ..Target::default() };
            visit.targets.extend((!visit.targets.contains(&target)).then_some(target));

            let packages: Vec<_> = id.split('/').take(1).collect();
            let inquiry = Inquiry {
                toolchain: new.revision.toolchain_since(&old.revision),
                dependencies: new.revision.dependencies_since(&old.revision, &packages),
                edited: edits.of(id),
                ..Inquiry::default()
            };
            let own: Vec<_> = suspects.iter().filter(|suspect| suspect.benchmark == *id).collect();
            let (looks, stands) = self.look_again([&before, &after], &own)?;
            visit
                .measurements
                .extend(looks.into_iter().map(|one| Measurement { inquiry: Some(inquiry.clone()), ..one }));
            let is_work = own.iter().any(|suspect| [TIME, INSTRUCTIONS].contains(&&*suspect.metric));
            let wants_counts = is_work && leads.len() < MOST_EXPLAINED;
            leads.extend(stands.then(|| Lead {
                id: id.clone(),
                index: visit.measurements.len() - 1,
                wants_counts,
            }));
        }

        let (mut edited, plain): (Vec<_>, Vec<_>) =
            leads.into_iter().partition(|lead| !edits.of(&lead.id).is_empty());
        for lead in &plain {
            if let Some(both) = in_both(&lead.id, &mut old, &mut new)? {
                self.count_work(lead, both, &mut visit)?;
            }
        }
        let names = new.names();
        if edited.is_empty() {
            self.reference = Some(Held { commit: previous.to_owned(), loaded: old });
            self.candidate = Some(Held { commit: commit.to_owned(), loaded: new });
        } else {
            self.separate(&edits, [old, new], &mut edited, &mut visit)?;
        }
        self.save(visit, &names)
    }

    /// Takes both out of the walk's hands, and builds only what the slots don't have.
    fn load_both(&mut self, previous: &str, commit: &str) -> Result<Option<[Loaded; 2]>> {
        let has = |held: &Option<Held>, commit| held.as_ref().is_some_and(|held| held.commit == commit);
        if has(&self.reference, commit) || has(&self.candidate, previous) {
            self.swap_sides()?;
        }
        if !has(&self.reference, previous) {
            self.load_reference(previous)?;
        }
        let new = match self.candidate.take().filter(|held| held.commit == commit) {
            Some(held) => Some(held.loaded),
            None => self.load(Side::Candidate, commit)?.ok(),
        };
        Ok(self.reference.take().zip(new).map(|(old, new)| [old.loaded, new]))
    }

    /// Returns the measurements, and whether some suspected change still stands after them.
    fn look_again(&self, both: [&Benchmark; 2], suspects: &[&Suspect]) -> Result<(Vec<Measurement>, bool)> {
        let (mut looks, mut answers) = (Vec::new(), Vec::new());
        while looks.len() < MOST_LOOKS && (looks.is_empty() || answers.contains(&Support::Open)) {
            let Some(look) = self.pair(both)? else { break };
            looks.push(look);
            let answer = |suspect: &&Suspect| {
                let samples = looks
                    .iter()
                    .flat_map(|look| &look.samples)
                    .filter(|one| one.metric.name == suspect.metric);
                let again =
                    Estimate::pooled(samples.filter_map(|one| log_ratio(&one.values, &one.reference_values)));
                // Only an exact value changes from or to zero.
                again.map_or(Support::Confirmed, |again| support(suspect.size, again))
            };
            answers = suspects.iter().map(answer).collect();
        }
        Ok((looks, answers.iter().any(|&answer| answer != Support::Refuted)))
    }

    fn pair(&self, [old, new]: [&Benchmark; 2]) -> Result<Option<Measurement>> {
        self.context.progress.measuring(new.id(), 0);
        Ok(measure::measure(new, Some(old), self.stored_size(new.id()), self.context.settings.max_time)?.ok())
    }

    fn count_work(&self, lead: &Lead, [old, new]: [Benchmark; 2], visit: &mut Visit) -> Result<()> {
        if lead.wants_counts {
            self.context.progress.counting(&lead.id);
            let inquiry = visit.measurements[lead.index].inquiry.get_or_insert_default();
            match Counter::new(self.context.settings).compare(&old, &new)? {
                Ok(counts) => inquiry.instructions = Some(counts),
                Err(note) => inquiry.notes.extend(note),
            }
        }
        Ok(())
    }

    /// Builds the new benchmarks on the old code and, for those that this fails, the old ones on the new code.
    fn separate(
        &mut self,
        edits: &Edits,
        [old, new]: [Loaded; 2],
        leads: &mut Vec<Lead>,
        visit: &mut Visit,
    ) -> Result<()> {
        let Context { project, progress, .. } = self.context;
        progress.separating();
        if let Ok(grafted) = self.build(Side::Reference, &edits.on_old_code(&project.repository)?)? {
            self.isolate([grafted, new], leads, visit)?;
        }
        if !leads.is_empty()
            && let Ok(grafted) = self.build(Side::Candidate, &edits.on_new_code(&project.repository)?)?
            && let Ok(old) = self.build(Side::Reference, &old.revision.commit)?
        {
            self.isolate([old, grafted], leads, visit)?;
        }
        Ok(())
    }

    /// Takes two revisions that differ in code alone. A lead that runs in both leaves the list.
    fn isolate(
        &self,
        [mut old, mut new]: [Loaded; 2],
        leads: &mut Vec<Lead>,
        visit: &mut Visit,
    ) -> Result<()> {
        for lead in std::mem::take(leads) {
            let samples = match in_both(&lead.id, &mut old, &mut new)? {
                Some([old, new]) if old.build().fingerprint == new.build().fingerprint => Some(Vec::new()),
                Some([old, new]) => {
                    let measurement = self.pair([&old, &new])?;
                    self.count_work(&lead, [old, new], visit)?;
                    measurement.map(|measurement| measurement.samples)
                }
                None => None,
            };
            match samples {
                Some(_) => {
                    visit.measurements[lead.index].inquiry.get_or_insert_default().code_alone = samples
                }
                None => leads.push(lead),
            }
        }
        Ok(())
    }
}

fn in_both(id: &str, old: &mut Loaded, new: &mut Loaded) -> Result<Option<[Benchmark; 2]>> {
    Ok(match (old.benchmark(id)?, new.benchmark(id)?) {
        (Some(Ok(old)), Some(Ok(new))) => Some([old, new]),
        _ => None,
    })
}
