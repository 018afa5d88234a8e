//! What a worker and its parent say to each other, one line of JSON at a time. Several
//! runs may be asked for at once, and the replies keep their order.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Usage;
use crate::engine::Setup;

/// Starts a reply on stdout, where engines and drivers print too.
pub(super) const MARK: &str = "\u{1e}reply ";

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// Which GPU rungs does this ONNX Runtime library offer?
    Offer(PathBuf),
    Load(Setup),
    /// The input's shape. Its values follow the line as raw bytes.
    Run(Vec<usize>),
    EndTrace,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub outcome: Result<Value, String>,
    pub usage: Usage,
    /// The wait for a free lane.
    pub queued: Duration,
    /// The wait for earlier replies.
    pub held: Duration,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Output {
    pub shape: Vec<usize>,
    /// The values' bytes as text, so that a driver's print in their midst is an error.
    pub hex: String,
    pub engine_time: Duration,
}
