//! Sorts the benchmarks of two commits: which are equal, new, gone or broken, and what
//! to ask of the rest.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use anyhow::Result;
use model::record::Stage;
use model::{BenchmarkId, Outcome, Skipped, Verdict};
use tracing::debug;

use super::finding::Finding;
use super::goal::{self, Decide, Topic};
use super::{Event, Gate, Policy, Reason, Results, checks};
use crate::build::Edits;
use crate::error::{Attempt, Fault};
use crate::judge::engine::{Answer, End, Pace, Planner, Question, Reach, Suite};
use crate::measure::{Benchmark, Listing, NOT_COMPILED, Side, SideFault};

/// Head against the base, as they are.
pub(super) struct Comparing<'a> {
    gate: &'a Gate<'a>,
    base: &'a Attempt<Rc<Suite>>,
    head: &'a Suite,
    /// A benchmark that was edited has no verdict until it is told apart from the code.
    edits: Option<&'a Edits>,
    results: &'a mut Results,
    entries: VecDeque<Entry>,
    questions: VecDeque<Question<Decide<'a>>>,
    /// How many answers each benchmark still waits for.
    open: HashMap<BenchmarkId, usize>,
    /// The number of tests that the entries promise.
    tests: usize,
}

struct Entry {
    listing: Rc<Listing>,
    id: BenchmarkId,
    /// Why it needs no pairs against the base, though it has a check to pass.
    same: Option<Reason>,
    why_timed: Option<Reason>,
}

impl<'a> Comparing<'a> {
    pub(super) fn new(
        gate: &'a Gate<'a>,
        base: &'a Attempt<Rc<Suite>>,
        head: &'a Suite,
        edits: Option<&'a Edits>,
        results: &'a mut Results,
    ) -> Self {
        let (entries, questions, open) = Default::default();
        Self {
            gate,
            base,
            head,
            edits,
            results,
            entries,
            questions,
            open,
            tests: 0,
        }
    }

    /// Settles each entry that does the same as in the base, and lines the others up.
    pub(super) fn line_up(&mut self, listings: &[Rc<Listing>]) -> Result<()> {
        let Gate {
            project, policy, ..
        } = self.gate;
        for listing in listings {
            self.results.ids.extend(listing.entries.keys().cloned());
            let selected = listing
                .entries
                .keys()
                .filter(|entry| project.selection.may_have_entry(entry));
            self.entries.extend(selected.map(|id| Entry {
                listing: listing.clone(),
                id: id.clone(),
                same: None,
                why_timed: None,
            }));
        }
        let sorted = self.find_the_same(listings);
        self.settle_the_same();
        sorted?;
        let ids = Vec::from_iter(self.entries.iter().map(|entry| &entry.id));
        self.head.expect(&ids);
        self.base.worked().inspect(|base| base.expect(&ids));
        self.tests = self
            .entries
            .iter()
            .map(|entry| policy.tests_of(&entry.id))
            .sum();
        (self.gate.tell)(Event::Measuring {
            benchmarks: self.entries.len(),
            same: self
                .results
                .findings
                .iter()
                .filter(|one| !one.is_check)
                .count(),
        });
        Ok(())
    }

    fn find_the_same(&mut self, listings: &[Rc<Listing>]) -> Result<()> {
        let engine = self.gate.engine;
        let Some(base) = self.base.worked() else {
            return Ok(());
        };
        for listing in listings {
            let is_own = |entry: &Entry| Rc::ptr_eq(&entry.listing, listing);
            let ids = self
                .entries
                .iter()
                .filter(|entry| is_own(entry))
                .map(|entry| &entry.id);
            let mut reaches = engine.reach(model::Pair::new(base, self.head), ids)?;
            let same = match base.revision.build(&listing.build.target) {
                Some(old) if old.fingerprint == listing.build.fingerprint => Reason::SameBuild,
                Some(old) if old.has_code_of(&listing.build) => Reason::SameButForUnreadFiles,
                _ => Reason::Unreached,
            };
            for entry in self.entries.iter_mut().filter(|entry| is_own(entry)) {
                match reaches.remove(&entry.id) {
                    None => {}
                    Some(Reach::Nothing) => entry.same = Some(same.clone()),
                    Some(Reach::Changes(changes)) => {
                        entry.why_timed = Some(Reason::Reaches(changes))
                    }
                    Some(Reach::Unseen(why)) => entry.why_timed = Some(Reason::TimedInDoubt(why)),
                    Some(Reach::LacksInput(path)) => {
                        let doubt = Finding::check(
                            &entry.id,
                            Verdict::Inconclusive,
                            Reason::LacksInput(path),
                        );
                        self.results.findings.push(doubt);
                    }
                }
            }
        }
        Ok(())
    }

