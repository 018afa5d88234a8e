//! Joins two sides' stacks into one call tree that is small enough to store.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use model::{Age, Pair, Profile, ProfileFrame};

use super::owners::without_closures;
use super::work::Both;
use crate::measure::profile::{Origin, Stack};

/// The dearest are kept, and the costs of the rest stay with their callers.
const MOST_FRAMES: usize = 400;
const SMALLEST_SHARE: f64 = 0.002;
const DEEPEST: usize = 60;

#[derive(Default)]
struct Node<'a> {
    costs: Pair<f64>,
    callees: BTreeMap<&'a str, Node<'a>>,
}

pub(super) fn profile(sides: &Both, unit: &str) -> Profile {
    let mut root = Node::default();
    for (side, stacks) in Age::BOTH.zip(sides.as_ref()) {
        for stack in stacks {
            let mut node = &mut root;
            node.costs[side] += stack.cost;
            for name in names(stack).into_iter().take(DEEPEST) {
                node = node.callees.entry(name).or_default();
                node.costs[side] += stack.cost;
            }
        }
    }
    let mut all = Vec::new();
    root.list(0, "one iteration", &mut all);
    let size = |&(_, _, Pair { old, new }): &(usize, &str, Pair<f64>)| old.max(new);
    let mut sizes: Vec<_> = all.iter().map(size).collect();
    sizes.sort_by(|a, b| b.total_cmp(a));

    let least = sizes
        .get(MOST_FRAMES)
        .map_or(0.0, |size| *size)
        .max(SMALLEST_SHARE * sizes[0]);
    let mut names = IndexSet::new();
    // A frame that is left out takes its callees along.
    let mut deepest = 0;
    let kept = all.iter().filter(|frame| {
        let is_kept = frame.0 == 0 || frame.0 <= deepest && size(frame) > least;
        deepest = if is_kept {
            frame.0 + 1
        } else {
            deepest.min(frame.0)
        };
        is_kept
    });
    let frame = |&(depth, name, costs): &(usize, &str, Pair<f64>)| {
        let Pair { old, new } = costs.map(|cost| ((10.0 * cost.max(0.0)).round() / 10.0) as f32);
        ProfileFrame(depth, names.insert_full(name.to_owned()).0, old, new)
    };
    Profile {
        unit: unit.to_owned(),
        frames: kept.map(frame).collect(),
        names: names.into_iter().collect(),
    }
}

impl<'a> Node<'a> {
    fn list(&self, depth: usize, name: &'a str, all: &mut Vec<(usize, &'a str, Pair<f64>)>) {
        all.push((depth, name, self.costs));
        self.callees
            .iter()
            .for_each(|(name, callee)| callee.list(depth + 1, name, all));
    }
}

/// Of the standard library, it has what the program calls and what is not inlined. The
/// layers that only lead back to the program are left out, and a recursion is folded.
fn names(stack: &Stack) -> Vec<&str> {
    let frames = &stack.frames;
    let last_own = frames
        .iter()
        .rposition(|frame| frame.origin == Origin::Program);
    let mut names = Vec::new();
    for (place, frame) in frames.iter().enumerate() {
        let is_shown = match (frame.origin, last_own) {
            (Origin::Program, _) => true,
            (_, Some(last)) => place == last + 1 || place > last && !frame.is_inlined,
            (_, None) => place == 0 || !frame.is_inlined,
        };
        let name = without_closures(&frame.function);
        match names.iter().position(|known| *known == name) {
            _ if !is_shown => {}
            Some(earlier) if frame.origin == Origin::Program || earlier + 1 == names.len() => {
                names.truncate(earlier + 1)
            }
            _ => names.push(name),
        }
    }
    names
}
