//! Keeps apart the results that share a name in one run. Only their places tell them from
//! each other, and a place means the same only among as many results.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::{Result, ensure};
use statistics::median;

use super::Table;
use super::table::Entry;
use crate::warning::Warning;

/// Namesakes have changed places if that explains their values so many times better.
const CLEARLY_SWAPPED: f64 = 5.0;

/// Repeats lie within this logarithm of their median.
const AGREEMENT: f64 = 0.18;

/// More rows are a noisy benchmark's samples.
const MOST_IN_A_CSV: usize = 16;

/// A benchmark, a metric and a base unit.
type Name = (String, String, String);

#[derive(Default)]
pub(super) struct Namesakes {
    /// The newest values of each group, by its size.
    newest: HashMap<(Name, usize), Vec<f64>>,
    shared: BTreeSet<String>,
}

impl Namesakes {
    /// For a file of one run.
    pub(super) fn add_lone_run(run: &[Entry], table: &mut Table) -> Result<()> {
        let mut namesakes = Self::default();
        namesakes.add_run(run, table)?;
        namesakes.warn(table);
        Ok(())
    }

    /// A value that is NaN only holds its place.
    pub(super) fn add_run(&mut self, run: &[Entry], table: &mut Table) -> Result<()> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for entry in run {
            let (metric, factor) = table.metric(entry);
            let name = (entry.benchmark.to_owned(), metric.name, metric.unit);
            let group = groups.entry(name).or_default();
            group.push((entry.value * factor, entry));
        }
        let mut taken = HashSet::new();
        for (name, mut group) in groups {
            let count = group.len();
            if count > 1 {
                self.shared.insert(name.0.clone());
                let newest = self.newest.entry((name.clone(), count)).or_default();
                undo_swaps(&mut group, newest);
            }
            for (place, (_, entry)) in (1..).zip(group) {
                let benchmark = &id(&name.0, place, count);
                ensure!(
                    taken.insert((benchmark.clone(), name.1.clone(), name.2.clone())),
                    "two benchmarks would be called `{benchmark}`; rename one"
                );
                if !entry.value.is_nan() {
                    table.add(Entry {
                        benchmark,
                        ..entry.clone()
                    })?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn warn(self, table: &mut Table) {
        table.warn_of(Vec::from_iter(self.shared), Warning::SharedNames);
    }
}

fn id(name: &str, place: usize, count: usize) -> String {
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
fn undo_swaps<T: Copy>(group: &mut Vec<(f64, T)>, before: &mut Vec<f64>) {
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
