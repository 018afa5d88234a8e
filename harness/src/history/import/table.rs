//! Values from any format, gathered by series and by commit.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use model::amounts::per_second;
use model::record::{IMPORTED, Metric};
use model::{Better, Commit, Report, SCHEMA, TIME, Testbed};

use super::entry::Entry;
use super::order::{self, Dates};
use super::{Values, namesakes, units};
use crate::history::import::hints::Hints;
use crate::history::{Summary, analysis};
use crate::project::selection::Selection;
use crate::warning::Warning;

const MOST_SERIES: usize = 100_000;
const MOST_COMMITS: usize = 1_000_000;
const MOST_VALUES: usize = 10_000_000;

/// In bytes.
const LONGEST_NAME: usize = 10_000;

struct Column {
    better: Better,
    /// Each with its commit's number, as they came.
    values: Vec<(usize, f64)>,
}

impl Column {
    /// Each commit's number, with its values.
    fn by_commit(&self) -> Vec<(usize, Vec<f64>)> {
        let mut commits = BTreeMap::<_, Vec<_>>::new();
        for &(number, value) in &self.values {
            commits.entry(number).or_default().push(value);
        }
        Vec::from_iter(commits)
    }

    /// Drops a 0 where its commit also has a time, so that it can't lower the median.
    fn drop_failed_repeats(&mut self) {
        let timed = self.values.iter().filter(|one| one.1 > 0.0);
        let timed: HashSet<_> = timed.map(|one| one.0).collect();
        self.values
            .retain(|(commit, value)| *value > 0.0 || !timed.contains(commit));
    }

    /// The commits in the order of their first values.
    fn order(&self) -> Vec<usize> {
        let (mut seen, numbers) = (HashSet::new(), self.values.iter().map(|one| one.0));
        numbers.filter(|&number| seen.insert(number)).collect()
    }
}

#[derive(Default)]
pub(crate) struct Table {
    pub(super) name: String,
    pub(super) hints: Hints,
    pub(super) commit_url: Option<String>,
    pub warnings: Vec<Warning>,
    /// The one that the user named, for a format that names none.
    named_commit: Option<String>,
    commits: Vec<Commit>,
    dates: Dates,
    numbers: HashMap<String, usize>,
    /// By testbed, benchmark, whether the metric is another than time, metric and unit.
    /// They are in that order once the table is finished.
    columns: IndexMap<(String, String, bool, String, String), Column>,
    /// Each series as the file spells it, with its column and the factor to that column's unit.
    /// The key is one run of bytes, since comparing names that are mostly empty is far slower.
    spellings: foldhash::HashMap<Vec<u8>, (usize, f64)>,
    /// By the metric, unit and direction that the file gives.
    metrics: BTreeMap<(String, String, Option<Better>), (Metric, f64)>,
    /// The file's first spelling of each kind of rate, which the others are converted to.
    rates: HashMap<String, (f64, String)>,
    /// By benchmark and metric, whether the values that need a unit lack one.
    lacks_unit: BTreeMap<(String, String), bool>,
    count: usize,
}

impl Table {
    pub(super) fn new(name: &str, commit: Option<&str>, hints: &Hints) -> Self {
        Self {
            name: name.to_owned(),
            named_commit: commit.map(String::from),
            hints: hints.clone(),
            ..Self::default()
        }
    }

    /// The commit that values are for, where their format names none.
    pub(super) fn lone_commit(&mut self) -> String {
        self.named_commit.clone().unwrap_or_else(|| {
            self.warnings.push(Warning::AssumedCommit);
            "HEAD".to_owned()
        })
    }

    /// Warns of these, if there are any.
    pub(super) fn warn_of<T>(&mut self, all: Vec<T>, warning: fn(Vec<T>) -> Warning) {
        if !all.is_empty() {
            self.warnings.push(warning(all));
        }
    }

    /// With the factor that takes the entry's value to the metric's unit.
    pub(super) fn metric(&mut self, entry: &Entry) -> (Metric, f64) {
        let spelling = (entry.metric.to_owned(), entry.unit.to_owned(), entry.better);
        let find = || {
            let (mut metric, mut factor) = units::metric(entry, &self.hints);
            if let Some((size, kind)) = per_second(&metric.unit) {
                let first = self.rates.entry(kind).or_insert((size, metric.unit));
                (factor, metric.unit) = (factor * (size / first.0), first.1.clone());
            }
            (metric, factor)
        };
        self.metrics.entry(spelling).or_insert_with(find).clone()
    }

