//! The shapes themselves, on a canvas that the page stretches. The style sheet gives
//! their colours and widths.

use std::io;
use std::ops::Range;

use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use super::Dot;
use super::scale::Scale;

/// The side of the canvas, which is the `viewBox` in `charts.html`.
const CANVAS: u32 = 2000;

/// A dense line keeps the lowest and the highest dot in each of this many columns,
/// shared among a chart's lines.
const COLUMNS: usize = 450;

/// The share of a chart's height that is under one pixel.
const UNSEEN_HEIGHT: f64 = 0.003;

/// Up to this many commits, each gets a dot.
const MOST_DOTS: usize = 100;

/// Both axes run from 0 to 1.
pub(super) type Canvas<'a> =
    DrawingArea<SVGBackend<'a>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type Drawn = Result<(), DrawingAreaErrorKind<io::Error>>;

/// The elements that `draw` makes, without their `<svg>`.
pub(super) fn shapes(draw: impl FnOnce(&Canvas) -> Drawn) -> io::Result<String> {
    let mut svg = String::new();
    {
        let root = SVGBackend::with_string(&mut svg, (CANVAS, CANVAS)).into_drawing_area();
        let side = CANVAS as i32;
        let canvas =
            root.apply_coord_spec(Cartesian2d::new(0.0..1.0, 0.0..1.0, (0..side, side..0)));
        draw(&canvas)
            .and_then(|()| root.present())
            .map_err(io::Error::other)?;
    }
    let inner = svg
        .split_once('>')
        .and_then(|(_, rest)| rest.rsplit_once("</svg>"));
    Ok(inner.map_or("", |(inner, _)| inner.trim()).to_owned())
}

/// A dot is a line with no length and round ends, since a circle would stretch. Its
/// colour tells it from lines.
fn dot(canvas: &Canvas, at: (f64, f64)) -> Drawn {
    canvas.draw(&PathElement::new([at, at], BLUE))
}

/// One of `lines` lines along this part of the axis.
pub(super) fn trend(
    dots: &[Dot],
    span: &Range<usize>,
    scale: &Scale,
    lines: usize,
) -> io::Result<String> {
    let (length, columns) = (span.len(), COLUMNS / lines.clamp(1, 3));
    let at = |dot: &Dot, value| {
        (
            ((dot.x - span.start) as f64 + 0.5) / length as f64,
            scale.height(value),
        )
    };
    shapes(|canvas| {
        for run in dots.chunk_by(|_, next| !next.starts_segment) {
            let mut run = downsampled(run, length, columns);
            if length > MOST_DOTS {
                run = without_flat_stretches(&run, scale);
            }
            if run.iter().any(|dot| dot.interval[0] < dot.interval[1]) {
                let edge = |end: usize| run.iter().map(move |dot| at(dot, dot.interval[end]));
                let outline: Vec<_> = match &run[..] {
                    [only] => [(-1.0, 0), (1.0, 0), (1.0, 1), (-1.0, 1)]
                        .map(|(side, end)| {
                            (
                                at(only, 0.0).0 + side * 0.15 / length as f64,
                                scale.height(only.interval[end]),
                            )
                        })
                        .into(),
                    _ => edge(0).chain(edge(1).rev()).collect(),
                };
                canvas.draw(&Polygon::new(outline, BLACK))?;
            }
            let path: Vec<_> = run.iter().map(|dot| at(dot, dot.value)).collect();
            canvas.draw(&PathElement::new(path.clone(), BLACK))?;
            if length <= MOST_DOTS || path.len() == 1 {
                path.into_iter().try_for_each(|at| dot(canvas, at))?;
            }
        }
        Ok(())
    })
}

