//! Finds benchmarks that belong on one chart, from their ids alone.

use std::collections::BTreeMap;

use crate::Series;

/// More lines than this can't be told apart.
pub(super) const MAX_LINES: usize = 6;

/// Benchmarks whose paths differ in one segment, such as `primary::frame` and `fallback::frame`.
pub(super) struct Group<'a> {
    /// The shared id, with `*` for that segment.
    pub pattern: String,
    /// That segment, and its series.
    pub members: Vec<(&'a str, &'a Series)>,
    /// The last segment is mostly an argument. An earlier one names another way to do one job.
    pub by_last_segment: bool,
}

pub(super) fn groups<'a>(all: impl Iterator<Item = &'a Series>) -> Vec<Group<'a>> {
    let mut groups = BTreeMap::new();
    for series in all {
        let Some((slash, _)) = series.benchmark.match_indices('/').nth(1) else { continue };
        let (target, path) = series.benchmark.split_at(slash + 1);
        let segments: Vec<_> = path.split("::").collect();
        for (index, &segment) in segments.iter().enumerate().filter(|_| segments.len() > 1) {
            let mut shared = segments.clone();
            shared[index] = "*";
            let pattern = format!("{target}{}", shared.join("::"));
            let by_last_segment = index + 1 == segments.len();
            groups
                .entry((&series.testbed, pattern.clone(), index))
                .or_insert(Group { pattern, members: Vec::new(), by_last_segment })
                .members
                .push((segment, series));
        }
    }
    groups.into_values().filter(|group| (2..=MAX_LINES).contains(&group.members.len())).collect()
}
