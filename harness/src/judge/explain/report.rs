//! Finishes a report with what git knows: the commits themselves, and what each step's
//! commits changed.

use anyhow::Result;
use foldhash::HashSet;
use model::{Commit, CommitId, Report};

use super::{causes, merges};
use crate::history::{Histories, History, analysis};
use crate::progress::{self, Activity};
use crate::project::Project;

/// `line` is oldest first, and `smallest` is the smallest change worth reporting.
pub(crate) fn report(
    project: &Project,
    histories: &Histories,
    line: &[CommitId],
    smallest: f64,
) -> Result<Report> {
    let repository = &project.repository;
    progress::doing(Activity::LookingForChanges);
    let mut report = analysis::report(histories, line, &project.selection.with_slow(), smallest);
    (report.project, report.commit_url) = (project.name(), repository.commit_url());

    for series in &mut report.series {
        let mut rules = project.config.rules.iter();
        let held = rules.find_map(|rule| Some((rule.counterpart(&series.benchmark)?, rule)));
        let rule = held.as_ref().map(|(_, rule)| rule);
        series.max_ratio = rule
            .filter(|rule| rule.metric() == series.metric)
            .and_then(|rule| rule.max_ratio);
        series.relative_to = held.map(|(other, _)| other);
    }

    let mut shown: HashSet<_> = report
        .failures
        .iter()
        .map(|failure| &*failure.commit)
        .collect();
    report
        .series
        .iter()
        .flat_map(|series| &series.points)
        .for_each(|point| _ = shown.insert(&*point.commit));
    let mut tags = repository.tags()?;
    let mut older = line.iter().rev().skip(1);
    let last_tagged = older.find(|commit| tags.contains_key(&***commit));
    let unmeasured = last_tagged.filter(|commit| !shown.contains(&***commit));
    let shown = line.iter().filter(|commit| shown.contains(&***commit));
    let mut tagged = |commit: &CommitId| {
        Ok(Commit {
            tags: tags.remove(&**commit).unwrap_or_default(),
            ..repository.describe(commit)?
        })
    };
    report.commits = shown.map(&mut tagged).collect::<Result<_>>()?;
    report.unmeasured_tag = unmeasured.map(tagged).transpose()?;

    let on_line: HashSet<_> = line.iter().map(|commit| &**commit).collect();
    let stored: HashSet<_> = histories
        .values()
        .flat_map(History::commits)
        .map(|commit| &**commit)
        .collect();
    let off_line: Vec<_> = stored.difference(&on_line).copied().collect();
    report.commits_off_line = line.last().map_or(Ok(off_line.len()), |tip| {
        repository.count_outside(tip, &off_line)
    })?;
    // The others are in merged branches.
    if report.commits_off_line < off_line.len() {
        merges::follow(&mut report, repository, histories, smallest)?;
    }
    causes::explain(&mut report, project, histories)?;
    Ok(report)
}
