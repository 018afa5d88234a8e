//! A profile as Chrome's trace events, which Perfetto opens.

use std::collections::BTreeMap;
use std::time::Instant;

use serde_json::{Value, json};

use super::{Breakdown, labels};
use crate::{Span, Stage};

const TRACKS: [&str; 5] = ["decoding", "encoding", "layers", "kinds", "nodes"];

/// The pipeline's stages, and after them the traced runs.
pub(crate) fn trace(spans: &[Span], breakdown: &Breakdown, lanes: usize) -> Value {
    let mut events = Vec::new();
    // Perfetto drops a slice that overlaps its neighbour, as rounding can make one do.
    let mut ends = BTreeMap::new();
    let mut slice = |track: usize, name: &str, from: f64, to: f64, args: Value| {
        let end = ends.entry(track).or_insert(0);
        let from = (*end).max(from as u64);
        *end = from.max(to as u64);
        events.push(json!({"ph": "X", "name": name, "pid": 1, "tid": track + 1, "ts": from, "dur": *end - from, "args": args}));
    };
    // A run goes on the track of the lane that has been free for longest.
    let mut free_since = vec![0; lanes];

    let origin = spans
        .iter()
        .map(|span| span.start)
        .min()
        .unwrap_or_else(Instant::now);
    let mut clock = 0.0;
    for span in spans {
        let [from, to] = [span.start, span.start + span.duration]
            .map(|time| (time - origin).as_secs_f64() * 1e6);
        let track = if span.stage == Stage::Inference {
            let lane = (0..lanes).min_by_key(|&lane| free_since[lane]).unwrap_or(0);
            free_since[lane] = to as u64;
            TRACKS.len() + lane
        } else {
            usize::from(!span.stage.is_feeding())
        };
        slice(track, span.stage.name(), from, to, json!({}));
        clock = to.max(clock);
    }
    for nodes in &breakdown.runs {
        let from = |index: usize| clock + nodes[index].start_us;
        let to = |index: usize| from(index) + nodes[index].duration_us;
        let labels: Vec<_> = labels::labels(nodes).into_iter().enumerate().collect();
        for layer in labels.chunk_by(|a, b| a.1.layer == b.1.layer) {
            slice(
                2,
                &layer[0].1.layer,
                from(layer[0].0),
                to(layer[layer.len() - 1].0),
                json!({}),
            );
            for kind in layer.chunk_by(|a, b| a.1.kind == b.1.kind) {
                slice(
                    3,
                    kind[0].1.kind,
                    from(kind[0].0),
                    to(kind[kind.len() - 1].0),
                    json!({}),
                );
            }
        }
        for (index, node) in nodes.iter().enumerate() {
            let args = json!({"operator": node.operator, "output bytes": node.output_bytes, "on the CPU": node.is_on_cpu});
            slice(4, &node.name, from(index), to(index), args);
        }
        clock = (0..nodes.len()).map(to).fold(clock, f64::max);
    }
    for &track in ends.keys() {
        let name = TRACKS.get(track).map_or_else(
            || format!("lane {}", track + 1 - TRACKS.len()),
            |name| name.to_string(),
        );
        events.push(json!({"ph": "M", "name": "thread_name", "pid": 1, "tid": track + 1, "args": {"name": name}}));
    }
    json!({"traceEvents": events, "displayTimeUnit": "ms"})
}
