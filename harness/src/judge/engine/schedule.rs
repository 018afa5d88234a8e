//! Decides which question gets the next pairs, and when each has had enough.
//!
//! A new question first gets the few pairs without which it has no answer, so a clear
//! case is handed out at once. The others then take turns. A question's variance falls
//! with the inverse of its time, so the next second removes most where doubt over time
//! spent is largest. Among many questions, quick ones wait for others to share a batch.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tracing::debug;

use super::{Answer, Doubt, End, Engine, Goal, Pace, Planner, Question};
use crate::error::Stop;
use crate::measure::{BatchKey, Pairing, take_pairs};
use crate::progress::{self, Activity, Tally};

/// With fewer questions than this, each benchmark has processes of its own.
const FEWEST_FOR_BATCHES: usize = 16;

/// A larger batch would put a burst too far from its partner.
const BATCH_SIZES: RangeInclusive<usize> = 3..=24;

struct InHand<G> {
    goal: G,
    pairing: Pairing,
    doubt: Doubt,
    batch: Option<BatchKey>,
}

struct Schedule<'a, P: Planner> {
    engine: &'a Engine<'a>,
    planner: &'a mut P,
    in_hand: Vec<InHand<P::Goal>>,
    /// What all questions so far may take together, and what they have taken.
    allowed: Duration,
    spent: Duration,
    tally: Tally,
}

impl Engine<'_> {
    /// Measures until the planner has no question left, and hands it each answer as it
    /// comes. If the command must stop, the planner gets those in hand before the error
    /// is returned.
    pub(crate) fn ask<P: Planner>(&self, planner: &mut P) -> Result<()> {
        let (allowed, spent, tally) = (Duration::ZERO, Duration::ZERO, Tally::new(0));
        let mut schedule = Schedule {
            engine: self,
            planner,
            in_hand: Vec::new(),
            allowed,
            spent,
            tally,
        };
        let result = schedule.run();
        progress::now().benchmarks = None;
        progress::now().latest_end = None;
        if result.as_ref().is_err_and(|error| error.is::<Stop>()) {
            while let Some(first) = schedule.in_hand.first() {
                schedule.hand_out(0, End::Stopped(first.doubt))?;
            }
        }
        result
    }

    /// Tells that the answers so far are stored, so that no later run takes up their
    /// pairs.
    pub(crate) fn answers_are_stored(&self) {
        self.unfinished.forget();
    }

    pub(crate) fn ask_one<G: Goal>(&self, question: Question<G>) -> Result<Answer<G>> {
        let mut single = Single {
            question: Some(question),
            answer: None,
        };
        self.ask(&mut single)?;
        single
            .answer
            .context("the engine left a question unanswered")
    }
}

struct Single<G> {
    question: Option<Question<G>>,
    answer: Option<Answer<G>>,
}

impl<G: Goal> Planner for Single<G> {
    type Goal = G;
    const PACE: Pace = Pace {
        in_hand: 1,
        largest_share: 1,
        stores_answers: false,
    };

    fn next_question(&mut self) -> Result<Option<Question<G>>> {
        Ok(self.question.take())
    }

    fn questions_left(&self) -> usize {
        usize::from(self.question.is_some())
    }

    fn take(&mut self, answer: Answer<G>) -> Result<()> {
        self.answer = Some(answer);
        Ok(())
    }
}

