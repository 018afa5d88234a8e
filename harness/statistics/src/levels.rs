//! Joins paired ratios into one level for each build, by weighted least squares.
//!
//! The ratios form a graph that is nearly a tree. Most builds are leaves, which were
//! paired with one reference alone and just hang from it. Of the rest, eliminating the
//! build with the fewest neighbours first keeps the graph sparse, so time and memory
//! grow about linearly. Going back through the eliminations gives the levels, and the
//! covariances between neighbours.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use crate::Estimate;

#[derive(Clone)]
pub struct Edge {
    pub new: usize,
    pub old: usize,
    pub ratio: Estimate,
}

pub struct Levels {
    /// For each build, the most paired build that it is connected to. That one's level
    /// is 0.
    pub root: Vec<usize>,
    levels: Vec<Estimate>,
    /// The build that each hangs from, which is itself unless it is a leaf.
    stem: Vec<usize>,
    /// Between stems.
    covariances: HashMap<(usize, usize), f64>,
}

impl Levels {
    /// `compared` names the pairs of builds that [`Levels::difference`] will be asked
    /// for.
    pub fn solve(
        builds: usize,
        edges: &[Edge],
        compared: impl Iterator<Item = (usize, usize)>,
    ) -> Self {
        let edges = edges.iter().filter(|edge| edge.new != edge.old);
        let stem = stems(builds, edges.clone());
        // The normal equations: each build's weights to its neighbours, and its
        // right-hand side.
        let mut weights = vec![BTreeMap::<usize, f64>::new(); builds];
        let (mut sums, mut to_stem) = (vec![0.0; builds], vec![0.0; builds]);
        for &Edge { new, old, ratio } in edges {
            let (weight, sum) = (1.0 / ratio.variance, ratio.value / ratio.variance);
            if stem[new] == new && stem[old] == old {
                link(&mut weights, new, old, weight);
                sums[new] += sum;
                sums[old] -= sum;
            } else {
                let (leaf, sum) = if stem[new] == old {
                    (new, sum)
                } else {
                    (old, -sum)
                };
                to_stem[leaf] += weight;
                sums[leaf] += sum;
            }
        }
        let root = roots(&weights, &stem);
        for (a, b) in compared
            .map(|(a, b)| (stem[a], stem[b]))
            .filter(|&(a, b)| a != b && root[a] == root[b])
        {
            link(&mut weights, a, b, 0.0);
        }

        let mut waiting: BTreeSet<_> = (0..builds)
            .filter(|&build| root[build] != build && stem[build] == build)
            .map(|build| (weights[build].len(), build))
            .collect();
        let mut eliminated = Vec::new();
        while let Some((_, build)) = waiting.pop_first() {
            let neighbours: Vec<_> = std::mem::take(&mut weights[build]).into_iter().collect();
            let total: f64 = neighbours.iter().map(|(_, weight)| weight).sum();
            let requeued: Vec<_> = neighbours
                .iter()
                .map(|&(other, _)| other)
                .filter(|&other| waiting.remove(&(weights[other].len(), other)))
                .collect();
            for (index, &(a, weight)) in neighbours.iter().enumerate() {
                weights[a].remove(&build);
                sums[a] += sums[build] * weight / total;
                for &(b, other_weight) in &neighbours[..index] {
                    link(&mut weights, a, b, weight * other_weight / total);
                }
            }
            waiting.extend(
                requeued
                    .into_iter()
                    .map(|other| (weights[other].len(), other)),
            );
            eliminated.push((build, total, neighbours));
        }

        let mut solved = Self {
            root,
            levels: vec![Estimate::default(); builds],
            stem,
            covariances: HashMap::default(),
        };
        for (build, total, neighbours) in eliminated.into_iter().rev() {
            let average = |of: &dyn Fn(usize) -> f64| {
                neighbours
                    .iter()
                    .map(|&(other, weight)| weight * of(other))
                    .sum::<f64>()
                    / total
            };
            for &(neighbour, _) in &neighbours {
                let covariance = average(&|other| solved.covariance(other, neighbour));
                solved
                    .covariances
                    .insert(ordered(build, neighbour), covariance);
            }
            solved.levels[build] = Estimate {
                value: sums[build] / total + average(&|other| solved.levels[other].value),
                variance: 1.0 / total + average(&|other| solved.covariance(other, build)),
            };
        }
        for (leaf, weight) in to_stem
            .into_iter()
            .enumerate()
            .filter(|&(_, weight)| weight > 0.0)
        {
            let Estimate { value, variance } = solved.levels[solved.stem[leaf]];
            solved.levels[leaf] = Estimate {
                value: value + sums[leaf] / weight,
                variance: variance + 1.0 / weight,
            };
        }
        solved
    }

