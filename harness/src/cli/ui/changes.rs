//! Changes for the terminal, grouped by the commit that made them.

use std::collections::HashMap;

use model::{Cause, Change, Moved, Report, Series, TIME, blamed, harm, text};

use super::{brief, printable};

/// The most causes that a reminder of open regressions shows.
const MOST_OPEN: usize = 10;

/// Oldest first, so that the newest is where the eye is.
pub(super) fn all(report: &Report) -> String {
    let subjects = subjects(report);
    let steps = report
        .steps_by_cause()
        .into_iter()
        .map(|(cause, moved)| of_cause(report, &subjects, cause, &moved));
    steps
        .chain(drifts(report, report.drifts()))
        .chain(jumps(report))
        .map(paragraph)
        .collect()
}

/// The regressions that are neither undone nor accepted, worst last.
pub(super) fn open(report: &Report) -> String {
    let mut causes = report.steps_by_cause();
    causes.retain_mut(|(_, all)| {
        all.retain(|moved| {
            moved
                .iter()
                .any(|(series, step)| report.is_open(series, step))
        });
        !all.is_empty()
    });
    causes.sort_by(|(_, a), (_, b)| harm(a).total_cmp(&harm(b)));
    let hidden = causes.len().saturating_sub(MOST_OPEN);
    let subjects = subjects(report);
    let steps = causes[hidden..]
        .iter()
        .map(|(cause, moved)| of_cause(report, &subjects, cause, moved));
    let slopes = drifts(
        report,
        report
            .drifts()
            .filter(|(series, drift)| report.is_open(series, drift)),
    );
    let text: String = slopes.into_iter().chain(steps).map(paragraph).collect();
    let counts = [
        (report.series.len(), "series"),
        (report.commits.len(), "commits"),
        (report.changes().count(), "changes"),
    ];
    let counts = counts
        .map(|(number, noun)| format!("{noun}: {number}"))
        .join(", ");
    let shown = match hidden {
        _ if text.is_empty() => "No regression is open".to_owned(),
        0 => "These regressions are open".to_owned(),
        _ => format!("These are the worst open regressions, and the report has {hidden} more"),
    };
    let jumps = jumps(report).map_or(String::new(), paragraph);
    format!("{text}{jumps}\n{shown} ({counts})\n")
}

fn paragraph(lines: Vec<String>) -> String {
    lines
        .iter()
        .fold("\n".to_owned(), |text, line| text + &printable(line) + "\n")
}

fn subjects(report: &Report) -> HashMap<&String, &str> {
    report
        .commits
        .iter()
        .map(|one| (&one.commit, &*one.subject))
        .collect()
}

fn of_cause(
    report: &Report,
    subjects: &HashMap<&String, &str>,
    cause: &Cause,
    all: &[Moved],
) -> Vec<String> {
    let what = match subjects.get(&cause.commit) {
        Some(subject) if cause.unmeasured == 0 => brief(subject, 90),
        _ => format!("(one of {} commits)", cause.unmeasured + 1),
    };
    let mut lines = vec![format!(
        "{} {what}",
        text::range(&cause.previous, &cause.commit, cause.unmeasured)
    )];
    for (name, list) in [
        ("files", &cause.files),
        ("dependencies", &cause.dependencies),
    ] {
        lines.extend(
            (!list.is_empty()).then(|| format!("  {name}: {}", text::listed(list.iter().cloned()))),
        );
    }
    for moved in all {
        let (series, step) = moved[0];
        lines.push(headline(report, series, step));
        lines.extend(details(moved).into_iter().map(|line| format!("    {line}")));
    }
    let culprits = blamed(all).into_iter().flat_map(|one| text::blamed(&one));
    lines.extend(culprits.map(|line| format!("  {line}")));
    lines
}

fn drifts<'a>(
    report: &Report,
    all: impl Iterator<Item = (&'a Series, &'a Change)>,
) -> Option<Vec<String>> {
    let lines: Vec<_> = all
        .map(|(series, drift)| {
            format!(
                "  {}{}",
                text::place(drift),
                headline(report, series, drift)
            )
        })
        .collect();
    (!lines.is_empty()).then(|| {
        [
            vec!["Drift, which no one commit explains".to_owned()],
            lines,
        ]
        .concat()
    })
}

fn jumps(report: &Report) -> Option<Vec<String>> {
    let jumps = report.jumps();
    let lines = jumps.iter().take(MOST_OPEN).map(|(series, jump)| {
        format!(
            "  {} {}: {}",
            series.benchmark,
            series.metric,
            text::jump(jump)
        )
    });
    let title = format!("The newest values jumped in {} series", jumps.len());
    (!jumps.is_empty()).then(|| [title].into_iter().chain(lines).collect())
}

fn headline(report: &Report, series: &Series, change: &Change) -> String {
    let metric = if series.metric == TIME {
        String::new()
    } else {
        format!(" {}", series.metric)
    };
    let interval = change.interval.filter(|_| change.code_ratio.is_none());
    let interval = interval.map_or(String::new(), |ends| format!(" ({})", text::interval(ends)));
    let (size, standing) = (
        text::change(series, change),
        text::standing(series, change).join(", "),
    );
    let testbed = if report.testbeds.len() > 1 {
        format!(" on {}", series.testbed)
    } else {
        String::new()
    };
    format!(
        "  {}{testbed}{metric}: {size}{interval}; {standing}",
        series.benchmark
    )
}

fn details(moved: &Moved) -> Vec<String> {
    let (step, mut lines) = (moved[0].1, Vec::new());
    lines.extend(step.in_branch.iter().map(|place| {
        let range = text::range(&place.previous, &place.commit.commit, place.unmeasured);
        format!(
            "in the merged branch: {range} {}",
            brief(&place.commit.subject, 70)
        )
    }));
    lines.extend(
        step.accepted
            .iter()
            .map(|reason| format!("accepted by {reason}")),
    );
    let others = moved[1..]
        .iter()
        .filter(|(series, _)| !series.mirrors_time());
    let others = text::listed(others.map(|(series, step)| {
        let values = text::pair(step.values(), &series.unit);
        format!("{} {}", series.metric, values.join(" to "))
    }));
    lines.extend((!others.is_empty()).then(|| format!("also moved: {others}")));
    lines.extend(step.work());
    lines.extend(step.notes.iter().map(ToString::to_string));
    lines
}
