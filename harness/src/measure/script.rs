//! What one process is to run, and how it takes each step that it announces.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::{Context, Result};
use model::BenchmarkId;
use process::{ClockSettings, Cue, Pace};

use super::Listing;
use super::invocation::{Invocation, Job};
use crate::build::framework::{Announcement, Length, Output, Request};

/// No entry announces more steps, so the keys of two never meet.
const MAX_STEPS_OF_ENTRY: usize = 1 << 16;

/// One entry that a process runs.
#[derive(Clone)]
pub(super) struct Part<'a> {
    pub id: &'a BenchmarkId,
    /// Two processes take the entries that have one slot together.
    pub slot: Option<usize>,
    /// For about how long it runs. Without that, its framework decides.
    pub duration: Option<Duration>,
    /// The nanoseconds of an iteration, if they are known.
    pub time: Option<f64>,
    pub is_serial: bool,
    pub turn: Option<Duration>,
    /// The process may end with it.
    pub may_end: bool,
}

pub(super) struct Script<'a> {
    pub listing: &'a Listing,
    pub length: Length,
    pub parts: Vec<Part<'a>>,
    pub invocation: Invocation<'a>,
}

/// What a step of a process was for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// No benchmark runs in it.
    SetUp,
    /// It belongs to the part of this index, and to the row of this number among the part's.
    Benchmark(usize, usize),
    /// It belongs to a benchmark that the framework's filter could not leave out.
    Unasked,
}

/// A script that has run.
pub(super) struct Played {
    pub output: Output,
    /// One for each of the output's steps.
    pub purposes: Vec<Purpose>,
}

impl<'a> Part<'a> {
    /// It runs for its framework's usual time in a quick round, without a partner.
    pub(super) fn quick(listing: &Listing, id: &'a BenchmarkId) -> Self {
        Self {
            id,
            slot: None,
            duration: Some(listing.traits.quick),
            time: None,
            is_serial: false,
            turn: None,
            may_end: false,
        }
    }
}

impl<'a> Script<'a> {
    /// `has_clock` says whether the preloaded clock is wanted.
    pub(super) fn new(
        listing: &'a Listing,
        length: Length,
        parts: Vec<Part<'a>>,
        has_clock: bool,
    ) -> Self {
        let settings = ClockSettings {
            announcement: listing.traits.announcement,
            ..ClockSettings::default()
        };
        let invocation = Invocation {
            clock: (has_clock && listing.can_have_clock()).then_some(settings),
            ..listing.invocation()
        };
        Self {
            listing,
            length,
            parts,
            invocation,
        }
    }

    pub(super) fn play(&self) -> Result<Played> {
        let played = Self::play_in_step(&[self])?.and_then(|mut all| all.pop());
        played.context("a lone process has no result")
    }

    /// There is no result where one of two may have waited for the other.
    pub(super) fn play_in_step(scripts: &[&Self]) -> Result<Option<Vec<Played>>> {
        process::without_pause(|| {
            let purposes = Vec::from_iter(scripts.iter().map(|_| RefCell::new(Vec::new())));
            let jobs = scripts
                .iter()
                .zip(&purposes)
                .map(|(script, own)| script.job(own));
            let outputs = Invocation::run_in_step(jobs.collect())?;
            let played = |(output, purposes): (_, RefCell<_>)| Played {
                output,
                purposes: purposes.into_inner(),
            };
            Ok(outputs.map(|all| all.into_iter().zip(purposes).map(played).collect()))
        })
    }

    fn job<'j>(&'j self, purposes: &'j RefCell<Vec<Purpose>>) -> Job<'j> {
        let framework = &self.listing.build.framework;
        let entries = self.parts.iter().map(|part| &self.listing.entries[part.id]);
        let (mut follower, mut names) = (framework.follower(), Names::of(self));
        // How many rows and how many steps each part has had.
        let mut counts = vec![(0, 0); self.parts.len()];
        let follow = move |text: &str| {
            let (announcement, mut purposes) = (follower(text)?, purposes.borrow_mut());
            let purpose = match &announcement {
                Announcement::Benchmark(name) => {
                    names.announced(name).map_or(Purpose::Unasked, |part| {
                        counts[part].0 += 1;
                        Purpose::Benchmark(part, counts[part].0 - 1)
                    })
                }
                Announcement::Measuring => *purposes.last()?,
                Announcement::Analysing => Purpose::SetUp,
            };
            purposes.push(purpose);
            let mut cue = match purpose {
                Purpose::SetUp => Cue::default(),
                Purpose::Unasked => self.cue(&Part::quick(self.listing, self.parts[0].id), 0),
                Purpose::Benchmark(part, _) => {
                    counts[part].1 += 1;
                    self.cue(&self.parts[part], counts[part].1)
                }
            };
            if let Announcement::Measuring = announcement {
                cue.pace = Pace {
                    is_serial: cue.pace.is_serial,
                    ..Pace::default()
                };
            }
            Some(cue)
        };
        // All that a command does is timed.
        let (purpose, first) = match self.listing.build.is_command() {
            true => (Purpose::Benchmark(0, 0), self.cue(&self.parts[0], 0)),
            false => (Purpose::SetUp, Cue::default()),
        };
        purposes.borrow_mut().push(purpose);
        Job {
            invocation: self.invocation,
            arguments: framework.arguments(&Vec::from_iter(entries), self.length),
            first,
            follow: Box::new(follow),
        }
    }

    fn cue(&self, part: &Part, step: usize) -> Cue {
        let pace = self.listing.build.framework.pace(&Request {
            length: self.length,
            duration: part.duration,
            time: part.time,
            may_end: part.may_end,
        });
        Cue {
            key: part.slot.map(|slot| slot * MAX_STEPS_OF_ENTRY + step),
            turn: part.turn,
            pace: Pace {
                is_serial: part.is_serial,
                ..pace
            },
        }
    }
}

/// Finds the part that a framework means by a name.
pub(super) struct Names<'a> {
    in_order: Vec<&'a str>,
    parts: HashMap<&'a str, usize>,
    announced: HashSet<usize>,
}

impl<'a> Names<'a> {
    pub(super) fn of(Script { listing, parts, .. }: &Script<'a>) -> Self {
        let in_order = Vec::from_iter(parts.iter().map(|part| listing.entries[part.id].name()));
        Self {
            parts: in_order.iter().copied().zip(0..).collect(),
            in_order,
            announced: HashSet::new(),
        }
    }

    /// It returns the thread count too. divan adds that to a name, where there are several.
    pub(super) fn part(&self, name: &str) -> Option<(usize, Option<u32>)> {
        let with_threads = || {
            let (entry, count) = name.rsplit_once("::t=")?;
            Some((*self.parts.get(entry)?, Some(count.parse().ok()?)))
        };
        let own = self.parts.get(name.trim_end_matches(' '));
        own.map(|&part| (part, None)).or_else(with_threads)
    }

    /// criterion cuts a long name in its announcement.
    fn announced(&mut self, name: &str) -> Option<usize> {
        let cut = || {
            let (start, _) = name.rsplit_once("...")?;
            let mut open = (0..self.in_order.len()).filter(|part| !self.announced.contains(part));
            open.find(|&part| self.in_order[part].starts_with(start))
        };
        let part = self.part(name).map(|(part, _)| part).or_else(cut)?;
        self.announced.insert(part);
        Some(part)
    }
}
