//! Puts a file's commits oldest first: as git has them, else by their dates, else as its
//! rows have them.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, bail};

use super::dates::{self, CONVENTIONS, Moment, Readings};

const UNKNOWN_ZONE: &str = "has an ambiguous or unknown time zone; write an offset such as +05:30";
const WITHOUT_DATES: &str =
    "If a CSV's rows are oldest first, `--column date=` leaves its dates out";

/// The earliest date of each commit, by its number.
#[derive(Default)]
pub(super) struct Dates {
    earliest: Vec<Readings>,
    /// For each convention, the first date that doesn't fit it.
    misfits: [Option<String>; CONVENTIONS.len()],
    /// What is wrong with the first date that can't be used.
    fault: Option<String>,
    /// The rows of a commit mostly follow each other, with one date.
    last: (String, Readings),
}

/// An order of commits, with what it was made from.
pub(super) struct Dated {
    pub order: Vec<usize>,
    /// By number. It is empty where the dates can be read in several ways.
    pub moments: Vec<Option<Moment>>,
    /// Whether it is the rows' order, forward or backward.
    pub follows_rows: bool,
}

impl Dates {
    pub(super) fn add(&mut self, commit: usize, text: &str) {
        if text.is_empty() {
            return;
        }
        if self.last.0 != text {
            self.last = (text.to_owned(), dates::read(text));
        }
        if self.earliest.len() <= commit {
            self.earliest.resize(commit + 1, Readings::default());
        }
        let fault = match self.last.1.iter().flatten().next() {
            None => Some("can't be read; write it as 2026-03-18"),
            Some(moment) if moment.has_unknown_zone => Some(UNKNOWN_ZONE),
            Some(_) => None,
        };
        if let Some(fault) = fault.filter(|_| self.fault.is_none()) {
            self.fault = Some(format!("the date `{text:.100}` {fault}"));
        }
        for (convention, reading) in self.last.1.into_iter().enumerate() {
            let earliest = &mut self.earliest[commit][convention];
            match reading {
                Some(new) => *earliest = Some(earliest.map_or(new, |old| old.min(new))),
                None => _ = self.misfits[convention].get_or_insert_with(|| text.to_owned()),
            }
        }
    }

    /// Where day and month could change places, it takes the reading that the order of the
    /// rows bears out.
    pub(super) fn sort(&self, rows: &[usize], name: impl Fn(usize) -> String) -> Result<Dated> {
        if let Some(fault) = &self.fault {
            bail!("{fault}. {WITHOUT_DATES}");
        }
        let fitting = (0..CONVENTIONS.len()).filter(|&one| self.misfits[one].is_none());
        let moments = |convention: usize| -> Vec<_> {
            let of = |commit: usize| self.earliest.get(commit)?[convention];
            (0..rows.len()).map(of).collect()
        };
        let mut all: Vec<_> = fitting.map(|one| sorted(rows, moments(one))).collect();
        if all.iter().any(|one| one.follows_rows) {
            all.retain(|one| one.follows_rows);
        }
        let Some(mut chosen) = all.pop() else {
            let [a, b] = [0, 1].map(|one| self.misfits[one].as_deref().unwrap_or_default());
            bail!(
                "the dates `{a}` and `{b}` have day and month in two orders; write them as \
                2026-03-18. {WITHOUT_DATES}"
            );
        };
        for other in all {
            let mut both = chosen.order.iter().zip(&other.order);
            if let Some((&a, &b)) = both.find(|(a, b)| a != b) {
                bail!(
                    "the dates `{}` and `{}` are ambiguous, and either may be the earlier; \
                     write them as 2026-03-18. {WITHOUT_DATES}",
                    name(a),
                    name(b)
                );
            }
            if other.moments != chosen.moments {
                chosen.moments.clear();
            }
        }
        Ok(chosen)
    }
}

/// Commits with equal dates, or with none, stay beside their neighbours in the rows.
fn sorted(rows: &[usize], moments: Vec<Option<Moment>>) -> Dated {
    let times = Vec::from_iter(rows.iter().filter_map(|&one| Some(moments[one]?.at)));
    let rises: i64 = times.windows(2).map(|two| two[1].cmp(&two[0]) as i64).sum();
    let (mut rows, mut last) = (rows.to_vec(), None);
    if rises < 0 {
        rows.reverse();
    }
    let timed = rows.iter().map(|&commit| {
        last = moments[commit].map(|moment| moment.at).or(last);
        (last, commit)
    });
    let mut timed: Vec<_> = timed.collect();
    timed.sort_by_key(|&(time, _)| time);
    let order: Vec<_> = timed.into_iter().map(|(_, commit)| commit).collect();
    Dated {
        follows_rows: order == rows,
        order,
        moments,
    }
}

/// Whether names such as `v1.10` and `v1.9`, or `139` and `138`, only count down.
pub(super) fn counts_down<'a>(names: impl Iterator<Item = &'a str>) -> bool {
    let split = |name: &'a str| {
        let (prefix, numbers) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
        let numbers = numbers.split('.').map(|number| number.parse::<u32>().ok());
        Some((prefix, numbers.collect::<Option<Vec<_>>>()?))
    };
    let all: Vec<_> = names.map(split).collect::<Option<_>>().unwrap_or_default();
    all.len() > 2 && all.is_sorted_by(|a, b| a.0 == b.0 && a.1 > b.1)
}

/// The commits that have a place change positions among themselves, and the rest stay.
pub(super) fn follow(order: &mut [usize], places: &[Option<usize>]) {
    let has_place = |commit: usize| places[commit].is_some();
    let mut known = Vec::from_iter(order.iter().copied().filter(|&one| has_place(one)));
    known.sort_by_key(|&commit| places[commit]);
    for (position, commit) in order.iter_mut().filter(|one| has_place(**one)).zip(known) {
        *position = commit;
    }
}

/// One order that agrees with each series' own, however the file groups its rows.
/// Commits are numbered as they first appear, and that decides where the series don't,
/// or disagree.
pub(super) fn merged(commits: usize, series: impl Iterator<Item = Vec<usize>>) -> Vec<usize> {
    let mut links = HashSet::new();
    for order in series {
        links.extend(order.windows(2).map(|two| (two[0], two[1])));
    }
    let (mut followers, mut waits_for) = (vec![Vec::new(); commits], vec![0; commits]);
    for (earlier, later) in links {
        followers[earlier].push(later);
        waits_for[later] += 1;
    }
    let (mut ready, mut waiting): (BTreeSet<_>, BTreeSet<_>) =
        (0..commits).partition(|&one| waits_for[one] == 0);
    let mut order = Vec::new();
    while let Some(commit) = ready.pop_first().or_else(|| waiting.pop_first()) {
        order.push(commit);
        for &later in &followers[commit] {
            waits_for[later] -= 1;
            ready.extend((waits_for[later] == 0 && waiting.remove(&later)).then_some(later));
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_first_series_that_starts_late_does_not_set_the_order() {
        assert_eq!(
            merged(4, [vec![0, 1], vec![2, 0, 3, 1]].into_iter()),
            [2, 0, 3, 1]
        );
        assert_eq!(
            merged(3, [vec![0, 1, 2], vec![2, 0]].into_iter()),
            [0, 1, 2]
        );
    }
}
