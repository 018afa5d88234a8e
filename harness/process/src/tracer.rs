//! A process between benchtrail and a benchmark, which sees the functions that it enters.
//!
//! Each function gets a breakpoint that is taken out at its first hit, so a run soon
//! goes at full speed. It needs no privilege, since the benchmark is the tracer's child.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{launcher, system};

/// The first argument that makes this program the tracer.
pub(super) const WORD: &str = "--trace";

/// Addresses are those of the executable's file.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub entry: u64,
    /// In order.
    pub functions: Vec<u64>,
    /// The instruction that stops the program.
    pub breakpoint: u8,
    /// The variable that names a folder for the results. Once one is there, the
    /// benchmark has been timed, and nothing that follows can bear on it.
    pub results_variable: Option<String>,
    /// A program that the framework itself starts.
    pub helper: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Trace {
    pub entered: Vec<u64>,
    /// Or a copy of its process.
    pub has_threads: bool,
    pub starts_programs: bool,
}

/// The words that go before an executable to trace it.
pub fn wrapper(plan: &Plan, folder: &Path) -> Result<Vec<OsString>> {
    fs_err::write(folder.join("plan"), postcard::to_stdvec(plan)?)?;
    launcher::wrapper(WORD, folder)
}

/// `None` where the tracer could not do its work.
pub fn result(folder: &Path) -> Option<Trace> {
    postcard::from_bytes(&std::fs::read(folder.join("trace")).ok()?).ok()
}

/// It returns the benchmark's exit code.
pub(super) fn run(words: &[OsString]) -> Result<u8> {
    let [folder, program, arguments @ ..] = words else {
        anyhow::bail!("only benchtrail starts the tracer");
    };
    let folder = PathBuf::from(folder);
    let plan: Plan = postcard::from_bytes(&fs_err::read(folder.join("plan"))?)?;
    let mut command = std::process::Command::new(program);
    let (trace, code) =
        system::trace(command.args(arguments), &plan).context("cannot trace a child")?;
    fs_err::write(folder.join("trace"), postcard::to_stdvec(&trace)?)?;
    Ok(code)
}
