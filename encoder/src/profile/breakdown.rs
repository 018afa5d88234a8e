//! Adds up an engine's nodes by layer, by kind of work and by operator.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::labels::{self, Label};
use crate::engine::NodeRun;
use crate::{Encoder, Tensor};

/// A group of nodes, in one run of the model.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Part {
    pub name: String,
    pub ms: f64,
    /// Of the time in all nodes.
    pub share: f64,
    /// The tensors that its nodes write, added up.
    pub output_bytes: u64,
    pub largest_output_bytes: u64,
    /// The most that the engine's allocator had lent out. rten doesn't tell.
    pub peak_bytes: Option<u64>,
    /// For a layer, the stored tensors that it reads.
    pub weight_bytes: Option<u64>,
}

/// Where one warm run's time and memory go. A node's time is its median over the traced
/// runs.
#[derive(Clone, Debug, Serialize)]
pub struct Breakdown {
    pub ms: f64,
    /// In the order of running.
    pub layers: Vec<Part>,
    /// The slowest first, as are the operators.
    pub kinds: Vec<Part>,
    pub operators: Vec<Part>,
    #[serde(skip)]
    pub(crate) runs: Vec<Vec<NodeRun>>,
}

impl Breakdown {
    /// Traces warm runs in a worker of their own, because tracing slows an engine.
    pub fn measure(encoder: &mut Encoder, input: &Tensor, runs: usize) -> Result<Self> {
        ensure!(runs > 0, "a breakdown needs a run");
        let mut breakdown = Self::of(encoder.trace(input, runs)?);
        for (node, bytes) in encoder.model().weights()? {
            let name = labels::layer(&node).unwrap_or("unnamed".into());
            if let Some(layer) = breakdown.layers.iter_mut().find(|layer| layer.name == name) {
                *layer.weight_bytes.get_or_insert(0) += bytes;
            }
        }
        Ok(breakdown)
    }

    fn of(runs: Vec<Vec<NodeRun>>) -> Self {
        let typical = |(index, node): (usize, &NodeRun)| {
            let mut times: Vec<_> = runs
                .iter()
                .filter_map(|run| Some(run.get(index)?.duration_us))
                .collect();
            times.sort_by(f64::total_cmp);
            NodeRun {
                duration_us: times[times.len() / 2],
                ..node.clone()
            }
        };
        let nodes: Vec<_> = runs[0].iter().enumerate().map(typical).collect();
        let ms = nodes.iter().map(|node| node.duration_us).sum::<f64>() / 1e3;
        let labels = labels::labels(&nodes);
        let group = |name: fn(&NodeRun, &Label) -> String| {
            let mut parts = Vec::<Part>::new();
            for (node, label) in nodes.iter().zip(&labels) {
                let name = name(node, label);
                let index = parts
                    .iter()
                    .rposition(|part| part.name == name)
                    .unwrap_or_else(|| {
                        parts.push(Part {
                            name,
                            ..Part::default()
                        });
                        parts.len() - 1
                    });
                let part = &mut parts[index];
                part.ms += node.duration_us / 1e3;
                part.share = part.ms / ms;
                part.output_bytes += node.output_bytes;
                part.largest_output_bytes = part.largest_output_bytes.max(node.output_bytes);
                part.peak_bytes = part.peak_bytes.max(node.in_use_bytes);
            }
            parts
        };
        let slowest_first = |mut parts: Vec<Part>| {
            parts.sort_by(|a, b| b.ms.total_cmp(&a.ms));
            parts
        };
        let layers = group(|_, label| label.layer.clone());
        let kinds = slowest_first(group(|_, label| label.kind.into()));
        let operators = slowest_first(group(|node, _| node.operator.clone()));
        Self {
            ms,
            layers,
            kinds,
            operators,
            runs,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_disturbed_run_moves_nothing() {
        let run = |times: [f64; 3]| {
            let names = [
                "layer0/attention.core/mix",
                "layer0/mlp/up",
                "layer1/mlp/up",
            ];
            let node = |(name, duration_us): (&str, f64)| NodeRun {
                name: name.into(),
                duration_us,
                output_bytes: 8,
                ..NodeRun::default()
            };
            names.into_iter().zip(times).map(node).collect()
        };
        let found = Breakdown::of(vec![
            run([9e4, 1e3, 2e3]),
            run([1e3, 1e3, 2e3]),
            run([1e3, 1e3, 2e3]),
        ]);
        let rows = |parts: &[Part]| {
            parts
                .iter()
                .map(|part| (part.name.clone(), part.share, part.output_bytes))
                .collect::<Vec<_>>()
        };
        assert_eq!(
            rows(&found.kinds),
            [("MLP".into(), 0.75, 16), ("attention core".into(), 0.25, 8)]
        );
        assert_eq!(
            rows(&found.layers),
            [("layer0".into(), 0.5, 16), ("layer1".into(), 0.5, 8)]
        );
    }
}
