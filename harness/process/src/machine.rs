//! Tells the faults of the machine, which pass, from those of a commit, which are stored.

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::sync::{LazyLock, Mutex};
use std::thread;

use anyhow::{Context, Result, anyhow, bail};
use regex::{Regex, RegexSet};

use super::{Ending, Finished, folders, system};
use crate::secrets::mask;

/// cargo, a few compilers and a linker need about this many at once.
const MIN_THREADS: usize = 48;

const NO_DOWNLOAD: &str = "failed to download|network failure seems to have happened|\
    could not download file from|failed to get successful HTTP response from .* got (5\\d\\d|429)|\
    --offline was specified|you're using offline mode";

const CREDENTIAL_HINT: &str =
    "If a proxy or a registry needs a credential, name its variable in `pass-env`";

/// The network may be down, or a dependency may be gone for good. Nothing tells which.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoDownload(String);

/// What tools print when the machine is at fault, not the commit.
static PASSING: LazyLock<RegexSet> = LazyLock::new(|| {
    let signs = [
        "No space left on device|Disk quota exceeded|Read-only file system|Cannot \
         allocate memory",
        // The compiler, the linker or a C compiler was killed, as for want of memory.
        r"signal:? 9\b|Killed signal terminated program|unable to execute command: Killed",
        // A limit on processes or on open files.
        r"Resource temporarily unavailable|Too many open files|(?i:cannot|can't) fork|failed to spawn thread",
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

/// Whether a stored failure names a cause that passes, such as a registry out of reach.
pub fn may_pass(message: &str) -> bool {
    PASSING.is_match(message) && !LASTING.iter().any(|cause| message.contains(cause))
}

/// For a tool that failed, with the lines that are its own words. An error here ends
/// the run.
pub fn check_machine<'a>(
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
        let sign = mask::values(sign.unwrap_or_default().trim());
        let cause = match Regex::new(NO_DOWNLOAD)?.is_match(&sign) {
            true => NoDownload(format!("{sign}. {CREDENTIAL_HINT}")).into(),
            false => anyhow!(sign),
        };
        let ending = &done.ending;
        return Err(cause.context(format!(
            "{program} {ending} through no fault of the commit, so nothing is stored for it"
        )));
    }
    Ok(())
}

/// A machine that lacks any of these makes builds and benchmarks fail, often without a word of
/// why. So this comes before a failure is held against a commit.
pub fn check_resources() -> Result<()> {
    try_writing(&folders::temporary())
        .and_then(|()| try_system())
        .and_then(|()| check_can_execute())
        .context("what failed is not held against the commit")
}

/// The temporary folder is in the cache, where all that is built must run.
pub fn check_can_execute() -> Result<()> {
    match system::try_executing(&folders::temporary()) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => bail!(
            "programs can't run in the cache folder, which is probably mounted `noexec`; choose \
             another with --cache-dir"
        ),
        // Another thread forked while the script was open. The right to execute is checked first.
        Err(error) if error.kind() == ErrorKind::ExecutableFileBusy => Ok(()),
        result => result.context("cannot start a program in the cache folder"),
    }
}

/// Adds the shortage that may be behind an error.
pub fn name_shortage(error: anyhow::Error) -> anyhow::Error {
    match try_system() {
        Err(shortage) if !format!("{error:#}").contains(&shortage.to_string()) => {
            error.context(format!("{shortage:#}"))
        }
        _ => error,
    }
}

/// Children work in the system's temporary folder. Their threads count as processes.
fn try_system() -> Result<()> {
    try_writing(&std::env::temp_dir())?;
    let gate = Mutex::new(());
    thread::scope(|scope| {
        let _closed = gate.lock();
        let wait = || drop(gate.lock());
        (0..MIN_THREADS)
            .try_for_each(|_| thread::Builder::new().spawn_scoped(scope, wait).map(drop))
    })
    .context("too few processes can start, as under a low `ulimit -u` or `ulimit -v`, or a container's limit")
}

fn try_writing(folder: &Path) -> Result<()> {
    let write = || tempfile::tempfile_in(folder)?.write_all(&vec![1; 1 << 20]);
    write().with_context(|| format!("cannot write in {}", folder.display()))
}
