//! Gets the footprints that tell which benchmarks can differ between two builds.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use machine_code::Opaque;
use machine_code::select::Reached;
use model::{BenchmarkId, Pair, SIZE};
use process::CAN_TRACE;
use tracing::debug;

use super::footprint_cache::Footprints;
use super::impact::{Impact, Programs};
use super::{Engine, Suite};
use crate::error::Attempt;
use crate::measure::{Footprint, Listing, Unseen};
use crate::progress::{self, Activity, Tally};
use crate::warning::{Blind, Warning};

#[derive(Clone, Debug)]
pub(crate) enum Reach {
    /// It runs the same code on the same data and files in both.
    Nothing,
    Changes(Vec<Reached>),
    Unseen(Unseen),
    /// It looks for this untracked file of the user's, which no checkout has.
    LacksInput(PathBuf),
}

/// One that is missing may differ, since nothing shows what it uses.
pub(crate) type Reaches = BTreeMap<BenchmarkId, Reach>;

impl Engine<'_> {
    /// It takes the ids of benchmarks or of entries. It is the old side that runs, unless an
    /// earlier run has left its footprint.
    pub(crate) fn reach<'i>(
        &self,
        Pair { old, new }: Pair<&Suite>,
        ids: impl IntoIterator<Item = &'i BenchmarkId>,
    ) -> Result<Reaches> {
        let mut by_target = BTreeMap::<_, (Rc<Listing>, Vec<_>)>::new();
        for id in ids.into_iter().filter(|_| !self.settings.time_all) {
            if let Some(Attempt::Worked(listing)) = new.home(id)? {
                let target = by_target.entry(listing.build.target.clone());
                target.or_insert((listing, Vec::new())).1.push(id);
            }
        }
        let mut reaches = Reaches::new();
        for (target, (new, mut ids)) in by_target {
            let Some(Attempt::Worked(old)) = old.listing_of(&target)? else {
                continue;
            };
            // The size of an executable moves with code that no benchmark reaches.
            ids.retain(|id| {
                !self.settings.tracked.has(id, SIZE) || old.build.has_code_of(&new.build)
            });
            let entries = ids.iter().filter_map(|id| new.entry_of(id));
            let entries = entries.filter(|&id| old.entries.contains_key(id)).collect();
            let of_entries = self.reach_in_target(Pair::new(&old, &new), &entries)?;
            let of_id =
                |id: &BenchmarkId| Some((id.clone(), of_entries.get(new.entry_of(id)?)?.clone()));
            reaches.extend(ids.into_iter().filter_map(of_id));
        }
        Ok(reaches)
    }

    fn reach_in_target(
        &self,
        listings: Pair<&Listing>,
        entries: &BTreeSet<&BenchmarkId>,
    ) -> Result<Reaches> {
        let artifacts = listings.map(|listing| &*listing.build.artifact);
        let all = |reach: Reach| {
            entries
                .iter()
                .map(|&id| (id.clone(), reach.clone()))
                .collect()
        };
        if !artifacts.map(|one| &one.fingerprint).differs() {
            return Ok(all(Reach::Nothing));
        } else if entries.is_empty() || artifacts.new.is_command() {
            return Ok(Reaches::new());
        } else if artifacts.map(|one| (&one.variables, &one.runner)).differs() {
            return Ok(all(Reach::Changes(vec![Reached::Variables])));
        } else if !CAN_TRACE {
            return Ok(self.fall_back(Blind::Opaque(Opaque::Platform)));
        } else if !artifacts.old.runner.is_empty() {
            return Ok(self.fall_back(Blind::Runner));
        }
        progress::doing(Activity::ComparingCode(artifacts.new.target.clone()));
        let programs = Programs::of(artifacts);
        if let Some(cause) = programs.obstacle() {
            return Ok(self.fall_back(Blind::Opaque(cause)));
        }
        let mut known = artifacts.map(|one| self.footprints.read(&one.fingerprint));
        let reaches = self.trace(listings.old, &programs, entries, &mut known);
        progress::now().traced = None;
        self.footprints
            .write(&artifacts.old.fingerprint, &known.old)?;
        self.footprints
            .write(&artifacts.new.fingerprint, &known.new)?;
        reaches
    }

    /// Why all of a target's benchmarks had to be timed. It is given only once.
    pub(crate) fn take_warning(&self) -> Option<Warning> {
        self.blind.take().map(Warning::WholeExecutable)
    }

    fn fall_back(&self, cause: Blind) -> Reaches {
        debug!("all its benchmarks count as changed: {cause:?}");
        if !self.was_blind.replace(true) {
            self.blind.replace(Some(cause));
        }
        Reaches::new()
    }

    /// The footprint of a benchmark that can't differ passes on to the new build.
    fn trace(
        &self,
        old: &Listing,
        programs: &Programs,
        entries: &BTreeSet<&BenchmarkId>,
        known: &mut Pair<Footprints>,
    ) -> Result<Reaches> {
        let functions = LazyCell::new(|| programs.functions());
        let start_up = match &known.old.start_up {
            Some(known) => known,
            None => match Attempt::of(old.start_up(&functions))? {
                Attempt::Worked(start_up) => known.old.start_up.insert(start_up),
                Attempt::Failed(fault) => return Ok(self.fall_back(Blind::Untraced(fault))),
            },
        };
        if programs.have_equal_executables() {
            known.new.start_up = Some(start_up.clone());
        }
        let impact = Impact::new(programs, start_up, old.build.framework.roles());
        let (mut reaches, mut tally) = (Reaches::new(), Tally::new(entries.len()));
        for &id in entries {
            progress::now().traced = Some(tally);
            let footprint = match known
                .old
                .entries
                .get(id)
                .filter(|one| !impact.needs_longer_run(one))
            {
                Some(footprint) => Ok(footprint.clone()),
                None => {
                    let is_enough = |footprint: &Footprint| impact.on(footprint).is_err();
                    let needs_more = |footprint: &Footprint| impact.needs_longer_run(footprint);
                    old.footprint(id, (&functions, start_up), &is_enough, &needs_more)?
                }
            };
            let reach = footprint.map_or_else(Reach::Unseen, |footprint| {
                let reach = match (old.build.missed_by(&footprint.files), impact.on(&footprint)) {
                    (Some(input), _) => Reach::LacksInput(input.to_owned()),
                    (_, Err(changes)) => Reach::Changes(changes),
                    (_, Ok(next)) => {
                        known.new.entries.insert(id.clone(), next);
                        Reach::Nothing
                    }
                };
                known
                    .old
                    .entries
                    .extend(footprint.is_whole.then(|| (id.clone(), footprint)));
                reach
            });
            debug!("{id}: of what changed, it reaches {reach:?}");
            reaches.insert(id.clone(), reach);
            tally.done += 1;
        }
        Ok(reaches)
    }
}
