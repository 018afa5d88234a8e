//! What rules ask of head alone: budgets, required facts, and limits beside another
//! benchmark.

use anyhow::Result;
use model::record::{Metric, Samples};
use model::{Better, Verdict};
use statistics::{Decision, Limit, Shift, decide_budget};

use super::finding::Finding;
use super::policy::in_unit_of;
use super::thresholds::{Criteria, doubt};
use super::{BudgetCheck, RatioCheck, Reason};
use crate::measure::{Pairing, Runner};
use crate::project::config::Rule;

/// How far under its limit a ratio must be for the gate's rate of false failures to hold.
const RATIO_ZONE: f64 = 0.025;

pub(super) fn judge(criteria: Criteria, pairing: &Pairing) -> Result<Vec<Finding>> {
    let (id, facts) = (pairing.id(), pairing.candidate.facts());
    let mut findings = Vec::new();
    for rule in criteria.policy.rules(id) {
        for (name, wanted) in rule.required_facts() {
            let found = facts.get(name).cloned();
            let verdict = if found.as_ref() == Some(&wanted) {
                Verdict::Unchanged
            } else {
                Verdict::Failed
            };
            findings.push(Finding::check(
                id,
                verdict,
                Reason::RequiredFact {
                    name: name.clone(),
                    wanted,
                    found,
                },
            ));
        }
        findings.extend(budgets(criteria, rule, pairing)?);
    }
    Ok(findings)
}

/// What a benchmark that doesn't run leaves unmet.
pub(super) fn unmet(id: &str, rule: &Rule) -> Vec<Finding> {
    let facts = rule
        .required_facts()
        .map(|(name, wanted)| Reason::FactUnchecked {
            name: name.clone(),
            wanted,
        });
    let budget = rule.has_budget().then(|| Reason::BudgetUnchecked {
        metric: rule.metric().to_owned(),
    });
    facts
        .chain(budget)
        .map(|reason| Finding::check(id, Verdict::Failed, reason))
        .collect()
}

fn decided(id: &str, decision: Decision, reason: Reason) -> Finding {
    let verdict = match decision {
        Decision::Over => Verdict::Failed,
        Decision::Within => Verdict::Unchanged,
        Decision::Doubtful | Decision::Suspect => Verdict::Inconclusive,
    };
    Finding {
        doubt: doubt(decision),
        ..Finding::check(id, verdict, reason)
    }
}

fn budgets(criteria: Criteria, rule: &Rule, pairing: &Pairing) -> Result<Vec<Finding>> {
    let (id, base) = (pairing.id(), pairing.reference.as_ref());
    let failed = |reason, metric| Finding::check(id, Verdict::Failed, reason).about(metric);
    let is_meant = |metric: &&Metric| rule.has_budget() && metric.name == rule.metric();
    let Some(metric) = pairing.candidate.metrics().into_iter().find(is_meant) else {
        let lost = base.and_then(|base| base.metrics().into_iter().find(is_meant));
        return Ok(Vec::from_iter(lost.map(|metric| {
            failed(Reason::LostBudgetMetric(metric.name.clone()), metric)
        })));
    };
    let runs = observations(&pairing.candidate, metric, rule);
    if runs.is_empty() {
        return Ok(vec![failed(
            Reason::PercentileNeedsSamples(metric.name.clone()),
            metric,
        )]);
    }

    let mut findings = Vec::new();
    for (budget, is_maximum) in [(&rule.max, true), (&rule.min, false)] {
        let Some(budget) = budget.clone() else {
            continue;
        };
        let bound = in_unit_of(metric, &budget)?;
        let breaks = |value: f64| {
            if is_maximum {
                value > bound
            } else {
                value < bound
            }
        };
        let decide = |runs: &[&[f64]]| decide_budget(runs, rule.percentile, breaks, criteria.tests);
        let (value, decision) = decide(&runs);
        let check = BudgetCheck {
            percentile: rule.percentile,
            observations: runs.iter().map(|run| run.len()).sum(),
            value,
            unit: metric.unit.clone(),
            budget,
            is_maximum,
            decision,
        };
        let mut finding = decided(id, decision, Reason::Budget(check)).about(metric);
        finding.row.head = Some(value);
        let of_base = base
            .map(|base| observations(base, metric, rule))
            .filter(|runs| !runs.is_empty());
        if let Some((value, decision)) = of_base.map(|runs| decide(&runs))
            && decision != Decision::Within
        {
            finding.notes.push(Reason::BaseNearBudget {
                value,
                unit: metric.unit.clone(),
            });
        }
        findings.push(finding);
    }
    Ok(findings)
}

/// Those of each run that the rule's budget is about.
fn observations<'a>(side: &'a Runner, metric: &Metric, rule: &Rule) -> Vec<&'a [f64]> {
    let runs = side
        .readings(metric)
        .into_iter()
        .flatten()
        .map(|reading| match rule.percentile {
            Some(_) => &reading.distribution[..],
            None => std::slice::from_ref(&reading.value),
        });
    runs.filter(|run| !run.is_empty()).collect()
}

/// Takes a pairing of two benchmarks of head.
pub(super) fn judge_ratio(
    criteria: Criteria,
    rule: &Rule,
    pairing: &Pairing,
    all: &[Samples],
) -> Finding {
    let id = pairing.id();
    let other = pairing
        .reference
        .as_ref()
        .map_or(id, |other| other.benchmark.id())
        .clone();
    let is_meant = |samples: &&Samples| {
        samples.metric.name == rule.metric() && !samples.reference_values.is_empty()
    };
    let Some(samples) = all.iter().find(is_meant) else {
        let metric = rule.metric().to_owned();
        return Finding::check(
            id,
            Verdict::Failed,
            Reason::RatioLacksMetric { metric, other },
        );
    };
    let most = rule.max_ratio.unwrap_or(1.0);
    let limit = Limit {
        share: most - 1.0,
        zone: most * RATIO_ZONE,
        tolerance: 0.0,
        better: Better::Lower,
        tests: criteria.tests,
    };
    // Where higher is better, twice as bad is half as much.
    let (worse, better) = match samples.metric.better {
        Better::Lower => (&samples.values, &samples.reference_values),
        Better::Higher => (&samples.reference_values, &samples.values),
    };
    let shift = Shift::new(worse, better, samples.metric.may_be_exact());
    let decision = limit.decide(worse, better, &shift, criteria.is_last);
    let (better, ratio, pairs) = (samples.metric.better, shift.ratio(), pairing.pairs());
    decided(
        id,
        decision,
        Reason::Ratio(RatioCheck {
            other,
            better,
            ratio,
            pairs,
            most,
            decision,
        }),
    )
    .about(&samples.metric)
}
