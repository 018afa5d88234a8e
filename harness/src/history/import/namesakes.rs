//! Keeps apart the results that share a name in one run. Only their places tell them from
//! each other, and a place means the same only among as many results.

use std::collections::{BTreeMap, HashMap};

use statistics::median;

/// Namesakes have changed places if that explains their values so many times better.
const CLEARLY_SWAPPED: f64 = 5.0;

/// Repeats lie within this logarithm of their median.
const AGREEMENT: f64 = 0.18;

/// More rows are a noisy benchmark's samples.
const MOST_IN_A_CSV: usize = 16;

pub(super) fn id(name: &str, place: usize, count: usize) -> String {
    match count {
        1 => name.to_owned(),
        _ => format!("{name}#{place} of {count}"),
    }
}

/// A CSV doesn't say whether the rows of one commit and name repeat a measurement. They are of
/// several benchmarks if they nearly always disagree, and then this gives each one's values.
pub(super) fn among_repeats(
    name: &str,
    commits: &[(usize, Vec<f64>)],
) -> Option<BTreeMap<String, Vec<(usize, f64)>>> {
    let disagree = |all: &&Vec<f64>| {
        let middle = median(all).unwrap_or_default();
        let near = all
            .iter()
            .filter(|&&one| one == middle || (one / middle).ln().abs() < AGREEMENT);
        all.len() <= MOST_IN_A_CSV && 2 * near.count() <= all.len()
    };
    let repeated: Vec<_> = commits
        .iter()
        .map(|(_, all)| all)
        .filter(|all| all.len() > 1)
        .collect();
    let disagreeing = repeated.iter().copied().filter(disagree).count();
    if disagreeing < 3 || 10 * disagreeing < 9 * repeated.len() {
        return None;
    }
    let (mut series, mut newest) = (BTreeMap::<_, Vec<_>>::new(), HashMap::new());
    for (commit, all) in commits {
        let mut group: Vec<_> = all.iter().map(|&value| (value, ())).collect();
        undo_swaps(&mut group, newest.entry(all.len()).or_default());
        for (place, (value, ())) in (1..).zip(group) {
            series
                .entry(id(name, place, all.len()))
                .or_default()
                .push((*commit, value));
        }
    }
    Some(series)
}

/// A tool that runs its benchmarks in no fixed order lists namesakes in any. `before` has their
/// last values, and gets the new ones.
pub(super) fn undo_swaps<T: Copy>(group: &mut Vec<(f64, T)>, before: &mut Vec<f64>) {
    let distance = |group: &[(f64, T)]| -> f64 {
        let both = group.iter().zip(&*before);
        both.map(|((new, _), old)| (new / old).ln().abs()).sum()
    };
    let (mut places, mut rising) = (Vec::from_iter(0..before.len()), group.clone());
    places.sort_by(|&a, &b| before[a].total_cmp(&before[b]));
    rising.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut matched = group.clone();
    for (place, one) in places.into_iter().zip(rising) {
        matched[place] = one;
    }
    if CLEARLY_SWAPPED * distance(&matched) < distance(group) {
        *group = matched;
    }
    *before = group.iter().map(|&(value, _)| value).collect();
}
