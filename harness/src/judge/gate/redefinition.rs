//! Tells a changed benchmark from slower code, by building one benchmark against both
//! codes.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;
use model::record::Samples;
use model::{BenchmarkId, Outcome, Verdict};

use super::finding::Finding;
use super::goal::{self, Decide, Topic};
use super::results::Compared;
use super::thresholds::Criteria;
use super::{Gate, Obstacle, Reason, Results, Separation};
use crate::build::Edits;
use crate::error::Attempt;
use crate::judge::engine::{Answer, End, Pace, Planner, Question, Reach, Reaches, Suite};
use crate::progress::Version;

/// Judges anew each compared benchmark whose own files changed. `asked` is how the
/// comparison ended: if that was cut short, or this is, those benchmarks can only fail
/// or be inconclusive.
pub(super) fn separate(
    gate: &Gate,
    asked: Result<()>,
    edits: &Edits,
    sides: [&Rc<Suite>; 2],
    results: &mut Results,
) -> Result<()> {
    let compared = results
        .compared
        .keys()
        .filter(|id| results.awaits_separation(id, edits));
    let mut pending: BTreeSet<_> = compared.cloned().collect();
    let files: Vec<_> = edits
        .all()
        .iter()
        .map(|path| path.display().to_string())
        .collect();
    let tried =
        asked.and_then(|()| try_both_ways(gate, edits, sides, &files, &mut pending, results));
    let unseparated =
        |finding: &&mut Finding| !finding.is_check && pending.contains(&*finding.row.benchmark);
    for finding in results.findings.iter_mut().filter(unseparated) {
        match &tried {
            Ok(obstacle) => {
                let note = |obstacle| Reason::NotSeparated {
                    files: files.clone(),
                    obstacle,
                };
                finding.notes.extend(obstacle.clone().map(note));
                finding.notes.extend(
                    (finding.row.verdict == Verdict::Regressed)
                        .then_some(Reason::MayAcceptByTrailer),
                );
            }
            // As where the two can't be told apart at all.
            Err(_) if finding.row.verdict == Verdict::Regressed => finding
                .notes
                .push(Reason::SeparationCutShort(files.clone())),
            Err(_) => {
                (finding.row.verdict, finding.row.outcome) =
                    (Verdict::Inconclusive, Outcome::Inconclusive);
                finding.reason = Some(Reason::Unfinished {
                    stop: goal::stop(),
                    pairs: finding.row.pairs,
                });
            }
        }
    }
    tried?;
    pending.iter().for_each(|id| gate.announce(id, results));
    Ok(())
}

/// It returns why head's benchmark doesn't run on the base's code, if it doesn't.
fn try_both_ways(
    gate: &Gate,
    edits: &Edits,
    [base, head]: [&Rc<Suite>; 2],
    files: &[String],
    pending: &mut BTreeSet<BenchmarkId>,
    results: &mut Results,
) -> Result<Option<Obstacle>> {
    let (repository, mut first_obstacle) = (&gate.project.repository, None);
    // A new benchmark for a new function doesn't compile on the old code, but the old
    // ones still do on the new.
    for version in [Version::OnBaseCode, Version::OnHeadCode] {
        if pending.is_empty() {
            break;
        }
        let is_on_base = matches!(version, Version::OnBaseCode);
        let commit = if is_on_base {
            edits.on_old_code(repository)?
        } else {
            edits.on_new_code(repository)?
        };
        let obstacle = match gate.suite(&commit, version)? {
            Attempt::Failed(fault) => Some(Obstacle::Fault(fault)),
            Attempt::Worked(mixed) => {
                let sides: [&Suite; 2] = if is_on_base {
                    [&mixed, head]
                } else {
                    [base, &mixed]
                };
                let mut planner = Separating {
                    gate,
                    edits,
                    sides,
                    reaches: gate
                        .engine
                        .reach(model::Pair::new(sides[0], sides[1]), &*pending)?,
                    method: Separation {
                        files: files.to_vec(),
                        first_obstacle: first_obstacle.clone(),
                    },
                    tests: pending.iter().map(|id| gate.policy.tests_of(id)).sum(),
                    unasked: pending.clone(),
                    pending,
                    results,
                    obstacle: None,
                };
                gate.engine.ask(&mut planner)?;
                planner.obstacle
            }
        };
        first_obstacle = first_obstacle.or(obstacle);
    }
    Ok(first_obstacle)
}

