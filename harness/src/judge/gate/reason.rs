//! Why the gate gave a verdict. `ui` has the words for each.

use std::time::Duration;

use machine_code::select::Reached;
use model::amounts::{Percent, Quantity};
use model::record::{Metric, Stage};
use model::{BenchmarkId, Better, Explanation, Instructions, Pair};
use statistics::{Decision, Shift};

use crate::error::{Fault, Stop};
use crate::measure::{Uncounted, Unseen};
use crate::warning::Warning;

#[derive(Clone)]
pub(crate) enum Reason {
    SameBuild,
    /// The builds differ only in files that it was seen not to read.
    SameButForUnreadFiles,
    /// The builds differ only where it doesn't go.
    Unreached,
    Reaches(Vec<Reached>),
    TimedInDoubt(Unseen),
    /// It ran without this untracked file, which it looks for.
    LacksInput(std::path::PathBuf),
    Added,
    Removed,
    NoBase(Fault),
    BaseFailsAtTimes(Fault),
    Broken(Fault),
    BrokenAtBaseToo(Stage),
    RunsAtBase,
    FailedAfterRunning(Fault),
    /// The command ended before it had a verdict.
    Unfinished {
        stop: Stop,
        pairs: usize,
    },

    OverThreshold {
        movement: Movement,
        allowance: Allowance,
        proof: Proof,
    },
    WorseFromZero {
        movement: Movement,
        tolerance: f64,
    },
    Undecided {
        movement: Movement,
        allowance: Allowance,
        over: usize,
        pairs: usize,
    },
    /// About so many in all would settle it.
    NeedsPairs {
        pairs: usize,
        time: Duration,
    },
    /// No number of pairs would. It would pass under this threshold.
    AtTheLimit(Option<Percent>),
    /// Its interval is too wide to tell how many would.
    PairsDisagree,
    Accepted {
        movement: Movement,
        threshold: Percent,
        allowance: Allowance,
        proof: Proof,
    },
    Improved {
        movement: Movement,
        threshold: Percent,
    },
    WithinThreshold {
        movement: Movement,
        allowance: Allowance,
        proof: Proof,
    },
    /// It is over a threshold of the base's, which head's config drops.
    NoLongerGated {
        movement: Movement,
        threshold: Percent,
    },
    LostGatedMetric(Metric),
    /// Why a gated metric has no value on either side.
    NotCounted(String),
    /// Of a metric that isn't gated.
    AlsoMoved(Movement),
    /// The base's time and head's.
    OptimisedAway(Pair<f64>),
    /// The failure that ended its turns, or its place beside other benchmarks.
    Setback(Fault),
    /// The figures are of full runs, and the quick rounds gave this ratio.
    OfFullRuns(f64),
    /// The figures are of quick rounds, and a full run gave this ratio.
    WorseInFullRun(f64),
    NoFullRun,
    FullRunFailed(Fault),
    FullRunFailedAtBase(Fault),
    /// The figures are across so many layouts, and the first ones gave this ratio.
    OnlyInOneLayout {
        ratio: f64,
        layouts: usize,
    },
    InAllLayouts {
        ratio: f64,
        layouts: usize,
    },
    NoOtherLayouts,
    /// Those of one iteration, for a time that is undecided.
    Instructions(Pair<f64>),
    FactMoved {
        name: String,
        from: Option<String>,
        to: Option<String>,
    },

    RequiredFact {
        name: String,
        wanted: String,
        found: Option<String>,
    },
    /// These two are of a benchmark that doesn't run.
    FactUnchecked {
        name: String,
        wanted: String,
    },
    BudgetUnchecked {
        metric: String,
    },
    LostBudgetMetric(String),
    PercentileNeedsSamples(String),
    Budget(BudgetCheck),
    BaseNearBudget {
        value: f64,
        unit: String,
    },
    /// A rule with a budget names a metric that nothing reports.
    Unreported(Warning),
    CounterpartMissing(BenchmarkId),
    CounterpartBroken(BenchmarkId),
    CounterpartFailed(Fault),
    RatioLacksMetric {
        metric: String,
        other: BenchmarkId,
    },
    Ratio(RatioCheck),

    /// The benchmark's own change made this ratio.
    Redefined(Option<f64>),
    /// The figures are of the code alone, and `together` has the benchmark's change too.
    OfCodeAlone {
        method: Separation,
        together: Option<f64>,
    },
    /// `alone` is what the code alone gave, unless those builds were equal.
    CodeHasNoPart {
        method: Separation,
        alone: Option<Box<Reason>>,
    },
    NotSeparated {
        files: Vec<String>,
        obstacle: Obstacle,
    },
    SeparationCutShort(Vec<String>),
    MayAcceptByTrailer,

    Work {
        explanation: Box<Explanation>,
        instructions: Option<Instructions>,
        /// Of the time.
        has_risen: bool,
    },
    Uncounted(Uncounted),
    Differs(Context),
}

/// How a metric moved from the base to head.
#[derive(Clone)]
pub(crate) struct Movement {
    pub metric: Metric,
    pub shift: Shift,
}

/// What a movement was held against.
#[derive(Clone)]
pub(crate) enum Allowance {
    Threshold(Percent),
    /// With the trailer or the `[[accept]]` that it comes from.
    Accepted(Percent, String),
    /// Head's own config raises the base's threshold to this.
    Loosened(Percent),
    /// In the metric's unit.
    Tolerance(f64),
}

#[derive(Clone, Copy)]
pub(crate) enum Proof {
    Exact,
    /// So many pairs of them.
    FullRuns(usize),
    Over {
        count: usize,
        pairs: usize,
        bound: Percent,
    },
    Within {
        count: usize,
        pairs: usize,
    },
}

#[derive(Clone)]
pub(crate) struct BudgetCheck {
    pub percentile: Option<f64>,
    pub observations: usize,
    pub value: f64,
    pub unit: String,
    pub budget: Quantity,
    pub is_maximum: bool,
    pub decision: Decision,
}

#[derive(Clone)]
pub(crate) struct RatioCheck {
    pub other: BenchmarkId,
    pub better: Better,
    /// The worse over the better.
    pub ratio: Option<f64>,
    pub pairs: usize,
    pub most: f64,
    pub decision: Decision,
}

/// How an edited benchmark was told from the code that it measures.
#[derive(Clone)]
pub(crate) struct Separation {
    pub files: Vec<String>,
    /// Where head's benchmark doesn't work on the base's code, the base's ran on head's
    /// code.
    pub first_obstacle: Option<Obstacle>,
}

/// Why one commit's benchmark doesn't run on the other's code.
#[derive(Clone)]
pub(crate) enum Obstacle {
    Fault(Fault),
    Missing(BenchmarkId),
}

/// What differs between the two commits, beside the results.
#[derive(Clone)]
pub(crate) enum Context {
    Toolchain(Pair<String>),
    Dependencies(Vec<String>),
    Files(Vec<String>),
}
