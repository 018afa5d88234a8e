//! Lessens the weight of a pairing across a change, where a shorter one crosses it too.
//!
//! Pairing cancels the machine exactly only between equal work. Two pairings across one
//! change can therefore disagree by more than their intervals. Least squares would
//! share that out among the pairings of equal work between them, and so draw steps that
//! aren't there.

use foldhash::HashSet;

use super::levels::Edge;
use crate::departs;

/// The share of a change's size by which a busy machine is taken to bend it.
const BEND: f64 = 0.2;

/// `span` tells how far apart an edge's builds are on the line.
pub fn discount(builds: usize, edges: &mut [Edge], span: impl Fn(&Edge) -> usize) {
    let is_across = |edge: &Edge| departs(Some(edge.ratio));
    if edges.iter().filter(|edge| is_across(edge)).count() < 2 {
        return;
    }
    let mut groups = Groups((0..builds).collect());
    let (mut across, equal): (Vec<_>, Vec<_>) = edges.iter_mut().partition(|edge| is_across(edge));
    for edge in equal {
        groups.join(edge.new, edge.old);
    }
    across.sort_by_cached_key(|edge| span(edge));
    let mut shortest = HashSet::default();
    for edge in across {
        let ends = (edge.new.min(edge.old), edge.new.max(edge.old));
        if groups.join(edge.new, edge.old) {
            shortest.insert(ends);
        } else if !shortest.contains(&ends) {
            edge.ratio.variance += (BEND * edge.ratio.value).powi(2);
        }
    }
}

/// A disjoint-set forest: each build's parent.
pub struct Groups(Vec<usize>);

impl Groups {
    /// Builds are in one group where a chain of these edges links them.
    pub fn of(builds: usize, edges: &[Edge]) -> Self {
        let mut groups = Self((0..builds).collect());
        edges
            .iter()
            .for_each(|edge| _ = groups.join(edge.new, edge.old));
        groups
    }

    /// Returns for each build one that stands for its group.
    pub fn roots(mut self) -> Vec<usize> {
        (0..self.0.len()).map(|build| self.root(build)).collect()
    }

    fn root(&mut self, mut build: usize) -> usize {
        while self.0[build] != build {
            self.0[build] = self.0[self.0[build]];
            build = self.0[build];
        }
        build
    }

    /// It returns whether they were apart.
    fn join(&mut self, a: usize, b: usize) -> bool {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a] = b;
        a != b
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Estimate;
    use crate::levels::Levels;

    #[test]
    fn two_sizes_of_one_change_leave_equal_work_equal() {
        let edge = |new, old, value| Edge {
            new,
            old,
            ratio: Estimate {
                value,
                variance: 1e-5,
            },
        };
        let mut edges = [
            edge(2, 0, 0.3),
            edge(1, 0, 0.0),
            edge(2, 1, 0.4),
            edge(1, 2, -0.4),
        ];
        discount(3, &mut edges, |edge| edge.new.abs_diff(edge.old));
        let levels = Levels::solve(3, &edges, [(1, 0), (2, 1)].into_iter());
        assert!(levels.difference(1, 0).value.abs() < 0.001);
        assert!((levels.difference(2, 1).value - 0.4).abs() < 0.001);
    }
}
