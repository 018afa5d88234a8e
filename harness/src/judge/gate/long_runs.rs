//! Gives each timed benchmark one pair of long bursts, and more where that differs from
//! its short ones. Short bursts can't see a slowdown that starts late, grows with each
//! call, or hits one call in hundreds.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Duration;

use anyhow::Result;
use model::{BenchmarkId, Outcome, Pair, Row, TIME, Verdict};
use statistics::{FEWEST_PAIRS, Shift};

use super::goal::{self, Decide, Topic};
use super::quota::Quota;
use super::results::Compared;
use super::thresholds::{self, HEAVIER_TAIL};
use super::{Event, Finding, Gate, Reason, Results};
use crate::judge::engine::{Answer, Doubt, End, Goal, Pace, Planner, Question};
use crate::measure::{Mode, Pairing, Side, SideFault};
use crate::warning::Warning;

/// Without a budget, none is started once all short pairs and the first long ones have
/// taken this long, or four times `max-time`. The first few always are.
const PATIENCE: Duration = Duration::from_secs(60);
const ALWAYS: usize = 3;

/// With a budget, none is started in its last seconds.
const RESERVE: Duration = Duration::from_secs(5);

/// How much worse than in short bursts a metric must be for more pairs to be taken, and
/// how much where it has regressed in those already.
const WORSE: f64 = 1.05;
const MUCH_WORSE: f64 = 1.25;

/// The fewest in which one wild pair is outvoted.
const PAIRS_TO_OUTVOTE: usize = 3;

/// The fewest that give an interval.
const PAIRS_TO_DESCRIBE: usize = 4;

/// A second test is a second chance to fail wrongly, so it gets a tenth of the first's.
const STRICTER: usize = 10;

pub(super) fn look(gate: &Gate, results: &mut Results) -> Result<()> {
    let can_run_longer = |id: &BenchmarkId| {
        let Pair { old, new } = &results.compared[id].sides;
        new.can_run_longer(old) && old.can_run_longer(new)
    };
    let (line, missed): (VecDeque<_>, _) = line_up(results).into_iter().partition(can_run_longer);
    if !line.is_empty() {
        (gate.tell)(Event::RunningLonger(line.len()));
    }
    let times = results.findings.iter().filter(|one| one.row.metric == TIME);
    let spent = Duration::from_secs_f64(times.map(|one| one.row.seconds).sum());
    let mut planner = Looking {
        gate,
        spent,
        line,
        missed,
        started: 0,
        results,
    };
    let asked = gate.engine.ask(&mut planner);
    let mut left: Vec<_> = planner.line.into_iter().chain(planner.missed).collect();
    left.retain(|id| {
        let time = results.change(id, TIME);
        let time = time.filter(|time| time.row.verdict != Verdict::Regressed);
        time.map(|time| time.notes.push(Reason::NoLongRun))
            .is_some()
    });
    results
        .warnings
        .extend((!left.is_empty()).then_some(Warning::NoLongRun(left)));
    asked
}

/// Those that would pass come first, with one for each change that they reach before a
/// second for any. A few regressions follow, to show whether they grow.
fn line_up(
    Results {
        findings, compared, ..
    }: &Results,
) -> VecDeque<BenchmarkId> {
    let (mut alike, mut quota, mut line) =
        (HashMap::<_, usize>::new(), Quota::default(), Vec::new());
    for Finding { row, reason, .. } in findings
        .iter()
        .filter(|one| !one.is_check && one.row.metric == TIME)
    {
        let Some(Compared {
            sides: Pair { old, new },
            ..
        }) = compared.get(&*row.benchmark)
        else {
            continue;
        };
        let has_regressed = row.verdict == Verdict::Regressed;
        let is_gone = matches!(reason, Some(Reason::OptimisedAway(_)));
        if !new.runs_long(old) && !is_gone && (!has_regressed || quota.take(&row.reaches)) {
            let rank = alike.entry(row.reaches.first()).or_default();
            *rank += 1;
            line.push((has_regressed, *rank, new.id().clone()));
        }
    }
    line.sort();
    line.into_iter().map(|(.., id)| id).collect()
}

struct LongLook<'a> {
    decide: Decide<'a>,
    /// What short bursts gave, by the metric's name.
    short: HashMap<String, Shift>,
    /// The metrics that regressed in those.
    regressed: HashSet<String>,
    /// The pairs that it takes whatever the next ones show.
    least: usize,
}

impl LongLook<'_> {
    /// Those of the gated metrics that are over their limit, and worse than in short bursts.
    fn worse(&self, pairing: &Pairing, is_last: bool) -> Result<Vec<Finding>> {
        let is_worse = |Row {
                            metric,
                            ratio,
                            limit,
                            ..
                        }: &Row| {
            let (long, limit, short) = ((*ratio)?, (*limit)?, self.short.get(metric)?.ratio()?);
            let least = if self.regressed.contains(metric) {
                MUCH_WORSE
            } else {
                WORSE
            };
            Some(match limit < 1.0 {
                true => long < limit && long * least < short,
                false => long > limit && long > short * least,
            })
        };
        let mut all = self.decide.judge(pairing, is_last)?;
        all.retain(|finding| is_worse(&finding.row) == Some(true));
        Ok(all)
    }
}

