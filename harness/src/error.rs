//! The kinds of error that are treated apart, and the exit code of each.

use anyhow::Result;
use model::BenchmarkId;
use model::record::{Failure, Stage};
pub(crate) use process::Stop;
use process::secrets::mask;
use serde::{Deserialize, Serialize};

/// The user must change an argument, the config or an input file.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Usage(pub String);

/// Something wrong with a commit rather than with us or the machine. It becomes a row.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub(crate) struct Fault {
    pub stage: Stage,
    /// The cause in one line, then what was printed. Private values are masked.
    pub message: String,
}

impl Fault {
    pub(crate) fn new(stage: Stage, cause: impl Into<String>) -> Self {
        Self {
            stage,
            message: mask::values(&cause.into()),
        }
    }

    /// Blames a failed download on the commit, where it should cost only one commit or one
    /// package. Any other error stays as it is.
    pub(crate) fn from_download(error: anyhow::Error) -> anyhow::Error {
        match error.downcast_ref::<process::NoDownload>() {
            Some(cause) => Self::new(Stage::Build, cause.to_string()).into(),
            None => error,
        }
    }

    pub(crate) fn cause(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// As it is stored: of the whole commit, of a target, or of one of its benchmarks.
    pub(crate) fn of(self, target: Option<&str>, benchmark: Option<&BenchmarkId>) -> Failure {
        let (target, benchmark) = (target.map(String::from), benchmark.cloned());
        Failure {
            target,
            benchmark,
            stage: self.stage,
            message: self.message,
        }
    }

    /// Adds what was printed. Of a long text it keeps both ends, where causes are.
    pub(crate) fn with_output(mut self, output: &str) -> Self {
        const END: usize = 3000;
        let output = mask::values(output);
        let output = output.trim();
        let output = output
            .strip_prefix(&format!("{}\n", self.message))
            .unwrap_or(output);
        if output.len() > 2 * END {
            let (head, tail) = (
                output.floor_char_boundary(END),
                output.ceil_char_boundary(output.len() - END),
            );
            self.message += &format!("\n{}\n[…]\n{}", &output[..head], &output[tail..]);
        } else if !output.is_empty() {
            self.message += &format!("\n{output}");
        }
        self
    }
}

/// The outcome of something that a commit can be to blame for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Attempt<T> {
    Worked(T),
    Failed(Fault),
}

impl<T> Attempt<T> {
    /// Sets a commit's fault apart from the errors that end the run.
    pub(crate) fn of(result: Result<T>) -> Result<Self> {
        match result {
            Ok(value) => Ok(Self::Worked(value)),
            Err(error) => error.downcast().map(Self::Failed),
        }
    }

    pub(crate) fn worked(&self) -> Option<&T> {
        if let Self::Worked(value) = self {
            Some(value)
        } else {
            None
        }
    }

    pub(crate) fn fault(&self) -> Option<&Fault> {
        if let Self::Failed(fault) = self {
            Some(fault)
        } else {
            None
        }
    }

    pub(crate) fn into_result(self) -> Result<T, Fault> {
        match self {
            Self::Worked(value) => Ok(value),
            Self::Failed(fault) => Err(fault),
        }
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
    /// The system's cause outranks the context. A full or busy disk is never the user's
    /// mistake, and a place that they may not use always is, whichever option named it.
    pub(crate) fn of(error: &anyhow::Error) -> Self {
        use std::io::{Error, ErrorKind as Kind};
        let cause = error
            .chain()
            .find_map(|cause| cause.downcast_ref().map(Error::kind));
        match cause {
            _ if error.downcast_ref() == Some(&Stop::Interrupted) => Self::Interrupted,
            Some(
                Kind::StorageFull | Kind::QuotaExceeded | Kind::FileTooLarge | Kind::ResourceBusy,
            ) => Self::NotMeasured,
            Some(Kind::PermissionDenied | Kind::ReadOnlyFilesystem) => Self::Usage,
            _ if error.is::<Usage>() => Self::Usage,
            _ => Self::NotMeasured,
        }
    }
}
