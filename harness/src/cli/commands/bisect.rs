//! `bisect`: finds and confirms the commits between two that changed the benchmarks.

use anyhow::Result;

use super::walking::{Job, walk};
use crate::cli::arguments::Bisect;
use crate::judge::walk::Plan;
use crate::project::Project;

pub(super) fn bisect(
    Bisect {
        good,
        bad,
        walking: arguments,
    }: &Bisect,
) -> Result<()> {
    let project = &Project::to_walk(&arguments.scope, arguments.slow)?;
    let variants = &project.config.variants(&arguments.measuring)?;
    let plan = Plan::between(project, good, bad)?;
    walk(Job {
        project,
        variants,
        arguments,
        plan,
        catches_up: false,
        narrows: true,
        prints_part: true,
    })
}
