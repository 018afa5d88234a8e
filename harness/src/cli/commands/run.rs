//! `run`: measures first-parent history, stores it, and writes the report.

use anyhow::Result;

use super::walking::{Job, walk};
use crate::cli::arguments::Run;
use crate::judge::walk::Plan;
use crate::project::Project;

pub(super) fn run(run: &Run) -> Result<()> {
    let (project, arguments) = (
        &Project::to_walk(&run.walking.scope, run.walking.slow)?,
        &run.walking,
    );
    let commits = &run.commits;
    let variants = &project.config.variants(&arguments.measuring)?;
    let mut plan = Plan::new(project, &variants[0], commits)?;
    if commits.range.is_none() && !commits.all {
        variants
            .iter()
            .try_for_each(|settings| project.check_names(settings))?;
    }
    if commits.shard.is_some_and(|shard| !plan.keep_shard(shard)) {
        crate::cli::ui::note("There are more shards than commits, so this one has only the newest");
    }
    walk(Job {
        project,
        variants,
        arguments,
        plan,
        catches_up: commits.catch_up,
        narrows: commits.bisect,
        prints_part: false,
    })
}
