//! Judges head against base, metric by metric, and says why.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use model::amounts::Percent;
use model::record::{MEAN_TIME, Metric, Samples};
use model::{Better, Distributions, INSTRUCTIONS, Pair, Row, TIME, Verdict};
use statistics::{BENEFIT_OF_DOUBT, Decision, Limit, Noise, Shift, is_optimised_away, quantile};

use super::finding::{self, Finding};
use super::{Allowance, Evidence, Movement, Policy, Precision, Proof, Reason};
use crate::judge::engine::Doubt;
use crate::measure::{JITTER, Pairing, Runner, uncounted_fact};
use crate::project::config::Tracked;

/// What leans to a failure gets its pairs this many times sooner than other doubts.
pub(super) const SUSPECT_WEIGHT: f64 = 4.0;

/// Fewer say too little of how the rest would go.
const PAIRS_BEFORE_GIVING_UP: usize = 12;

/// The mean is judged beside each time, and so gets a smaller share of the rate of false failures.
const STRICTER_FOR_MEAN: usize = 4;

/// A doubtful benchmark may take up to four times its own time, of what the clear ones
/// left.
pub(super) const MAX_TIME_FACTOR: u32 = 4;

/// What a judgement needs besides the pairs.
#[derive(Clone, Copy)]
pub(super) struct Criteria<'a> {
    pub policy: &'a Policy<'a>,
    /// The number of tests that share the gate's rate of false failures.
    pub tests: usize,
    pub max_time: Duration,
    /// No more pairs will come.
    pub is_last: bool,
    /// The pairs are a few full runs, of a benchmark with this noise.
    pub full_run: Option<Noise>,
    /// That against the other benchmarks, where its time is judged beside theirs.
    pub evidence: Option<&'a Evidence>,
    /// What a walk needs beyond the verdict.
    pub precision: Option<Precision>,
}

pub(super) fn judge(
    criteria: Criteria,
    pairing: &Pairing,
    all: &[Samples],
) -> Result<Vec<Finding>> {
    let id = pairing.candidate.benchmark.id();
    let (mut findings, mut also) = (Vec::new(), Vec::new());
    for samples in all
        .iter()
        .filter(|samples| !samples.reference_values.is_empty())
    {
        let Samples {
            values,
            reference_values,
            metric,
            ..
        } = samples;
        let shift = criteria.full_run.map_or_else(
            || shift(samples),
            |noise| Shift::of_few(values, reference_values, metric.may_be_exact(), noise),
        );
        match judge_metric(criteria, pairing, samples, &shift)? {
            Some(finding) => findings.push(with_numbers(finding, &samples.metric, &shift, pairing)),
            None => also.extend(moved(&samples.metric, &shift)),
        }
    }
    let Some(base) = &pairing.reference else {
        return Ok(findings);
    };

    finding::calm_the_mean(&mut findings);
    also.extend(pairing.lost_to.clone().map(Reason::BaseFailsAtTimes));
    also.extend(pairing.setback.clone().map(Reason::Setback));
    let own = pairing.candidate.metrics();
    for name in Tracked::METRICS
        .into_iter()
        .filter(|name| criteria.policy.threshold(id, name).is_some())
    {
        let is_lost = base.metrics().iter().any(|metric| metric.name == name);
        if let Some(cause) = pairing
            .candidate
            .facts()
            .get(&uncounted_fact(name))
            .filter(|_| !is_lost)
        {
            let mut finding =
                Finding::new(id, Verdict::Inconclusive, Reason::NotCounted(cause.clone()));
            finding.row.metric = name.to_owned();
            findings.push(finding);
        }
    }
    for lost in base
        .metrics()
        .iter()
        .filter(|old| own.iter().all(|new| old.factor_to(new).is_none()))
        .filter(|metric| criteria.policy.threshold(id, &metric.name).is_some())
    {
        findings.push(
            Finding::new(
                id,
                Verdict::Failed,
                Reason::LostGatedMetric((*lost).clone()),
            )
            .about(lost),
        );
    }
    let (old, new) = (base.facts(), pairing.candidate.facts());
    for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let [from, to] = [&old, &new].map(|facts| facts.get(name).cloned());
        also.extend((from != to).then(|| Reason::FactMoved {
            name: name.clone(),
            from,
            to,
        }));
    }
    let main = pairing
        .candidate
        .main_metric()
        .map_or(TIME, |main| &main.name);
    if let Some(main) = findings
        .iter_mut()
        .find(|finding| finding.row.metric == main)
    {
        main.notes.extend(also);
    }
    Ok(findings)
}

