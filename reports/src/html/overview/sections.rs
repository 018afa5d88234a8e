//! The overview's lists of changes: open regressions, improvements, and past ones.

use model::{Cause, Change, Moved, Report, Series, harm};
use serde::Serialize;

use crate::html::changes::{self, CauseView, ChangeView};
use crate::html::site::{Benchmark, Site};

/// The overview stays small. The rest is on the pages of commits and benchmarks.
const MOST_CAUSES: usize = 30;
const MOST_ROWS: usize = 5;
const MOST_FILES: usize = 3;

pub(super) type ChangeFilter = fn(&Report, &Series, &Change) -> bool;

pub(super) const IS_OPEN: ChangeFilter = Report::is_open;
pub(super) const IS_IMPROVEMENT: ChangeFilter = |report, series, change| {
    let is_in_force = change.recovered_at.is_none() && !report.has_ended(series);
    changes::color_class(series, change) == "better" && is_in_force && !series.is_detail()
};
pub(super) const IS_PAST: ChangeFilter = |report, series, change| {
    !series.is_detail()
        && !IS_OPEN(report, series, change)
        && !IS_IMPROVEMENT(report, series, change)
};

#[derive(Serialize)]
pub(super) struct Section<'a> {
    /// With those that have no card.
    count: usize,
    cards: Vec<Card<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Card<'a> {
    Step(Box<CauseView<'a>>),
    Drift { rows: Vec<ChangeView<'a>> },
}

pub(super) fn has_change(site: &Site, benchmark: &Benchmark, filter: ChangeFilter) -> bool {
    benchmark.series.iter().any(|series| {
        series
            .changes
            .iter()
            .any(|change| filter(site.report, series, change))
    })
}

/// The commits and the drifts that pass the filter. First comes the one that does most
/// to all its benchmarks.
pub(super) fn section<'a>(
    site: &'a Site,
    steps: &[(&'a Cause, Vec<Moved<'a>>)],
    filter: ChangeFilter,
) -> Section<'a> {
    let mut entries = Vec::new();
    for &(cause, ref all) in steps {
        let mut passing: Vec<_> = all
            .iter()
            .filter(|moved| {
                moved
                    .iter()
                    .any(|&(series, step)| filter(site.report, series, step))
            })
            .cloned()
            .collect();
        passing.iter_mut().for_each(|moved| {
            moved.sort_by_key(|&(series, step)| !filter(site.report, series, step))
        });
        passing.sort_by(|a, b| b[0].1.magnitude().total_cmp(&a[0].1.magnitude()));
        entries.extend((!passing.is_empty()).then_some((Some(cause), passing)));
    }
    let drifts = site
        .report
        .drifts()
        .filter(|&(series, drift)| filter(site.report, series, drift));
    entries.extend(drifts.map(|drift| (None, vec![vec![drift]])));
    entries.sort_by(|(_, a), (_, b)| harm(b).total_cmp(&harm(a)));
    let cards = entries.iter().map(|(cause, all)| match cause {
        Some(cause) => Card::Step(changes::cause(site, cause, all, MOST_ROWS, MOST_FILES).into()),
        None => Card::Drift {
            rows: vec![changes::row(site, &all[0])],
        },
    });
    Section {
        count: entries.len(),
        cards: cards.take(MOST_CAUSES).collect(),
    }
}
