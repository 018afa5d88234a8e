//! What `run` and `bisect` share: they measure a plan, look into its changes, and write the report.

use std::collections::HashSet;
use std::env::consts::{ARCH, OS};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use benchtrail_reports::{INSTRUCTIONS, Report, text};

use super::lock_slots;
use super::report::write_pages;
use crate::cli::{RunFormat, Walking};
use crate::config::Settings;
use crate::git::SHALLOW_FIX;
use crate::history::{History, TargetState};
use crate::measure::{Counter, UNCOUNTED_FACT};
use crate::project::Project;
use crate::record::Testbed;
use crate::store::Store;
use crate::ui::{self, Progress};
use crate::walk::{Context, Depth, Plan, Walk};
use crate::{cargo, explain};

/// The report is refreshed during the walk, with at most one part in this many of its time.
const REFRESH_SHARE: u32 = 50;

pub(super) struct Job<'a> {
    pub project: &'a Project,
    pub settings: &'a Settings,
    pub arguments: &'a Walking,
    pub plan: Plan,
    pub catches_up: bool,
    pub narrows: bool,
    /// The JSON holds only the planned commits, and not all that is stored.
    pub prints_part: bool,
}

pub(super) fn walk(job: Job) -> Result<()> {
    let Job { project, settings, arguments, mut plan, .. } = job;
    let donor = arguments.benches_from.as_ref().map(|text| project.repository.commit(text)).transpose()?;
    let (testbed, counter) = (testbed(project, settings, donor.as_deref()), Counter::new(settings));
    let smallest = project.config.smallest_change(arguments.pages.smallest_change);
    counter.check()?;

    let slots = lock_slots(project)?;
    project.create_database_folder()?;
    let mut store = Store::open(&project.database())?;
    let mut histories = store.histories()?;
    let history = histories.entry(testbed.clone()).or_default();
    history.reopen(
        |id| counter.tracks(id),
        |one| one.summary(INSTRUCTIONS).is_some() || one.facts.contains_key(UNCOUNTED_FACT),
    );
    if job.catches_up {
        plan.reach_back(project, settings, history)?;
    }
    plan.thin(|commit| history.is_complete(commit, &project.selection, arguments.retry));
    let progress = Progress::new();
    let context = Context {
        project,
        settings,
        testbed: testbed.clone(),
        line: &plan.line,
        retry: arguments.retry,
        benches_from: donor.as_deref(),
        smallest,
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
        let report = explain::report(project, &walk.histories, &plan.line, smallest)?;
        anyhow::Ok((write_pages(&project.root, &arguments.pages, &report)?, report))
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
    let depth = match (job.narrows, arguments.first_parent) {
        (false, _) => Depth::Confirm,
        (true, true) => Depth::Narrow,
        (true, false) => Depth::FollowMerges,
    };
    let walked = walked.and_then(|()| walk.investigate(&plan, depth));
    progress.finish();
    // Also after an error or Ctrl-C: the report shows what is finished.
    let published = publish(&walk);
    walked?;
    let (path, mut report) = published?;

    let is_json = arguments.format == RunFormat::Json;
    if is_json && !job.prints_part {
        ui::json(&report)?;
    }
    keep_asked_part(&mut report, &testbed.name(), &plan);
    match (is_json, job.prints_part) {
        (true, true) => ui::json(&report)?,
        (true, false) => {}
        (false, _) => ui::summary(&report)?,
    }
    if job.narrows {
        ui::narrowed(&report, &plan.line[plan.span()], walk.visited.len(), smallest);
    }
    if !report.failures.is_empty() {
        ui::note("Failures are remembered; --retry tries them again");
    }
    ui::report_path(&path, is_json)?;
    if arguments.pages.open {
        ui::open(&path);
    }
    if report.series.is_empty() {
        bail!("nothing was measured: {}", why_nothing(project, &walk.histories[&testbed], &plan, &report));
    }
    if job.prints_part && report.series.iter().all(|series| series.points.len() < 2) {
        bail!(
            "only one commit has results, so nothing was compared; --benches-from runs its benchmarks on the others"
        );
    }
    Ok(())
}

fn keep_asked_part(report: &mut Report, testbed: &str, plan: &Plan) {
    let [span, focus] =
        [plan.span(), plan.focus()].map(|part| plan.line[part].iter().collect::<HashSet<_>>());
    report.testbeds.retain(|one| one.name == testbed);
    report.commits.retain(|commit| span.contains(&commit.commit));
    report.failures.retain(|failure| failure.testbed == testbed && span.contains(&failure.commit));
    report.series.retain_mut(|series| {
        series.points.retain(|point| span.contains(&point.commit));
        series.marks.retain(|mark| focus.contains(&mark.commit));
        series.changes.retain(|change| {
            focus.contains(change.until.as_ref().unwrap_or(&change.commit)) || focus.contains(&change.commit)
        });
        series.testbed == testbed && !series.points.is_empty()
    });
    let stepped: HashSet<_> = report.changes().map(|(_, change)| change.commit.clone()).collect();
    report.causes.retain(|cause| stepped.contains(&cause.commit));
}

fn testbed(project: &Project, settings: &Settings, benches_from: Option<&str>) -> Testbed {
    let donor = benches_from.map_or(String::new(), |commit| format!(" benches-from={commit:.12}"));
    Testbed {
        os: OS.to_owned(),
        arch: ARCH.to_owned(),
        profile: settings.profile.clone(),
        features: settings.features.iter().cloned().collect::<Vec<_>>().join(","),
        flags: (cargo::users_flags(&project.environment, settings) + &donor).trim_start().to_owned(),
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
