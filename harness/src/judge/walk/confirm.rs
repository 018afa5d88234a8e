//! Measures a suspected change again, parent against child, and looks for its cause.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;
use machine_code::select;
use model::record::{Confirmation, Measurement, Samples, Target, Visit};
use model::{BenchmarkId, CommitId, Explanation, Pair, SIZE, TIME};
use statistics::{Estimate, Support, is_optimised_away, log_ratio, median, support};

use super::journal::Journal;
use super::precision::Precision;
use super::{Context, Event, Walk};
use crate::build::Edits;
use crate::error::{Attempt, Stop};
use crate::history::analysis::Suspect;
use crate::judge::engine::{End, Goal, Pairs, Question, Reach, Reaches, Suite};
use crate::judge::explain::{Depth, Explainer, Subject};
use crate::measure::Benchmark;
use crate::progress::{self, Phase};
use crate::warning::Warning;

/// The most times that one benchmark is measured while its change is neither confirmed
/// nor refuted.
const MOST_LOOKS: usize = 3;

/// A look that is further than this from the suspected size, beyond its own interval,
/// contradicts it. A second look then decides between them.
const CONTRADICTION: f64 = 0.03;

/// The two commits on either side of a change.
struct Neighbours<'a> {
    old: &'a Rc<Suite>,
    new: &'a Rc<Suite>,
    edits: Edits,
    reaches: Reaches,
    /// The commits with one's benchmarks on the other's code, once they are needed.
    on_old_code: Option<CommitId>,
    on_new_code: Option<CommitId>,
    explainer: Explainer<'a>,
}

