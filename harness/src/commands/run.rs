//! `run`: measures first-parent history, stores it, and writes the report.

use anyhow::Result;

use super::walking::{Job, walk};
use crate::cli::Run;
use crate::project::Project;
use crate::walk::Plan;

pub(super) fn run(run: &Run) -> Result<()> {
    let (project, arguments) = (&Project::find(&run.walking.scope)?, &run.walking);
    let settings = &project.config.settings(&arguments.measuring);
    let plan = Plan::new(project, settings, run)?;
    if run.range.is_none() && !run.all {
        project.check_names(settings)?;
    }
    walk(Job {
        project,
        settings,
        arguments,
        plan,
        catches_up: run.catch_up,
        narrows: run.bisect,
        prints_part: false,
    })
}
