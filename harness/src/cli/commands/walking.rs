//! What `run` and `bisect` share: they measure a plan, look into its changes, and write
//! the report.

use std::collections::HashSet;
use std::env::consts::{ARCH, OS};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use model::record::Testbed;
use model::{CommitId, Report};

use super::measuring::{lock_cache, with_engines};
use super::report::write_pages;
use super::why_nothing::why_nothing;
use crate::cli::arguments::Walking;
use crate::cli::ui::{self, Left, WalkLog};
use crate::error::Stop;
use crate::history::Masked;
use crate::history::store::Store;
use crate::history::{self, Histories};
use crate::judge::engine::Engine;
use crate::judge::explain;
use crate::judge::walk::{Context, Depth, Event, Plan, Walk};
use crate::measure::{Counter, uncounted_fact};
use crate::progress;
use crate::project::config::{Settings, Tracked};
use crate::project::{Project, cargo};
use crate::warning::Warning;

/// The report is refreshed during the walk, with at most one part in this many of its
/// time.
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

/// How far the variants got.
#[derive(Default)]
struct Extent {
    built: HashSet<CommitId>,
    stop: Option<Stop>,
    left: Vec<Left>,
}

pub(super) fn walk(mut job: Job) -> Result<()> {
    let Job {
        project,
        variants,
        arguments,
        ..
    } = job;
    let source = arguments
        .benches_from
        .as_ref()
        .map(|text| project.repository.commit(text))
        .transpose()?;
    Counter::new(&variants[0]).check()?;
    with_engines(
        project,
        &lock_cache(project)?,
        &arguments.measuring,
        "walk",
        |engines| {
            project.create_database_folder()?;
            let mut store = Store::open(&project.database())?;
            let _turn = store.lock(|| super::say_waiting("database"))?;
            let (mut histories, damage) = history::load(&store, &project.config.aliases)?;
            store.repair(damage)?.iter().for_each(ui::warn);
            let testbeds: Vec<_> = variants
                .iter()
                .map(|settings| testbed(project, settings, source.as_ref()))
                .collect();
            testbeds
                .iter()
                .for_each(|testbed| _ = histories.entry(testbed.clone()).or_default());
            if job.catches_up {
                let turn = |commit: &CommitId| {
                    let all = testbeds.iter().map(|one| &histories[one]);
                    let tried = all.filter(|history| history.has_tried(commit, &project.selection));
                    tried
                        .filter_map(|history| Some(history.commit(commit)?.turn))
                        .min()
                };
                job.plan.reach_back(project, &variants[0], turn)?;
            }
            job.plan.thin(|commit| {
                histories[&testbeds[0]].is_complete(commit, &project.selection, arguments.retry)
            });
            job.say_what_is_left_out();

            let mut extent = Extent::default();
            let walked = variants.iter().try_for_each(|settings| {
                let engine = engines.of(settings);
                job.measure(
                    (settings, &engine),
                    source.as_ref(),
                    &mut store,
                    &mut histories,
                    &mut extent,
                )
            });
            // Also after an error or Ctrl-C: the report shows what is finished.
            progress::clear();
            let published = job.publish(&histories);
            progress::clear();
            if !store.path.exists() {
                project.create_database_folder()?;
                store.write_back()?;
                bail!(
                    "the database {} was deleted during the run, as by `git clean`. It has been \
                 written again, and the same command goes on from there",
                    store.path.display()
                );
            }
            walked?;
            if extent.stop == Some(Stop::Interrupted) {
                published
                    .iter()
                    .try_for_each(|(path, _)| ui::report_path(path, true))?;
                ui::note(&ui::what_is_left(Stop::Interrupted, &extent.left));
                bail!(Stop::Interrupted);
            }
            job.conclude(published?, &testbeds, &histories, &extent)
        },
    )
}

