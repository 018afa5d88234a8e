//! What `run` and `bisect` share: they measure a plan, look into its changes, and write the report.

use std::collections::HashSet;
use std::env::consts::{ARCH, OS};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use benchtrail_reports::{INSTRUCTIONS, Report};

use super::report::write_pages;
use super::why_nothing::why_nothing;
use super::with_slots;
use crate::build::Slots;
use crate::cli::Walking;
use crate::config::Settings;
use crate::git::SHALLOW_FIX;
use crate::history::{self, Histories};
use crate::measure::{Counter, UNCOUNTED_FACT};
use crate::project::Project;
use crate::record::Testbed;
use crate::store::Store;
use crate::ui::{self, Progress};
use crate::walk::{Context, Depth, Plan, Walk};
use crate::{cargo, explain, process};

/// The report is refreshed during the walk, with at most one part in this many of its time.
const REFRESH_SHARE: u32 = 50;

pub(super) struct Job<'a> {
    pub project: &'a Project,
    pub variants: &'a [Settings],
    pub arguments: &'a Walking,
    pub plan: Plan,
    pub catches_up: bool,
    pub narrows: bool,
    /// A document holds only the planned commits, and not all that is stored.
    pub prints_part: bool,
}

pub(super) fn walk(mut job: Job) -> Result<()> {
    let Job { project, variants, arguments, .. } = job;
    let donor = arguments.benches_from.as_ref().map(|text| project.repository.commit(text)).transpose()?;
    Counter::new(&variants[0]).check()?;
    with_slots(project, &arguments.measuring, |slots| {
        project.create_database_folder()?;
        let mut store = Store::open(&project.database())?;
        let lock = dunce::canonicalize(&store.path)?.with_added_extension("lock");
        let _turn = process::lock(&lock, || super::say_waiting("database"))?;
        let mut histories = history::load(&store, &project.config.aliases)?;
        let testbeds: Vec<_> =
            variants.iter().map(|settings| testbed(project, settings, donor.as_deref())).collect();
        testbeds.iter().for_each(|testbed| _ = histories.entry(testbed.clone()).or_default());
        if job.catches_up {
            let is_stored = |commit: &str| {
                testbeds.iter().any(|one| histories[one].has_tried(commit, &project.selection))
            };
            job.plan.reach_back(project, &variants[0], is_stored)?;
        }
        job.plan
            .thin(|commit| histories[&testbeds[0]].is_complete(commit, &project.selection, arguments.retry));
        job.say_what_is_left_out();

        let mut built = HashSet::new();
        let walked = variants.iter().try_for_each(|settings| {
            built.extend(job.measure(settings, donor.as_deref(), &mut store, &mut histories, slots)?);
            anyhow::Ok(())
        });
        // Also after an error or Ctrl-C: the report shows what is finished.
        let published = job.publish(&histories);
        walked?;
        job.conclude(published?, &testbeds, &histories, built.len())
    })
}

