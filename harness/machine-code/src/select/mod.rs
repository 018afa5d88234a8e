//! Tells whether a benchmark can differ between two builds, and where.
//!
//! If all the code that it ran in one build is the same in the other, and so is all that
//! this code can read, then it runs the same there. This module knows nothing of git or
//! of timing.

mod framework_code;
mod habits;
mod lockstep;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use self::framework_code::FrameworkCode;
pub use self::framework_code::{Roles, variables_of_user, variables_used_by};
use self::habits::Habits;
use self::lockstep::{Lockstep, Runs, Walked};
use crate::{PieceId, Program};

/// After a new compiler, a benchmark reaches hundreds of changes.
const MOST_NAMED: usize = 50;

/// What one build's functions a benchmark was seen to enter, by their addresses.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Entered {
    pub functions: BTreeSet<u64>,
    /// Those of its set-up, and of earlier benchmarks whose state it may use.
    pub before: BTreeSet<u64>,
    /// Another run may then enter others.
    pub has_threads: bool,
}

/// Something that differs between two builds, and that a benchmark reaches.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reached {
    /// Data without a name counts as a part of what refers to it.
    Function(String),
    Data(String),
    File(PathBuf),
    /// It read others of this kind in this folder, so a longer run may read this one.
    PossibleFile(PathBuf),
    /// Those that cargo's config or a build script sets.
    Variables,
    /// The list of shared libraries.
    Libraries,
}

/// Two builds of one bench target. `traced` is the one whose runs were watched.
pub struct Selector<'a> {
    traced: &'a Program,
    lockstep: Lockstep<'a>,
    start_up: foldhash::HashSet<PieceId>,
    framework: FrameworkCode<'a>,
    habits: RefCell<foldhash::HashMap<PieceId, Habits>>,
}

impl<'a> Selector<'a> {
    /// `start_up` are the functions that run before any benchmark.
    pub fn new([traced, other]: [&'a Program; 2], start_up: &BTreeSet<u64>, roles: Roles) -> Self {
        let functions = pieces(traced, start_up).collect();
        Self {
            traced,
            lockstep: Lockstep::new(traced, other),
            framework: FrameworkCode::new(traced, &functions, roles),
            habits: RefCell::default(),
            start_up: functions,
        }
    }

    /// Returns the changes that a benchmark reaches.
    pub fn judge(&self, entered: &Entered) -> Vec<Reached> {
        self.walk(entered, entered.has_threads).0.reached
    }

    /// Whether a benchmark that reached no change has a path that a longer run may take: to a
    /// change, or, where `files_differ`, to code that uses files.
    pub fn could_reach_later(&self, entered: &Entered, files_differ: bool) -> bool {
        let (walked, all) = self.walk(entered, true);
        let uses_files =
            |&[old, _]: &[PieceId; 2]| !all.contains(&old) && self.habits(old).asks_for_files;
        !walked.reached.is_empty() || files_differ && walked.functions.iter().any(uses_files)
    }

    /// It also returns the functions that count as entered.
    fn walk(&self, entered: &Entered, on_any_path: bool) -> (Walked, foldhash::HashSet<PieceId>) {
        let own: foldhash::HashSet<_> = pieces(self.traced, &entered.functions).collect();
        let mut all = &self.start_up | &own;
        all.extend(pieces(self.traced, &entered.before));
        let sorted = self.framework.sort(&all, &own);
        let mut needed = all.difference(&sorted.needless);
        let varies = on_any_path || needed.any(|&id| self.habits(id).takes_chances);
        let runs = |id| match all.contains(&id) {
            false => Runs::Never,
            true if sorted.needless.contains(&id) => Runs::Needlessly,
            true if varies && own.contains(&id) => Runs::AnyPath,
            true => Runs::Surely,
        };
        let harmless = self.framework.roles.registering;
        (
            self.lockstep.walk(&runs, &sorted.unconnected, harmless),
            all,
        )
    }

    fn habits(&self, function: PieceId) -> Habits {
        let mut known = self.habits.borrow_mut();
        *known
            .entry(function)
            .or_insert_with(|| Habits::of(self.traced, function))
    }
}

fn pieces(program: &Program, addresses: &BTreeSet<u64>) -> impl Iterator<Item = PieceId> {
    addresses.iter().filter_map(|&address| program.at(address))
}

/// A walk stores these words, and the JSON has them.
impl fmt::Display for Reached {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Function(name) => to.write_str(name),
            Self::Data(name) => write!(to, "the static {name}"),
            Self::File(path) => write!(to, "the file {}", path.display()),
            Self::PossibleFile(path) => write!(to, "perhaps the file {}", path.display()),
            Self::Variables => to.write_str("the variables that cargo sets"),
            Self::Libraries => to.write_str("the list of shared libraries"),
        }
    }
}

/// The first few, in words.
pub fn names(reached: &[Reached]) -> Vec<String> {
    let shown = reached.iter().take(MOST_NAMED);
    shown.map(Reached::to_string).collect()
}
