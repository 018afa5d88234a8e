//! Finds the header, and what each column is for. What isn't plain is left to `--column`.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail, ensure};
use clap::ValueEnum;
use model::text;

use super::heading::Heading;
use super::rows::{Row, Rows};
use super::sample::{Sample, is_number};
use crate::history::import::hints::ColumnChoice;
use crate::history::import::hints::Role::{
    self, Benchmark, Commit, Date, Metric, Testbed, Unit, Value,
};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// The rows that may stand above the header, and those below it that show what a column holds.
const SAMPLED_ROWS: usize = 50;

/// A file may be sorted by a parameter, so the search for those reads up to this many cells.
const SAMPLED_CELLS: usize = 200_000;

/// As in a spreadsheet.
const MOST_COLUMNS: usize = 16_384;

pub(super) struct Layout {
    pub separator: u8,
    /// The header's.
    pub line: u64,
    pub headings: Vec<Heading>,
    /// The columns of each role. One that the user turned off has an empty list.
    roles: BTreeMap<Role, Vec<usize>>,
    /// The columns whose roles the user should know were guessed from their cells.
    pub guesses: Vec<(Role, usize)>,
}

impl Layout {
    pub(super) fn find(text: &str, choices: &[ColumnChoice]) -> Result<Self> {
        let (separator, header) = Self::header(text, choices)?;
        let sample_of = |count| {
            let below = Rows::new(text, separator)
                .filter(|row| !row.as_ref().is_ok_and(|row| row.line <= header.line));
            below.take(count).collect::<Result<_>>().map(Sample::new)
        };
        let sample = sample_of(SAMPLED_ROWS)?;
        let mut layout = Self::named(&header, separator, choices, &sample);
        layout.check(choices)?;
        layout.find_dates(&sample);
        layout.complete(&sample)?;
        let is_chosen = |role| choices.iter().any(|choice| choice.role == role);
        if !is_chosen(Benchmark) && layout.has_spare_columns() {
            let count = SAMPLED_ROWS.max(SAMPLED_CELLS / layout.headings.len());
            layout.find_parameters(&sample_of(count)?, !is_chosen(Value));
        }
        Ok(layout)
    }

    /// The first of the rows that look most like one, with its separator.
    fn header(text: &str, choices: &[ColumnChoice]) -> Result<(u8, Row)> {
        let (mut candidates, mut fault) = (Vec::new(), None);
        for separator in SEPARATORS {
            let rows = Rows::new(text, separator).take(SAMPLED_ROWS + 1);
            for row in rows.map_while(|row| row.map_err(|error| fault = Some(error)).ok()) {
                let likeness =
                    Self::named(&row, separator, choices, &Sample::default()).likeness(choices);
                let is_word = |cell: &&str| cell.starts_with(char::is_alphabetic);
                let words = row.cells().filter(is_word).count();
                // With no known heading, only its many words tell it from a title.
                let words = if likeness > 1 { words.min(2) } else { words };
                candidates.push(((likeness, words), separator, row));
            }
        }
        match (candidates.into_iter().rev().max_by_key(|one| one.0), fault) {
            (None | Some(((0 | 1, _), ..)), Some(fault)) => Err(fault),
            (None, None) => bail!("it is empty"),
            (Some(((0, _), ..)), None) => {
                bail!("as a CSV it has no header; add one, such as commit,benchmark,value")
            }
            (Some((_, separator, row)), _) => Ok((separator, row)),
        }
    }

    pub(super) fn columns(&self, role: Role) -> &[usize] {
        self.roles.get(&role).map_or(&[], Vec::as_slice)
    }

    /// Whether only its having no column of benchmarks says that each column is one.
    pub(super) fn is_taken_for_wide(&self) -> bool {
        !self.roles.contains_key(&Benchmark)
    }

    /// Whether there is a column that could yet name the benchmarks.
    pub(super) fn has_spare_columns(&self) -> bool {
        self.columns(Value).len() + self.unused().len() > 1
    }

