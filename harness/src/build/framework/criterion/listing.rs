//! Asks criterion for its benchmarks. Its listing has titles, which are not always the ids:
//! a long one is cut, a repeated one gets a number, and other output may run into one.

use std::collections::HashSet;

use anyhow::Result;

use super::{Criterion, Filters, any_of, results, timestamps};
use crate::build::framework::{Entry, Length, QUICK, Run};

/// A listing cuts a name within four bytes of this length, and adds three dots.
const LONGEST_TITLE: usize = 100;

/// As many as fit into one argument on any system.
const TITLES_AT_ONCE: usize = 100;

impl Criterion {
    pub(super) fn entries(&self, run: Run) -> Result<Vec<Entry>> {
        let listed = |filter: Vec<String>| {
            let arguments = [self.in_mode("--list"), filter].concat();
            anyhow::Ok(records(&run(&arguments, &[])?.succeeded()?.process.stdout))
        };
        let all = listed(Vec::new())?;
        let title = |record: &String| record.rsplit('\n').next().unwrap_or_default().to_owned();
        let titles: Vec<_> = all.iter().map(title).collect();

        // A title is an id if criterion lists something for exactly that filter.
        let has_other_output = self.may_print
            || all
                .iter()
                .zip(&titles)
                .any(|(record, title)| record.trim_start_matches('\n') != title);
        let is_checked = has_other_output && self.filters == Filters::Patterns;
        let mut confirmed = Vec::new();
        for some in titles.chunks(TITLES_AT_ONCE).filter(|_| is_checked) {
            confirmed.extend(listed(any_of(some.iter().map(String::as_str)))?);
        }

        let (mut seen, mut ids) = (HashSet::new(), Vec::new());
        for (record, title) in all.iter().zip(&titles) {
            let (stem, is_numbered) = without_number(title, &seen);
            let is_new = seen.insert(&**title);
            let is_confirmed = !is_checked || confirmed.iter().any(|one| one.ends_with(title));
            let cut = (stem.strip_suffix("...")).filter(|start| start.len() + 4 > LONGEST_TITLE);
            let found = match cut {
                // With a folder of its own, only the last of them leaves a result.
                Some(_) if is_numbered => {
                    Vec::from_iter(self.has_own_folder.then(|| title.clone()))
                }
                Some(start) => self.ids_by_running(run, self.starting_with(start), title)?,
                None if is_numbered && self.filters != Filters::Parts => {
                    let is_own_name = !listed(self.exactly(title))?.is_empty();
                    Vec::from_iter(is_own_name.then(|| title.clone()))
                }
                None if is_numbered => Vec::new(),
                None if is_confirmed && is_new || !is_checked => vec![title.clone()],
                None => self.ids_by_running(run, any_of(endings(record)), title)?,
            };
            ids.extend(found);
        }
        let mut distinct = HashSet::new();
        ids.retain(|id| distinct.insert(id.clone()));
        Ok(ids.iter().map(|id| Entry::new(id)).collect())
    }

    /// Only a result has the whole id. Those after a panic have none yet, so the title stays,
    /// and fails in their place.
    fn ids_by_running(&self, run: Run, filter: Vec<String>, title: &str) -> Result<Vec<String>> {
        let output = run(&[self.options(Length::Quick(QUICK)), filter].concat(), &[])?;
        let rows = results::rows(&output, false)?.into_iter();
        let mut ids: Vec<_> = rows.map(|row| row.name).collect();
        if ids.is_empty() || output.fault().is_some() {
            ids.push(title.to_owned());
        }
        Ok(ids)
    }
}

/// Each title, with what was printed before it.
fn records(stdout: &str) -> Vec<String> {
    let (mut records, mut pending) = (Vec::new(), String::new());
    for line in stdout.lines() {
        let title = Entry::listed_in(line);
        pending += title.unwrap_or(line);
        match title {
            Some(_) => records.push(timestamps::without_now(&std::mem::take(&mut pending))),
            None => pending.push('\n'),
        }
    }
    records
}

/// A repeated title gets ` #2`, which may as well be a name's own end.
fn without_number<'a>(title: &'a str, earlier: &HashSet<&str>) -> (&'a str, bool) {
    match title.rsplit_once(" #") {
        Some((stem, number)) if number.parse::<u32>().is_ok() && earlier.contains(stem) => {
            (stem, true)
        }
        _ => (title, false),
    }
}

/// Those that are short enough to be a title.
fn endings(record: &str) -> impl Iterator<Item = &str> {
    let endings = record.char_indices().map(|(start, _)| &record[start..]);
    endings.filter(|ending| ending.len() <= LONGEST_TITLE)
}
