//! Turns series into what a chart draws.

use model::{Percentiles, Point, Series, text, word};

use super::changes;
use super::chart::{Dot, Pin, Plot, Trace};
use super::folder::stem;
use super::site::{Benchmark, Site};

/// A gap of more than this many of a series' usual ones is no line to draw.
const WIDE_GAP: usize = 4;

/// Of each kind: the largest changes, and the newest of the others. A chart's script
/// holds them all.
const MOST_PINS: usize = 200;

/// The line breaks at a failure, at a wide gap, and where nothing links two points.
pub(super) fn dots(site: &Site, benchmark: &Benchmark, series: &Series) -> Vec<Dot> {
    let failed: Vec<_> = benchmark
        .failures
        .iter()
        .filter_map(|failure| site.own_x(&failure.commit))
        .collect();
    let mut dots = Vec::<Dot>::with_capacity(series.points.len());
    for (
        x,
        &Point {
            value,
            interval,
            raw,
            unpaired,
            ..
        },
    ) in site.placed(benchmark, series)
    {
        let failures_before = |x| failed.partition_point(|&failure| failure < x);
        let starts_segment = dots
            .last()
            .is_some_and(|last| unpaired || failures_before(last.x + 1) < failures_before(x));
        dots.push(Dot {
            x,
            value,
            interval,
            raw,
            starts_segment,
        });
    }
    let gaps: Vec<_> = dots.windows(2).map(|two| two[1].x - two[0].x).collect();
    let usual =
        (!gaps.is_empty()).then(|| *gaps.clone().select_nth_unstable((gaps.len() - 1) / 2).1);
    for (dot, gap) in dots.iter_mut().skip(1).zip(gaps) {
        dot.starts_segment |= usual.is_some_and(|usual| gap > WIDE_GAP * usual);
    }
    dots
}

/// One metric, with all that happened to it.
pub(super) fn trend(site: &Site, benchmark: &Benchmark, series: &Series) -> Plot {
    let own = Trace {
        label: series.metric.clone(),
        dots: dots(site, benchmark, series),
        ..Trace::default()
    };
    let has_fit = series
        .fitted
        .first()
        .is_some_and(|first| first.level.margin.is_finite());
    let traces = match has_fit {
        true => vec![
            fitted(series, &own.dots),
            Trace {
                is_faint: true,
                label: "as recorded".into(),
                ..own
            },
        ],
        false => vec![own],
    };
    let pins = pins(site, benchmark, series, &traces[0].dots);
    Plot {
        id: stem(&series.metric, &series.unit),
        title: series.metric.clone(),
        caption: format!("{} is better", word(series.better)),
        unit: series.unit.clone(),
        traces,
        pins,
        is_exact: series.is_exact(),
        ..Plot::default()
    }
}

/// The line that the analysis found in lone timings, each of which has a dot.
fn fitted(series: &Series, dots: &[Dot]) -> Trace {
    let level = |(index, dot): (usize, &Dot)| Dot {
        starts_segment: dot.starts_segment,
        ..Dot::plain(dot.x, series.level(index).value)
    };
    Trace {
        label: "level".into(),
        dots: dots.iter().enumerate().map(level).collect(),
        ..Trace::default()
    }
}

