//! Holds the quick rounds against runs at the framework's own settings, which overrule them.
//!
//! A quick round can't see a slowdown that starts late, and may take a cold start for the steady
//! state. A benchmark that ended by itself in the quick rounds has run in full already.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Duration;

use anyhow::Result;
use model::{BenchmarkId, INSTRUCTIONS, Outcome, Pair, Row, SIZE, TIME, Verdict};
use statistics::{Noise, PAIRS_FOR_RATIO, Shift};

use super::goal::{self, Decide, Topic};
use super::results::Compared;
use super::thresholds::Criteria;
use super::{Event, Finding, Gate, Reason, Results, finding};
use crate::judge::engine::{Answer, Doubt, End, Goal, Pace, Planner, Question};
use crate::measure::{Mode, Pairing, Side, SideFault};
use crate::warning::Warning;

/// A full run that contradicts the quick rounds gets so many pairs to settle it, and the first few
/// whatever the time.
const MAX_PAIRS: usize = 6;
const PAIRS_WHATEVER_THE_TIME: usize = 4;

/// Ratios that are no further apart than this share, than twice the noise of a full run, or than the
/// margin of the quick rounds, agree.
const AGREEMENT: f64 = 0.025;

/// Ratios that differ by this factor tell different stories, even where their verdicts are equal.
const FAR_APART: f64 = 1.25;

/// Where no sign asks for one, each cause gets a full run until they have taken this long. Other
/// benchmarks follow, as far as all fit into it. A walk has many commits, and less time for those.
const TIME_WITHOUT_SIGN: Duration = Duration::from_secs(90);
const TIME_FOR_OTHERS_IN_WALK: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// Its verdict doesn't stand without one.
    Required,
    FirstOfItsCause,
    Other,
}

/// Each cause of a regression gets a full run of its worst benchmark. Where that clears it, the
/// others of that cause get theirs. `asked` is how the quick rounds ended.
pub(super) fn of_regressions(gate: &Gate, asked: Result<()>, results: &mut Results) -> Result<()> {
    (asked.and_then(|()| prove_regressions(gate, results)))
        .inspect_err(|_| withhold_unproved(results))
}

fn prove_regressions(gate: &Gate, results: &mut Results) -> Result<()> {
    for is_first_try in [true, false] {
        let mut regressed = regressions(results);
        let has_run = |id: &&BenchmarkId| !results.compared[*id].needs_full_run;
        let proved = regressed
            .iter()
            .filter(has_run)
            .map(|id| results.compared[id].cause());
        let mut causes: HashSet<_> = proved.collect();
        regressed.retain(|id| {
            let compared = &results.compared[id];
            compared.needs_full_run
                && match is_first_try {
                    true => causes.insert(compared.cause()),
                    false => !causes.contains(&compared.cause()),
                }
        });
        let line = regressed
            .into_iter()
            .map(|id| (Need::Required, id))
            .collect();
        run(gate, line, results)?;
    }
    Ok(())
}

/// A gate that fails already needs none of these, unless it is a walk's.
pub(super) fn of_passes(gate: &Gate, results: &mut Results) -> Result<()> {
    let merged = finding::merged(results.findings.clone());
    if gate.precision.is_none() && merged.iter().any(|one| one.row.outcome == Outcome::Fail) {
        return Ok(());
    }
    let is_gone = |one: &Finding| matches!(one.reason, Some(Reason::OptimisedAway(_)));
    let timed = merged
        .iter()
        .filter(|one| one.row.pairs > 0 && one.row.outcome != Outcome::Fail && !is_gone(one));
    let mut open = HashMap::<_, bool>::new();
    for Finding { row, .. } in timed {
        let known = results.compared.get_key_value(&*row.benchmark);
        if let Some((id, compared)) = known.filter(|(_, one)| one.needs_full_run) {
            *open.entry(id).or_insert(compared.may_drift) |= row.probably_regressed;
        }
    }
    // The quickest iteration is the likeliest to get as far as a late change.
    let time = |id: &BenchmarkId| {
        results.compared[id]
            .shifts
            .get(TIME)
            .map_or(0.0, |one| one.old)
    };
    let mut open = Vec::from_iter(open);
    open.sort_by(|a, b| {
        (b.1.cmp(&a.1))
            .then(time(a.0).total_cmp(&time(b.0)))
            .then(a.0.cmp(b.0))
    });
    let failed = merged.iter().filter(|one| one.row.outcome == Outcome::Fail);
    let failed = failed.filter_map(|one| results.compared.get(&*one.row.benchmark));
    let mut causes = HashSet::<_>::from_iter(failed.map(Compared::cause));
    let with_need = |(id, has_sign): (&BenchmarkId, bool)| {
        let need = match (causes.insert(results.compared[id].cause()), has_sign) {
            (_, true) => Need::Required,
            (true, _) => Need::FirstOfItsCause,
            _ => Need::Other,
        };
        (need, id.clone())
    };
    let mut line = Vec::from_iter(open.into_iter().map(with_need));
    line.sort_by_key(|(need, _)| *need);
    let ran = run(gate, line.clone().into(), results);
    line.retain(|(_, id)| results.compared[id].needs_full_run);
    let others = line
        .extract_if(.., |(need, _)| *need == Need::Other)
        .count();
    (results.warnings).extend((others > 0).then_some(Warning::SomeFullRuns(others)));
    for (need, id) in line {
        note_missed(&id, need == Need::Required || ran.is_err(), results);
    }
    ran
}