pub(super) fn shift(samples: &Samples) -> Shift {
    Shift::new(
        &samples.values,
        &samples.reference_values,
        samples.metric.may_be_exact(),
    )
}

fn with_numbers(finding: Finding, metric: &Metric, shift: &Shift, pairing: &Pairing) -> Finding {
    let finding = finding.about(metric);
    let row = Row {
        ratio: shift.ratio(),
        interval: shift.bounds(),
        base: Some(shift.old),
        head: Some(shift.new),
        pairs: pairing.pairs(),
        seconds: pairing.spent.as_secs_f64(),
        method: Some(pairing.method.name().to_owned()),
        distributions: pairing.reference.as_ref().map(|base| Distributions {
            base: quantiles(base, metric),
            head: quantiles(&pairing.candidate, metric),
        }),
        ..finding.row
    };
    Finding { row, ..finding }
}

/// At most 101, of the samples that the benchmark reports itself, or else of its runs.
fn quantiles(side: &Runner, metric: &Metric) -> Vec<f64> {
    let (metric, factor) = side.form_of(metric).unwrap_or((metric, 1.0));
    let mut all = Vec::<f64>::new();
    for reading in side.readings(metric).into_iter().flatten() {
        all.extend(&reading.distribution);
        all.extend(reading.distribution.is_empty().then_some(reading.value));
    }
    all.sort_by(f64::total_cmp);
    let last = all.len().clamp(2, 101) - 1;
    (0..=last)
        .filter_map(|rank| Some(factor * quantile(&all, rank as f64 / last as f64)?))
        .collect()
}

pub(super) fn doubt(decision: Decision) -> Doubt {
    match decision {
        Decision::Over | Decision::Within => Doubt::None,
        Decision::Doubtful => Doubt::Open(1.0),
        Decision::Suspect => Doubt::TooFewPairs,
    }
}

