//! A round: one process for each side, which runs the open benchmarks of a target in their order.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexSet;
use model::{Age, BenchmarkId};
use process::Stopwatch;

use super::method::{Method, Mode};
use super::probe::Probe;
use super::results::{Fate, Run, no_result};
use super::script::{Part, Played, Script};
use super::{Benchmark, Listing, Pairing, Side, SideFault};
use crate::build::framework::Length;
use crate::error::Attempt;

/// The lengths of a turn. A longer one disturbs the caches less, and a full run has enough.
const QUICK_TURN: Duration = Duration::from_millis(2);
const FULL_TURN: Duration = Duration::from_millis(30);

/// Stopping several threads takes some 0.3 ms, which their clock can't leave out.
const THREADED_TURN: Duration = Duration::from_millis(3);

/// Earlier benchmarks that take no longer than this together always run.
const CHEAP: Duration = Duration::from_millis(30);
const CHEAP_IN_FULL_RUN: Duration = Duration::from_secs(1);

/// Otherwise the nearest run, as far as they fit into this. The first benchmark of a process is slow.
const WARM_UP: Duration = Duration::from_millis(5);
const ALL: usize = usize::MAX;

/// At its own settings, a framework takes at least about so many iterations.
const ITERATIONS_IN_FULL_RUN: f64 = 100.0;

/// Pairings with equal keys can share their rounds.
#[derive(PartialEq)]
struct Key<'a> {
    listings: Vec<*const Listing>,
    mode: std::mem::Discriminant<Mode>,
    method: Method,
    /// Where all benchmarks of a process get one length, those that need about the same.
    duration_class: Option<u32>,
    /// The entries of one that needs its processes to itself.
    solitary: Option<Vec<&'a BenchmarkId>>,
}

impl Pairing {
    fn key(&self) -> Key<'_> {
        let is_solitary = |side: &Benchmark| {
            side.listing().is_solitary(side.entry_id())
                || side.entry_id() != self.candidate.benchmark.entry_id()
                || side.probe().timed.ends_process
        };
        let is_solitary = self.method == Method::Plain
            || matches!(self.mode, Mode::Shuffled(_))
            || self.benchmarks().any(is_solitary);
        let has_one_length = self.candidate.benchmark.listing().traits.has_one_length;
        let longest = self
            .benchmarks()
            .map(|side| side.duration().as_millis())
            .max();
        Key {
            listings: self
                .benchmarks()
                .map(|side| Rc::as_ptr(side.listing()))
                .collect(),
            mode: std::mem::discriminant(&self.mode),
            method: self.method,
            duration_class: longest
                .filter(|_| {
                    has_one_length && !matches!(self.mode, Mode::Full) && !self.takes_few_samples()
                })
                .and_then(u128::checked_ilog2),
            solitary: is_solitary.then(|| self.benchmarks().map(Benchmark::entry_id).collect()),
        }
    }

    fn takes_few_samples(&self) -> bool {
        self.benchmarks().all(Benchmark::has_slow_iterations)
    }

    pub(crate) fn can_share_rounds(&self, other: &Self) -> bool {
        self.failure.is_none() && other.failure.is_none() && self.key() == other.key()
    }

    fn side(&self, side: usize) -> &Benchmark {
        self.benchmarks()
            .nth(side)
            .expect("all members of a round have its sides")
    }
}