    pub(super) fn add(&mut self, entry: Entry) -> Result<()> {
        let (commit, benchmark, testbed) = (entry.commit, entry.benchmark, entry.testbed);
        let names = [commit, benchmark, entry.metric, entry.unit, testbed];
        ensure!(
            names.iter().all(|name| name.len() <= LONGEST_NAME),
            "a name is over the limit of {LONGEST_NAME} bytes"
        );
        let number = self.number(&entry);
        self.dates.add(number, entry.date);

        let spelling = (testbed, benchmark, entry.metric, entry.unit, entry.better);
        let spelling = postcard::to_extend(&spelling, Vec::with_capacity(128))?;
        let (place, factor) = match self.spellings.get(&spelling) {
            Some(&known) => known,
            None => {
                let new = self.column_for(&entry)?;
                *self.spellings.entry(spelling).or_insert(new)
            }
        };
        let ((.., unit), column) = self.columns.get_index_mut(place).expect("it was added");
        let value = entry.value * factor;
        ensure!(
            value.is_finite(),
            "the value of `{benchmark}` is not finite"
        );
        ensure!(
            value >= 0.0 || unit != "ns",
            "the time of `{benchmark}` is negative"
        );
        column.values.push((number, value));
        self.count += 1;
        for (count, most, what) in [
            (self.columns.len(), MOST_SERIES, "series"),
            (self.commits.len(), MOST_COMMITS, "commits"),
            (self.count, MOST_VALUES, "values"),
        ] {
            ensure!(count <= most, "it is over the limit of {most} {what}");
        }
        Ok(())
    }

    /// Returns the place of the entry's column, which it adds if need be, and the factor to its unit.
    fn column_for(&mut self, entry: &Entry) -> Result<(usize, f64)> {
        let (benchmark, testbed) = (entry.benchmark, entry.testbed);
        let (Metric { name, unit, better }, factor) = self.metric(entry);
        if units::needs_unit(entry.metric) {
            let first = self
                .lacks_unit
                .entry((benchmark.into(), entry.metric.into()));
            ensure!(
                *first.or_insert(unit.is_empty()) == unit.is_empty(),
                "`{benchmark}` has a unit in some rows and none in others; `--unit` gives it"
            );
        }
        let key = (testbed.into(), benchmark.into(), name != TIME, name, unit);
        let (column, values) = (self.columns.entry(key), Vec::new());
        let place = column.index();
        ensure!(
            column.or_insert(Column { better, values }).better == better,
            "`{benchmark}` is better both higher and lower"
        );
        Ok((place, factor))
    }

    fn sort_columns(&mut self) {
        self.spellings.clear();
        self.columns.sort_unstable_keys();
    }

