//! Charts that stretch to any width: plotters draws the shapes, and the template sets
//! the text around them.
//!
//! No text of the user's goes into a drawing.

mod data;
mod drawing;
mod histogram;
mod scale;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::io;
use std::ops::Range;

use serde::Serialize;
use serde_json::{Value, json};

use self::data::has_raw;
pub(super) use self::drawing::{interval_bar, sparkline};
pub(super) use self::histogram::histograms;
use self::scale::Scale;
use super::site::{Site, day};
use crate::text;
use crate::text::rounded;

/// The most lines that colours and dashes tell apart.
pub(super) const MOST_LINES: usize = 6;

/// Pins of one kind stand at least a chart's width over this apart, and their labels
/// over the second.
const PIN_SLOTS: usize = 90;
const LABEL_SLOTS: usize = 13;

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
    /// Each trace lies on those before it. They all have the same places.
    pub is_stacked: bool,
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
    pub is_apart: bool,
}

impl Dot {
    pub(super) fn plain(x: usize, value: f64) -> Self {
        Self {
            x,
            value,
            interval: [value; 2],
            raw: value,
            is_apart: false,
        }
    }
}

#[derive(Clone, Default, Serialize)]
pub(super) struct Pin {
    /// Its class in the style sheet.
    pub kind: &'static str,
    /// `down` for a value that fell.
    pub way: &'static str,
    pub x: usize,
    /// The end of a span.
    pub until: Option<usize>,
    /// Its height. Without one, it stands at an edge.
    pub value: Option<f64>,
    pub label: String,
    pub note: String,
}

pub(super) struct Chart {
    id: String,
    /// What `charts.chart` lays out.
    pub view: Value,
    /// In JSON.
    data: String,
}

/// The charts' numbers, for the script.
pub(super) fn script(charts: &[Chart]) -> String {
    charts
        .iter()
        .map(|chart| format!("benchtrail.charts[{}] = {};\n", json!(chart.id), chart.data))
        .collect()
}

impl Plot {
    pub(super) fn draw(self, site: &Site) -> io::Result<Chart> {
        let (span, layers) = (self.span(), self.layers());
        let (first, length) = (span.start, span.len());
        let scale = Scale::fit(layers.iter().flat_map(|dots| dots.iter()), self.is_stacked);
        let across = |x: f64| rounded((x - first as f64 + 0.5) / length as f64 * 100.0, 5);
        let up = |value: f64| rounded(scale.height(value) * 100.0, 4);

        let mut lines = Vec::new();
        for (trace, dots) in self.traces.iter().zip(&layers) {
            let last = dots.last().filter(|_| self.is_stacked);
            let room = last.filter(|dot| up(dot.interval[1]) - up(dot.interval[0]) >= 7.0);
            lines.push(json!({
                "label": trace.label,
                "file": trace.file,
                "faint": trace.is_faint,
                "now": trace.dots.last().map(|dot| text::quantity(dot.value, &self.unit)),
                "middle": room.map(|dot| up(dot.interval[0].midpoint(dot.interval[1]))),
                "shapes": drawing::trend(dots, &span, &scale, self.traces.len())?,
            }));
        }
        let pin = |pin: Pin| {
            let width = pin
                .until
                .map(|until| across(until as f64) - across(pin.x as f64));
            let file = site
                .place(&site.axis[pin.x].commit)
                .map(|place| &place.file);
            json!({ "left": across(pin.x as f64), "width": width, "bottom": pin.value.map(up), "file": file, "pin": pin })
        };
        let has_dates = length > 40 && !day(site.axis[0]).is_empty();
        let commit = |x: usize| {
            let label = if has_dates {
                day(site.axis[x])
            } else {
                text::short(&site.axis[x].commit)
            };
            json!([across(x as f64), text::shortened(label, 12)])
        };
        let stride = length.div_ceil(8).max(1);
        let view = json!({
            "id": self.id,
            "title": self.title,
            "caption": self.caption,
            "stacked": self.is_stacked,
            "logarithmic": scale.is_logarithmic,
            "has_raw": self.traces.iter().any(has_raw),
            "lines": lines,
            "pins": spaced(&self.pins, length).filter(|pin| span.contains(&pin.x)).map(pin).collect::<Value>(),
            "values": scale.ticks().into_iter().map(|tick| json!([up(tick), text::quantity(tick, &self.unit)])).collect::<Value>(),
            "commits": (first + stride / 2..span.end).step_by(stride).map(commit).collect::<Value>(),
        });
        Ok(Chart {
            data: serde_json::to_string(&data::of(&self, span))?,
            id: self.id,
            view,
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
        let mut floors = BTreeMap::new();
        let mut lift = |&dot: &Dot| {
            let floor: &mut f64 = floors.entry(dot.x).or_default();
            let interval = [std::mem::replace(floor, *floor + dot.value), *floor];
            Dot {
                value: interval[1],
                interval,
                ..dot
            }
        };
        self.traces
            .iter()
            .map(|trace| trace.dots.iter().map(&mut lift).collect())
            .collect()
    }
}

/// Leaves out a pin, or only its label, where a more important one is too near.
fn spaced(pins: &[Pin], length: usize) -> impl Iterator<Item = Pin> {
    let (mut taken, mut labelled) = (HashSet::new(), Vec::<&Pin>::new());
    pins.iter()
        .filter(move |pin| taken.insert((pin.kind, pin.x * PIN_SLOTS / length)))
        .map(move |pin| {
            let is_near = |other: &&Pin| {
                other.value.is_some() == pin.value.is_some()
                    && other.x.abs_diff(pin.x) * LABEL_SLOTS < length
            };
            let has_room = !pin.label.is_empty() && !labelled.iter().any(is_near);
            labelled.extend(has_room.then_some(pin));
            Pin {
                label: if has_room {
                    pin.label.clone()
                } else {
                    String::new()
                },
                ..pin.clone()
            }
        })
}
