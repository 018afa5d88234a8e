//! The `encoder` command line.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser};
use encoder::{Encoder, Frame, Options, PathChoice, WIDTH, read_picture};
use npyz::WriterBuilder;
use serde_json::json;
use tempfile::NamedTempFile;

/// Turns pictures into DINOv2-small embeddings
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Encode PNG and JPEG files
    Encode(Encode),
}

#[derive(Args)]
struct Encode {
    /// The pictures
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The engine to use. A forced path never switches
    #[arg(long, value_enum, default_value_t)]
    path: PathChoice,
    /// Save the embeddings as float32, one row for each input
    #[arg(long, value_name = "FILE.npy")]
    out: Option<PathBuf>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

fn main() -> ExitCode {
    let Command::Encode(arguments) = Command::parse();
    match encode(&arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn encode(arguments: &Encode) -> Result<()> {
    // Mistyped paths come first, before any download or inference.
    for input in &arguments.inputs {
        ensure!(
            !fs_err::metadata(input)?.is_dir(),
            "{} is a folder; name the pictures in it",
            input.display()
        );
    }
    let output = arguments.out.as_deref().map(|path| Output::begin(path, &arguments.inputs)).transpose()?;

    let options = Options { path: arguments.path, ..Options::default() };
    let mut encoder = Encoder::load(options)?;
    let route = encoder.route();
    for fallback in encoder.fallbacks() {
        eprintln!(
            "warning: using {} because {} cannot load: {}",
            route.engine, fallback.from, fallback.reason
        );
    }

    let (mut embeddings, mut latencies) = (Vec::new(), Vec::new());
    for input in &arguments.inputs {
        let frame = Frame::new(&read_picture(input)?, options.side)?;
        let start = Instant::now();
        embeddings.extend(encoder.encode(&frame)?);
        latencies.push(start.elapsed().as_secs_f64() * 1e3);
    }
    if let Some(output) = output {
        output.finish(&embeddings)?;
    }

    latencies.sort_by(f64::total_cmp);
    let frames = latencies.len();
    let [p50, p95, p99] = [50, 95, 99].map(|percent| latencies[(frames * percent).div_ceil(100) - 1]);
    let summary = if arguments.json {
        json!({
            "frames": frames,
            "fps": null,
            "path": route.path,
            "engine": route.engine,
            "provider": route.provider,
            "fallbacks": encoder.fallbacks(),
            "latency_ms": { "p50": p50, "p95": p95, "p99": p99 },
        })
        .to_string()
    } else {
        let saved = match &arguments.out {
            Some(path) => format!("Saved to {}.", path.display()),
            None => "Add --out FILE.npy to save the embeddings.".to_owned(),
        };
        let plural = if frames == 1 { "" } else { "s" };
        format!(
            "Encoded {frames} frame{plural} on the {} path ({}), median {p50:.0} ms. {saved}",
            route.path, route.engine
        )
    };
    Ok(writeln!(io::stdout(), "{summary}")?)
}

/// A `.npy` file that takes its name only once it is whole.
struct Output<'a> {
    path: &'a Path,
    file: NamedTempFile,
}

impl<'a> Output<'a> {
    fn begin(path: &'a Path, inputs: &[PathBuf]) -> Result<Self> {
        if let Ok(existing) = path.canonicalize() {
            let is_input =
                inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == existing));
            ensure!(!is_input, "--out would overwrite the input {}", path.display());
        }
        let folder = std::path::absolute(path)?.with_file_name("");
        // An ordinary new file's permissions, in place of a temporary file's private ones.
        let file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path));
        Ok(Self { path, file: file.with_context(|| format!("cannot write {}", path.display()))? })
    }

    fn finish(mut self, embeddings: &[f32]) -> Result<()> {
        let shape = [(embeddings.len() / WIDTH) as u64, WIDTH as u64];
        let options = npyz::WriteOptions::new().default_dtype().shape(&shape);
        let mut writer = options.writer(BufWriter::new(&mut self.file)).begin_nd()?;
        writer.extend(embeddings.iter().copied())?;
        writer.finish()?;
        self.file.persist(self.path).with_context(|| format!("cannot write {}", self.path.display()))?;
        Ok(())
    }
}
