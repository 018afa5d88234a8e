//! Asks divan for its entries: each function with one choice of type, constant and
//! argument.

use std::collections::HashMap;

use anyhow::Result;
use process::Ending;

use super::{pattern, sampling, table};
use crate::build::framework::{Entry, Run, words};

pub(super) fn list(run: Run) -> Result<Vec<Entry>> {
    // Recent versions list every entry, without running any, if they take us for nextest.
    let terse = run(&words(["--list", "--format", "terse"]), &[("NEXTEST", "1")])?;
    match terse.process.ending {
        // clap's code for an unknown option.
        Ending::Failed(status) if status.code() == Some(2) => of_older_divan(run),
        _ => in_order(read_entries(&terse.succeeded()?.process.stdout), run),
    }
}

/// Only the plain listing is sorted as a run is. It has the functions, without their arguments.
fn in_order(mut entries: Vec<Entry>, run: Run) -> Result<Vec<Entry>> {
    let functions = table::listed(&run(&words(["--list"]), &[])?.process.stdout);
    let places: HashMap<_, _> = functions
        .iter()
        .map(|path| path.join("::"))
        .zip(0..)
        .collect();
    entries.sort_by_cached_key(|Entry { path, .. }| {
        let ends = path.rmatch_indices("::").map(|(end, _)| end);
        [path.len()]
            .into_iter()
            .chain(ends)
            .find_map(|end| places.get(&path[..end]))
    });
    Ok(entries)
}

pub(super) fn read_entries(stdout: &str) -> Vec<Entry> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let entry = |text: &str| {
        // What `main` printed comes first, even on the same line, and a name may go on
        // over more lines.
        let mut starts = std::iter::once(0)
            .chain(text.match_indices('\n').map(|(at, _)| at + 1))
            .rev();
        let last = starts.clone().next()?;
        let after_banner = || {
            Some(
                text[..last + text[last..].find("::")?]
                    .trim_end_matches(is_word)
                    .len(),
            )
        };
        let start =
            starts.find(|&start| text[start..].trim_start_matches(is_word).starts_with("::"));
        Some(Entry::new(&text[start.or_else(after_banner)?..]))
    };
    let mut texts: Vec<_> = stdout.split(": benchmark\n").collect();
    texts.pop();
    texts.into_iter().filter_map(entry).collect()
}

/// It lists functions, and names their arguments only by running them. After one that
/// fails, the next process goes on with the rest.
fn of_older_divan(run: Run) -> Result<Vec<Entry>> {
    let functions_matching = |patterns: Vec<String>| {
        let output = run(&[words(["--list"]), patterns].concat(), &[])?.succeeded()?;
        let paths = table::listed(&output.process.stdout).into_iter();
        anyhow::Ok(
            paths
                .map(|path| Entry {
                    path: path.join("::"),
                    padded: true,
                    is_ignored: false,
                })
                .collect::<Vec<_>>(),
        )
    };
    let functions = functions_matching(Vec::new())?;
    let with_arguments =
        functions_matching(functions.iter().map(|one| pattern(one, "::")).collect())?;
    let mut entries = Vec::new();
    for function in functions {
        let mut found = Vec::new();
        while with_arguments.contains(&function) {
            let mut arguments = sampling::fixed(1, 1);
            arguments.extend(
                found
                    .iter()
                    .map(|entry| format!("--skip={}", pattern(entry, "$"))),
            );
            arguments.push(pattern(&function, "::"));
            let (output, before) = (run(&arguments, &[])?, found.len());
            for entry in super::rows(&output)?
                .iter()
                .map(|row| with_argument(&function, row))
            {
                if !found.contains(&entry) {
                    found.push(entry);
                }
            }
            if output.fault().is_none() || found.len() == before {
                break;
            }
        }
        entries.extend(if found.is_empty() {
            vec![function]
        } else {
            found
        });
    }
    Ok(entries)
}

/// A function's entry for one of its rows. A last `t=N` there is a thread count, unless
/// it is the argument itself.
fn with_argument(function: &Entry, row: &table::Row) -> Entry {
    let above = row.path[..row.path.len() - 1].join("::");
    let is_thread_count = row.thread_count().is_some() && above != function.path;
    Entry {
        path: if is_thread_count {
            above
        } else {
            row.path.join("::")
        },
        padded: true,
        is_ignored: false,
    }
}
