//! Other tools' values on their way into the database. The newest import of each is in force.

use std::collections::BTreeMap;

use crate::record::{IMPORTED, Measurement, Metric, Record, Samples, Testbed, Visit};

/// By label, commit, benchmark and metric.
#[derive(Default)]
pub(crate) struct Values(pub(super) BTreeMap<(String, String, String, Metric), Vec<f64>>);

impl Values {
    pub(crate) fn commits(&self) -> impl Iterator<Item = &String> {
        self.0.keys().map(|(_, commit, ..)| commit)
    }

    pub(crate) fn replace(&mut self, later: Self) {
        self.0.extend(later.0);
    }

    /// Takes stored records, oldest first.
    pub(crate) fn take(&mut self, Record { testbed, visit, .. }: Record) {
        for Measurement { benchmark, samples, .. } in
            visit.measurements.into_iter().filter(|_| testbed.is_imported())
        {
            let entry = |one: Samples| {
                ((testbed.label.clone(), visit.commit.clone(), benchmark.clone(), one.metric), one.values)
            };
            self.0.extend(samples.into_iter().map(entry));
        }
    }

    /// A record for each commit and label that has other values than those in force.
    pub(crate) fn records(self, in_force: &Self) -> Vec<Record> {
        let mut visits = BTreeMap::<_, Vec<_>>::new();
        for (key, values) in self.0.into_iter().filter(|(key, values)| in_force.0.get(key) != Some(values)) {
            let (label, commit, benchmark, metric) = key;
            let samples =
                vec![Samples { metric, values, reference_values: Vec::new(), distribution: Vec::new() }];
            let measurement =
                Measurement { benchmark, build: commit.clone(), samples, ..Measurement::default() };
            visits.entry((label, commit)).or_default().push(measurement);
        }
        let record = |((label, commit), measurements)| {
            let testbed = Testbed { os: IMPORTED.to_owned(), label, ..Testbed::default() };
            Record::new(testbed, Visit { commit, measurements, ..Visit::default() })
        };
        visits.into_iter().map(record).collect()
    }
}
