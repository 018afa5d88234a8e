//! Distributions, from evenly spaced quantiles.

use std::io;

use model::text::{self, rounded};
use plotters::prelude::*;
use serde::Serialize;

use super::drawing::shapes;
use super::scale::Scale;
use super::view::Tick;

const BINS: usize = 40;

#[derive(Serialize)]
pub(in crate::html) struct HistogramsView {
    rows: Vec<Histogram>,
    ticks: Vec<Tick>,
}

#[derive(Serialize)]
struct Histogram {
    label: String,
    /// In SVG.
    shapes: String,
    summary: String,
}

/// One row for each labelled list, on one axis, as `charts.histograms` lays them out.
/// No list is empty.
pub(in crate::html) fn histograms(
    rows: &[(&str, &[f64])],
    unit: &str,
) -> io::Result<HistogramsView> {
    let low = rows
        .iter()
        .map(|(_, sorted)| sorted[0])
        .fold(f64::MAX, f64::min);
    // One stall would leave all else in one bin, so the last bin takes what is far out.
    let outlier_limit = |sorted: &[f64]| {
        let p90 = quantile(sorted, 0.9);
        quantile(sorted, 1.0).min(p90 + 2.0 * (p90 - sorted[0]))
    };
    let high = rows
        .iter()
        .map(|(_, sorted)| outlier_limit(sorted))
        .fold(f64::MIN, f64::max);
    let margin = ((high - low) * 0.05).max(0.01 * high.abs()).max(1e-9);
    let scale = Scale::between(low - margin, high + margin);

    let row = |&(label, sorted): &(&str, &[f64])| {
        let mut counts = [0.0; BINS];
        sorted.iter().for_each(|&value| {
            counts[((scale.height(value) * BINS as f64) as usize).min(BINS - 1)] += 1.0
        });
        let tallest = counts.into_iter().fold(0.0, f64::max);
        let bars = shapes(|canvas| {
            counts
                .iter()
                .enumerate()
                .filter(|(_, count)| **count > 0.0)
                .try_for_each(|(bin, count)| {
                    let [left, right] = [0.06, 0.94].map(|edge| (bin as f64 + edge) / BINS as f64);
                    canvas.draw(&Rectangle::new(
                        [(left, 0.95 * count / tallest), (right, 0.0)],
                        BLACK.filled(),
                    ))
                })
        })?;
        let ranks = [
            ("least", 0.0),
            ("p50", 0.5),
            ("p95", 0.95),
            ("p99", 0.99),
            ("most", 1.0),
        ];
        let summary = ranks.map(|(name, share)| {
            format!("{name} {}", text::quantity(quantile(sorted, share), unit))
        });
        Ok(Histogram {
            label: label.to_owned(),
            shapes: bars,
            summary: summary.join(" · "),
        })
    };
    let tick = |value: f64| Tick {
        position: rounded(scale.height(value) * 100.0, 4),
        label: text::quantity(value, unit),
    };
    Ok(HistogramsView {
        rows: rows.iter().map(row).collect::<io::Result<_>>()?,
        ticks: scale.ticks().into_iter().map(tick).collect(),
    })
}

fn quantile(sorted: &[f64], share: f64) -> f64 {
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}
