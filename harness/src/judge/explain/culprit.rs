//! Describes a suspected edit: its name, its line, and the way to it.

use std::collections::BTreeMap;

use model::{Age, Culprit, CulpritKind, DiffLine, Evidence, Pair, text};

use super::edits::{Edit, Hunk, SIGNS};
use super::owners::without_closures;
use super::tally::{LineCost, Tally};
use crate::measure::profile::Origin;

const MOST_LINES_OF_A_SIDE: usize = 8;
const LONGEST_LINE: usize = 200;
const LONGEST_PATH: usize = 8;

/// `dearer` is the side that costs more.
pub(super) fn describe(edit: &Edit, tally: &Tally, dearer: Age, evidence: Evidence) -> Culprit {
    let way = tally.dearest[dearer]
        .or(tally.dearest[dearer.other()])
        .map_or(&[][..], |(frames, _)| frames);
    // divan's macro puts a function of its own around each benchmark.
    let shown = way
        .iter()
        .filter(|frame| frame.origin == Origin::Program && !frame.function.contains("__DIVAN"));
    let mut path: Vec<_> = shown
        .map(|frame| without_closures(&frame.function).to_owned())
        .collect();
    path.dedup();
    if path.len() > LONGEST_PATH {
        path.splice(2..path.len() + 3 - LONGEST_PATH, ["…".to_owned()]);
    }
    let newest = tally
        .dearest
        .new
        .and_then(|(frames, _)| frames.last())
        .or(way.last());
    let hunk = likeliest(edit, tally, dearer);
    let extent = edit.sides.new.as_ref().or(edit.sides.old.as_ref());
    let lines = hunk.map(|hunk| Age::BOTH.map(|side| dearest_line(hunk, &tally.lines[side], side)));
    Culprit {
        function: match (edit.kind, newest) {
            (CulpritKind::Function, Some(frame)) => without_closures(&frame.function).to_owned(),
            _ => edit.name.clone(),
        },
        file: extent.map(|extent| extent.file.to_string_lossy().replace('\\', "/")),
        line: edit.sides.new.as_ref().and_then(|new| {
            // Where lines are only taken out, it is the one that follows them.
            let line = lines?.new.unwrap_or(hunk?.lines.new.start);
            Some(line.min(*new.lines.end()))
        }),
        kind: edit.kind,
        evidence,
        versions: edit.versions.clone(),
        path,
        diff: hunk
            .zip(lines)
            .map_or(Vec::new(), |(hunk, lines)| excerpt(hunk, lines)),
    }
}

/// The hunk whose own lines moved most. If none did, it is the last before the line that
/// costs most, since that may work on what the hunk made.
fn likeliest<'a>(edit: &'a Edit, tally: &Tally, dearer: Age) -> Option<&'a Hunk> {
    let moved = |hunk: &Hunk, what: fn(&LineCost) -> f64| {
        let on = |side: Age| {
            tally.lines[side]
                .range(hunk.lines[side].clone())
                .map(|(_, own)| what(own))
                .sum::<f64>()
        };
        on(dearer) - on(dearer.other())
    };
    let by = |amount: &dyn Fn(&Hunk) -> f64, least: f64| {
        let hunks = edit.hunks.iter().filter(|hunk| amount(hunk) > least);
        hunks.max_by(|a, b| amount(a).total_cmp(&amount(b)))
    };
    let is_inlining = |hunk: &&Hunk| {
        edit.changes_inlining && hunk.diff.iter().any(|line| line.text.contains("#["))
    };
    let whole = tally.inclusive.difference().abs();
    let dearest = tally.lines[dearer]
        .iter()
        .max_by(|a, b| a.1.cost.total_cmp(&b.1.cost));
    let is_before =
        |hunk: &&Hunk| dearest.is_some_and(|(line, _)| hunk.lines[dearer].start <= *line);
    let has_run = |hunk: &&Hunk| {
        Age::BOTH.into_iter().any(|side| {
            tally.lines[side]
                .range(hunk.lines[side].clone())
                .next()
                .is_some()
        })
    };
    (edit.hunks.iter().find(is_inlining))
        .or(by(&|hunk| moved(hunk, |line| line.cost), 0.1 * whole))
        .or(by(&|hunk| moved(hunk, |line| line.allocations).abs(), 0.01))
        .or(edit.hunks.iter().filter(has_run).rfind(is_before))
        .or(edit.hunks.iter().find(has_run))
        .or(edit.hunks.iter().rfind(is_before))
        .or(edit.hunks.first())
}

fn lines_of(hunk: &Hunk, side: Age) -> impl DoubleEndedIterator<Item = &DiffLine> {
    hunk.diff
        .iter()
        .filter(move |line| line.sign == SIGNS[side])
}

/// Of equals, the first.
fn dearest_line(hunk: &Hunk, costs: &BTreeMap<u32, LineCost>, side: Age) -> Option<u32> {
    let cost = |line: &u32| costs.get(line).map_or(0.0, |own| own.cost);
    let lines = lines_of(hunk, side).rev().map(|line| line.line);
    lines.max_by(|a, b| cost(a).total_cmp(&cost(b)))
}

/// The hunk's lines nearest to these, without the indentation that all share.
fn excerpt(hunk: &Hunk, around: Pair<Option<u32>>) -> Vec<DiffLine> {
    let mut shown = Vec::new();
    for (side, around) in Age::BOTH.zip(around) {
        let mut lines: Vec<_> = lines_of(hunk, side).collect();
        lines.sort_by_key(|line| line.line.abs_diff(around.unwrap_or(0)));
        lines.truncate(MOST_LINES_OF_A_SIDE);
        lines.sort_by_key(|line| line.line);
        shown.extend(lines);
    }
    let indent = |line: &&DiffLine| line.text.len() - line.text.trim_ascii_start().len();
    let shared = shown.iter().map(indent).min().unwrap_or(0);
    let cut = |line: &DiffLine| DiffLine {
        text: text::shortened(&line.text[shared..], LONGEST_LINE),
        ..*line
    };
    shown.into_iter().map(cut).collect()
}
