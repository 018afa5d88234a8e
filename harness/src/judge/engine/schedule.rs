//! Decides which question gets the next pairs, and when each has had enough.
//!
//! Every question gets the few pairs without which it has no answer before any gets more. A
//! question's variance falls with the inverse of its time, so the next second then removes most
//! where doubt over time spent is largest. All that can share that question's rounds join it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tracing::debug;

use super::{Answer, Doubt, End, Engine, Goal, Pace, Planner, Question};
use crate::error::Stop;
use crate::measure::{Mode, Pairing, take_round};
use crate::progress::{self, Activity, Tally};

/// A planner that leaves time keeps a third of what is left of the budget, up to this.
const LARGEST_RESERVE: Duration = Duration::from_secs(60);

struct InHand<G> {
    goal: G,
    pairing: Pairing,
    doubt: Doubt,
}

struct Schedule<'a, P: Planner> {
    engine: &'a Engine<'a>,
    planner: &'a mut P,
    in_hand: Vec<InHand<P::Goal>>,
    /// What all questions so far may take together, and what they have taken.
    allowed: Duration,
    spent: Duration,
    /// The end of the budget, in which only the pairs that any answer needs are taken.
    reserve: Duration,
    tally: Tally,
}

impl Engine<'_> {
    /// Measures until the planner has no question left, and hands it each answer as it
    /// comes. If the command must stop, the planner gets those in hand before the error
    /// is returned.
    pub(crate) fn ask<P: Planner>(&self, planner: &mut P) -> Result<()> {
        let (allowed, spent, tally) = (Duration::ZERO, Duration::ZERO, Tally::new(0));
        let reserve = process::time_left().filter(|_| P::PACE.leaves_time);
        let mut schedule = Schedule {
            engine: self,
            planner,
            in_hand: Vec::new(),
            allowed,
            spent,
            reserve: reserve.map_or(Duration::ZERO, |left| LARGEST_RESERVE.min(left / 3)),
            tally,
        };
        let result = schedule.run();
        progress::now().benchmarks = None;
        progress::now().latest_end = None;
        if result.as_ref().is_err_and(|error| error.is::<Stop>()) {
            while let Some(first) = schedule.in_hand.first() {
                let end = End::Stopped(first.doubt);
                let first = schedule.in_hand.remove(0);
                schedule.hand_out(first, end)?;
            }
        }
        result
    }

    /// Tells that the answers so far are stored, so that no later run takes up their
    /// pairs.
    pub(crate) fn answers_are_stored(&self) {
        self.unfinished.forget();
    }

    /// The next question about the same two builds will start from these pairs.
    pub(crate) fn pass_on(&self, pairing: &Pairing) {
        self.unfinished.pass_on(self.settings, pairing);
    }

    pub(crate) fn ask_one<G: Goal>(&self, question: Question<G>) -> Result<Answer<G>> {
        let answer = self.ask_all(vec![question])?.pop();
        answer.context("the engine left a question unanswered")
    }

    /// The answers are in the order in which they came.
    pub(crate) fn ask_all<G: Goal>(&self, questions: Vec<Question<G>>) -> Result<Vec<Answer<G>>> {
        let mut list = List {
            questions: questions.into_iter(),
            answers: Vec::new(),
        };
        self.ask(&mut list)?;
        Ok(list.answers)
    }
}

struct List<G> {
    questions: std::vec::IntoIter<Question<G>>,
    answers: Vec<Answer<G>>,
}

impl<G: Goal> Planner for List<G> {
    type Goal = G;
    const PACE: Pace = Pace {
        leaves_time: false,
        stores_answers: false,
    };

    fn next_question(&mut self) -> Result<Option<Question<G>>> {
        Ok(self.questions.next())
    }

    fn questions_left(&self) -> usize {
        self.questions.len()
    }

    fn take(&mut self, answer: Answer<G>) -> Result<()> {
        self.answers.push(answer);
        Ok(())
    }
}

