//! What the gate has found so far.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use benchtrail_reports::{Side, TIME};

use super::finding::Finding;
use super::goal::{self, Decide, Topic};
use super::{Context, Reason};
use crate::build::Edits;
use crate::engine::Answer;
use crate::error::{Fault, Stop};
use crate::ids::BenchmarkId;
use crate::measure::Benchmark;
use crate::select;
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
    /// The old and the new side of each benchmark's newest comparison.
    pub(super) compared: HashMap<BenchmarkId, [Benchmark; 2]>,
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
        self.metrics.extend(
            head.metrics()
                .iter()
                .map(|metric| (id.clone(), metric.name.clone())),
        );
        if let (Some(sides), Topic::All) = (answer.pairing.sides(), answer.goal.topic) {
            self.compared.insert(id.clone(), sides);
        }
        Ok(())
    }

    /// Tells each timed benchmark's row what it reaches.
    pub(super) fn note_why_timed(&mut self) {
        let is_timed =
            |one: &&mut Finding| !one.is_check && one.row.pairs > 0 && one.row.metric == TIME;
        for Finding { row, notes, .. } in self.findings.iter_mut().filter(is_timed) {
            let why = self.why_timed.remove(&*row.benchmark);
            if let Some(Reason::Reaches(changes)) = &why {
                row.reaches = select::names(changes);
            }
            notes.extend(why);
        }
    }

    /// Whether it was compared, and its own files changed.
    pub(super) fn awaits_separation(&self, id: &str, edits: &Edits) -> bool {
        let is_compared =
            |one: &Finding| !one.is_check && one.row.pairs > 0 && one.row.benchmark == id;
        !edits.of(id).is_empty() && self.findings.iter().any(is_compared)
    }
}
