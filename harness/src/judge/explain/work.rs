//! What two profiles say of the work itself: its kind, and where it allocates.

use std::collections::BTreeMap;
use std::path::PathBuf;

use model::{Age, AllocationSite, Allocations, Counts, Function, Instructions, Pair, Work};

use super::owners::without_closures;
use crate::measure::profile::{self, Origin, SYSTEM_CALL, Stack, WAITING, rounded, total};

pub(super) type Both = Pair<Vec<Stack>>;

type ByLine = Pair<BTreeMap<u32, f64>>;

const MOST_FUNCTIONS: usize = 8;
const MOST_SITES: usize = 3;

/// About how long one takes that doesn't wait.
const SYSTEM_CALL_NS: f64 = 1000.0;

/// Of a change in cost. Managing memory takes longer for each instruction than most work.
const MOSTLY_MEMORY: f64 = 0.3;

pub(super) fn totals(sides: &Both, of: impl Fn(&Stack) -> f64) -> Pair<f64> {
    sides.as_ref().map(|stacks| total(stacks, &of))
}

/// Whether the counts alone tell where the time went.
pub(super) fn explains(counted: &Both, times: Pair<f64>) -> bool {
    let calls = totals(counted, |stack| stack.system_calls);
    calls.difference().abs() * SYSTEM_CALL_NS < times.difference().abs() / 4.0
        && follow(counted, times)
}

/// Whether the instructions moved by at least a quarter of what the time did.
fn follow(counted: &Both, times: Pair<f64>) -> bool {
    totals(counted, |stack| stack.cost).ratio().ln() / times.ratio().ln() >= 0.25
}

pub(super) fn kind(
    times: Pair<f64>,
    counted: Option<&Both>,
    sampled: Option<&Both>,
) -> Option<Work> {
    let share = |sides: &Both, is_part: &dyn Fn(&Stack) -> bool| {
        let part = totals(sides, |stack| if is_part(stack) { stack.cost } else { 0.0 });
        part.difference() / totals(sides, |stack| stack.cost).difference()
    };
    let follows = |counts: Pair<f64>| counts.difference() * times.difference().signum() >= 0.01;
    let is_mostly =
        |name| sampled.is_some_and(|sides| share(sides, &|stack| stack.ends_in(name)) >= 0.5);
    let is_memory = share(sampled.or(counted)?, &Stack::manages_memory) >= MOSTLY_MEMORY;
    Some(match counted {
        _ if is_mostly(WAITING) => Work::Waiting,
        None if is_memory => Work::Allocation,
        Some(counted) if is_memory && follows(totals(counted, |stack| stack.allocations)) => {
            Work::Allocation
        }
        _ if is_mostly(SYSTEM_CALL) => Work::SystemCalls,
        None => Work::Computing,
        Some(counted) if follow(counted, times) => Work::Instructions,
        Some(counted)
            if sampled.is_none() && follows(totals(counted, |stack| stack.system_calls)) =>
        {
            Work::SystemCalls
        }
        Some(_) => Work::Same,
    })
}

/// Each function's own instructions, with those of what is inlined into it.
pub(super) fn instructions(counted: &Both) -> Instructions {
    let own = counted.as_ref().map(|stacks| {
        let mut own = BTreeMap::<_, f64>::new();
        for stack in stacks {
            let host = stack
                .frames
                .iter()
                .rfind(|frame| !frame.is_inlined)
                .or(stack.frames.first());
            *own.entry(host.map_or(String::new(), |frame| frame.function.clone()))
                .or_default() += stack.cost;
        }
        own
    });
    by_function(totals(counted, |stack| stack.cost), own, 0.002)
}

/// Those that moved by more than this share of the whole.
pub(super) fn by_function(
    totals: Pair<f64>,
    Pair { old, mut new }: Pair<BTreeMap<String, f64>>,
    least: f64,
) -> Instructions {
    let Pair { old: from, new: to } = totals.map(f64::round);
    old.keys()
        .for_each(|name| _ = new.entry(name.clone()).or_default());
    let function = |(name, to): (String, f64)| Function {
        from: old.get(&name).map_or(0.0, |count| count.round()),
        to: to.round(),
        name,
    };
    let moved = |function: &Function| (function.to - function.from).abs();
    let mut functions: Vec<_> = new.into_iter().map(function).collect();
    functions.retain(|function| moved(function) > least * from.min(to));
    functions.sort_by(|a, b| moved(b).total_cmp(&moved(a)));
    functions.truncate(MOST_FUNCTIONS);
    Instructions {
        from,
        to,
        functions,
    }
}

pub(super) fn system_calls(counted: &Both) -> Counts {
    let Pair { old: from, new: to } = totals(counted, |stack| stack.system_calls).map(rounded);
    Counts { from, to }
}

/// An edit shifts the lines below it, so sites are told apart by function.
pub(super) fn allocations(counted: &Both) -> Allocations {
    let mut all = BTreeMap::<_, ByLine>::new();
    for (side, stacks) in Age::BOTH.zip(counted.as_ref()) {
        for stack in stacks.iter().filter(|stack| stack.allocations > 0.0) {
            let frames = stack.before_allocator();
            let own = frames.iter().rfind(|frame| frame.file.is_some());
            let Some(frame) = own.or(frames.iter().rfind(|frame| frame.origin == Origin::Program))
            else {
                continue;
            };
            let lines = &mut all
                .entry((without_closures(&frame.function), &frame.file))
                .or_default()[side];
            *lines.entry(frame.line).or_default() += stack.allocations;
        }
    }
    let site = |((function, file), lines): ((&str, &Option<PathBuf>), ByLine)| {
        let Pair { old: from, new: to } = lines
            .as_ref()
            .map(|lines| rounded(lines.values().fold(0.0, |sum, one| sum + one)));
        let larger = Pair::new(from, to).larger();
        let (less, more) = (&lines[larger.other()], &lines[larger]);
        // A line with the same count as one on the other side has probably only moved.
        let rank = |count: &f64| {
            (
                !less.values().any(|other| (other - count).abs() < 0.005),
                count.to_bits(),
            )
        };
        AllocationSite {
            function: function.to_owned(),
            file: file.as_ref().map(|file| file.display().to_string()),
            line: more
                .iter()
                .max_by_key(|(_, count)| rank(count))
                .map(|(line, _)| *line)
                .filter(|&line| line > 0 && file.is_some()),
            counts: Counts { from, to },
        }
    };
    let moved = |site: &AllocationSite| (site.counts.to - site.counts.from).abs();
    let Pair { old: from, new: to } = counted.as_ref().map(|stacks| profile::allocations(stacks));
    let mut sites: Vec<_> = all
        .into_iter()
        .map(site)
        .filter(|site| {
            moved(site) > 0.02 * site.counts.from.max(site.counts.to).max((to - from).abs())
        })
        .collect();
    sites.sort_by(|a, b| moved(b).total_cmp(&moved(a)));
    sites.truncate(MOST_SITES);

    Allocations {
        counts: Counts { from, to },
        sites,
    }
}