impl<P: Planner> Schedule<'_, P> {
    fn run(&mut self) -> Result<()> {
        loop {
            self.tally.all = self.tally.done + self.in_hand.len() + self.planner.questions_left();
            progress::now().benchmarks = Some(self.tally);
            progress::now().latest_end = self.latest_end();
            if let Some(question) = self.planner.next_question()? {
                self.take_up(question)?;
            } else if !self.hand_out_finished()? {
                let Some(lead) = self.most_urgent() else {
                    return Ok(());
                };
                self.take_rounds(lead)?;
            }
        }
    }

    /// It returns whether there were any.
    fn hand_out_finished(&mut self) -> Result<bool> {
        let (count, mut index) = (self.in_hand.len(), 0);
        while let Some(one) = self.in_hand.get_mut(index) {
            let end = match (one.pairing.failure.take(), one.doubt) {
                (Some(failure), _) => End::Failed(failure),
                (_, Doubt::None) => End::Settled,
                (_, Doubt::Futile) => End::OutOfTime,
                (_, Doubt::Open(_)) if !self.has_time(&self.in_hand[index]) => End::OutOfTime,
                _ => {
                    index += 1;
                    continue;
                }
            };
            let finished = self.in_hand.remove(index);
            self.hand_out(finished, end)?;
        }
        Ok(self.in_hand.len() < count)
    }

    /// A planner that stores its answers finishes one target before the next, so that a kill
    /// loses little.
    fn most_urgent(&self) -> Option<usize> {
        let all = || self.in_hand.iter().enumerate();
        let unanswered = all().filter(|(_, one)| one.doubt == Doubt::TooFewPairs);
        let gain = |one: &InHand<_>| match one.doubt {
            Doubt::Open(weight) => weight / one.pairing.spent.as_secs_f64(),
            _ => 0.0,
        };
        let urgent = unanswered
            .min_by_key(|(_, one)| (!P::PACE.stores_answers).then(|| one.pairing.pairs()));
        Some(
            urgent
                .or_else(|| all().max_by(|a, b| gain(a.1).total_cmp(&gain(b.1))))?
                .0,
        )
    }

    /// The pace so far says nothing of the doubtful ones, which may take all their time.
    fn latest_end(&self) -> Option<Instant> {
        let is_unbounded = |one: &InHand<_>| one.doubt == Doubt::TooFewPairs;
        if self.planner.questions_left() > 0 || self.in_hand.iter().any(is_unbounded) {
            return None;
        }
        let each =
            (self.in_hand.iter()).map(|one| self.largest_share().saturating_sub(one.pairing.spent));
        let left = each.fold(Duration::ZERO, Duration::saturating_add);
        Instant::now().checked_add(left.min(self.allowed.saturating_sub(self.spent)))
    }

    /// Pairs that a question needed beyond this take nothing from the others.
    fn largest_share(&self) -> Duration {
        (self.engine.settings.max_time).saturating_mul(P::Goal::LARGEST_SHARE)
    }

    fn has_time(&self, question: &InHand<P::Goal>) -> bool {
        self.spent < self.allowed
            && question.pairing.spent < self.largest_share()
            && process::time_left().is_none_or(|left| left >= self.reserve)
    }

    fn take_up(&mut self, question: Question<P::Goal>) -> Result<()> {
        let Question {
            benchmark,
            reference,
            mode,
            needs_company,
            mut goal,
        } = question;
        let mut pairing = Pairing::new(&benchmark, reference.as_ref(), mode);
        pairing.needs_company = needs_company;
        (self.engine.unfinished).resume(self.engine.settings, &mut pairing);
        self.allowed = self.allowed.saturating_add(self.engine.settings.max_time);
        self.spent += pairing.spent.min(self.largest_share());
        let doubt = goal.doubt(&pairing)?;
        self.in_hand.push(InHand {
            goal,
            pairing,
            doubt,
        });
        Ok(())
    }

    /// Quick rounds come two at a time, one in each order. A steady drift, or any gain from going
    /// second, then cancels out.
    fn take_rounds(&mut self, lead: usize) -> Result<()> {
        let (largest, own) = (self.largest_share(), &self.in_hand[lead].pairing);
        let is_double = own.reference.is_some() && !matches!(own.mode, Mode::Full);
        let first = own.pairs();
        let joins = Vec::from_iter(
            self.in_hand
                .iter()
                .map(|one| one.pairing.can_share_rounds(own)),
        );
        let before_lead = joins[..lead].iter().filter(|&&joins| joins).count();
        let joining = self
            .in_hand
            .iter_mut()
            .zip(joins)
            .filter(|(_, joins)| *joins);
        let mut members = Vec::from_iter(joining.map(|(one, _)| one));
        // The first is sure of a place in the round.
        members.rotate_left(before_lead);
        progress::doing(Activity::Timing(
            members[0].pairing.id().clone(),
            members.len(),
        ));
        let counted = |all: &[&mut InHand<_>]| {
            all.iter()
                .map(|one| one.pairing.spent.min(largest))
                .sum::<Duration>()
        };
        let before = counted(&members);
        for round in first..=first + usize::from(is_double) {
            let pairings = members.iter_mut().map(|one| &mut one.pairing);
            let mut pairings = Vec::from_iter(pairings.filter(|one| one.failure.is_none()));
            take_round(&mut pairings, round % 2 == 1)?;
        }
        self.spent += counted(&members) - before;
        members
            .iter()
            .try_for_each(|one| one.goal.note(&one.pairing))?;
        for one in members {
            one.doubt = one.goal.doubt(&one.pairing)?;
        }
        Ok(())
    }

    fn hand_out(&mut self, InHand { goal, pairing, .. }: InHand<P::Goal>, end: End) -> Result<()> {
        let state = match &end {
            End::Settled => "settled",
            End::OutOfTime => "out of time",
            End::Failed(_) => "failed",
            End::Stopped(_) => "stopped",
        };
        debug!(
            "{}: {state} after {} pairs ({}) in {:.2?}",
            pairing.id(),
            pairing.pairs(),
            pairing.method.name(),
            pairing.spent
        );
        let is_lost = !P::PACE.stores_answers || matches!(end, End::Stopped(Doubt::TooFewPairs));
        if is_lost && !matches!(end, End::Failed(_)) {
            self.engine.unfinished.keep(self.engine.settings, &pairing);
        }
        self.tally.done += 1;
        self.planner.take(Answer { goal, pairing, end })
    }
}
