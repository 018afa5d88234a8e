//! What `compare` and `explain` share: measuring two commits against each other.

use std::path::Path;

use anyhow::{Context, Result};
use model::amounts::Percent;
use model::{Comparison, Outcome, SCHEMA};

use super::measuring::{lock_cache, with_engines};
use crate::cli::{arguments as cli, ui};
use crate::error::{Stop, Usage};
use crate::judge::explain::{Depth, Explainer};
use crate::judge::gate::{self, Gate, Policy, Sides};
use crate::measure::Counter;
use crate::project::config::Settings;
use crate::project::options::{Measuring, Scope};
use crate::project::{Project, cargo};

pub(super) struct Request<'a> {
    pub sides: &'a cli::Sides,
    pub threshold: Option<Percent>,
    pub scope: &'a Scope,
    pub measuring: &'a Measuring,
    pub depth: Depth,
    pub is_quick: bool,
}

/// It removes the file. An earlier result must neither count as a change to the working
/// tree, nor outlive a run that fails.
pub(super) fn check_writable(path: &Path) -> Result<()> {
    fs_err::write(path, "")
        .and_then(|()| fs_err::remove_file(path))
        .context(Usage("cannot save the result".into()))
}

impl Request<'_> {
    /// With why it ended early, if it did.
    pub(super) fn answer(&self, project: &Project) -> Result<(Comparison, Option<Stop>)> {
        let variants = project.config.variants(self.measuring)?;
        if self.sides.head.is_none() {
            variants
                .iter()
                .try_for_each(|settings| project.check_names(settings))?;
        }
        // The copy of the working tree goes there.
        let share = lock_cache(project)?;
        let sides = Sides::choose(
            project,
            self.sides.base.as_deref(),
            self.sides.head.as_deref(),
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
            reproduce: reproduce(self, project, &sides, &variants[0])?,
            partial: false,
            may_hide_regression: false,
            is_no_gate: self.depth != Depth::Usual,
        };
        Counter::new(&variants[0]).check()?;
        let stop = with_engines(project, &share, self.measuring, "compare", |engines| {
            let (mut stop, mut judged) = (None, Vec::new());
            // After a stop, each further variant only says that it is left.
            for settings in &variants {
                let (engine, variant) = (engines.of(settings), settings.variant.as_ref());
                let policy = Policy::new(project, &sides, self.threshold)?;
                let tell = &|event: gate::Event| ui::gate_event(event, variant);
                let results = Gate {
                    project,
                    engine: &engine,
                    sides: &sides,
                    policy,
                    depth: self.depth,
                    is_quick: self.is_quick,
                    evidence: gate::Evidence::default(),
                    precision: None,
                    tell,
                }
                .run()?;
                stop = results.stop;
                judged.push((engine, variant, results));
            }
            for (engine, variant, mut results) in judged {
                if stop.is_none() {
                    let tell = &|event: gate::Event| ui::gate_event(event, variant);
                    gate::explain(
                        Explainer::new(project, &engine, self.depth),
                        tell,
                        &mut results,
                    );
                    stop = results.stop;
                }
                ui::add_results(&mut comparison, &results, variant);
            }
            Ok(stop)
        })?;

        Ok((comparison, stop))
    }
}

/// For a shell at the top of the repository. It has each option that bears on the
/// result, and none that names a place.
fn reproduce(
    arguments: &Request,
    project: &Project,
    sides: &Sides,
    settings: &Settings,
) -> Result<String> {
    let (selection, measuring) = (&project.selection, arguments.measuring);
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
    words.extend(arguments.is_quick.then(|| "--quick".to_owned()));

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
    let name = if arguments.depth == Depth::Usual {
        "compare"
    } else {
        "explain"
    };
    command.push(format!("cargo benchtrail {name}"));
    for word in &words {
        command.push(assignment(word)?);
    }
    Ok(command.join(" "))
}
