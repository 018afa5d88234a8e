//! The order of a walk's commits.

use std::collections::{HashSet, VecDeque};

use anyhow::Result;
use model::CommitId;

use super::{Plan, Walk};

/// Samples of a range are taken by halves until there are so many.
const COARSE_SAMPLES: usize = 17;

/// Returns each planned commit once. They go from newest to oldest, since cargo builds a neighbour
/// soonest, and a budget then cuts what matters least. Samples start with both ends and the halves.
pub(super) fn of(plan: &Plan) -> impl Iterator<Item = &CommitId> {
    let samples = halving(plan.commits.len())
        .into_iter()
        .filter(|_| plan.is_sparse());
    let mut seen = HashSet::new();
    plan.shared
        .iter()
        .chain(samples.map(|index| &plan.commits[index]))
        .chain(&plan.commits)
        .filter(move |commit| seen.insert(*commit))
}

fn halving(length: usize) -> Vec<usize> {
    let last = length.saturating_sub(1);
    let (mut samples, mut gaps) = (vec![0, last], VecDeque::from([(0, last)]));
    while let Some((from, to)) = gaps.pop_front().filter(|_| samples.len() < COARSE_SAMPLES) {
        if to - from > 1 {
            let middle = from.midpoint(to);
            samples.push(middle);
            gaps.extend([(from, middle), (middle, to)]);
        }
    }
    samples
}

impl Walk<'_> {
    /// The commit and its planned neighbours that have its code, as far as they need a
    /// visit. They are oldest first, so that the one that is timed is the one that
    /// changed the code.
    pub(super) fn with_same_code<'p>(
        &self,
        plan: &'p Plan,
        commit: &'p CommitId,
    ) -> Result<Vec<&'p CommitId>> {
        let commits = &plan.commits;
        if self.is_complete(commit) {
            return Ok(Vec::new());
        }
        let Some(place) = commits.iter().position(|planned| planned == commit) else {
            return Ok(vec![commit]);
        };
        // Whether this planned commit and the next older one both need a visit, and
        // share their code.
        let joins_older = |index: usize| -> Result<bool> {
            let Some([newer, older]) = commits.get(index..index + 2) else {
                return Ok(false);
            };
            Ok(!self.is_complete(newer)
                && !self.is_complete(older)
                && !self.can_differ(Some(older), newer)?)
        };
        let (mut newest, mut oldest) = (place, place);
        while joins_older(oldest)? {
            oldest += 1;
        }
        while newest > 0 && joins_older(newest - 1)? {
            newest -= 1;
        }
        Ok(commits[newest..=oldest].iter().rev().collect())
    }

    /// By their paths alone.
    pub(super) fn can_differ(&self, older: Option<&CommitId>, newer: &CommitId) -> Result<bool> {
        self.relevance.as_ref().map_or(Ok(true), |relevance| {
            relevance.can_have_changed(older, newer)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ends_come_first_and_then_the_halves() {
        assert_eq!(halving(9), [0, 8, 4, 2, 6, 1, 3, 5, 7]);
        assert_eq!(halving(2000).len(), COARSE_SAMPLES);
    }
}
