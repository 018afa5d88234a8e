//! Changes and their causes, as the macros of `changes.html` show them.

use serde::Serialize;

use super::commit_view::CommitView;
use super::site::Site;
use crate::{Cause, Change, Function, Instructions, Moved, Series, TIME, text};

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
    color_class: &'static str,
    direction: &'static str,
    interval: Option<String>,
    /// Before and after.
    values: [String; 2],
    recovered: Option<CommitView<'a>>,
    labels: Vec<String>,
    accepted: Option<&'a str>,
    in_branch: Option<BranchView<'a>>,
    other_metrics: Vec<String>,
    instructions: Option<InstructionsView<'a>>,
    notes: &'a [crate::Note],
}

/// Where a merged branch has the change.
#[derive(Serialize)]
struct BranchView<'a> {
    commit: CommitView<'a>,
    candidates: usize,
}

#[derive(Serialize)]
pub(super) struct InstructionsView<'a> {
    total: String,
    functions: Vec<FunctionView<'a>>,
}

#[derive(Serialize)]
struct FunctionView<'a> {
    name: &'a str,
    difference: String,
    values: String,
    /// Of its bar, in percent of the longest.
    width: f64,
    color_class: &'static str,
}

/// A commit or range, and the benchmarks that it moved.
#[derive(Serialize)]
pub(super) struct CauseView<'a> {
    commit: CommitView<'a>,
    /// Only for a range.
    previous: Option<CommitView<'a>>,
    candidates: usize,
    rows: Vec<ChangeView<'a>>,
    /// The number of rows that are left out.
    more: usize,
    files: &'a [String],
    file_count: usize,
    dependencies: &'a [String],
}

/// A class in the style sheet.
pub(super) fn color_class(series: &Series, change: &Change) -> &'static str {
    match () {
        () if change.is_only_redefined() => "neutral",
        () if series.is_regression(change) => "worse",
        () => "better",
    }
}

/// The class that turns an arrow downwards.
pub(super) fn direction(has_fallen: bool) -> &'static str {
    if has_fallen { "down" } else { "up" }
}

pub(super) fn has_fallen(change: &Change) -> bool {
    change
        .code_ratio
        .map_or(change.to < change.from, |ratio| ratio < 1.0)
}

pub(super) fn row<'a>(site: &'a Site, moved: &[(&'a Series, &'a Change)]) -> ChangeView<'a> {
    let (series, change) = moved[0];
    let values = |series: &Series, change: &Change| {
        [change.from, change.to].map(|value| text::quantity(value, &series.unit))
    };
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
        color_class: color_class(series, change),
        direction: direction(has_fallen(change)),
        interval: interval.map(text::interval),
        values: values(series, change),
        recovered: change.recovered_at.as_ref().map(|at| site.commit(at)),
        labels: text::standing(series, change).split_off(1),
        accepted: change.accepted.as_deref(),
        in_branch,
        other_metrics: others.map(other).collect(),
        instructions: change.instructions.as_ref().map(instructions),
        notes: &change.notes,
    }
}

pub(super) fn instructions(counts: &Instructions) -> InstructionsView<'_> {
    let moved = |function: &Function| (function.to - function.from).abs();
    let largest = counts.functions.iter().map(moved).fold(1.0, f64::max);
    let functions = counts.functions.iter().map(|function| {
        let has_risen = function.to > function.from;
        FunctionView {
            name: &function.name,
            difference: text::difference(function),
            values: [function.from, function.to].map(text::grouped).join(" → "),
            width: (moved(function) / largest * 100.0).ceil(),
            color_class: if has_risen { "worse" } else { "better" },
        }
    });
    InstructionsView {
        total: text::instructions(counts).swap_remove(0),
        functions: functions.collect(),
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
        more: all.len().saturating_sub(most_rows),
        files: &cause.files[..cause.files.len().min(most_files)],
        file_count: cause.files.len(),
        dependencies: &cause.dependencies,
    }
}