impl Walk<'_> {
    /// Where either commit no longer builds or runs, nothing is stored, and the change
    /// stays unconfirmed.
    pub(super) fn confirm(&mut self, commits: Pair<&CommitId>, suspects: &[Suspect]) -> Result<()> {
        let mut by_size: Vec<_> = suspects.iter().collect();
        by_size.sort_by(|a, b| b.size.abs().total_cmp(&a.size.abs()));
        let mut seen = BTreeSet::new();
        by_size.retain(|suspect| seen.insert(&suspect.benchmark));
        (self.context.tell)(Event::Confirming {
            commits,
            benchmarks: by_size.len(),
        });
        progress::now().phase = Some(Phase::Confirming(commits.new.clone()));
        let Some(old) = &self.reference(commits.old)? else {
            return Ok(());
        };
        let Some(new) = &self.reference(commits.new)? else {
            return Ok(());
        };
        let edits = Edits::between(
            &self.context.project.repository,
            &old.revision,
            &new.revision,
            false,
        )?;
        let mut neighbours = Neighbours {
            old,
            new,
            edits,
            reaches: (self.context.engine).reach(
                Pair::new(old, new),
                by_size.iter().map(|one| &one.benchmark),
            )?,
            on_old_code: None,
            on_new_code: None,
            explainer: Explainer::new(self.context.project, self.context.engine, Depth::Usual),
        };

        let mut journal = self.open_journal(commits.new, Some(new));
        let confirmed = by_size
            .into_iter()
            .try_for_each(|Suspect { benchmark, .. }| {
                let own: Vec<_> = suspects
                    .iter()
                    .filter(|suspect| suspect.benchmark == *benchmark)
                    .collect();
                self.confirm_one(benchmark, &own, &mut neighbours, &mut journal)?;
                self.context.engine.answers_are_stored();
                Ok(())
            });
        let closed = if journal.has_parts() {
            self.close_journal(journal)
        } else {
            Ok(())
        };
        confirmed.and(closed)
    }

    /// It stores nothing until the cause has been looked for, so that a later run does
    /// all of it.
    fn confirm_one(
        &mut self,
        id: &BenchmarkId,
        suspects: &[&Suspect],
        neighbours: &mut Neighbours,
        journal: &mut Journal,
    ) -> Result<()> {
        let Neighbours { old, new, .. } = *neighbours;
        let Some(both) = in_both(id, old, new)? else {
            return Ok(());
        };
        let steps: Vec<_> = suspects
            .iter()
            .copied()
            .filter(|one| one.size != 0.0)
            .collect();
        let (mut looks, stands) = self.look_again(&both, &steps)?;
        if looks.iter().any(falls_to_nothing) {
            (self.context.tell)(Event::Warning(Warning::OptimisedAway(id.clone())));
        }
        let packages: Vec<_> = id.split('/').take(1).collect();
        let mut found = Confirmation {
            toolchain: new.revision.toolchain_since(&old.revision),
            dependencies: new.revision.dependencies_since(&old.revision, &packages),
            edited: neighbours.edits.of(id),
            reaches: match neighbours.reaches.get(id) {
                Some(Reach::Changes(changes)) => select::names(changes),
                _ => Vec::new(),
            },
            ..Confirmation::default()
        };
        looks
            .iter_mut()
            .for_each(|look| look.confirmation = Some(found.clone()));
        let may_hide = !found.edited.is_empty() && steps.len() < suspects.len();
        if let Some(last) = looks.last_mut().filter(|_| stands || may_hide) {
            let of_code = match found.edited.is_empty() {
                true => Some(both.clone()),
                false => self.separate(id, neighbours, &mut found)?,
            };
            if let Some(sides) = of_code.filter(|_| stands || self.has_moved(&found)) {
                let samples = found.code_alone.clone().unwrap_or(last.samples.clone());
                let explainer = &mut neighbours.explainer;
                match explain(explainer, &sides, &samples, suspects, &mut found) {
                    Err(error) if !error.is::<Stop>() => (self.context.tell)(Event::Warning(
                        Warning::NotExplained(format!("{error:#}")),
                    )),
                    other => other?,
                }
            }
            last.confirmation = Some(found);
        }
        let build = both.new.build();
        let target = Target {
            name: build.target.clone(),
            build: Some(build.fingerprint.clone()),
            ..Target::default()
        };
        self.store_part(
            journal,
            Visit {
                targets: vec![target],
                measurements: looks,
                ..journal.blank()
            },
        )
    }

    /// Whether the code alone took another time.
    fn has_moved(&self, found: &Confirmation) -> bool {
        let mut all = found.code_alone.iter().flatten();
        let times = all.find(|one| one.metric.name == TIME);
        let ratio = times.and_then(|one| log_ratio(&one.values, &one.reference_values));
        ratio.is_some_and(|ratio| ratio.value.abs() > self.context.smallest.max(ratio.margin()))
    }

    /// Returns the measurements, and whether some suspected change still stands after
    /// them.
    fn look_again(
        &self,
        both: &Pair<Benchmark>,
        suspects: &[&Suspect],
    ) -> Result<(Vec<Measurement>, bool)> {
        let (mut looks, mut answers) = (Vec::new(), Vec::new());
        let size = suspects
            .iter()
            .map(|suspect| suspect.size.abs())
            .fold(f64::INFINITY, f64::min);
        while looks.len() < MOST_LOOKS && (looks.is_empty() || answers.contains(&Support::Open)) {
            let look = match suspects.is_empty() {
                // Only the code alone is in question, and this just carries what is found of it.
                true => self.pair(both, Pairs(1))?,
                false => self.pair(both, Precision::to_confirm(&self.context, size))?,
            };
            let Some(look) = look else {
                break;
            };
            looks.push(look);
            let answer = |suspect: &&Suspect| {
                let samples = looks
                    .iter()
                    .flat_map(|look| &look.samples)
                    .filter(|one| one.metric.name == suspect.metric);
                let again = Estimate::pooled(
                    samples.filter_map(|one| log_ratio(&one.values, &one.reference_values)),
                );
                // Only an exact value changes from or to zero.
                again.map_or(Support::Confirmed, |again| {
                    let apart = (again.value - suspect.size).abs() - again.margin();
                    match looks.len() == 1 && apart > CONTRADICTION {
                        true => Support::Open,
                        false => support(suspect.size, again),
                    }
                })
            };
            answers = suspects.iter().map(answer).collect();
        }
        Ok((
            looks,
            answers.iter().any(|&answer| answer != Support::Refuted),
        ))
    }

    /// `None` where a side fails.
    fn pair(
        &self,
        Pair { old, new }: &Pair<Benchmark>,
        goal: impl Goal,
    ) -> Result<Option<Measurement>> {
        let question = Question::new(new.clone(), Some(old.clone()), goal);
        let answer = self.context.engine.ask_one(question)?;
        Ok(matches!(answer.end, End::Settled | End::OutOfTime)
            .then(|| answer.pairing.measurement()))
    }

    /// Measures the new benchmark on both codes or, where that fails, the old one. It
    /// returns those two builds, if they differ.
    fn separate(
        &self,
        id: &BenchmarkId,
        neighbours: &mut Neighbours,
        found: &mut Confirmation,
    ) -> Result<Option<Pair<Benchmark>>> {
        let Context {
            project, engine, ..
        } = self.context;
        let Neighbours {
            old,
            new,
            edits,
            on_old_code,
            on_new_code,
            ..
        } = neighbours;
        for (is_on_old, mixed) in [(true, on_old_code), (false, on_new_code)] {
            let make = if is_on_old {
                Edits::on_old_code
            } else {
                Edits::on_new_code
            };
            let commit = mixed
                .take()
                .map_or_else(|| make(edits, &project.repository), Ok)?;
            let Attempt::Worked(suite) = engine.suite(mixed.insert(commit))? else {
                continue;
            };
            let sides: Pair<&Suite> = if is_on_old {
                Pair::new(&suite, new)
            } else {
                Pair::new(old, &suite)
            };
            let Some(both) = in_both(id, sides.old, sides.new)? else {
                continue;
            };
            if both.old.build().fingerprint == both.new.build().fingerprint
                || matches!(engine.reach(sides, [id])?.get(id), Some(Reach::Nothing))
            {
                found.code_alone = Some(Vec::new());
                return Ok(None);
            }
            if let Some(measurement) = self.pair(&both, Precision::usual(&self.context))? {
                found.code_alone = Some(measurement.samples);
                return Ok(Some(both));
            }
        }
        Ok(None)
    }
}

