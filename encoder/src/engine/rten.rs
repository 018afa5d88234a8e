//! The fallback path: rten, which is pure Rust and needs no native library.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use rten::{Model, RunOptions, ThreadPool, ValueView};

use super::{Engine, Route};
use crate::Frame;

pub(crate) struct Rten {
    model: Model,
    options: RunOptions,
}

impl Rten {
    pub(crate) fn load(graph: &Path, threads: Option<NonZeroUsize>) -> Result<Self> {
        let pool = threads.map(|count| Arc::new(ThreadPool::with_num_threads(count.get())));
        let model = Model::load_file(graph)?;
        Ok(Self { model, options: RunOptions::default().with_thread_pool(pool) })
    }
}

impl Engine for Rten {
    fn route(&self) -> Route {
        Route { path: "fallback", engine: "rten", provider: "rten" }
    }

    fn run(&mut self, frame: &Frame) -> Result<Vec<f32>> {
        let input = ValueView::from_shape([1, 3, frame.side, frame.side], &frame.planes)?;
        let output = self.model.run_one(input.into(), Some(self.options.clone()))?;
        Ok(output.into_shape_vec::<f32, 2>()?.1)
    }
}
