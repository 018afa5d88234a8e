//! One file for each command. They wire the other modules together.

mod bisect;
mod cache;
mod comment;
mod compare;
mod doctor;
mod import;
mod init;
mod report;
mod run;
mod sync;
mod walking;
mod why_nothing;

use anyhow::Result;

use crate::build::Slots;
use crate::cli::{self, Command, Measuring};
use crate::error::Exit;
use crate::project::Project;
use crate::{process, ui};

pub(crate) fn execute(command: &Command) -> Result<Exit> {
    process::handle_interrupts()?;
    match command {
        Command::Compare(arguments) => return compare::compare(arguments),
        Command::Run(arguments) => run::run(arguments)?,
        Command::Bisect(arguments) => bisect::bisect(arguments)?,
        Command::Report(arguments) => report::report(arguments)?,
        Command::Import(arguments) => import::import(arguments)?,
        Command::Cache(arguments) => cache::cache(arguments)?,
        Command::Completions { shell } => ui::verbatim(&cli::completions(*shell))?,
        Command::Sync(arguments) => sync::sync(arguments)?,
        Command::Doctor(arguments) => doctor::doctor(arguments)?,
        Command::Init(arguments) => init::init(arguments)?,
        Command::Comment(arguments) => comment::comment(arguments)?,
    }
    Ok(Exit::Done)
}

fn say_waiting(shared: &str) {
    ui::note(&format!("Waiting for another run, which uses the same {shared}"));
}

/// Holds the cache for the job, and leaves it under its limit.
fn with_slots<T>(
    project: &Project,
    options: &Measuring,
    job: impl FnOnce(&mut Slots) -> Result<T>,
) -> Result<T> {
    let mut slots = Slots::lock(project.cache()?, options.limit.cache_limit, &project.root, || {
        say_waiting("cache folder")
    })?;
    let done = job(&mut slots)?;
    match slots.release() {
        Ok(true) => {}
        Ok(false) => ui::warning(
            "this workspace's builds alone are over the cache's limit, so the next run starts cold; --cache-limit raises it",
        ),
        Err(error) => ui::warning(&format!("cannot trim the cache: {error:#}")),
    }
    Ok(done)
}
