//! Turns addresses into frames, and tells the timed part of a stack from the rest.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::LazyLock;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use machine_code::{SourceFrame, Symbols};
use regex::Regex;

use super::call_tree::Zone;
use crate::build::framework::Routine;

/// The folder of a crate from a registry, or of one that is vendored under its version.
static PACKAGE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"/([\w-]+?)-\d+\.\d+\.\d+[^/]*/").expect("it is valid"));

/// Parts of the names with which a framework reads its clock, or sums its samples up.
const BOOKKEEPING: [&str; 6] = [
    "::time::",
    "clock_gettime",
    "::measurement::",
    "test::stats::",
    "bencher::stats::",
    "::sync::once",
];

/// An executable or a library, and an address of that file's.
pub(crate) type Code = (Rc<Path>, u64);

pub(crate) struct Frame {
    pub function: String,
    /// The crate's name, with underscores.
    pub package: String,
    /// From the repository's root, where it is the repository's.
    pub file: Option<PathBuf>,
    pub line: u32,
    pub origin: Origin,
    pub is_inlined: bool,
    pub code: Code,
    /// Equal for the same line of the same function.
    pub(super) key: u64,
    /// The debug information covers it.
    pub(super) has_source: bool,
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    /// The repository, or a dependency.
    Program,
    Framework,
    /// The standard library, or a shared library with no debug information.
    System,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    None,
    /// What it calls is timed.
    Timing,
    /// It is the framework's, and makes or drops an input.
    Untimed,
    Bookkeeping,
}

/// Those of one build, while its files are in place.
pub(crate) struct Frames {
    checkout: PathBuf,
    routine: Routine,
    symbols: HashMap<Rc<Path>, Option<Symbols>>,
    known: HashMap<Code, Rc<[Rc<Frame>]>>,
    /// The framework's own source files, by line.
    sources: HashMap<PathBuf, Vec<String>>,
}

impl Frames {
    pub(crate) fn new(checkout: PathBuf, routine: Routine) -> Self {
        let (mut symbols, known, sources): (HashMap<_, _>, _, _) = Default::default();
        // The launcher of a command is no part of it.
        symbols.extend(std::env::current_exe().map(|own| (own.into(), None)));
        Self {
            checkout,
            routine,
            symbols,
            known,
            sources,
        }
    }

    /// The function that holds this address, and then all that are inlined there.
    pub(super) fn at(&mut self, file: &Rc<Path>, address: u64) -> Rc<[Rc<Frame>]> {
        let code = (file.clone(), address);
        if let Some(known) = self.known.get(&code) {
            return known.clone();
        }
        let symbols = self
            .symbols
            .entry(file.clone())
            .or_insert_with(|| Symbols::read(file));
        let mut found = symbols
            .as_ref()
            .map_or(Vec::new(), |all| all.frames(address));
        if found.is_empty() && symbols.is_some() {
            let function = format!("({})", file.file_name().unwrap_or_default().display());
            found.push(SourceFrame {
                function,
                place: None,
            });
        }
        let frames = found.into_iter().enumerate();
        let frames = frames.map(|(depth, one)| Rc::new(self.frame(one, depth > 0, code.clone())));
        let frames: Rc<[_]> = frames.collect();
        self.known.insert(code, frames.clone());
        frames
    }

    /// One that stands for no function.
    pub(super) fn label(&mut self, name: &str) -> Rc<Frame> {
        let source = SourceFrame {
            function: name.to_owned(),
            place: None,
        };
        Rc::new(self.frame(source, false, (Path::new("").into(), 0)))
    }

