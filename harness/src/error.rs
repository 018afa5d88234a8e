//! The kinds of error that are treated apart, and the exit code of each.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::process::{Ending, Finished};
use crate::record::Stage;

/// The user must change an argument, the config or an input file.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Usage(pub String);

#[derive(Debug, thiserror::Error)]
#[error("interrupted; what was stored is kept")]
pub(crate) struct Interrupted;

/// Something wrong with a commit rather than with us or the machine. It becomes a row.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Fault {
    pub stage: Stage,
    /// The cause in one line, then what was printed.
    pub message: String,
}

impl Fault {
    pub(crate) fn new(stage: Stage, cause: impl Into<String>) -> Self {
        Self { stage, message: cause.into() }
    }

    pub(crate) fn cause(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// Adds what was printed. Of a long text it keeps both ends, where causes are.
    pub(crate) fn with_output(mut self, output: &str) -> Self {
        const END: usize = 3000;
        let output = output.trim();
        let output = output.strip_prefix(&format!("{}\n", self.message)).unwrap_or(output);
        if output.len() > 2 * END {
            let (head, tail) =
                (output.floor_char_boundary(END), output.ceil_char_boundary(output.len() - END));
            self.message += &format!("\n{}\n[…]\n{}", &output[..head], &output[tail..]);
        } else if !output.is_empty() {
            self.message += &format!("\n{output}");
        }
        self
    }
}

/// What tools print when the machine is at fault, not the commit.
const PASSING_FAULTS: [&str; 9] = [
    "No space left on device",
    "Disk quota exceeded",
    "Read-only file system",
    "(signal: 9, SIGKILL",
    "failed to download",
    "spurious network error",
    "--offline was specified",
    "you're using offline mode",
    "could not download file from",
];

/// For a tool that failed, with the lines that are its own words. An error here ends the run.
pub(crate) fn check_machine<'a>(
    program: &str,
    done: &Finished,
    mut said: impl Iterator<Item = &'a str>,
) -> Result<()> {
    let was_killed = matches!(done.ending, Ending::Failed(status) if status.code().is_none());
    let sign = said.find(|line| PASSING_FAULTS.iter().any(|sign| line.contains(sign)));
    if was_killed || sign.is_some() {
        bail!(
            "{program} {} through no fault of the commit, so nothing is stored for it:\n{}",
            done.ending,
            sign.unwrap_or_default().trim()
        );
    }
    Ok(())
}

/// On a full or read-only disk anything can fail, and may not even get to say why.
pub(crate) fn check_room(folder: &Path) -> Result<()> {
    let write = || tempfile::tempfile_in(folder)?.write_all(&vec![1; 1 << 20]);
    write().with_context(|| {
        format!("cannot write in {}, so this commit's failures are not stored", folder.display())
    })
}

/// Sets a commit's fault apart from the errors that end the run.
pub(crate) fn contain<T>(result: Result<T>) -> Result<Result<T, Fault>> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(error) => error.downcast().map(Err),
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Exit {
    Done = 0,
    GateFailed = 1,
    Usage = 2,
    NotMeasured = 3,
    Inconclusive = 4,
    Interrupted = 130,
}

impl Exit {
    pub(crate) fn of(error: &anyhow::Error) -> Self {
        match () {
            () if error.is::<Interrupted>() => Self::Interrupted,
            () if error.is::<Usage>() => Self::Usage,
            () => Self::NotMeasured,
        }
    }
}
