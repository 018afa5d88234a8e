//! Other tools' values on their way into the database. The newest import of each is in
//! force.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::Result;
use model::record::{IMPORTED, Measurement, Metric, Record, Samples, Testbed, Visit};

use crate::history::store::Store;

/// A benchmark and its metric.
pub(super) type Name = Rc<(String, Metric)>;

/// By label and commit.
#[derive(Default)]
pub(crate) struct Values(pub(super) BTreeMap<(String, String), BTreeMap<Name, Vec<f64>>>);

impl Values {
    pub(crate) fn commits(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(|(_, commit)| &**commit)
    }

    /// It returns the benchmarks that had other values at some commit.
    pub(crate) fn replace(&mut self, later: Self) -> BTreeSet<String> {
        let mut replaced = BTreeSet::new();
        for (place, all) in later.0 {
            let known = self.0.entry(place).or_default();
            for (name, values) in all {
                if known.get(&name).is_some_and(|old| *old != values) {
                    replaced.insert(name.0.clone());
                }
                known.insert(name, values);
            }
        }
        replaced
    }

    /// Drops those that are in force already.
    pub(crate) fn keep_changed(&mut self, store: &Store) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let place = |one: &Record| (one.testbed.label.clone(), one.visit.commit.to_string());
        let mut in_force = BTreeMap::<_, BTreeMap<_, Option<Name>>>::new();
        // Records come oldest first. Each replaces a value in any direction and convertible unit.
        let compare = |record: Record| {
            let new = &self.0[&place(&record)];
            let equal = in_force.entry(place(&record)).or_default();
            for one in record.visit.measurements {
                for Samples { metric, values, .. } in one.samples {
                    let series = (metric.name.clone(), metric.base_unit().1);
                    let found = new.get_key_value(&(one.benchmark.to_string(), metric));
                    let same = found.filter(|(_, new)| **new == values);
                    let same = same.map(|(name, _)| name.clone());
                    equal.insert((one.benchmark.clone(), series), same);
                }
            }
            Ok(())
        };
        store.each_record(
            |record| record.testbed.is_imported() && self.0.contains_key(&place(record)),
            compare,
        )?;
        for (place, equal) in in_force {
            let new = self.0.entry(place).or_default();
            for name in equal.values().flatten() {
                new.remove(name);
            }
        }
        Ok(())
    }

    /// One for each label and commit.
    pub(crate) fn records(self) -> impl Iterator<Item = Record> {
        let filled = self.0.into_iter().filter(|(_, all)| !all.is_empty());
        filled.map(|((label, commit), all)| {
            let measurement = |(name, values): (Name, _)| {
                let (benchmark, metric) = Rc::unwrap_or_clone(name);
                let samples = vec![Samples {
                    metric,
                    values,
                    reference_values: Vec::new(),
                    distribution: Vec::new(),
                }];
                Measurement {
                    benchmark: benchmark.into(),
                    build: commit.clone().into(),
                    samples,
                    ..Measurement::default()
                }
            };
            let measurements = all.into_iter().map(measurement).collect();
            let testbed = Testbed {
                os: IMPORTED.to_owned(),
                label,
                ..Testbed::default()
            };
            let visit = Visit {
                commit: commit.into(),
                measurements,
                ..Visit::default()
            };
            Record::new(testbed, visit)
        })
    }
}
