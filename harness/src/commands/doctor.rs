//! `doctor`: checks the set-up, and measures a build against itself.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use benchtrail_reports::{TIME, text};

use super::with_slots;
use crate::amounts::Percent;
use crate::analysis::{FEWEST_PAIRS, Shift, smallest_change};
use crate::build::{Revision, Slots};
use crate::config::{self, Settings};
use crate::error::Fault;
use crate::gate::{Policy, Sides};
use crate::git::SHALLOW_FIX;
use crate::measure::{Benchmark, Loaded, Pairing};
use crate::project::Project;
use crate::store::Store;
use crate::ui::{self, Noise, Status};
use crate::{cli, process};

/// A sample of the benchmarks tells enough about the machine.
const MOST_BENCHMARKS: usize = 8;

/// Enough pairs to see the tails of the noise.
const PAIRS: usize = 60;

pub(super) fn doctor(arguments: &cli::Doctor) -> Result<()> {
    let project = Project::find(&arguments.scope)?;
    let variants = project.config.variants(&arguments.measuring)?;
    variants.iter().try_for_each(|settings| project.check_names(settings))?;
    say_set_up(&project)?;
    with_slots(&project, &arguments.measuring, |slots| {
        variants.iter().try_for_each(|settings| examine(&project, settings, slots))
    })
}

fn examine(project: &Project, settings: &Settings, slots: &Slots) -> Result<()> {
    settings
        .variant
        .iter()
        .try_for_each(|name| ui::print(&format!("\nVariant {}\n", text::printable(name))))?;
    let sides = Sides::choose(project, Some("HEAD"), None)?;
    let status = Status::new();
    status.step("Building the working tree");
    let revision = Revision::build(project, settings, &slots.candidate()?, &sides.built)
        .context("cannot build the working tree")?;
    let mut head = Loaded::new(revision, settings);
    let (mut ids, mut problems) = (Vec::new(), Vec::<(String, Fault)>::new());
    let mut entries = Vec::new();
    for (target, listed) in head.listings()? {
        match listed {
            Ok(listing) => {
                ids.extend(listing.entries.keys().cloned());
                let selected = listing.entries.keys().filter(|entry| project.selection.may_have_entry(entry));
                entries.extend(selected.map(|entry| (listing.clone(), entry.clone())));
            }
            Err(fault) => problems.push((target, fault)),
        }
    }

    let mut all = Vec::new();
    for (listing, entry) in entries.iter().step_by(entries.len().div_ceil(MOST_BENCHMARKS).max(1)) {
        status.step(&format!("Measuring {entry} against itself"));
        for (id, outcome) in head.probe(listing, entry)? {
            match outcome.map_or_else(
                |fault| Ok(Err(fault)),
                |benchmark| noise(&benchmark, settings.max_time, entries.len()),
            )? {
                Ok(noise) => all.push(noise),
                Err(fault) => problems.push((id, fault)),
            }
        }
    }
    drop(status);

    say(
        "ok",
        &format!("{} built {}", head.revision.rustc, text::count(entries.len(), "selected benchmark")),
    )?;
    let mut policy = Policy::new(project, &sides, None)?;
    policy.warn_of_idle_patterns(&ids);
    policy.warnings.extend(head.revision.warnings());
    policy.warnings.iter().try_for_each(|warning| say("warning", warning))?;
    problems.iter().try_for_each(|(what, fault)| say("problem", &format!("{what}: {}", fault.cause())))?;
    ensure!(!all.is_empty(), "nothing was measured: no selected benchmark runs");
    ui::noise(&all, settings.max_time)?;

    let threshold = policy.usual_threshold();
    let is_coarse = |noise: &&Noise| noise.smallest[1].is_none_or(|change| change.0 > 2.0 * threshold.0);
    ui::print(&match all.iter().filter(is_coarse).count() {
        0 => format!("This machine is quiet enough for the threshold of {threshold}.\n"),
        coarse => format!(
            "At the threshold of {threshold}, {coarse} of these will often be inconclusive. A longer `max-time` helps.\n"
        ),
    })?;
    let broken =
        problems.iter().filter(|(_, fault)| fault.stage != crate::record::Stage::Unavailable).count();
    ensure!(broken == 0, "{} above", text::count(broken, "problem"));
    Ok(())
}

fn say(state: &str, text: &str) -> Result<()> {
    ui::print(&format!("{state:<8} {}\n", text::printable(text)))
}

fn say_set_up(project: &Project) -> Result<()> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    say("ok", &format!("{}, {}", process::cpu_model(), text::count(cores, "core")))?;
    if project.root.join(config::FILE_NAME).exists() {
        say("ok", &format!("{} has {}", config::FILE_NAME, text::count(project.config.rules.len(), "rule")))?;
    }
    if project.repository.is_shallow() {
        say("warning", SHALLOW_FIX)?;
    }
    match Sides::choose(project, None, Some("HEAD")) {
        Ok(sides) => say("ok", &format!("`compare` would take {} as the base", text::short(&sides.base)))?,
        Err(error) => say("warning", &format!("{error:#}"))?,
    }
    let database = project.database();
    if database.exists() {
        let mut records = 0;
        let count = |_| {
            records += 1;
            Ok(())
        };
        Store::open(&database)?.each_record(|_| true, count)?;
        say("ok", &format!("{} holds {}", database.display(), text::count(records, "record")))?;
    }
    say("ok", &format!("builds go to {}", project.cache()?.folder.display()))
}

fn noise(benchmark: &Benchmark, max_time: Duration, tests: usize) -> Result<Result<Noise, Fault>> {
    let mut pairing = Pairing::new(benchmark, Some(benchmark), None);
    while pairing.pairs() < FEWEST_PAIRS || pairing.pairs() < PAIRS && pairing.spent < max_time {
        if let Err((_, fault)) = pairing.take_pair()? {
            return Ok(Err(fault));
        }
    }
    let times = pairing
        .samples()
        .into_iter()
        .find(|samples| samples.metric.name == TIME)
        .context("a burst has no time")?;
    let ratios: Vec<_> =
        times.values.iter().zip(&times.reference_values).map(|(new, old)| new / old).collect();
    let shift = Shift::new(&times.values, &times.reference_values, false);
    let smallest = |time: Duration| {
        let pairs = time.div_duration_f64(pairing.spent) * ratios.len() as f64;
        // A few dozen recorded pairs say nothing reliable about thousands.
        smallest_change(&ratios, (pairs as usize).min(4 * PAIRS), tests, 0).map(Percent)
    };
    Ok(Ok(Noise {
        benchmark: benchmark.id().to_owned(),
        time: shift.old,
        pairs: ratios.len(),
        interval: shift.interval(),
        smallest: [Duration::from_secs(1), max_time].map(smallest),
    }))
}