/// Adds a pair to the first member, and to each other that can share its round. A member whose run
/// fails or is too short gets none, and is run otherwise the next time.
pub(crate) fn take_round(members: &mut [&mut Pairing], is_reference_first: bool) -> Result<()> {
    let Some((first, others)) = members.split_first_mut() else {
        return Ok(());
    };
    let listing = first.candidate.benchmark.listing().clone();
    let others = Vec::from_iter(
        others
            .iter_mut()
            .filter(|other| other.can_share_rounds(first)),
    );
    let mut members = Vec::from_iter([first].into_iter().chain(others).map(|one| &mut **one));
    while !listing.fit_one_process(&members.iter().map(|one| one.side(0).entry_id()).collect()) {
        members.truncate(members.len().div_ceil(2));
    }
    // Filling a slot must not come between the two sides.
    members[0]
        .benchmarks()
        .rev()
        .try_for_each(|side| side.build().run_folder().map(drop))?;

    let start = Stopwatch::start();
    let round = Round::new(members.iter().map(|one| &**one).collect());
    let (had_company, taken) = (round.company == ALL, round.take(is_reference_first)?);
    let took = start.elapsed();
    let Some(taken) = taken else {
        members.iter_mut().for_each(|member| member.part());
        return Ok(());
    };
    let own_time = |pair: &Taken| match pair {
        Taken::Pair(runs) => runs.iter().map(|run| run.wall.as_secs_f64()).sum(),
        _ => 0.0,
    };
    let shared =
        (took.as_secs_f64() - taken.iter().map(own_time).sum::<f64>()) / taken.len() as f64;
    let mut is_stuck = taken.iter().all(|one| matches!(one, Taken::Unreached(_)));
    for (member, taken) in members.into_iter().zip(taken) {
        member.spent += Duration::from_secs_f64(own_time(&taken) + shared.max(0.0));
        match taken {
            Taken::Pair(mut runs) => {
                let sides = member.benchmarks().zip(&runs);
                let grown = sides.filter(|(side, run)| side.grows_after(&run.timed, run.wall));
                if grown.count() == 0 {
                    member
                        .benchmarks()
                        .zip(&mut runs)
                        .try_for_each(|(side, run)| side.complete(run))?;
                    member.add(runs, had_company);
                }
            }
            Taken::Failed(failure, has_timed_out) => member.fail(failure, has_timed_out, took),
            // Unless one is blamed, the next round would end in the same way.
            Taken::Unreached(failure) if std::mem::take(&mut is_stuck) => {
                member.fail(failure, false, took)
            }
            Taken::Unreached(_) => {}
        }
    }
    Ok(())
}

/// What a round gave one member.
enum Taken {
    /// The candidate's run comes first.
    Pair(Vec<Run>),
    /// With whether it timed out.
    Failed(SideFault, bool),
    /// A process ended before it, with this fault.
    Unreached(SideFault),
}

/// A side is 0 for the candidate, and 1 for the reference.
struct Round<'a> {
    members: Vec<&'a Pairing>,
    sides: usize,
    /// So many of the benchmarks before the members run too, counted from the nearest.
    company: usize,
}

impl<'a> Round<'a> {
    fn new(members: Vec<&'a Pairing>) -> Self {
        let mut round = Self {
            sides: members[0].benchmarks().count(),
            company: ALL,
            members,
        };
        let probes = || round.members.iter().map(|member| member.side(0).probe());
        let (own, set_up) = (
            probes().map(|probe| probe.wall).sum(),
            round.members[0].side(0).probe().set_up,
        );
        let cheap = if round.is_full() {
            CHEAP_IN_FULL_RUN
        } else {
            CHEAP.max(own).max(set_up / 4)
        };
        let first = round.members[0].side(0);
        let length_of_all = match first.listing().traits.has_one_length {
            true => first.duration(),
            false => Duration::ZERO,
        };
        let cost = |(_, probe): &(_, Probe)| match round.is_full() {
            true => probe.wall.max(Duration::from_nanos(
                (ITERATIONS_IN_FULL_RUN * probe.time) as u64,
            )),
            false if probe.timed.is_cut => probe.wall.max(length_of_all),
            false => probe.wall,
        };
        let costs = Vec::from_iter(round.company(0).iter().rev().map(cost));
        let is_needed =
            round.members.iter().any(|member| member.needs_company) || !round.feeders().is_empty();
        if !is_needed && costs.iter().sum::<Duration>() > cheap {
            let mut left = WARM_UP;
            let fits =
                |cost: &&Duration| left.checked_sub(**cost).map(|rest| left = rest).is_some();
            round.company = costs.iter().take_while(fits).count();
        }
        round
    }

    fn is_full(&self) -> bool {
        matches!(self.members[0].mode, Mode::Full)
    }

