//! `doctor`: checks the set-up, and measures a build against itself or audits the
//! selection.

use anyhow::{Context, Result, ensure};
use model::record::Stage;
use model::{Pair, text};

use super::measuring::{lock_cache, with_engines};
use crate::cli::arguments as cli;
use crate::cli::ui::{self, check_line as say};
use crate::error::Usage;
use crate::history::store::Store;
use crate::judge::audit;
use crate::judge::engine::Engine;
use crate::judge::gate::{Policy, Sides};
use crate::judge::noise::{self, Noise};
use crate::progress::{self, Phase, Version};
use crate::project::Project;
use crate::project::config::{self, Settings};
use crate::project::git::SHALLOW_FIX;

pub(super) fn doctor(arguments: &cli::Doctor) -> Result<()> {
    let project = Project::find(&arguments.scope)?;
    let variants = project.config.variants(&arguments.measuring)?;
    variants
        .iter()
        .try_for_each(|settings| project.check_names(settings))?;
    say_set_up(&project)?;
    with_engines(
        &project,
        &lock_cache(&project)?,
        &arguments.measuring,
        "doctor",
        |engines| {
            variants.iter().try_for_each(|settings| {
                if let Some(name) = &settings.variant {
                    ui::print(&format!("\nVariant {}\n", text::printable(name)))?;
                }
                match &arguments.audit {
                    Some(base) => audit(&project, base.as_deref(), &engines.of(settings)),
                    None => examine(&project, settings, &engines.of(settings)),
                }
            })
        },
    )
}

fn audit(project: &Project, base: Option<&str>, engine: &Engine) -> Result<()> {
    ensure!(
        !engine.settings.time_all,
        Usage("with `time-all` nothing is skipped, so there is nothing to audit".into())
    );
    let sides = Sides::choose(project, base, None)?;
    let build = |commit, version| {
        progress::now().phase = Some(Phase::Building(version));
        let suite = engine
            .suite(commit)
            .and_then(|suite| Ok(suite.into_result()?));
        progress::clear();
        suite.with_context(|| format!("cannot build {}", text::short(commit)))
    };
    let (old, new) = (
        build(&sides.base, Version::Base)?,
        build(&sides.built, Version::Head)?,
    );
    ui::note("Timing the benchmarks that a gate would skip");
    let found = audit::audit(engine, Pair::new(&old, &new), &project.selection)?;
    progress::clear();
    engine
        .take_warning()
        .iter()
        .try_for_each(ui::warning_line)?;
    ui::audit(&found)?;
    process::check_interrupt()?;
    let problems = found.moves.iter().filter(|one| one.is_missed()).count() + found.failures.len();
    ensure!(problems == 0, "{} above", text::count(problems, "problem"));
    Ok(())
}

fn examine(project: &Project, settings: &Settings, engine: &Engine) -> Result<()> {
    let sides = Sides::choose(project, Some("HEAD"), None)?;
    ui::note("Building the working tree");
    progress::now().phase = Some(Phase::Building(Version::WorkingTree));
    let suite = engine
        .suite(&sides.built)
        .and_then(|suite| Ok(suite.into_result()?));
    let suite = suite.context("cannot build the working tree")?;
    progress::clear();
    ui::note("Measuring it against itself");
    let found = noise::measure(engine, &suite, &project.selection, settings.max_time)?;
    progress::clear();

    say(
        "ok",
        &format!(
            "{} built {}",
            suite.revision.rustc,
            text::count(found.selected, "selected benchmark")
        ),
    )?;
    let policy = Policy::new(project, &sides, None)?;
    let warnings = [
        policy.warnings.clone(),
        policy.idle_patterns(&found.ids),
        suite.warnings(),
    ];
    warnings.iter().flatten().try_for_each(ui::warning_line)?;
    found
        .problems
        .iter()
        .try_for_each(|(what, fault)| say("problem", &format!("{what}: {}", fault.cause())))?;
    if let Some(stop) = found.stop.filter(|_| found.noise.is_empty()) {
        return Err(stop)
            .context("nothing was measured yet, and the same command goes on from here");
    }
    ensure!(
        !found.noise.is_empty(),
        "nothing was measured: no selected benchmark runs"
    );
    ui::noise(&found.noise, settings.max_time)?;

    let threshold = policy.usual_threshold();
    let is_coarse =
        |noise: &&Noise| noise.smallest[1].is_none_or(|change| change.0 > 2.0 * threshold.0);
    ui::print(&match found.noise.iter().filter(is_coarse).count() {
        0 => format!("This machine is quiet enough for the threshold of {threshold}.\n"),
        coarse => format!(
            "At the threshold of {threshold}, {coarse} of these will often be \
             inconclusive. A longer `max-time` helps.\n"
        ),
    })?;
    process::check_interrupt()?;
    if let Some(stop) = found.stop {
        say(
            "warning",
            &format!(
                "{stop}, so this is from fewer pairs than usual; the same command \
                 goes on from there"
            ),
        )?;
    }
    let broken = found
        .problems
        .iter()
        .filter(|(_, fault)| fault.stage != Stage::Unavailable)
        .count();
    ensure!(broken == 0, "{} above", text::count(broken, "problem"));
    Ok(())
}

fn say_set_up(project: &Project) -> Result<()> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    say(
        "ok",
        &format!("{}, {}", process::cpu_model(), text::count(cores, "core")),
    )?;
    if project.root.join(config::FILE_NAME).exists() {
        say(
            "ok",
            &format!(
                "{} has {}",
                config::FILE_NAME,
                text::count(project.config.rules.len(), "rule")
            ),
        )?;
    }
    let given = project
        .environment
        .without_secrets(&project.config.pass_env);
    let names = project
        .environment
        .iter()
        .filter_map(|(name, _)| name.to_str());
    let withheld: Vec<_> = names.filter(|name| given.get(name).is_none()).collect();
    if !withheld.is_empty() {
        let names = withheld.join(", ");
        say(
            "ok",
            &format!("builds and benchmarks don't get {names}, unless `pass-env` names them"),
        )?;
    }
    if project.repository.is_shallow() {
        say("warning", SHALLOW_FIX)?;
    }
    match Sides::choose(project, None, Some("HEAD")) {
        Ok(sides) => say(
            "ok",
            &format!(
                "`compare` would take {} as the base",
                text::short(&sides.base)
            ),
        )?,
        Err(error) => say("warning", &format!("{error:#}"))?,
    }
    let database = project.database();
    if database.exists() {
        let mut records = 0;
        let count = |_| {
            records += 1;
            Ok(())
        };
        let damage = Store::open(&database)?.each_record(|_| true, count)?;
        damage
            .warning(&database)
            .iter()
            .try_for_each(ui::warning_line)?;
        say(
            "ok",
            &format!(
                "{} holds {}",
                database.display(),
                text::count(records, "record")
            ),
        )?;
    }
    say(
        "ok",
        &format!("builds go to {}", project.cache()?.folder.display()),
    )
}
