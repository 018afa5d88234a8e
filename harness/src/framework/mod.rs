//! What benchmarks print and write, and how to ask for it. Nothing here spawns or stores.

pub(crate) mod callgrind;
pub(crate) mod divan;
pub(crate) mod self_reported;

use benchtrail_reports::Better;

use crate::record::Metric;

/// One metric's value in one burst.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Reading {
    pub metric: Metric,
    pub value: f64,
    /// The single observations behind the value, where the benchmark gives them.
    pub distribution: Vec<f64>,
}

impl Reading {
    pub(crate) fn new(name: &str, unit: &str, better: Better, value: f64) -> Self {
        Self {
            metric: Metric { name: name.to_owned(), unit: unit.to_owned(), better },
            value,
            distribution: Vec::new(),
        }
    }
}
