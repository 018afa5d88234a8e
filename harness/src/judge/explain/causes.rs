//! Groups steps by their commits, and says what those changed and accepted.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use model::{Cause, Change, ChangeKind, Label, Pair, Report, Series};

use crate::history::{Histories, History};
use crate::project::config::{self, Accept, Config};
use crate::project::{Project, cargo};

/// One for each commit or range with a step, oldest first, with nothing from git.
pub(crate) fn list(report: &Report) -> Vec<Cause> {
    let place: HashMap<_, _> = report
        .commits
        .iter()
        .enumerate()
        .map(|(index, one)| (&one.commit, index))
        .collect();
    let (mut causes, mut named) = (BTreeMap::new(), HashSet::new());
    for (series, step) in report
        .changes()
        .filter(|(_, change)| change.kind == ChangeKind::Step)
    {
        let cause = causes
            .entry((place[&step.commit], place[&step.previous]))
            .or_insert_with(|| Cause {
                commit: step.commit.clone(),
                previous: step.previous.clone(),
                unmeasured: step.unmeasured,
                ..Cause::default()
            });
        if named.insert((&step.commit, &step.previous, &series.benchmark)) {
            cause.benchmarks.push(series.benchmark.clone());
        }
    }
    causes.into_values().collect()
}

pub(super) fn explain(report: &mut Report, project: &Project, histories: &Histories) -> Result<()> {
    let (repository, root) = (&project.repository, project.relative_root()?);
    let mut causes = list(report);
    let mut found = HashMap::new();
    for cause in &mut causes {
        let paths =
            repository.changed_paths(Some(&cause.previous.as_str().into()), &cause.commit)?;
        let both = |name: &str| {
            let read = |path| {
                let commits = Pair::new(&cause.previous, &cause.commit);
                commits
                    .try_map(|commit| repository.read(commit, path).map(Option::unwrap_or_default))
            };
            paths
                .iter()
                .find(|&path| *path == root.join(name))
                .map(|path| read(path))
                .transpose()
        };
        let lockfiles = both("Cargo.lock")?;
        let mut by_package = BTreeMap::new();
        for package in cause.benchmarks.iter().map(|id| package_of(id)) {
            let changed = || {
                lockfiles
                    .iter()
                    .flat_map(|Pair { old, new }| cargo::changed_dependencies(old, new, &[package]))
            };
            by_package
                .entry(package.to_owned())
                .or_insert_with(|| changed().collect::<Vec<_>>());
        }
        let all: BTreeSet<_> = by_package
            .values()
            .flatten()
            .chain(resolved(cause, histories))
            .cloned()
            .collect();
        let accepts = accepts(project, cause, both(config::FILE_NAME)?)?;
        cause.dependencies = all.into_iter().collect();
        cause.files = paths
            .iter()
            .map(|path| Path::display(path).to_string())
            .collect();
        found.insert(
            (cause.previous.clone(), cause.commit.clone()),
            (by_package, accepts),
        );
    }

    for series in &mut report.series {
        let mut changes = std::mem::take(&mut series.changes);
        for step in changes
            .iter_mut()
            .filter(|change| change.kind == ChangeKind::Step)
        {
            let (by_package, accepts) = &found[&(step.previous.clone(), step.commit.clone())];
            if !by_package[package_of(&series.benchmark)].is_empty() {
                step.label(Label::Dependencies);
            }
            if let Some(accept) = accepts.iter().find(|accept| covers(accept, series, step)) {
                step.accepted = Some(accept.reason.clone());
                step.label(Label::Accepted);
            }
        }
        series.changes = changes;
    }
    report.causes = causes;
    Ok(())
}

fn package_of(benchmark: &str) -> &str {
    benchmark.split('/').next().unwrap_or_default()
}

/// The dependencies that differed when both commits were built, which covers a
/// repository with no lockfile.
fn resolved<'a>(cause: &'a Cause, histories: &'a Histories) -> impl Iterator<Item = &'a String> {
    let of_history = |history: &'a History| {
        cause
            .benchmarks
            .iter()
            .filter_map(|id| history.confirmation(id, Pair::new(&*cause.previous, &*cause.commit)))
    };
    histories
        .values()
        .flat_map(of_history)
        .flat_map(|confirmation| &confirmation.dependencies)
}

/// The commits' trailers, what they added to the config, and what today's config says
/// of them.
fn accepts(project: &Project, cause: &Cause, configs: Option<Pair<String>>) -> Result<Vec<Accept>> {
    let messages = project
        .repository
        .messages(&cause.previous, &cause.commit)?;
    let trailers = messages
        .iter()
        .flat_map(|(commit, message, _)| Accept::in_message(commit, message))
        .flatten();
    let Pair { old, new } = configs
        .unwrap_or_default()
        .map(|text| Config::parse(&text).unwrap_or_default().accepts);
    let added = new
        .iter()
        .filter(|accept| accept.commit.is_none() && !old.contains(accept));
    let names_one = |accept: &&Accept| {
        let named = accept
            .commit
            .as_ref()
            .and_then(|text| project.repository.commit(text).ok());
        named.is_some_and(|named| messages.iter().any(|(commit, ..)| *commit == named))
    };
    let configured = added.chain(project.config.accepts.iter().filter(names_one));
    Ok(trailers.chain(configured.map(Accept::sourced)).collect())
}

/// The gate measured a little differently, so it is enough that the interval reaches
/// what was accepted.
fn covers(accept: &Accept, series: &Series, step: &Change) -> bool {
    let ends = step.code_ratio.map(|ratio| [ratio; 2]).or(step.bounds());
    let is_within = |ratio: f64| (ratio - 1.0).abs() <= accept.up_to.0 + 1e-9;
    series.is_regression(step)
        && accept.benchmarks.0.is_match(&series.benchmark)
        && ends.is_some_and(|ends| ends.into_iter().any(is_within))
}
