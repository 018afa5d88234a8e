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
    /// It is about a mean time that no rule names, which is shown only where it alone regressed.
    pub(super) is_implied: bool,
    pub(super) doubt: Doubt,
    /// Those that it is over its threshold.
    pub(super) odds: f64,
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
            is_implied: false,
            doubt: Doubt::None,
            odds: 0.0,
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
                Reason::NeedsPairs { .. } | Reason::AtTheLimit(_) | Reason::PairsDisagree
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

/// A mean tells something new only where it rose by this factor more than the median.
const MEAN_BEYOND_MEDIAN: f64 = 1.05;

/// Takes the finding about a benchmark's mean time, and that about its time.
fn is_news(mean: &Row, time: &Row) -> bool {
    let beyond = |ratio: f64| mean.ratio > Some(MEAN_BEYOND_MEDIAN * ratio);
    time.verdict != Verdict::Regressed
        && mean.ratio > mean.limit
        && time.layout_ratio.or(time.ratio).is_some_and(beyond)
}

/// Takes the findings of one benchmark. Its mean gets more pairs only where it may add something.
pub(super) fn calm_the_mean(findings: &mut [Finding]) {
    let time = findings
        .iter()
        .find(|one| one.row.metric == TIME)
        .map(|one| one.row.clone());
    for mean in findings.iter_mut().filter(|one| one.is_implied) {
        if !time.as_ref().is_some_and(|time| is_news(&mean.row, time)) {
            mean.doubt = Doubt::None;
        }
    }
}

/// One for each metric of each benchmark, with its worst verdict and all its reasons.
/// Worst first.
pub(super) fn merged(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|finding| (finding.is_check, finding.is_implied));
    let mut merged = BTreeMap::<_, Finding>::new();
    for finding in findings {
        let key = (finding.row.benchmark.clone(), finding.row.metric.clone());
        let time = || merged.get(&(key.0.clone(), TIME.to_owned()));
        let is_bad = finding.row.verdict == Verdict::Regressed || finding.row.probably_regressed;
        if finding.is_implied
            && !(is_bad && time().is_some_and(|time| is_news(&finding.row, &time.row)))
        {
            continue;
        }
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
