//! Judges head against base, metric by metric, and says why.

use std::collections::BTreeSet;

use anyhow::Result;
use benchtrail_reports::{Better, Distributions, INSTRUCTIONS, Row, TIME, Verdict, text};

use super::Policy;
use super::finding::{Doubt, Finding};
use crate::amounts::Percent;
use crate::analysis::{Decision, Limit, Shift};
use crate::measure::{JITTER, Pairing, Runner};
use crate::record::{Metric, Samples};
use crate::statistics::quantile;

/// What a judgement needs besides the pairs.
#[derive(Clone, Copy)]
pub(super) struct Court<'a> {
    pub policy: &'a Policy<'a>,
    /// The number of tests that share the gate's rate of false failures.
    pub tests: usize,
    /// No more pairs will come.
    pub is_last: bool,
}

pub(super) fn judge(court: Court, pairing: &Pairing, all: &[Samples]) -> Result<Vec<Finding>> {
    let id = pairing.candidate.benchmark.id();
    let (mut findings, mut also) = (Vec::new(), Vec::new());
    for samples in all.iter().filter(|samples| !samples.reference_values.is_empty()) {
        let shift = shift(samples);
        match judge_metric(court, id, samples, &shift)? {
            Some(finding) => findings.push(with_numbers(finding, &samples.metric, &shift, pairing)),
            None => also.extend(moved(&samples.metric, &shift)),
        }
    }
    let Some(base) = &pairing.reference else { return Ok(findings) };

    also.extend(tail(pairing, base));
    let own = pairing.candidate.metrics();
    for lost in
        base.metrics().difference(&own).filter(|metric| court.policy.threshold(id, &metric.name).is_some())
    {
        let reason = format!(
            "the base reports `{}` in `{}`, which has a threshold, and head doesn't",
            lost.name, lost.unit
        );
        findings.push(about(Finding::new(id, Verdict::Failed, reason), lost));
    }
    let (old, new) = (base.facts(), pairing.candidate.facts());
    for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let [old, new] = [&old, &new].map(|facts| facts.get(name).map_or("not given", String::as_str));
        also.extend((old != new).then(|| format!("the fact {name} went from {old} to {new}")));
    }
    if let Some(time) = findings.iter_mut().find(|finding| finding.row.metric == TIME) {
        time.row.reasons.extend(also);
    }
    Ok(findings)
}

fn shift(samples: &Samples) -> Shift {
    Shift::new(&samples.values, &samples.reference_values, samples.metric.may_be_exact())
}

pub(super) fn about(mut finding: Finding, metric: &Metric) -> Finding {
    (finding.row.metric, finding.row.unit) = (metric.name.clone(), metric.unit.clone());
    finding
}

fn with_numbers(finding: Finding, metric: &Metric, shift: &Shift, pairing: &Pairing) -> Finding {
    let finding = about(finding, metric);
    let row = Row {
        ratio: shift.ratio(),
        interval: shift.interval().or(shift.ratio().map(|ratio| [ratio; 2])),
        base: Some(shift.old),
        head: Some(shift.new),
        pairs: pairing.pairs(),
        seconds: pairing.spent.as_secs_f64(),
        distributions: pairing.reference.as_ref().map(|base| Distributions {
            base: quantiles(base, metric),
            head: quantiles(&pairing.candidate, metric),
        }),
        ..finding.row
    };
    Finding { row, ..finding }
}

/// At most 101, of the samples that the benchmark reports itself, or else of its bursts.
fn quantiles(side: &Runner, metric: &Metric) -> Vec<f64> {
    let mut all = Vec::<f64>::new();
    for reading in side.readings(metric).into_iter().flatten() {
        all.extend(&reading.distribution);
        all.extend(reading.distribution.is_empty().then_some(reading.value));
    }
    all.sort_by(f64::total_cmp);
    let last = all.len().clamp(2, 101) - 1;
    (0..=last).filter_map(|rank| quantile(&all, rank as f64 / last as f64)).collect()
}

pub(super) fn doubt(decision: Decision) -> Doubt {
    match decision {
        Decision::Over | Decision::Within => Doubt::None,
        Decision::Doubtful => Doubt::Open,
        Decision::Suspect => Doubt::Suspect,
    }
}