    fn listing(&self, side: usize) -> &'a Listing {
        self.members[0].side(side).listing()
    }

    fn entries(&self, side: usize) -> IndexSet<&'a BenchmarkId> {
        self.members
            .iter()
            .map(|member| member.side(side).entry_id())
            .collect()
    }

    /// Returns the entries that run at their own length too, since a member seems to use their state.
    fn feeders(&self) -> HashSet<BenchmarkId> {
        let sides = self
            .members
            .iter()
            .filter(|_| self.is_full())
            .flat_map(|member| member.benchmarks());
        let all = sides.flat_map(|side| side.listing().feeders(side.entry_id()));
        all.map(|(id, _)| id).collect()
    }

    /// Returns the other entries that come before the last member, and that can run with it.
    fn company(&self, side: usize) -> Vec<(&'a BenchmarkId, Probe)> {
        let (listing, entries) = (self.listing(side), self.entries(side));
        let Some(&last) = entries.iter().max_by_key(|id| listing.place(id)) else {
            return Vec::new();
        };
        let probed = listing.probed.borrow();
        let with_probe =
            |id: &'a BenchmarkId| Some((id, probed.get(id)?.first()?.1.worked()?.clone()));
        let others = listing
            .up_to(last, 0)
            .into_iter()
            .filter(|id| !entries.contains(id));
        let mut company = Vec::from_iter(others.filter_map(with_probe));
        let is_alone = self.members[0].method == Method::Plain || listing.is_solitary(last);
        company.retain(|(id, probe)| {
            !is_alone
                && probe.method != Method::Plain
                && !probe.timed.ends_process
                && !listing.is_solitary(id)
        });
        while !listing.fit_one_process(
            &company
                .iter()
                .map(|(id, _)| *id)
                .chain(entries.clone())
                .collect(),
        ) && !company.is_empty()
        {
            company.drain(..company.len().div_ceil(2));
        }
        company
    }

    fn script(&self, side: usize) -> Script<'a> {
        let (listing, slots) = (self.listing(side), self.entries(0));
        let mut parts = HashMap::<_, Part>::new();
        for member in &self.members {
            let own = self.part(member, side, slots.get_index_of(member.side(0).entry_id()));
            // All thread counts of an entry run, so they get what suits them all.
            let part = parts.entry(own.id).or_insert(own.clone());
            (part.duration, part.turn) = (part.duration.max(own.duration), part.turn.and(own.turn));
            part.is_serial &= own.is_serial;
        }
        let mut parts = Vec::from_iter(parts.into_values());
        let longest = parts.iter().filter_map(|part| part.duration).max();
        let feeders = self.feeders();
        for (id, probe) in self.company(side).into_iter().rev().take(self.company) {
            let quick = Part::quick(listing, id);
            parts.push(Part {
                duration: quick.duration.filter(|_| !feeders.contains(id)),
                time: Some(probe.time),
                ..quick
            });
        }
        parts.sort_by_key(|part| listing.place(part.id));
        let length = match longest {
            Some(_) if self.members[0].takes_few_samples() => Length::FewSamples,
            longest => longest.map_or(Length::Full, Length::Quick),
        };
        let mut script = Script::new(
            listing,
            length,
            parts,
            self.members[0].method != Method::Plain,
        );
        script.invocation.restores =
            (self.members.iter()).any(|one| one.pairs() == 0 || one.side(side).probe().edits);
        script
    }

    /// Both sides are run in one way, since that may change the time.
    fn part(&self, member: &'a Pairing, side: usize, slot: Option<usize>) -> Part<'a> {
        let (own, all) = (member.side(side), || {
            member.benchmarks().map(Benchmark::probe)
        });
        let duration = member.benchmarks().map(Benchmark::duration).max();
        let is_serial = all().all(|probe| !probe.is_threaded && !probe.waits);
        let turn = match (self.is_full(), is_serial) {
            (true, _) => FULL_TURN,
            (_, true) => QUICK_TURN,
            (_, false) => THREADED_TURN,
        };
        Part {
            id: own.entry_id(),
            slot,
            duration: duration.filter(|_| !self.is_full()),
            time: Some(own.probe().time),
            is_serial,
            turn: all().all(|probe| probe.can_be_suspended).then_some(turn),
            may_end: all().all(|probe| probe.timed.ends_process),
        }
    }

    /// There is no result where the two processes could not run in step.
    fn take(&self, is_reference_first: bool) -> Result<Option<Vec<Taken>>> {
        let scripts = Vec::from_iter((0..self.sides).map(|side| self.script(side)));
        let mut in_order = Vec::from_iter(&scripts);
        if is_reference_first {
            in_order.reverse();
        }
        self.renew(true)?;
        let played = match self.members[0].method {
            Method::Turns => Script::play_in_step(&in_order),
            _ => in_order
                .iter()
                .map(|script| script.play().map(Some))
                .collect(),
        };
        self.renew(false)?;
        let Some(mut played) = played? else {
            return Ok(None);
        };
        if is_reference_first {
            played.reverse();
        }
        let mut taken = Vec::from_iter(self.members.iter().map(|_| Taken::Pair(Vec::new())));
        for (side, (script, played)) in scripts.iter().zip(&played).enumerate() {
            let runs = self.runs(side, script, played)?;
            self.read_peaks(side, &runs)?;
            let (side, ending) = (
                [Side::Candidate, Side::Reference][side],
                played.output.fault(),
            );
            for (taken, run) in taken.iter_mut().zip(runs) {
                match (&mut *taken, run) {
                    (Taken::Pair(runs), Some(Attempt::Worked(run))) => runs.push(run),
                    (Taken::Failed(..), _) | (_, Some(Attempt::Worked(_))) => {}
                    (_, None) => {
                        let fault = ending.clone().unwrap_or_else(no_result);
                        *taken = Taken::Unreached(SideFault { side, fault });
                    }
                    (_, Some(Attempt::Failed(fault))) => {
                        *taken = Taken::Failed(SideFault { side, fault }, played.has_timed_out());
                    }
                }
            }
        }
        // A child that was left running would disturb the next round.
        if self
            .members
            .iter()
            .flat_map(|member| member.benchmarks())
            .any(Benchmark::is_threaded)
        {
            self.listing(0).build.end_orphans()?;
        }
        Ok(Some(taken))
    }

    /// Returns one for each member, unless the process ended before it.
    fn runs(
        &self,
        side: usize,
        script: &Script,
        played: &Played,
    ) -> Result<Vec<Option<Attempt<Run>>>> {
        let parts = script.parts.iter().map(|part| part.id);
        let fates: HashMap<_, _> = parts.zip(script.read(played)?).collect();
        let run = |member: &&Pairing| match &fates[member.side(side).entry_id()] {
            Fate::Ran(outcomes) => {
                let own = outcomes
                    .iter()
                    .find(|one| one.id == *member.side(side).id());
                Some(own.map_or(Attempt::Failed(no_result()), |own| own.run.clone()))
            }
            Fate::Blamed(fault) => Some(Attempt::Failed(fault.clone())),
            Fate::NotReached => None,
        };
        Ok(self.members.iter().map(run).collect())
    }

    /// One more process gives the peaks of memory that a side's runs lack.
    fn read_peaks(&self, side: usize, runs: &[Option<Attempt<Run>>]) -> Result<()> {
        let lacks = |(member, run): &(&&Pairing, &Option<Attempt<Run>>)| {
            (run.as_ref().and_then(Attempt::worked))
                .is_some_and(|run| member.side(side).needs_peaks(run))
        };
        let lacking = Self {
            members: self
                .members
                .iter()
                .zip(runs)
                .filter(lacks)
                .map(|(&member, _)| member)
                .collect(),
            ..*self
        };
        if lacking.members.is_empty() {
            return Ok(());
        }
        let mut script = lacking.script(side);
        (script.length, script.invocation.clock) = (Length::Single, None);
        for (member, run) in
            lacking
                .members
                .iter()
                .zip(lacking.runs(side, &script, &script.play()?)?)
        {
            if let Some(Attempt::Worked(run)) = run {
                member.side(side).note_peaks(&run);
            }
        }
        Ok(())
    }

    /// Gives both sides new files to run. A file can be slow for as long as it stays in memory, so
    /// pairs that share one are not independent. After a round, it puts the usual layout back.
    fn renew(&self, is_before: bool) -> Result<()> {
        let first = self.members[0];
        let has_children = self
            .members
            .iter()
            .flat_map(|one| one.benchmarks())
            .any(Benchmark::is_threaded);
        for (side, age) in first.benchmarks().zip([Age::New, Age::Old]) {
            let layout = match &first.mode {
                Mode::Shuffled(layouts) => Some(layouts[age].get(first.pairs())),
                _ => None,
            };
            if is_before || layout.is_some() {
                side.build()
                    .run_folder()?
                    .renew(layout.filter(|_| is_before), has_children)?;
            }
        }
        Ok(())
    }
}
