//! Values from any format, gathered by series and by commit.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use anyhow::{Result, ensure};
use benchtrail_reports::{Better, Commit, Report, SCHEMA, Series, TIME, Testbed};

use super::{Values, order, units};
use crate::analysis;
use crate::history::Summary;
use crate::record::{IMPORTED, Metric};
use crate::selection::Selection;
use crate::warning::Warning;

/// One value. A text is empty where the file doesn't say.
#[derive(Default)]
pub(super) struct Entry<'a> {
    pub commit: &'a str,
    pub subject: &'a str,
    pub date: &'a str,
    pub benchmark: &'a str,
    pub metric: &'a str,
    pub unit: &'a str,
    pub testbed: &'a str,
    pub better: Option<Better>,
    pub value: f64,
}

struct Column {
    better: Better,
    /// Each commit's values, by its number.
    values: BTreeMap<usize, Vec<f64>>,
    /// The commits in the order of their first values.
    order: Vec<usize>,
    states_unit: bool,
}

#[derive(Default)]
pub(crate) struct Table {
    pub(super) name: String,
    /// The commit that values are for, where their format names none.
    pub(super) default_commit: String,
    pub(super) commit_url: Option<String>,
    pub warnings: Vec<Warning>,
    commits: Vec<Commit>,
    /// Their numbers, oldest first.
    order: Vec<usize>,
    numbers: HashMap<String, usize>,
    /// By testbed, benchmark, whether the metric is another than time, metric and unit.
    columns: BTreeMap<(String, String, bool, String, String), Column>,
}

impl Table {
    pub(super) fn new(name: &str, default_commit: &str) -> Self {
        Self {
            name: name.to_owned(),
            default_commit: default_commit.to_owned(),
            ..Self::default()
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    pub(super) fn add(&mut self, entry: Entry) -> Result<()> {
        let is_hash = entry.commit.bytes().all(|byte| byte.is_ascii_hexdigit());
        let commit = if is_hash {
            entry.commit.to_ascii_lowercase()
        } else {
            entry.commit.to_owned()
        };
        let number = *self.numbers.entry(commit).or_insert_with_key(|commit| {
            let (subject, date) = (entry.subject.to_owned(), entry.date.to_owned());
            self.commits.push(Commit {
                commit: commit.clone(),
                subject,
                date,
                tags: Vec::new(),
            });
            self.commits.len() - 1
        });

        let (metric, factor) = units::metric(entry.metric, entry.unit, entry.better);
        let (value, states_unit) = (entry.value * factor, !entry.unit.is_empty());
        ensure!(
            value.is_finite(),
            "the value of `{}` is not finite",
            entry.benchmark
        );
        ensure!(
            value >= 0.0 || metric.unit != "ns",
            "the time of `{}` is negative",
            entry.benchmark
        );
        let key = (
            entry.testbed.to_owned(),
            entry.benchmark.to_owned(),
            metric.name != TIME,
            metric.name,
            metric.unit,
        );
        let column = self.columns.entry(key).or_insert_with(|| Column {
            better: metric.better,
            values: BTreeMap::new(),
            order: Vec::new(),
            states_unit,
        });
        ensure!(
            column.states_unit == states_unit,
            "`{}` has a unit in some rows and none in others",
            entry.benchmark
        );
        ensure!(
            column.better == metric.better,
            "`{}` is better both higher and lower",
            entry.benchmark
        );
        let values = column.values.entry(number).or_default();
        column.order.extend(values.is_empty().then_some(number));
        values.push(value);
        Ok(())
    }

    /// Units that can't be converted make two series, and a change between them goes
    /// unseen.
    pub(super) fn warn_of_splits(&mut self) {
        let keys: Vec<_> = self.columns.keys().collect();
        let splits = keys
            .windows(2)
            .filter(|two| (&two[0].0, &two[0].1, &two[0].3) == (&two[1].0, &two[1].1, &two[1].3));
        let splits = Vec::from_iter(splits.map(|two| {
            (
                two[0].1.to_string(),
                [&two[0].4, &two[1].4].map(ToString::to_string),
            )
        }));
        self.warnings
            .extend((!splits.is_empty()).then_some(Warning::SplitByUnit(splits)));
    }

    /// `resolve` gives a commit's full hash.
    pub(crate) fn values(
        self,
        label: &str,
        resolve: impl Fn(&str) -> Result<String>,
    ) -> Result<Values> {
        let hashes = self
            .commits
            .iter()
            .map(|one| resolve(&one.commit))
            .collect::<Result<Vec<_>>>()?;
        let mut all = Values::default();
        for ((testbed, benchmark, _, name, unit), column) in self.columns {
            let name = Rc::new((
                benchmark,
                Metric {
                    name,
                    unit,
                    better: column.better,
                },
            ));
            let label = format!("{label} {testbed}").trim().to_owned();
            for (number, values) in column.values {
                let of_commit = all
                    .0
                    .entry((label.clone(), hashes[number].clone()))
                    .or_default();
                of_commit.entry(name.clone()).or_default().extend(values);
            }
        }
        Ok(all)
    }

    /// Puts the commits in one order, oldest first.
    pub(super) fn settle_order(&mut self) {
        self.order = order::merged(
            self.commits.len(),
            self.columns.values().map(|column| &*column.order),
        );
        let dates: Vec<_> = self
            .order
            .iter()
            .map(|&number| &*self.commits[number].date)
            .collect();
        let Some((first, last)) = dates
            .first()
            .zip(dates.last())
            .filter(|(first, last)| order::is_later(first, last))
        else {
            return;
        };
        if dates.windows(2).any(|two| order::is_later(two[1], two[0])) {
            let [first, last] = [first, last].map(ToString::to_string);
            self.warnings.push(Warning::DatesOutOfOrder { first, last });
        } else {
            self.order.reverse();
        }
    }

    /// It lacks its causes.
    pub(crate) fn report(mut self, selection: &Selection, smallest: analysis::Smallest) -> Report {
        let order = self.order;
        let mut positions = vec![0; order.len()];
        order
            .iter()
            .enumerate()
            .for_each(|(position, &number)| positions[number] = position);
        let commits: Vec<_> = order
            .iter()
            .map(|&number| std::mem::take(&mut self.commits[number]))
            .collect();

        let mut columns = Vec::new();
        for ((testbed, benchmark, _, name, unit), Column { better, values, .. }) in self.columns {
            let testbed = if testbed.is_empty() {
                IMPORTED.to_owned()
            } else {
                testbed
            };
            let series = Series {
                testbed,
                ..Metric { name, unit, better }.series(&benchmark)
            };
            let mut values: Vec<_> = values
                .iter()
                .filter_map(|(&number, all)| Some((positions[number], Summary::of(all)?)))
                .collect();
            values.sort_unstable_by_key(|&(position, _)| position);
            columns.extend(
                selection
                    .has_benchmark(&benchmark)
                    .then_some(analysis::Column { series, values }),
            );
        }
        let line: Vec<_> = commits.iter().map(|one| one.commit.clone()).collect();
        let series = analysis::imported(columns, &line, smallest);
        let testbeds: BTreeSet<_> = series.iter().map(|series| &series.testbed).collect();
        let testbed = |name: &String| Testbed {
            name: name.clone(),
            imported: true,
            ..Testbed::default()
        };
        let testbeds = testbeds.into_iter().map(testbed).collect();
        let (project, commit_url) = (self.name, self.commit_url);
        Report {
            schema: SCHEMA,
            smallest_change: smallest.usual.exp_m1(),
            project,
            commit_url,
            testbeds,
            commits,
            series,
            ..Report::default()
        }
    }
}
