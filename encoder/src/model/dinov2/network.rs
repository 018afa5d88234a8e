//! The DINOv2-small network, as an ONNX graph from pixels to the class token.
//!
//! A node's name says where its time belongs: `embed/…`, `head/…`, or `layerN/KIND/…`,
//! where KIND is `attention.projection`, `attention.core` or `mlp`.

use anyhow::Result;

use super::builder::Builder;
use super::checkpoint::Checkpoint;
use super::int8::Rounded;
use super::linear::{Linear, Role};
use super::{Dialect, HEAD_WIDTH, LAYERS, PATCH, WIDTH, positions, rotation};
use crate::Precision;
use crate::model::proto::Attribute;

const HIDDEN: i64 = WIDTH as i64;

pub(super) fn graph(
    checkpoint: &Checkpoint,
    side: usize,
    precision: Precision,
    dialect: Dialect,
) -> Result<Vec<u8>> {
    let mut network = Network {
        b: Builder::new("dinov2-small", checkpoint),
        is_int8: precision == Precision::Int8,
        dialect,
    };
    let mut tokens = network.embed(side)?;
    for layer in 0..LAYERS {
        tokens = network.attention(layer, &tokens)?;
        tokens = network.mlp(layer, &tokens)?;
    }
    let embedding = network.head(tokens)?;
    Ok(network.b.finish(&embedding, &[1, HIDDEN]))
}

struct Network<'a> {
    b: Builder<'a>,
    /// The tokens are then rotated, and the graph holds its weights itself.
    is_int8: bool,
    dialect: Dialect,
}

/// What a matrix product reads.
enum Operand {
    Floats(String),
    Bytes(Rounded),
}

