//! Resamples the trained position embeddings to another grid of patches.

use super::WIDTH;
use crate::preprocess::cubic;

/// The model was trained on 37 by 37 patches.
const TRAINED: usize = 37;

/// Takes and returns the class token's row, then one row for each patch. It matches
/// PyTorch's `interpolate(mode="bicubic", align_corners=False)`.
pub(super) fn resample(trained: &[f32], grid: usize) -> Vec<f32> {
    let (class, patches) = trained.split_at(WIDTH);
    let neighbours = |index: usize| {
        let centre = (index as f64 + 0.5) * TRAINED as f64 / grid as f64 - 0.5;
        [-1.0, 0.0, 1.0, 2.0].map(|step| {
            let at = centre.floor() + step;
            (
                at.clamp(0.0, (TRAINED - 1) as f64) as usize,
                cubic(at - centre, -0.75) as f32,
            )
        })
    };
    let mut rows = class.to_vec();
    rows.resize((1 + grid * grid) * WIDTH, 0.0);
    for (patch, row) in rows.chunks_exact_mut(WIDTH).skip(1).enumerate() {
        for (y, down) in neighbours(patch / grid) {
            for (x, across) in neighbours(patch % grid) {
                let source = &patches[(y * TRAINED + x) * WIDTH..][..WIDTH];
                for (sum, value) in row.iter_mut().zip(source) {
                    *sum += down * across * value;
                }
            }
        }
    }
    rows
}
