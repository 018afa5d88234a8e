//! A gate's result: each interval against its limit, both distributions, and the reasons.

use std::io;

use model::text::{self, rounded};
use model::{Comparison, Disassembly, Outcome, Pair, Row, Verdict};
use serde::Serialize;

use super::chart::{HistogramsView, Tick, histograms, interval_bar};
use super::culprits::{self, CulpritView};
use super::flame::{self, FlameView};

#[derive(Serialize)]
pub(super) struct Page<'a> {
    style: &'a str,
    script: &'a str,
    verdict: Option<Outcome>,
    headline: String,
    skipped: Option<String>,
    /// Base and head.
    sides: Pair<String>,
    culprits: Vec<CulpritView<'a>>,
    rows: Vec<RowView<'a>>,
    failures: Vec<SideFailureView<'a>>,
    differences: &'a [String],
    warnings: &'a [String],
    reproduce: &'a str,
}

#[derive(Serialize)]
struct RowView<'a> {
    verdict: String,
    outcome: Outcome,
    is_improved: bool,
    is_unchanged: bool,
    name: String,
    base: String,
    head: String,
    change: String,
    interval: String,
    pairs: String,
    /// The ratio and its interval, in SVG.
    bar: Option<String>,
    limit: Option<Tick>,
    reasons: &'a [String],
    flame: Option<FlameView<'a>>,
    disassembly: &'a [Disassembly],
    distributions: Option<HistogramsView>,
}

#[derive(Serialize)]
struct SideFailureView<'a> {
    title: String,
    message: &'a str,
}

pub(super) fn page<'a>(comparison: &'a Comparison, style: &'a str) -> io::Result<Page<'a>> {
    // One scale for all rows, so that they can be compared. What is past twice or half
    // sits at the edge.
    let ends = comparison
        .benchmarks
        .iter()
        .flat_map(|row| row.interval.into_iter().flatten().chain(row.limit));
    let half_range = ends
        .filter(|&end| end > 0.0)
        .map(|end| end.ln().abs())
        .fold(0.05, f64::max)
        .min(2_f64.ln())
        * 1.15;
    let x_share = |ratio: f64| (0.5 + ratio.max(1e-9).ln() / half_range / 2.0).clamp(0.02, 0.98);

    let row = |row: &'a Row| {
        let [verdict, name, base, head, change, interval, pairs] = row.cells();
        let bar = row
            .ratio
            .zip(row.interval)
            .map(|(ratio, ends)| interval_bar(x_share(ratio), ends.map(x_share)));
        let both = row
            .distributions
            .as_ref()
            .filter(|both| !both.base.is_empty() && !both.head.is_empty());
        let limit = row.limit.map(|limit| Tick {
            position: rounded(x_share(limit) * 100.0, 4),
            label: text::ratio(limit),
        });
        let distributions =
            both.map(|both| histograms(&[("Base", &both.base), ("Head", &both.head)], &row.unit));
        Ok(RowView {
            verdict,
            outcome: row.outcome,
            is_improved: row.verdict == Verdict::Improved,
            is_unchanged: row.verdict == Verdict::Unchanged,
            name,
            base,
            head,
            change,
            interval,
            pairs,
            bar: bar.transpose()?,
            limit,
            reasons: &row.reasons,
            flame: row.profile.as_deref().and_then(flame::view),
            disassembly: &row.explanation.disassembly,
            distributions: distributions.transpose()?,
        })
    };
    let rows = comparison.benchmarks.iter().map(row);
    let failures = comparison.failures.iter().map(|failure| SideFailureView {
        title: failure.title(),
        message: &failure.message,
    });
    Ok(Page {
        style,
        script: include_str!("../../assets/flame.js"),
        culprits: comparison
            .blamed()
            .into_iter()
            .map(culprits::view)
            .collect(),
        verdict: (!comparison.is_no_gate).then_some(comparison.verdict),
        headline: comparison.headline(),
        skipped: comparison.skipped(),
        sides: comparison.sides(),
        rows: rows.collect::<io::Result<_>>()?,
        failures: failures.collect(),
        differences: &comparison.differences,
        warnings: &comparison.warnings,
        reproduce: &comparison.reproduce,
    })
}