impl Job<'_> {
    fn smallest(&self) -> f64 {
        self.project
            .config
            .smallest_change(self.arguments.pages.smallest_change)
    }

    fn say_what_is_left_out(&self) {
        let Self { project, plan, .. } = self;
        if project.repository.is_shallow() && plan.commits.last() == plan.line.first() {
            ui::warn(&Warning::ShallowHistory);
        }
        if project.repository.has_uncommitted_changes() {
            ui::note("Only commits are measured, not your uncommitted changes");
        }
        project.unselected_commands().iter().for_each(ui::remind);
        self.say_slow_are_left_out();
    }

    fn say_slow_are_left_out(&self) {
        if let Some(pattern) = &self.project.selection.left_out {
            ui::remind(&Warning::SlowLeftOut(pattern.to_string()));
        }
    }

    /// Walks with one variant. After a stop, it only counts what is left.
    fn measure(
        &self,
        (settings, engine): (&Settings, &Engine),
        benches_from: Option<&CommitId>,
        store: &mut Store,
        histories: &mut Histories,
        extent: &mut Extent,
    ) -> Result<()> {
        let Self {
            project,
            arguments,
            plan,
            ..
        } = self;
        let (testbed, counter) = (
            testbed(project, settings, benches_from),
            Counter::new(settings),
        );
        let history = histories.entry(testbed.clone()).or_default();
        if settings.time_all {
            history.reopen_carried();
        }
        for name in Tracked::METRICS {
            let fact = uncounted_fact(name);
            history.reopen(
                |id| counter.tracks(id, name),
                |metric, conditions| metric.name == name || conditions.facts.contains_key(&fact),
            );
        }
        settings
            .variant
            .iter()
            .for_each(|name| ui::note(&format!("Variant {name}: {}", testbed.name())));
        let (log, retry, smallest) = (WalkLog::default(), arguments.retry, self.smallest());
        let tell = &|event: Event| log.tell(event);
        // A run that has nothing to visit must say so too.
        project
            .left_out(settings)
            .into_iter()
            .map(Event::Warning)
            .for_each(tell);
        let context = Context {
            project,
            settings,
            engine,
            testbed,
            line: &plan.line,
            retry,
            benches_from,
            smallest,
            tell,
        };
        let mut walk = Walk::new(context, store, histories)?;

        let mut due = Instant::now();
        let refresh = |histories: &Histories| {
            let start = Instant::now();
            if start >= due {
                log.report_so_far(&self.publish(histories)?.0);
                due = start + (start.elapsed() * REFRESH_SHARE).max(Duration::from_secs(2));
            }
            Ok(())
        };
        let depth = match (self.narrows, arguments.first_parent) {
            (false, _) => Depth::Confirm,
            (true, true) => Depth::Narrow,
            (true, false) => Depth::FollowMerges,
        };
        if extent.stop.is_none() {
            extent.stop = Stop::of(
                walk.measure(plan, refresh)
                    .and_then(|()| walk.investigate(plan, depth)),
            )?;
        }
        if extent.stop.is_some() {
            extent.left.push(Left {
                variant: settings.variant.clone(),
                commits: walk.missing(plan),
                undone: walk.undone(plan),
            });
        }
        extent.built.extend(walk.visited);
        Ok(())
    }

    fn publish(&self, histories: &Histories) -> Result<(PathBuf, Report)> {
        let report = explain::report(self.project, histories, &self.plan.line, self.smallest())?;
        Ok((
            write_pages(&self.project.root, &self.arguments.pages, &report)?,
            report,
        ))
    }

    fn conclude(
        &self,
        (path, mut report): (PathBuf, Report),
        testbeds: &[Testbed],
        histories: &Histories,
        extent: &Extent,
    ) -> Result<()> {
        let Self {
            project,
            arguments,
            plan,
            ..
        } = self;
        report.partial = extent.stop.is_some();
        // A shard's own commits may be from before the first benchmark.
        let is_useful_shard = plan.shared.is_some() && !report.series.is_empty();
        let mut is_printed = !self.prints_part && ui::document(&report, &arguments.format)?;
        keep_asked_part(
            &mut report,
            &testbeds.iter().map(Testbed::name).collect::<Vec<_>>(),
            plan,
        );
        is_printed = is_printed || ui::document(&report, &arguments.format)?;
        if !is_printed {
            ui::summary(&report)?;
        }
        if self.narrows && extent.stop.is_none() {
            ui::narrowed(
                &report,
                &plan.line[plan.span()],
                extent.built.len(),
                self.smallest(),
            );
        }
        if !extent.built.is_empty() {
            self.say_slow_are_left_out();
        }
        if !report.failures.is_empty() {
            ui::note(
                "A compile error, or a failure that two runs have seen, is remembered; --retry tries it again",
            );
        }
        ui::report_path(&path, is_printed)?;
        if arguments.pages.open {
            ui::open(&path);
        }
        if let Some(stop) = extent.stop {
            let left = ui::what_is_left(stop, &extent.left);
            ensure!(!report.series.is_empty(), "nothing was measured: {left}");
            ui::warning(&left);
            return Ok(());
        }
        let is_bare = |testbed: &&Testbed| {
            report
                .series
                .iter()
                .all(|series| series.testbed != testbed.name())
        };
        if let Some(bare) = testbeds.iter().find(is_bare).filter(|_| !is_useful_shard) {
            report
                .failures
                .retain(|failure| failure.testbed == bare.name());
            let place = if testbeds.len() > 1 {
                format!(" on {}", bare.name())
            } else {
                String::new()
            };
            bail!(
                "nothing was measured{place}: {}",
                why_nothing(project, &histories[bare], plan, &report)
            );
        }
        if self.prints_part && report.series.iter().all(|series| series.points.len() < 2) {
            bail!(
                "only one commit has results, so nothing was compared; \
                 --benches-from runs its benchmarks on the others"
            );
        }
        Ok(())
    }
}

fn keep_asked_part(report: &mut Report, testbeds: &[String], plan: &Plan) {
    let [span, focus] = [plan.span(), plan.focus()].map(|part| {
        plan.line[part]
            .iter()
            .map(|commit| &**commit)
            .collect::<foldhash::HashSet<_>>()
    });
    report.testbeds.retain(|one| testbeds.contains(&one.name));
    report
        .commits
        .retain(|commit| span.contains(&*commit.commit));
    report
        .failures
        .retain(|failure| testbeds.contains(&failure.testbed) && span.contains(&*failure.commit));
    report.series.retain_mut(|series| {
        series.points.retain(|point| span.contains(&*point.commit));
        series.marks.retain(|mark| focus.contains(&*mark.commit));
        series.changes.retain(|change| {
            focus.contains(change.until.as_deref().unwrap_or(&change.commit))
                || focus.contains(&*change.commit)
        });
        testbeds.contains(&series.testbed) && !series.points.is_empty()
    });
    let stepped: HashSet<_> = report
        .changes()
        .map(|(_, change)| change.commit.clone())
        .collect();
    report
        .causes
        .retain(|cause| stepped.contains(&cause.commit));
}

fn testbed(project: &Project, settings: &Settings, benches_from: Option<&CommitId>) -> Testbed {
    let source = benches_from.map_or(String::new(), |commit| {
        format!(" benches-from={commit:.12}")
    });
    Testbed {
        os: OS.to_owned(),
        arch: ARCH.to_owned(),
        profile: settings.profile.clone(),
        features: settings
            .features
            .iter()
            .cloned()
            .collect::<Vec<_>>()
            .join(","),
        flags: (cargo::users_flags(&project.environment, settings) + &source)
            .trim_start()
            .to_owned(),
        label: settings.label.clone(),
    }
    .masked()
}
