//! The words for the gate's reasons.

use model::record::Stage;
use model::{Better, Pair, text};
use statistics::Decision;

use super::warnings;
use crate::error::Stop;
use crate::judge::gate::{
    Allowance, BudgetCheck, Context, Movement, Obstacle, Proof, RatioCheck, Reason, Separation,
};
use crate::measure::{JITTER, Unseen};
use crate::project::config::{FILE_NAME, TRAILER};

/// The kind of work takes several lines, and any other reason one.
pub(super) fn lines(reason: &Reason) -> Vec<String> {
    match reason {
        Reason::Work {
            explanation,
            instructions,
            has_risen,
        } => explanation.lines(instructions.as_ref(), *has_risen),
        _ => vec![words(reason)],
    }
}

pub(super) fn words(reason: &Reason) -> String {
    use Reason::*;
    match reason {
        SameBuild => "both builds have the same fingerprint, so it was not measured against the \
            base"
            .into(),
        SameButForUnreadFiles => {
            "both builds have the same code, and it reads none of the files that \
             differ, so it was not measured against the base"
                .into()
        }
        Unreached => "none of the code, data and files that it uses has changed, so it was not \
            measured against the base"
            .into(),
        Reaches(changes) => text::reaches(changes.iter()),
        TimedInDoubt(why) => format!("it is timed after any change, since {}", unseen(why)),
        LacksInput(path) => format!(
            "it looks for {path:?}, which is in no commit, so it ran without that. Put \
             `inputs = [{path:?}]` in benchtrail.toml"
        ),
        Added => "the base doesn't have it".into(),
        Removed => "head doesn't have it".into(),
        NoBase(fault) => format!(
            "there is nothing to compare with; at the base: {}",
            fault.cause()
        ),
        Broken(fault) => format!("{} at head: {}", state(fault.stage), fault.cause()),
        BrokenAtBaseToo(stage) => format!("{} at the base too", state(*stage)),
        BaseFailsAtTimes(fault) => format!(
            "pairs in which the base failed are left out: {}",
            fault.cause()
        ),
        RunsAtBase => "it runs at the base".into(),
        FailedAfterRunning(fault) => format!("it ran at head, and then failed: {}", fault.cause()),
        Unfinished { stop, pairs: 0 } => format!("{} before it was measured", stopped(*stop)),
        Unfinished { stop, pairs } => {
            format!(
                "{} after {}, before it had a verdict",
                stopped(*stop),
                text::count(*pairs, "pair")
            )
        }

        OverThreshold {
            movement,
            allowance,
            proof,
        } => {
            format!(
                "{} is over {}; {}",
                moved(movement),
                allowed(allowance, movement),
                proved(*proof)
            )
        }
        WorseFromZero {
            movement,
            tolerance,
        } => format!(
            "{}; from zero, any worsening past the tolerance of {} counts",
            moved(movement),
            text::quantity(*tolerance, &movement.metric.unit)
        ),
        Undecided {
            movement,
            allowance,
            over,
            pairs,
        } => format!(
            "{}: undecided, with {over} of {pairs} pairs over {}",
            moved(movement),
            allowed(allowance, movement)
        ),
        NeedsPairs { pairs, time } => format!(
            "about {pairs} pairs would settle it, which --max-time {}s allows",
            time.as_secs() + 1
        ),
        PairsDisagree => "its pairs differ too much to tell how many would settle it".into(),
        AtTheLimit(passing) => format!(
            "it is too near the threshold for more time to settle it{}",
            passing.map_or(String::new(), |size| format!("; it would pass at {size}"))
        ),
        Accepted {
            movement,
            threshold,
            allowance,
            proof,
        } => format!(
            "{} is over the {threshold} threshold, but within {}; {}",
            moved(movement),
            allowed(allowance, movement),
            proved(*proof)
        ),
        Improved {
            movement,
            threshold,
        } => format!(
            "{} is better by more than the {threshold} threshold",
            moved(movement)
        ),
        WithinThreshold {
            movement,
            allowance,
            proof,
        } => {
            let reach = match passes_threshold(movement, allowance) {
                true => ", though its 95% interval reaches past that",
                false => "",
            };
            format!(
                "{} is within {}{reach}; {}",
                moved(movement),
                allowed(allowance, movement),
                proved(*proof)
            )
        }
        NoLongerGated {
            movement,
            threshold,
        } => format!(
            "{} is over the base's threshold of {threshold}, which this change's \
             own {FILE_NAME} drops",
            moved(movement)
        ),
        LostGatedMetric(metric) => format!(
            "the base reports `{}` in `{}`, which has a threshold, and head doesn't",
            metric.name, metric.unit
        ),
        AlsoMoved(movement) => format!("{} also moved: {}", movement.metric.name, moved(movement)),
        OptimisedAway(times) => format!(
            "{}, so its work was probably optimised away",
            times.map(|time| text::quantity(time, "ns")).join(" to ")
        ),
        Setback(fault) => format!(
            "it was timed apart from the other build, after this failure: {}",
            fault.cause()
        ),
        OfFullRuns(quick) => format!(
            "these figures are of full runs; in quick rounds it is {}",
            text::ratio(*quick)
        ),
        WorseInFullRun(full) => format!("in a full run it is {}", text::ratio(*full)),
        NoFullRun => "there was no time to check the quick rounds against a full run".into(),
        FullRunFailed(fault) => format!(
            "it works in quick rounds, and fails in a full run at head: {}",
            fault.cause()
        ),
        FullRunFailedAtBase(fault) => format!(
            "only quick rounds are compared, since the base fails in a full run: {}",
            fault.cause()
        ),
        OnlyInOneLayout { ratio, layouts } => format!(
            "as first linked it is {}, which is layout: these figures are across {layouts} \
             other orders of the same functions",
            text::ratio(*ratio)
        ),
        InAllLayouts { ratio, layouts } => format!(
            "layout does not explain it: across {layouts} other orders of the same functions it is {}",
            text::ratio(*ratio)
        ),
        NoOtherLayouts => "it may be layout, and no other was tried: that takes lld or mold on \
            Linux for x86-64"
            .into(),
        Instructions(counts) => match (counts.ratio() - 1.0).abs() <= JITTER {
            true => "its instruction count did not move".into(),
            false => format!(
                "its instruction count moved by {}",
                text::ratio(counts.ratio())
            ),
        },
        FactMoved { name, from, to } => {
            let [from, to] = [from, to].map(|value| value.as_deref().unwrap_or("not given"));
            format!("the fact {name} went from {from} to {to}")
        }

        RequiredFact {
            name,
            wanted,
            found,
        } => match found {
            Some(found) if found == wanted => format!("the fact {name} is {wanted}, as required"),
            Some(found) => format!("the fact {name} must be {wanted}, and is {found}"),
            None => format!("the fact {name} must be {wanted}, and is not reported"),
        },
        FactUnchecked { name, wanted } => {
            format!("the fact {name} must be {wanted}, but the benchmark doesn't run")
        }
        BudgetUnchecked { metric } => {
            format!("{metric} has a budget, but the benchmark doesn't run")
        }
        LostBudgetMetric(metric) => {
            format!("the base reports `{metric}`, which has a budget, and head doesn't")
        }
        PercentileNeedsSamples(metric) => {
            format!("a `percentile` needs `samples`, and `{metric}` has only a `value`")
        }
        Budget(check) => budget(check),
        BaseNearBudget { value, unit } => {
            format!(
                "the base doesn't surely keep it either, at {} on this machine",
                text::quantity(*value, unit)
            )
        }
        Unreported(warning) => warnings::words(warning),
        CounterpartMissing(other) => {
            format!("`relative-to` holds it against {other}, which is no benchmark")
        }
        CounterpartBroken(other) => {
            format!("`relative-to` holds it against {other}, which doesn't run")
        }
        CounterpartFailed(fault) => format!(
            "the benchmark that it is held against failed: {}",
            fault.cause()
        ),
        RatioLacksMetric { metric, other } => {
            format!("`max-ratio` needs `{metric}` from both this and {other}")
        }
        Ratio(check) => ratio(check),

        Redefined(together) => format!("the benchmark itself changed, by {}", size(*together)),
        OfCodeAlone { method, together } => format!(
            "{}. These figures are of the code alone; with the benchmark's own \
             change, it is {}",
            separation(method),
            size(*together)
        ),
        CodeHasNoPart {
            method,
            alone: Some(alone),
        } => {
            format!(
                "{}. For the code alone, {}",
                separation(method),
                words(alone)
            )
        }
        CodeHasNoPart {
            method,
            alone: None,
        } => {
            format!(
                "{}. The builds were equal in all that it runs: the code has no part in it",
                separation(method)
            )
        }
        NotSeparated {
            files,
            obstacle: why,
        } => format!(
            "{} changed, and neither version compiles and runs with the other's \
             code ({}), so a changed benchmark can't be told from slower code",
            text::listed(files.iter()),
            obstacle(why)
        ),
        SeparationCutShort(files) => format!(
            "{} changed, and the run ended before a changed benchmark was told from \
             slower code",
            text::listed(files.iter())
        ),
        MayAcceptByTrailer => {
            format!("if it is the benchmark, accept the change with a {TRAILER} trailer")
        }

        Work { .. } => lines(reason).join("; "),
        NotCounted(cause) => format!("a rule gates it, and it could not be counted: {cause}"),
        Uncounted(why) => why.to_string(),
        Differs(one) => context(one),
    }
}

