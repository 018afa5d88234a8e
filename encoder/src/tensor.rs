//! What goes into a model, and what comes out.

use std::sync::Arc;

/// Values in row-major order. A clone shares them.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub shape: Vec<usize>,
    pub values: Arc<Vec<f32>>,
}

impl Tensor {
    pub(crate) fn new(shape: Vec<usize>, values: Vec<f32>) -> Self {
        Self {
            shape,
            values: Arc::new(values),
        }
    }

    /// The cosine of the angle between two outputs.
    pub fn cosine(&self, other: &Self) -> f64 {
        let dot = |a: &Self, b: &Self| -> f64 {
            a.values
                .iter()
                .zip(&*b.values)
                .map(|(&a, &b)| f64::from(a) * f64::from(b))
                .sum()
        };
        if self == other {
            1.0
        } else {
            dot(self, other) / (dot(self, self) * dot(other, other)).sqrt()
        }
    }
}
