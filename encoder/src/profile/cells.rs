//! The cells of a profile's tables, for the terminal and for the page.

use super::Part;

pub(crate) const LAYER_HEADINGS: [&str; 7] = [
    "Layer",
    "ms a run",
    "Share",
    "Weights",
    "Written",
    "Largest",
    "Allocator",
];

/// The first three of a layer's.
pub(crate) fn of_time(part: &Part) -> Vec<String> {
    vec![
        part.name.clone(),
        format!("{:.2}", part.ms),
        format!("{:.1}%", part.share * 100.0),
    ]
}

pub(crate) fn of_layer(part: &Part) -> Vec<String> {
    let sizes = [
        part.weight_bytes,
        Some(part.output_bytes),
        Some(part.largest_output_bytes),
        part.peak_bytes,
    ];
    [of_time(part), sizes.map(megabytes).into()].concat()
}

pub(crate) fn megabytes(bytes: Option<u64>) -> String {
    bytes.map_or("n/a".into(), |bytes| {
        format!("{:.1} MB", bytes as f64 / 1e6)
    })
}
