//! The page that lists all commits.

use model::{Commit, Moved, text};
use serde::Serialize;

use super::events::Events;
use crate::html::site::{Site, day};

#[derive(Serialize)]
pub(in crate::html) struct Page<'a> {
    project: &'a str,
    commits: Vec<CommitRow<'a>>,
}

#[derive(Serialize)]
struct CommitRow<'a> {
    file: &'a str,
    short: &'a str,
    subject: &'a str,
    tags: &'a [String],
    date: &'a str,
    /// The number of benchmarks that it made worse.
    worse: usize,
    better: usize,
    failed: usize,
}

/// All commits, newest first.
pub(in crate::html) fn list<'a>(site: &'a Site, events: &[Events]) -> Page<'a> {
    let row = |(commit, events): (&'a Commit, &Events)| {
        let steps = events
            .causes
            .iter()
            .flat_map(|(_, all)| all)
            .filter(|moved| moved.iter().any(|(_, step)| !step.code_has_no_part()));
        let is_worse = |moved: &&Moved| {
            moved.iter().any(|(series, step)| {
                series.is_regression(step) && (!series.is_detail() || moved[0].0.is_detail())
            })
        };
        let worse = steps.clone().filter(is_worse).count();
        Some(CommitRow {
            file: &site.place(&commit.commit)?.file,
            short: text::short(&commit.commit),
            subject: &commit.subject,
            tags: &commit.tags,
            date: day(commit),
            worse,
            better: steps.count() - worse,
            failed: events.failures.len(),
        })
    };
    let newest_first = site.report.commits.iter().zip(events).rev();
    Page {
        project: &site.report.project,
        commits: newest_first.filter_map(row).collect(),
    }
}
