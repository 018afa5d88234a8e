//! A process between benchtrail and a benchmark, which samples the stacks of all its
//! threads and children. It needs no privilege, since the benchmark is its child.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result};

use super::recording::Recording;
use super::{launcher, system};

/// The first argument that makes this program the sampler.
pub(super) const WORD: &str = "--sample";

/// The words that go before an executable to sample it.
pub fn wrapper(result: &Path) -> Result<Vec<OsString>> {
    launcher::wrapper(WORD, result)
}

/// `None` where the sampler could not do its work.
pub fn result(path: &Path) -> Option<Recording> {
    postcard::from_bytes(&std::fs::read(path).ok()?).ok()
}

/// It returns the benchmark's exit code.
pub(super) fn run(words: &[OsString]) -> Result<u8> {
    let [result, program, arguments @ ..] = words else {
        anyhow::bail!("only benchtrail starts the sampler");
    };
    let mut command = std::process::Command::new(program);
    let (recording, code) =
        system::sample(command.args(arguments)).context("cannot sample a child")?;
    fs_err::write(result, postcard::to_stdvec(&recording)?)?;
    Ok(code)
}
