//! Finds out, without timing them, which benchmarks can differ between two builds.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use machine_code::select::{self, Finding, Reached, Selector, StartUp};
use machine_code::{Opaque, Program};
use model::{BenchmarkId, SIZE};
use process::CAN_TRACE;
use tracing::debug;

use super::coverage_notes::Note;
use super::{Engine, Suite};
use crate::build::{Build, ChangedFiles, Reads};
use crate::error::Attempt;
use crate::measure::{Coverage, Listing, Unseen};
use crate::progress::{self, Activity, Tally};
use crate::project::cargo::link_map_of;
use crate::warning::{Blind, Warning};

#[derive(Clone, Debug)]
pub(crate) enum Reach {
    /// It runs the same code on the same data and files in both.
    Nothing,
    Changes(Vec<Reached>),
    Unseen(Unseen),
}

/// One that is missing may differ, since its whole executable does.
pub(crate) type Reaches = BTreeMap<BenchmarkId, Reach>;

type Judged = Result<(Finding, Coverage), Unseen>;

struct Sides<'a> {
    listings: [&'a Listing; 2],
    programs: [&'a Program; 2],
    files: ChangedFiles,
}

impl Engine<'_> {
    /// It takes the ids of benchmarks or of entries. It is `old` that runs, unless an
    /// earlier run has shown what it enters.
    pub(crate) fn reach<'i>(
        &self,
        [old, new]: [&Suite; 2],
        ids: impl IntoIterator<Item = &'i BenchmarkId>,
    ) -> Result<Reaches> {
        let mut by_target = BTreeMap::<_, (Rc<Listing>, Vec<_>)>::new();
        // The size of an executable moves with code that no benchmark reaches.
        let is_timed = |id: &str| self.settings.time_all || self.settings.tracked.has(id, SIZE);
        for id in ids.into_iter().filter(|id| !is_timed(id)) {
            if let Some(Attempt::Worked(listing)) = new.home(id)? {
                let target = by_target.entry(listing.build.target.clone());
                target.or_insert((listing, Vec::new())).1.push(id);
            }
        }
        let mut reaches = Reaches::new();
        for (target, (new, ids)) in by_target {
            let Some(Attempt::Worked(old)) = old.listing_of(&target)? else {
                continue;
            };
            let entries: BTreeSet<_> = ids.iter().filter_map(|id| new.entry_of(id)).collect();
            let entries = entries
                .into_iter()
                .filter(|&id| old.entries.contains_key(id));
            let of_entries = self.reach_in_target([&old, &new], &Vec::from_iter(entries))?;
            reaches.extend(
                ids.into_iter().filter_map(|id| {
                    Some((id.clone(), of_entries.get(new.entry_of(id)?)?.clone()))
                }),
            );
        }
        Ok(reaches)
    }

    fn reach_in_target(
        &self,
        [old, new]: [&Listing; 2],
        entries: &[&BenchmarkId],
    ) -> Result<Reaches> {
        if entries.is_empty() || old.build.is_command() || new.build.is_command() {
            return Ok(Reaches::new());
        }
        let all = |reach: Reach| {
            entries
                .iter()
                .map(|&id| (id.clone(), reach.clone()))
                .collect()
        };
        if (&old.build.variables, &old.build.runner) != (&new.build.variables, &new.build.runner) {
            return Ok(all(Reach::Changes(vec![Reached::Variables])));
        }
        progress::doing(Activity::ComparingCode(new.build.target.clone()));
        let programs = match [
            program(&old.build, &old.build.executable.path)?,
            program(&new.build, &new.build.executable.path)?,
        ] {
            [Ok(old), Ok(new)] => [old, new],
            [Err(cause), _] | [_, Err(cause)] => return Ok(self.fall_back(Blind::Opaque(cause))),
        };
        let sides = Sides {
            listings: [old, new],
            programs: programs.each_ref(),
            files: new.build.changed_files(&old.build)?,
        };
        if sides.are_equivalent()? {
            debug!("{}: only addresses and lines differ", new.build.target);
            self.pass_coverage_on(&sides)?;
            return Ok(all(Reach::Nothing));
        }
        if !CAN_TRACE {
            return Ok(self.fall_back(Blind::Opaque(Opaque::Platform)));
        }
        if !old.build.runner.is_empty() {
            return Ok(self.fall_back(Blind::Runner));
        }
        let mut note = self.coverage.read(&old.build.fingerprint);
        let reaches = self.trace(&sides, entries, &mut note);
        progress::now().traced = None;
        self.coverage.write(&old.build.fingerprint, &note)?;
        reaches
    }

    /// Why a whole executable had to count. It is given only once.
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

    /// To a build that is equivalent, and will be another's neighbour.
    fn pass_coverage_on(
        &self,
        Sides {
            listings, programs, ..
        }: &Sides,
    ) -> Result<()> {
        let [old, new] = listings.map(|listing| &listing.build);
        let [known, mut next] = [old, new].map(|build| self.coverage.read(&build.fingerprint));
        let selector = Selector::new(
            *programs,
            &known.start_up.unwrap_or_default(),
            old.framework.roles(),
        );
        for (id, seen) in known.entries {
            if let Finding::Same { entered, .. } = selector.judge(&seen.entered) {
                next.entries.insert(id, Coverage { entered, ..seen });
            }
        }
        new.inherit_reads(old, &Reads::default())?;
        self.coverage.write(&new.fingerprint, &next)
    }

    fn trace(&self, sides: &Sides, entries: &[&BenchmarkId], note: &mut Note) -> Result<Reaches> {
        let [old, new] = sides.listings;
        let start_up = match &note.start_up {
            Some(known) => known,
            None => match Attempt::of(old.start_up(sides.programs[0]))? {
                Attempt::Worked(start_up) => note.start_up.insert(start_up),
                Attempt::Failed(fault) => return Ok(self.fall_back(Blind::Untraced(fault))),
            },
        };
        let selector = Selector::new(sides.programs, start_up, old.build.framework.roles());
        let (mut findings, mut tally) = (Vec::new(), Tally::new(entries.len()));
        for &id in entries {
            progress::now().traced = Some(tally);
            let finding = self.judge(id, sides, (&selector, start_up), &mut note.entries)?;
            findings.push((id, finding));
            tally.done += 1;
        }

        let mut all_reads = Reads::default();
        let seen = findings.iter().filter_map(|(_, seen)| seen.as_ref().ok());
        let known = note.entries.values().map(|coverage| &coverage.reads);
        (seen.map(|(_, coverage)| &coverage.reads).chain(known))
            .for_each(|reads| all_reads.add(reads));
        let (mut reaches, mut next) = (Reaches::new(), self.coverage.read(&new.build.fingerprint));
        for (id, seen) in findings {
            let reach = match seen {
                Err(unseen) => Reach::Unseen(unseen),
                Ok((finding, seen)) => {
                    let asks = matches!(
                        finding,
                        Finding::Same {
                            asks_for_files: true,
                            ..
                        }
                    );
                    let files = sides.files.used(&seen.reads, &all_reads, asks);
                    let files: Vec<_> = files.collect();
                    match finding {
                        Finding::UsesItself => Reach::Unseen(Unseen::UsesOwnExecutable),
                        Finding::Reaches(code) => Reach::Changes([code, files].concat()),
                        Finding::Same { .. } if !files.is_empty() => Reach::Changes(files),
                        Finding::Same { entered, .. } => {
                            next.entries
                                .insert(id.clone(), Coverage { entered, ..seen });
                            Reach::Nothing
                        }
                    }
                }
            };
            debug!("{id}: of what changed, it reaches {reach:?}");
            if let Reach::Unseen(why @ (Unseen::StartsPrograms | Unseen::UsesOwnExecutable)) =
                &reach
            {
                self.unseen.borrow_mut().insert(id.clone(), why.clone());
            }
            reaches.insert(id.clone(), reach);
        }
        new.build.inherit_reads(&old.build, &all_reads)?;
        self.coverage.write(&new.build.fingerprint, &next)?;
        Ok(reaches)
    }

    /// A coverage that was cut short is not kept.
    fn judge(
        &self,
        id: &BenchmarkId,
        sides: &Sides,
        (selector, start_up): (&Selector, &StartUp),
        known: &mut BTreeMap<BenchmarkId, Coverage>,
    ) -> Result<Judged> {
        let may_go_further = |entered: &_| selector.could_reach_later(entered);
        if let Some(coverage) = known
            .get(id)
            .filter(|one| one.is_long || !may_go_further(&one.entered))
        {
            return Ok(Ok((selector.judge(&coverage.entered), coverage.clone())));
        }
        // It would hardly be otherwise in this build, and running it may take seconds.
        if let Some(why) = self.unseen.borrow().get(id) {
            return Ok(Err(why.clone()));
        }
        let early = RefCell::new(None);
        let is_enough = |entered: &_| match selector.judge(entered) {
            Finding::Same { .. } => false,
            finding => early.replace(Some(finding)).is_none(),
        };
        let coverage = sides.listings[0].coverage(
            id,
            (sides.programs[0], start_up),
            [&is_enough, &may_go_further],
        )?;
        Ok(coverage.map(|coverage| {
            let finding = early.take().unwrap_or_else(|| {
                known.insert(id.clone(), coverage.clone());
                selector.judge(&coverage.entered)
            });
            (finding, coverage)
        }))
    }
}

impl Sides<'_> {
    /// Whether the executables, and all programs that were built beside them, differ at
    /// most in addresses and lines, and no other file matters.
    fn are_equivalent(&self) -> Result<bool> {
        let [old, new] = self.listings.map(|listing| &listing.build);
        let companion = |path: &PathBuf| old.companion(path).and(new.companion(path));
        let companions: Option<Vec<_>> = self.files.harmful().map(companion).collect();
        let Some(companions) =
            companions.filter(|_| select::are_equivalent(self.programs[0], self.programs[1]))
        else {
            return Ok(false);
        };
        for path in companions {
            // A library has more entries than the one that a comparison starts from.
            let both = [program(old, path)?, program(new, path)?];
            if path.extension().is_some()
                || !matches!(&both, [Ok(a), Ok(b)] if select::are_equivalent(a, b))
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn program(build: &Build, path: &Path) -> Result<Result<Program, Opaque>> {
    build.enter()?;
    let map = std::fs::read(link_map_of(path)).unwrap_or_default();
    Ok(Program::read(
        &fs_err::read(path)?,
        &String::from_utf8_lossy(&map),
    ))
}
