//! The gate as a walk calls it: on two built commits, for what was observed instead of a verdict.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;
use machine_code::select;
use model::record::{Confirmation, MEAN_TIME, Measurement, Samples};
use model::{BenchmarkId, Pair, Verdict};

use super::goal::{Decide, Topic};
use super::thresholds::Criteria;
use super::{Gate, Reason, Results, finding, full_runs, layout, redefinition};
use crate::build::Edits;
use crate::judge::engine::{End, Reach, Suite};
use crate::measure::Pairing;
use crate::warning::Warning;

/// The pairs that one benchmark's verdict rests on.
pub(super) struct Observed {
    measurement: Measurement,
    mean: Option<Samples>,
    pub found: Confirmation,
}

impl Observed {
    fn of(pairing: &Pairing) -> Self {
        Self {
            measurement: pairing.measurement(),
            mean: pairing.mean_samples(),
            found: Confirmation::default(),
        }
    }

    /// Takes full runs in place of the quick rounds, of the two commits or of their code alone.
    pub(super) fn overrule(&mut self, pairing: &Pairing) {
        self.found.is_of_full_runs = true;
        let (full, quick) = (Self::of(pairing), &self.measurement);
        let builds = |one: &Measurement| (one.build.clone(), one.reference.clone());
        if builds(&full.measurement) == builds(quick) {
            (self.measurement, self.mean) = (full.measurement, full.mean);
        } else {
            self.found.code_alone = Some(full.measurement.samples);
        }
    }

    /// A mean is stored for both sides, since the older one may have none so far.
    fn into_measurements(self, keeps_mean: bool) -> impl Iterator<Item = Measurement> {
        let (mut own, mean) = (self.measurement, self.mean.filter(|_| keeps_mean));
        let of_old = |(mean, build): (Samples, _)| Measurement {
            benchmark: own.benchmark.clone(),
            build,
            reference: Some(own.build.clone()),
            samples: vec![Samples {
                values: mean.reference_values,
                reference_values: mean.values,
                ..mean
            }],
            confirmation: Some(Confirmation::default()),
            ..Measurement::default()
        };
        let of_old = mean.clone().zip(own.reference.clone()).map(of_old);
        own.samples.extend(mean);
        own.confirmation = Some(self.found);
        of_old.into_iter().chain([own])
    }
}

impl Gate<'_> {
    /// A benchmark that fails on either side stays unsettled, and gets a warning in place of its
    /// measurement. A mean time is kept where it alone regressed, or where it `has_mean` already.
    pub(crate) fn settle(
        &self,
        suites: Pair<&Rc<Suite>>,
        ids: &BTreeSet<&BenchmarkId>,
        has_mean: impl Fn(&str) -> bool,
    ) -> Result<(Vec<Measurement>, Vec<Warning>)> {
        let (Pair { old, new }, mut results) = (suites, Results::default());
        let edits = Edits::between(&self.project.repository, &old.revision, &new.revision, true)?;
        let reaches = self
            .engine
            .reach(Pair::new(old, new), ids.iter().copied())?;
        let criteria = Criteria {
            evidence: Some(&self.evidence),
            precision: self.precision,
            ..self.criteria(ids.len())
        };
        let goal = Decide {
            topic: Topic::All,
            criteria,
        };
        let questions = Suite::questions(Pair::new(old, new), ids.iter().copied(), goal)?;
        for (id, reach) in &reaches {
            if let Reach::Changes(changes) = reach {
                (results.why_timed).insert(id.clone(), Reason::Reaches(changes.clone()));
            }
        }
        let mut faults = Vec::new();
        for answer in self.engine.ask_all(questions)? {
            if matches!(answer.end, End::Settled | End::OutOfTime) {
                let pairing = &answer.pairing;
                (results.observed).insert(pairing.id().clone(), Observed::of(pairing));
                results.add(&answer)?;
            } else if let End::Failed(failure) = answer.end {
                faults.push((answer.pairing.id().clone(), failure.fault));
            }
        }
        redefinition::separate(self, Ok(()), &edits, [old, new], &mut results)?;
        results.note_why_timed();
        full_runs::of_regressions(self, Ok(()), &mut results)?;
        layout::count_and_shuffle(self, &mut results)?;
        full_runs::of_passes(self, &mut results)?;

        for finding in &results.findings {
            if let Some(Reason::FullRunFailed(fault)) = &finding.reason {
                results.observed.remove(&*finding.row.benchmark);
                faults.push((finding.row.benchmark.clone().into(), fault.clone()));
            }
        }
        let warn = |(benchmark, fault)| Warning::NotSettled {
            benchmark,
            commits: Pair::new(&self.sides.base, &self.sides.head).map(Clone::clone),
            fault,
        };
        let rows = finding::merged(results.findings)
            .into_iter()
            .map(|one| one.row);
        let rows = rows.filter(|row| row.metric == MEAN_TIME && row.verdict == Verdict::Regressed);
        let slower_means = BTreeSet::from_iter(rows.map(|row| row.benchmark));
        let finish = |(id, mut observed): (BenchmarkId, Observed)| {
            let (found, package) = (&mut observed.found, Vec::from_iter(id.split('/').take(1)));
            found.toolchain = new.revision.toolchain_since(&old.revision);
            found.dependencies = new.revision.dependencies_since(&old.revision, &package);
            if !edits.may_be_code(&id) || found.code_alone.is_some() {
                found.edited = edits.of(&id);
            }
            if let Some(Reach::Changes(changes)) = reaches.get(&id) {
                found.reaches = select::names(changes);
            }
            observed.into_measurements(slower_means.contains(&*id) || has_mean(&id))
        };
        let measurements = results.observed.into_iter().flat_map(finish).collect();
        Ok((measurements, faults.into_iter().map(warn).collect()))
    }
}