    /// One stays in line if it has a new check to pass, or is held against another that
    /// may have changed.
    fn settle_the_same(&mut self) {
        let policy = &self.gate.policy;
        let same = self.entries.iter().filter(|entry| entry.same.is_some());
        let same: HashSet<_> = same.map(|entry| entry.id.to_string()).collect();
        self.entries.retain(|entry| {
            let mut others = policy
                .rules(&entry.id)
                .filter_map(|rule| rule.counterpart(&entry.id));
            let is_checked =
                policy.has_new_check(&entry.id) || others.any(|id| !same.contains(&id));
            let Some(reason) = entry.same.as_ref().filter(|_| !is_checked) else {
                return true;
            };
            debug!("{}: skipped, since both builds do the same work", entry.id);
            self.results.findings.push(equal(&entry.id, reason.clone()));
            false
        });
    }

    /// Gives a finding to each benchmark that the engine didn't get to.
    pub(super) fn mark_unasked(&mut self) {
        let asked = self
            .questions
            .iter()
            .map(|question| question.benchmark.id());
        for id in self.entries.iter().map(|entry| &entry.id).chain(asked) {
            let reason = Reason::Unfinished {
                stop: goal::stop(),
                pairs: 0,
            };
            self.results
                .findings
                .push(Finding::check(id, Verdict::Inconclusive, reason));
        }
    }

    /// It takes the first entry off the line only once all of it has been looked up.
    fn open_entry(&mut self) -> Result<()> {
        let Entry {
            listing,
            id: entry,
            same,
            why_timed,
        } = &self.entries[0];
        let (mut findings, mut questions) = (Vec::new(), Vec::new());
        let all = self.head.benchmarks(listing, entry)?;
        for (id, new) in &all {
            if self.gate.project.selection.has_benchmark(id) || new.fault().is_some() {
                let old = match self.base {
                    _ if same.is_some() => Some(new.clone()),
                    Attempt::Worked(base) => base.benchmark(id)?,
                    Attempt::Failed(fault) => Some(Attempt::Failed(fault.clone())),
                };
                match new {
                    Attempt::Failed(fault) => {
                        findings.extend(broken(&self.gate.policy, id, fault, old.as_ref()))
                    }
                    Attempt::Worked(new) => {
                        self.plan(new, old, same.as_ref(), &mut findings, &mut questions)?
                    }
                }
            }
        }
        // An entry that proves to hold several benchmarks divides its share of the
        // error rate among them.
        let policy = &self.gate.policy;
        let own = questions
            .iter()
            .filter(|question| matches!(question.goal.topic, Topic::All));
        let held: usize = own
            .map(|question| policy.tests_of(question.benchmark.id()))
            .sum();
        let tests = self.tests * held.div_ceil(policy.tests_of(entry)).max(1);
        for mut question in questions {
            question.goal.criteria.tests = tests;
            question.goal.criteria.evidence =
                matches!(question.goal.topic, Topic::All).then_some(&self.gate.evidence);
            *self
                .open
                .entry(question.benchmark.id().clone())
                .or_default() += 1;
            self.questions.push_back(question);
        }
        let why_timed = |(id, _): &(BenchmarkId, _)| Some((id.clone(), why_timed.clone()?));
        (self.results.why_timed).extend(all.iter().filter_map(why_timed));
        self.entries.pop_front();
        self.results.findings.extend(findings);
        for (id, _) in all {
            self.announce_if_final(&id);
            self.results.ids.push(id);
        }
        Ok(())
    }

    fn plan(
        &self,
        new: &Benchmark,
        old: Option<Attempt<Benchmark>>,
        same: Option<&Reason>,
        findings: &mut Vec<Finding>,
        questions: &mut Vec<Question<Decide<'a>>>,
    ) -> Result<()> {
        let (id, policy) = (new.id(), &self.gate.policy);
        let criteria = self.gate.criteria(self.tests);
        let mut ask = |reference, topic| {
            let goal = Decide { topic, criteria };
            questions.push(Question::new(new.clone(), reference, goal));
        };
        let mut reference = None;
        match (old, same) {
            (_, Some(same)) => findings.push(equal(id, same.clone())),
            (Some(Attempt::Worked(old)), None) => reference = Some(old),
            (Some(Attempt::Failed(fault)), None) => {
                findings.push(Finding::new(
                    id,
                    Verdict::Inconclusive,
                    Reason::NoBase(fault),
                ));
            }
            (None, None) => findings.push(Finding::new(id, Verdict::Added, Reason::Added)),
        }
        ask(reference, Topic::All);

        for rule in policy.rules(id) {
            let Some(other) = rule.counterpart(id).map(BenchmarkId::from) else {
                continue;
            };
            match self.head.benchmark(&other)? {
                Some(Attempt::Worked(beside)) => ask(Some(beside), Topic::Ratio(rule)),
                Some(Attempt::Failed(_)) => {
                    findings.push(Finding::check(
                        id,
                        Verdict::Inconclusive,
                        Reason::CounterpartBroken(other),
                    ));
                }
                None => findings.push(Finding::check(
                    id,
                    Verdict::Failed,
                    Reason::CounterpartMissing(other),
                )),
            }
        }
        Ok(())
    }