    fn frame(
        &mut self,
        SourceFrame { function, place }: SourceFrame,
        is_inlined: bool,
        code: Code,
    ) -> Frame {
        let (path, line) = place.unwrap_or_default();
        let file = path.strip_prefix(&self.checkout).ok().map(without_dots);
        let text = path.to_string_lossy();
        let by_folder = PACKAGE
            .captures_iter(&text)
            .last()
            .filter(|_| file.is_none());
        let by_name = function.split_once("::").and_then(|(start, _)| {
            start
                .rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_')
                .next()
        });
        let by_folder = by_folder.map(|found| found.extract::<1>().1[0]);
        let package = by_folder.or(by_name).unwrap_or_default().replace('-', "_");
        let is_standard = ["", "std", "core", "alloc", "__rustc"].contains(&&*package)
            || text.starts_with("/rustc/") && package != "test"
            || text.starts_with("/rust/deps/");
        let origin =
            match () {
                () if file.is_some() => Origin::Program,
                () if is_standard => Origin::System,
                () if self.routine.packages.iter().any(|own| {
                    package == *own || package.strip_prefix("codspeed_") == Some(own)
                }) =>
                {
                    Origin::Framework
                }
                () => Origin::Program,
            };
        let role = match origin {
            Origin::Framework if self.is_untimed(&path, line) => Role::Untimed,
            Origin::Framework if (self.routine.is_timing)(&function) => Role::Timing,
            Origin::Program => Role::None,
            _ if BOOKKEEPING.iter().any(|part| function.contains(part)) => Role::Bookkeeping,
            _ => Role::None,
        };
        let key = FixedState::default().hash_one((&function, line, is_inlined));
        Frame {
            function,
            package,
            file,
            line,
            origin,
            is_inlined,
            code,
            key,
            has_source: path != Path::new(""),
            role,
        }
    }

    /// The closures that make inputs and those that are timed have like names, so only the
    /// framework's line that calls one tells which it is.
    fn is_untimed(&mut self, path: &Path, line: u32) -> bool {
        let lines = self.sources.entry(path.to_owned()).or_insert_with(|| {
            let text = std::fs::read_to_string(path).unwrap_or_default();
            text.lines().map(String::from).collect()
        });
        let line = lines.get((line as usize).wrapping_sub(1));
        line.is_some_and(|line| {
            self.routine
                .untimed_calls
                .iter()
                .any(|call| line.contains(call))
        })
    }
}

/// A module's `#[path]` may lead upwards.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path {
        if part != ".." || !plain.pop() {
            plain.push(part);
        }
    }
    plain
}

/// The part of a run that a stack has come to, from its outer end.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Part {
    /// The framework has called the routine.
    pub is_timed: bool,
    /// What follows is the framework's business, unless it calls the routine.
    is_aside: bool,
    /// Its frames are kept.
    is_kept: bool,
    /// Some of those are the program's.
    has_program: bool,
}

impl Part {
    /// With `keeps_all`, frames outside the timed part are kept too.
    pub(super) fn after(self, frames: &[Rc<Frame>], keeps_all: bool) -> Self {
        frames.iter().fold(self, |mut part, frame| {
            match frame.role {
                Role::Timing => {
                    part = Self {
                        is_timed: true,
                        ..Self::default()
                    }
                }
                Role::Untimed => part.is_aside = true,
                Role::Bookkeeping if part.is_timed && part.has_program => {}
                Role::Bookkeeping => part.is_aside |= part.is_timed || keeps_all,
                Role::None => {}
            }
            part.is_kept = part.is_timed || keeps_all;
            part.has_program |= part.is_kept && frame.origin == Origin::Program;
            part
        })
    }
}

impl Zone for Part {
    fn is_detailed(self) -> bool {
        self.is_kept && !self.is_aside
    }
}

/// A stack so far.
#[derive(Clone, Default)]
pub(super) struct Progress {
    /// Since the framework called the routine. The framework's own are left out.
    pub frames: Vec<Rc<Frame>>,
    pub part: Part,
    /// The routine itself looks at the clock.
    pub reads_clock: bool,
}

impl Progress {
    pub(super) fn advanced(&self, frames: &[Rc<Frame>], keeps_all: bool) -> Self {
        let mut next = self.clone();
        for frame in frames {
            let part = next.part.after(std::slice::from_ref(frame), keeps_all);
            if frame.role == Role::Timing {
                next.frames.clear();
            }
            next.reads_clock |= part.is_timed
                && part.is_detailed()
                && frame.function.starts_with("std::time::Instant");
            // Without debug information, the routine is inlined into the framework's functions.
            if part.is_detailed() && (frame.origin != Origin::Framework || !part.is_timed) {
                next.frames.push(frame.clone());
            }
            next.part = part;
        }
        next
    }

    pub(super) fn counts(&self) -> bool {
        self.part.is_detailed() && !self.frames.is_empty()
    }
}

pub(super) fn has_timing(frames: &[Rc<Frame>]) -> bool {
    frames.iter().any(|frame| frame.role == Role::Timing)
}