impl Job<'_> {
    fn smallest(&self) -> f64 {
        self.project.config.smallest_change(self.arguments.pages.smallest_change)
    }

    fn say_what_is_left_out(&self) {
        let Self { project, plan, .. } = self;
        if project.repository.is_shallow() && plan.commits.last() == plan.line.first() {
            ui::warning(&format!("history ends early, since {SHALLOW_FIX}"));
        }
        if project.repository.has_uncommitted_changes() {
            ui::note("Only commits are measured, not your uncommitted changes");
        }
        project.unselected_commands().iter().for_each(|note| ui::note(note));
    }

    /// Walks with one variant, and returns the commits that it built.
    fn measure(
        &self,
        settings: &Settings,
        benches_from: Option<&str>,
        store: &mut Store,
        histories: &mut Histories,
        slots: &mut Slots,
    ) -> Result<HashSet<String>> {
        let Self { project, arguments, plan, .. } = self;
        let (testbed, counter) = (testbed(project, settings, benches_from), Counter::new(settings));
        histories.entry(testbed.clone()).or_default().reopen(
            |id| counter.tracks(id),
            |metric, conditions| metric.name == INSTRUCTIONS || conditions.facts.contains_key(UNCOUNTED_FACT),
        );
        settings.variant.iter().for_each(|name| ui::note(&format!("Variant {name}: {}", testbed.name())));
        let (progress, retry, smallest) = (&Progress::new(), arguments.retry, self.smallest());
        let context =
            Context { project, settings, testbed, line: &plan.line, retry, benches_from, smallest, progress };
        let mut walk = Walk::new(context, store, histories, slots);

        let missing: Vec<_> = plan.visits().filter(|commit| !walk.is_complete(commit)).collect();
        progress.begin(plan.visits().count(), missing.len());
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
                progress.report_so_far(&self.publish(walk.histories)?.0);
                refresh = start + (start.elapsed() * REFRESH_SHARE).max(Duration::from_secs(2));
            }
            anyhow::Ok(())
        });
        let depth = match (self.narrows, arguments.first_parent) {
            (false, _) => Depth::Confirm,
            (true, true) => Depth::Narrow,
            (true, false) => Depth::FollowMerges,
        };
        let walked = walked.and_then(|()| walk.investigate(plan, depth));
        progress.finish();
        walked.map(|()| walk.visited)
    }

    fn publish(&self, histories: &Histories) -> Result<(PathBuf, Report)> {
        let report = explain::report(self.project, histories, &self.plan.line, self.smallest())?;
        Ok((write_pages(&self.project.root, &self.arguments.pages, &report)?, report))
    }

    fn conclude(
        &self,
        (path, mut report): (PathBuf, Report),
        testbeds: &[Testbed],
        histories: &Histories,
        built: usize,
    ) -> Result<()> {
        let Self { project, arguments, plan, .. } = self;
        // A shard's own commits may be from before the first benchmark.
        let is_useful_shard = plan.shared.is_some() && !report.series.is_empty();
        let mut is_printed = !self.prints_part && ui::document(&report, &arguments.format)?;
        keep_asked_part(&mut report, &testbeds.iter().map(Testbed::name).collect::<Vec<_>>(), plan);
        is_printed = is_printed || ui::document(&report, &arguments.format)?;
        if !is_printed {
            ui::summary(&report)?;
        }
        if self.narrows {
            ui::narrowed(&report, &plan.line[plan.span()], built, self.smallest());
        }
        if !report.failures.is_empty() {
            ui::note("Failures are remembered; --retry tries them again");
        }
        ui::report_path(&path, is_printed)?;
        if arguments.pages.open {
            ui::open(&path);
        }
        let is_bare =
            |testbed: &&Testbed| report.series.iter().all(|series| series.testbed != testbed.name());
        if let Some(bare) = testbeds.iter().find(is_bare).filter(|_| !is_useful_shard) {
            report.failures.retain(|failure| failure.testbed == bare.name());
            let place = if testbeds.len() > 1 { format!(" on {}", bare.name()) } else { String::new() };
            bail!("nothing was measured{place}: {}", why_nothing(project, &histories[bare], plan, &report));
        }
        if self.prints_part && report.series.iter().all(|series| series.points.len() < 2) {
            bail!(
                "only one commit has results, so nothing was compared; --benches-from runs its benchmarks on the others"
            );
        }
        Ok(())
    }
}

fn keep_asked_part(report: &mut Report, testbeds: &[String], plan: &Plan) {
    let [span, focus] = [plan.span(), plan.focus()]
        .map(|part| plan.line[part].iter().map(String::as_str).collect::<foldhash::HashSet<_>>());
    report.testbeds.retain(|one| testbeds.contains(&one.name));
    report.commits.retain(|commit| span.contains(&*commit.commit));
    report.failures.retain(|failure| testbeds.contains(&failure.testbed) && span.contains(&*failure.commit));
    report.series.retain_mut(|series| {
        series.points.retain(|point| span.contains(&*point.commit));
        series.marks.retain(|mark| focus.contains(&*mark.commit));
        series.changes.retain(|change| {
            focus.contains(change.until.as_deref().unwrap_or(&change.commit))
                || focus.contains(&*change.commit)
        });
        testbeds.contains(&series.testbed) && !series.points.is_empty()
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