/// Returns the benchmarks that regressed in something that a longer run may change, worst first.
fn regressions(
    Results {
        findings, compared, ..
    }: &Results,
) -> Vec<BenchmarkId> {
    let is_open = |Finding { row, .. }: &Finding| {
        row.verdict == Verdict::Regressed && ![INSTRUCTIONS, SIZE].contains(&&*row.metric)
    };
    let all = finding::merged(findings.clone())
        .into_iter()
        .filter(is_open);
    let ids = all.filter_map(|one| Some(compared.get_key_value(&*one.row.benchmark)?.0.clone()));
    Vec::from_iter(ids.collect::<indexmap::IndexSet<_>>())
}

/// After an early end, a regression without a full run of its cause is only probable.
fn withhold_unproved(results: &mut Results) {
    let regressed = regressions(results);
    let compared = regressed.iter().map(|id| &results.compared[id]);
    let proved: HashSet<_> = compared
        .filter(|one| !one.needs_full_run)
        .map(Compared::cause)
        .collect();
    for id in regressed {
        if !proved.contains(&results.compared[&id].cause()) {
            note_missed(&id, true, results);
        }
    }
}

fn note_missed(id: &BenchmarkId, is_required: bool, results: &mut Results) {
    let is_own = |one: &&mut Finding| !one.is_check && one.row.benchmark == **id;
    for Finding {
        row, reason, notes, ..
    } in results.findings.iter_mut().filter(is_own)
    {
        let is_regressed =
            row.verdict == Verdict::Regressed && ![INSTRUCTIONS, SIZE].contains(&&*row.metric);
        if is_required && (is_regressed || row.metric == TIME) {
            (row.verdict, row.outcome) = (Verdict::Inconclusive, Outcome::Inconclusive);
            row.probably_regressed |= is_regressed;
            notes.splice(..0, reason.replace(Reason::NoFullRun));
        } else if row.metric == TIME {
            notes.push(Reason::NoFullRun);
        }
    }
}

fn run(gate: &Gate, line: VecDeque<(Need, BenchmarkId)>, results: &mut Results) -> Result<()> {
    let wanted = line.iter().filter(|(need, _)| *need != Need::Other).count();
    if wanted > 0 {
        (gate.tell)(Event::RunningInFull(wanted));
    }
    gate.engine.ask(&mut Running {
        gate,
        line,
        asked: 0,
        answered: 0,
        spent: Duration::ZERO,
        results,
    })
}

struct FullRun<'a> {
    decide: Decide<'a>,
    noise: Noise,
    /// What the quick rounds gave, by the metric's name.
    quick: HashMap<String, Shift>,
    /// A walk charts the ratio, so its size matters too, and it needs enough pairs for an interval.
    is_charted: bool,
}

impl FullRun<'_> {
    /// Returns each gated metric's finding, and whether it contradicts the quick rounds.
    fn judge(&self, pairing: &Pairing) -> Result<Vec<(Finding, bool)>> {
        let contradicts = |row: &Row| {
            let (full, limit, shift) = (row.ratio?, row.limit?, self.quick.get(&row.metric)?);
            let (quick, [low, high]) = (shift.ratio()?, shift.bounds()?);
            let is_over = |ratio: f64| (ratio - limit) * (limit - 1.0).signum() > 0.0;
            let noise = (2.0 * self.noise.deviation).max((high / low).ln() / 2.0);
            let distance = (full / quick).ln().abs();
            // Where both pass, only a large gain is worth another run. A stall of the base gives one too.
            let is_far_apart = (self.is_charted || !is_over(full)) && distance > FAR_APART.ln();
            Some(
                distance > AGREEMENT.max(noise)
                    && (is_over(full) != is_over(quick) || is_far_apart),
            )
        };
        let all = self.decide.judge(pairing, false)?.into_iter();
        let judged = |one: Finding| {
            let contradicts = contradicts(&one.row) == Some(true);
            (one, contradicts)
        };
        Ok(all.map(judged).collect())
    }
}

impl Goal for FullRun<'_> {
    const LARGEST_SHARE: u32 = Decide::LARGEST_SHARE;

    fn doubt(&mut self, pairing: &Pairing) -> Result<Doubt> {
        if pairing.pairs() == 0 {
            return Ok(Doubt::TooFewPairs);
        }
        let is_open = |(one, contradicts): &(Finding, bool)| {
            *contradicts
                && (one.row.verdict == Verdict::Inconclusive && one.doubt != Doubt::None
                    || self.is_charted && pairing.pairs() < PAIRS_FOR_RATIO)
        };
        Ok(
            match (self.judge(pairing)?.iter().any(is_open), pairing.pairs()) {
                (false, _) | (_, MAX_PAIRS..) => Doubt::None,
                (_, ..PAIRS_WHATEVER_THE_TIME) => Doubt::TooFewPairs,
                _ => Doubt::Open(1.0),
            },
        )
    }
}

