//! A gate's result: each interval against its limit, both distributions, and the reasons.

use std::io;

use serde_json::{Value, json};

use super::changes;
use super::chart::{histograms, interval_bar};
use crate::text::rounded;
use crate::{Comparison, Row, Verdict, text, word};

pub(super) fn page(comparison: &Comparison, style: &str) -> io::Result<Value> {
    // One scale for all rows, so that they can be compared. What is past twice or half
    // sits at the edge.
    let ends = comparison
        .benchmarks
        .iter()
        .flat_map(|row| row.interval.into_iter().flatten().chain(row.limit));
    let reach = ends
        .filter(|&end| end > 0.0)
        .map(|end| end.ln().abs())
        .fold(0.05, f64::max)
        .min(2_f64.ln())
        * 1.15;
    let across = |ratio: f64| (0.5 + ratio.max(1e-9).ln() / reach / 2.0).clamp(0.02, 0.98);

    let row = |row: &Row| {
        let [verdict, name, base, head, change, interval, pairs] = row.cells();
        let bar = row
            .ratio
            .zip(row.interval)
            .map(|(ratio, ends)| interval_bar(across(ratio), ends.map(across)));
        let both = row
            .distributions
            .as_ref()
            .filter(|both| !both.base.is_empty() && !both.head.is_empty());
        let counted = row
            .instructions
            .as_ref()
            .map_or(Vec::new(), text::instructions);
        Ok(json!({
            "verdict": verdict,
            "outcome": row.outcome,
            "improved": row.verdict == Verdict::Improved,
            "is_quiet": row.verdict == Verdict::Unchanged,
            "name": name,
            "base": base,
            "head": head,
            "change": change,
            "interval": interval,
            "pairs": pairs,
            "bar": bar.transpose()?,
            "limit": row.limit.map(|limit| json!([rounded(across(limit) * 100.0, 4), text::ratio(limit)])),
            "reasons": row.reasons.iter().filter(|reason| !counted.contains(reason)).collect::<Vec<_>>(),
            "instructions": row.instructions.as_ref().map(changes::instructions),
            "distributions": both.map(|both| histograms(&[("Base", &both.base), ("Head", &both.head)], &row.unit)).transpose()?,
        }))
    };
    let failure = |failure: &crate::SideFailure| json!([failure.title(), failure.message]);
    Ok(json!({
        "style": style,
        "verdict": word(comparison.verdict),
        "headline": comparison.headline(),
        "sides": comparison.sides(),
        "rows": comparison.benchmarks.iter().map(row).collect::<io::Result<Value>>()?,
        "failures": comparison.failures.iter().map(failure).collect::<Value>(),
        "differences": comparison.differences,
        "warnings": comparison.warnings,
        "reproduce": comparison.reproduce,
    }))
}
