//! A measurement, reduced to what analysis needs. A long history has millions, so they share their texts.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use benchtrail_reports::TIME;

use crate::record::{Entries, Inquiry, Measurement, Metric, Samples};
use crate::statistics::{Estimate, log_ratio, median};

pub(crate) struct Measured {
    pub build: Rc<str>,
    pub reference: Option<Rc<str>>,
    pub rustc: Rc<str>,
    pub cpu: Rc<str>,
    pub sample_size: u32,
    pub facts: Rc<BTreeMap<String, String>>,
    pub summaries: Box<[Summary]>,
    pub inquiry: Option<Box<Inquiry>>,
}

/// One metric's samples.
pub(crate) struct Summary {
    pub metric: Rc<Metric>,
    pub own: Side,
    pub reference: Option<Side>,
    pub pairs: usize,
    pub ratio: Option<Estimate>,
    /// Percentiles 0 to 100 of what the benchmark reported itself, or nothing.
    pub percentiles: Box<[f64]>,
}

#[derive(Clone, Copy)]
pub(crate) struct Side {
    pub median: f64,
    pub is_constant: bool,
}

impl Side {
    pub(crate) fn of(values: &[f64]) -> Option<Self> {
        Some(Self { median: median(values)?, is_constant: values.iter().all(|&value| value == values[0]) })
    }
}

impl Measured {
    pub(crate) fn summary(&self, metric: &str) -> Option<&Summary> {
        self.summaries.iter().find(|summary| summary.metric.name == metric)
    }

    pub(super) fn departs(&self) -> bool {
        is_departure(self.summary(TIME).and_then(|times| times.ratio))
    }
}

/// Whether the build's time is surely more than 5% from its reference's.
pub(crate) fn departs(measurement: &Measurement) -> bool {
    let times = measurement.samples.iter().find(|samples| samples.metric.name == TIME);
    is_departure(times.and_then(|times| log_ratio(&times.values, &times.reference_values)))
}

fn is_departure(ratio: Option<Estimate>) -> bool {
    ratio.is_some_and(|ratio| ratio.value.abs() - ratio.margin() > 0.05)
}

/// One copy of each value that repeats.
#[derive(Default)]
pub(super) struct Shared {
    texts: BTreeSet<Rc<str>>,
    metrics: BTreeSet<Rc<Metric>>,
    facts: BTreeSet<Rc<BTreeMap<String, String>>>,
    entries: BTreeSet<Rc<Entries>>,
}

fn share<T: Ord + ?Sized>(known: &mut BTreeSet<Rc<T>>, value: impl Borrow<T> + Into<Rc<T>>) -> Rc<T> {
    known.get(value.borrow()).cloned().unwrap_or_else(|| {
        let new = value.into();
        known.insert(new.clone());
        new
    })
}

impl Shared {
    pub(super) fn text(&mut self, text: &str) -> Rc<str> {
        share(&mut self.texts, text)
    }

    pub(super) fn entries(&mut self, entries: Entries) -> Rc<Entries> {
        share(&mut self.entries, entries)
    }

    pub(super) fn measured(&mut self, measurement: Measurement, rustc: Rc<str>, cpu: Rc<str>) -> Measured {
        Measured {
            build: self.text(&measurement.build),
            reference: measurement.reference.map(|reference| self.text(&reference)),
            rustc,
            cpu,
            sample_size: measurement.sample_size,
            facts: share(&mut self.facts, measurement.facts),
            summaries: measurement.samples.into_iter().filter_map(|samples| self.summary(samples)).collect(),
            inquiry: measurement.inquiry.map(Box::new),
        }
    }

    fn summary(&mut self, samples: Samples) -> Option<Summary> {
        // Each is a value that was seen: interpolating between a few samples would draw a shape that isn't there.
        let sorted = &samples.distribution;
        let percentile =
            |rank: usize| sorted.get((rank * sorted.len()).div_ceil(100).saturating_sub(1)).copied();
        Some(Summary {
            own: Side::of(&samples.values)?,
            reference: Side::of(&samples.reference_values),
            pairs: samples.reference_values.len(),
            ratio: log_ratio(&samples.values, &samples.reference_values),
            percentiles: (0..=100).map_while(percentile).collect(),
            metric: share(&mut self.metrics, samples.metric),
        })
    }
}