/// The culprits are those of the time, if that is among the suspects.
fn explain(
    explainer: &mut Explainer,
    sides: &Pair<Benchmark>,
    samples: &[Samples],
    suspects: &[&Suspect],
    found: &mut Confirmation,
) -> Result<()> {
    let Some(times) = samples.iter().find(|one| one.metric.name == TIME) else {
        return Ok(());
    };
    let ratio = log_ratio(&times.values, &times.reference_values);
    let old = median(&times.reference_values).unwrap_or_default();
    let subject = Subject {
        sides,
        times: Pair::new(old, old * ratio.map_or(1.0, |ratio| ratio.value.exp())),
        has_moved: ratio.is_some_and(|ratio| Subject::moves_by(ratio.interval())),
        reaches: &found.reaches,
    };
    let metrics = || suspects.iter().map(|suspect| &*suspect.metric);
    let main = metrics()
        .filter(|&name| name != SIZE)
        .min_by_key(|&name| name != TIME);
    let metrics: Vec<_> = main
        .into_iter()
        .chain(metrics().find(|&name| name == SIZE))
        .collect();
    let mut all = explainer.explain(&subject, &metrics)?;
    let size = all.last().and_then(|last| last.explanation.size.clone());
    let first = all.swap_remove(0);
    found.explained = Some(metrics[0].to_owned());
    found.explanation = Some(Explanation {
        size,
        ..first.explanation
    });
    (found.instructions, found.profile) = (first.instructions, first.profile);
    found
        .notes
        .extend(first.notes.iter().map(ToString::to_string));
    Ok(())
}

fn falls_to_nothing(look: &Measurement) -> bool {
    let times = look.samples.iter().find(|one| one.metric.name == TIME);
    let medians = times
        .and_then(|one| Pair::new(median(&one.reference_values), median(&one.values)).transpose());
    medians.is_some_and(is_optimised_away)
}

fn in_both(id: &BenchmarkId, old: &Suite, new: &Suite) -> Result<Option<Pair<Benchmark>>> {
    Ok(match (new.benchmark(id)?, old.benchmark(id)?) {
        (Some(Attempt::Worked(new)), Some(Attempt::Worked(old))) => Some(Pair { old, new }),
        _ => None,
    })
}
