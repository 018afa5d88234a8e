//! Draws trends as SVG with plotters. No text of the user's goes into the drawing.

use std::collections::{BTreeMap, HashMap};
use std::io;

use plotters::prelude::*;
use serde::Serialize;

use super::related::MAX_LINES;
use crate::{Failure, Point, Series, text};

/// Okabe and Ito's colours, safe for colour-blind readers. `style.css` repeats them for legends.
const COLOURS: [RGBColor; MAX_LINES] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0xd5, 0x5e, 0x00),
];
const FAILED: RGBColor = RGBColor(0xd1, 0x24, 0x2f);
const FAINT: RGBColor = RGBColor(0x80, 0x80, 0x80);

const SIZE: (u32, u32) = (920, 280);
const SPARKLINE: (u32, u32) = (140, 28);

#[derive(Serialize)]
pub(super) struct Chart {
    svg: String,
    size: (u32, u32),
    unit: String,
    logarithmic: bool,
    /// The template lays these over the drawing, for tooltips.
    columns: Vec<Column>,
}

#[derive(Serialize)]
struct Column {
    x: i32,
    width: i32,
    tooltip: String,
}

/// The commits along the x axis, oldest first.
pub(super) struct Axis<'a> {
    /// Each one's hash and subject.
    commits: Vec<(&'a str, &'a str)>,
    index: HashMap<&'a str, usize>,
}

impl<'a> Axis<'a> {
    pub(super) fn new(commits: Vec<(&'a str, &'a str)>) -> Self {
        Self { index: commits.iter().enumerate().map(|(index, commit)| (commit.0, index)).collect(), commits }
    }

    fn x(&self, commit: &str) -> Option<f64> {
        self.index.get(commit).map(|&index| index as f64)
    }

    fn range(&self) -> std::ops::Range<f64> {
        -0.5..self.commits.len().max(1) as f64 - 0.5
    }

    /// Runs of points that one line may join. It breaks at a failure, and where pairing does.
    fn runs(&self, line: &Line<'a>) -> Vec<Vec<(f64, &'a Point)>> {
        let failed: Vec<_> = line.failures.iter().filter_map(|failure| self.x(&failure.commit)).collect();
        let placed: Vec<_> =
            line.series.points.iter().filter_map(|point| Some((self.x(&point.commit)?, point))).collect();
        let joined = |a: &(f64, &Point), b: &(f64, &Point)| {
            !b.1.unpaired && !failed.iter().any(|&x| a.0 < x && x < b.0)
        };
        placed.chunk_by(joined).map(Vec::from).collect()
    }
}

pub(super) struct Line<'a> {
    pub label: &'a str,
    pub series: &'a Series,
    pub failures: Vec<&'a Failure>,
}

/// Maps values to heights from 0 to 1, so plotters never sees an empty or endless range.
struct Heights {
    low: f64,
    high: f64,
    logarithmic: bool,
}

impl Heights {
    fn new(lines: &[Line]) -> Self {
        let points = || lines.iter().flat_map(|line| &line.series.points);
        // A wide interval may run off the chart, or it would flatten the trend.
        let near = |point: &Point, end: f64| {
            end.clamp(point.value - 0.3 * point.value.abs(), point.value + 0.3 * point.value.abs())
        };
        let low = points().map(|point| near(point, point.interval[0])).reduce(f64::min).unwrap_or(0.0);
        let high = points().map(|point| near(point, point.interval[1])).reduce(f64::max).unwrap_or(0.0);
        if low > 0.0 && high / low > 20.0 {
            return Self { low: (low / 1.4).ln(), high: (high * 1.4).ln(), logarithmic: true };
        }
        // At least ±12% around the middle, so that noise doesn't look like a cliff.
        let middle = low.midpoint(high);
        let half =
            if low == 0.0 && high == 0.0 { 1.0 } else { ((high - middle) * 1.25).max(0.12 * middle.abs()) };
        let floor = if low >= 0.0 { -0.08 * half } else { f64::MIN };
        Self { low: (middle - half).max(floor), high: middle + half, logarithmic: false }
    }