/// Asks about two suites that differ in code alone. A benchmark that runs in both
/// leaves `pending`.
struct Separating<'a> {
    gate: &'a Gate<'a>,
    edits: &'a Edits,
    sides: [&'a Suite; 2],
    reaches: Reaches,
    method: Separation,
    tests: usize,
    unasked: BTreeSet<BenchmarkId>,
    pending: &'a mut BTreeSet<BenchmarkId>,
    results: &'a mut Results,
    /// That of the first benchmark that doesn't run in both.
    obstacle: Option<Obstacle>,
}

impl Separating<'_> {
    /// `of_code` is what the code alone did. It is empty where those builds are equal.
    fn conclude(&mut self, id: &BenchmarkId, mut of_code: Vec<Finding>, samples: Vec<Samples>) {
        let mut counts = false;
        let is_own = |whole: &&mut Finding| {
            !whole.is_check && whole.row.pairs > 0 && whole.row.benchmark == **id
        };
        for whole in self.results.findings.iter_mut().filter(is_own) {
            let place = of_code
                .iter()
                .position(|code| code.row.metric == whole.row.metric);
            let code = place.map(|place| of_code.swap_remove(place));
            let has_regressed = code
                .as_ref()
                .is_some_and(|code| code.row.outcome == Outcome::Fail);
            if !self.edits.may_be_code(id) || has_regressed && whole.row.outcome != Outcome::Fail {
                combine(whole, code, self.method.clone());
                counts = true;
            }
        }
        if let Some(observed) = self.results.observed.get_mut(id).filter(|_| counts) {
            observed.found.code_alone = Some(samples);
        }
        self.results.findings.extend(
            of_code
                .into_iter()
                .filter(|code| code.row.outcome != Outcome::Pass),
        );
        self.pending.remove(id);
        self.gate.announce(id, self.results);
    }
}

impl<'a> Planner for Separating<'a> {
    type Goal = Decide<'a>;
    const PACE: Pace = goal::PACE;

    fn next_question(&mut self) -> Result<Option<Question<Decide<'a>>>> {
        while let Some(id) = self.unasked.pop_first() {
            match (self.sides[0].benchmark(&id)?, self.sides[1].benchmark(&id)?) {
                (Some(Attempt::Worked(old)), Some(Attempt::Worked(new))) => {
                    if old.build().fingerprint == new.build().fingerprint
                        || matches!(self.reaches.get(&id), Some(Reach::Nothing))
                    {
                        if !self.edits.may_be_code(&id) {
                            self.results.compared.remove(&id);
                        }
                        self.conclude(&id, Vec::new(), Vec::new());
                        continue;
                    }
                    let criteria = Criteria {
                        precision: self.gate.precision,
                        ..self.gate.criteria(self.tests)
                    };
                    let goal = Decide {
                        topic: Topic::Change,
                        criteria,
                    };
                    return Ok(Some(Question::new(new, Some(old), goal)));
                }
                (Some(Attempt::Failed(fault)), _) | (_, Some(Attempt::Failed(fault))) => {
                    self.obstacle.get_or_insert(Obstacle::Fault(fault));
                }
                _ => _ = self.obstacle.get_or_insert(Obstacle::Missing(id)),
            }
        }
        Ok(None)
    }

    fn questions_left(&self) -> usize {
        self.unasked.len()
    }

    fn take(&mut self, answer: Answer<Decide<'a>>) -> Result<()> {
        let id = answer.pairing.id();
        match &answer.end {
            End::Stopped(_) => {}
            End::Failed(failure) => {
                _ = self
                    .obstacle
                    .get_or_insert(Obstacle::Fault(failure.fault.clone()))
            }
            End::Settled | End::OutOfTime => {
                let compared = Compared::of(&answer).map(|compared| (id.clone(), compared));
                self.results
                    .compared
                    .extend(compared.filter(|_| !self.edits.may_be_code(id)));
                self.conclude(
                    id,
                    goal::findings(&answer)?,
                    answer.pairing.measurement().samples,
                );
            }
        }
        Ok(())
    }
}

/// `whole` is head against the base as they are. `code` is what the code alone did, if
/// it differs at all.
fn combine(whole: &mut Finding, code: Option<Finding>, method: Separation) {
    let together = whole.row.ratio;
    match code {
        Some(mut code) if code.row.verdict != Verdict::Unchanged => {
            code.notes.push(Reason::OfCodeAlone { method, together });
            *whole = code;
        }
        code => {
            if whole.row.verdict != Verdict::Unchanged {
                (whole.row.verdict, whole.row.outcome) = (Verdict::Redefined, Outcome::Pass);
                whole.reason = Some(Reason::Redefined(together));
            }
            let alone = code.and_then(|code| code.reason).map(Box::new);
            let others = std::mem::replace(
                &mut whole.notes,
                vec![Reason::CodeHasNoPart { method, alone }],
            );
            whole.notes.extend(others);
        }
    }
}