impl Network<'_> {
    fn embed(&mut self, side: usize) -> Result<String> {
        let pixels = self
            .b
            .input("pixel_values", &[1, 3, side as i64, side as i64]);
        let kernel = self.by_channel("embeddings.patch_embeddings.projection.weight")?;
        let bias = self.by_channel("embeddings.patch_embeddings.projection.bias")?;
        let class = self.by_channel("embeddings.cls_token")?;
        let b = &mut self.b;
        let window =
            ["kernel_shape", "strides"].map(|name| Attribute::ints(name, &[PATCH as i64; 2]));
        let patches = b.node_with("embed/patches", "Conv", &[&pixels, &kernel, &bias], window);
        let patches = b.reshape("embed/flatten", &patches, &[1, HIDDEN, -1]);
        let patches = b.transpose("embed/tokens", &patches, &[0, 2, 1]);
        let tokens = b.node_with(
            "embed/class",
            "Concat",
            &[&class, &patches],
            [Attribute::int("axis", 1)],
        );

        let grid = side / PATCH;
        let mut positions = positions::resample(
            &b.checkpoint.floats("embeddings.position_embeddings")?,
            grid,
        );
        if self.is_int8 {
            positions.chunks_mut(WIDTH).for_each(rotation::of_token);
        }
        let positions = b.floats(
            "positions",
            &[1, (1 + grid * grid) as i64, HIDDEN],
            &positions,
        );
        Ok(b.node("embed/positions", "Add", &[&tokens, &positions]))
    }

    /// A tensor with a row for each channel of the tokens.
    fn by_channel(&mut self, name: &str) -> Result<String> {
        if !self.is_int8 {
            return self.b.weight(name);
        }
        let (shape, mut values) = (
            self.b.checkpoint.locate(name)?.0,
            self.b.checkpoint.floats(name)?,
        );
        rotation::of_columns(&mut values, rotation::of_token);
        Ok(self.b.floats(name, &shape, &values))
    }

    fn attention(&mut self, layer: usize, tokens: &str) -> Result<String> {
        let [query, key, value, output] =
            [Role::Query, Role::Key, Role::Value, Role::Output].map(|role| Linear { layer, role });
        let projection = format!("layer{layer}/attention.projection");
        let normed = self.norm(&projection, key, tokens)?;
        let all = self.operand(key, &normed);
        // Only the class token leaves the last layer. The others serve it as keys and values.
        let (query, kept) = if layer + 1 == LAYERS {
            let asking = self.class_token(&format!("{projection}/query.class"), &normed);
            let kept = self.class_token(&format!("{projection}/residual.class"), tokens);
            (self.linear(query, &Operand::Floats(asking))?, kept)
        } else {
            (self.linear(query, &all)?, tokens.to_owned())
        };
        let (key, value) = (self.linear(key, &all)?, self.linear(value, &all)?);
        let mixed = self.attend(layer, [&query, &key, &value]);
        self.update(output, &kept, &mixed)
    }

    fn attend(&mut self, layer: usize, [query, key, value]: [&str; 3]) -> String {
        let (b, name) = (&mut self.b, |part: &str| {
            format!("layer{layer}/attention.core/{part}")
        });
        let mut heads = |role: &str, all: &str, order: &[i64]| {
            let shape = [1, -1, (WIDTH / HEAD_WIDTH) as i64, HEAD_WIDTH as i64];
            let split = b.reshape(&name(&format!("{role}.split")), all, &shape);
            b.transpose(&name(&format!("{role}.heads")), &split, order)
        };
        let query = heads("query", query, &[0, 2, 1, 3]);
        let key = heads("key", key, &[0, 2, 3, 1]);
        let value = heads("value", value, &[0, 2, 1, 3]);

        let scores = b.node(&name("scores"), "MatMul", &[&query, &key]);
        let factor = b.floats(&name("factor"), &[], &[(HEAD_WIDTH as f32).sqrt().recip()]);
        let scores = b.node(&name("scale"), "Mul", &[&scores, &factor]);
        let shares = b.node_with(
            &name("softmax"),
            "Softmax",
            &[&scores],
            [Attribute::int("axis", -1)],
        );
        let mixed = b.node(&name("mix"), "MatMul", &[&shares, &value]);
        let mixed = b.transpose(&name("tokens"), &mixed, &[0, 2, 1, 3]);
        b.reshape(&name("join"), &mixed, &[1, -1, HIDDEN])
    }

    fn mlp(&mut self, layer: usize, tokens: &str) -> Result<String> {
        let [up, down] = [Role::Up, Role::Down].map(|role| Linear { layer, role });
        let normed = self.norm(&format!("layer{layer}/mlp"), up, tokens)?;
        let normed = self.operand(up, &normed);
        let wide = self.linear(up, &normed)?;
        let wide = self
            .b
            .node(&format!("layer{layer}/mlp/gelu"), "Gelu", &[&wide]);
        self.update(down, tokens, &wide)
    }

    fn head(&mut self, mut class: String) -> Result<String> {
        if self.is_int8 {
            // The rotation's own matrix undoes it, from the right.
            let mut matrix = vec![0.0; WIDTH * WIDTH];
            matrix
                .iter_mut()
                .step_by(WIDTH + 1)
                .for_each(|cell| *cell = 1.0);
            rotation::of_columns(&mut matrix, rotation::of_token);
            let matrix = self.b.floats("head/rotation", &[HIDDEN; 2], &matrix);
            class = self.b.node("head/back", "MatMul", &[&class, &matrix]);
        }
        let class = self.stored_norm("head/norm", "layernorm", &class)?;
        Ok(self.b.reshape("head/embedding", &class, &[1, HIDDEN]))
    }

    fn class_token(&mut self, name: &str, tokens: &str) -> String {
        let first = self.b.ints(&format!("{name}.index"), &[0]);
        self.b.node_with(
            name,
            "Gather",
            &[tokens, &first],
            [Attribute::int("axis", 1)],
        )
    }

    fn norm(&mut self, block: &str, reader: Linear, tokens: &str) -> Result<String> {
        let name = format!("{block}/norm");
        if !self.is_int8 {
            return self.stored_norm(&name, &reader.norm(), tokens);
        }
        let ones = self
            .b
            .floats(&format!("{name}.gain"), &[HIDDEN], &[1.0; WIDTH]);
        Ok(self.b.norm(&name, &[tokens, &ones]))
    }

    fn stored_norm(&mut self, name: &str, weights: &str, tokens: &str) -> Result<String> {
        let scale = self.b.weight(&format!("{weights}.weight"))?;
        let bias = self.b.weight(&format!("{weights}.bias"))?;
        Ok(self.b.norm(name, &[tokens, &scale, &bias]))
    }

    fn operand(&mut self, reader: Linear, value: &str) -> Operand {
        // The first layer's updates swamp a plain picture's faint tokens with their error. The
        // last layer's are one token's work, so rounding them would gain nothing.
        let is_outer = reader.layer == 0 || reader.layer + 1 == LAYERS;
        if !self.is_int8 || is_outer && reader.is_update() {
            Operand::Floats(value.to_owned())
        } else if reader.role == Role::Down {
            Operand::Bytes(Rounded::by_token(&mut self.b, &reader.name(), value))
        } else {
            Operand::Bytes(Rounded::of(&mut self.b, &reader.name(), value))
        }
    }

    /// PyTorch stores a matrix as outputs by inputs.
    fn linear(&mut self, linear: Linear, input: &Operand) -> Result<String> {
        let (b, name, stored) = (&mut self.b, linear.name(), linear.stored());
        let [matrix, bias] = ["weight", "bias"].map(|part| format!("{stored}.{part}"));
        let shape = b.checkpoint.locate(&matrix)?.0;
        let (input, matrix, bias) = match input {
            Operand::Bytes(rounded) => {
                let (weights, biases) = linear.rotated(b.checkpoint)?;
                return Ok(rounded.linear(b, &name, &weights, &biases));
            }
            Operand::Floats(input) if self.is_int8 => {
                let (weights, biases) = linear.rotated(b.checkpoint)?;
                (
                    input,
                    b.floats(&matrix, &shape, &weights),
                    b.floats(&bias, &shape[..1], &biases),
                )
            }
            Operand::Floats(input) => (input, b.weight(&matrix)?, b.weight(&bias)?),
        };
        if self.dialect == Dialect::Gemm {
            let rows = b.reshape(&format!("{name}.rows"), input, &[-1, shape[1]]);
            let product = b.node_with(
                &name,
                "Gemm",
                &[&rows, &matrix, &bias],
                [Attribute::int("transB", 1)],
            );
            return Ok(b.reshape(&format!("{name}.tokens"), &product, &[1, -1, shape[0]]));
        }
        let matrix = b.transpose(&format!("{name}.matrix"), &matrix, &[1, 0]);
        let product = b.node(&name, "MatMul", &[input, &matrix]);
        Ok(b.node(&format!("{name}.bias"), "Add", &[&product, &bias]))
    }

    /// The product that ends a half of a layer, added to the tokens.
    fn update(&mut self, linear: Linear, tokens: &str, input: &str) -> Result<String> {
        let input = self.operand(linear, input);
        let (mut update, name) = (self.linear(linear, &input)?, linear.name());
        if !self.is_int8 {
            let gains = self.b.weight(&linear.gains())?;
            update = self
                .b
                .node(&format!("{name}.gain"), "Mul", &[&update, &gains]);
        }
        Ok(self
            .b
            .node(&format!("{name}.residual"), "Add", &[tokens, &update]))
    }
}