impl Goal for LongLook<'_> {
    fn doubt(&mut self, pairing: &Pairing) -> Result<Doubt> {
        let Some(times) = pairing.time_samples() else {
            return Ok(Doubt::TooFewPairs);
        };
        let (pairs, mut worse) = (pairing.pairs(), self.worse(pairing, false)?);
        let is_worse = !worse.is_empty();
        worse.retain(|finding| !self.regressed.contains(&finding.row.metric));
        let ratios = thresholds::shift(&times)
            .ratio()
            .zip(self.short[TIME].ratio());
        // The base may have stalled, and so hidden what head did.
        let is_much_better = ratios.is_some_and(|(long, short)| long * MUCH_WORSE < short);
        let skew = thresholds::skew(pairing).and_then(|skew| skew.ratio());
        let may_have_tail = skew > Some(HEAVIER_TAIL) && thresholds::tail(pairing).is_none();
        self.least = self.least.max(match () {
            () if pairs < PAIRS_TO_OUTVOTE && (is_worse || is_much_better) => PAIRS_TO_OUTVOTE,
            () if !worse.is_empty() => FEWEST_PAIRS,
            () if is_worse => PAIRS_TO_DESCRIBE,
            () => 0,
        });
        Ok(
            match pairs < self.least || may_have_tail && pairs < 2 * FEWEST_PAIRS {
                true => Doubt::TooFewPairs,
                false => {
                    (worse.iter().map(|finding| finding.doubt)).fold(Doubt::None, Doubt::or_larger)
                }
            },
        )
    }
}

struct Looking<'a> {
    gate: &'a Gate<'a>,
    spent: Duration,
    line: VecDeque<BenchmarkId>,
    /// Those that can get no long run, or whose run came to nothing.
    missed: VecDeque<BenchmarkId>,
    started: usize,
    results: &'a mut Results,
}

impl Looking<'_> {
    fn has_time(&self) -> bool {
        let max_time = self.gate.engine.settings.max_time;
        let patience = PATIENCE.max(max_time.saturating_mul(goal::PACE.largest_share));
        match process::time_left() {
            Some(left) => left > RESERVE,
            None => self.started < ALWAYS || self.spent < patience,
        }
    }
}

impl<'a> Planner for Looking<'a> {
    type Goal = LongLook<'a>;
    const PACE: Pace = Pace {
        in_hand: 1,
        ..goal::PACE
    };

    fn next_question(&mut self) -> Result<Option<Question<LongLook<'a>>>> {
        let Some(id) = self.has_time().then(|| self.line.pop_front()).flatten() else {
            return Ok(None);
        };
        self.started += 1;
        let Compared {
            sides: Pair { old, new },
            shifts,
            tests,
            ..
        } = self.results.compared[&id].clone();
        let rows = self.results.findings.iter().map(|finding| &finding.row);
        let regressed =
            rows.filter(|row| row.benchmark == *id && row.verdict == Verdict::Regressed);
        let goal = LongLook {
            decide: Decide {
                topic: Topic::Change,
                criteria: self.gate.criteria(tests * STRICTER),
            },
            short: shifts,
            least: 0,
            regressed: regressed.map(|row| row.metric.clone()).collect(),
        };
        Ok(Some(Question {
            mode: Mode::Long,
            ..Question::new(new, Some(old), goal)
        }))
    }

    fn questions_left(&self) -> usize {
        self.line.len()
    }

    fn take(&mut self, Answer { goal, pairing, end }: Answer<LongLook<'a>>) -> Result<()> {
        let id = pairing.id();
        self.spent += pairing.spent / pairing.pairs().max(1) as u32;
        if let End::Failed(SideFault { side, fault }) = end {
            let time = self
                .results
                .change(id, TIME)
                .filter(|_| side == Side::Candidate);
            let Some(time) = time else {
                self.missed.push_back(id.clone());
                return Ok(());
            };
            let failed = Finding::new(id, Verdict::Failed, Reason::LongRunFailed(fault));
            time.absorb(failed);
            self.gate.announce(id, self.results);
            return Ok(());
        }
        let Some(times) = pairing.time_samples() else {
            self.missed.push_back(id.clone());
            return Ok(());
        };
        let (long, short) = (thresholds::shift(&times), goal.short[TIME]);
        let worse = goal.worse(&pairing, true)?;
        if let Some(time) = self.results.change(id, TIME) {
            let has_grown =
                long.new > short.new * MUCH_WORSE && worse.iter().any(|one| one.row.metric == TIME);

            time.notes
                .extend(has_grown.then_some(Reason::SlowsAsItRuns {
                    short: short.new,
                    long: long.new,
                }));
            if let Some(tail) = thresholds::tail(&pairing) {
                time.notes
                    .retain(|note| !matches!(note, Reason::MeanLeftMedian(_)));
                time.notes.push(tail);
            }
        }
        let mut is_overruled = false;
        for mut finding in worse {
            let (metric, ratio) = (finding.row.metric.clone(), finding.row.ratio);
            let Some(first) = self.results.change(id, &metric) else {
                continue;
            };
            if goal.regressed.contains(&metric) {
                first.notes.splice(..0, ratio.map(Reason::WorseInLongRuns));
            } else {
                if pairing.pairs() < FEWEST_PAIRS {
                    (finding.row.verdict, finding.row.outcome) =
                        (Verdict::Inconclusive, Outcome::Inconclusive);
                    finding.reason = Some(Reason::Unfinished {
                        stop: goal::stop(),
                        pairs: pairing.pairs(),
                    });
                }
                let short = goal.short[&metric].ratio().unwrap_or(1.0);
                first.overrule(finding, Reason::OnlyInLongRuns(short));
                is_overruled = true;
            }
            first.row.long_ratio = ratio;
        }
        if let Some(time) = self.results.change(id, TIME) {
            time.row.long_ratio = long.ratio();
        }
        if is_overruled {
            self.gate.announce(id, self.results);
        }
        Ok(())
    }
}