    fn number(&mut self, entry: &Entry) -> usize {
        let mut commit = entry.commit.to_owned();
        if commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            commit.make_ascii_lowercase();
        }
        *self.numbers.entry(commit).or_insert_with_key(|commit| {
            self.commits.push(Commit {
                commit: commit.clone(),
                subject: entry.subject.to_owned(),
                date: entry.date.to_owned(),
                tags: Vec::new(),
            });
            self.commits.len() - 1
        })
    }

    /// Parts each series whose rows prove to be of several benchmarks.
    pub(super) fn part_namesakes(&mut self) {
        self.sort_columns();
        let mut shared = Vec::new();
        for (key, column) in std::mem::take(&mut self.columns) {
            let Some(parts) = namesakes::among_repeats(&key.1, &column.by_commit()) else {
                self.columns.insert(key, column);
                continue;
            };
            for (id, values) in parts {
                let key = (key.0.clone(), id, key.2, key.3.clone(), key.4.clone());
                self.columns.insert(key, Column { values, ..column });
            }
            shared.push(key.1);
        }
        self.warn_of(shared, Warning::SharedNames);
    }

    /// Warns of units that can't be converted, of values with no unit, and of failed runs.
    pub(super) fn finished(mut self) -> Result<Self> {
        ensure!(!self.columns.is_empty(), "it holds no values");
        self.sort_columns();
        let keys: Vec<_> = self.columns.keys().collect();
        let splits = keys.windows(2).filter_map(|two| {
            let (a, b) = (two[0], two[1]);
            let units = || (a.1.clone(), [a.4.clone(), b.4.clone()]);
            ((&a.0, &a.1, &a.3) == (&b.0, &b.1, &b.3)).then(units)
        });
        self.warn_of(splits.collect(), Warning::SplitByUnit);
        let unitless = self.lacks_unit.iter().filter(|(_, lacks)| **lacks);
        let unitless = unitless.map(|((benchmark, _), _)| benchmark.clone());
        self.warn_of(unitless.collect(), Warning::NoUnit);
        let mut failed = Vec::new();
        for ((_, benchmark, .., unit), column) in &mut self.columns {
            let values = || column.values.iter().map(|&(_, value)| value);
            let zeros = values().filter(|&value| value == 0.0).count();
            if zeros > 0 && analysis::zeros_are_failures(unit, values()) {
                failed.push((benchmark.clone(), zeros, column.values.len()));
                column.drop_failed_repeats();
            }
        }
        self.warn_of(failed, Warning::ZeroTimes);
        Ok(self)
    }

    /// `resolve` gives a commit's full hash.
    pub(crate) fn values(
        self,
        label: &str,
        resolve: impl Fn(&str) -> Result<String>,
    ) -> Result<Values> {
        let hashes = self.commits.iter().map(|one| resolve(&one.commit));
        let hashes = hashes.collect::<Result<Vec<_>>>()?;
        let mut all = Values::default();
        for ((testbed, benchmark, _, name, unit), column) in self.columns {
            let better = column.better;
            let name = Rc::new((benchmark, Metric { name, unit, better }));
            let label = format!("{label} {testbed}").trim().to_owned();
            for (number, values) in column.by_commit() {
                let place = (label.clone(), hashes[number].clone());
                let of_commit = all.0.entry(place).or_default();
                of_commit.entry(name.clone()).or_default().extend(values);
            }
        }
        Ok(all)
    }

    /// The commits' numbers, oldest first. `place_in_git` is for a commit's name.
    pub(crate) fn order(
        &mut self,
        place_in_git: impl Fn(&str) -> Option<usize>,
    ) -> Result<Vec<usize>> {
        let rows = order::merged(self.commits.len(), self.columns.values().map(Column::order));
        let places = Vec::from_iter(self.commits.iter().map(|one| place_in_git(&one.commit)));
        let git_knows_all = places.iter().all(Option::is_some);
        let mut order = match self.dates.sort(&rows, |one| self.commits[one].date.clone()) {
            Ok(dated) => {
                for (commit, moment) in self.commits.iter_mut().zip(dated.moments) {
                    if let Some(moment) = moment {
                        commit.date = moment.text();
                    }
                }
                if !dated.follows_rows && !git_knows_all {
                    self.warnings.push(Warning::SortedByDate);
                }
                dated.order
            }
            Err(_) if git_knows_all => rows,
            Err(error) => return Err(error),
        };
        let has_dates = self.commits.iter().any(|one| !one.date.is_empty());
        if !has_dates && order::counts_down(order.iter().map(|&one| &*self.commits[one].commit)) {
            self.warnings.push(Warning::CountsDown);
            order.reverse();
        }
        order::follow(&mut order, &places);
        Ok(order)
    }

    /// It lacks its causes.
    pub(crate) fn report(
        mut self,
        order: &[usize],
        selection: &Selection,
        smallest: statistics::Smallest,
    ) -> Report {
        let (mut positions, mut commits) = (vec![0; order.len()], Vec::new());
        for &number in order {
            positions[number] = commits.len();
            commits.push(std::mem::take(&mut self.commits[number]));
        }
        self.columns
            .retain(|key, _| selection.has_benchmark(&key.1));
        let mut columns = Vec::new();
        for ((testbed, benchmark, _, name, unit), column) in self.columns {
            let better = column.better;
            let mut series = Metric { name, unit, better }.series(&benchmark);
            let named = Some(testbed).filter(|name| !name.is_empty());
            series.testbed = named.unwrap_or(IMPORTED.to_owned());
            let summary =
                |(number, all): (usize, Vec<_>)| Some((positions[number], Summary::of(&all)?));
            let mut values = Vec::from_iter(column.by_commit().into_iter().filter_map(summary));
            values.sort_unstable_by_key(|&(position, _)| position);
            columns.push(analysis::Column { series, values });
        }
        let line: Vec<_> = commits.iter().map(|one| one.commit.clone()).collect();
        let failures = analysis::take_failures(&mut columns, &line);
        let series = analysis::imported(columns, &line, smallest);
        let testbeds: BTreeSet<_> = series.iter().map(|series| &series.testbed).collect();
        let testbed = |name: &String| Testbed {
            name: name.clone(),
            imported: true,
            ..Testbed::default()
        };
        let testbeds = testbeds.into_iter().map(testbed).collect();
        Report {
            schema: SCHEMA,
            smallest_change: smallest.usual.exp_m1(),
            project: self.name,
            commit_url: self.commit_url,
            testbeds,
            commits,
            series,
            failures,
            ..Report::default()
        }
    }
}
