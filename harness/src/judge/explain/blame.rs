//! Shares a change in cost out among the edits.
//!
//! An edit answers for what each of its calls costs, with all that it calls, less what the
//! edits below it answer for. So a function that is only called more often passes that on
//! to its caller. What no changed line accounts for is loose, and goes to an edit that acts
//! from afar, such as a constant or a profile.

use indexmap::IndexSet;
use model::{Age, CulpritKind, Pair};

use super::edits::Edit;
use super::tally::Tally;

/// An edit is sure from this share of the change on, and worth naming from the second.
const MOST_OF_IT: f64 = 0.5;
const SOME_OF_IT: f64 = 0.1;

/// An edit is quiet where its changed lines moved by less than this share of its blame.
const QUIET: f64 = 0.25;

/// A sampled cost must move by so many standard errors.
const SIGNIFICANT: f64 = 3.0;

const MOST_NAMED: usize = 3;

pub(super) struct Change<'a> {
    pub edits: &'a [Edit],
    pub tallies: &'a [Tally<'a>],
    /// Of all stacks, before and after.
    pub totals: Pair<f64>,
    /// What one sample stands for on each side. It is zero for counts.
    pub grain: Pair<f64>,
    /// No counts show that the work changed, and a layout could do as much.
    pub may_be_layout: bool,
    /// Whether the allocations went the way of the cost.
    pub allocates: bool,
    /// Whether the benchmark is known to read this file.
    pub reads: &'a dyn Fn(&Edit) -> bool,
}

/// Why an edit may act from afar, likeliest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Remote {
    Compiler,
    /// Or flags.
    Profile,
    Inlining,
    Data,
    /// It reserves other memory, and the growing happens elsewhere.
    Capacity,
    /// A function on the growing stacks uses it.
    UsedThere,
    Constant,
    /// It is a function that runs, with other numbers in it.
    Number,
    /// Or a build script.
    Feature,
}

pub(super) struct Suspect {
    /// Its place among the edits.
    pub edit: usize,
    pub is_sure: bool,
}

