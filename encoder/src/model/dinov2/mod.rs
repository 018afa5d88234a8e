//! Writes DINOv2-small's ONNX graphs, and keeps them beside the weights that they point into.

mod builder;
mod checkpoint;
mod int8;
mod linear;
mod network;
mod positions;
mod rotation;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use self::checkpoint::Checkpoint;
use crate::assets::GraphFile;

/// The number of values in an embedding.
const WIDTH: usize = 384;

const LAYERS: usize = 12;

/// The channels of one head of attention.
const HEAD_WIDTH: usize = 64;

/// The name of the graph's output.
pub(super) const OUTPUT: &str = "head/embedding:0";

/// The side of one patch, in pixels.
const PATCH: usize = 14;

/// Attention's memory grows with the fourth power of the side: 0.7 GB here.
const MAX_SIDE: usize = 74 * PATCH;

/// How a graph writes its products of floats.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dialect {
    /// ONNX Runtime's CPU provider packs these straight from the weights file.
    Gemm,
    /// These need a transposed copy at load. rten runs them faster.
    MatMul,
}

const WRITING_CODE: &[&str] = &[
    include_str!("builder.rs"),
    include_str!("checkpoint.rs"),
    include_str!("int8.rs"),
    include_str!("linear.rs"),
    include_str!("mod.rs"),
    include_str!("network.rs"),
    include_str!("positions.rs"),
    include_str!("rotation.rs"),
    include_str!("../proto.rs"),
];

/// The multiplications and additions in the graph's matrix products.
pub(super) fn operations(side: usize) -> u64 {
    let (patches, width) = ((side / PATCH).pow(2) as u64, WIDTH as u64);
    let tokens = patches + 1;
    // Every token has a key and a value. One that asks also has a query, scores, a mix, an
    // output, and an MLP that is four times as wide.
    let layer =
        |asking: u64| 2 * tokens * width * width + asking * (10 * width + 2 * tokens) * width;
    let embedding = patches * (3 * PATCH * PATCH) as u64 * width;
    2 * (embedding + (LAYERS as u64 - 1) * layer(tokens) + layer(1))
}

/// The graph's file for frames of `side` by `side` pixels.
pub(super) fn graph_file(
    side: usize,
    precision: crate::Precision,
    dialect: Dialect,
) -> Result<GraphFile> {
    ensure!(
        side.is_multiple_of(PATCH) && (PATCH..=MAX_SIDE).contains(&side),
        "a frame's side must be a multiple of {PATCH} up to {MAX_SIDE}, and {side} is not"
    );
    let weights = crate::assets::weights()?;
    // Named by the code that writes it, because a benchmark walk runs several revisions on one cache.
    let code = hex::encode(&Sha256::digest(WRITING_CODE.concat())[..8]);
    let path = weights
        .with_file_name(format!("{side}-{precision:?}-{dialect:?}-{code}.onnx").to_lowercase());
    let graph = || network::graph(&Checkpoint::open(&weights)?, side, precision, dialect);
    GraphFile::cached(&path, graph).with_context(|| {
        format!(
            "cannot write {}; ENCODER_CACHE_DIR names another cache",
            path.display()
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sum over the shapes that ONNX infers for the graph's `Conv` and `MatMul` nodes.
    #[test]
    fn the_operations_are_those_of_the_graph() {
        assert_eq!(operations(224), 11_391_092_736);
    }

    #[test]
    fn an_edit_to_any_file_here_renames_the_graph() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/model/dinov2");
        for file in std::fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
        {
            let text = std::fs::read_to_string(&file).unwrap();
            assert!(WRITING_CODE.contains(&&*text), "{}", file.display());
        }
    }
}
