//! What the gate has found so far.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use machine_code::select;
use model::record::Samples;
use model::{BenchmarkId, Pair, Side, TIME};
use statistics::{FEWEST_PAIRS, Noise, Shift};

use super::finding::Finding;
use super::goal::{self, Decide, Topic};
use super::neighbours::Observed;
use super::{Context, Reason, thresholds};
use crate::build::Edits;
use crate::error::{Fault, Stop};
use crate::judge::engine::{Answer, End};
use crate::measure::{Benchmark, Runner};
use crate::warning::Warning;

#[derive(Default)]
pub(crate) struct Results {
    /// Once the gate has ended, there is one for each metric of each benchmark, worst
    /// first.
    pub findings: Vec<Finding>,
    pub failures: Vec<BuildFailure>,
    pub context: Vec<Context>,
    pub warnings: Vec<Warning>,
    /// Why it ended early, if it did.
    pub stop: Option<Stop>,
    /// The ids of all that head has, whatever the filter.
    pub(super) ids: Vec<BenchmarkId>,
    /// Each benchmark that was measured, with each metric that it gave.
    pub(super) metrics: BTreeSet<(BenchmarkId, String)>,
    pub(super) why_timed: HashMap<BenchmarkId, Reason>,
    /// Each benchmark's newest comparison, which its verdict rests on.
    pub(super) compared: HashMap<BenchmarkId, Compared>,
    /// What a walk will store. A gate has none.
    pub(super) observed: BTreeMap<BenchmarkId, Observed>,
}

#[derive(Clone)]
pub(super) struct Compared {
    pub sides: Pair<Benchmark>,
    /// By the metric's name.
    pub shifts: HashMap<String, Shift>,
    pub noise: Noise,
    pub needs_company: bool,
    /// Its quick rounds were cut short, and it has had no full run.
    pub needs_full_run: bool,
    /// Its quick rounds showed a sign that a longer run would differ.
    pub may_drift: bool,
    /// A full run has taken the place of its quick rounds.
    pub is_overruled: bool,
    /// The first changed functions, data and files that it reaches.
    pub reaches: Vec<String>,
}

impl Compared {
    /// `None` without a pair of two sides.
    pub(super) fn of(Answer { pairing, end, .. }: &Answer<Decide>) -> Option<Self> {
        let shift = |samples: &Samples| (samples.metric.name.clone(), thresholds::shift(samples));
        let is_whole = matches!(end, End::Settled | End::OutOfTime);
        let values = [&pairing.candidate, pairing.reference.as_ref()?].map(Runner::main_values);
        Some(Self {
            sides: pairing.sides().filter(|_| is_whole)?,
            shifts: pairing.samples().iter().map(shift).collect(),
            noise: Noise::of(&values[0], &values[1], pairing.is_serial()),
            needs_company: pairing.may_need_company(),
            needs_full_run: pairing.is_cut(),
            may_drift: pairing.is_too_short() || pairing.benchmarks().any(Benchmark::may_drift),
            is_overruled: false,
            reaches: Vec::new(),
        })
    }

    /// Benchmarks that reach the same change first are taken to move for one reason, unless only one
    /// of them uses the state of another. So are those of one target that were not traced.
    pub(super) fn cause(&self) -> (String, bool) {
        let new = &self.sides.new;
        let change = self.reaches.first().unwrap_or(&new.build().target);
        (change.clone(), new.has_cut_feeder())
    }
}

/// A whole side, or one of its targets, could not be built or listed.
pub(crate) struct BuildFailure {
    pub side: Side,
    pub target: Option<String>,
    pub fault: Fault,
}

impl Results {
    pub(super) fn add(&mut self, answer: &Answer<Decide>) -> Result<()> {
        self.findings.extend(goal::findings(answer)?);
        let (id, head) = (answer.pairing.id(), &answer.pairing.candidate);
        // A finding is about the time unless it says otherwise, and some benchmarks have none.
        if let Some(main) = head.main_metric().filter(|main| main.name != TIME) {
            let rows = self.findings.iter_mut().map(|finding| &mut finding.row);
            for row in rows.filter(|row| row.benchmark == **id && row.metric == TIME) {
                (row.metric, row.unit) = (main.name.clone(), main.unit.clone());
            }
        }
        self.metrics.extend(
            head.metrics()
                .iter()
                .map(|metric| (id.clone(), metric.name.clone())),
        );
        if let (Some(compared), Topic::All) = (Compared::of(answer), answer.goal.topic) {
            self.compared.insert(id.clone(), compared);
        }
        Ok(())
    }

    /// Whether it is inconclusive in a way that must not pass: a benchmark has probably regressed,
    /// or ran without its input, or the gate ended before one got the pairs that any verdict needs.
    pub(crate) fn may_hide_regression(&self) -> bool {
        let is_untimed = |reason: &Reason| match reason {
            Reason::Unfinished { pairs, .. } => *pairs < FEWEST_PAIRS,
            other => matches!(other, Reason::SeparationCutShort(_) | Reason::LacksInput(_)),
        };
        let mut findings = self.findings.iter();
        self.stop.is_some() && self.findings.is_empty()
            || findings.any(|one| one.row.probably_regressed || one.reasons().any(is_untimed))
    }

    /// Tells each timed benchmark's row what it reaches.
    pub(super) fn note_why_timed(&mut self) {
        let is_timed =
            |one: &&mut Finding| !one.is_check && one.row.pairs > 0 && one.row.metric == TIME;
        for Finding { row, notes, .. } in self.findings.iter_mut().filter(is_timed) {
            let why = self.why_timed.remove(&*row.benchmark);
            if let Some(Reason::Reaches(changes)) = &why {
                row.reaches = select::names(changes);
                if let Some(compared) = self.compared.get_mut(&*row.benchmark) {
                    compared.reaches.clone_from(&row.reaches);
                }
            }
            notes.extend(why);
        }
    }

    /// The finding that compares one metric of a benchmark with the base.
    pub(super) fn change(&mut self, id: &str, metric: &str) -> Option<&mut Finding> {
        let is_it = |one: &&mut Finding| {
            !one.is_check && one.row.benchmark == id && one.row.metric == metric
        };
        self.findings.iter_mut().find(is_it)
    }

    /// Whether it was compared, and its own files changed.
    pub(super) fn awaits_separation(&self, id: &str, edits: &Edits) -> bool {
        let is_compared =
            |one: &Finding| !one.is_check && one.row.pairs > 0 && one.row.benchmark == id;
        !edits.of(id).is_empty() && self.findings.iter().any(is_compared)
    }
}
