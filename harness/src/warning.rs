//! What needs the user's attention, and stops nothing. `ui` has the words for each.

use std::collections::BTreeSet;
use std::path::PathBuf;

use machine_code::Opaque;
use model::{BenchmarkId, CommitId};

use crate::error::Fault;

#[derive(Clone, Debug)]
pub(crate) enum Warning {
    /// Benchmarks that don't run. `what` is a target's id, or a package's manifest.
    LeftOut {
        what: String,
        why: Omission,
    },
    /// A package that no commit has, by the target that uses it.
    OutsidePackage(String),

    /// A file that the code names, and that only the working tree has.
    UntrackedInput(PathBuf),
    /// A tracked file that a benchmark read, and that is no part of its fingerprint.
    WithheldVariable(String),
    /// A submodule or a large file that the clone lacks.
    Absent(Fault),
    UnselectedCommand(BenchmarkId),
    /// The config's pattern.
    SlowLeftOut(String),
    IgnoredReport {
        benchmark: BenchmarkId,
        cause: String,
    },
    ShallowHistory,
    CacheTooSmall,
    /// With the error.
    NotExplained(String),
    /// It was charted, and failed when the gate compared these commits.
    NotSettled {
        benchmark: BenchmarkId,
        commits: model::Pair<model::CommitId>,
        fault: Fault,
    },
    /// Its benchmarks can't be told apart, so all are timed if it differs.
    WholeExecutable(Blind),

    UnreadableBaseConfig,
    /// Each as `key = value`.
    EditedConfig {
        dropped: Vec<String>,
        set: Vec<String>,
    },
    /// The reason of an `[[accept]]` that the base has already.
    SpentAccept(String),
    TrailersCutOff(CommitId),
    IgnoredTrailer {
        commit: CommitId,
        cause: String,
    },
    /// `owner` is the accepted slowdown or the key that has it, and absent for a rule.
    IdlePattern {
        pattern: String,
        owner: Option<String>,
        example: BenchmarkId,
    },
    /// `rule` counts from 1.
    UnreportedMetric {
        rule: usize,
        metric: String,
        reported: Vec<String>,
    },
    PossibleRename {
        gone: BenchmarkId,
        new: BenchmarkId,
    },
    OptimisedAway(BenchmarkId),
    /// They are inconclusive, with an estimate far over the threshold.
    ProbablyRegressed(Vec<String>),
    NoFullRun(Vec<String>),
    /// So many had none, since another of their cause had one.
    SomeFullRuns(usize),
    /// `--quick` left out some full runs.
    Provisional,
    OneCommit,
    FilterMatchesNothing {
        filter: String,
        example: BenchmarkId,
    },
    NoBenchmark,

    IgnoredColumns(Vec<String>),
    /// Their lines in the file.
    RowsWithoutValue(Vec<u64>),
    ResultsWithoutNumber(usize),
    /// Neither the file nor the user names a commit.
    AssumedCommit,
    SharedNames(Vec<String>),
    FailedCommands(Vec<String>),
    /// They were saved long before the others.
    StaleResults(Vec<String>),
    /// Each name, with two units that can't be converted.
    SplitByUnit(Vec<(String, [String; 2])>),
    /// The file gives no unit for these benchmarks.
    NoUnit(Vec<String>),
    /// Each benchmark, with the numbers of its times of 0 and of all its times.
    ZeroTimes(Vec<(String, usize, usize)>),
    SortedByDate,
    /// The commits' names do.
    CountsDown,
    GuessedColumn {
        role: String,
        heading: String,
    },
    RowOfSums(u64),
    /// An earlier file of one import had other values for these benchmarks.
    ReplacedValues(Vec<String>),
    ImportedOffLine {
        off: usize,
        commits: usize,
    },
    /// `copy` is where the damaged file is kept, if it was repaired.
    DamagedDatabase {
        database: PathBuf,
        records: Vec<String>,
        copy: Option<PathBuf>,
    },
    /// A file of the data branch. `has_copy` says whether its record could still be had.
    DamagedFile {
        path: String,
        cause: String,
        has_copy: bool,
    },
    /// A sound file of the data branch says something else than the database.
    DifferingRecord {
        path: String,
        is_replaced: bool,
    },
    /// Of this commit. It can't be split.
    RecordTooLarge(CommitId),
    NoSourceUrl,
    SourceNotOnTheWeb,
    /// This workflow names a source that can move.
    SourceNotPinned(PathBuf),
    /// The step for the action was edited there.
    SourceNotSet(PathBuf),
    /// With the action's input for this one.
    OtherWorkspaceGated(String),
    /// What shows that the repository has a Pages site already.
    OtherSite(String),
}

#[derive(Clone, Debug)]
pub(crate) enum Blind {
    Opaque(Opaque),
    Runner,
    Untraced(Fault),
}

/// Why benchmarks don't run.
#[derive(Clone, Debug)]
pub(crate) enum Omission {
    /// It takes no framework's options.
    OwnMain,
    /// Its table has `bench = false`.
    NotBenched,
    SwitchedOff {
        switches: BTreeSet<Switch>,
        is_for_all: bool,
    },
    ListsNothing,
    /// Their names.
    Ignored(Vec<String>),
    /// The source has benchmarks of these names, and the executable doesn't.
    NotCompiled(Vec<String>),
    /// Another package has the name of the one with this manifest.
    NameTaken(PathBuf),
    /// The package with this manifest is probably a test's input.
    AmongTests(PathBuf),
    Broken(Fault),
}

impl Omission {
    pub(crate) fn is_for_all(&self) -> bool {
        match self {
            Self::SwitchedOff { is_for_all, .. } => *is_for_all,
            other => !matches!(other, Self::Ignored(_) | Self::NotCompiled(_)),
        }
    }
}

/// What a `cfg` condition asks for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Switch {
    Feature(String),
    /// A feature that must be off.
    Without(String),
    /// Of the processor.
    TargetFeature(String),
    /// As `--cfg` sets it.
    Name(String),
}
