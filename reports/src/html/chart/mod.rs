//! Charts that stretch to any width: plotters draws the shapes, and the template sets
//! the text around them.
//!
//! No text of the user's goes into a drawing.

mod data;
mod drawing;
mod histogram;
mod scale;
mod view;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use serde::Serialize;

pub(super) use self::data::{ScriptCommit, commits_script, compact_number, script};
pub(super) use self::drawing::{interval_bar, sparkline};
pub(super) use self::histogram::{HistogramsView, histograms};
pub(super) use self::view::{ChartView, Tick};
use super::site::Site;
use crate::formats::json;

/// The most lines that colours and dashes tell apart.
pub(super) const MOST_LINES: usize = 6;

#[derive(Default)]
pub(super) struct Plot {
    /// It names the chart in its page and to the script.
    pub id: String,
    pub title: String,
    pub caption: String,
    pub unit: String,
    pub traces: Vec<Trace>,
    /// The most important first.
    pub pins: Vec<Pin>,
    /// Each trace lies on those before it.
    pub is_stacked: bool,
    /// Its values are counts, of which every digit is shown.
    pub is_exact: bool,
    /// A value that the config allows, which is drawn as a line.
    pub limit: Option<f64>,
}

#[derive(Default)]
pub(super) struct Trace {
    pub label: String,
    pub file: Option<String>,
    pub dots: Vec<Dot>,
    /// Lone timings, which are drawn faintly under the level that was found in them.
    pub is_faint: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Dot {
    pub x: usize,
    pub value: f64,
    pub interval: [f64; 2],
    pub raw: f64,
    /// No line joins it to the dot before.
    pub starts_segment: bool,
}

impl Dot {
    pub(super) fn plain(x: usize, value: f64) -> Self {
        Self {
            x,
            value,
            interval: [value; 2],
            raw: value,
            starts_segment: false,
        }
    }
}

/// An arrow, line or band that marks a change, failure, fact or tag on a chart.
#[derive(Clone, Default, Serialize)]
pub(super) struct Pin {
    /// Its class in the style sheet.
    pub kind: &'static str,
    /// `down` for a value that fell.
    #[serde(rename = "way")]
    pub direction: &'static str,
    pub x: usize,
    /// The end of a span.
    pub until: Option<usize>,
    /// Its height. Without one, it stands at an edge.
    pub value: Option<f64>,
    pub label: String,
    pub note: String,
}

pub(super) struct Chart<'a> {
    pub view: ChartView<'a>,
    /// In JSON.
    data: String,
}

impl Plot {
    pub(super) fn draw<'a>(self, site: &'a Site) -> io::Result<Chart<'a>> {
        let span = self.span();
        let data = json::for_script(&data::of(&self, span.clone()))?;
        Ok(Chart {
            view: view::of(self, span, site)?,
            data,
        })
    }

    /// From the first dot to the last, or to a later failure.
    fn span(&self) -> Range<usize> {
        let places = || {
            self.traces
                .iter()
                .flat_map(|trace| &trace.dots)
                .map(|dot| dot.x)
        };
        let failures = self
            .pins
            .iter()
            .filter(|pin| pin.kind == "failure")
            .map(|pin| pin.x);
        places().min().unwrap_or(0)..places().chain(failures).max().unwrap_or(0) + 1
    }

    /// Each trace as it is drawn. A stacked one's interval is its layer.
    fn layers(&self) -> Vec<Cow<'_, [Dot]>> {
        if !self.is_stacked {
            return self
                .traces
                .iter()
                .map(|trace| Cow::from(&trace.dots))
                .collect();
        }
        let mut totals = BTreeMap::new();
        let mut stack = |&dot: &Dot| {
            let total: &mut f64 = totals.entry(dot.x).or_default();
            let interval = [std::mem::replace(total, *total + dot.value), *total];
            Dot {
                value: interval[1],
                interval,
                ..dot
            }
        };
        self.traces
            .iter()
            .map(|trace| trace.dots.iter().map(&mut stack).collect())
            .collect()
    }
}
