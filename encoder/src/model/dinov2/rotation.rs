//! Rotations that spread a few large channels over all, so that 8 bits can hold them.
//!
//! The whole stream of tokens is rotated by the weights that write it, and the weights that
//! read it undo that. So it costs nothing at run time, and in exact arithmetic changes nothing.

use std::sync::LazyLock;

use super::{HEAD_WIDTH, WIDTH};

/// The largest power of two that divides the width.
const BLOCK: usize = 128;

/// The unit normal of the mirror that takes the mixed vector of ones back to itself.
static MIRROR: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let mut normal = vec![1.0; WIDTH];
    mix(&mut normal);
    normal.iter_mut().for_each(|value| *value -= 1.0);
    let length = dot(&normal, &normal).sqrt();
    normal.iter().map(|value| value / length).collect()
});

/// It keeps a token's mean and variance, so a layer norm without gains doesn't notice it.
pub(super) fn of_token(token: &mut [f32]) {
    mix(token);
    let along = 2.0 * dot(token, &MIRROR);
    for (value, normal) in token.iter_mut().zip(&*MIRROR) {
        *value -= along * normal;
    }
}

/// Attention averages each head's values apart, so each head is rotated by itself.
pub(super) fn of_heads(token: &mut [f32]) {
    token.chunks_mut(HEAD_WIDTH).for_each(hadamard);
}

/// Rotates each column of a matrix that has a row for each channel.
pub(super) fn of_columns(matrix: &mut [f32], rotate: fn(&mut [f32])) {
    let columns = matrix.len() / WIDTH;
    for first in 0..columns {
        let mut column: Vec<_> = matrix[first..].iter().step_by(columns).copied().collect();
        rotate(&mut column);
        for (cell, value) in matrix[first..].iter_mut().step_by(columns).zip(column) {
            *cell = value;
        }
    }
}

/// The signs are as if random, so that no pattern in the channels lands in one of them.
fn mix(token: &mut [f32]) {
    for (value, index) in token.iter_mut().zip(0u32..) {
        if index.wrapping_mul(index).wrapping_mul(0x9e37_79b9) >> 31 == 1 {
            *value = -*value;
        }
    }
    token.chunks_mut(BLOCK).for_each(hadamard);
}

/// The Walsh-Hadamard transform, scaled so that it keeps lengths.
fn hadamard(values: &mut [f32]) {
    for half in (0..values.len().ilog2()).map(|power| 1 << power) {
        for group in values.chunks_mut(2 * half) {
            let (low, high) = group.split_at_mut(half);
            for (a, b) in low.iter_mut().zip(high) {
                (*a, *b) = (*a + *b, *a - *b);
            }
        }
    }
    let scale = (values.len() as f32).sqrt().recip();
    values.iter_mut().for_each(|value| *value *= scale);
}

pub(super) fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_keeps_its_mean_and_length_and_loses_its_outlier() {
        let mut token: Vec<_> = (0..WIDTH).map(|index| (index % 7) as f32).collect();
        token[5] = 100.0;
        let sums = |token: &[f32]| [token.iter().sum::<f32>(), dot(token, token)];
        let before = sums(&token);
        of_token(&mut token);
        for (old, new) in before.into_iter().zip(sums(&token)) {
            assert!((new / old - 1.0).abs() < 1e-4, "{old} {new}");
        }
        assert!(token.iter().all(|value| value.abs() < 25.0));
    }
}
