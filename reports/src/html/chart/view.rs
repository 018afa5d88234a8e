//! Where a chart's lines, pins and labels stand. Positions are in percent of its width
//! or height.

use std::collections::HashSet;
use std::io;
use std::ops::Range;

use model::text::{self, rounded};
use serde::Serialize;

use super::data::has_raw;
use super::scale::Scale;
use super::{Dot, Pin, Plot, drawing};
use crate::html::site::{Site, day};

/// Pins of one kind stand at least a chart's width over this apart, and their labels
/// over the second.
const PIN_SLOTS: usize = 90;
const LABEL_SLOTS: usize = 13;

/// What `charts.chart` lays out.
#[derive(Serialize)]
pub(in crate::html) struct ChartView<'a> {
    pub(super) id: String,
    title: String,
    caption: String,
    stacked: bool,
    logarithmic: bool,
    has_raw: bool,
    lines: Vec<LineView>,
    pins: Vec<PinView<'a>>,
    value_ticks: Vec<Tick>,
    limit: Option<Tick>,
    commit_ticks: Vec<Tick>,
}

#[derive(Serialize)]
struct LineView {
    label: String,
    file: Option<String>,
    faint: bool,
    newest_value: Option<String>,
    /// Where a stacked layer's label stands, if it has room for one.
    middle: Option<f64>,
    /// In SVG.
    shapes: String,
}

#[derive(Serialize)]
struct PinView<'a> {
    left: f64,
    width: Option<f64>,
    bottom: Option<f64>,
    /// Its commit's page.
    file: Option<&'a str>,
    pin: Pin,
}

/// A label on an axis.
#[derive(Serialize)]
pub(in crate::html) struct Tick {
    pub position: f64,
    pub label: String,
}

pub(super) fn of<'a>(plot: Plot, span: Range<usize>, site: &'a Site) -> io::Result<ChartView<'a>> {
    let layers = plot.layers();
    let (first, length) = (span.start, span.len());
    let limit = plot.limit.map(|limit| Dot::plain(first, limit));
    let scale = Scale::fit(
        layers.iter().flat_map(|dots| dots.iter()).chain(&limit),
        plot.is_stacked,
    );
    let x_percent = |x: f64| rounded((x - first as f64 + 0.5) / length as f64 * 100.0, 5);
    let y_percent = |value: f64| rounded(scale.height(value) * 100.0, 4);

    let mut lines = Vec::new();
    for (trace, dots) in plot.traces.iter().zip(&layers) {
        let last = dots.last().filter(|_| plot.is_stacked);
        let room =
            last.filter(|dot| y_percent(dot.interval[1]) - y_percent(dot.interval[0]) >= 7.0);
        lines.push(LineView {
            label: trace.label.clone(),
            file: trace.file.clone(),
            faint: trace.is_faint,
            newest_value: trace
                .dots
                .last()
                .map(|dot| text::quantity(dot.value, &plot.unit)),
            middle: room.map(|dot| y_percent(dot.interval[0].midpoint(dot.interval[1]))),
            shapes: drawing::trend(dots, &span, &scale, plot.traces.len())?,
        });
    }
    let pins = without_overlaps(&plot.pins, length)
        .filter(|pin| span.contains(&pin.x))
        .map(|pin| {
            let left = x_percent(pin.x as f64);
            let place = site.place(&site.axis[pin.x].commit);
            PinView {
                left,
                width: pin.until.map(|until| x_percent(until as f64) - left),
                bottom: pin.value.map(y_percent),
                file: place.map(|place| &*place.file),
                pin,
            }
        })
        .collect();
    let has_dates = length > 40 && !day(site.axis[0]).is_empty();
    let commit_tick = |x: usize| {
        let label = if has_dates {
            day(site.axis[x])
        } else {
            text::short(&site.axis[x].commit)
        };
        Tick {
            position: x_percent(x as f64),
            label: text::shortened(label, 12),
        }
    };
    let value_tick = |value| Tick {
        position: y_percent(value),
        label: text::quantity(value, &plot.unit),
    };
    let stride = length.div_ceil(8).max(1);
    let labelled = (first + stride / 2..span.end).step_by(stride);
    Ok(ChartView {
        id: plot.id,
        title: plot.title,
        caption: plot.caption,
        stacked: plot.is_stacked,
        logarithmic: scale.is_logarithmic,
        has_raw: plot.traces.iter().any(has_raw),
        lines,
        pins,
        value_ticks: scale.ticks().into_iter().map(value_tick).collect(),
        limit: plot.limit.map(value_tick),
        commit_ticks: labelled.map(commit_tick).collect(),
    })
}

/// Leaves out a pin, or only its label, where a more important one is too near.
fn without_overlaps(pins: &[Pin], length: usize) -> impl Iterator<Item = Pin> {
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
