//! Stacks from callgrind's counts.

use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use indexmap::IndexMap;
use machine_code::plain_name;

use super::call_tree::{self, Node};
use super::frames::{Part, Progress, has_timing};
use super::{Frame, Frames, Stack};
use crate::build::framework::callgrind::{Events, Function, Graph};

/// Rust's own entries to its allocator, which may be inlined, and those of the C library,
/// jemalloc and mimalloc. Growing a block counts, as it does for valgrind's memcheck.
pub(super) fn is_allocator(function: &str) -> bool {
    const PREFIXES: [&str; 6] = ["__rustc::", "__rust_", "__libc_", "_rjem_", "je_", "mi_"];
    const NAMES: [&str; 13] = [
        "alloc",
        "alloc_zeroed",
        "malloc",
        "calloc",
        "realloc",
        "posix_memalign",
        "aligned_alloc",
        "memalign",
        "mallocx",
        "rallocx",
        "malloc_aligned",
        "zalloc_aligned",
        "realloc_aligned",
    ];
    let name = function.split('@').next().unwrap_or_default();
    let name = PREFIXES.iter().fold(name, |name, prefix| {
        name.strip_prefix(prefix).unwrap_or(name)
    });
    NAMES.contains(&name)
}

pub(crate) struct Counted {
    pub stacks: Vec<Stack>,
    /// The routine looks at the clock, and so may do other work when that runs fast.
    pub reads_clock: bool,
}

/// Those of a whole run's timed part. Where the framework's call to the routine can't be
/// seen, they are those of all but its clock. Other threads count only `with_threads`.
pub(crate) fn counted(graph: &Graph, frames: &mut Frames, with_threads: bool) -> Counted {
    let lines: Vec<_> = graph
        .functions
        .iter()
        .map(|function| lines(function, frames))
        .collect();
    let sees_routine = lines.iter().flatten().any(|line| has_timing(&line.frames));

    let mut counted = Counted {
        stacks: Vec::new(),
        reads_clock: false,
    };
    // Each node's stack up to its call, and whether that is inside the allocator.
    let mut entered: Vec<(Progress, bool)> = Vec::new();
    let keeps_all =
        |function: &Function| !sees_routine || with_threads && !function.is_on_first_thread;
    let nodes = call_tree::unfold(graph, |part: Part, caller, address| {
        let caller = &graph.functions[caller];
        part.after(&frames.at(&caller.file, address), keeps_all(caller))
    });
    for &Node {
        function: place,
        caller,
        share,
        calls,
        ..
    } in &nodes
    {
        let function = &graph.functions[place];
        let keeps_all = keeps_all(function);
        let (start, was_allocating) = caller.map_or(Default::default(), |(caller, address)| {
            let call = frames.at(&graph.functions[nodes[caller].function].file, address);
            (
                entered[caller].0.advanced(&call, keeps_all),
                entered[caller].1,
            )
        });
        let is_allocating = was_allocating || is_allocator(&plain_name(&function.symbol));
        for (index, line) in lines[place].iter().enumerate() {
            if !(start.part.is_timed || keeps_all || has_timing(&line.frames)) {
                continue;
            }
            let own = start.advanced(&line.frames, keeps_all);
            // Its first instruction stands for its calls.
            let calls = if index == 0 { calls } else { 0.0 };
            counted.reads_clock |= own.reads_clock;
            counted.stacks.extend(own.counts().then_some(Stack {
                cost: share * line.events.instructions,
                // Only under valgrind does the clock take a system call.
                system_calls: if function.symbol.contains("clock_gettime") {
                    0.0
                } else {
                    share * line.events.system_calls
                },
                allocations: if is_allocating && !was_allocating {
                    calls
                } else {
                    0.0
                },
                passes: share * line.passes,
                calls,
                frames: own.frames,
            }));
        }
        entered.push((start, is_allocating));
    }
    counted
}

/// A function's instructions that have the same frames.
struct Line {
    /// At the lowest address.
    frames: Rc<[Rc<Frame>]>,
    events: Events,
    passes: f64,
}

fn lines(function: &Function, frames: &mut Frames) -> Vec<Line> {
    let (mut lines, mut last) = (IndexMap::<_, Line>::new(), None::<Rc<[Rc<Frame>]>>);
    for (&address, &events) in &function.own {
        // Without debug information, all of a function is alike.
        let bare = last.filter(|frames| frames.iter().all(|frame| !frame.has_source));
        let frames = bare.unwrap_or_else(|| frames.at(&function.file, address));
        let line = || Line {
            frames: frames.clone(),
            events: Events::default(),
            passes: events.instructions,
        };
        lines.entry(key(&frames)).or_insert_with(line).events += events;
        last = Some(frames);
    }
    lines.into_values().collect()
}

fn key(frames: &[Rc<Frame>]) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    frames.iter().for_each(|frame| frame.key.hash(&mut hasher));
    hasher.finish()
}

/// What `many` has beyond `few`, which leaves out all that only a first iteration does. One
/// stack's amounts may fall a little below zero, so that the sums stay right.
pub(crate) fn difference(mut many: Vec<Stack>, few: &[Stack]) -> Vec<Stack> {
    let sums = |stacks: &[Stack], keys: &[u64]| {
        let mut sums = HashMap::<_, [f64; 3]>::default();
        for (stack, key) in stacks.iter().zip(keys) {
            let amounts = [stack.cost, stack.allocations, stack.system_calls];
            let all = sums.entry(*key).or_default().iter_mut();
            all.zip(amounts).for_each(|(sum, own)| *sum += own);
        }
        sums
    };
    let [keys, keys_of_few] =
        [&many[..], few].map(|all| Vec::from_iter(all.iter().map(|one| key(&one.frames))));
    let (most, fewer) = (sums(&many, &keys), sums(few, &keys_of_few));
    for (stack, key) in many.iter_mut().zip(&keys) {
        let (most, fewer) = (most[key], fewer.get(key).unwrap_or(&[0.0; 3]));
        let [cost, allocations, system_calls] =
            [0, 1, 2].map(|amount| 1.0 - fewer[amount] / most[amount].max(1e-9));
        stack.cost *= cost;
        stack.passes *= cost;
        stack.calls *= cost;
        stack.allocations *= allocations;
        stack.system_calls *= system_calls;
    }
    many.retain(|stack| stack.cost.abs() > 1e-9 || stack.allocations != 0.0);
    many
}