struct Running<'a> {
    gate: &'a Gate<'a>,
    line: VecDeque<(Need, BenchmarkId)>,
    asked: usize,
    answered: usize,
    spent: Duration,
    results: &'a mut Results,
}

impl Running<'_> {
    /// Those that are required share their rounds. Any other waits for the time of the last.
    fn may_start(&self, need: Need) -> bool {
        let usual = self.spent / self.answered.max(1) as u32;
        let is_in_budget = process::time_left().is_none_or(|left| left > usual);
        match need {
            Need::Required => true,
            _ if self.asked > self.answered => false,
            Need::Other if !is_in_budget => false,
            Need::FirstOfItsCause => self.spent < TIME_WITHOUT_SIGN,
            Need::Other if self.gate.precision.is_some() => {
                self.spent + usual < TIME_FOR_OTHERS_IN_WALK
            }
            Need::Other => self.spent + usual < TIME_WITHOUT_SIGN,
        }
    }
}

impl<'a> Planner for Running<'a> {
    type Goal = FullRun<'a>;
    const PACE: Pace = Pace {
        leaves_time: false,
        ..goal::PACE
    };

    fn next_question(&mut self) -> Result<Option<Question<FullRun<'a>>>> {
        let next = self.line.front().filter(|(need, _)| self.may_start(*need));
        let Some((_, id)) = next.cloned() else {
            return Ok(None);
        };
        self.line.pop_front();
        self.asked += 1;
        let Compared {
            sides: Pair { old, new },
            shifts,
            noise,
            needs_company,
            ..
        } = self.results.compared[&id].clone();
        let criteria = Criteria {
            full_run: Some(noise),
            ..self.gate.criteria(1)
        };
        let goal = FullRun {
            decide: Decide {
                topic: Topic::Change,
                criteria,
            },
            noise,
            is_charted: self.gate.precision.is_some(),
            quick: shifts,
        };
        Ok(Some(Question {
            mode: Mode::Full,
            needs_company,
            ..Question::new(new, Some(old), goal)
        }))
    }

    fn questions_left(&self) -> usize {
        self.line
            .iter()
            .filter(|(need, _)| *need != Need::Other)
            .count()
    }

    fn take(&mut self, Answer { goal, pairing, end }: Answer<FullRun<'a>>) -> Result<()> {
        let (id, results) = (pairing.id(), &mut *self.results);
        (self.answered, self.spent) = (self.answered + 1, self.spent + pairing.spent);
        if pairing.pairs() == 0 && matches!(end, End::Stopped(_)) {
            return Ok(());
        }
        let mut is_overruled = false;
        if let End::Failed(SideFault { side, fault }) = end {
            is_overruled = side == Side::Candidate;
            match results.change(id, TIME) {
                Some(time) if !is_overruled => time.notes.push(Reason::FullRunFailedAtBase(fault)),
                _ if !is_overruled => {}
                _ => (results.findings).push(Finding::check(
                    id,
                    Verdict::Failed,
                    Reason::FullRunFailed(fault),
                )),
            }
        } else {
            for (full, contradicts) in goal.judge(&pairing)? {
                let (ratio, quick) = (
                    full.row.ratio,
                    goal.quick.get(&full.row.metric).and_then(Shift::ratio),
                );
                // A few noisy full runs say less than the quick rounds.
                let allows_quick = (full.row.interval.zip(quick))
                    .is_some_and(|([low, high], quick)| (low..=high).contains(&quick));
                if let Some(observed) = results
                    .observed
                    .get_mut(id)
                    .filter(|_| contradicts && !allows_quick)
                {
                    observed.overrule(&pairing);
                }
                let Some(first) = results.change(id, &full.row.metric) else {
                    continue;
                };
                let settles = first.row.verdict == Verdict::Inconclusive
                    && full.row.verdict != Verdict::Inconclusive;
                if let Some(quick) = quick.filter(|_| contradicts || settles) {
                    first.overrule(full, Reason::OfFullRuns(quick));
                    is_overruled = true;
                } else if first.row.verdict == Verdict::Regressed {
                    let is_worse =
                        |&ratio: &f64| quick.is_some_and(|quick| ratio > FAR_APART * quick);
                    first
                        .notes
                        .splice(..0, ratio.filter(is_worse).map(Reason::WorseInFullRun));
                }
                first.row.long_ratio = ratio;
            }
        }
        if let Some(compared) = results.compared.get_mut(id) {
            (compared.needs_full_run, compared.is_overruled) = (false, is_overruled);
        }
        if is_overruled {
            self.gate.announce(id, results);
        }
        Ok(())
    }
}
