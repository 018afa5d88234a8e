//! Gets the footprints that tell which benchmarks can differ between two builds.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use machine_code::Opaque;
use machine_code::select::Reached;
use model::{BenchmarkId, Pair, SIZE};
use process::CAN_TRACE;
use tracing::debug;

use super::impact::{Impact, Programs};
use super::{Engine, Suite};
use crate::error::Attempt;
use crate::measure::{Footprint, Footprints, Listing, Unseen, Writer};
use crate::progress::{self, Activity};
use crate::warning::{Blind, Warning};

/// Judging a footprint takes longer the more benchmarks a target has. Where so many together reach
/// no change, none is judged alone.
const JUDGED_TOGETHER: usize = 32;

/// Of the benchmarks that change what another uses, only the nearest run in full before it.
const MAX_WRITERS: usize = 3;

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
        match Attempt::of(self.trace(listings, &programs, entries))? {
            Attempt::Worked(reaches) => Ok(reaches),
            Attempt::Failed(fault) => Ok(self.fall_back(Blind::Untraced(fault))),
        }
    }

    /// Whether neither a suite's build nor any benchmark that has been traced would notice these
    /// files. Each comes with whether it exists.
    pub(crate) fn ignores(&self, suite: &Suite, files: &[(PathBuf, bool)]) -> bool {
        suite.revision.ignores(files, &self.used_files.borrow())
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

    /// A benchmark that reaches no change, and has a path to one, is traced again for longer.
    fn trace(
        &self,
        listings @ Pair { old, .. }: Pair<&Listing>,
        programs: &Programs,
        entries: &BTreeSet<&BenchmarkId>,
    ) -> Result<Reaches> {
        let functions = LazyCell::new(|| programs.functions());
        let mut known = self.footprints.read(&old.build.fingerprint);
        let is_known = |id: &&BenchmarkId| known.entries.get(*id).is_some_and(Result::is_ok);
        if !entries.iter().all(is_known) {
            known = old.footprints(entries, &functions)?;
            self.footprints.write(&old.build.fingerprint, &known)?;
        }
        let start_up = known.start_up.clone();
        let impact = Impact::new(programs, &start_up, old.build.framework.traits().roles);
        let mut reaches = self.judge(
            old,
            &impact,
            &known,
            &Vec::from_iter(entries.iter().copied()),
        );
        let is_open = |id: &&BenchmarkId| {
            matches!(reaches[*id], Reach::Nothing)
                && known.entries[*id].as_ref().is_ok_and(|one| !one.is_full)
        };
        let open = Vec::from_iter(entries.iter().copied().filter(is_open));
        let in_doubt = those_that(&known, &open, |one| impact.needs_longer_run(one));
        if !in_doubt.is_empty() {
            let mut longer = Footprints::default();
            for (id, later) in old.longer_footprints(&in_doubt, &known, &functions)? {
                let both = (known.entries[&id].clone()).and_then(|first| Ok(first.with(later?)));
                // A run of another length would make later answers depend on the cache.
                if both.as_ref().is_ok_and(|one| one.is_full) {
                    known.entries.insert(id.clone(), both.clone());
                }
                longer.entries.insert(id, both);
            }
            self.footprints.write(&old.build.fingerprint, &known)?;
            reaches.extend(self.judge(
                old,
                &impact,
                &longer,
                &Vec::from_iter(longer.entries.keys()),
            ));
        }
        for (id, reach) in &reaches {
            debug!("{id}: of what changed, it reaches {reach:?}");
        }
        note_writers(listings, &known, &reaches);
        Ok(reaches)
    }

    fn judge(
        &self,
        old: &Listing,
        impact: &Impact,
        known: &Footprints,
        ids: &[&BenchmarkId],
    ) -> Reaches {
        let changed = BTreeSet::from_iter(those_that(known, ids, |one| !impact.on(one).is_empty()));
        let reach = |id: &BenchmarkId| match &known.entries[id] {
            Err(why) => Reach::Unseen(why.clone()),
            Ok(footprint) => {
                self.used_files.borrow_mut().extend(footprint.files.clone());
                match old.build.missed_by(&footprint.files) {
                    Some(input) => Reach::LacksInput(input.to_owned()),
                    None if changed.contains(id) => Reach::Changes(impact.on(footprint)),
                    None => Reach::Nothing,
                }
            }
        };
        ids.iter().map(|&id| (id.clone(), reach(id))).collect()
    }
}

/// Returns the entries whose footprints pass a test, which any larger footprint would pass too.
fn those_that<'i>(
    known: &Footprints,
    ids: &[&'i BenchmarkId],
    test: impl Fn(&Footprint) -> bool,
) -> Vec<&'i BenchmarkId> {
    let footprint = |id: &BenchmarkId| known.entries[id].as_ref().ok();
    let mut found = Vec::new();
    for some in ids.chunks(JUDGED_TOGETHER) {
        let together = some
            .iter()
            .filter_map(|id| footprint(id).cloned())
            .reduce(Footprint::with);
        if some.len() == 1 || together.is_some_and(|all| test(&all)) {
            found.extend(some.iter().filter(|id| footprint(id).is_some_and(&test)));
        }
    }
    found
}

/// Tells both listings, for each benchmark that will be timed, which changed a variable that it uses.
fn note_writers(listings: Pair<&Listing>, known: &Footprints, reaches: &Reaches) {
    let seen = known
        .entries
        .iter()
        .filter_map(|(id, one)| Some((id, one.as_ref().ok()?)));
    let mut writers = Vec::from_iter(seen.filter(|(_, one)| !one.written.is_empty()));
    writers.sort_by_key(|(id, _)| Reverse(listings.old.place(id)));
    for (id, reach) in reaches.iter().filter(|_| !writers.is_empty()) {
        let (Reach::Changes(_), Ok(footprint)) = (reach, &known.entries[id]) else {
            continue;
        };
        let (used, place) = (&footprint.used, listings.old.place(id));
        let own = writers.iter().filter(|(other, one)| {
            listings.old.place(other) <= place && !one.written.is_disjoint(used)
        });
        let own = Vec::from_iter(
            own.map(|&(id, one)| Writer {
                id: id.clone(),
                is_steady: !one.rewritten.is_disjoint(used),
            })
            .take(MAX_WRITERS),
        );
        if !own.is_empty() {
            debug!("{id}: it uses variables that these change: {own:?}");
        }
        for listing in listings {
            listing.writers.borrow_mut().insert(id.clone(), own.clone());
        }
    }
}
