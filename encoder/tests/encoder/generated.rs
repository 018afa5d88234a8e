//! Small models and videos whose embeddings tell which pixels went in.

use std::path::PathBuf;

use rten_onnx::onnx::{
    AttributeProto, AttributeType, DataType, Dimension, GraphProto, ModelProto, NodeProto,
    OperatorSetIdProto, TensorProto, TensorShapeProto, TypeProto, TypeProtoTensor, ValueInfoProto,
};

use crate::run::Folder;

/// Settings under which a model sees levels from 0 to 255.
pub(crate) const LEVELS: &str = "mean = [0, 0, 0]\nstd = [0.003921569, 0.003921569, 0.003921569]\n";

/// An operator, and its attributes. It reads the node before it, and any stored tensors.
pub(crate) struct Step(
    pub &'static str,
    pub &'static [(&'static str, &'static [i64])],
);

/// A chain of nodes. An axis of length 0 is open.
pub(crate) struct Graph {
    pub element: DataType,
    pub input: (&'static str, Vec<i64>),
    pub steps: Vec<Step>,
    pub kernel: Option<(Vec<i64>, Vec<f32>)>,
    pub output: (&'static str, Vec<i64>),
}

impl Graph {
    /// The mean of each channel, and then these operators.
    pub(crate) fn mean(then: &[&'static str]) -> Self {
        let steps = ["GlobalAveragePool", "Flatten"]
            .iter()
            .chain(then)
            .map(|operator| Step(operator, &[]))
            .collect();
        Self {
            element: DataType::FLOAT,
            input: ("pixels", vec![0, 3, 16, 16]),
            steps,
            kernel: None,
            output: ("mean", vec![0, 3]),
        }
    }

    /// H3's signature. Latent frame `t` holds frame `4t`, and channel `c` its colour `c
    /// % 3` at each cell's corner.
    pub(crate) fn h3() -> Self {
        let kernel = (0..48 * 3)
            .map(|at| f32::from(at / 3 % 3 == at % 3))
            .collect();
        Self {
            element: DataType::FLOAT,
            input: ("pixel_tile", vec![0, 3, 17, 256, 256]),
            steps: vec![Step(
                "Conv",
                &[("kernel_shape", &[1, 1, 1]), ("strides", &[4, 16, 16])],
            )],
            kernel: Some((vec![48, 3, 1, 1, 1], kernel)),
            output: ("moments_tile", vec![0, 48, 5, 16, 16]),
        }
    }

    /// Writes `model.onnx` and its settings.
    pub(crate) fn save(self, folder: &Folder, settings: &str) -> PathBuf {
        let value = |(name, shape): &(&str, Vec<i64>)| {
            let axis = |&length: &i64| Dimension {
                dim_value: (length > 0).then_some(length),
                dim_param: (length == 0).then(|| "open".into()),
            };
            let shape = Some(TensorShapeProto {
                dim: shape.iter().map(axis).collect(),
            });
            let tensor_type = Some(TypeProtoTensor {
                elem_type: Some(self.element),
                shape,
            });
            ValueInfoProto {
                name: Some(name.to_string()),
                r#type: Some(TypeProto {
                    tensor_type,
                    sequence: None,
                }),
            }
        };
        let mut graph = GraphProto {
            input: vec![value(&self.input)],
            output: vec![value(&self.output)],
            ..Default::default()
        };
        graph
            .initializer
            .extend(self.kernel.map(|(dims, float_data)| TensorProto {
                name: Some("kernel".into()),
                dims,
                data_type: Some(DataType::FLOAT),
                float_data,
                ..Default::default()
            }));
        let mut last = self.input.0.to_owned();
        for (index, Step(operator, attributes)) in self.steps.iter().enumerate() {
            let attribute = |(name, ints): &(&str, &[i64])| AttributeProto {
                name: Some(name.to_string()),
                ints: ints.to_vec(),
                r#type: Some(AttributeType::INTS),
                ..Default::default()
            };
            let output = if index + 1 == self.steps.len() {
                self.output.0.into()
            } else {
                format!("value{index}")
            };
            let input = [std::mem::replace(&mut last, output.clone())].into_iter();
            graph.node.push(NodeProto {
                name: Some(format!("block{index}/{operator}")),
                op_type: Some(operator.to_string()),
                input: input
                    .chain((*operator == "Conv").then(|| "kernel".into()))
                    .collect(),
                output: vec![output],
                attribute: attributes.iter().map(attribute).collect(),
                domain: None,
            });
        }
        let opset_import = vec![OperatorSetIdProto {
            domain: Some(String::new()),
            version: Some(18),
        }];
        let model = ModelProto {
            ir_version: Some(9),
            graph: Some(graph),
            opset_import,
            ..Default::default()
        };
        folder.write("model.toml", settings);
        folder.write("model.onnx", model.write_buf().unwrap())
    }
}

/// A grey Y4M video. `level` takes the frame's number, and the pixel's column and row.
pub(crate) fn video(
    [width, height]: [usize; 2],
    rate: &str,
    frames: usize,
    level: fn(usize, usize, usize) -> usize,
) -> Vec<u8> {
    let mut bytes =
        format!("YUV4MPEG2 W{width} H{height} F{rate} Cmono XCOLORRANGE=FULL\n").into_bytes();
    for frame in 0..frames {
        bytes.extend(b"FRAME\n");
        bytes.extend((0..width * height).map(|at| level(frame, at % width, at / width) as u8));
    }
    bytes
}

/// A video in which each frame's level is its number.
pub(crate) fn counting(rate: &str, frames: usize) -> Vec<u8> {
    video([32, 16], rate, frames, |frame, _, _| frame)
}

/// The first value of each row.
pub(crate) fn levels(rows: &[Vec<f32>]) -> Vec<usize> {
    rows.iter().map(|row| row[0].round() as usize).collect()
}