impl<P: Planner> Schedule<'_, P> {
    fn run(&mut self) -> Result<()> {
        loop {
            self.tally.all = self.tally.done + self.in_hand.len() + self.planner.questions_left();
            progress::now().benchmarks = Some(self.tally);
            progress::now().latest_end = self.latest_end();
            if let Some(index) = self.position(Doubt::None) {
                self.hand_out(index, End::Settled)?;
            } else if let Some(index) = self.position(Doubt::Futile) {
                self.hand_out(index, End::OutOfTime)?;
            } else if let Some(index) = self.ready_for_first_pairs() {
                self.take_round(index)?;
            } else if self.has_room()
                && let Some(question) = self.planner.next_question()?
            {
                self.take_up(question)?;
            } else if let Some(index) = self.position(Doubt::TooFewPairs) {
                self.take_round(index)?;
            } else if let Some(index) = self.in_hand.iter().position(|one| !self.has_time(one)) {
                self.hand_out(index, End::OutOfTime)?;
            } else if let Some(index) = most_doubtful(&self.in_hand) {
                self.take_round(index)?;
            } else {
                return Ok(());
            }
        }
    }

    fn position(&self, doubt: Doubt) -> Option<usize> {
        self.in_hand.iter().position(|one| one.doubt == doubt)
    }

    /// One that has too few pairs, and waits for no batch to fill.
    fn ready_for_first_pairs(&self) -> Option<usize> {
        let mut waiting = Vec::<(BatchKey, usize)>::new();
        self.in_hand.iter().position(|one| {
            let Some(key) = one.batch.filter(|_| one.doubt == Doubt::TooFewPairs) else {
                return one.doubt == Doubt::TooFewPairs;
            };
            let place = waiting.iter().position(|(other, _)| *other == key);
            let place = place.unwrap_or_else(|| {
                waiting.push((key, 0));
                waiting.len() - 1
            });
            waiting[place].1 += 1;
            waiting[place].1 == *BATCH_SIZES.end()
        })
    }

    fn has_room(&self) -> bool {
        let batched = self
            .in_hand
            .iter()
            .filter(|one| one.batch.is_some())
            .count();
        self.in_hand.len() - batched + batched / BATCH_SIZES.end() < P::PACE.in_hand
    }

    /// The pace so far says nothing of the doubtful ones, which may take all their time.
    fn latest_end(&self) -> Option<Instant> {
        let largest = self
            .engine
            .settings
            .max_time
            .saturating_mul(P::PACE.largest_share);
        let each = self
            .in_hand
            .iter()
            .map(|one| largest.saturating_sub(one.pairing.spent));
        let left = each
            .fold(Duration::ZERO, Duration::saturating_add)
            .min(self.allowed.saturating_sub(self.spent));
        Instant::now()
            .checked_add(left)
            .filter(|_| self.planner.questions_left() == 0)
    }

    fn has_time(&self, question: &InHand<P::Goal>) -> bool {
        let largest = self
            .engine
            .settings
            .max_time
            .saturating_mul(P::PACE.largest_share);
        self.spent < self.allowed && question.pairing.spent < largest
    }

    fn take_up(&mut self, question: Question<P::Goal>) -> Result<()> {
        let Question {
            benchmark,
            reference,
            stored_size,
            mode,
            mut goal,
        } = question;
        let mut pairing = Pairing::new(&benchmark, reference.as_ref(), mode, stored_size);
        (self.engine.unfinished).resume(self.engine.settings, &mut pairing);
        self.allowed = self.allowed.saturating_add(self.engine.settings.max_time);
        self.spent += self.counted(pairing.spent);
        let doubt = goal.doubt(&pairing)?;
        let batch = (pairing.batch_key()).filter(|_| self.tally.all >= FEWEST_FOR_BATCHES);
        self.in_hand.push(InHand {
            goal,
            pairing,
            doubt,
            batch,
        });
        Ok(())
    }

    /// The part of a question's time that comes out of the common time. Pairs that it
    /// needed beyond its largest share take nothing from the others.
    fn counted(&self, spent: Duration) -> Duration {
        spent.min(
            self.engine
                .settings
                .max_time
                .saturating_mul(P::PACE.largest_share),
        )
    }

    /// Two pairs, one in each order, for this question and any that can share its batch.
    fn take_round(&mut self, index: usize) -> Result<()> {
        let Some(key) = self.in_hand[index].batch else {
            return self.take_round_alone(index);
        };
        let joins = |&other: &usize| {
            let one = &self.in_hand[other];
            let may_go_on = one.doubt == Doubt::TooFewPairs || self.has_time(one);
            other != index && one.batch == Some(key) && may_go_on
        };
        let mut members: Vec<_> = (0..self.in_hand.len()).filter(joins).collect();
        members.sort_by(|&a, &b| gain(&self.in_hand[b]).total_cmp(&gain(&self.in_hand[a])));
        members.truncate(BATCH_SIZES.end() - 1);
        members.push(index);
        if members.len() < *BATCH_SIZES.start() {
            return self.take_round_alone(index);
        }
        progress::doing(Activity::Timing(self.in_hand[index].pairing.id().clone()));
        let before = self.counted_of(&members);
        let all = self.in_hand.iter_mut().enumerate();
        let all = all.filter(|(index, _)| members.contains(index));
        let mut pairings: Vec<_> = all.map(|(_, one)| &mut one.pairing).collect();
        take_pairs(key, &mut pairings)?;
        take_pairs(key.turned(), &mut pairings)?;
        self.spent += self.counted_of(&members).saturating_sub(before);
        for member in members {
            let one = &mut self.in_hand[member];
            (one.doubt, one.batch) = (one.goal.doubt(&one.pairing)?, one.pairing.batch_key());
        }
        Ok(())
    }

    fn counted_of(&self, members: &[usize]) -> Duration {
        let spent = members.iter().map(|&one| self.in_hand[one].pairing.spent);
        spent.map(|spent| self.counted(spent)).sum()
    }

    fn take_round_alone(&mut self, index: usize) -> Result<()> {
        let InHand {
            goal,
            pairing,
            doubt,
            batch,
        } = &mut self.in_hand[index];
        progress::doing(Activity::Timing(pairing.id().clone()));
        let before = pairing.spent;
        let mut failure = pairing.take_pair()?;
        if failure.is_none() && pairing.is_lopsided() {
            failure = pairing.take_pair()?;
        }
        if failure.is_none() {
            *doubt = goal.doubt(pairing)?;
        }
        *batch = batch.and(pairing.batch_key());
        let after = pairing.spent;
        self.spent += self.counted(after).saturating_sub(self.counted(before));
        // A child that it left running would disturb the next benchmark.
        let pairing = &self.in_hand[index].pairing;
        if self.in_hand.len() > 1 && !pairing.is_pinned() {
            pairing.candidate.benchmark.build().end_orphans()?;
        }
        failure.map_or(Ok(()), |failure| self.hand_out(index, End::Failed(failure)))
    }

    fn hand_out(&mut self, index: usize, end: End) -> Result<()> {
        let InHand { goal, pairing, .. } = self.in_hand.remove(index);
        let Engine {
            settings,
            unfinished,
            probes,
            ..
        } = self.engine;
        let (state, is_answered) = match &end {
            End::Settled => ("settled", true),
            End::OutOfTime => ("out of time", true),
            End::Failed(_) => ("failed", false),
            End::Stopped(_) => ("stopped", false),
        };
        debug!(
            "{}: {state} after {} pairs ({}) in {:.2?}",
            pairing.id(),
            pairing.pairs(),
            pairing.method.name(),
            pairing.spent
        );
        pairing.candidate.benchmark.build().end_orphans()?;
        if is_answered && pairing.candidate.has_run {
            probes.update(&pairing.candidate.benchmark);
        }
        let is_lost = !P::PACE.stores_answers || matches!(end, End::Stopped(Doubt::TooFewPairs));

        if is_lost && !matches!(end, End::Failed(_)) {
            unfinished.keep(settings, &pairing);
        }
        self.tally.done += 1;
        self.planner.take(Answer { goal, pairing, end })
    }
}

fn gain<G>(one: &InHand<G>) -> f64 {
    match one.doubt {
        Doubt::Open(weight) => weight / one.pairing.spent.as_secs_f64(),
        Doubt::TooFewPairs => f64::INFINITY,
        Doubt::None | Doubt::Futile => 0.0,
    }
}

fn most_doubtful<G>(in_hand: &[InHand<G>]) -> Option<usize> {
    (0..in_hand.len()).max_by(|&a, &b| gain(&in_hand[a]).total_cmp(&gain(&in_hand[b])))
}