/// `None` for a metric that isn't gated.
fn judge_metric(
    criteria: Criteria,
    pairing: &Pairing,
    samples: &Samples,
    shift: &Shift,
) -> Result<Option<Finding>> {
    let (id, policy, metric) = (pairing.id(), criteria.policy, &samples.metric);
    // A benchmark without a time is gated by what it measures instead.
    // The median hides a slowdown of a few calls, so the mean is held to the time's threshold too.
    let is_implied = metric.name == MEAN_TIME && policy.threshold(id, MEAN_TIME).is_none();
    let is_main = is_implied || pairing.candidate.main_metric() == Some(metric);
    let own = policy
        .threshold(id, &metric.name)
        .or(policy.threshold(id, TIME).filter(|_| is_main));
    let of_base = (policy.threshold_of_base(id, &metric.name))
        .or(policy.threshold_of_base(id, TIME).filter(|_| is_main));
    // A change that loosens its own gate is shown as accepting what the base would have
    // refused.
    let (threshold, loosened) = match (own, of_base) {
        (None, of_base) => {
            return Ok(of_base.and_then(|threshold| no_longer_gated(id, metric, shift, threshold)));
        }
        (Some(own), Some(of_base)) if of_base < own => {
            (of_base, Some((own, Allowance::Loosened(own))))
        }
        (Some(own), _) => (own, None),
    };
    let accepted = policy.accept(id).map(|one| {
        (
            one.up_to,
            Allowance::Accepted(one.up_to, one.reason.clone()),
        )
    });
    let larger = loosened
        .into_iter()
        .chain(accepted)
        .filter(|(size, _)| *size > threshold);
    let (size, mut allowance) = larger
        .max_by(|a, b| a.0.0.total_cmp(&b.0.0))
        .unwrap_or((threshold, Allowance::Threshold(threshold)));

    let jitter = if metric.name == INSTRUCTIONS {
        JITTER * shift.old
    } else {
        0.0
    };
    let like_time = is_implied.then(|| Metric {
        name: TIME.to_owned(),
        ..metric.clone()
    });
    let usual = Limit {
        share: threshold.0,
        zone: threshold.0 / 2.0,
        tolerance: policy
            .tolerance(id, like_time.as_ref().unwrap_or(metric))?
            .max(jitter),
        better: metric.better,
        tests: match criteria.evidence {
            Some(evidence) if metric.name == TIME => evidence.share(criteria.tests),
            _ if is_implied => criteria.tests * STRICTER_FOR_MEAN,
            _ => criteria.tests,
        },
    };
    let limit = Limit {
        share: size.0,
        ..usual
    };
    let is_exceeded = |limit: Limit| limit.is_exceeded(shift.new, shift.old);
    if is_exceeded(Limit {
        tolerance: 0.0,
        ..limit
    }) && !is_exceeded(limit)
    {
        allowance = Allowance::Tolerance(limit.tolerance);
    }

    let decision = match criteria.full_run {
        Some(_) => limit.decide_by_interval(shift),
        None => limit.decide(
            &samples.values,
            &samples.reference_values,
            shift,
            criteria.is_last,
        ),
    };
    if metric.name == TIME && is_optimised_away(shift.values()) {
        let reason = Reason::OptimisedAway(shift.values());
        return Ok(Some(Finding::new(id, Verdict::Inconclusive, reason)));
    }
    let (verdict, reason) = explain(
        decision,
        (samples, criteria),
        shift,
        [usual, limit],
        allowance,
    );
    let is_far = limit.is_far_exceeded(&samples.values, &samples.reference_values, shift);
    let needed = |benefit| {
        let pairs = limit.pairs_needed(
            Pair::new(&samples.reference_values, &samples.values),
            shift,
            benefit,
        )?;
        Some((
            pairs,
            pairing.spent.mul_f64(pairs as f64 / pairing.pairs() as f64),
        ))
    };
    let is_futile = || {
        let most = criteria.max_time.saturating_mul(MAX_TIME_FACTOR);
        pairing.pairs() >= PAIRS_BEFORE_GIVING_UP
            && needed(BENEFIT_OF_DOUBT).is_none_or(|(_, time)| time > most)
    };
    let doubt = match decision {
        Decision::Doubtful if is_far => Doubt::Open(SUSPECT_WEIGHT.powi(2)),
        Decision::Doubtful if is_futile() => Doubt::Futile,
        Decision::Doubtful if is_exceeded(limit) => Doubt::Open(SUSPECT_WEIGHT),
        // Whether it is better matters less than whether another is worse.
        Decision::Within if verdict == Verdict::Unchanged && is_exceeded(reversed(usual)) => {
            Doubt::Open(1.0 / SUSPECT_WEIGHT)
        }
        _ => doubt(decision),
    };
    let mut finding = Finding {
        doubt,
        is_implied,
        odds: limit.odds_of_failure(&samples.values, &samples.reference_values),
        ..Finding::new(id, verdict, reason)
    };
    if verdict == Verdict::Inconclusive && criteria.is_last {
        let worst = shift.ends.map(|end| (end / shift.old - 1.0).abs());
        let is_wide = (shift.ends[1] - shift.ends[0]).abs() > 2.0 * limit.share * shift.old;
        let passing = Percent((worst[0].max(worst[1]) * 100.0).ceil() / 100.0);
        finding.notes.push(match needed(0.0) {
            Some((pairs, time)) => Reason::NeedsPairs { pairs, time },
            None if is_far || is_wide => Reason::PairsDisagree,
            None => Reason::AtTheLimit(Some(passing).filter(|size| size.0.is_finite())),
        });
    }
    finding.row.probably_regressed = is_far && verdict == Verdict::Inconclusive;
    finding.row.limit = Some(if metric.better == Better::Lower {
        1.0 + limit.share
    } else {
        1.0 - limit.share
    });
    Ok(Some(finding))
}

