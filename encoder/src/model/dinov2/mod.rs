//! Writes DINOv2-small's ONNX graph, which both engines run, beside the weights that it
//! points into.

mod builder;
mod checkpoint;
mod int8;
mod network;
mod positions;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use self::checkpoint::Checkpoint;

/// The number of values in an embedding.
const WIDTH: usize = 384;

/// The name of the graph's output.
pub(super) const OUTPUT: &str = "head/embedding:0";

/// The side of one patch, in pixels.
const PATCH: usize = 14;

/// Attention's memory grows with the fourth power of the side: 0.7 GB here.
const MAX_SIDE: usize = 74 * PATCH;

/// The graph's file for frames of `side` by `side` pixels.
pub(super) fn graph_file(side: usize, precision: crate::Precision) -> Result<PathBuf> {
    ensure!(
        side.is_multiple_of(PATCH) && (PATCH..=MAX_SIDE).contains(&side),
        "a frame's side must be a multiple of {PATCH} up to {MAX_SIDE}, and {side} is not"
    );
    let weights = crate::assets::weights()?;
    let graph = network::graph(&Checkpoint::open(&weights)?, side, precision)?;

    // Named by content, because a benchmark walk runs several revisions on one cache.
    let name = format!("{side}-{}.onnx", hex::encode(&Sha256::digest(&graph)[..8]));
    let path = weights.with_file_name(name);
    if !std::fs::read(&path).is_ok_and(|stored| stored == graph) {
        let mut file = tempfile::NamedTempFile::new_in(weights.with_file_name(""))?;
        file.write_all(&graph)?;
        file.persist(&path)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(path)
}
