//! The fallback path: rten, which is pure Rust and needs no native library.

use std::sync::Arc;

use anyhow::{Context, Result};
use rten::{Model, NodeId, RunOptions, ThreadPool, ValueView};
use rten_tensor::Layout;

use super::{Engine, NodeRun, Setup};
use crate::Tensor;

pub(crate) struct Rten {
    model: Arc<Model>,
    output: NodeId,
    options: RunOptions,
}

impl Rten {
    /// The lanes share one copy of the weights.
    pub(crate) fn load(setup: &Setup) -> Result<Vec<Self>> {
        let model = Arc::new(Model::load_file(&setup.graph)?);
        let output = model.node_id(&setup.output)?;
        let lane = |_| {
            let pool = Arc::new(ThreadPool::with_num_threads(setup.threads));
            let options = RunOptions::default()
                .with_thread_pool(Some(pool))
                .with_verbose(setup.is_traced);
            Self {
                model: model.clone(),
                output,
                options,
            }
        };
        Ok((0..setup.lanes).map(lane).collect())
    }
}

impl Engine for Rten {
    fn run(&mut self, input: &Tensor) -> Result<Tensor> {
        let id = *self
            .model
            .input_ids()
            .first()
            .context("the model has no input")?;
        let input = ValueView::from_shape(&*input.shape, &input.values)?;
        let [output] = self.model.run_n(
            vec![(id, input.into())],
            [self.output],
            Some(self.options.clone()),
        )?;
        let output = output
            .into_tensor::<f32>()
            .context("the output holds no floats")?;
        Ok(Tensor::new(output.shape().into(), output.into_data()))
    }

    fn end_trace(&mut self) -> Result<Option<Vec<Vec<NodeRun>>>> {
        Ok(None)
    }
}

/// rten tells of its nodes only by printing them, and without start times:
///
/// ```text
/// #0 Conv (embed/patches)
///   output 0: embed/patches:0 ([1, 384, 16, 16])
///   time: 1.250ms
/// ```
pub(crate) fn read_trace(printed: &[String]) -> Vec<Vec<NodeRun>> {
    let mut runs = Vec::<Vec<NodeRun>>::new();
    for line in printed {
        read_line(line.trim_end(), &mut runs);
    }
    runs
}

fn read_line(line: &str, runs: &mut Vec<Vec<NodeRun>>) -> Option<()> {
    if let Some(head) = line.strip_prefix('#') {
        let (step, rest) = head.split_once(' ')?;
        let (operator, name) = rest.strip_suffix(')')?.split_once(" (")?;
        if step == "0" {
            runs.push(Vec::new());
        }
        let nodes = runs.last_mut()?;
        let start_us = nodes
            .last()
            .map_or(0.0, |node| node.start_us + node.duration_us);
        let (name, operator) = (name.into(), operator.into());
        nodes.push(NodeRun {
            name,
            operator,
            start_us,
            is_on_cpu: true,
            ..NodeRun::default()
        });
        return Some(());
    }
    let node = runs.last_mut()?.last_mut()?;
    if let Some(time) = line.strip_prefix("  time: ") {
        node.duration_us = time.strip_suffix("ms")?.parse::<f64>().ok()? * 1e3;
    } else {
        let shape = line
            .strip_prefix("  output ")?
            .strip_suffix("])")?
            .rsplit_once("([")?
            .1;
        let count: u64 = shape
            .split(", ")
            .filter_map(|length| length.parse::<u64>().ok())
            .product();
        // The type isn't printed. rten holds everything but quantised values in four
        // bytes.
        node.output_bytes += count
            * if node.operator.ends_with("QuantizeLinear") {
                1
            } else {
                4
            };
    }
    Some(())
}
