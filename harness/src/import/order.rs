//! One order of commits that agrees with each series' own, however the file groups its
//! rows.

use std::collections::{BTreeSet, HashSet};

/// Commits are numbered as they first appear, and that decides where the series don't,
/// or disagree.
pub(super) fn merged<'a>(commits: usize, series: impl Iterator<Item = &'a [usize]>) -> Vec<usize> {
    let mut links = HashSet::new();
    series
        .flat_map(|order| order.windows(2))
        .for_each(|two| _ = links.insert((two[0], two[1])));
    let (mut followers, mut waits_for) = (vec![Vec::new(); commits], vec![0; commits]);
    for (earlier, later) in links {
        followers[earlier].push(later);
        waits_for[later] += 1;
    }
    let (mut ready, mut waiting): (BTreeSet<_>, BTreeSet<_>) =
        (0..commits).partition(|&one| waits_for[one] == 0);
    let mut order = Vec::new();
    while let Some(commit) = ready.pop_first().or_else(|| waiting.pop_first()) {
        order.push(commit);
        for &later in &followers[commit] {
            waits_for[later] -= 1;
            ready.extend((waits_for[later] == 0 && waiting.remove(&later)).then_some(later));
        }
    }
    order
}

/// Whether `a` is later in every order of day, month and year that both dates allow.
pub(super) fn is_later(a: &str, b: &str) -> bool {
    let read = |date: &str, [year, month, day]: [usize; 3]| {
        let parts = date
            .split(|c: char| !c.is_ascii_digit())
            .filter_map(|part| part.parse().ok());
        let parts: Vec<u32> = parts.collect();
        let [year, month, day] = [*parts.get(year)?, *parts.get(month)?, *parts.get(day)?];
        (month <= 12 && day <= 31).then(|| [&[year, month, day], &parts[3..]].concat())
    };
    let orders = [[0, 1, 2], [2, 0, 1], [2, 1, 0]].into_iter();
    orders
        .filter_map(|order| Some(read(a, order)? > read(b, order)?))
        .reduce(|a, b| a && b)
        == Some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_first_series_that_starts_late_does_not_set_the_order() {
        assert_eq!(
            merged(4, [&[0, 1][..], &[2, 0, 3, 1]].into_iter()),
            [2, 0, 3, 1]
        );
        assert_eq!(merged(3, [&[0, 1, 2][..], &[2, 0]].into_iter()), [0, 1, 2]);
    }
}
