//! One answer about one metric of one benchmark, and how several make one.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use model::record::Metric;
use model::{Outcome, Row, TIME, Verdict};

use super::Reason;
use crate::judge::engine::Doubt;

#[derive(Clone)]
pub(crate) struct Finding {
    /// Its verdict and its numbers. The row's reasons stay empty until they are shown.
    pub row: Row,
    /// What decided the verdict.
    pub(super) reason: Option<Reason>,
    pub(super) notes: Vec<Reason>,
    /// It is about head alone: a budget, a required fact, or a limit beside another
    /// benchmark.
    pub(super) is_check: bool,
    pub(super) doubt: Doubt,
}

impl Finding {
    /// About the benchmark's time, with the outcome that the verdict usually has.
    pub(super) fn new(
        benchmark: &str,
        verdict: Verdict,
        reason: impl Into<Option<Reason>>,
    ) -> Self {
        let outcome = match verdict {
            Verdict::Regressed | Verdict::Failed => Outcome::Fail,
            Verdict::Inconclusive => Outcome::Inconclusive,
            _ => Outcome::Pass,
        };
        let (benchmark, metric, unit) = (benchmark.to_owned(), TIME.to_owned(), "ns".to_owned());
        let row = Row {
            benchmark,
            metric,
            unit,
            verdict,
            outcome,
            ..Row::default()
        };
        Self {
            row,
            reason: reason.into(),
            notes: Vec::new(),
            is_check: false,
            doubt: Doubt::None,
        }
    }

    pub(super) fn check(
        benchmark: &str,
        verdict: Verdict,
        reason: impl Into<Option<Reason>>,
    ) -> Self {
        Self {
            is_check: true,
            ..Self::new(benchmark, verdict, reason)
        }
    }

    pub(super) fn about(mut self, metric: &Metric) -> Self {
        (self.row.metric, self.row.unit) = (metric.name.clone(), metric.unit.clone());
        self
    }

    /// The deciding one comes first.
    pub(crate) fn reasons(&self) -> impl Iterator<Item = &Reason> {
        self.reason.iter().chain(&self.notes)
    }

    /// Takes the verdict and the figures of a closer look at the same thing.
    pub(super) fn overrule(&mut self, other: Self, why: Reason) {
        let earlier = std::mem::replace(&mut self.row, other.row);
        self.row.reaches = earlier.reaches;
        self.reason = other.reason;
        let is_of_figures = |note: &Reason| {
            matches!(
                note,
                Reason::NeedsPairs { .. }
                    | Reason::AtTheLimit(_)
                    | Reason::PairsDisagree
                    | Reason::Timed(_)
            )
        };
        self.notes.retain(|note| !is_of_figures(note));
        let own = other.notes.into_iter().filter(is_of_figures);
        self.notes.splice(..0, [why].into_iter().chain(own));
    }

    /// Takes in a check of the same metric. The worse outcome decides.
    pub(super) fn absorb(&mut self, mut other: Self) {
        self.row.head = self.row.head.or(other.row.head);
        if other.row.outcome < self.row.outcome {
            (self.row.outcome, self.row.verdict) = (other.row.outcome, other.row.verdict);
            self.row.probably_regressed = false;
            std::mem::swap(&mut self.reason, &mut other.reason);
            std::mem::swap(&mut self.notes, &mut other.notes);
        }
        self.notes
            .extend(other.reason.into_iter().chain(other.notes));
    }
}

/// One for each metric of each benchmark, with its worst verdict and all its reasons.
/// Worst first.
pub(super) fn merged(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|finding| finding.is_check);
    let mut merged = BTreeMap::<_, Finding>::new();
    for finding in findings {
        let key = (finding.row.benchmark.clone(), finding.row.metric.clone());
        match merged.get_mut(&key) {
            Some(known) => known.absorb(finding),
            None => _ = merged.insert(key, finding),
        }
    }
    let mut merged: Vec<_> = merged.into_values().collect();
    let size = |row: &Row| row.ratio.map_or(f64::MAX, |ratio| ratio.ln().abs());
    merged.sort_by(|Finding { row: a, .. }, Finding { row: b, .. }| {
        let by_size = if a.verdict == Verdict::Unchanged {
            Ordering::Equal
        } else {
            size(b).total_cmp(&size(a))
        };
        (a.outcome, a.verdict)
            .cmp(&(b.outcome, b.verdict))
            .then(by_size)
    });
    merged
}
