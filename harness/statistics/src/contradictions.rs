//! Solves for levels where some pairings contradict each other.
//!
//! Least squares would average them, and give that average a narrow interval. Instead, a
//! pairing's variance grows by how far it is off. One that is outvoted then hardly counts,
//! and a tie leaves an interval that holds both sides.

use foldhash::HashMap;

use super::levels::{Edge, Levels};

/// In standard errors, how far off a pairing must be.
const CONTRADICTS: f64 = 2.5;

/// In the first vote, a pairing's own variance counts little beside this, so that a wrong
/// one can't win by being sure of itself.
const EVEN_VARIANCE: f64 = 0.01 * 0.01;

/// A confirmation was taken because the others looked odd, and was repeated if it
/// differed from them. It has this many votes.
const CONFIRMATION_VOTES: f64 = 10.0;

const ROUNDS: usize = 3;

/// `confirms` tells which edges are confirmations.
pub fn settled(edges: &[Edge], confirms: &[bool], solve: impl Fn(&[Edge]) -> Levels) -> Levels {
    let excess = |edge: &Edge, levels: &Levels| {
        let fitted = levels.level(edge.new).value - levels.level(edge.old).value;
        let square = (edge.ratio.value - fitted).powi(2);
        let is_off = edge.new != edge.old && square > CONTRADICTS.powi(2) * edge.ratio.variance;
        if is_off { square } else { 0.0 }
    };
    let solve_with = |variance: &dyn Fn(&Edge, bool) -> f64| {
        let mut weighed = edges.to_vec();
        for (edge, &confirms) in weighed.iter_mut().zip(confirms) {
            edge.ratio.variance = variance(edge, confirms);
        }
        solve(&weighed)
    };
    let plain = solve(edges);
    if edges.iter().all(|edge| excess(edge, &plain) == 0.0) {
        return plain;
    }
    // Those of one visit may share a cause, so pairings of the same two builds share a vote.
    let ends = |edge: &Edge| (edge.new.min(edge.old), edge.new.max(edge.old));
    let mut parallel = HashMap::<_, f64>::default();
    edges
        .iter()
        .for_each(|edge| *parallel.entry(ends(edge)).or_default() += 1.0);
    let mut levels = solve_with(&|edge, confirms| {
        let votes = if confirms {
            CONFIRMATION_VOTES
        } else {
            1.0 / parallel[&ends(edge)]
        };
        (edge.ratio.variance + EVEN_VARIANCE) / votes
    });
    for _ in 0..ROUNDS {
        levels = solve_with(&|edge, _| edge.ratio.variance + excess(edge, &levels));
    }
    levels
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Estimate;

    /// Takes each edge's new and old build, its value, and whether it is a confirmation.
    fn step(all: &[(usize, usize, f64, bool)], [new, old]: [usize; 2]) -> Estimate {
        let edge = |(index, &(new, old, value, _)): (usize, &(_, _, _, _))| Edge {
            new,
            old,
            ratio: Estimate {
                value,
                variance: if index == 0 { 1e-6 } else { 9e-6 },
            },
        };
        let edges: Vec<_> = all.iter().enumerate().map(edge).collect();
        let confirms: Vec<_> = all.iter().map(|edge| edge.3).collect();
        let solve = |edges: &[Edge]| Levels::solve(4, edges, [(new, old)].into_iter());
        settled(&edges, &confirms, solve).difference(new, old)
    }

    #[test]
    fn a_refuted_point_leaves_the_chart() {
        let edges = [
            (2, 0, 0.2, false),
            (2, 0, 0.2, false),
            (1, 0, 0.0, false),
            (3, 0, 0.0, false),
            (2, 1, 0.0, true),
            (3, 2, 0.0, true),
        ];
        assert!(step(&edges, [2, 0]).value.abs() < 0.005);
    }

    #[test]
    fn a_confirmed_step_keeps_its_confirmed_size() {
        let edges = [
            (1, 0, -0.38, false),
            (1, 0, -0.288, true),
            (1, 0, -0.288, true),
        ];
        let size = step(&edges, [1, 0]);
        assert!((size.value + 0.288).abs() < 0.002 && size.margin() < 0.005);
    }

    #[test]
    fn a_tie_gives_an_interval_that_holds_both() {
        let tie = step(&[(1, 0, 0.2, false), (1, 0, 0.0, false)], [1, 0]);
        assert!(
            tie.value - tie.margin() < 0.0 && tie.value + tie.margin() > 0.2,
            "{tie:?}"
        );
    }
}
