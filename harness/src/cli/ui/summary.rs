//! The tables that close a walk: where each benchmark stands, what changed, and what
//! failed.

use comfy_table::Table;
use indexmap::IndexMap;
use model::{Point, Report, TIME, Tried, text};
use statistics::median;

use super::table::table;
use super::{brief, changes, printable};

pub(super) fn tables(report: &Report) -> String {
    let text = |table: Table| {
        if table.is_empty() {
            String::new()
        } else {
            format!("\n{}\n", table.trim_fmt())
        }
    };
    [
        text(benchmarks(report)),
        text(failures(report)),
        changes::all(report),
        "\n".to_owned(),
        model::text::carried(report).map_or(String::new(), |line| line + "\n"),
    ]
    .concat()
}

fn benchmarks(report: &Report) -> Table {
    let mut table = table(
        ["Benchmark", "Newest", "Typical ±", "Over these commits"],
        1..3,
    );
    let alike = report
        .series
        .chunk_by(|a, b| (&a.benchmark, &a.testbed) == (&b.benchmark, &b.testbed));
    for series in alike.map(|all| &all[0]) {
        let Some(last) = series.points.last() else {
            continue;
        };
        let is_current = report
            .commits
            .last()
            .is_none_or(|newest| newest.commit == *last.commit);
        let since = if is_current {
            String::new()
        } else {
            format!("; last measured at {}", text::short(&last.commit))
        };
        let paired = series
            .points
            .iter()
            .filter(|point| !point.carried && point.interval[0] < point.interval[1]);
        let widths: Vec<_> = paired.map(Point::margin).collect();
        let mut name = printable(&text::abridged(&series.benchmark));
        if series.metric != TIME {
            name += &printable(&format!(" ({})", series.metric));
        }
        if report.testbeds.len() > 1 {
            name += &printable(&format!(" on {}", series.testbed));
        }
        let margin = median(&widths).map_or(String::new(), text::margin);
        table.add_row([
            name,
            text::quantity(series.current(), &series.unit),
            margin,
            text::overall(series) + &since,
        ]);
    }

    table
}

/// A failure that lasts over many commits takes one row.
fn failures(report: &Report) -> Table {
    let mut rows = IndexMap::<_, Vec<&str>>::new();
    for (number, same) in Tried::of(report)
        .lasting(report.failures.iter())
        .iter()
        .enumerate()
    {
        for failure in same {
            let key = (number, failure.scope(), &failure.stage, failure.cause());
            rows.entry(key).or_default().push(&failure.commit);
        }
    }
    let mut table = table(["Failed at", "What", "Stage", "Cause"], ..0);
    for ((_, scope, stage, cause), commits) in rows {
        let more = if commits.len() > 1 {
            format!(" and {} more", commits.len() - 1)
        } else {
            String::new()
        };
        table.add_row([
            format!("{}{more}", text::short(commits[0])),
            printable(&text::abridged(scope)),
            stage.clone(),
            brief(cause, 100),
        ]);
    }
    table
}
