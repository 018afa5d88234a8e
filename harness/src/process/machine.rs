//! Tells the faults of the machine, which pass, from those of a commit, which are stored.

use std::io::Write;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow};
use regex::{Regex, RegexSet};

use super::{Ending, Finished};
use crate::error::Fault;
use crate::record::Stage;
use crate::secrets::mask;

const NO_DOWNLOAD: &str = "failed to download|network failure seems to have happened|\
    could not download file from|failed to get successful HTTP response from .* got (5\\d\\d|429)|\
    --offline was specified|you're using offline mode";

/// The network may be down, or a dependency may be gone for good. Nothing tells which.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct NoDownload(String);

impl NoDownload {
    /// Where it should cost only one commit or one package. Any other error stays as it is.
    pub(crate) fn into_fault(error: anyhow::Error) -> anyhow::Error {
        match error.downcast_ref() {
            Some(Self(cause)) => Fault::new(Stage::Build, cause).into(),
            None => error,
        }
    }
}

/// What tools print when the machine is at fault, not the commit.
static PASSING: LazyLock<RegexSet> = LazyLock::new(|| {
    let signs = [
        "No space left on device|Disk quota exceeded|Read-only file system|Cannot \
         allocate memory",
        // The compiler, the linker or a C compiler was killed, as for want of memory.
        r"signal:? 9\b|Killed signal terminated program|unable to execute command: Killed",
        "Smudge error",
        NO_DOWNLOAD,
    ];
    RegexSet::new(signs).expect("they are valid")
});

/// Causes that stay, though they come under one of those headings.
const LASTING: [&str; 5] = [
    ", got 404",
    ", got 410",
    "failed to parse manifest",
    "nonexistent rust version",
    "status code: 404",
];

/// Whether a benchmark's failure may be the machine's, such as a kill for want of
/// memory. It may as well be its own.
pub(crate) fn may_pass(message: &str) -> bool {
    PASSING.is_match(message) && !LASTING.iter().any(|cause| message.contains(cause))
}

/// For a tool that failed, with the lines that are its own words. An error here ends
/// the run.
pub(crate) fn check_machine<'a>(
    program: &str,
    done: &Finished,
    said: impl Iterator<Item = &'a str> + Clone,
) -> Result<()> {
    let was_killed = matches!(done.ending, Ending::Failed(status) if status.code().is_none());
    let lasts = said
        .clone()
        .any(|line| LASTING.iter().any(|cause| line.contains(cause)));
    let sign = said.filter(|_| !lasts).find(|line| PASSING.is_match(line));
    if was_killed || sign.is_some() {
        let sign = mask::output(sign.unwrap_or_default().trim());
        let cause = match Regex::new(NO_DOWNLOAD)?.is_match(&sign) {
            true => NoDownload(sign).into(),
            false => anyhow!(sign),
        };
        let ending = &done.ending;
        return Err(cause.context(format!(
            "{program} {ending} through no fault of the commit, so nothing is stored for it"
        )));
    }
    Ok(())
}

/// On a full or read-only disk anything can fail, and may not even get to say why.
pub(crate) fn check_room(cache: &Path) -> Result<()> {
    try_writing(cache)
        .and_then(|()| try_writing(&std::env::temp_dir()))
        .context("what failed is not held against the commit")
}

/// Children work in the temporary folder, and may fail there without saying why.
pub(crate) fn name_full_disk(error: anyhow::Error) -> anyhow::Error {
    match try_writing(&std::env::temp_dir()) {
        Err(full) if !format!("{error:#}").contains(&full.to_string()) => {
            error.context(format!("{full:#}"))
        }
        _ => error,
    }
}

fn try_writing(folder: &Path) -> Result<()> {
    let write = || tempfile::tempfile_in(folder)?.write_all(&vec![1; 1 << 20]);
    write().with_context(|| format!("cannot write in {}", folder.display()))
}