impl Change<'_> {
    /// Likeliest first.
    pub(super) fn suspects(&self) -> Vec<Suspect> {
        let (whole, remote) = (self.growth(self.totals), self.remote());
        let own = self.own_blame();
        let blame = self.with_loose_growth(&own, remote.first().map(|&(_, edit)| edit));
        let named = self.sorted(|edit| Some(blame[edit]).filter(|own| *own >= SOME_OF_IT * whole));
        let is_direct = |edit: usize| self.direct(edit) >= QUIET * blame[edit];
        let is_sure = |&edit: &usize| {
            let is_plausible = match is_direct(edit) {
                true => !self.has_rival(edit, &remote),
                false => self.is_plausible_from_afar(edit, own[edit], &remote),
            };
            is_plausible && self.is_significant(edit, blame[edit])
        };
        let sure = named.first().copied().filter(is_sure);

        // A new helper may be the better name. And where the first is blamed for lines that
        // didn't change, any edit on the way may have fed them other data.
        let is_remote = |edit| remote.first().is_some_and(|&(_, first)| first == edit);
        let is_open = !sure.is_some_and(|edit| is_direct(edit) || is_remote(edit));
        let on_the_way = self.sorted(|edit| {
            let has_grown = self.growth(self.tallies[edit].inclusive) >= MOST_OF_IT * whole;
            (has_grown && (is_open || self.comes_or_goes(edit))).then(|| self.direct(edit))
        });
        let remote = remote.iter().map(|&(_, edit)| edit).filter(|_| is_open);
        let passed = self.sorted(|edit| {
            (sure.is_none() && self.tallies[edit].has_run()).then(|| self.direct(edit).abs())
        });
        let all: IndexSet<_> = named
            .into_iter()
            .chain(remote)
            .chain(on_the_way)
            .chain(passed)
            .collect();
        let suspect = |edit| Suspect {
            edit,
            is_sure: sure == Some(edit),
        };
        all.into_iter().take(MOST_NAMED).map(suspect).collect()
    }

    /// Whether another edit could have made its changed lines dearer, since those ran before too.
    fn has_rival(&self, edit: usize, remote: &[(Remote, usize)]) -> bool {
        let mut old_lines = self.tallies[edit].lines.old.keys();
        old_lines.any(|&line| self.edits[edit].changes_line(Age::Old, line))
            && remote
                .first()
                .is_some_and(|&(rank, other)| other != edit && rank < Remote::Constant)
    }

    /// Whether an edit may be surely blamed for growth that is not on its changed lines.
    fn is_plausible_from_afar(&self, edit: usize, own: f64, remote: &[(Remote, usize)]) -> bool {
        let (tally, most) = (&self.tallies[edit], MOST_OF_IT * self.growth(self.totals));
        match remote {
            // It is a guess if it has a rival, or if it is only some number in some function.
            [(rank, first), others @ ..] if *first == edit && own < most => {
                *rank < Remote::Number && others.iter().all(|other| other.0 > *rank)
            }
            _ if self.edits[edit].kind != CulpritKind::Function => true,
            _ => {
                let is_changed = |side: Age| {
                    tally.lines[side]
                        .keys()
                        .any(|&line| self.edits[edit].changes_line(side, line))
                };
                let ran = self.tallies.iter().filter(|tally| tally.has_run());
                let is_alone = ran.count() == 1 && remote.iter().all(|other| other.1 == edit);
                (Age::BOTH.into_iter().any(is_changed) || self.edits[edit].moves_numbers > 0.0)
                    && remote
                        .iter()
                        .all(|other| other.1 == edit || other.0 > Remote::Number)
                    && (is_alone || self.growth(tally.delegated) < most)
            }
        }
    }

    /// Samples are scaled to the measured times, so a function grows with those even where only
    /// the layout changed. Its share of the samples must then move too.
    fn is_significant(&self, edit: usize, blame: f64) -> bool {
        let Pair { old, new } = self.tallies[edit].inclusive;
        let error = (old * self.grain.old + new * self.grain.new).sqrt();
        let beyond_the_rest = self.growth(Pair::new(old * self.totals.ratio(), new));
        blame >= (MOST_OF_IT * self.growth(self.totals)).max(SIGNIFICANT * error)
            && (!self.may_be_layout
                || beyond_the_rest
                    >= SIGNIFICANT * error * (1.0 - new / self.totals.new).max(0.1).sqrt())
    }

    /// The edits that have a score, highest first.
    fn sorted(&self, score: impl Fn(usize) -> Option<f64>) -> Vec<usize> {
        let scored = (0..self.edits.len()).filter_map(|edit| Some((edit, score(edit)?)));
        let mut scored: Vec<_> = scored.collect();
        scored.sort_by(|a, b| b.1.total_cmp(&a.1));
        scored.into_iter().map(|(edit, _)| edit).collect()
    }

    /// Each edit's growth for each call, less that of the edits that it calls.
    fn own_blame(&self) -> Vec<f64> {
        let mut blame = vec![0.0; self.edits.len()];
        for (edit, tally) in self.tallies.iter().enumerate() {
            let (own, all) = (
                self.growth_per_call(edit),
                tally.inclusive.old + tally.inclusive.new,
            );
            blame[edit] += own;
            for (&caller, Pair { old, new }) in tally.under.iter().filter(|_| own != 0.0) {
                blame[caller] -= own * (old + new) / all;
            }
        }
        blame
    }

    /// `remote` takes what no edit has, and what the quiet ones have.
    fn with_loose_growth(&self, own: &[f64], remote: Option<usize>) -> Vec<f64> {
        let mut blame = own.to_vec();
        let Some(remote) = remote else {
            return blame;
        };
        let mut loose = self.growth(self.totals) - own.iter().sum::<f64>();
        for (edit, blame) in blame
            .iter_mut()
            .enumerate()
            .filter(|(_, blame)| **blame > 0.0)
        {
            let is_quiet = self.edits[edit].kind == CulpritKind::Function
                && self.direct(edit).abs() < QUIET * *blame;
            // A call that is no longer inlined costs its caller too.
            if is_quiet
                || self.edits[remote].changes_inlining
                    && self.tallies[remote].under.contains_key(&edit)
            {
                loose += std::mem::take(blame);
            }
        }
        blame[remote] += loose.max(0.0);
        blame
    }

    /// The growth on its changed lines. Where those led into the repository's other functions
    /// as often before, what grows there may have any cause.
    fn direct(&self, edit: usize) -> f64 {
        // Such lines can only have run more often, or on other data.
        if self.edits[edit].keeps_shape && self.edits[edit].kind == CulpritKind::Function {
            return 0.0;
        }
        let delegated = self.tallies[edit].delegated_by_changes;
        let Pair { old, new } = self.tallies[edit].calls_by_changes;
        let is_old_call =
            delegated.old != 0.0 && delegated.new != 0.0 && (new - old).abs() <= 0.01 * old;
        self.on_changed_lines(edit)
            - if is_old_call {
                self.growth(delegated)
            } else {
                0.0
            }
    }

    /// It is positive where it goes the way of the whole.
    pub(super) fn growth(&self, amounts: Pair<f64>) -> f64 {
        amounts.difference() * self.totals.difference().signum()
    }

    fn on_changed_lines(&self, edit: usize) -> f64 {
        self.growth(Age::BOTH.map(|side| {
            let lines = self.tallies[edit].lines[side].iter();
            let changed = lines.filter(|(line, _)| self.edits[edit].changes_line(side, **line));
            changed.map(|(_, line)| line.cost).sum()
        }))
    }

    fn comes_or_goes(&self, edit: usize) -> bool {
        self.edits[edit].kind == CulpritKind::Function
            && self.edits[edit]
                .sides
                .as_ref()
                .into_iter()
                .any(Option::is_none)
    }

    /// Its inclusive growth, less what only more calls or fewer explain.
    fn growth_per_call(&self, edit: usize) -> f64 {
        let tally = &self.tallies[edit];
        let (Pair { old, new }, whole) = (tally.inclusive, self.growth(tally.inclusive));
        let callers = tally
            .under
            .iter()
            .map(|(&caller, Pair { old, new })| (caller, old + new));
        let caller = callers
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(caller, _)| caller);
        if old == 0.0 || new == 0.0 {
            // An old function that cost nothing may just have been optimised away.
            let is_callers_doing = self.growth(tally.through_changes).abs()
                >= MOST_OF_IT * whole.abs()
                && self.on_changed_lines(edit).abs() < MOST_OF_IT * whole.abs();
            let is_passed_on = caller.is_some() && (self.comes_or_goes(edit) || is_callers_doing);
            return if is_passed_on { 0.0 } else { whole };
        }
        let entries = Age::BOTH.map(|side| tally.entries(side));
        let is_counted = match (tally.inlined.old > 0.0, tally.inlined.new > 0.0) {
            (false, false) => true,
            // The estimate may lie inside its own loop, so its caller must show the calls too.
            (true, true) => caller.is_some_and(|caller| {
                let extra = self.growth(self.tallies[caller].own);
                Age::BOTH.map(|side| tally.copies(side)).differs()
                    || extra >= self.growth(entries) / 2.0
            }),
            _ => false,
        };
        if !is_counted || entries.old == 0.0 || entries.new == 0.0 {
            return whole;
        }
        let per_call = self.growth(Pair::new(old * entries.ratio(), new));
        per_call.clamp(whole.min(0.0), whole.max(0.0))
    }

    /// The edits that can raise a cost where their own lines are not, likeliest first.
    fn remote(&self) -> Vec<(Remote, usize)> {
        let rank = |place: usize| {
            let (edit, tally) = (&self.edits[place], &self.tallies[place]);
            let is_inlined = |side: Age| 2.0 * tally.inlined[side] >= tally.inclusive[side];
            let is_used = !tally.used.is_zero();
            let runs = tally.has_run();
            Some(match edit.kind {
                CulpritKind::Compiler => Remote::Compiler,
                _ if edit.is_global => Remote::Profile,
                _ if edit.changes_inlining && Age::BOTH.map(is_inlined).differs() => {
                    Remote::Inlining
                }
                CulpritKind::File if is_used || (self.reads)(edit) => Remote::Data,
                _ if edit.changes_reserving && runs && self.allocates => Remote::Capacity,
                kind if kind != CulpritKind::Function
                    && self.growth(tally.used) >= MOST_OF_IT * self.growth(self.totals) =>
                {
                    Remote::UsedThere
                }
                CulpritKind::Constant if is_used => Remote::Constant,
                _ if edit.moves_numbers > 0.0 && (runs || is_used) => Remote::Number,
                CulpritKind::Setting => Remote::Feature,
                _ if edit.files().any(|file| file.ends_with("build.rs")) => Remote::Feature,
                _ => return None,
            })
        };
        let growth = |edit: usize| {
            let tally = &self.tallies[edit];
            Some(match self.edits[edit].kind {
                CulpritKind::Function => self.edits[edit].moves_numbers,
                _ => self.growth(tally.used).max(self.growth(tally.own)),
            })
        };
        let ranked = self.sorted(growth).into_iter();
        let mut ranked: Vec<_> = ranked
            .filter_map(|edit| Some((rank(edit)?, edit)))
            .collect();
        ranked.sort_by_key(|&(rank, _)| rank);
        ranked
    }
}