    pub(super) fn unused(&self) -> Vec<usize> {
        let mut is_used = vec![false; self.headings.len()];
        for &place in self.roles.values().flatten() {
            is_used[place] = true;
        }
        let is_free = |&place: &usize| !is_used[place] && !self.headings[place].whole.is_empty();
        (0..self.headings.len()).filter(is_free).collect()
    }

    /// With the roles that the user or the headings give, if this row is the header. Only
    /// a column that is called `value` is one so far.
    fn named(row: &Row, separator: u8, choices: &[ColumnChoice], sample: &Sample) -> Self {
        let cells = row.cells().take(MOST_COLUMNS + 1);
        let mut layout = Self {
            separator,
            line: row.line,
            headings: cells.map(Heading::new).collect(),
            roles: BTreeMap::new(),
            guesses: Vec::new(),
        };
        for choice in choices {
            let place = layout.place_of(&choice.heading);
            layout.roles.entry(choice.role).or_default().extend(place);
        }
        for &role in Role::value_variants() {
            let ranked = layout.unused().into_iter();
            let ranked =
                ranked.filter_map(|place| Some((layout.headings[place].rank(role)?, place)));
            let ranked = ranked.filter(|&(rank, place)| {
                rank == 0 || sample.fits(place, &layout.headings[place], role)
            });
            if let Some((_, place)) = ranked.min().filter(|one| role != Value || one.0 == 0) {
                layout.roles.entry(role).or_insert(vec![place]);
            }
        }
        layout
    }

    fn place_of(&self, heading: &str) -> Option<usize> {
        let wanted = heading.to_lowercase();
        let is_it = |one: &Heading| !wanted.is_empty() && one.whole.to_lowercase() == wanted;
        self.headings.iter().position(is_it)
    }

    /// How much this row looks like a header. It is 0 for a row of data, which has numbers, and
    /// can hold a word such as `release`.
    fn likeness(&self, choices: &[ColumnChoice]) -> usize {
        let has_one = |test: &dyn Fn(&Heading) -> bool| self.headings.iter().any(test);
        let is_plain = |one: &Heading| {
            let is_chosen = |choice: &ColumnChoice| choice.heading.eq_ignore_ascii_case(&one.whole);
            one.rank(Commit).is_some_and(|rank| rank < 3)
                || one.rank(Date) == Some(0)
                || !one.whole.is_empty() && choices.iter().any(is_chosen)
        };
        if has_one(&|one| is_number(&one.whole)) && !has_one(&is_plain) {
            return 0;
        }
        let has = |role| usize::from(!self.columns(role).is_empty());
        let value = has(Value).max(has_one(&|one| one.rank(Value).is_some()).into());
        1 + (3 * has(Commit)).max(has(Date)) + has(Benchmark) + value
    }

    fn check(&self, choices: &[ColumnChoice]) -> Result<()> {
        ensure!(
            self.headings.len() <= MOST_COLUMNS,
            "it is over the limit of {MOST_COLUMNS} columns"
        );
        for ColumnChoice { role, heading } in choices {
            let is_there = heading.is_empty() || self.place_of(heading).is_some();
            ensure!(
                is_there,
                "it has no column `{heading}`, but {}",
                self.listed()
            );
            ensure!(
                self.columns(*role).len() < 2 || [Benchmark, Value, Date].contains(role),
                "only one column can be the {}",
                role.name()
            );
        }
        Ok(())
    }

    fn find_dates(&mut self, sample: &Sample) {
        let mut unused = self.unused();
        let numbers = unused.iter().filter(|&&one| sample.may_hold_values(one));
        let has_several = numbers.count() + self.columns(Value).len() > 1;
        let holds_dates = |&one: &usize| sample.holds_dates(one, &self.headings[one], has_several);
        let found = unused.iter().copied().find(holds_dates);
        if let Some(place) = found.filter(|_| !self.roles.contains_key(&Date)) {
            self.roles.insert(Date, vec![place]);
            unused.retain(|&one| one != place);
            let is_doubtful = sample.is_doubtful_date(place, &self.headings[place]);
            self.guesses.extend(is_doubtful.then_some((Date, place)));
        }
        if matches!(*self.columns(Date), [only] if sample.holds_days(only)) {
            let clock = unused.iter().find(|&&one| sample.holds_times_of_day(one));
            self.roles.entry(Date).or_default().extend(clock);
        }
    }

