//! Matrix products in 8 bits. Weights are rounded here, and activations as each frame
//! runs.
//!
//! A graph takes one frame, so no frame's scale can depend on another's.

use super::builder::Builder;
use crate::model::proto::{self, Attribute};

/// Without VNNI, x86 adds two products of an activation and a weight in 16 bits: 2 ×
/// 255 × 64 still fits.
const LARGEST_WEIGHT: f32 = 64.0;

/// Activations, rounded once for all the products that read them.
pub(super) struct Rounded {
    codes: String,
    step: String,
    zero: String,
    /// What each token was divided by.
    token_scales: Option<String>,
}

impl Rounded {
    pub(super) fn of(b: &mut Builder, name: &str, value: &str) -> Self {
        let [codes, step, zero] = b.node_with_outputs(
            &format!("{name}.round"),
            "DynamicQuantizeLinear",
            &[value],
            [],
        );
        Self {
            codes,
            step,
            zero,
            token_scales: None,
        }
    }

    /// For GELU's output, where a few tokens are far larger than the rest.
    pub(super) fn by_token(b: &mut Builder, name: &str, value: &str) -> Self {
        let (axis, one) = (
            b.ints(&format!("{name}.axis"), &[-1]),
            b.floats(&format!("{name}.floor"), &[], &[1.0]),
        );
        let peaks = b.node(&format!("{name}.peaks"), "ReduceMax", &[value, &axis]);
        let scales = b.node(&format!("{name}.scales"), "Max", &[&peaks, &one]);
        let even = b.node(&format!("{name}.even"), "Div", &[value, &scales]);
        Self {
            token_scales: Some(scales),
            ..Self::of(b, name, &even)
        }
    }

    /// `matrix` has a row for each output.
    pub(super) fn linear(
        &self,
        b: &mut Builder,
        name: &str,
        matrix: &[f32],
        biases: &[f32],
    ) -> String {
        let (outputs, inputs) = (biases.len(), matrix.len() / biases.len());
        let mut codes = Vec::with_capacity(matrix.len());
        let steps: Vec<_> = matrix
            .chunks(inputs)
            .map(|row| round(row, &mut codes))
            .collect();
        let part = |what: &str| format!("{name}.{what}");
        let codes = b.bytes(&part("codes"), &[outputs as i64, inputs as i64], codes);
        let zeros = b.bytes(&part("zeros"), &[outputs as i64], vec![0; outputs]);
        let [steps, biases] = [("steps", &*steps), ("biases", biases)]
            .map(|(what, values)| b.floats(&part(what), &[outputs as i64], values));

        // Both engines fuse these nodes, in this order, into one.
        let codes = b.transpose(&part("matrix"), &codes, &[1, 0]);
        let sums = b.node(
            name,
            "MatMulInteger",
            &[&self.codes, &codes, &self.zero, &zeros],
        );
        let sums = b.node_with(
            &part("floats"),
            "Cast",
            &[&sums],
            [Attribute::int("to", proto::FLOAT.into())],
        );
        let scale = b.node(&part("scale"), "Mul", &[&self.step, &steps]);
        let mut product = b.node(&part("product"), "Mul", &[&sums, &scale]);
        if let Some(scales) = &self.token_scales {
            product = b.node(&part("uneven"), "Mul", &[&product, scales]);
        }
        b.node(&part("bias"), "Add", &[&product, &biases])
    }
}

/// Appends one output's weights as signed bytes, and returns the value of one step.
fn round(row: &[f32], codes: &mut Vec<u8>) -> f32 {
    let step = row
        .iter()
        .fold(1e-20, |peak, weight| weight.abs().max(peak))
        / LARGEST_WEIGHT;
    // A shift and a truncation vectorise, where `round` is a call.
    codes.extend(
        row.iter()
            .map(|weight| ((weight / step + 128.5) as u8) ^ 0x80),
    );
    step
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_round_to_the_nearest_step_and_never_saturate_a_sum() {
        let mut codes = Vec::new();
        assert_eq!(round(&[-32.0, 32.0, 0.7, -0.8, 0.2], &mut codes), 0.5);
        round(&[0.0], &mut codes);
        assert_eq!(
            bytemuck::cast_slice::<_, i8>(&codes),
            [-64, 64, 1, -2, 0, 0]
        );
    }
}
