//! The primary path: ONNX Runtime, loaded as a dynamic library, with one execution
//! provider.

use std::path::Path;
use std::sync::OnceLock;
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use half::f16;
use ort::environment::Environment;
use ort::ep::{self, ExecutionProvider};
use ort::session::Session;
use ort::session::builder::{AutoDevicePolicy, SessionBuilder};
use ort::value::{TensorElementType, TensorRef};
use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;

use super::{Engine, NodeRun, Setup};
use crate::{Rung, Tensor};

pub(crate) struct OnnxRuntime {
    session: Session,
    output: String,
    /// Where the profiler writes. A worker ends by being killed, so this goes with the
    /// trace.
    trace_folder: Option<TempDir>,
}

/// The GPU providers that are built into this library. One may still lack its driver.
pub(crate) fn offered(library: &Path) -> Result<Vec<Rung>> {
    environment(library)?;
    let all = [
        (Rung::Cuda, ep::CUDA::is_available()?),
        (Rung::Migraphx, ep::MIGraphX::is_available()?),
        (Rung::Webgpu, ep::WebGPU::is_available()?),
    ];
    Ok(all
        .into_iter()
        .filter(|(_, is_offered)| *is_offered)
        .map(|(rung, _)| rung)
        .collect())
}

impl OnnxRuntime {
    /// ort lets a session take one run at a time, so each lane has its own.
    pub(crate) fn load(setup: &Setup) -> Result<Vec<Self>> {
        thread::scope(|scope| {
            let others = (1..setup.lanes).map(|_| scope.spawn(|| Self::load_one(setup)));
            let others: Vec<_> = others.collect();
            let joined = others
                .into_iter()
                .map(|other| other.join().expect("it doesn't panic"));
            [Self::load_one(setup)].into_iter().chain(joined).collect()
        })
    }

    fn load_one(setup: &Setup) -> Result<Self> {
        let environment = environment(setup.runtime.as_deref().context("no library was named")?)?;
        let mut builder = Session::builder(environment)?
            .with_intra_threads(setup.threads)
            .map_err(text)?;
        let trace_folder = setup.is_traced.then(tempfile::tempdir).transpose()?;
        if let Some(folder) = &trace_folder {
            builder = builder
                .with_profiling(folder.path().join("trace"))
                .map_err(text)?;
        }
        let mut builder = with_provider(builder, environment, setup)?;
        let session = builder.commit_from_file(&setup.graph).map_err(text)?;
        Ok(Self {
            session,
            output: setup.output.clone(),
            trace_folder,
        })
    }
}

fn with_provider(
    builder: SessionBuilder,
    environment: &Environment,
    setup: &Setup,
) -> Result<SessionBuilder> {
    if let Some(plugin) = &setup.plugin {
        environment.register_ep_library("webgpu", plugin)?;
        let device = environment
            .devices()
            .find(|device| device.ep().is_ok_and(|name| name == ep::WebGPU::NAME));
        let device =
            device.context("the WebGPU plug-in finds no GPU; is a Vulkan driver installed?")?;
        return builder.with_devices([device], None).map_err(text);
    }
    let provider = match setup.rung {
        // TF32, which is on by default, keeps only 10 bits of a float's 23.
        Rung::Cuda => ep::CUDA::default().with_tf32(false).build(),
        Rung::Migraphx => ep::MIGraphX::default().build(),
        Rung::Webgpu => ep::WebGPU::default().build(),
        // With no provider, ort asks for the most efficient device, which may be an NPU.
        Rung::Cpu | Rung::Rten => {
            return builder
                .with_auto_device(AutoDevicePolicy::PreferCPU)
                .map_err(text);
        }
    };
    // By default a provider that fails to register leaves the CPU to run under its name.
    builder
        .with_execution_providers([provider.error_on_failure()])
        .map_err(text)
}

impl Engine for OnnxRuntime {
    fn run(&mut self, input: &Tensor) -> Result<Tensor> {
        const HALF: Option<TensorElementType> = Some(TensorElementType::Float16);
        let halves: Vec<_>;
        let inputs = if self.session.inputs()[0].dtype().tensor_type() == HALF {
            halves = input.values.iter().copied().map(f16::from_f32).collect();
            ort::inputs![TensorRef::from_array_view((&*input.shape, &*halves))?]
        } else {
            ort::inputs![TensorRef::from_array_view((
                &*input.shape,
                &**input.values
            ))?]
        };
        let outputs = self.session.run(inputs)?;
        let output = outputs
            .get(&self.output)
            .with_context(|| format!("there is no output {}", self.output))?;
        let (shape, values) = if output.dtype().tensor_type() == HALF {
            let (shape, halves) = output.try_extract_tensor::<f16>()?;
            (shape, halves.iter().map(|half| half.to_f32()).collect())
        } else {
            output
                .try_extract_tensor::<f32>()
                .map(|(shape, values)| (shape, values.to_vec()))?
        };
        Ok(Tensor::new(
            shape.iter().map(|&length| length as usize).collect(),
            values,
        ))
    }

    fn end_trace(&mut self) -> Result<Option<Vec<Vec<NodeRun>>>> {
        let _folder = self
            .trace_folder
            .take()
            .context("the engine was not tracing")?;
        read_trace(&fs_err::read(self.session.end_profiling()?)?).map(Some)
    }
}

#[derive(Deserialize)]
struct TraceEvent {
    name: String,
    ts: f64,
    dur: f64,
    #[serde(default)]
    args: Value,
}

/// Events are in the order in which they ended, so `model_run` follows its nodes.
fn read_trace(json: &[u8]) -> Result<Vec<Vec<NodeRun>>> {
    let (mut runs, mut nodes, mut origin) = (Vec::new(), Vec::new(), None);
    for event in serde_json::from_slice::<Vec<TraceEvent>>(json)? {
        let text = |key: &str| event.args[key].as_str().unwrap_or_default();
        if let Some(name) = event.name.strip_suffix("_kernel_time") {
            nodes.push(NodeRun {
                name: name.into(),
                operator: text("op_name").into(),
                is_on_cpu: text("provider") == "CPUExecutionProvider",
                start_us: event.ts - *origin.get_or_insert(event.ts),
                duration_us: event.dur,
                output_bytes: text("output_size").parse().unwrap_or_default(),
                in_use_bytes: text("mem_bytes_in_use").parse().ok(),
            });
        } else if event.name == "model_run" {
            runs.push(std::mem::take(&mut nodes));
            origin = None;
        }
    }
    ensure!(
        runs.iter().any(|nodes| !nodes.is_empty()),
        "ONNX Runtime's trace holds no nodes"
    );
    Ok(runs)
}

/// A process can hold one environment.
fn environment(library: &Path) -> Result<&'static Environment> {
    static ENVIRONMENT: OnceLock<Result<Environment>> = OnceLock::new();
    // A bare name is for the system's loader to find.
    let is_bare = library.parent() == Some(Path::new(""));
    ensure!(
        is_bare || library.exists(),
        "the library {} doesn't exist",
        library.display()
    );
    let attempt =
        ENVIRONMENT.get_or_init(|| Ok(ort::init_from(library)?.with_telemetry(false).build()?));
    attempt.as_ref().map_err(|error| anyhow!("{error:#}"))
}

/// Leaves out the lines of C++ that a failed check quotes before its message.
fn text(error: impl std::fmt::Display) -> anyhow::Error {
    let whole = error.to_string();
    let message = whole
        .rsplit_once(" was false. ")
        .map(|(_, message)| message);
    anyhow!(
        "{}",
        message
            .filter(|message| !message.trim().is_empty())
            .unwrap_or(&whole)
    )
}
