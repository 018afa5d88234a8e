//! The primary path: ONNX Runtime on the CPU, loaded as a dynamic library.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use ort::environment::Environment;
use ort::session::Session;
use ort::value::TensorRef;

use super::{Engine, Route};
use crate::Frame;

pub(crate) struct OnnxRuntime(Session);

impl OnnxRuntime {
    pub(crate) const ROUTE: Route = Route { path: "primary", engine: "onnxruntime", provider: "cpu" };

    pub(crate) fn load(graph: &Path, threads: Option<NonZeroUsize>) -> Result<Self> {
        let mut builder = Session::builder(environment()?)?;
        if let Some(count) = threads {
            builder = builder.with_intra_threads(count.get()).map_err(|error| anyhow!("{error}"))?;
        }
        Ok(Self(builder.commit_from_file(graph)?))
    }
}

impl Engine for OnnxRuntime {
    fn route(&self) -> Route {
        Self::ROUTE
    }

    fn run(&mut self, frame: &Frame) -> Result<Vec<f32>> {
        let input = TensorRef::from_array_view(([1, 3, frame.side, frame.side], &*frame.planes))?;
        let outputs = self.0.run(ort::inputs![input])?;
        Ok(outputs[0].try_extract_tensor::<f32>()?.1.to_vec())
    }
}

/// A process can hold one environment, so the first attempt decides for all.
fn environment() -> Result<&'static Environment> {
    static ENVIRONMENT: OnceLock<Result<Environment>> = OnceLock::new();
    let attempt = ENVIRONMENT.get_or_init(|| {
        let library = crate::assets::runtime()?;
        disable_telemetry();
        Ok(ort::init_from(library)?.with_telemetry(false).build()?)
    });
    attempt.as_ref().map_err(|error| anyhow!("{error:#}"))
}

/// The runtime starts its telemetry before `with_telemetry(false)` is heard. Only this
/// variable comes early enough.
#[expect(unsafe_code)]
fn disable_telemetry() {
    const NAME: &str = "ORT_DISABLE_TELEMETRY";
    if std::env::var_os(NAME).is_none_or(|value| value != "1") {
        // SAFETY: std locks the environment against Rust code, and the runtime isn't loaded
        // yet. `Encoder::load` tells callers with other C threads to set it themselves.
        unsafe { std::env::set_var(NAME, "1") };
    }
}
