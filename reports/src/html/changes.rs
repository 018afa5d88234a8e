//! Changes and failures, as the macros of `changes.html` show them.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::site::Site;
use crate::{Cause, Change, Failure, Function, Instructions, Moved, Series, TIME, text};

/// A class in the style sheet.
pub(super) fn tone(series: &Series, change: &Change) -> &'static str {
    match () {
        () if change.is_only_redefined() => "neutral",
        () if series.is_regression(change) => "worse",
        () => "better",
    }
}

/// The class that turns an arrow downwards.
pub(super) fn way(has_fallen: bool) -> &'static str {
    if has_fallen { "down" } else { "up" }
}

pub(super) fn has_fallen(change: &Change) -> bool {
    change
        .code_ratio
        .map_or(change.to < change.from, |ratio| ratio < 1.0)
}

/// One benchmark's changes at one place.
pub(super) fn row(site: &Site, moved: &Moved) -> Value {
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
    let in_branch = change.in_branch.as_ref();
    json!({
        "benchmark": series.benchmark,
        "file": site.benchmark(&series.benchmark, &series.testbed).map(|benchmark| &benchmark.file),
        "testbed": site.testbed(&series.testbed),
        "metric": (series.metric != TIME).then_some(&series.metric),
        "commit": site.commit(&change.commit),
        "previous": (change.unmeasured > 0 || change.until.is_some()).then(|| site.commit(&change.previous)),
        "until": change.until.as_ref().map(|until| site.commit(until)),
        "candidates": change.unmeasured + 1,
        "change": text::change(series, change),
        "tone": tone(series, change),
        "way": way(has_fallen(change)),
        "interval": change.interval.filter(|_| change.code_ratio.is_none()).map(text::interval),
        "values": values(series, change),
        "recovered": change.recovered_at.as_ref().map(|commit| site.commit(commit)),
        "labels": text::standing(series, change)[1..],
        "accepted": change.accepted,
        "in_branch": in_branch.map(|place| json!({ "commit": site.described(&place.commit), "candidates": place.unmeasured + 1 })),
        "also": others.map(other).collect::<Value>(),
        "instructions": change.instructions.as_ref().map(instructions),
        "notes": change.notes,
    })
}

pub(super) fn instructions(counts: &Instructions) -> Value {
    let moved = |function: &Function| (function.to - function.from).abs();
    let largest = counts.functions.iter().map(moved).fold(1.0, f64::max);
    let function = |function: &Function| {
        json!({
            "name": function.name,
            "difference": text::difference(function),
            "values": format!("{} → {}", text::grouped(function.from), text::grouped(function.to)),
            "width": (moved(function) / largest * 100.0).ceil(),
            "tone": if function.to > function.from { "worse" } else { "better" },
        })
    };
    json!({ "total": text::instructions(counts)[0], "functions": counts.functions.iter().map(function).collect::<Value>() })
}

/// A commit or range, with the first `most` benchmarks that it moved, and so many of
/// its files.
pub(super) fn cause(site: &Site, cause: &Cause, all: &[Moved], most: usize, files: usize) -> Value {
    json!({
        "commit": site.commit(&cause.commit),
        "previous": (cause.unmeasured > 0).then(|| site.commit(&cause.previous)),
        "candidates": cause.unmeasured + 1,
        "rows": all.iter().take(most).map(|moved| row(site, moved)).collect::<Value>(),
        "more": all.len().saturating_sub(most),
        "files": cause.files[..cause.files.len().min(files)],
        "file_count": cause.files.len(),
        "dependencies": cause.dependencies,
    })
}

/// Newest first. One that lasts over many commits, or hits many benchmarks, is shown
/// once.
pub(super) fn failures<'a>(
    site: &Site,
    all: impl DoubleEndedIterator<Item = &'a Failure>,
) -> Vec<Value> {
    let (mut groups, mut places) = (Vec::<Vec<_>>::new(), HashMap::new());
    for failure in all.rev() {
        let place = *places
            .entry((&failure.stage, failure.cause(), &failure.testbed))
            .or_insert(groups.len());
        groups.resize_with(places.len(), Vec::new);
        groups[place].push(failure);
    }
    let row = |same: Vec<&Failure>| {
        let (newest, oldest) = (same[0], same[same.len() - 1]);
        let mut scopes: Vec<_> = same.iter().map(|failure| failure.scope()).collect();
        scopes.sort_unstable();
        scopes.dedup();
        let is_one = scopes.len() == 1;
        json!({
            "commit": site.commit(&newest.commit),
            "since": (oldest.commit != newest.commit).then(|| site.commit(&oldest.commit)),
            "commits": same.chunk_by(|a, b| a.commit == b.commit).count(),
            "is_current": site.report.commits.last().is_some_and(|last| last.commit == newest.commit),
            "stage": newest.stage,
            "scope": text::listed(scopes.into_iter().map(String::from)),
            "file": newest.benchmark.as_ref().filter(|_| is_one).and_then(|id| Some(&site.benchmark(id, &newest.testbed)?.file)),
            "testbed": site.testbed(&newest.testbed),
            "cause": newest.cause(),
            "output": newest.message[newest.cause().len()..].trim(),
        })
    };
    groups.into_iter().map(row).collect()
}
