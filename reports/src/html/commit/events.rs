//! Sorts the report's changes, failures and marks by commit.

use std::sync::Arc;

use model::{Cause, Failure, Mark, Moved, Series};

use crate::html::changes::{self, CauseView};
use crate::html::site::{Benchmark, Site};

/// The most steps that a commit is said to be a candidate for.
const MOST_CANDIDATE_STEPS: usize = 5;

/// What happened at one commit.
#[derive(Clone, Default)]
pub(in crate::html) struct Events<'a> {
    pub causes: Vec<(&'a Cause, Vec<Moved<'a>>)>,
    /// Steps at a later commit, in a range that holds this one.
    pub candidate_for: Vec<Arc<CauseView<'a>>>,
    pub failures: Vec<&'a Failure>,
    pub marks: Vec<(&'a Mark, &'a Series)>,
    pub drifting: Vec<&'a Series>,
}

/// For each of the report's commits.
pub(in crate::html) fn events<'a>(site: &'a Site) -> Vec<Events<'a>> {
    let (report, index) = (site.report, |commit: &str| Some(site.place(commit)?.index));
    let mut all = vec![Events::default(); report.commits.len()];
    for (cause, moved) in report.steps_by_cause() {
        let Some(last) = index(&cause.commit) else {
            continue;
        };
        if let Some(previous) = index(&cause.previous).filter(|previous| previous + 1 < last) {
            let view = Arc::new(changes::cause(site, cause, &moved, 5, 0));
            let between = all[previous + 1..last]
                .iter_mut()
                .filter(|events| events.candidate_for.len() < MOST_CANDIDATE_STEPS);
            between.for_each(|events| events.candidate_for.push(view.clone()));
        }
        all[last].causes.push((cause, moved));
    }
    for (at, failure) in report
        .failures
        .iter()
        .filter_map(|one| Some((index(&one.commit)?, one)))
    {
        all[at].failures.push(failure);
    }
    for series in site.benchmarks.iter().map(Benchmark::main) {
        for (at, mark) in series
            .marks
            .iter()
            .filter_map(|one| Some((index(&one.commit)?, one)))
        {
            all[at].marks.push((mark, series));
        }
    }
    for (series, drift) in report.drifts() {
        let ends = index(&drift.commit).zip(drift.until.as_deref().and_then(index));
        ends.into_iter()
            .flat_map(|(first, last)| first..=last)
            .for_each(|at| all[at].drifting.push(series));
    }
    all
}