/// `None` for a metric that isn't gated.
fn judge_metric(court: Court, id: &str, samples: &Samples, shift: &Shift) -> Result<Option<Finding>> {
    let (policy, Samples { metric, values: new, reference_values: old, .. }) = (court.policy, samples);
    let of_base = policy.threshold_of_base(id, &metric.name);
    // A change that loosens its own gate is shown as accepting what the base would have refused.
    let (threshold, allowed) = match (policy.threshold(id, &metric.name), of_base) {
        (None, of_base) => {
            return Ok(of_base.and_then(|threshold| no_longer_gated(id, metric, shift, threshold)));
        }
        (Some(own), Some(of_base)) if of_base < own => {
            (of_base, Some((own, "this change's own benchtrail.toml")))
        }
        (Some(own), _) => (own, None),
    };
    let accept = policy.accept(id).map(|accept| (accept.up_to, &*accept.reason));
    let allowed = allowed
        .into_iter()
        .chain(accept)
        .filter(|(size, _)| *size > threshold)
        .max_by(|a, b| a.0.0.total_cmp(&b.0.0));

    let jitter = if metric.name == INSTRUCTIONS { JITTER * shift.old } else { 0.0 };
    let usual = Limit {
        share: threshold.0,
        zone: threshold.0 / 2.0,
        tolerance: policy.tolerance(id, metric)?.max(jitter),
        better: metric.better,
        tests: court.tests,
    };
    let limit = Limit { share: allowed.map_or(threshold, |(size, _)| size).0, ..usual };
    let named = allowed.map_or(format!("the {threshold} threshold"), |(size, source)| {
        format!("the {size} accepted by {source}")
    });
    let tolerates = limit.tolerance > 0.0
        && Limit { tolerance: 0.0, ..limit }.is_exceeded(shift.new, shift.old)
        && !limit.is_exceeded(shift.new, shift.old);
    let named = if tolerates {
        format!("the tolerance of {}", text::quantity(limit.tolerance, &metric.unit))
    } else {
        named
    };
    let count =
        |limit: Limit| new.iter().zip(old).filter(|(new, old)| limit.is_exceeded(**new, **old)).count();
    let pairs = new.len();
    let proof = |words: String| if shift.is_exact { "the values are exact".to_owned() } else { words };
    let change = describe(metric, shift);

    let decision = limit.decide(new, old, shift, court.is_last);
    let mut doubt = doubt(decision);
    let (verdict, reason) = match decision {
        Decision::Over if shift.ratio().is_none() => (
            Verdict::Regressed,
            format!(
                "{change}; from zero, any worsening past the tolerance of {} counts",
                text::quantity(usual.tolerance, &metric.unit)
            ),
        ),
        Decision::Over => {
            let lowered = Percent(limit.lowered().share);
            let proof = proof(format!(
                "{} of {pairs} pairs were over {lowered}, too many for chance",
                count(limit.lowered())
            ));
            (Verdict::Regressed, format!("{change} is over {named}; {proof}"))
        }
        Decision::Doubtful | Decision::Suspect => {
            let advice = "a longer --max-time may settle it";
            (
                Verdict::Inconclusive,
                format!(
                    "{change}: time ran out with {} of {pairs} pairs over {named}; {advice}",
                    count(limit)
                ),
            )
        }
        Decision::Within => {
            let proof = proof(format!(
                "{} of {pairs} pairs were within it, too many for chance",
                pairs - count(limit)
            ));
            let reversed = Limit { better: metric.better.opposite(), ..usual };
            let seems_better = reversed.is_exceeded(shift.new, shift.old);
            if usual.is_exceeded(shift.new, shift.old) {
                (
                    Verdict::Accepted,
                    format!("{change} is over the {threshold} threshold, but within {named}; {proof}"),
                )
            } else if seems_better
                && shift.ends.iter().all(|&end| reversed.lowered().is_exceeded(end, shift.old))
            {
                (Verdict::Improved, format!("{change} is better by more than the {threshold} threshold"))
            } else {
                doubt = if seems_better { Doubt::Open } else { doubt };
                (Verdict::Unchanged, format!("{change} is within {named}; {proof}"))
            }
        }
    };
    let mut finding = Finding { doubt, ..Finding::new(id, verdict, reason) };
    finding.row.limit =
        Some(if metric.better == Better::Lower { 1.0 + limit.share } else { 1.0 - limit.share });
    Ok(Some(finding))
}

fn no_longer_gated(id: &str, metric: &Metric, shift: &Shift, threshold: Percent) -> Option<Finding> {
    let limit = Limit { share: threshold.0, zone: 0.0, tolerance: 0.0, better: metric.better, tests: 1 };
    let reason = format!(
        "{} is over the base's threshold of {threshold}, which this change's own benchtrail.toml drops",
        describe(metric, shift)
    );
    limit.is_exceeded(shift.new, shift.old).then(|| Finding::new(id, Verdict::Accepted, reason))
}

/// Words for a mean that surely moved a fifth further than the median: some calls got slow, and most didn't.
fn tail(pairing: &Pairing, base: &Runner) -> Option<String> {
    let [low, high] = Shift::new(&pairing.candidate.skews(), &base.skews(), false)
        .interval()
        .filter(|[low, _]| *low > 1.2)?;
    Some(format!(
        "the mean, which is not gated, moved {} beyond the median: some calls got much slower",
        text::interval([low, high])
    ))
}

/// `+8.1% (+7.7% to +8.4%)`, or `0 B to 64 B` where that says more.
fn describe(metric: &Metric, shift: &Shift) -> String {
    match shift.ratio().zip(shift.interval()) {
        Some((ratio, interval)) => format!("{} ({})", text::ratio(ratio), text::interval(interval)),
        None => [shift.old, shift.new].map(|value| text::quantity(value, &metric.unit)).join(" to "),
    }
}

/// Words for a metric that isn't gated, if it surely moved. A throughput only mirrors the time.
fn moved(metric: &Metric, shift: &Shift) -> Option<String> {
    let is_sure = shift.interval().map_or(shift.new != shift.old, |[low, high]| low > 1.03 || high < 0.97);
    (is_sure && metric.may_be_exact())
        .then(|| format!("{} also moved: {}", metric.name, describe(metric, shift)))
}
