//! What the commands that measure share: the cache, the budget, and what is left
//! unfinished.

use std::rc::Rc;

use anyhow::Result;

use crate::build::Slots;
use crate::cli::ui;
use crate::judge::engine::{Engine, Unfinished};
use crate::progress;
use crate::project::Project;
use crate::project::cache::LockedShare;
use crate::project::config::Settings;
use crate::project::options::Measuring;
use crate::warning::Warning;

/// Makes an engine for each variant.
pub(super) struct Engines<'a> {
    project: &'a Project,
    slots: Rc<Slots>,
    unfinished: Unfinished,
}

impl Engines<'_> {
    pub(super) fn of<'a>(&'a self, settings: &'a Settings) -> Engine<'a> {
        Engine::new(self.project, settings, &self.slots, &self.unfinished)
    }
}

pub(super) fn lock_cache(project: &Project) -> Result<Rc<LockedShare>> {
    let on_wait = || super::say_waiting("cache folder");
    Ok(Rc::new(project.cache()?.lock(&project.root, on_wait)?))
}

/// Leaves the cache under its limit. If the job is cut short, the next one of this `kind`
/// goes on from there.
pub(super) fn with_engines<T>(
    project: &Project,
    share: &Rc<LockedShare>,
    options: &Measuring,
    kind: &str,
    job: impl FnOnce(&Engines) -> Result<T>,
) -> Result<T> {
    let slots = Rc::new(Slots::open(
        project,
        share.clone(),
        options.limit.cache_limit,
    )?);
    let engines = Engines {
        project,
        unfinished: Unfinished::take(project, &slots, kind),
        slots,
    };
    if engines.unfinished.has_pairs() {
        ui::note("Going on from the run that was cut short");
    }
    let done = job(&engines);
    let Engines {
        slots, unfinished, ..
    } = engines;
    if process::has_stopped() {
        unfinished
            .save()
            .unwrap_or_else(|error| ui::warning(&format!("{error:#}")));
    }
    if done.is_ok() && process::check_interrupt().is_ok() {
        match slots.release() {
            Ok(true) => {}
            Ok(false) => ui::warn(&Warning::CacheTooSmall),
            Err(error) => ui::warning(&format!("cannot trim the cache: {error:#}")),
        }
    }
    progress::clear();
    done
}