    fn announce_if_final(&self, id: &BenchmarkId) {
        let is_edited = self
            .edits
            .is_some_and(|edits| self.results.awaits_separation(id, edits));
        if self.open.get(id).is_none_or(|&answers| answers == 0) && !is_edited {
            self.gate.announce(id, self.results);
        }
    }

    /// Those of the base's listings that head lacks. This runs nothing.
    pub(super) fn note_removed(&mut self, listings: &[Rc<Listing>]) -> Result<()> {
        let Some(base) = self.base.worked() else {
            return Ok(());
        };
        let Gate {
            project, policy, ..
        } = self.gate;
        let entries = listings.iter().flat_map(|listing| listing.entries.keys());
        for entry in entries.filter(|entry| project.selection.may_have_entry(entry)) {
            // Only a run shows thread counts, and an entry that is gone whole needs none.
            for id in base.known_ids(entry).unwrap_or(vec![entry.clone()]) {
                if project.selection.has_benchmark(&id) && self.head.lacks(&id)? {
                    // A rule that has lost its last benchmark, as to a dropped feature,
                    // would pass in silence.
                    let Results { ids, findings, .. } = self.results;
                    let idle = policy
                        .rules(&id)
                        .filter(|rule| !ids.iter().any(|id| rule.is_for(id)));
                    findings.extend(idle.flat_map(|rule| checks::unmet(&id, rule)));
                    findings.push(Finding::new(&id, Verdict::Removed, Reason::Removed));
                }
            }
        }
        Ok(())
    }
}

impl<'a> Planner for Comparing<'a> {
    type Goal = Decide<'a>;
    const PACE: Pace = goal::PACE;

    fn next_question(&mut self) -> Result<Option<Question<Decide<'a>>>> {
        while self.questions.is_empty() && !self.entries.is_empty() {
            self.open_entry()?;
        }
        Ok(self.questions.pop_front())
    }

    fn questions_left(&self) -> usize {
        self.entries.len() + self.questions.len()
    }

    fn take(&mut self, answer: Answer<Decide<'a>>) -> Result<()> {
        let id = answer.pairing.id().clone();
        self.results.add(&answer)?;
        let has_lost_base = matches!(
            answer.end,
            End::Failed(SideFault {
                side: Side::Reference,
                ..
            })
        );
        if has_lost_base && matches!(answer.goal.topic, Topic::All) {
            // Head still has its own rules to keep.
            let benchmark = answer.pairing.candidate.benchmark.clone();
            self.questions
                .push_front(Question::new(benchmark, None, answer.goal));
        } else if !matches!(answer.end, End::Stopped(_)) {
            self.open
                .entry(id.clone())
                .and_modify(|answers| *answers -= 1);
            self.announce_if_final(&id);
        }
        Ok(())
    }
}

fn equal(id: &str, reason: Reason) -> Finding {
    let skipped = match reason {
        Reason::Unreached => Skipped::Unreached,
        _ => Skipped::SameBuild,
    };
    let mut finding = Finding::new(id, Verdict::Unchanged, reason);
    finding.row.skipped = Some(skipped);
    (finding.row.ratio, finding.row.interval) = (Some(1.0), Some([1.0; 2]));
    finding
}

/// A benchmark that doesn't run at head. It blocks only the change that broke it,
/// unless a rule needs it to run.
fn broken(
    policy: &Policy,
    id: &str,
    fault: &Fault,
    old: Option<&Attempt<Benchmark>>,
) -> Vec<Finding> {
    let is_unavailable = fault.stage == Stage::Unavailable;
    let mut finding = Finding::new(id, Verdict::Failed, Reason::Broken(fault.clone()));
    match old {
        Some(Attempt::Failed(before)) if before.stage == fault.stage => {
            finding.row.outcome = if is_unavailable {
                Outcome::Pass
            } else {
                Outcome::Inconclusive
            };
            finding.notes.push(Reason::BrokenAtBaseToo(fault.stage));
        }
        // Nothing shows that it ever ran here.
        Some(Attempt::Failed(before)) if is_unavailable => {
            finding.row.outcome = Outcome::Inconclusive;
            finding.notes.push(Reason::NoBase(before.clone()));
        }
        Some(Attempt::Worked(_)) => finding.notes.push(Reason::RunsAtBase),
        None if is_unavailable => finding.row.outcome = Outcome::Pass,
        _ => {}
    }
    // A warning names all those together.
    let is_switched_off = fault.cause() == NOT_COMPILED && finding.row.outcome == Outcome::Pass;
    policy
        .rules(id)
        .flat_map(|rule| checks::unmet(id, rule))
        .chain((!is_switched_off).then_some(finding))
        .collect()
}
