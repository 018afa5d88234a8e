//! One file for each command. They wire the other modules together.

mod between;
mod bisect;
mod cache;
mod comment;
mod compare;
mod comparing;
mod doctor;
mod explain;
mod import;
mod init;
mod measuring;
mod report;
mod run;
mod sync;
mod walking;
mod why_nothing;

use anyhow::{Context, Result};

use crate::cli::arguments::{Command, Invocation};
use crate::cli::{arguments as cli, github, ui};
use crate::error::Exit;

pub(crate) fn execute(Invocation { command, verbose }: &Invocation) -> Result<Exit> {
    process::handle_interrupts()?;
    process::set_deadline(
        command
            .budget()
            .and_then(|budget| process::executor::now().checked_add(budget)),
    );
    // rayon would panic where no thread can start. Its only other error is that it has a pool.
    if let Err(error) = rayon::ThreadPoolBuilder::new().build_global()
        && std::error::Error::source(&error).is_some()
    {
        return Err(error).context("cannot start a thread");
    }
    if *verbose {
        ui::be_verbose();
    }
    let _status = ui::Status::show();
    match command {
        Command::Compare(arguments) => return compare::compare(arguments),
        Command::Explain(arguments) => return explain::explain(arguments),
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
        Command::Publish(arguments) => ui::print(&github::publish(arguments)?)?,
    }
    Ok(Exit::Done)
}

fn say_waiting(shared: &str) {
    crate::progress::doing(crate::progress::Activity::Waiting);
    ui::note(&format!(
        "Waiting for another run, which uses the same {shared}"
    ));
}
