//! The encoder, tested with the real weights and the real ONNX Runtime.

mod command_line;
mod contrib_operators;
mod documents;
mod downloads;
#[cfg(unix)]
mod faults;
mod generated;
mod models;
mod orientation;
mod pictures;
mod profile;
mod reference;
mod run;
mod video;

use std::path::{Path, PathBuf};

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/data")
        .join(name)
}

/// Compares with PyTorch's embedding of one of our generated pictures. The references
/// come from `transformers`' `Dinov2Model` and its Pillow image processor, after
/// `exif_transpose`.
#[track_caller]
fn assert_matches_pytorch(name: &str, embedding: &[f32]) {
    let all: serde_json::Value =
        serde_json::from_str(include_str!("../data/embeddings.json")).unwrap();
    let expected: Vec<f32> = serde_json::from_value(all[name].clone()).unwrap();
    assert_eq!(embedding.len(), expected.len());
    for (found, expected) in embedding.iter().zip(expected) {
        assert!(
            (found - expected).abs() < 1e-3,
            "{name}: {found} is not {expected}"
        );
    }
}