pub(in crate::html) fn sparkline(dots: &[Dot], length: usize) -> io::Result<String> {
    let plain: Vec<_> = dots
        .iter()
        .map(|dot| Dot {
            starts_segment: dot.starts_segment,
            ..Dot::plain(dot.x, dot.value)
        })
        .collect();
    let scale = Scale::fit(plain.iter(), false);
    let at = |dot: &Dot| {
        (
            (dot.x as f64 + 0.5) / length as f64,
            scale.height(dot.value),
        )
    };
    shapes(|canvas| {
        // Only a break that is wide enough to see, so that the overview stays small.
        let is_joined = |a: &Dot, b: &Dot| !b.starts_segment || (b.x - a.x) * 60 < length;
        for run in plain.chunk_by(is_joined) {
            let path: Vec<_> = downsampled(run, length, 60).iter().map(at).collect();
            canvas.draw(&PathElement::new([&path[..1], &path].concat(), BLACK))?;
        }
        plain.last().map_or(Ok(()), |last| dot(canvas, at(last)))
    })
}

/// A ratio and its interval, at these shares of the width.
pub(in crate::html) fn interval_bar(ratio: f64, [low, high]: [f64; 2]) -> io::Result<String> {
    shapes(|canvas| {
        canvas.draw(&Polygon::new(
            [(low, 0.3), (high, 0.3), (high, 0.7), (low, 0.7)],
            BLACK,
        ))?;
        dot(canvas, (ratio, 0.5))
    })
}

/// Keeps both ends, and each column's extremes in their order, so no spike or step is
/// lost.
fn downsampled(dots: &[Dot], length: usize, columns: usize) -> Vec<Dot> {
    let mut kept: Vec<_> = dots.first().into_iter().copied().collect();
    for column in dots.chunk_by(|a, b| a.x * columns / length == b.x * columns / length) {
        let by_value = |a: &&Dot, b: &&Dot| a.value.total_cmp(&b.value);
        let mut extremes = [
            column.iter().min_by(by_value),
            column.iter().max_by(by_value),
        ];
        extremes.sort_by_key(|dot| dot.map(|dot| dot.x));
        kept.extend(extremes.into_iter().flatten());
    }
    kept.extend(dots.last());
    kept.dedup_by_key(|dot| dot.x);
    kept
}

/// Of dots that follow each other at one height, it keeps the first and the last.
fn without_flat_stretches(dots: &[Dot], scale: &Scale) -> Vec<Dot> {
    let heights =
        |dot: &Dot| [dot.value, dot.interval[0], dot.interval[1]].map(|one| scale.height(one));
    let is_level = |a: &Dot, b: &Dot| {
        let mut both = heights(a).into_iter().zip(heights(b));
        both.all(|(a, b)| (a - b).abs() < UNSEEN_HEIGHT)
    };
    let mut kept: Vec<Dot> = Vec::new();
    for (index, dot) in dots.iter().enumerate() {
        let around = kept.last().zip(dots.get(index + 1));
        if !around.is_some_and(|(last, next)| is_level(last, dot) && is_level(last, next)) {
            kept.push(*dot);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn downsampling_keeps_spikes_and_steps() {
        let value = |x| match x {
            777 => 9.0,
            778 => 0.1,
            ..12_345 => 1.0,
            _ => 2.0,
        };
        let kept = downsampled(
            &(0..20_000)
                .map(|x| Dot::plain(x, value(x)))
                .collect::<Vec<_>>(),
            20_000,
            100,
        );
        let mut levels: Vec<_> = kept.iter().map(|dot| dot.value).collect();
        levels.dedup();
        assert_eq!(levels, [1.0, 9.0, 0.1, 1.0, 2.0]);
        let drawn = without_flat_stretches(&kept, &Scale::fit(kept.iter(), false));
        let values = Vec::from_iter(drawn.iter().map(|dot| dot.value));
        assert_eq!(values, [1.0, 1.0, 9.0, 0.1, 1.0, 1.0, 2.0, 2.0]);
        assert!(kept.len() <= 202 && kept[kept.len() - 1].x == 19_999);
    }
}
