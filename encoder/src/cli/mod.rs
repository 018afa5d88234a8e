//! The command line.

mod choices;
mod doctor;
mod encode;
mod output;
mod profile;
mod terminal;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use serde_json::{Value, json};

use crate::Encoder;

/// Turns pictures and videos into embeddings, with DINOv2-small or your own ONNX model
#[derive(Parser)]
#[command(name = "encoder", version)]
enum Command {
    /// Encode pictures, videos and folders of them
    Encode(encode::Arguments),
    /// Measure latency, and where time and memory go
    Profile(profile::Arguments),
    /// Try each rung of the fallback ladder
    Doctor(doctor::Arguments),
    /// Host an engine for the process that started this one
    #[command(hide = true)]
    Worker,
}

/// Runs the `encoder` program.
pub fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Encode(arguments) => encode::run(&arguments),
        Command::Profile(arguments) => profile::run(&arguments),
        Command::Doctor(arguments) => doctor::run(&arguments),
        Command::Worker => crate::worker::serve(),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn print(text: impl std::fmt::Display) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => Ok(outcome?),
    }
}

/// Adds to a JSON summary what really ran.
fn with_route(mut summary: Value, encoder: &Encoder) -> Value {
    let rung = encoder.rung();
    summary["model"] = json!(encoder.model().name);
    summary["path"] = json!(rung.path());
    summary["engine"] = json!(rung.engine());
    summary["provider"] = json!(rung.provider());
    summary["lanes"] = json!(encoder.lanes_and_threads().0);
    summary["nodes_on_cpu"] = json!(encoder.nodes_on_cpu());
    summary["fallbacks"] = json!(encoder.fallbacks());
    summary
}

fn real_time(factor: f64) -> String {
    format!(
        "{factor:.2}× real time, so it {}",
        if factor >= 1.0 {
            "keeps up"
        } else {
            "does not keep up"
        }
    )
}