fn unseen(why: &Unseen) -> String {
    match why {
        Unseen::ReadsLeftOver(path) => {
            format!("it reads {}, which an earlier run wrote", path.display())
        }
        Unseen::EditsCheckout => "it edits its checkout".into(),
        Unseen::Failed(fault) => format!("tracing it at the base failed: {}", fault.cause()),
    }
}

pub(super) fn context(context: &Context) -> String {
    match context {
        Context::Toolchain(Pair { old, new }) => format!("toolchain: {old} to {new}"),
        Context::Dependencies(changed) => format!("dependencies: {}", text::listed(changed.iter())),
        Context::Files(changed) => format!("files: {}", text::listed(changed.iter())),
    }
}

pub(super) fn stopped(stop: Stop) -> &'static str {
    match stop {
        Stop::Interrupted => "the run was interrupted",
        Stop::OutOfBudget => "the budget ran out",
    }
}

fn state(stage: Stage) -> &'static str {
    if stage == Stage::Unavailable {
        "it is unavailable"
    } else {
        "it fails"
    }
}

/// `+8.1% (+7.7% to +8.4%)`, or `0 B to 64 B` where that says more.
fn moved(Movement { metric, shift }: &Movement) -> String {
    match shift.ratio().zip(shift.interval()) {
        Some((ratio, interval)) => format!("{} ({})", text::ratio(ratio), text::interval(interval)),
        None => text::pair(shift.values(), &metric.unit).join(" to "),
    }
}

