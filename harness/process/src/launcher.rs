//! A small process between benchtrail and a command, which times it.
//!
//! Linux counts the memory of the process that starts a program into that program's
//! peak, and benchtrail itself can hold a long history.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::OnceLock;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use wait4::Wait4;

use super::{clock, system};

/// The first argument that makes this program the launcher.
pub(super) const WORD: &str = "--launch";

pub const FOLDER_VARIABLE: &str = "BENCHTRAIL_LAUNCHER";
const FILE: &str = "usage.json";

/// It holds the exit code that counts as success. Only a timed run has it, and only that may
/// print without limit.
pub const CODE_VARIABLE: &str = "BENCHTRAIL_EXIT_CODE";

/// Of each of a command's outputs, in bytes.
const MOST_KEPT: u64 = 4 << 20;

const LAST_OUTPUT: Duration = Duration::from_millis(200);

/// What this program's own `main` takes before benchtrail's arguments, such as an
/// xtask's name.
static PREFIX: OnceLock<Option<Vec<String>>> = OnceLock::new();

#[derive(Serialize, Deserialize)]
pub struct Usage {
    pub wall: Duration,
    /// With the children that it waited for.
    pub cpu: Duration,
    /// Of the largest of those processes.
    pub peak_bytes: u64,
}

impl Usage {
    pub fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(folder.join(FILE)).ok()?).ok()
    }
}

/// Notes which of this program's own arguments come before benchtrail's.
pub(super) fn remember_prefix(arguments: &[OsString]) {
    let all: Vec<_> = std::env::args_os().skip(1).collect();
    let text = |word: &OsString| word.to_string_lossy().into_owned();
    PREFIX.get_or_init(|| Some(all.strip_suffix(arguments)?.iter().map(text).collect()));
}

/// For this same executable, before a command's words.
pub fn arguments() -> Result<Vec<String>> {
    own_arguments(WORD).context("cannot time a [[command]]")
}

/// Whether a process that was started so is the launcher.
pub fn is_command_line(line: &str) -> bool {
    let is_ours = |own: PathBuf| line.starts_with(&*own.to_string_lossy());
    line.contains(WORD) && std::env::current_exe().is_ok_and(is_ours)
}

/// The words that put this program, in the role that `word` names, before another.
pub(super) fn wrapper(word: &str, place: &Path) -> Result<Vec<OsString>> {
    let mut words = vec![own_program()?.into()];
    words.extend(own_arguments(word)?.into_iter().map(Into::into));
    words.push(place.into());
    Ok(words)
}

pub fn own_program() -> Result<PathBuf> {
    let program = std::env::current_exe()?;
    ensure!(
        program.exists(),
        "benchtrail's own program was deleted or replaced during the run, as by `git clean` or \
         `cargo install`; the same command goes on from there"
    );
    Ok(program)
}

fn own_arguments(word: &str) -> Result<Vec<String>> {
    let prefix = PREFIX.get().cloned().flatten();
    let prefix = prefix.context("this program must pass its own arguments on to benchtrail")?;
    Ok([prefix, vec![word.to_owned()]].concat())
}

pub(super) fn run(words: &[OsString]) -> Result<u8> {
    let Some((program, arguments)) = words.split_first() else {
        return Ok(0);
    };
    let wanted = std::env::var(CODE_VARIABLE)
        .ok()
        .map(|code| code.parse::<i32>())
        .transpose()?;
    let mut command = system::command(program, arguments);
    command
        .env_remove(FOLDER_VARIABLE)
        .env_remove(CODE_VARIABLE);
    if wanted.is_some() {
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
    }
    system::start_small(&mut command);
    let start = clock::now()?;
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot start {}", program.display()))?;
    let (sender, ends) = mpsc::channel();
    pass_on(child.stdout.take(), io::stdout(), sender.clone());
    pass_on(child.stderr.take(), io::stderr(), sender);
    let done = child.wait4()?;
    let usage = Usage {
        wall: clock::now()? - start,
        cpu: done.rusage.utime + done.rusage.stime,
        peak_bytes: done.rusage.maxrss,
    };
    // A process that it left behind may hold a pipe open.
    _ = ends.recv_timeout(LAST_OUTPUT);
    let folder =
        std::env::var_os(FOLDER_VARIABLE).context("only benchtrail starts the launcher")?;
    fs_err::write(Path::new(&folder).join(FILE), serde_json::to_vec(&usage)?)?;
    let code = done
        .status
        .code()
        .with_context(|| format!("the command ended with {}", done.status))?;
    match wanted.unwrap_or(0) {
        0 => Ok(u8::try_from(code).unwrap_or(u8::MAX)),
        wanted if code == wanted => Ok(0),
        wanted => bail!("the command ended with {code}, and its `exit-code` is {wanted}"),
    }
}

/// Reads all of a pipe, and keeps only its start. The null device would not do, since some
/// programs, such as grep, skip their work for it. The sender is dropped at the end.
fn pass_on(
    pipe: Option<impl Read + Send + 'static>,
    mut to: impl Write + Send + 'static,
    end: Sender<()>,
) {
    let Some(mut pipe) = pipe else { return };
    std::thread::spawn(move || {
        _ = io::copy(&mut pipe.by_ref().take(MOST_KEPT), &mut to);
        _ = to.flush();
        let mut rest = vec![0; 1 << 16];
        while pipe.read(&mut rest).is_ok_and(|bytes| bytes > 0) {}
        drop(end);
    });
}
