//! What rules ask of head alone: budgets, required facts, and limits beside another benchmark.

use anyhow::Result;
use benchtrail_reports::{Better, Verdict, text};

use super::finding::Finding;
use super::policy::in_unit_of;
use super::thresholds::{Court, about, doubt};
use crate::analysis::{Decision, Limit, Shift, decide_budget};
use crate::config::Rule;
use crate::measure::{Pairing, Runner};
use crate::record::{Metric, Samples};

/// How far under its limit a ratio must be for the gate's rate of false failures to hold.
const RATIO_ZONE: f64 = 0.025;

pub(super) fn judge(court: Court, pairing: &Pairing) -> Result<Vec<Finding>> {
    let id = pairing.candidate.benchmark.id();
    let facts = pairing.candidate.facts();
    let mut findings = Vec::new();
    for rule in court.policy.rules(id) {
        for (name, wanted) in rule.required_facts() {
            findings.push(match facts.get(name) {
                Some(found) if *found == wanted => Finding::check(
                    id,
                    Verdict::Unchanged,
                    format!("the fact {name} is {wanted}, as required"),
                ),
                Some(found) => Finding::check(
                    id,
                    Verdict::Failed,
                    format!("the fact {name} must be {wanted}, and is {found}"),
                ),
                None => Finding::check(
                    id,
                    Verdict::Failed,
                    format!("the fact {name} must be {wanted}, and is not reported"),
                ),
            });
        }
        findings.extend(budgets(court, rule, pairing)?);
    }
    Ok(findings)
}

/// What a benchmark that doesn't run leaves unmet.
pub(super) fn unmet(id: &str, rule: &Rule) -> Vec<Finding> {
    let facts = rule.required_facts().map(|(name, wanted)| format!("the fact {name} must be {wanted}"));
    let budget = rule.has_budget().then(|| format!("{} has a budget", rule.metric()));
    facts
        .chain(budget)
        .map(|demand| Finding::check(id, Verdict::Failed, format!("{demand}, but the benchmark doesn't run")))
        .collect()
}

fn verdict(decision: Decision) -> (Verdict, &'static str) {
    match decision {
        Decision::Over => (Verdict::Failed, "breaks"),
        Decision::Within => (Verdict::Unchanged, "keeps"),
        Decision::Doubtful | Decision::Suspect => (Verdict::Inconclusive, "varies too much to judge against"),
    }
}

fn budgets(court: Court, rule: &Rule, pairing: &Pairing) -> Result<Vec<Finding>> {
    let id = pairing.candidate.benchmark.id();
    let is_meant = |metric: &&Metric| rule.has_budget() && metric.name == rule.metric();
    let Some(metric) = pairing.candidate.metrics().into_iter().find(is_meant) else {
        let lost = pairing.reference.as_ref().and_then(|base| base.metrics().into_iter().find(is_meant));
        let reason = format!("the base reports `{}`, which has a budget, and head doesn't", rule.metric());
        return Ok(lost
            .map(|metric| about(Finding::check(id, Verdict::Failed, reason), metric))
            .into_iter()
            .collect());
    };
    let bursts = observations(&pairing.candidate, metric, rule);
    if bursts.is_empty() {
        let reason = format!("a `percentile` needs `samples`, and `{}` has only a `value`", metric.name);
        return Ok(vec![about(Finding::check(id, Verdict::Failed, reason), metric)]);
    }

    let mut findings = Vec::new();
    for (budget, word, sign) in [(&rule.max, "at most", 1.0), (&rule.min, "at least", -1.0)] {
        let Some(budget) = budget else { continue };
        let bound = in_unit_of(metric, budget)?;
        let decide = |bursts: &[&[f64]]| {
            decide_budget(bursts, rule.percentile, |value| (value - bound) * sign > 0.0, court.tests)
        };
        let (value, decision) = decide(&bursts);
        let what = rule.percentile.map_or("median".to_owned(), |percentile| format!("p{percentile}"));
        let seen = text::count(bursts.iter().map(|burst| burst.len()).sum(), "observation");
        let (verdict, verb) = verdict(decision);
        let reason = format!(
            "the {what} of {seen}, {}, {verb} the budget of {word} {budget}",
            text::quantity(value, &metric.unit)
        );
        let mut finding = about(Finding::check(id, verdict, reason), metric);
        (finding.row.head, finding.doubt) = (Some(value), doubt(decision));
        let of_base = pairing
            .reference
            .as_ref()
            .map(|base| observations(base, metric, rule))
            .filter(|bursts| !bursts.is_empty());
        if let Some((value, _)) =
            of_base.map(|bursts| decide(&bursts)).filter(|(_, decision)| *decision != Decision::Within)
        {
            let value = text::quantity(value, &metric.unit);
            finding
                .row
                .reasons
                .push(format!("the base doesn't surely keep it either, at {value} on this machine"));
        }
        findings.push(finding);
    }
    Ok(findings)
}

/// Those of each burst that the rule's budget is about.
fn observations<'a>(side: &'a Runner, metric: &Metric, rule: &Rule) -> Vec<&'a [f64]> {
    let bursts = side.readings(metric).into_iter().flatten().map(|reading| match rule.percentile {
        Some(_) => &reading.distribution[..],
        None => std::slice::from_ref(&reading.value),
    });
    bursts.filter(|burst| !burst.is_empty()).collect()
}

/// Takes a pairing of two benchmarks of head.
pub(super) fn judge_ratio(court: Court, rule: &Rule, pairing: &Pairing, all: &[Samples]) -> Finding {
    let id = pairing.candidate.benchmark.id();
    let other = pairing.reference.as_ref().map_or("", |other| other.benchmark.id());
    let Some(samples) = all
        .iter()
        .find(|samples| samples.metric.name == rule.metric() && !samples.reference_values.is_empty())
    else {
        return Finding::check(
            id,
            Verdict::Failed,
            format!("`max-ratio` needs `{}` from both this and {other}", rule.metric()),
        );
    };
    let most = rule.max_ratio.unwrap_or(1.0);
    let limit = Limit {
        share: most - 1.0,
        zone: most * RATIO_ZONE,
        tolerance: 0.0,
        better: Better::Lower,
        tests: court.tests,
    };
    // Where higher is better, twice as bad is half as much.
    let (worse, better, words) = match samples.metric.better {
        Better::Lower => (&samples.values, &samples.reference_values, ["it", other]),
        Better::Higher => (&samples.reference_values, &samples.values, [other, "this"]),
    };
    let shift = Shift::new(worse, better, samples.metric.may_be_exact());
    let decision = limit.decide(worse, better, &shift, court.is_last);
    let (verdict, verb) = verdict(decision);
    let ratio =
        shift.ratio().map_or("more than any multiple of".to_owned(), |ratio| format!("{ratio:.2} times"));
    let reason = format!(
        "{} is {ratio} {} in {} pairs, which {verb} the limit of {most}",
        words[0],
        words[1],
        pairing.pairs()
    );
    Finding { doubt: doubt(decision), ..about(Finding::check(id, verdict, reason), &samples.metric) }
}
