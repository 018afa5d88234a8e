//! Adds up, for each edit, the cost of the stacks that pass through it on both sides.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use model::{Age, CulpritKind, Pair};

use super::owners::Owners;
use crate::measure::profile::{Code, Frame, Stack};

type Way<'a> = &'a [Rc<Frame>];

/// Where code is inlined, by the functions and lines on the way there: its lowest address,
/// and how often that ran.
type Copies<'a> = HashMap<Vec<(&'a str, u32)>, (u64, f64)>;

/// What was spent on one line.
#[derive(Default)]
pub(super) struct LineCost {
    pub cost: f64,
    pub allocations: f64,
}

#[derive(Default)]
pub(super) struct Tally<'a> {
    /// With all that it calls.
    pub inclusive: Pair<f64>,
    /// Without the edits that it calls.
    pub own: Pair<f64>,
    /// The part of `inclusive` where it is inlined.
    pub inlined: Pair<f64>,
    /// `inclusive` by the nearest edit among its callers.
    pub under: BTreeMap<usize, Pair<f64>>,
    /// The part of that which comes through a changed line of the caller's.
    pub through_changes: Pair<f64>,
    /// `inclusive` by its own line, with the allocations.
    pub lines: Pair<BTreeMap<u32, LineCost>>,
    /// The part of `own` that lies in other functions of the repository.
    pub delegated: Pair<f64>,
    /// The same of `inclusive`, on its changed lines.
    pub delegated_by_changes: Pair<f64>,
    /// How often those lines call a function of the repository's that is not inlined.
    pub calls_by_changes: Pair<f64>,
    /// Of the stacks on which some function uses it.
    pub used: Pair<f64>,
    /// The dearest stack through it, up to its frame, and that stack's cost.
    pub dearest: Pair<Option<(Way<'a>, f64)>>,
    /// Where its frames are.
    pub code: Pair<HashSet<Code>>,
    calls: Pair<f64>,
    copies: Pair<Copies<'a>>,
}

impl Tally<'_> {
    pub(super) fn has_run(&self) -> bool {
        !self.inclusive.is_zero()
    }

    /// How often it was entered. For inlined code that is an estimate.
    pub(super) fn entries(&self, side: Age) -> f64 {
        self.calls[side]
            + self.copies[side]
                .values()
                .map(|(_, passes)| passes)
                .sum::<f64>()
    }

    pub(super) fn copies(&self, side: Age) -> usize {
        self.copies[side].len()
    }
}

/// One for each edit.
/// The ones that are `harmless` count as no edits.
pub(super) fn tally<'a>(
    owners: &Owners,
    sides: &'a Pair<Vec<Stack>>,
    cost: fn(&Stack) -> f64,
    harmless: &[bool],
) -> Vec<Tally<'a>> {
    let mut tallies: Vec<_> = owners.edits.iter().map(|_| Tally::default()).collect();
    let mut seen = HashSet::default();
    for (side, stacks) in Age::BOTH.zip(sides.as_ref()) {
        for stack in stacks {
            add(
                &mut tallies,
                owners,
                harmless,
                &mut seen,
                side,
                stack,
                cost(stack),
            );
        }
    }
    tallies
}

/// An edit on a stack, with the places of its outermost and its innermost frame.
#[derive(Clone, Copy)]
struct Visit {
    edit: usize,
    first: usize,
    last: usize,
}

fn add<'a>(
    tallies: &mut [Tally<'a>],
    owners: &Owners,
    harmless: &[bool],
    seen: &mut HashSet<*const Frame>,
    side: Age,
    stack: &'a Stack,
    cost: f64,
) {
    let (frames, mut visits, mut used) = (&stack.frames, Vec::<Visit>::new(), Vec::new());
    let owner = |frame| {
        let ties = owners.of(side, frame);
        let own = ties.edit.filter(|&edit| harmless.get(edit) != Some(&true));
        let mut used = ties.uses.iter().copied();
        own.or(used.find(|&edit| owners.edits[edit].kind != CulpritKind::Function))
    };
    for (place, frame) in frames.iter().enumerate() {
        used.extend(&owners.of(side, frame).uses);
        let Some(edit) = owner(frame) else { continue };
        if seen.insert(Rc::as_ptr(frame)) {
            tallies[edit].code[side].insert(frame.code.clone());
        }
        // A function's closure is its own business again, whoever called that.
        match visits.iter().position(|visit| visit.edit == edit) {
            Some(earlier) => {
                visits.truncate(earlier + 1);
                visits[earlier].last = place;
            }
            None => visits.push(Visit {
                edit,
                first: place,
                last: place,
            }),
        }
    }
    used.sort_unstable();
    used.dedup();
    used.into_iter()
        .for_each(|edit: usize| tallies[edit].used[side] += cost);

    for (depth, &Visit { edit, first, last }) in visits.iter().enumerate() {
        let tally = &mut tallies[edit];
        tally.inclusive[side] += cost;
        tally.own[side] += if depth + 1 == visits.len() { cost } else { 0.0 };
        tally.inlined[side] += if frames[first].is_inlined { cost } else { 0.0 };
        // A closure's line may be 0 where that of the call that runs it is known.
        let own = frames[first..=last]
            .iter()
            .rev()
            .filter(|frame| owner(frame) == Some(edit));
        let mut lines = own.map(|frame| frame.line).filter(|&line| line > 0);
        let changed = lines
            .clone()
            .find(|&line| owners.edits[edit].changes_line(side, line));
        let line = tally.lines[side]
            .entry(changed.or(lines.next()).unwrap_or(0))
            .or_default();
        line.cost += cost;
        line.allocations += stack.allocations;
        if frames[last + 1..].iter().any(|frame| frame.file.is_some()) {
            tally.delegated[side] += if depth + 1 == visits.len() { cost } else { 0.0 };
            tally.delegated_by_changes[side] += changed.map_or(0.0, |_| cost);
            let mut callees = frames[last + 1..].iter().filter(|frame| !frame.is_inlined);
            if changed.is_some()
                && callees.next().is_some_and(|one| one.file.is_some())
                && callees.next().is_none()
            {
                tally.calls_by_changes[side] += stack.calls;
            }
        }
        if let Some(caller) = depth.checked_sub(1).map(|depth| visits[depth]) {
            tally.under.entry(caller.edit).or_default()[side] += cost;
            if owners.edits[caller.edit].changes_line(side, frames[caller.last].line) {
                tally.through_changes[side] += cost;
            }
        }
        if tally.dearest[side].is_none_or(|(_, known)| cost > known) {
            tally.dearest[side] = Some((&frames[..=first], cost));
        }

        if frames[first + 1..].iter().any(|frame| !frame.is_inlined) {
            continue;
        }
        if !frames[first].is_inlined {
            tally.calls[side] += stack.calls;
            continue;
        }
        let way = frames[..first]
            .iter()
            .map(|frame| (&*frame.function, frame.line));
        let address = frames[first].code.1;
        let copy = tally.copies[side]
            .entry(way.collect())
            .or_insert((address, 0.0));
        if address <= copy.0 {
            *copy = (
                address,
                stack.passes + if address == copy.0 { copy.1 } else { 0.0 },
            );
        }
    }
}
