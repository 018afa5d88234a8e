//! Looks for a merge's change among the measured commits of its branch.

use std::cell::RefCell;
use std::collections::HashMap;

use anyhow::Result;
use model::{BranchStep, Change, ChangeKind, CommitId, Note, Place, Report, Series};

use crate::history::analysis::Line;
use crate::history::{Histories, History};
use crate::project::git::Repository;

pub(super) fn follow(
    report: &mut Report,
    repository: &Repository,
    histories: &Histories,
    smallest: f64,
) -> Result<()> {
    for (testbed, history) in histories {
        let (name, branches) = (testbed.name(), &RefCell::default());
        for series in report
            .series
            .iter_mut()
            .filter(|series| series.testbed == name)
        {
            let mut changes = std::mem::take(&mut series.changes);
            for change in &mut changes {
                let search = Search {
                    repository,
                    history,
                    branches,
                    series,
                    smallest,
                    main: change.previous.clone(),
                };
                search.place(change)?;
            }
            series.changes = changes;
        }
    }
    Ok(())
}

struct Search<'a> {
    repository: &'a Repository,
    history: &'a History,
    /// By merge, and by the commits before it and before the outermost one. Many
    /// benchmarks ask for each.
    branches: &'a RefCell<HashMap<[String; 3], Vec<CommitId>>>,
    series: &'a Series,
    smallest: f64,
    /// The commit that the outermost merge went into.
    main: String,
}

impl Search<'_> {
    /// What the merge brought in, if that is measured and is no part of the main line.
    fn branch(&self, merge: &Change) -> Result<Vec<CommitId>> {
        let key = [&merge.commit, &merge.previous, &self.main].map(String::clone);
        if let Some(known) = self.branches.borrow().get(&key) {
            return Ok(known.clone());
        }
        let mut branch = self
            .repository
            .merged_branch(&merge.commit, &merge.previous)?;
        if let Some(tip) = branch.last()
            && (self.history.commit(tip).is_none()
                || self.repository.has_ancestor(&self.main, tip)?)
        {
            branch.clear();
        }
        self.branches.borrow_mut().insert(key, branch.clone());
        Ok(branch)
    }

    /// Gives a merge's step the largest one in its branch that goes the same way.
    fn place(&self, merge: &mut Change) -> Result<()> {
        if merge.kind != ChangeKind::Step
            || merge.unmeasured > 0
            || merge.magnitude() < self.smallest.min(0.01).ln_1p()
        {
            return Ok(());
        }
        let branch = self.branch(merge)?;
        if branch.is_empty() {
            return Ok(());
        }
        let all = Line::new(self.history, &branch).series(&self.series.benchmark, self.smallest);
        let Some(series) = all
            .into_iter()
            .find(|series| series.metric == self.series.metric)
        else {
            return Ok(());
        };
        let is_alike = |step: &Change| {
            step.kind == ChangeKind::Step && (step.to > step.from) == (merge.to > merge.from)
        };
        let mut alike: Vec<_> = series
            .changes
            .into_iter()
            .filter(|step| is_alike(step) && step.recovered_at.is_none())
            .collect();
        alike.sort_by(|a, b| a.magnitude().total_cmp(&b.magnitude()));
        let Some(mut step) = alike.pop() else {
            let is_covered = series.points.len() > 1 && *series.points[0].commit == *branch[0];
            merge.notes.extend(is_covered.then_some(Note::NotInBranch));
            return Ok(());
        };
        let in_branch = |step: &Change| {
            let Series { metric, better, .. } = self.series;
            let series = Series {
                metric: metric.clone(),
                better: *better,
                ..Series::default()
            };
            Box::new(BranchStep {
                series,
                step: step.clone(),
            })
        };
        merge
            .notes
            .extend(alike.iter().map(in_branch).map(Note::AlsoInBranch));
        let whole = alike.iter().map(Change::magnitude).sum::<f64>() + step.magnitude();
        if merge.magnitude() - whole > self.smallest.max(whole / 4.0) {
            merge.notes.push(Note::PartlyInBranch(in_branch(&step)));
        }
        self.place(&mut step)?;
        let (commit, previous) = (self.repository.describe(&step.commit)?, step.previous);
        merge.in_branch = step.in_branch.or(Some(Place {
            commit,
            previous,
            unmeasured: step.unmeasured,
        }));
        Ok(())
    }
}