fn reversed(limit: Limit) -> Limit {
    Limit {
        better: limit.better.opposite(),
        ..limit
    }
}

/// `usual` is the threshold, and `limit` that or what is accepted.
fn explain(
    decision: Decision,
    (samples, criteria): (&Samples, Criteria),
    shift: &Shift,
    [usual, limit]: [Limit; 2],
    allowance: Allowance,
) -> (Verdict, Reason) {
    let both = || samples.values.iter().zip(&samples.reference_values);
    let over = |limit: Limit| {
        both()
            .filter(|(new, old)| limit.is_exceeded(**new, **old))
            .count()
    };
    let (pairs, threshold) = (samples.values.len(), Percent(usual.share));
    let unless_exact = |proof| match criteria.full_run {
        _ if shift.is_exact => Proof::Exact,
        Some(_) => Proof::FullRuns(pairs),
        None => proof,
    };
    let movement = Movement {
        metric: samples.metric.clone(),
        shift: *shift,
    };
    match decision {
        Decision::Over if shift.ratio().is_none() => (
            Verdict::Regressed,
            Reason::WorseFromZero {
                movement,
                tolerance: usual.tolerance,
            },
        ),
        Decision::Over => {
            let bound = limit.lowered();
            let proof = unless_exact(Proof::Over {
                count: over(bound),
                pairs,
                bound: Percent(bound.share),
            });
            (
                Verdict::Regressed,
                Reason::OverThreshold {
                    movement,
                    allowance,
                    proof,
                },
            )
        }
        Decision::Doubtful | Decision::Suspect => (
            Verdict::Inconclusive,
            Reason::Undecided {
                movement,
                allowance,
                over: over(limit),
                pairs,
            },
        ),
        Decision::Within => {
            let proof = unless_exact(Proof::Within {
                count: pairs - over(limit),
                pairs,
            });
            let is_surely_better = reversed(usual).is_exceeded(shift.new, shift.old)
                && shift
                    .ends
                    .iter()
                    .all(|&end| reversed(usual).lowered().is_exceeded(end, shift.old));
            if usual.is_exceeded(shift.new, shift.old) {
                (
                    Verdict::Accepted,
                    Reason::Accepted {
                        movement,
                        threshold,
                        allowance,
                        proof,
                    },
                )
            } else if is_surely_better {
                (
                    Verdict::Improved,
                    Reason::Improved {
                        movement,
                        threshold,
                    },
                )
            } else {
                (
                    Verdict::Unchanged,
                    Reason::WithinThreshold {
                        movement,
                        allowance,
                        proof,
                    },
                )
            }
        }
    }
}

fn no_longer_gated(
    id: &str,
    metric: &Metric,
    shift: &Shift,
    threshold: Percent,
) -> Option<Finding> {
    let limit = Limit {
        share: threshold.0,
        zone: 0.0,
        tolerance: 0.0,
        better: metric.better,
        tests: 1,
    };
    let reason = Reason::NoLongerGated {
        movement: Movement {
            metric: metric.clone(),
            shift: *shift,
        },
        threshold,
    };
    limit
        .is_exceeded(shift.new, shift.old)
        .then(|| Finding::new(id, Verdict::Accepted, reason))
}

/// For a metric that isn't gated, if it surely moved. A throughput only mirrors the time.
fn moved(metric: &Metric, shift: &Shift) -> Option<Reason> {
    let is_sure = shift
        .interval()
        .map_or(shift.new != shift.old, |[low, high]| {
            low > 1.03 || high < 0.97
        });
    (is_sure && metric.may_be_exact()).then(|| {
        Reason::AlsoMoved(Movement {
            metric: metric.clone(),
            shift: *shift,
        })
    })
}
