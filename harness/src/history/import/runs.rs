//! Adds whole runs to a table, for the formats that say which results were taken together.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::{Result, ensure};

use super::Table;
use super::entry::Entry;
use super::namesakes::{id, undo_swaps};
use crate::warning::Warning;

/// A benchmark, a metric and a base unit.
type Name = (String, String, String);

#[derive(Default)]
pub(super) struct Runs {
    /// The newest values of each group, by its size.
    newest: HashMap<(Name, usize), Vec<f64>>,
    shared: BTreeSet<String>,
}

impl Runs {
    /// For a file of one run.
    pub(super) fn add_lone_run(run: &[Entry], table: &mut Table) -> Result<()> {
        let mut runs = Self::default();
        runs.add_run(run, table)?;
        runs.warn(table);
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
