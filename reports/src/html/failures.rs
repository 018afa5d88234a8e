//! Finds the failures that cost a series a point.

use foldhash::HashMap;
use model::{Failure, Series};

pub(super) struct Failures<'a> {
    all: &'a [Failure],
    /// Their indexes, by testbed and by the benchmark or target that failed.
    by_scope: HashMap<(&'a str, Option<&'a str>), Vec<usize>>,
}

impl<'a> Failures<'a> {
    pub(super) fn new(all: &'a [Failure]) -> Self {
        let mut by_scope = HashMap::<_, Vec<_>>::default();
        for (index, one) in all.iter().enumerate() {
            by_scope
                .entry((
                    &*one.testbed,
                    one.benchmark.as_deref().or(one.target.as_deref()),
                ))
                .or_default()
                .push(index);
        }
        Self { all, by_scope }
    }

    /// Oldest first: its own, its entry's whatever the thread count, its target's, and
    /// the whole commit's.
    pub(super) fn of(&self, series: &'a Series) -> Vec<&'a Failure> {
        let id = &*series.benchmark;
        let (entry, target) = (
            id.rfind("::t="),
            id.match_indices('/').nth(1).map(|(slash, _)| slash),
        );
        let scopes = [Some(id.len()), entry, target]
            .into_iter()
            .flatten()
            .map(|end| Some(&id[..end]))
            .chain([None]);
        let mut indexes: Vec<_> = scopes
            .filter_map(|scope| self.by_scope.get(&(&*series.testbed, scope)))
            .flatten()
            .collect();
        indexes.sort();
        indexes.into_iter().map(|&index| &self.all[index]).collect()
    }
}
