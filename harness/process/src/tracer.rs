//! A process between benchtrail and a benchmark or a build, which sees the functions that it
//! enters, the files that it uses and the programs that it starts.
//!
//! Each function gets a breakpoint that is taken out at its first hit, and put back for the next
//! step. Only the system calls that take a path are stopped at, so a run soon goes at full speed.
//! It needs no privilege, since what it traces is its child.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use machine_code::select::Entered;
use serde::{Deserialize, Serialize};

use super::{Ending, folders, launcher, system};

/// The first argument that makes this program the tracer.
pub(super) const WORD: &str = "--trace";

/// The first argument of the tracer's child, which filters its system calls and then becomes
/// the program. So the program's own start is traced like any other.
pub(super) const CHILD_WORD: &str = "--traced";

#[derive(Default, Serialize, Deserialize)]
pub struct Plan {
    /// The programs whose functions are watched, wherever they are started, by their real paths.
    pub programs: BTreeMap<PathBuf, Functions>,
    /// Only the files in this folder are logged, by their paths from it.
    pub root: PathBuf,
    /// With a log, it is cargo's children that are watched, each for the package that it builds.
    /// Each use of a file is appended there at once, so that a kill loses none.
    pub build_log: Option<PathBuf>,
}

/// Addresses are those of the program's file.
#[derive(Clone, Serialize, Deserialize)]
pub struct Functions {
    pub entry: u64,
    /// In order.
    pub addresses: Vec<u64>,
    /// The variables whose changes are noted at the end of each step.
    pub variables: Vec<std::ops::Range<u64>>,
}

/// What a program did between two announcements.
#[derive(Default, Serialize, Deserialize)]
pub struct Trace {
    /// For each of the plan's programs that ran.
    pub programs: BTreeMap<PathBuf, Entered>,
    /// In their order. A build has them only in its log.
    pub files: Vec<FileUse>,
    /// The addresses of the plan's variables that changed.
    pub written: BTreeSet<u64>,
    /// Those that changed more than once, unlike one that is filled at its first use.
    pub rewritten: BTreeSet<u64>,
}

/// One line of the log.
#[derive(Clone, Serialize, Deserialize)]
pub struct FileUse {
    pub user: User,
    pub path: PathBuf,
    pub kind: Use,
    /// Whether a plain file was there at that moment.
    pub was_file: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum User {
    /// rustc, for a source of its own package. cargo knows when those change.
    Compiler,
    /// A build script, a macro or a tool, while this package was built.
    Package(String),
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Use {
    /// It asked whether the file exists, or for its size, or started it.
    Inspect,
    Open,
    /// It opened the file, and would have made it.
    Create,
    List,
    /// It may have used any file unseen, as through `io_uring`.
    Unknown,
}

/// Whether a child can be traced here. Some containers forbid it.
pub fn is_available() -> bool {
    static WORKS: LazyLock<Result<bool>> = LazyLock::new(|| {
        let folder = folders::temporary_folder()?;
        let plan = Plan {
            root: folder.path().to_owned(),

            ..Plan::default()
        };
        let words = wrapper(&plan, folder.path())?;
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).args(["sh", "-c", ":"]);
        Ok(super::run(&mut command, Duration::from_secs(60))?.ending == Ending::Success)
    });
    system::CAN_TRACE && matches!(*WORKS, Ok(true))
}

/// The words that go before a program to trace it.
pub fn wrapper(plan: &Plan, folder: &Path) -> Result<Vec<OsString>> {
    fs_err::write(folder.join("plan"), postcard::to_stdvec(plan)?)?;
    launcher::wrapper(WORD, folder)
}

/// Returns a trace for each step, or `None` where the tracer could not do its work.
pub fn result(folder: &Path) -> Option<Vec<Trace>> {
    postcard::from_bytes(&std::fs::read(folder.join("trace")).ok()?).ok()
}

/// Returns the log's lines in their order, without repeats. A kill may have cut one short.
pub fn read_log(log: &Path) -> Vec<FileUse> {
    let (text, mut seen) = (std::fs::read(log).unwrap_or_default(), BTreeSet::new());
    let lines = text
        .split(|&byte| byte == b'\n')
        .filter(|line| seen.insert(*line));
    lines
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}

/// It returns the program's exit code.
pub(super) fn run(words: &[OsString]) -> Result<u8> {
    let [folder, program, arguments @ ..] = words else {
        bail!("only benchtrail starts the tracer");
    };
    let folder = PathBuf::from(folder);
    let plan: Plan = postcard::from_bytes(&fs_err::read(folder.join("plan"))?)?;
    let child = launcher::wrapper(CHILD_WORD, program.as_ref())?;
    let mut command = Command::new(&child[0]);
    command.args(&child[1..]).args(arguments);
    let (trace, code) = system::trace(&mut command, &plan).context("cannot trace a child")?;
    fs_err::write(folder.join("trace"), postcard::to_stdvec(&trace)?)?;
    Ok(code)
}

pub(super) fn run_child(words: &[OsString]) -> Result<u8> {
    let (program, arguments) = words.split_first().context("only the tracer starts this")?;
    let error = system::become_traced(Command::new(program).args(arguments));
    Err(error).with_context(|| format!("cannot start {}", program.display()))
}
