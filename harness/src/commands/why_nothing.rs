//! Says why a walk measured nothing, and what to do.

use std::collections::BTreeSet;
use std::path::Path;

use benchtrail_reports::{Report, text};

use crate::framework;
use crate::history::History;
use crate::project::Project;
use crate::walk::Plan;

pub(super) fn why_nothing(
    project: &Project,
    history: &History,
    plan: &Plan,
    part: &Report,
) -> String {
    let targets: Vec<_> = plan
        .commits
        .iter()
        .filter_map(|commit| history.commit(commit))
        .flat_map(|commit| &commit.targets)
        .collect();
    let builds = targets
        .iter()
        .filter_map(|(_, state)| Some(history.known(state.build()?)));
    let ids: Vec<_> = builds
        .flat_map(|build| build.entries().keys())
        .filter(|id| project.selection.has_place(id))
        .collect();
    let unmatched = ids
        .first()
        .filter(|_| !ids.iter().any(|id| project.selection.may_have_entry(id)));
    if let Some(failure) = part.failures.last().filter(|_| unmatched.is_none()) {
        return format!(
            "{} at {}:\n{}",
            failure.scope(),
            text::short(&failure.commit),
            failure.message
        );
    }
    match (&project.selection.filter, unmatched, targets.first()) {
        (Some(filter), Some(id), _) => {
            format!("no benchmark matches the filter `{filter}`; ids look like {id}")
        }
        (None, Some(_), _) => "the config calls every selected benchmark slow".to_owned(),
        (_, _, Some((name, _)))
            if targets
                .iter()
                .all(|(name, _)| !project.selection.has_target(name)) =>
        {
            format!("no bench target is selected; these commits have others, such as {name}")
        }
        _ if let Some(manifest) = other_workspace(project, &plan.commits[0]) => {
            format!("this workspace has no benchmark; try `--manifest-path {manifest}`")
        }
        _ => format!(
            "these commits have no benchmark of any of {}. Its [[bench]] may need \
             `harness = false`, or it may be behind a feature, which --features \
             turns on",
            framework::names()
        ),
    }
}

/// The manifest of a package with benchmarks that the workspace leaves out.
fn other_workspace(project: &Project, commit: &str) -> Option<String> {
    let (repository, members) = (&project.repository, &project.workspace.as_ref()?.packages);
    let files = repository.files(commit).ok()?;
    let with_benches: BTreeSet<_> = files
        .iter()
        .filter_map(|file| {
            file.path
                .parent()
                .filter(|folder| folder.ends_with("benches"))?
                .parent()
        })
        .collect();
    let has_benchmarks = |path: &&Path| {
        path.parent()
            .is_some_and(|folder| with_benches.contains(folder))
            || repository
                .read(commit, path)
                .ok()
                .flatten()
                .is_some_and(|text| text.contains("[[bench]]"))
    };
    let manifests = files
        .iter()
        .map(|file| &*file.path)
        .filter(|path| path.ends_with("Cargo.toml"));
    let mut manifests = manifests
        .filter(has_benchmarks)
        .map(|path| repository.folder.join(path));
    let other = manifests.find(|path| {
        members
            .iter()
            .all(|member| member.folder.join("Cargo.toml") != *path)
    })?;
    Some(
        shlex::try_quote(&other.to_string_lossy())
            .ok()?
            .into_owned(),
    )
}
