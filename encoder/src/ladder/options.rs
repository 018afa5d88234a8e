//! Which rungs to try, and how long to wait for each.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::Rung;
use crate::worker::Limit;

/// How to load and run a model.
#[derive(Clone)]
pub struct Options {
    /// The rungs to try, in order. Empty means the GPUs on offer, the CPU, and then rten.
    pub ladder: Vec<Rung>,
    /// `None` is one for each physical core.
    pub threads: Option<NonZeroUsize>,
    /// How many frames of a stream run at once on the CPU. They share the threads, so each takes
    /// longer. `None` is two for DINOv2 where many frames are expected, and otherwise one.
    pub lanes: Option<NonZeroUsize>,
    /// How many frames are to come at least, if that is known.
    pub expected_frames: Option<usize>,
    /// The wait for a rung to load.
    pub load_timeout: Duration,
    /// The wait for each frame after the first. `None` adapts to the rung's own speed.
    pub frame_timeout: Option<Duration>,
    pub(crate) worker: PathBuf,
    pub(crate) is_primary_only: bool,
    pub(crate) warn: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Options {
    /// `worker` is the `encoder` program, in which the engines run.
    pub fn new(worker: impl Into<PathBuf>) -> Self {
        Self {
            ladder: Vec::new(),
            threads: None,
            lanes: None,
            expected_frames: None,
            load_timeout: Duration::from_secs(120),
            frame_timeout: None,
            worker: worker.into(),
            is_primary_only: false,
            warn: Arc::new(|_| ()),
        }
    }

    pub(super) fn load_limit(&self) -> Limit {
        Limit(self.load_timeout, "--load-timeout")
    }

    /// A GPU compiles its kernels in the first run, so that one is part of loading.
    /// Later, a busy machine has been seen to slow a run five times, and twenty is
    /// taken for a hang.
    pub(super) fn run_limit(&self, slowest: Option<Duration>) -> Limit {
        let Some(slowest) = slowest else {
            return self.load_limit();
        };
        Limit(
            self.frame_timeout
                .unwrap_or((slowest * 20).max(Duration::from_secs(10))),
            "--frame-timeout",
        )
    }
}
