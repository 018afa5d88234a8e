//! Has cargo compile a commit in the builder's slot, and keeps what its benchmarks will
//! need.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::context::BuildContext;
use super::kept::Compiled;
use super::outputs::{Stamp, entries_of, stamp};
use super::{absent, commands, dates, freshness};
use crate::error::{Attempt, Fault};
use crate::progress::{self, Activity};
use crate::project::cargo::{bring_link_map, link_map_of};

/// The sizes and dates of a checkout's files at one moment.
struct Stamps {
    checkout: PathBuf,
    files: HashMap<PathBuf, Option<Stamp>>,
}

impl Stamps {
    fn of(checkout: PathBuf) -> Self {
        let files =
            entries_of(&checkout).map(|entry| (entry.path().to_owned(), stamp(entry.path())));
        Self {
            files: files.collect(),
            checkout,
        }
    }

    /// Returns what has been made or changed since.
    fn written(&self) -> impl Iterator<Item = DirEntry> {
        entries_of(&self.checkout)
            .filter(|entry| self.files.get(entry.path()) != Some(&stamp(entry.path())))
    }
}

/// Does `work` in the builder's slot, which has the commit then and is still in use afterwards.
pub(super) fn in_builder<T>(context: &BuildContext, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let slots = context.slots;
    slots.enter_builder()?;
    let are_dates_sound = dates::prepare(slots)?;
    slots.check_out(&context.source)?;
    let record = freshness::refresh(context, are_dates_sound)?;
    let before = Stamps::of(slots.checkout());
    dates::wait_for_tick(&slots.folder())?;
    let result = work();
    let sealed = (record.finish(context, before.written())).and_then(|()| dates::seal(slots));
    result.and_then(|value| sealed.map(|()| value))
}

/// The builder's slot has the commit.
pub(super) fn compile(context: &BuildContext) -> Result<Compiled> {
    let (slots, checkout) = (context.slots, context.slots.checkout());
    let before = Stamps::of(checkout.clone());

    let mut compiled = Compiled::default();
    for (package, targets) in context.bench_groups() {
        let mut outcomes = context.cargo_for(package).compile(
            (package, &context.peers(package)),
            &targets,
            &checkout,
        );
        // What only a side workspace needs must not keep the rest from running.
        if package.root != context.workspace.root {
            outcomes = outcomes.map_err(Fault::from_download);
        }
        let outcomes = Attempt::of(outcomes)?.into_result();
        let outcomes = outcomes.unwrap_or_else(|fault| vec![Attempt::Failed(fault); targets.len()]);
        for (target, outcome) in targets.iter().zip(outcomes) {
            let outcome = match outcome {
                Attempt::Failed(fault) => Attempt::Failed(absent::blame(&context.absent, fault)),
                Attempt::Worked(mut executable) => {
                    for program in &target.started.programs {
                        if let Some(owner) = context.workspace.package_in(&program.folder) {
                            context
                                .cargo_for(owner)
                                .add_program((owner, program), &mut executable)?;
                        }
                    }
                    Attempt::Worked(executable)
                }
            };
            compiled.executables.insert(target.id.clone(), outcome);
        }
    }
    compiled.steps = commands::run_build_steps(context)?;

    progress::doing(Activity::KeepingBuild);
    let Compiled {
        executables,
        steps,
        outputs,
        watched,
    } = &mut compiled;
    // A build script or a build step may write into the checkout.
    for entry in before.written() {
        outputs.add(slots, &entry)?;
    }
    let mut keep = |path: &Path, is_wanted: fn(&Path) -> bool| {
        let mut entries = WalkDir::new(path)
            .into_iter()
            .flatten()
            .filter(|entry| is_wanted(entry.path()));
        entries.try_for_each(|entry| outputs.add(slots, &entry))
    };
    for executable in executables.values().filter_map(Attempt::worked) {
        let beside = executable
            .companions
            .iter()
            .chain(&executable.script_outputs)
            .chain(&executable.library_folders);
        executable
            .companions
            .iter()
            .try_for_each(|one| bring_link_map(one))?;
        let linked = executable.companions.iter().chain([&executable.path]);
        let maps: Vec<_> = linked.map(|path| link_map_of(path)).collect();
        for path in beside
            .chain(&maps)
            .chain([&executable.path, &slots.target().join("tmp")])
        {
            keep(path, |path| !is_linked_in(path))?;
        }
    }
    for digest in steps.keys() {
        keep(&slots.commands().join(digest), |_| true)?;
    }
    for one in context.cargo().watched(&slots.folder()) {
        let state = context.cargo().state_of(&one);
        watched.push((one, state));
    }
    freshness::note_outside_files(context, watched)?;
    Ok(compiled)
}

/// Objects and archives are already inside the executable, and hold dates and paths.
pub(super) fn is_linked_in(path: &Path) -> bool {
    path.extension()
        .is_some_and(|kind| kind == "o" || kind == "a")
}
