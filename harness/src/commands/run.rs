//! `run`: measures first-parent history, stores it, and writes the report.

use anyhow::Result;

use super::walking::{Job, walk};
use crate::cli::Run;
use crate::project::Project;
use crate::walk::Plan;

pub(super) fn run(run: &Run) -> Result<()> {
    let (project, arguments) = (&Project::to_walk(&run.walking)?, &run.walking);
    let variants = &project.config.variants(&arguments.measuring)?;
    let mut plan = Plan::new(project, &variants[0], run)?;
    if run.range.is_none() && !run.all {
        variants
            .iter()
            .try_for_each(|settings| project.check_names(settings))?;
    }
    if run.shard.is_some_and(|shard| !plan.keep_shard(shard)) {
        crate::ui::note("There are more shards than commits, so this one has only the newest");
    }
    walk(Job {
        project,
        variants,
        arguments,
        plan,
        catches_up: run.catch_up,
        narrows: run.bisect,
        prints_part: false,
    })
}
