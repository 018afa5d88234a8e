//! What a column's first cells say of its role, where its heading leaves a doubt.

use std::sync::LazyLock;

use regex::Regex;

use super::heading::{Heading, amount, bare, direction};
use super::rows::Row;
use crate::cli::Role;
use crate::import::dates;

static NAMES_A_DATE: LazyLock<Regex> = LazyLock::new(|| {
    let words = "date|timestamp|created|when|day|ts|epoch|unixtime";
    Regex::new(&format!("(?i)(?:^|[^a-z])(?:{words})(?:[^a-z]|$)")).expect("it is valid")
});

/// A version such as `3.11.12` has none of these.
static SHOWS_A_DATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[0-9]{4}|[/:]|[A-Za-z]{3}").expect("it is valid"));

/// The rows below the header.
#[derive(Default)]
pub(super) struct Sample(pub Vec<Row>);

impl Sample {
    fn cells(&self, place: usize) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter_map(move |row| Some(amount(row.cell(place))?.0))
    }

    fn is_empty(&self, place: usize) -> bool {
        self.cells(place).next().is_none()
    }

    /// A benchmark that was added later has an empty start.
    pub(super) fn may_hold_values(&self, place: usize) -> bool {
        self.is_empty(place) || self.cells(place).any(is_number)
    }

    /// Whether a column can have a role for which its heading is only another name. A benchmark
    /// may be called `hash` or `test`.
    pub(super) fn fits(&self, place: usize, heading: &Heading, role: Role) -> bool {
        let has_text = !self.cells(place).all(is_number);
        match (role, &*bare(&heading.whole)) {
            _ if self.is_empty(place) => true,
            (Role::Commit, "build") => self.cells(place).all(|one| one.contains(char::is_numeric)),
            (Role::Commit, "hash") | (Role::Benchmark | Role::Subject | Role::Unit, _) => has_text,
            (Role::Better, _) => self.cells(place).all(|one| direction(one).is_some()),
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
            || bare(&heading.whole) == "time"
                && has_other_numbers
                && runs_one_way
                && self.cells(place).all(|cell| cell.len() >= 8)
    }
}

/// In any notation.
pub(super) fn is_number(cell: &str) -> bool {
    let is_letter = |c: char| c.is_alphabetic() && !"eE".contains(c);
    cell.contains(char::is_numeric) && !cell.contains(is_letter) && !cell.starts_with(['e', 'E'])
}
