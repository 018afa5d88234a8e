//! The six matrix products of a layer, and their weights for a rotated stream of tokens.

use anyhow::Result;

use super::checkpoint::Checkpoint;
use super::rotation;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Query,
    Key,
    Value,
    Output,
    Up,
    Down,
}

#[derive(Clone, Copy)]
pub(super) struct Linear {
    pub layer: usize,
    pub role: Role,
}

impl Linear {
    /// The name of its node.
    pub(super) fn name(self) -> String {
        let name = match self.role {
            Role::Query => "attention.projection/query",
            Role::Key => "attention.projection/key",
            Role::Value => "attention.projection/value",
            Role::Output => "attention.projection/output",
            Role::Up => "mlp/up",
            Role::Down => "mlp/down",
        };
        format!("layer{}/{name}", self.layer)
    }

    /// How the names of its tensors start in the checkpoint.
    pub(super) fn stored(self) -> String {
        self.in_layer(match self.role {
            Role::Query => "attention.attention.query",
            Role::Key => "attention.attention.key",
            Role::Value => "attention.attention.value",
            Role::Output => "attention.output.dense",
            Role::Up => "mlp.fc1",
            Role::Down => "mlp.fc2",
        })
    }

    /// The same for the norm before its half of the layer.
    pub(super) fn norm(self) -> String {
        self.in_layer(if self.is_in_mlp() { "norm2" } else { "norm1" })
    }

    /// The tensor of gains after its half of the layer.
    pub(super) fn gains(self) -> String {
        self.in_layer(if self.is_in_mlp() {
            "layer_scale2.lambda1"
        } else {
            "layer_scale1.lambda1"
        })
    }

    fn is_in_mlp(self) -> bool {
        matches!(self.role, Role::Up | Role::Down)
    }

    /// Whether its result is added to the stream of tokens. The others read from a norm.
    pub(super) fn is_update(self) -> bool {
        matches!(self.role, Role::Output | Role::Down)
    }

    fn in_layer(self, name: &str) -> String {
        format!("encoder.layer.{}.{name}", self.layer)
    }

    /// The matrix, with a row for each output, and the biases. The norm's gains and offsets, or
    /// the gains after it, are folded in.
    pub(super) fn rotated(self, checkpoint: &Checkpoint) -> Result<(Vec<f32>, Vec<f32>)> {
        let read = |start: String| {
            anyhow::Ok((
                checkpoint.floats(&format!("{start}.weight"))?,
                checkpoint.floats(&format!("{start}.bias"))?,
            ))
        };
        let (mut matrix, mut biases) = read(self.stored())?;
        let inputs = matrix.len() / biases.len();
        let rows = matrix.chunks_mut(inputs).zip(&mut biases);
        if self.is_update() {
            for ((row, bias), gain) in rows.zip(checkpoint.floats(&self.gains())?) {
                row.iter_mut()
                    .chain([bias])
                    .for_each(|weight| *weight *= gain);
                if self.role == Role::Output {
                    rotation::of_heads(row);
                }
            }
        } else {
            let (gains, offsets) = read(self.norm())?;
            for (row, bias) in rows {
                *bias += rotation::dot(row, &offsets);
                row.iter_mut()
                    .zip(&gains)
                    .for_each(|(weight, gain)| *weight *= gain);
                rotation::of_token(row);
            }
        }
        let rotate = match self.role {
            Role::Output | Role::Down => rotation::of_token,
            Role::Value => rotation::of_heads,
            Role::Query | Role::Key | Role::Up => return Ok((matrix, biases)),
        };
        rotation::of_columns(&mut matrix, rotate);
        rotate(&mut biases);
        Ok((matrix, biases))
    }
}
