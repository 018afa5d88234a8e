//! The tables that close a walk: where each benchmark stands, what changed, and what failed.

use std::collections::{BTreeMap, HashMap};

use benchtrail_reports::{Change, Report, Series, TIME, text};
use comfy_table::{CellAlignment, Table, presets};

use super::{brief, printable};

pub(super) fn tables(report: &Report) -> String {
    let sections = [benchmarks(report), changes(report), failures(report)];
    sections
        .into_iter()
        .filter(|table| !table.is_empty())
        .map(|table| format!("\n{}\n", table.trim_fmt()))
        .collect::<String>()
        + "\n"
}

pub(super) fn table<const N: usize>(header: [&str; N]) -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table
}

fn benchmarks(report: &Report) -> Table {
    let mut table = table(["Benchmark", "Newest", "Typical ±", "Over these commits"]);
    for series in report.series.iter().filter(|series| series.metric == TIME) {
        let Some(last) = series.points.last() else { continue };
        let is_current = report.commits.last().is_none_or(|newest| newest.commit == last.commit);
        let since = if is_current {
            String::new()
        } else {
            format!("; last measured at {}", text::short(&last.commit))
        };
        let mut paired: Vec<_> = series
            .points
            .iter()
            .filter(|point| !point.carried && point.interval[0] < point.interval[1])
            .collect();
        paired.sort_by(|a, b| (a.interval[1] / a.value).total_cmp(&(b.interval[1] / b.value)));
        let margin = paired.get(paired.len() / 2).map_or(String::new(), |point| text::margin(point));
        table.add_row([
            printable(&series.benchmark),
            text::quantity(last.value, &series.unit),
            margin,
            text::overall(series) + &since,
        ]);
    }
    table
        .column_iter_mut()
        .skip(1)
        .take(2)
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table
}

/// One row for each benchmark that a commit moved: its time, or else its first metric that moved.
fn changes(report: &Report) -> Table {
    let place: HashMap<_, _> =
        report.commits.iter().enumerate().map(|(index, commit)| (&commit.commit, index)).collect();
    let mut moved = BTreeMap::<_, Vec<(&Series, &Change)>>::new();
    for series in &report.series {
        for change in &series.changes {
            moved.entry((place[&change.commit], &series.benchmark)).or_default().push((series, change));
        }
    }
    let mut table = table(["Commit", "Benchmark", "Change", "95% interval", "Subject"]);
    for ((index, benchmark), all) in moved {
        let (series, change) = all[0];
        let metric =
            if series.metric == TIME { String::new() } else { format!("{} ", printable(&series.metric)) };
        let interval = change.interval.map_or("exact".to_owned(), text::interval);
        table.add_row([
            text::place(change),
            printable(benchmark),
            metric + &text::change(series, change),
            interval,
            brief(&report.commits[index].subject, 50),
        ]);
    }
    table
}

/// A failure that lasts over many commits takes one row.
fn failures(report: &Report) -> Table {
    let mut rows = Vec::<(_, Vec<&str>)>::new();
    for failure in &report.failures {
        let key = (failure.scope(), &failure.stage, failure.cause());
        match rows.iter_mut().find(|(known, _)| *known == key) {
            Some((_, commits)) => commits.push(&failure.commit),
            None => rows.push((key, vec![&failure.commit])),
        }
    }
    let mut table = table(["Failed at", "What", "Stage", "Cause"]);
    for ((scope, stage, cause), commits) in rows {
        let more = if commits.len() > 1 { format!(" and {} more", commits.len() - 1) } else { String::new() };
        table.add_row([
            format!("{}{more}", text::short(commits[0])),
            printable(scope),
            stage.clone(),
            brief(cause, 100),
        ]);
    }
    table
}