    fn of(&self, value: f64) -> f64 {
        let value = if self.logarithmic { value.max(f64::MIN_POSITIVE).ln() } else { value };
        ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// Round values to label.
    fn ticks(&self) -> Vec<f64> {
        if self.logarithmic {
            let [low, high] = [self.low, self.high].map(|end| end / std::f64::consts::LN_10);
            let decades = (low.ceil() as i32..=high.floor() as i32).step_by((high - low) as usize / 6 + 1);
            return decades.map(|decade| 10_f64.powi(decade)).collect();
        }
        let rough = (self.high - self.low) / 6.0;
        let decade = 10_f64.powf(rough.log10().floor());
        let step =
            [1.0, 2.0, 5.0].into_iter().find(|&factor| factor * decade >= rough).unwrap_or(10.0) * decade;
        let first = (self.low / step).ceil();
        (0..7).map(|index| (first + f64::from(index)) * step).filter(|&tick| tick <= self.high).collect()
    }
}

pub(super) fn trend(axis: &Axis, lines: &[Line]) -> io::Result<Chart> {
    let heights = Heights::new(lines);
    let ticks = heights.ticks();
    let largest = ticks.last().filter(|_| !heights.logarithmic);
    let (divisor, unit) =
        text::scale(largest.or(ticks.first()).copied().unwrap_or(0.0), &lines[0].series.unit);

    let mut svg = String::new();
    let mut draw = || -> Result<Vec<i32>, DrawingAreaErrorKind<io::Error>> {
        let root = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        let mut chart = ChartBuilder::on(&root)
            .margin(10)
            .margin_left(64)
            .margin_bottom(28)
            .build_cartesian_2d(axis.range(), 0.0..1.0)?;
        let label = |across, down| {
            use plotters::style::text_anchor::Pos;
            TextStyle::from(("sans-serif", 15)).color(&BLACK).pos(Pos::new(across, down))
        };
        use plotters::style::text_anchor::{HPos, VPos};
        let (left, right) = (axis.range().start, axis.range().end);
        for &tick in &ticks {
            let y = heights.of(tick);
            chart.draw_series([PathElement::new([(left, y), (right, y)], FAINT.mix(0.25))])?;
            let (x, y) = chart.backend_coord(&(left, y));
            root.draw_text(&text::digits(tick / divisor), &label(HPos::Right, VPos::Center), (x - 8, y))?;
        }
        for (index, (commit, _)) in axis.commits.iter().enumerate().rev().step_by(axis.commits.len() / 13 + 1)
        {
            let (x, y) = chart.backend_coord(&(index as f64, 0.0));
            let x = x.min(SIZE.0 as i32 - 30);
            root.draw_text(text::short(commit), &label(HPos::Center, VPos::Top), (x, y + 10))?;
        }

        for (number, (line, colour)) in lines.iter().zip(COLOURS).enumerate() {
            for x in line.series.marks.iter().filter_map(|mark| axis.x(&mark.commit)) {
                let dashes = (0..20).map(|dash| f64::from(dash) / 20.0);
                chart.draw_series(dashes.map(|y| PathElement::new([(x, y), (x, y + 0.025)], FAINT)))?;
            }
            for run in axis.runs(line) {
                let edge = |end: usize| run.iter().map(move |&(x, point)| (x, point.interval[end]));
                let band: Vec<_> =
                    edge(0).chain(edge(1).rev()).map(|(x, value)| (x, heights.of(value))).collect();
                if run.len() == 1 {
                    chart.draw_series([PathElement::new(band, colour.mix(0.3).stroke_width(6))])?;
                } else {
                    chart.draw_series([Polygon::new(band, colour.mix(0.22))])?;
                }
                let path: Vec<_> = run.iter().map(|&(x, point)| (x, heights.of(point.value))).collect();
                chart.draw_series([PathElement::new(path.clone(), colour.stroke_width(2))])?;
                // Shapes as well as colours tell the lines apart, where there is room for them.
                for &at in path.iter().filter(|_| axis.commits.len() <= 120 || run.len() == 1) {
                    let area = chart.plotting_area();
                    match number % 3 {
                        0 => area.draw(&Circle::new(at, 4, colour.filled()))?,
                        1 => area.draw(&TriangleMarker::new(at, 6, colour.filled()))?,
                        _ => area.draw(
                            &(EmptyElement::at(at) + Rectangle::new([(-4, -4), (4, 4)], colour.filled())),
                        )?,
                    }
                }
            }
            for change in &line.series.changes {
                let Some(x) = axis.x(&change.commit) else { continue };
                let point = line.series.points.iter().find(|point| point.commit == change.commit);
                let at = (x, heights.of(point.map_or(change.to, |point| point.value)));
                chart.draw_series([Circle::new(at, 9, colour.stroke_width(2))])?;
            }
            let failed = line.failures.iter().filter_map(|failure| axis.x(&failure.commit));
            chart.draw_series(failed.map(|x| Cross::new((x, 0.02), 5, FAILED.stroke_width(2))))?;
        }
        root.present()?;
        Ok((0..=axis.commits.len()).map(|index| chart.backend_coord(&(index as f64 - 0.5, 0.0)).0).collect())
    };
    let borders = draw().map_err(io::Error::other)?;
    Ok(Chart {
        svg,
        size: SIZE,
        unit,
        logarithmic: heights.logarithmic,
        columns: columns(axis, lines, &borders),
    })
}

fn columns(axis: &Axis, lines: &[Line], borders: &[i32]) -> Vec<Column> {
    let mut notes = BTreeMap::<usize, String>::new();
    for Line { label, series, failures } in lines {
        let mut note = |commit: &str, note: String| {
            if let Some(&index) = axis.index.get(commit) {
                notes.entry(index).or_default().push_str(&format!("\n{label}: {note}"));
            }
        };
        for point in &series.points {
            note(
                &point.commit,
                format!("{} {}", text::quantity(point.value, &series.unit), text::margin(point)),
            );
        }
        series.changes.iter().for_each(|change| note(&change.commit, text::change(series, change)));
        series.marks.iter().for_each(|mark| note(&mark.commit, format!("{} is now {}", mark.name, mark.to)));
        failures
            .iter()
            .for_each(|failure| note(&failure.commit, format!("{}: {}", failure.stage, failure.cause())));
    }
    let column = |(index, notes): (usize, String)| {
        let (commit, subject) = axis.commits[index];
        let tooltip = format!("{} {subject}{notes}", text::short(commit));
        Column { x: borders[index], width: borders[index + 1] - borders[index], tooltip }
    };
    notes.into_iter().map(column).filter(|column| column.width > 0).collect()
}

pub(super) fn sparkline(axis: &Axis, line: &Line) -> io::Result<String> {
    let heights = Heights::new(std::slice::from_ref(line));
    let mut svg = String::new();
    let mut draw = || -> Result<(), DrawingAreaErrorKind<io::Error>> {
        let root = SVGBackend::with_string(&mut svg, SPARKLINE).into_drawing_area();
        let mut chart = ChartBuilder::on(&root).margin(3).build_cartesian_2d(axis.range(), 0.0..1.0)?;
        for run in axis.runs(line) {
            let path: Vec<_> = run.iter().map(|&(x, point)| (x, heights.of(point.value))).collect();
            chart.draw_series([Circle::new(path[path.len() - 1], 2, COLOURS[0].filled())])?;
            chart.draw_series([PathElement::new(path, COLOURS[0].stroke_width(2))])?;
        }
        let failed = line.failures.iter().filter_map(|failure| axis.x(&failure.commit));
        chart.draw_series(failed.map(|x| Cross::new((x, 0.1), 2, FAILED)))?;
        root.present()
    };
    draw().map_err(io::Error::other)?;
    Ok(svg)
}