    /// A column such as `size` becomes a part of the ids. Beside a time or a rate, it may have
    /// been taken for values so far. A file with no column of benchmarks needs a numeric one.
    fn find_parameters(&mut self, sample: &Sample, may_take_values: bool) {
        let (mut candidates, values) = (self.unused(), self.columns(Value));
        let is_timed = |place: &usize| self.headings[*place].is_timed();
        if may_take_values && values.iter().any(is_timed) {
            candidates.extend(values.iter().filter(|place| !is_timed(place)));
        }
        candidates.retain(|&one| !self.headings[one].is_beside_a_value());
        candidates.sort_unstable();
        let keys = [Commit, Benchmark, Metric, Unit, Testbed];
        let (mut keys, mut found) = (keys.map(|role| self.columns(role)).concat(), Vec::new());
        for place in candidates.into_iter().take(SAMPLED_ROWS) {
            if sample.tells_apart(place, &keys) {
                keys.push(place);
                found.push(place);
            }
        }
        if self.is_taken_for_wide() && !found.iter().any(|&one| sample.may_hold_values(one)) {
            return;
        }
        for place in found {
            let values = self.roles.entry(Value).or_default();
            values.retain(|&one| one != place);
            self.roles.entry(Benchmark).or_default().push(place);
            self.guesses.push((Benchmark, place));
        }
    }

    /// Finds the commit and the values, where no heading names them.
    fn complete(&mut self, sample: &Sample) -> Result<()> {
        if self.columns(Commit).is_empty() {
            ensure!(!self.columns(Date).is_empty(), self.unclear(Commit, &[]));
            self.roles.insert(Commit, self.columns(Date).to_vec());
        }
        if self.columns(Value).is_empty() {
            let is_wide = self.columns(Benchmark).is_empty();
            let mut numbers = self.unused();
            numbers.retain(|&place| !self.headings[place].is_beside_a_value());
            numbers.retain(|&place| sample.may_hold_values(place));
            numbers.retain(|&place| !sample.holds_dates(place, &self.headings[place], false));
            let mut values = numbers.clone();
            // A measurement varies more than a setting does.
            numbers.sort_by_cached_key(|&place| std::cmp::Reverse(sample.distinct(&[place])));
            let is_named = |place: &usize| self.headings[*place].rank(Value).is_some();
            let named = values.iter().copied().filter(is_named).count();
            values.retain(|place| {
                is_wide || is_named(place) || named == 0 && !self.headings[*place].unit.is_empty()
            });
            ensure!(!values.is_empty(), self.unclear(Value, &numbers));
            ensure!(is_wide || named < 2, self.unclear(Value, &values));
            self.roles.insert(Value, values);
        }
        let mut counts = BTreeMap::new();
        for heading in &self.headings {
            *counts.entry(heading.whole.to_lowercase()).or_insert(0) += 1;
        }
        let used = self.roles.values().flatten();
        let mut used = used.map(|&place| &self.headings[place].whole);
        match used.find(|name| counts[&name.to_lowercase()] > 1) {
            Some(name) => bail!("its header has two columns `{name}`"),
            None => Ok(()),
        }
    }

    /// `likely` are the columns that could have the role.
    pub(super) fn unclear(&self, role: Role, likely: &[usize]) -> anyhow::Error {
        let example = likely
            .first()
            .map_or("NAME", |&place| &self.headings[place].whole);
        let choice = format!("{}={example:.100}", role.name());
        anyhow!(
            "as a CSV it has no column `{}`, but {}. Say which it is, as in `--column {}`",
            role.name(),
            self.listed(),
            if example.contains(|c: char| !c.is_alphanumeric() && c != '_') {
                shlex::try_quote(&choice).unwrap_or_default()
            } else {
                choice.as_str().into()
            }
        )
    }

    fn listed(&self) -> String {
        let shown = self.headings.iter().take(20);
        let shown = shown.map(|one| format!("`{}`", text::shortened(&one.whole, 40)));
        Vec::from_iter(shown).join(", ")
    }
}