    fn covariance(&self, a: usize, b: usize) -> f64 {
        match (self.stem[a], self.stem[b]) {
            _ if a == b => self.levels[a].variance,
            (a, b) if a == b => self.levels[a].variance,
            (a, b) => self.covariances.get(&ordered(a, b)).copied().unwrap_or(0.0),
        }
    }

    /// The build over its root.
    pub fn level(&self, build: usize) -> Estimate {
        self.levels[build]
    }

    pub fn difference(&self, new: usize, old: usize) -> Estimate {
        let (a, b) = (self.levels[new], self.levels[old]);
        let variance = a.variance + b.variance - 2.0 * self.covariance(new, old);
        Estimate {
            value: a.value - b.value,
            variance: variance.max(0.0),
        }
    }
}

/// A leaf has one neighbour, which has more.
fn stems<'a>(builds: usize, edges: impl Iterator<Item = &'a Edge>) -> Vec<usize> {
    let (mut first, mut has_more) = (vec![None; builds], vec![false; builds]);
    for (own, other) in edges.flat_map(|edge| [(edge.new, edge.old), (edge.old, edge.new)]) {
        has_more[own] |= *first[own].get_or_insert(other) != other;
    }
    (0..builds)
        .map(|own| {
            first[own]
                .filter(|&other| has_more[other] && !has_more[own])
                .unwrap_or(own)
        })
        .collect()
}

fn ordered(a: usize, b: usize) -> (usize, usize) {
    (a.min(b), a.max(b))
}

fn link(weights: &mut [BTreeMap<usize, f64>], a: usize, b: usize, weight: f64) {
    *weights[a].entry(b).or_default() += weight;
    *weights[b].entry(a).or_default() += weight;
}