/// Whether its interval's worse end does. A verdict rests on counting pairs, so it may.
fn passes_threshold(Movement { metric, shift }: &Movement, allowance: &Allowance) -> bool {
    let (Allowance::Threshold(size), Some([low, high])) = (allowance, shift.interval()) else {
        return false;
    };
    match metric.better {
        Better::Lower => high > 1.0 + size.0,
        Better::Higher => low < 1.0 - size.0,
    }
}

fn size(ratio: Option<f64>) -> String {
    ratio.map_or("a change from zero".to_owned(), text::ratio)
}

fn allowed(allowance: &Allowance, movement: &Movement) -> String {
    match allowance {
        Allowance::Threshold(size) => format!("the {size} threshold"),
        Allowance::Accepted(size, source) => format!("the {size} accepted by {source}"),
        Allowance::Loosened(size) => {
            format!("the {size} accepted by this change's own {FILE_NAME}")
        }
        Allowance::Tolerance(amount) => {
            format!(
                "the tolerance of {}",
                text::quantity(*amount, &movement.metric.unit)
            )
        }
    }
}

fn proved(proof: Proof) -> String {
    match proof {
        Proof::Exact => "the values are exact".to_owned(),
        Proof::FullRuns(pairs) => format!(
            "that is beyond the noise of {} of full runs",
            text::count(pairs, "pair")
        ),
        Proof::Over {
            count,
            pairs,
            bound,
        } => {
            format!("{count} of {pairs} pairs were over {bound}, too many for chance")
        }
        Proof::Within { count, pairs } => {
            format!("{count} of {pairs} pairs were within it, too many for chance")
        }
    }
}

