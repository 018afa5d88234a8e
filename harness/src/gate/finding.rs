//! One answer about one metric of one benchmark, and how several make a row.

use std::collections::BTreeMap;

use benchtrail_reports::{Outcome, Row, TIME, Verdict};

pub(super) struct Finding {
    pub row: Row,
    /// It is about head alone: a budget, a required fact, or a limit beside another benchmark.
    pub is_check: bool,
    pub doubt: Doubt,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    None,
    /// More pairs would help, if there is time.
    Open,
    /// Every pair so far was over. It gets the few more that it needs, time or not.
    Suspect,
}

impl Finding {
    /// About the benchmark's time, with the outcome that the verdict usually has.
    pub(super) fn new(benchmark: &str, verdict: Verdict, reason: impl Into<String>) -> Self {
        let outcome = match verdict {
            Verdict::Regressed | Verdict::Failed => Outcome::Fail,
            Verdict::Inconclusive => Outcome::Inconclusive,
            _ => Outcome::Pass,
        };
        let (benchmark, metric, unit) = (benchmark.to_owned(), TIME.to_owned(), "ns".to_owned());
        let row =
            Row { benchmark, metric, unit, verdict, outcome, reasons: vec![reason.into()], ..Row::default() };
        Self { row, is_check: false, doubt: Doubt::None }
    }

    pub(super) fn check(benchmark: &str, verdict: Verdict, reason: impl Into<String>) -> Self {
        Self { is_check: true, ..Self::new(benchmark, verdict, reason) }
    }
}

/// One row for each metric of each benchmark, with its worst verdict and all its reasons. Worst first.
pub(super) fn rows(mut findings: Vec<Finding>) -> Vec<Row> {
    findings.sort_by_key(|finding| finding.is_check);
    let mut merged = BTreeMap::<_, Row>::new();
    for Finding { row, .. } in findings {
        let key = (row.benchmark.clone(), row.metric.clone());
        let Some(known) = merged.get_mut(&key) else {
            merged.insert(key, row);
            continue;
        };
        let place = if row.outcome < known.outcome { 0 } else { known.reasons.len() };
        if row.outcome < known.outcome {
            (known.outcome, known.verdict) = (row.outcome, row.verdict);
        }
        known.head = known.head.or(row.head);
        known.reasons.splice(place..place, row.reasons);
    }
    let mut rows: Vec<_> = merged.into_values().collect();
    let size = |row: &Row| row.ratio.map_or(f64::MAX, |ratio| ratio.ln().abs());
    rows.sort_by(|a, b| {
        let by_size = if a.verdict == Verdict::Unchanged {
            std::cmp::Ordering::Equal
        } else {
            size(b).total_cmp(&size(a))
        };
        (a.outcome, a.verdict).cmp(&(b.outcome, b.verdict)).then(by_size)
    });
    rows
}
