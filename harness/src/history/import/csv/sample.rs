//! What a column's first cells say of its role, where its heading leaves a doubt.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::heading::{Heading, amount, bare};
use super::rows::Row;
use crate::history::import::dates;
use crate::history::import::hints::Role;

static NAMES_A_DATE: LazyLock<Regex> = LazyLock::new(|| {
    let words = "date|timestamp|created|when|day|ts|epoch|unixtime";
    Regex::new(&format!("(?i)(?:^|[^a-z])(?:{words})(?:[^a-z]|$)")).expect("it is valid")
});

/// A version such as `3.11.12` has none of these.
static SHOWS_A_DATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[0-9]{4}|[/:]|[A-Za-z]{3}").expect("it is valid"));

/// In any notation. A date, a time of day or a version is none.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[-+−]?[0-9]*(?:[.,'’_\s][0-9]{3})*(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]+)?$")
        .expect("it is valid")
});

static TIME_OF_DAY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("^[0-9]{1,2}:[0-9]{2}").expect("it is valid"));

/// The labels of a row that sums the others up.
const SUMS: &str = "total totals grandtotal subtotal overall sum average avg mean median geomean \
    min minimum max maximum stddev";

/// Fewer numbers can run one way by chance.
const FEWEST_BARE_DATES: usize = 4;

/// The rows below the header.
#[derive(Default)]
pub(super) struct Sample(Vec<Row>);

impl Sample {
    /// A row of sums is left out, since its label would hide what its column holds.
    pub(super) fn new(mut rows: Vec<Row>) -> Self {
        if !rows.iter().all(starts_with_sum) {
            rows.retain(|row| !starts_with_sum(row));
        }
        Self(rows)
    }

    fn cells(&self, place: usize) -> impl Iterator<Item = &str> {
        let amounts = self.0.iter().filter_map(move |row| amount(row.cell(place)));
        amounts.map(|(number, _)| number)
    }

    fn is_empty(&self, place: usize) -> bool {
        self.cells(place).next().is_none()
    }

    /// A benchmark that was added later has an empty start.
    pub(super) fn may_hold_values(&self, place: usize) -> bool {
        self.is_empty(place) || self.cells(place).any(|cell| NUMBER.is_match(cell))
    }

    /// Whether a column of dates has no times of day.
    pub(super) fn holds_days(&self, place: usize) -> bool {
        let is_day = |cell: &str| cell.len() <= 11 && !cell.contains(':');
        self.cells(place).all(is_day) && !self.may_hold_values(place)
    }

    pub(super) fn holds_times_of_day(&self, place: usize) -> bool {
        !self.is_empty(place) && self.cells(place).all(|cell| TIME_OF_DAY.is_match(cell))
    }

    /// How many rows differ in these columns.
    pub(super) fn distinct(&self, places: &[usize]) -> usize {
        let cells = |row| Vec::from_iter(places.iter().map(|&one| Row::cell(row, one)));
        self.0.iter().map(cells).collect::<HashSet<_>>().len()
    }

    /// Whether a column has a few values, as sizes are, that part most rows with equal `keys`.
    pub(super) fn tells_apart(&self, place: usize, keys: &[usize]) -> bool {
        let with_it = self.distinct(&[keys, &[place]].concat());
        2 * self.distinct(&[place]) <= self.0.len() && 2 * with_it >= 3 * self.distinct(keys)
    }

    /// Whether a column can have a role for which its heading is only another name. A benchmark
    /// may be called `hash` or `test`.
    pub(super) fn fits(&self, place: usize, heading: &Heading, role: Role) -> bool {
        let has_text = !self.cells(place).all(is_number);
        match (role, &*bare(&heading.whole)) {
            _ if self.is_empty(place) => true,
            (Role::Commit, "build") => self.cells(place).all(|one| one.contains(char::is_numeric)),
            (Role::Commit, "hash") | (Role::Benchmark | Role::Subject | Role::Unit, _) => has_text,
            (Role::Better, _) => self
                .cells(place)
                .all(|one| heading.direction(one).is_some()),
            _ => true,
        }
    }

    /// `has_other_numbers` says whether the values could be in another column.
    pub(super) fn holds_dates(
        &self,
        place: usize,
        heading: &Heading,
        has_other_numbers: bool,
    ) -> bool {
        let moment = |cell| Some(dates::read(cell).into_iter().flatten().next()?.at);
        let times: Option<Vec<_>> = self.cells(place).map(moment).collect();
        let Some(times) = times.filter(|all| !all.is_empty() && heading.unit.is_empty()) else {
            return false;
        };
        let is_plain = |cell: &str| {
            cell.replace(',', ".").parse::<f64>().is_err() && SHOWS_A_DATE.is_match(cell)
        };
        // A time of 1.7 s in nanoseconds is a Unix time too, but it goes up and down.
        let runs_one_way = times.is_sorted() || times.iter().rev().is_sorted();
        self.cells(place).all(is_plain)
            || NAMES_A_DATE.is_match(&heading.whole)
            || has_other_numbers
                && runs_one_way
                && self.distinct(&[place]) >= FEWEST_BARE_DATES
                && self.cells(place).all(|cell| cell.len() >= 8)
    }

    /// Whether only their size and order say that a column's numbers are dates.
    pub(super) fn is_doubtful_date(&self, place: usize, heading: &Heading) -> bool {
        let is_named = NAMES_A_DATE.is_match(&heading.whole) || bare(&heading.whole) == "time";
        !is_named && self.may_hold_values(place)
    }
}

pub(super) fn names_a_sum(cell: &str) -> bool {
    // Each row's commit comes here, and no word for a sum has a digit.
    if cell.bytes().any(|byte| byte.is_ascii_digit()) {
        return false;
    }
    let word = bare(cell);
    SUMS.split(' ').any(|sum| sum == word)
}

pub(super) fn starts_with_sum(row: &Row) -> bool {
    let first = row.cells().find(|cell| !cell.is_empty());
    first.is_some_and(names_a_sum)
}

/// Or a date, or a version.
pub(super) fn is_number(cell: &str) -> bool {
    let is_letter = |c: char| c.is_alphabetic() && !"eE".contains(c);
    cell.contains(char::is_numeric) && !cell.contains(is_letter) && !cell.starts_with(['e', 'E'])
}