fn verb(decision: Decision) -> &'static str {
    match decision {
        Decision::Over => "breaks",
        Decision::Within => "keeps",
        Decision::Doubtful | Decision::Suspect => "varies too much to judge against",
    }
}

fn budget(check: &BudgetCheck) -> String {
    let what = check
        .percentile
        .map_or("median".to_owned(), |percentile| format!("p{percentile}"));
    let (seen, value) = (
        text::count(check.observations, "observation"),
        text::quantity(check.value, &check.unit),
    );
    let side = if check.is_maximum {
        "at most"
    } else {
        "at least"
    };
    format!(
        "the {what} of {seen}, {value}, {} the budget of {side} {}",
        verb(check.decision),
        check.budget
    )
}

fn ratio(
    RatioCheck {
        other,
        better,
        ratio,
        pairs,
        most,
        decision,
    }: &RatioCheck,
) -> String {
    let [larger, smaller] = if *better == Better::Lower {
        ["it", other]
    } else {
        [other, "this"]
    };
    let times = ratio.map_or("more than any multiple of".to_owned(), |ratio| {
        format!("{ratio:.2} times")
    });
    format!(
        "{larger} is {times} {smaller} in {pairs} pairs, which {} the limit of {most}",
        verb(*decision)
    )
}

fn separation(
    Separation {
        files,
        first_obstacle,
    }: &Separation,
) -> String {
    let files = text::listed(files.iter());
    match first_obstacle {
        None => {
            format!(
                "{files} changed, so head's benchmark was also built against the \
                 base's code"
            )
        }
        Some(why) => format!(
            "{files} changed and doesn't work with the base's code ({}), so the \
             base's benchmark was built against head's code",
            obstacle(why)
        ),
    }
}

fn obstacle(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::Fault(fault) => fault.cause().to_owned(),
        Obstacle::Missing(id) => format!("{id} is missing"),
    }
}

#[cfg(test)]
mod tests {
    use model::amounts::Percent;
    use model::record::Metric;
    use statistics::Shift;

    use super::*;

    #[test]
    fn a_pass_says_so_where_its_interval_reaches_past_the_threshold() {
        let says_so = |new: [f64; 6]| {
            let metric = Metric {
                name: "time".into(),
                unit: "ns".into(),
                better: Better::Lower,
            };
            let reason = Reason::WithinThreshold {
                movement: Movement {
                    metric,
                    shift: Shift::new(&new, &[100.0; 6], false),
                },
                allowance: Allowance::Threshold(Percent(0.05)),
                proof: Proof::Within { count: 6, pairs: 6 },
            };
            words(&reason).contains("its 95% interval reaches past that")
        };
        assert!(says_so([80.0, 85.0, 100.0, 104.0, 104.5, 104.9]));
        assert!(!says_so([99.0, 99.5, 100.0, 100.0, 100.5, 101.0]));
    }
}
