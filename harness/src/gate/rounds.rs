//! Measures in rounds: two pairs for each benchmark that is still in doubt.
//!
//! Taking turns spreads each benchmark over time, so that one bad second spoils little of any.

use std::time::Duration;

use anyhow::Result;
use benchtrail_reports::{TIME, Verdict};

use super::finding::{Doubt, Finding};
use super::thresholds::Court;
use super::{Gate, checks, roster, thresholds};
use crate::analysis::FEWEST_PAIRS;
use crate::config::Rule;
use crate::measure::{Benchmark, Pairing, Side};
use crate::statistics::median;

/// The most that one benchmark may take of the time that others left, in multiples of its own.
const LARGEST_SHARE: u32 = 4;

#[derive(Clone, Copy)]
pub(super) enum Question<'a> {
    /// Head against the base, where that runs, and against its checks.
    All,
    /// Only whether it is worse than the base.
    Change,
    /// One benchmark of head against another.
    Ratio(&'a Rule),
}

pub(super) struct Trial<'a> {
    pairing: Pairing,
    question: Question<'a>,
    doubt: Doubt,
    findings: Vec<Finding>,
}

impl<'a> Trial<'a> {
    pub(super) fn new(benchmark: &Benchmark, beside: Option<&Benchmark>, question: Question<'a>) -> Self {
        Self {
            pairing: Pairing::new(benchmark, beside, None),
            question,
            doubt: Doubt::Open,
            findings: Vec::new(),
        }
    }

    fn id(&self) -> &str {
        self.pairing.candidate.benchmark.id()
    }

    fn judge(&mut self, court: Court) -> Result<()> {
        let samples = self.pairing.samples();
        self.findings = match self.question {
            Question::Ratio(rule) => vec![checks::judge_ratio(court, rule, &self.pairing, &samples)],
            Question::Change | Question::All => thresholds::judge(court, &self.pairing, &samples)?,
        };
        if let Question::All = self.question {
            // This carries head's time to the row of a benchmark that has no base.
            let mut alone = Finding::check(self.id(), Verdict::Unchanged, "");
            alone.row.reasons.clear();
            alone.row.head = samples
                .iter()
                .find(|samples| samples.metric.name == TIME)
                .and_then(|times| median(&times.values));
            self.findings.push(alone);
            self.findings.extend(checks::judge(court, &self.pairing)?);
        }
        self.doubt = self.findings.iter().map(|finding| finding.doubt).max().unwrap_or(Doubt::None);
        Ok(())
    }

    /// Returns false, and settles the trial, if a burst failed.
    fn take_round(&mut self) -> Result<bool> {
        for _ in 0..2 {
            let Err((side, fault)) = self.pairing.take_pair()? else { continue };
            self.findings = match (side, self.question) {
                (Side::Candidate, _) => vec![Finding::new(
                    self.id(),
                    Verdict::Failed,
                    format!("it ran at head, and then failed: {}", fault.cause()),
                )],
                (Side::Reference, Question::Ratio(_)) => {
                    vec![Finding::check(
                        self.id(),
                        Verdict::Inconclusive,
                        format!("the benchmark that it is held against failed: {}", fault.cause()),
                    )]
                }
                (Side::Reference, _) => vec![roster::without_base(self.id(), &fault)],
            };
            self.doubt = Doubt::None;
            return Ok(false);
        }
        Ok(true)
    }
}

impl Gate<'_> {
    pub(super) fn run_trials(&mut self, mut trials: Vec<Trial>) -> Result<Vec<Finding>> {
        let own_time = self.settings.max_time;
        let all_time = own_time.saturating_mul(trials.len() as u32);
        let tests = trials.iter().map(|trial| 1 + self.policy.rules(trial.id()).count()).sum();
        let court = Court { policy: &self.policy, tests, is_last: false };
        loop {
            let spent: Duration = trials.iter().map(|trial| trial.pairing.spent).sum();
            let has_time = |trial: &Trial| {
                spent < all_time && trial.pairing.spent < own_time.saturating_mul(LARGEST_SHARE)
            };
            let goes_on = |trial: &Trial| match trial.doubt {
                Doubt::None => false,
                Doubt::Open => trial.pairing.pairs() < FEWEST_PAIRS || has_time(trial),
                Doubt::Suspect => true,
            };
            let open = trials.iter().filter(|trial| goes_on(trial)).count();
            if open == 0 {
                break;
            }
            trials[0].pairing.candidate.benchmark.build().surroundings.end_strays()?;
            let all = trials.len();
            for trial in trials.iter_mut().filter(|trial| goes_on(trial)) {
                self.status.passing(&format!(
                    "{open} of {all} in doubt; pair {} of {}",
                    trial.pairing.pairs() + 1,
                    trial.id()
                ));
                if trial.take_round()? && trial.pairing.pairs() >= FEWEST_PAIRS {
                    trial.judge(court)?;
                }
            }
        }
        for trial in trials.iter_mut().filter(|trial| trial.doubt != Doubt::None) {
            trial.judge(Court { is_last: true, ..court })?;
        }
        for trial in &trials {
            let metrics = trial.pairing.candidate.metrics();
            self.metrics_seen
                .extend(metrics.iter().map(|metric| (trial.id().to_owned(), metric.name.clone())));
        }
        let rows = trials.iter_mut().flat_map(|Trial { findings, pairing, .. }| {
            findings
                .iter_mut()
                .filter(|finding| !finding.is_check)
                .map(|finding| (&mut finding.row, &*pairing))
        });
        self.count_work(rows.collect())?;
        Ok(trials.into_iter().flat_map(|trial| trial.findings).collect())
    }
}