fn pins(site: &Site, benchmark: &Benchmark, series: &Series, dots: &[Dot]) -> Vec<Pin> {
    let x = |commit: &str| Some(site.place(commit)?.x);
    let mut largest_first: Vec<_> = series.changes.iter().collect();
    largest_first.sort_by(|a, b| b.magnitude().total_cmp(&a.magnitude()));
    let mut pins = Vec::new();
    for change in largest_first.into_iter().take(MOST_PINS) {
        let (Some(start), Some(at)) = (x(&change.previous), x(change.last_commit())) else {
            continue;
        };
        let value = dots
            .binary_search_by_key(&at, |dot| dot.x)
            .map_or(change.to, |index| dots[index].value);
        let label = match change.code_has_no_part() {
            true => change.other_cause().to_owned(),
            false => text::code_size(series, change),
        };
        let note = format!(
            "{}: {}; {}",
            word(change.kind),
            text::change(series, change),
            text::standing(series, change).join(", ")
        );
        if change.until.is_some() || change.unmeasured > 0 && at > start + 1 {
            pins.push(Pin {
                kind: "span",
                x: start,
                until: Some(at),
                ..Pin::default()
            });
        }
        pins.push(Pin {
            kind: changes::color_class(series, change),
            direction: changes::direction(changes::has_fallen(change)),
            x: at,
            until: None,
            value: Some(value),
            label,
            note,
        });
    }

    let mut pin_at_edge = |kind, commit: &str, label: &str, note: String| {
        pins.extend(x(commit).map(|x| Pin {
            kind,
            x,
            label: text::shortened(label, 12),
            note,
            ..Pin::default()
        }))
    };
    for failure in benchmark.failures.iter().rev().take(MOST_PINS) {
        pin_at_edge(
            "failure",
            &failure.commit,
            "",
            format!(
                "{}: {}",
                failure.stage,
                text::shortened(failure.cause(), 160)
            ),
        );
    }
    for mark in benchmark.main().marks.iter().rev().take(MOST_PINS) {
        pin_at_edge(
            "mark",
            &mark.commit,
            &mark.name,
            format!("{} went from {} to {}", mark.name, mark.from, mark.to),
        );
    }
    pins.extend(tags(site));
    pins
}

/// Newest first.
pub(super) fn tags(site: &Site) -> impl Iterator<Item = Pin> {
    let tagged = site.axis.iter().enumerate().rev();
    let tagged = tagged.filter(|(_, commit)| !commit.tags.is_empty());
    tagged.take(MOST_PINS).map(|(x, commit)| Pin {
        kind: "release",
        x,
        label: text::shortened(&commit.tags[0], 12),
        note: format!("tagged {}", commit.tags.join(", ")),
        ..Pin::default()
    })
}

pub(super) fn percentiles(site: &Site, benchmark: &Benchmark, series: &Series) -> Option<Plot> {
    let trace = |label: &str, of: fn(Percentiles) -> f64| {
        let dot = |(x, point): (_, &Point)| Some(Dot::plain(x, of(*point.percentiles.as_deref()?)));
        Trace {
            label: label.to_owned(),
            dots: site.placed(benchmark, series).filter_map(dot).collect(),
            ..Trace::default()
        }
    };
    let traces = vec![
        trace("p50", |at| at.p50),
        trace("p95", |at| at.p95),
        trace("p99", |at| at.p99),
    ];
    (!traces[0].dots.is_empty()).then(|| Plot {
        id: stem(&series.metric, "percentiles"),
        title: format!("{} percentiles", series.metric),
        caption: "as read, so they hold the machine's speed".to_owned(),
        unit: series.unit.clone(),
        traces,
        ..Plot::default()
    })
}

/// Metrics named `whole/part`. A part that a commit doesn't report has a gap there.
pub(super) fn stack(site: &Site, benchmark: &Benchmark, parts: &[&Series]) -> Plot {
    let all: Vec<_> = parts
        .iter()
        .map(|part| dots(site, benchmark, part))
        .collect();
    let mut places: Vec<_> = all.iter().flatten().map(|dot| dot.x).collect();
    places.sort_unstable();
    places.dedup();
    let trace = |(part, dots): (&&Series, &Vec<Dot>)| {
        let mut before = None;
        let layer = |dot: &Dot| {
            let place = places.partition_point(|&x| x < dot.x);
            let follows_gap = before.replace(place).is_some_and(|last| last + 1 < place);
            Dot {
                starts_segment: dot.starts_segment || follows_gap,
                ..Dot::plain(dot.x, dot.value.max(0.0))
            }
        };
        let dots = dots.iter().map(layer).collect();
        Trace {
            label: part.whole_and_part().map_or("", |names| names.1).to_owned(),
            dots,
            ..Trace::default()
        }
    };
    let whole = parts[0].whole_and_part().map_or("", |names| names.0);
    Plot {
        id: stem(whole, &format!("stack {}", parts[0].unit)),
        title: whole.to_owned(),
        caption: "stacked".to_owned(),
        unit: parts[0].unit.clone(),
        traces: parts.iter().zip(&all).map(trace).collect(),
        is_stacked: true,
        ..Plot::default()
    }
}