fn roots(weights: &[BTreeMap<usize, f64>], stems: &[usize]) -> Vec<usize> {
    let mut paired: Vec<_> = weights.iter().map(BTreeMap::len).collect();
    stems.iter().for_each(|&stem| paired[stem] += 1);
    let mut most_paired_first: Vec<_> = (0..weights.len())
        .filter(|&build| stems[build] == build)
        .collect();
    most_paired_first.sort_by_key(|&build| std::cmp::Reverse(paired[build]));
    let mut roots = vec![None; weights.len()];
    for root in most_paired_first {
        let mut pending = vec![root];
        while let Some(build) = pending.pop() {
            if roots[build].is_none() {
                roots[build] = Some(root);
                pending.extend(weights[build].keys());
            }
        }
    }
    stems.iter().filter_map(|&stem| roots[stem]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edge(new: usize, old: usize, value: f64, variance: f64) -> Edge {
        Edge {
            new,
            old,
            ratio: Estimate { value, variance },
        }
    }

    #[track_caller]
    fn assert_is(found: Estimate, value: f64, variance: f64) {
        assert!(
            (found.value - value).abs() < 1e-9 && (found.variance - variance).abs() < 1e-9,
            "{found:?}"
        );
    }

    #[test]
    fn a_loop_shares_its_disagreement_by_variance() {
        // Directly, 2 is 0.6 over 0 with variance 1. Through 1 it is 0.3, with variance
        // 2.
        let edges = [
            edge(1, 0, 0.1, 1.0),
            edge(2, 1, 0.2, 1.0),
            edge(2, 0, 0.6, 1.0),
        ];
        let levels = Levels::solve(3, &edges, [(2, 1)].into_iter());
        assert_is(levels.level(2), 0.5, 2.0 / 3.0);
        assert_is(levels.difference(2, 1), 0.3, 2.0 / 3.0);
    }

    #[test]
    fn a_difference_leaves_out_the_error_that_both_share() {
        let edges = [
            edge(1, 0, 0.0, 1.0),
            edge(2, 0, 0.0, 1.0),
            edge(3, 0, 0.5, 100.0),
            edge(4, 3, 0.1, 1.0),
            edge(5, 3, 0.3, 2.0),
        ];
        let levels = Levels::solve(8, &edges, [(5, 4), (6, 5)].into_iter());
        assert_is(levels.level(5), 0.8, 102.0);
        assert_is(levels.difference(5, 4), 0.2, 3.0);
        assert_eq!(levels.root, [0, 0, 0, 0, 0, 0, 6, 7]);
    }

    /// The inverse of the whole matrix of the normal equations, with the roots held at
    /// zero.
    fn dense_covariances(edges: &[Edge], root: &[usize]) -> Vec<Vec<f64>> {
        let size = root.len();
        let mut rows: Vec<Vec<_>> = (0..size)
            .map(|row| {
                (0..2 * size)
                    .map(|at| f64::from(at == size + row && root[row] != row))
                    .collect()
            })
            .collect();
        for (own, other, edge) in edges
            .iter()
            .flat_map(|edge| [(edge.new, edge.old, edge), (edge.old, edge.new, edge)])
        {
            rows[own][own] += 1.0 / edge.ratio.variance;
            rows[own][other] -= f64::from(root[own] != own) / edge.ratio.variance;
        }
        for pivot in (0..size).filter(|&pivot| root[pivot] != pivot) {
            let scaled: Vec<_> = rows[pivot]
                .iter()
                .map(|cell| cell / rows[pivot][pivot])
                .collect();
            for row in &mut rows {
                let factor = row[pivot];
                row.iter_mut()
                    .zip(&scaled)
                    .for_each(|(cell, by)| *cell -= factor * by);
            }
            rows[pivot] = scaled;
        }
        rows.into_iter().map(|row| row[size..].to_vec()).collect()
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_graph_gets_the_least_squares_solution(
            edges in proptest::collection::vec((0..12_usize, 0..12_usize, -1.0..1.0, 0.01..9.0), 0..24),
        ) {
            let edges: Vec<_> = edges.into_iter().map(|(new, old, value, variance)| edge(new, old, value, variance)).collect();
            let levels = Levels::solve(12, &edges, (1..12).map(|build| (build, build - 1)));
            let inverse = dense_covariances(&edges, &levels.root);
            let pull = |own: usize, edge: &Edge| inverse[own][edge.new] - inverse[own][edge.old];
            let value = |own| edges.iter().map(|edge| pull(own, edge) * edge.ratio.value / edge.ratio.variance).sum::<f64>();
            for own in 0..12 {
                assert_is(levels.level(own), value(own), inverse[own][own]);
                if let Some(old) = own.checked_sub(1).filter(|&old| levels.root[old] == levels.root[own]) {
                    let variance = inverse[own][own] + inverse[old][old] - 2.0 * inverse[own][old];
                    assert_is(levels.difference(own, old), value(own) - value(old), variance);
                }
            }
        }
    }

    #[test]
    fn a_long_walk_stays_sparse() {
        let edges: Vec<_> = (1..20_000)
            .map(|build| edge(build, 0, build as f64 / 1e4, 1.0))
            .collect();
        let levels = Levels::solve(20_000, &edges, (1..20_000).map(|build| (build, build - 1)));
        assert_is(levels.difference(10_000, 9_999), 1e-4, 2.0);
        assert!(levels.covariances.len() < 4 * 20_000);
    }
}
