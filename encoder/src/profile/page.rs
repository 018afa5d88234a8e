//! A profile as one HTML page, which needs no script and no other file.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::cells::{self, megabytes};
use super::{MemorySample, Part, Profile};
use crate::Stage;
use crate::latency::milliseconds;

pub(crate) fn page(title: &str, profile: &Profile) -> String {
    let warm = profile.latency_ms;
    let headlines = [
        (
            "Frames a second",
            Some(format!("{:.1}", profile.frames_per_second)),
        ),
        (
            "Real time",
            profile
                .times_real_time
                .map(|factor| format!("{factor:.2}×")),
        ),
        ("Median latency", Some(format!("{:.1} ms", warm.p50))),
        ("Loading", Some(format!("{:.0} ms", profile.load_ms))),
        (
            "Peak memory, without ffmpeg",
            profile
                .peak_memory_bytes
                .map(|bytes| megabytes(Some(bytes))),
        ),
        (
            "Of the core's peak in floats",
            profile
                .arithmetic
                .as_ref()
                .and_then(|one| one.share_of_peak)
                .map(|share| format!("{:.0}%", share * 100.0)),
        ),
    ];
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            link rel="icon" href="data:,";
            title { (title) }
            style { (PreEscaped(include_str!("page.css"))) }
            h1 { (title) }
            dl {
                @for (name, value) in headlines {
                    @if let Some(value) = value { div { dt { (name) } dd { (value) } } }
                }
            }
            p { "The bottleneck is " (profile.bottleneck) "." }
            @match &profile.arithmetic {
                Some(arithmetic) => p { "A whole run reaches " (arithmetic.sentence()) "." },
                None => p.quiet { "The share of the core's peak is known only for DINOv2 on the CPU." },
            }
            (latency(profile))
            (time(profile))
            (memory(&profile.memory))
        }
    };
    page.into_string()
}

fn latency(profile: &Profile) -> Markup {
    let warm = profile.latency_ms;
    let bins = profile.histogram_ms.iter().map(|bin| {
        (
            vec![
                format!("{:.1} to {:.1} ms", bin.from, bin.to),
                bin.count.to_string(),
            ],
            bin.count as f64,
        )
    });
    let runs = profile
        .spans
        .iter()
        .filter(|span| span.stage == Stage::Inference);
    let runs = runs
        .zip(1..)
        .map(|(span, number)| [f64::from(number), milliseconds(span.duration)]);
    html! {
        h2 { "Latency" }
        p {
            (format!(
                "Over {} warm runs, p50 is {:.1} ms, p95 {:.1}, p99 {:.1} and the maximum {:.1}. The first run after loading took {:.1} ms.",
                profile.warm_runs, warm.p50, warm.p95, warm.p99, warm.max, profile.cold_ms
            ))
        }
        (bars(&["Latency", "Runs"], bins))
        (lines(&[("Inference in each run", runs.collect())], ["runs", "ms"]))
    }
}

fn time(profile: &Profile) -> Markup {
    let inference = &profile.inference;
    let stages = profile.stages.iter().map(|time| {
        (
            vec![time.name.to_owned(), format!("{:.2}", time.ms_per_frame)],
            time.ms_per_frame,
        )
    });
    let parts = |heading, parts: &[Part]| {
        let rows = parts.iter().map(|part| (cells::of_time(part), part.ms));
        bars(&[heading, "ms a run", "Share"], rows)
    };
    let layers = inference
        .layers
        .iter()
        .map(|part| (cells::of_layer(part), part.ms));
    html! {
        h2 { "Time by stage" }
        p.quiet { "Decoding, resizing and normalising run beside the other stages. With several lanes, runs overlap too." }
        (bars(&["Stage", "ms a frame"], stages))
        h2 { "Time by kind of work" }
        p.quiet { "This table and the next two are of a few traced runs, in one lane and with no decoding beside them." }
        (parts("Kind", &inference.kinds))
        h2 { "Time by operator" }
        (parts("Operator", &inference.operators))
        h2 { "Time and memory by layer" }
        (bars(&cells::LAYER_HEADINGS, layers))
    }
}

fn memory(samples: &[MemorySample]) -> Markup {
    let line = |bytes: fn(&MemorySample) -> u64| {
        samples
            .iter()
            .map(|one| [one.ms / 1e3, bytes(one) as f64 / 1e6])
            .collect()
    };
    let mut all = vec![("The encoder and its worker", line(|one| one.encoder_bytes))];
    if samples.iter().any(|one| one.ffmpeg_bytes > 0) {
        all.push(("ffmpeg", line(|one| one.ffmpeg_bytes)));
    }
    html! {
        h2 { "Memory over time" }
        @if samples.is_empty() {
            p { "Only Linux tells this." }
        } @else {
            p.quiet { "This is resident memory, from the start of loading." }
            (lines(&all, ["s", "MB"]))
        }
    }
}

/// A table whose rows end in a bar. Each row has its cells, and the amount for its bar.
fn bars(headings: &[&str], rows: impl Iterator<Item = (Vec<String>, f64)>) -> Markup {
    let rows: Vec<_> = rows.collect();
    let most = rows
        .iter()
        .map(|row| row.1)
        .fold(f64::MIN_POSITIVE, f64::max);
    html! {
        div.wide { table {
            thead { tr { @for heading in headings { th { (heading) } } td {} } }
            @for (cells, amount) in &rows {
                tr {
                    th { (cells[0]) }
                    @for cell in &cells[1..] { td { (cell) } }
                    td { i style=(format!("width:{:.1}%", 100.0 * amount / most)) {} }
                }
            }
        } }
    }
}

/// Named lines on axes that start at zero, with the unit of each axis.
fn lines(all: &[(&str, Vec<[f64; 2]>)], [x_unit, y_unit]: [&str; 2]) -> Markup {
    let [width, highest] = [0, 1].map(|axis| {
        let points = all.iter().flat_map(|(_, points)| points);
        points
            .map(|point| point[axis])
            .fold(f64::MIN_POSITIVE, f64::max)
    });
    let place = |[x, y]: &[f64; 2]| {
        format!(
            "{:.1},{:.1} ",
            1000.0 * x / width,
            100.0 - 98.0 * y / highest
        )
    };
    let rounded = |value: f64| (value * 10.0).round() / 10.0;
    html! {
        p.axis {
            span { (rounded(highest)) " " (y_unit) }
            @for (index, (name, _)) in all.iter().enumerate() { span class={ "line" (index) } { "━ " (name) } }
        }
        svg viewBox="0 0 1000 100" preserveAspectRatio="none" role="img" aria-label=(all[0].0) {
            @for (index, (_, points)) in all.iter().enumerate() {
                polyline class={ "line" (index) } points=(points.iter().map(place).collect::<String>()) {}
            }
        }
        p.axis { span { "0" } span { (rounded(width)) " " (x_unit) } }
    }
}
