//! A small process between benchtrail and a command, which times it.
//!
//! Linux counts the memory of the process that starts a program into that program's
//! peak, and benchtrail itself can hold a long history.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use wait4::Wait4;

use super::{sampler, system, tracer};

/// The first argument that makes this program the launcher.
const WORD: &str = "--launch";

pub(crate) const FOLDER_VARIABLE: &str = "BENCHTRAIL_LAUNCHER";
const FILE: &str = "usage.json";

/// What this program's own `main` takes before benchtrail's arguments, such as an
/// xtask's name.
static PREFIX: OnceLock<Option<Vec<String>>> = OnceLock::new();

#[derive(Serialize, Deserialize)]
pub(crate) struct Usage {
    pub wall: Duration,
    /// With the children that it waited for.
    pub cpu: Duration,
    /// Of the largest of those processes.
    pub peak_bytes: u64,
}

impl Usage {
    pub(crate) fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(folder.join(FILE)).ok()?).ok()
    }
}

/// The exit code of the launcher, the tracer or the sampler, if `arguments` ask for one.
pub(crate) fn intercept(arguments: &[OsString]) -> Option<Result<u8>> {
    let all: Vec<_> = std::env::args_os().skip(1).collect();
    let text = |word: &OsString| word.to_string_lossy().into_owned();
    PREFIX.get_or_init(|| Some(all.strip_suffix(arguments)?.iter().map(text).collect()));
    match arguments.split_first()? {
        (first, words) if first == WORD => Some(launch(words)),
        (first, words) if first == tracer::WORD => Some(tracer::run(words)),
        (first, words) if first == sampler::WORD => Some(sampler::run(words)),
        _ => None,
    }
}

/// For this same executable, before a command's words.
pub(crate) fn arguments() -> Result<Vec<String>> {
    own_arguments(WORD).context("cannot time a [[command]]")
}

/// Whether a process that was started so is the launcher.
pub(crate) fn is_command_line(line: &str) -> bool {
    let is_ours = |own: std::path::PathBuf| line.starts_with(&*own.to_string_lossy());
    line.contains(WORD) && std::env::current_exe().is_ok_and(is_ours)
}

/// The words that put this program, in the role that `word` names, before another.
pub(super) fn wrapper(word: &str, place: &Path) -> Result<Vec<OsString>> {
    let mut words = vec![std::env::current_exe()?.into()];
    words.extend(own_arguments(word)?.into_iter().map(Into::into));
    words.push(place.into());
    Ok(words)
}

fn own_arguments(word: &str) -> Result<Vec<String>> {
    let prefix = PREFIX.get().cloned().flatten();
    let prefix = prefix.context("this program must pass its own arguments on to benchtrail")?;
    Ok([prefix, vec![word.to_owned()]].concat())
}

fn launch(words: &[OsString]) -> Result<u8> {
    let Some((program, arguments)) = words.split_first() else {
        return Ok(0);
    };
    let mut command = Command::new(program);
    system::start_small(command.args(arguments).env_remove(FOLDER_VARIABLE));
    let start = Instant::now();
    let done = command
        .spawn()
        .with_context(|| format!("cannot start {}", program.display()))?
        .wait4()?;
    let usage = Usage {
        wall: start.elapsed(),
        cpu: done.rusage.utime + done.rusage.stime,
        peak_bytes: done.rusage.maxrss,
    };
    let folder =
        std::env::var_os(FOLDER_VARIABLE).context("only benchtrail starts the launcher")?;
    fs_err::write(Path::new(&folder).join(FILE), serde_json::to_vec(&usage)?)?;
    let code = done
        .status
        .code()
        .with_context(|| format!("the command ended with {}", done.status))?;
    Ok(u8::try_from(code).unwrap_or(u8::MAX))
}
