//! Assembles an ONNX graph node by node.

use anyhow::Result;
use prost::Message;

use super::checkpoint::Checkpoint;
use crate::model::proto::{
    self, Attribute, Entry, Graph, Model, Node, OperatorSet, Tensor, ValueInfo,
};

/// Each method adds to the graph, and returns the name of the value that it made.
pub(super) struct Builder<'a> {
    pub checkpoint: &'a Checkpoint,
    graph: Graph,
}

impl<'a> Builder<'a> {
    pub(super) fn new(name: &str, checkpoint: &'a Checkpoint) -> Self {
        Self {
            checkpoint,
            graph: Graph {
                name: name.into(),
                ..Graph::default()
            },
        }
    }

    pub(super) fn input(&mut self, name: &str, shape: &[i64]) -> String {
        self.graph.input.push(ValueInfo::floats(name, shape));
        name.into()
    }

    /// A tensor that stays in the weights file.
    pub(super) fn weight(&mut self, name: &str) -> Result<String> {
        let (dims, bytes) = self.checkpoint.locate(name)?;
        let place = [
            ("location", self.checkpoint.file_name.clone()),
            ("offset", bytes.start.to_string()),
            ("length", bytes.len().to_string()),
        ];
        let external_data = place
            .map(|(key, value)| Entry {
                key: key.into(),
                value,
            })
            .into();
        let tensor = Tensor {
            dims,
            data_type: proto::FLOAT,
            external_data,
            data_location: 1,
            ..Tensor::default()
        };
        Ok(self.constant(name, tensor))
    }

    pub(super) fn floats(&mut self, name: &str, shape: &[i64], values: &[f32]) -> String {
        let raw_data = values
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect();
        self.constant(
            name,
            Tensor {
                dims: shape.into(),
                data_type: proto::FLOAT,
                raw_data,
                ..Tensor::default()
            },
        )
    }

    pub(super) fn ints(&mut self, name: &str, values: &[i64]) -> String {
        let raw_data = values
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect();
        let dims = vec![values.len() as i64];
        self.constant(
            name,
            Tensor {
                dims,
                data_type: proto::INT64,
                raw_data,
                ..Tensor::default()
            },
        )
    }

    pub(super) fn bytes(&mut self, name: &str, shape: &[i64], signed: Vec<u8>) -> String {
        self.constant(
            name,
            Tensor {
                dims: shape.into(),
                data_type: proto::INT8,
                raw_data: signed.into(),
                ..Tensor::default()
            },
        )
    }

    fn constant(&mut self, name: &str, tensor: Tensor) -> String {
        self.graph.initializer.push(Tensor {
            name: name.into(),
            ..tensor
        });
        name.into()
    }

    pub(super) fn node(&mut self, name: &str, operator: &str, inputs: &[&str]) -> String {
        self.node_with(name, operator, inputs, [])
    }

    pub(super) fn node_with(
        &mut self,
        name: &str,
        operator: &str,
        inputs: &[&str],
        attributes: impl Into<Vec<Attribute>>,
    ) -> String {
        let [output] = self.node_with_outputs(name, operator, inputs, attributes);
        output
    }

    pub(super) fn node_with_outputs<const N: usize>(
        &mut self,
        name: &str,
        operator: &str,
        inputs: &[&str],
        attributes: impl Into<Vec<Attribute>>,
    ) -> [String; N] {
        let outputs = std::array::from_fn(|index| format!("{name}:{index}"));
        self.graph.node.push(Node {
            name: name.into(),
            op_type: operator.into(),
            input: inputs.iter().map(|&input| input.into()).collect(),
            output: outputs.to_vec(),
            attribute: attributes.into(),
        });
        outputs
    }

    pub(super) fn norm(&mut self, name: &str, inputs: &[&str]) -> String {
        let attributes = [
            Attribute::int("axis", -1),
            Attribute::float("epsilon", 1e-6),
        ];
        self.node_with(name, "LayerNormalization", inputs, attributes)
    }

    pub(super) fn reshape(&mut self, name: &str, input: &str, shape: &[i64]) -> String {
        let shape = self.ints(&format!("{name}.shape"), shape);
        self.node(name, "Reshape", &[input, &shape])
    }

    pub(super) fn transpose(&mut self, name: &str, input: &str, order: &[i64]) -> String {
        self.node_with(
            name,
            "Transpose",
            &[input],
            [Attribute::ints("perm", order)],
        )
    }

    /// Serialises the model, with `value` as its one output.
    pub(super) fn finish(mut self, value: &str, shape: &[i64]) -> Vec<u8> {
        self.graph.output.push(ValueInfo::floats(value, shape));
        // Opset 20 is the first with Gelu, and belongs to IR version 9.
        let opset_import = vec![OperatorSet {
            domain: Some(String::new()),
            version: 20,
        }];
        Model {
            ir_version: 9,
            graph: Some(self.graph),
            opset_import,
        }
        .encode_to_vec()
    }
}
