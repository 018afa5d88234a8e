//! Changes and their causes, as the macros of `changes.html` show them.

use model::{Blamed, Cause, Change, Moved, Pair, Series, TIME, blamed, text};
use serde::Serialize;

use super::commit_view::CommitView;
use super::culprits::{self, CulpritView};
use super::flame::{self, FlameView};
use super::site::Site;

/// One benchmark's changes at one place.
#[derive(Serialize)]
pub(super) struct ChangeView<'a> {
    benchmark: &'a str,
    file: Option<&'a str>,
    testbed: Option<&'a str>,
    /// Unless it is the time.
    metric: Option<&'a str>,
    commit: CommitView<'a>,
    /// Only for a range or a drift.
    previous: Option<CommitView<'a>>,
    until: Option<CommitView<'a>>,
    /// The number of commits that may be the cause.
    candidates: usize,
    change: String,
    /// What is left of it, unless that is all.
    remaining: Option<String>,
    color_class: &'static str,
    direction: &'static str,
    interval: Option<String>,
    /// Before and after.
    values: Pair<String>,
    recovered: Option<CommitView<'a>>,
    labels: Vec<String>,
    accepted: Option<&'a str>,
    in_branch: Option<BranchView<'a>>,
    other_metrics: Vec<String>,
    /// The likeliest, in words.
    culprit: Option<String>,
    work: Vec<String>,
    /// Only on a commit's page.
    flame: Option<FlameView<'a>>,
    notes: &'a [model::Note],
}

/// Where a merged branch has the change.
#[derive(Serialize)]
struct BranchView<'a> {
    commit: CommitView<'a>,
    candidates: usize,
}

/// A commit or range, and the benchmarks that it moved.
#[derive(Serialize)]
pub(super) struct CauseView<'a> {
    commit: CommitView<'a>,
    /// Only for a range.
    previous: Option<CommitView<'a>>,
    candidates: usize,
    rows: Vec<ChangeView<'a>>,
    culprits: Vec<CulpritView<'a>>,
    /// The number of rows that are left out.
    more: usize,
    files: &'a [String],
    file_count: usize,
    dependencies: &'a [String],
}

/// A class in the style sheet.
pub(super) fn color_class(series: &Series, change: &Change) -> &'static str {
    match () {
        () if change.code_has_no_part() => "neutral",
        () if series.is_regression(change) => "worse",
        () => "better",
    }
}

/// The class that turns an arrow downwards.
pub(super) fn direction(has_fallen: bool) -> &'static str {
    if has_fallen { "down" } else { "up" }
}

pub(super) fn has_fallen(change: &Change) -> bool {
    !change.has_risen()
}

pub(super) fn row<'a>(site: &'a Site, moved: &[(&'a Series, &'a Change)]) -> ChangeView<'a> {
    let (series, change) = moved[0];
    let values = |series: &Series, change: &Change| text::pair(change.values(), &series.unit);
    let others = moved[1..]
        .iter()
        .filter(|(series, _)| !series.mirrors_time());
    let other = |&(series, change): &(&Series, &Change)| {
        format!("{} {}", series.metric, values(series, change).join(" → "))
    };
    let in_branch = change.in_branch.as_ref().map(|place| BranchView {
        commit: site.commit_view(&place.commit),
        candidates: place.unmeasured + 1,
    });
    let benchmark = site.benchmark(&series.benchmark, &series.testbed);
    let is_range = change.unmeasured > 0 || change.until.is_some();
    let interval = change.interval.filter(|_| change.code_ratio.is_none());
    ChangeView {
        benchmark: &series.benchmark,
        file: benchmark.map(|benchmark| &*benchmark.file),
        testbed: site.testbed(&series.testbed),
        metric: (series.metric != TIME).then_some(&series.metric),
        commit: site.commit(&change.commit),
        previous: is_range.then(|| site.commit(&change.previous)),
        until: change.until.as_ref().map(|until| site.commit(until)),
        candidates: change.unmeasured + 1,
        change: text::change(series, change),
        remaining: change.remaining.map(text::ratio),
        color_class: color_class(series, change),
        direction: direction(has_fallen(change)),
        interval: interval.map(text::interval),
        values: values(series, change),
        recovered: change.recovered_at.as_ref().map(|at| site.commit(at)),
        labels: text::standing(series, change).split_off(1),
        accepted: change.accepted.as_deref(),
        in_branch,
        other_metrics: others.map(other).collect(),
        culprit: Blamed::group([((), &change.explanation)])
            .first()
            .map(Blamed::title),
        work: change.work(),
        flame: None,
        notes: &change.notes,
    }
}

pub(super) fn cause<'a>(
    site: &'a Site,
    cause: &'a Cause,
    all: &[Moved<'a>],
    most_rows: usize,
    most_files: usize,
) -> CauseView<'a> {
    let shown = all.iter().take(most_rows);
    CauseView {
        commit: site.commit(&cause.commit),
        previous: (cause.unmeasured > 0).then(|| site.commit(&cause.previous)),
        candidates: cause.unmeasured + 1,
        rows: shown.map(|moved| row(site, moved)).collect(),
        culprits: blamed(all).into_iter().map(culprits::view).collect(),
        more: all.len().saturating_sub(most_rows),
        files: &cause.files[..cause.files.len().min(most_files)],
        file_count: cause.files.len(),
        dependencies: &cause.dependencies,
    }
}

impl<'a> CauseView<'a> {
    /// `all` is what it was made from.
    pub(super) fn with_flame_graphs(mut self, all: &[Moved<'a>]) -> Self {
        for (row, moved) in self.rows.iter_mut().zip(all) {
            row.flame = moved[0].1.profile.as_deref().and_then(flame::view);
        }
        self
    }
}
