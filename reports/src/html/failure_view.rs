//! Failures, as the macro `failure` of `changes.html` shows them.

use model::{Failure, text};
use serde::Serialize;

use super::commit_view::CommitView;
use super::site::Site;

#[derive(Serialize)]
pub(super) struct FailureView<'a> {
    /// The newest that has it.
    commit: CommitView<'a>,
    /// The oldest, if that is another.
    since: Option<CommitView<'a>>,
    commit_count: usize,
    /// The report's newest commit has it.
    pub is_current: bool,
    stage: &'a str,
    scope: String,
    /// The benchmark's page, where only one failed.
    file: Option<&'a str>,
    testbed: Option<&'a str>,
    cause: &'a str,
    output: &'a str,
}

/// Newest first. One that lasts over many commits, or hits many benchmarks, is shown
/// once.
pub(super) fn grouped<'a>(
    site: &'a Site,
    all: impl Iterator<Item = &'a Failure>,
) -> Vec<FailureView<'a>> {
    let place = |commit: &str| site.place(commit).map_or(0, |place| place.index);
    let mut groups = site.tried.lasting(all);
    groups.sort_by_key(|same| std::cmp::Reverse(place(&same[same.len() - 1].commit)));
    let row = |same: Vec<&'a Failure>| {
        let (oldest, newest) = (same[0], same[same.len() - 1]);
        let mut scopes: Vec<_> = same.iter().map(|failure| failure.scope()).collect();
        scopes.sort_unstable();
        scopes.dedup();
        let only_benchmark = newest
            .benchmark
            .as_ref()
            .filter(|_| scopes.len() == 1)
            .and_then(|id| site.benchmark(id, &newest.testbed));
        let last_commit = site.report.commits.last();
        FailureView {
            commit: site.commit(&newest.commit),
            since: (oldest.commit != newest.commit).then(|| site.commit(&oldest.commit)),
            commit_count: same.chunk_by(|a, b| a.commit == b.commit).count(),
            is_current: last_commit.is_some_and(|last| last.commit == newest.commit),
            stage: &newest.stage,
            scope: text::listed(scopes.into_iter()),
            file: only_benchmark.map(|benchmark| &*benchmark.file),
            testbed: site.testbed(&newest.testbed),
            cause: newest.cause(),
            output: newest.message[newest.cause().len()..].trim(),
        }
    };
    groups.into_iter().map(row).collect()
}
