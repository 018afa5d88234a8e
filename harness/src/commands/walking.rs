//! `run`: measures first-parent history, stores it, and writes the report.

use std::collections::HashSet;
use std::env::consts::{ARCH, OS};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use benchtrail_reports::{Report, text};

use super::lock_slots;
use super::report::{analyse, write_pages};
use crate::cargo;
use crate::cli::{Run, RunFormat};
use crate::config::Settings;
use crate::git::SHALLOW_FIX;
use crate::history::{History, TargetState};
use crate::project::Project;
use crate::record::Testbed;
use crate::store::Store;
use crate::ui::{self, Progress};
use crate::walk::{Context, Plan, Walk};

/// The report is refreshed during the walk, with at most one part in this many of its time.
const REFRESH_SHARE: u32 = 50;

pub(crate) fn run(arguments: &Run) -> Result<()> {
    let scope = &arguments.scope;
    let project = Project::find(scope)?;
    let settings = project.config.settings(&arguments.measuring);
    let mut plan = Plan::new(&project, &settings, arguments)?;
    if arguments.range.is_none() && !arguments.all {
        project.check_names(&settings)?;
    }
    let testbed = testbed(&project, &settings);

    let slots = lock_slots(&project)?;
    project.create_database_folder()?;
    let mut store = Store::open(&project.database())?;
    let mut histories = store.histories()?;
    let history = histories.entry(testbed.clone()).or_default();
    if arguments.catch_up {
        plan.reach_back(&project, &settings, history)?;
    }
    let progress = Progress::new();
    let context = Context {
        project: &project,
        settings: &settings,
        testbed: testbed.clone(),
        line: &plan.line,
        retry: arguments.retry,
        progress: &progress,
    };
    let mut walk = Walk::new(context, store, histories, slots);

    if project.repository.is_shallow() && plan.commits.last() == plan.line.first() {
        ui::warning(&format!("history ends early, since {SHALLOW_FIX}"));
    }
    if project.repository.has_uncommitted_changes() {
        ui::note("Only commits are measured, not your uncommitted changes");
    }
    let missing: Vec<_> = plan.commits.iter().filter(|commit| !walk.is_complete(commit)).collect();
    progress.begin(plan.commits.len(), missing.len());

    let publish = |walk: &Walk| {
        let report = analyse(&project, &walk.histories, &plan.line)?;
        anyhow::Ok((write_pages(&project, &arguments.pages, &report)?, report))
    };
    let mut refresh = Instant::now();
    let walked = missing.iter().enumerate().try_for_each(|(index, commit)| {
        // A commit that shares its build with an earlier one of this walk may be whole by now.
        if walk.is_complete(commit) {
            progress.skip_commit()
        } else {
            walk.visit(commit)?
        }
        let start = Instant::now();
        if start >= refresh && index + 1 < missing.len() {
            progress.report_so_far(&publish(&walk)?.0);
            refresh = start + (start.elapsed() * REFRESH_SHARE).max(Duration::from_secs(2));
        }
        anyhow::Ok(())
    });
    progress.finish();
    // Also after an error or Ctrl-C: the report shows what is finished.
    let published = publish(&walk);
    walked?;
    let (path, report) = published?;

    let part = asked_part(&report, &testbed.name(), &plan.commits);
    match arguments.format {
        RunFormat::Table => ui::summary(&part)?,
        RunFormat::Json => ui::json(&report)?,
    }
    if !part.failures.is_empty() {
        ui::note("Failures are remembered; --retry tries them again");
    }
    ui::report_path(&path, arguments.format == RunFormat::Json)?;
    if part.series.is_empty() {
        bail!("nothing was measured: {}", why_nothing(&project, &walk.histories[&testbed], &plan, &part));
    }
    Ok(())
}

/// The part of a report that a walk was asked for.
fn asked_part(report: &Report, testbed: &str, commits: &[String]) -> Report {
    let commits: HashSet<_> = commits.iter().collect();
    let mut part = report.clone();
    part.commits.retain(|commit| commits.contains(&commit.commit));
    part.failures.retain(|failure| failure.testbed == testbed && commits.contains(&failure.commit));
    part.series.retain_mut(|series| {
        series.points.retain(|point| commits.contains(&point.commit));
        series.changes.retain(|change| commits.contains(&change.commit));
        series.testbed == testbed && !series.points.is_empty()
    });
    part
}

fn testbed(project: &Project, settings: &Settings) -> Testbed {
    Testbed {
        os: OS.to_owned(),
        arch: ARCH.to_owned(),
        profile: settings.profile.clone(),
        features: settings.features.iter().cloned().collect::<Vec<_>>().join(","),
        flags: cargo::users_flags(&project.environment, settings),
        label: settings.label.clone(),
    }
}

fn why_nothing(project: &Project, history: &History, plan: &Plan, part: &Report) -> String {
    let targets: Vec<_> = plan
        .commits
        .iter()
        .filter_map(|commit| history.commit(commit))
        .flat_map(|commit| &commit.targets)
        .collect();
    let builds = targets.iter().filter_map(|(_, state)| {
        if let TargetState::Built(build) = state { history.build(build) } else { None }
    });
    let ids: Vec<_> =
        builds.flat_map(|build| build.entries.keys()).filter(|id| project.selection.has_target(id)).collect();
    let unmatched = ids.first().filter(|_| !ids.iter().any(|id| project.selection.may_have_entry(id)));
    if let Some(failure) = part.failures.last().filter(|_| unmatched.is_none()) {
        return format!("{} at {}:\n{}", failure.scope(), text::short(&failure.commit), failure.message);
    }
    match (&project.selection.filter, unmatched, targets.first()) {
        (Some(filter), Some(id), _) => format!("no benchmark matches the filter `{filter}`; ids look like {id}"),
        (_, _, Some((name, _))) if targets.iter().all(|(name, _)| !project.selection.has_target(name)) => {
            format!("no bench target is selected; these commits have others, such as {name}")
        }
        _ => "these commits have no divan benchmark. A [[bench]] target needs `harness = false` and a call to `divan::main()`".to_owned(),
    }
}
