//! One file for each command. They wire the other modules together.

mod bisect;
mod comment;
mod compare;
mod doctor;
mod init;
mod report;
mod run;
mod sync;
mod walking;

use anyhow::Result;

use crate::build::Slots;
use crate::cli::Command;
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
        Command::Sync(arguments) => sync::sync(arguments)?,
        Command::Doctor(arguments) => doctor::doctor(arguments)?,
        Command::Init(arguments) => init::init(arguments)?,
        Command::Comment(arguments) => comment::comment(arguments)?,
    }
    Ok(Exit::Done)
}

fn lock_slots(project: &Project) -> Result<Slots> {
    Slots::lock(&project.cache_folder()?, &project.root, || {
        ui::note("Waiting for another run, which uses the same cache folder")
    })
}
