//! Keeps apart the results that share a name in one run. Only their places tell them from
//! each other, and a place means the same only among as many results.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::{Result, ensure};

use super::table::Entry;
use super::{Table, units};
use crate::warning::Warning;

/// Namesakes have changed places if that explains their values so many times better.
const CLEARLY_SWAPPED: f64 = 5.0;

/// A benchmark, a metric and a base unit.
type Name = (String, String, String);

#[derive(Default)]
pub(super) struct Namesakes {
    /// How many had each name in the first run with it. Those get the plain ids.
    first_counts: HashMap<Name, usize>,
    /// The newest values of each group, by its size.
    newest: HashMap<(Name, usize), Vec<f64>>,
    shared: BTreeSet<String>,
}

impl Namesakes {
    /// For a file of one run. Other imports may have had another number of namesakes, so
    /// their ids always say how many there were.
    pub(super) fn add_lone_run(run: &[Entry], table: &mut Table) -> Result<()> {
        let first_counts = run.iter().map(|entry| (name(entry).0, 1)).collect();
        let mut namesakes = Self {
            first_counts,
            ..Self::default()
        };
        namesakes.add_run(run, table)?;
        namesakes.warn(table);
        Ok(())
    }

    /// A value that is NaN only holds its place.
    pub(super) fn add_run(&mut self, run: &[Entry], table: &mut Table) -> Result<()> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for entry in run {
            let (name, factor) = name(entry);
            let group = groups.entry(name).or_default();
            group.push((entry.value * factor, entry));
        }
        let mut taken = HashSet::new();
        for (name, mut group) in groups {
            let count = group.len();
            let first_count = *self.first_counts.entry(name.clone()).or_insert(count);
            if count > 1 {
                self.shared.insert(name.0.clone());
                let newest = self.newest.entry((name.clone(), count)).or_default();
                undo_swaps(&mut group, newest);
                *newest = group.iter().map(|&(value, _)| value).collect();
            }
            for (place, (_, entry)) in (1..).zip(group) {
                let benchmark = &match place {
                    _ if count != first_count => format!("{}#{place} of {count}", name.0),
                    1 => name.0.clone(),
                    _ => format!("{}#{place}", name.0),
                };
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
        let names = Vec::from_iter(self.shared);
        table
            .warnings
            .extend((!names.is_empty()).then_some(Warning::SharedNames(names)));
    }
}

/// With the factor to its base unit.
fn name(entry: &Entry) -> (Name, f64) {
    let (metric, factor) = units::metric(entry.metric, entry.unit, None, None);
    (
        (entry.benchmark.to_owned(), metric.name, metric.unit),
        factor,
    )
}

/// A tool that runs its benchmarks in no fixed order lists namesakes in any.
fn undo_swaps<T: Copy>(group: &mut Vec<(f64, T)>, before: &[f64]) {
    let distance = |group: &[(f64, T)]| -> f64 {
        let both = group.iter().zip(before);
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
}
