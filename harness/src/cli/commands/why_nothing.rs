//! Says why a walk measured nothing, and what to do.

use model::{Report, text};

use crate::cli::ui::HOW_TO_ADD_A_BENCHMARK;
use crate::history::History;
use crate::judge::walk::Plan;
use crate::project::Project;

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
        _ => format!(
            "these commits have no benchmark that `cargo bench` would run, apart from any \
             that a warning names. {HOW_TO_ADD_A_BENCHMARK}"
        ),
    }
}
