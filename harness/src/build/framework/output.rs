//! What one run of a bench executable left.

use std::path::PathBuf;

use model::record::Stage;
use process::secrets::mask;
use process::{Ending, Finished, Step};
use tempfile::TempDir;

use super::self_reported::{self, Named};
use crate::error::Fault;

pub(crate) struct Output {
    pub process: Finished,
    /// Whether its time limit was the user's `--timeout`.
    pub had_timeout: bool,
    /// It was empty before the run, so old output is never read.
    pub folder: Option<TempDir>,
    pub self_reported: String,
    /// A file of the checkout that it changed, and that was put back or removed.
    pub edited: Option<PathBuf>,
    /// What was seen before its first announcement, and after each.
    pub steps: Vec<Step>,
}

impl Output {
    /// Why the process failed, if it did.
    pub(crate) fn fault(&self) -> Option<Fault> {
        let Finished { ending, stderr, .. } = &self.process;
        if *ending == Ending::Success {
            return None;
        }
        let stderr = mask::values(stderr);
        let said: Vec<_> = stderr
            .trim()
            .lines()
            .filter(|line| !line.starts_with("Timer precision:"))
            .collect();
        let mut panic = stderr
            .lines()
            .skip_while(|line| !line.contains(" panicked at "));
        let cause = match (
            ending,
            panic
                .next()
                .and_then(|line| line.split_once(" panicked at ")),
        ) {
            (Ending::TimedOut(_), _) if self.had_timeout => {
                format!("{ending}; --timeout raises the limit")
            }
            (Ending::Failed(_), Some((_, place))) => {
                format!(
                    "panicked at {place} {:.300}",
                    panic.next().unwrap_or_default()
                )
            }
            _ => said
                .last()
                .map_or(ending.to_string(), |line| format!("{ending} ({line:.300})")),
        };
        Some(Fault::new(Stage::Run, cause).with_output(&said.join("\n")))
    }

    /// It fails where the benchmark did, or said that it is unavailable.
    pub(crate) fn check_untimed(&self) -> Result<(), Fault> {
        let reported = self_reported::read(&self.self_reported, |_| Named::This);
        let unavailable = reported
            .unavailable
            .map(|why| Fault::new(Stage::Unavailable, why));
        unavailable.or(self.fault()).map_or(Ok(()), Err)
    }

    pub(super) fn succeeded(self) -> anyhow::Result<Self> {
        self.fault().map_or(Ok(self), |fault| Err(fault.into()))
    }
}
