//! What settles one of the gate's questions, and what its answer means.

use anyhow::Result;
use model::Verdict;
use statistics::{FEWEST_PAIRS, median};

use super::finding::Finding;
use super::thresholds::{self, Criteria};
use super::{Reason, checks};
use crate::error::Stop;
use crate::judge::engine::{Answer, Doubt, End, Goal, Pace};
use crate::measure::{Pairing, Side, SideFault};
use crate::project::config::Rule;

pub(super) const PACE: Pace = Pace {
    leaves_time: true,
    stores_answers: false,
};

/// Once a benchmark has regressed, one that is not far over its limit gets only this part of `max-time`.
const SHARES_IN_FAILING_GATE: u32 = 4;

#[derive(Clone, Copy)]
pub(super) enum Topic<'a> {
    /// Head against the base, where that runs, and against its checks.
    All,
    /// Only whether it is worse than the base.
    Change,
    /// One benchmark of head against another.
    Ratio(&'a Rule),
}

#[derive(Clone, Copy)]
pub(super) struct Decide<'a> {
    pub topic: Topic<'a>,
    pub criteria: Criteria<'a>,
}

impl Goal for Decide<'_> {
    const LARGEST_SHARE: u32 = thresholds::MAX_TIME_FACTOR;

    fn note(&self, pairing: &Pairing) -> Result<()> {
        if let Some((evidence, times)) = self.criteria.evidence.zip(pairing.time_samples()) {
            let alone = Criteria {
                evidence: None,
                ..self.criteria
            };
            let time = thresholds::judge(alone, pairing, &[times])?
                .into_iter()
                .next();
            evidence.note(pairing.id(), time.map_or(0.0, |time| time.odds));
        }
        Ok(())
    }

    fn doubt(&mut self, pairing: &Pairing) -> Result<Doubt> {
        if pairing.pairs() < FEWEST_PAIRS && !pairing.has_exact_counts() {
            return Ok(Doubt::TooFewPairs);
        }
        let findings = self.judge(pairing, false)?;
        let Criteria {
            evidence,
            max_time,
            precision,
            ..
        } = self.criteria;
        let of_gate = evidence.filter(|_| precision.is_none());
        if findings
            .iter()
            .any(|one| one.row.verdict == Verdict::Regressed)
        {
            of_gate.inspect(|all| all.has_regression.set(true));
        }
        let is_moot = of_gate.is_some_and(|all| all.has_regression.get())
            && pairing.spent > max_time / SHARES_IN_FAILING_GATE;
        let doubts = findings.iter().map(|finding| finding.doubt);
        let of_walk = precision.map(|one| one.doubt(pairing));
        Ok(
            match doubts.chain(of_walk).fold(Doubt::None, Doubt::or_larger) {
                Doubt::Open(..=thresholds::SUSPECT_WEIGHT) if is_moot => Doubt::Futile,
                doubt => doubt,
            },
        )
    }
}

impl Decide<'_> {
    /// `is_last` says that no more pairs will come.
    pub(super) fn judge(&self, pairing: &Pairing, is_last: bool) -> Result<Vec<Finding>> {
        let (samples, criteria) = (
            pairing.samples(),
            Criteria {
                is_last,
                ..self.criteria
            },
        );
        let mut findings = match self.topic {
            Topic::Ratio(rule) => vec![checks::judge_ratio(criteria, rule, pairing, &samples)],
            Topic::Change | Topic::All => thresholds::judge(criteria, pairing, &samples)?,
        };
        if let Topic::All = self.topic {
            // This carries head's time to the row of a benchmark that has no base.
            let mut alone = Finding::check(pairing.id(), Verdict::Unchanged, None);
            alone.row.head = median(&pairing.candidate.main_values());
            findings.push(alone);
            findings.extend(checks::judge(criteria, pairing)?);
        }
        Ok(findings)
    }
}

pub(super) fn findings(Answer { goal, pairing, end }: &Answer<Decide>) -> Result<Vec<Finding>> {
    let (id, is_ratio) = (pairing.id(), matches!(goal.topic, Topic::Ratio(_)));
    Ok(match end {
        End::Settled | End::Stopped(Doubt::None) => goal.judge(pairing, false)?,
        End::OutOfTime => goal.judge(pairing, true)?,
        End::Stopped(_) => {
            let unfinished = Reason::Unfinished {
                stop: stop(),
                pairs: pairing.pairs(),
            };
            if pairing.pairs() < FEWEST_PAIRS {
                let mut finding = Finding::new(id, Verdict::Inconclusive, unfinished);
                let so_far = match pairing.pairs() {
                    2.. => goal.judge(pairing, true)?,
                    _ => Vec::new(),
                };
                (finding.is_check, finding.row.pairs) = (is_ratio, pairing.pairs());
                finding.row.probably_regressed =
                    so_far.iter().any(|one| one.row.probably_regressed);
                return Ok(vec![finding]);
            }
            let mut findings = goal.judge(pairing, true)?;
            for open in findings
                .iter_mut()
                .filter(|one| one.row.verdict == Verdict::Inconclusive)
            {
                open.reason = Some(unfinished.clone());
            }
            findings
        }
        End::Failed(SideFault {
            side: Side::Candidate,
            fault,
        }) => {
            vec![Finding::new(
                id,
                Verdict::Failed,
                Reason::FailedAfterRunning(fault.clone()),
            )]
        }
        End::Failed(SideFault { fault, .. }) if is_ratio => {
            vec![Finding::check(
                id,
                Verdict::Inconclusive,
                Reason::CounterpartFailed(fault.clone()),
            )]
        }
        End::Failed(SideFault { fault, .. }) => {
            vec![Finding::new(
                id,
                Verdict::Inconclusive,
                Reason::NoBase(fault.clone()),
            )]
        }
    })
}

/// Why the command is ending early.
pub(super) fn stop() -> Stop {
    if process::check_interrupt().is_err() {
        Stop::Interrupted
    } else {
        Stop::OutOfBudget
    }
}
