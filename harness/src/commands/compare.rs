//! `compare`: the gate.

use anyhow::{Context, Result};
use benchtrail_reports::{Comparison, Outcome, SCHEMA, annotations, comparison_html};

use super::measuring::with_engines;
use crate::cli::Compare;
use crate::config::Settings;
use crate::error::{Exit, Stop, Usage};
use crate::gate::{self, Gate, Policy, Sides};
use crate::measure::Counter;
use crate::project::Project;
use crate::walk::Relevance;
use crate::{cargo, github, ui};

pub(super) fn compare(arguments: &Compare) -> Result<Exit> {
    let project = Project::find(&arguments.scope)?;
    let variants = project.config.variants(&arguments.measuring)?;
    if arguments.head.is_none() {
        variants
            .iter()
            .try_for_each(|settings| project.check_names(settings))?;
    }
    // An earlier result must neither count as a change to the working tree, nor outlive
    // a run that fails.
    for path in arguments.save_json.iter().chain(&arguments.save_html) {
        fs_err::write(path, "")
            .and_then(|()| fs_err::remove_file(path))
            .context(Usage("cannot save the result".into()))?;
    }
    let sides = Sides::choose(
        &project,
        arguments.base.as_deref(),
        arguments.head.as_deref(),
    )?;
    let mut comparison = Comparison {
        schema: SCHEMA,
        verdict: Outcome::Pass,
        base: project.repository.describe(&sides.base)?,
        head: project.repository.describe(&sides.head)?,
        uncommitted: sides.built != sides.head,
        benchmarks: Vec::new(),
        failures: Vec::new(),
        differences: Vec::new(),
        warnings: Vec::new(),
        reproduce: reproduce(arguments, &project, &sides, &variants[0])?,
        partial: false,
    };
    Counter::new(&variants[0]).check()?;
    if let Some(relevance) = Relevance::new(&project, &variants[0])?
        && !relevance.can_have_changed(Some(&sides.base), &sides.built)?
    {
        ui::note(
            "No code changed. The builds are still needed, to list the benchmarks and to see \
             which files they include",
        );
    }
    let stop = with_engines(&project, &arguments.measuring, "compare", |engines| {
        let mut stop = None;
        // After a stop, each further variant only says that it is left.
        for settings in &variants {
            let (engine, variant) = (&engines.of(settings), settings.variant.as_ref());
            let policy = Policy::new(&project, &sides, arguments.threshold)?;
            let tell = &|event: gate::Event| ui::gate_event(event, variant);
            let results = Gate {
                project: &project,
                engine,
                sides: &sides,
                policy,
                tell,
            }
            .run()?;
            ui::add_results(&mut comparison, &results, variant);
            stop = results.stop;
        }
        Ok(stop)
    })?;

    if stop == Some(Stop::OutOfBudget) && matches!(exit(&comparison, arguments.strict), Exit::Done)
    {
        ui::note("An unfinished gate fails only with --strict");
    }
    if let Some(path) = &arguments.save_json {
        fs_err::write(path, serde_json::to_vec(&comparison)?)?;
    }
    if let Some(path) = &arguments.save_html {
        fs_err::write(path, comparison_html(&comparison)?)?;
    }
    if !ui::document(&comparison, &arguments.format)? {
        ui::comparison(&comparison)?;
    }
    if arguments.format == "github" {
        ui::verbatim(&annotations(&comparison))?;
        // The verdict never depends on showing it.
        github::write_step_files(&comparison)
            .unwrap_or_else(|error| ui::warning(&format!("{error:#}")));
    }
    Ok(if stop == Some(Stop::Interrupted) {
        Exit::Interrupted
    } else {
        exit(&comparison, arguments.strict)
    })
}

fn exit(comparison: &Comparison, strict: bool) -> Exit {
    match comparison.verdict {
        Outcome::Fail
            if comparison
                .benchmarks
                .iter()
                .any(|row| row.outcome == Outcome::Fail) =>
        {
            Exit::GateFailed
        }
        Outcome::Fail => Exit::NotMeasured,
        // Rows of equal builds are no sign that anything was measured.
        Outcome::Inconclusive
            if comparison.partial && comparison.benchmarks.iter().all(|row| row.head.is_none()) =>
        {
            Exit::NotMeasured
        }
        Outcome::Inconclusive if strict => Exit::Inconclusive,
        Outcome::Inconclusive | Outcome::Pass => Exit::Done,
    }
}

/// For a shell at the top of the repository. It has each option that bears on the
/// result, and none that names a place.
fn reproduce(
    arguments: &Compare,
    project: &Project,
    sides: &Sides,
    settings: &Settings,
) -> Result<String> {
    let (selection, measuring) = (&project.selection, &arguments.measuring);
    let mut words = vec![sides.base.to_string()];
    words.extend((sides.built == sides.head).then(|| sides.head.to_string()));
    let mut option = |name: &str, value: Option<String>| {
        words.extend(value.map(|value| format!("--{name}={value}")))
    };
    let root = project.relative_root()?;
    option(
        "manifest-path",
        (root != "").then(|| root.join("Cargo.toml").display().to_string()),
    );
    option(
        "threshold",
        arguments.threshold.map(|threshold| threshold.to_string()),
    );
    option(
        "filter",
        arguments.scope.filter.as_ref().map(ToString::to_string),
    );
    let own_packages = if selection.packages == project.config.packages {
        &Vec::new()
    } else {
        &selection.packages
    };
    for (name, values) in [
        ("package", own_packages),
        ("bench", &arguments.scope.benches),
        ("features", &measuring.features),
        ("variant", &measuring.variants),
    ] {
        values
            .iter()
            .for_each(|value| option(name, Some(value.clone())));
    }
    option("profile", measuring.profile.clone());
    for (name, time) in [
        ("max-time", measuring.max_time),
        ("timeout", measuring.timeout),
    ] {
        option(name, time.map(|time| format!("{}s", time.as_secs_f64())));
    }

    words.extend(measuring.time_all.then(|| "--time-all".to_owned()));

    let quoted = |word: &str| anyhow::Ok(shlex::try_quote(word)?.into_owned());
    let assignment = |word: &str| match word.split_once('=') {
        Some((name, value)) => Ok(format!("{name}={}", quoted(value)?)),
        None => quoted(word),
    };
    let mut command = Vec::new();
    command.extend(
        sides
            .is_test_merge
            .then(|| format!("git fetch origin {} &&", sides.head)),
    );
    for (name, value) in cargo::inherited_flags(&project.environment, settings) {
        command.push(format!("{name}={}", quoted(value)?));
    }
    command.push("cargo benchtrail compare".to_owned());
    for word in &words {
        command.push(assignment(word)?);
    }
    Ok(command.join(" "))
}
