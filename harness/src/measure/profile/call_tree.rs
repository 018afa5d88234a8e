//! Unfolds callgrind's graph into a tree of calls.
//!
//! callgrind tells a function's costs apart only by its nearest callers. Beyond those, each
//! call gets the share of its callee that its own cost has among all calls to that. A call
//! back to a function on the stack is folded into that one's node, and a call that costs next
//! to nothing into the function's first node, so that no cost is lost.

use std::collections::BinaryHeap;
use std::hash::Hash;

use foldhash::HashMap;

use crate::build::framework::callgrind::Graph;

/// The dearest calls are followed first. Past so many nodes, only new functions get one.
const MOST_NODES: usize = 30_000;

/// A recursion passes less on in each round. Below so many instructions, it ends.
const NEGLIGIBLE: f64 = 1e-4;
const MOST_STEPS: usize = 2_000_000;

pub(super) struct Node<Z> {
    /// Its place in the graph.
    pub function: usize,
    /// The caller's node, and the address of the call.
    pub caller: Option<(usize, u64)>,
    /// Of all the function's costs.
    pub share: f64,
    /// Other than by a recursion.
    pub calls: f64,
    zone: Z,
    /// The part of `share` that has not been passed on to its callees yet.
    pending: f64,
}

/// A part of the tree, such as the timed one. No cost is folded into another zone's node.
pub(super) trait Zone: Copy + Default + Eq + Hash {
    /// Whether it matters by which way a function is reached.
    fn is_detailed(self) -> bool;
}

/// A node comes after its caller's. `enter` takes a caller's zone, its function and the address
/// of its call, and gives the callee's zone.
pub(super) fn unfold<Z: Zone>(
    graph: &Graph,
    mut enter: impl FnMut(Z, usize, u64) -> Z,
) -> Vec<Node<Z>> {
    let functions = &graph.functions;
    let calls = |caller: usize| {
        let all = functions[caller].calls.iter();
        all.filter(move |((_, callee), call)| *callee != caller && call.instructions > 0.0)
    };
    let mut incoming = vec![0.0; functions.len()];
    for (&(_, callee), call) in (0..functions.len()).flat_map(calls) {
        incoming[callee] += call.instructions;
    }
    let node = |function, caller, zone, share| Node {
        function,
        caller,
        share,
        calls: share,
        zone,
        pending: share,
    };
    let roots = (0..functions.len()).filter(|&function| incoming[function] == 0.0);
    let mut nodes: Vec<_> = roots
        .map(|function| node(function, None, Z::default(), 1.0))
        .collect();
    let mut queue: BinaryHeap<_> = (0..nodes.len()).map(|node| (u64::MAX, node)).collect();
    let (mut callees, mut firsts) = (HashMap::default(), HashMap::default());

    for _ in 0..MOST_STEPS {
        let Some((_, caller)) = queue.pop() else {
            break;
        };
        let pending = std::mem::take(&mut nodes[caller].pending);
        for (&(address, function), call) in calls(nodes[caller].function).filter(|_| pending > 0.0)
        {
            let (callee, is_recursion) = *callees
                .entry((caller, address, function))
                .or_insert_with(|| {
                    let zone = enter(nodes[caller].zone, nodes[caller].function, address);
                    let mut stack =
                        std::iter::successors(Some(caller), |&node| Some(nodes[node].caller?.0));
                    if let Some(earlier) = stack
                        .find(|&node| (nodes[node].function, nodes[node].zone) == (function, zone))
                    {
                        return (earlier, true);
                    }
                    let first = *firsts.entry((function, zone)).or_insert(nodes.len());
                    let is_notable = zone.is_detailed()
                        && nodes.len() < MOST_NODES
                        && pending * call.instructions >= 1.0;
                    if first < nodes.len() && !is_notable {
                        return (first, false);
                    }
                    nodes.push(node(function, Some((caller, address)), zone, 0.0));
                    (nodes.len() - 1, false)
                });
            let (share, own) = (
                pending * call.instructions / incoming[function],
                &mut nodes[callee],
            );
            let before = own.pending * incoming[function];
            own.share += share;
            own.pending += share;
            own.calls += if is_recursion {
                0.0
            } else {
                pending * call.count
            };
            // It is queued again whenever it has doubled. The bits of positive numbers sort as
            // the numbers do, and the high ones are the exponent.
            let after = own.pending * incoming[function];
            if after >= NEGLIGIBLE
                && (before < NEGLIGIBLE || after.to_bits() >> 52 > before.to_bits() >> 52)
            {
                queue.push((after.to_bits(), callee));
            }
        }
    }
    nodes
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Zone for () {
        fn is_detailed(self) -> bool {
            true
        }
    }

    /// `main` calls `even` and `copy`. `even` and `odd` call each other, and `odd` calls `copy`.
    #[test]
    fn a_shared_function_is_divided_and_a_recursion_loses_nothing() {
        let text = "ob=app\nfn=main\n0x1 5\ncfn=even\ncalls=1 0x10\n0x2 130\ncfn=copy\ncalls=1 0x30\n0x3 10\n\
            fn=even\n0x10 60\ncfn=odd\ncalls=2 0x20\n0x11 135\n\
            fn=odd\n0x20 40\ncfn=even\ncalls=1 0x10\n0x21 65\ncfn=copy\ncalls=2 0x30\n0x22 30\n\
            fn=copy\n0x30 40\n\ntotals: 145\n";
        let mut graph = Graph::default();
        graph.read(text).unwrap();
        let describe = |node: &Node<()>| {
            let function = &graph.functions[node.function];
            let own: f64 = function.own.values().map(|own| own.instructions).sum();
            format!(
                "{} {:.0} in {:.0}",
                function.symbol,
                node.share * own,
                node.calls
            )
        };
        let nodes: Vec<_> = unfold(&graph, |(), _, _| ()).iter().map(describe).collect();
        assert_eq!(
            nodes,
            [
                "main 5 in 1",
                "even 60 in 1",
                "copy 10 in 1",
                "odd 40 in 2",
                "copy 30 in 2"
            ]
        );
    }
}
