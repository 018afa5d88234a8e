//! Looks for the causes of the steps that the gate has confirmed.

use std::rc::Rc;

use anyhow::Result;
use indexmap::IndexMap;
use model::record::{Confirmation, Measurement};
use model::{BenchmarkId, CommitId, Explanation, Pair, SIZE, TIME};
use statistics::{Estimate, log_ratio, median};

use super::{Context, Event, Walk};
use crate::build::Edits;
use crate::error::{Attempt, Stop};
use crate::history::analysis::Suspect;
use crate::judge::engine::Suite;
use crate::judge::explain::{Depth, Explainer, Subject};
use crate::measure::Benchmark;
use crate::progress::{self, Phase};
use crate::warning::Warning;

impl Walk<'_> {
    /// The steps are those between two commits, worst first.
    pub(super) fn explain(&mut self, commits: Pair<&CommitId>, steps: &[&Suspect]) -> Result<()> {
        let Context {
            project,
            engine,
            tell,
            ..
        } = self.context;
        let mut metrics = IndexMap::<_, Vec<_>>::new();
        for step in steps {
            metrics
                .entry(&step.benchmark)
                .or_default()
                .push(&*step.metric);
        }
        tell(Event::Explaining {
            commit: commits.new,
            benchmarks: metrics.len(),
        });
        progress::now().phase = Some(Phase::Explaining(commits.new.clone()));
        let Some(suites) = self.references(commits)? else {
            return Ok(());
        };
        let mut explainer = Explainer::new(project, engine, Depth::Usual);
        Suite::expect_both(
            suites.as_ref().map(|suite| &**suite),
            metrics.keys().copied(),
        )?;
        let (mut done, mut outcome) = (Vec::new(), Ok(()));
        for (id, metrics) in &metrics {
            let known = self.history().confirmation(id, commits.map(|one| &**one));
            let sides = Suite::in_both(Pair::new(&suites.old, &suites.new), id)?;
            let Some((mut found, sides)) = known.cloned().zip(sides) else {
                continue;
            };
            let builds = sides.as_ref().map(|side| side.build().fingerprint.clone());
            let main = metrics
                .iter()
                .min_by_key(|&&name| (name == SIZE, name != TIME));
            found.explained = main.map(ToString::to_string);
            let time = self.history().confirmed_time(id, commits.map(|one| &**one));
            let sides = match found.code_alone {
                Some(_) => self.sides_of_code(&suites, id),
                None => Ok(Some(sides)),
            };
            let explained = sides.and_then(|sides| {
                (sides.zip(time)).map_or(Ok(()), |(sides, time)| {
                    explain(
                        &mut explainer,
                        &sides,
                        time,
                        metrics.contains(&SIZE),
                        &mut found,
                    )
                })
            });
            match explained {
                Err(error) if error.is::<Stop>() => {
                    outcome = Err(error);
                    break;
                }
                Err(error) => tell(Event::Warning(Warning::NotExplained(format!("{error:#}")))),
                Ok(()) => done.push(Measurement {
                    confirmation: Some(found),
                    ..Measurement::carried(id, &builds.new, &builds.old)
                }),
            }
        }
        self.store_comparison(commits.new, &suites.new, done)
            .and(outcome)
    }

    /// Returns builds of one version of a benchmark that was edited together with the code.
    fn sides_of_code(
        &self,
        suites: &Pair<Rc<Suite>>,
        id: &BenchmarkId,
    ) -> Result<Option<Pair<Benchmark>>> {
        let (
            Context {
                project, engine, ..
            },
            Pair { old, new },
        ) = (&self.context, suites);
        let edits = Edits::between(&project.repository, &old.revision, &new.revision, true)?;
        if let Attempt::Worked(mixed) = engine.suite(&edits.on_old_code(&project.repository)?)?
            && let Some(both) = Suite::in_both(Pair::new(&mixed, new), id)?
        {
            return Ok(Some(both));
        }
        match engine.suite(&edits.on_new_code(&project.repository)?)? {
            Attempt::Worked(mixed) => Suite::in_both(Pair::new(old, &mixed), id),
            Attempt::Failed(_) => Ok(None),
        }
    }
}

/// `time` is the older commit's, with the ratio. The culprits are those of `found.explained`.
fn explain(
    explainer: &mut Explainer,
    sides: &Pair<Benchmark>,
    time: (f64, Estimate),
    has_size: bool,
    found: &mut Confirmation,
) -> Result<()> {
    let of_code = (found.code_alone.iter().flatten()).find(|one| one.metric.name == TIME);
    let of_code = of_code.and_then(|one| {
        median(&one.reference_values).zip(log_ratio(&one.values, &one.reference_values))
    });
    let (old, ratio) = of_code.unwrap_or(time);
    let subject = Subject {
        sides,
        times: Pair::new(old, old * ratio.value.exp()),
        has_moved: Subject::moves_by(ratio.interval()),
        starts_late: found.is_of_full_runs,
        reaches: &found.reaches,
    };
    let mut metrics = Vec::from_iter(found.explained.as_deref());
    metrics.extend(has_size.then_some(SIZE));
    metrics.dedup();
    let mut all = explainer.explain(&subject, &metrics)?;
    let size = all.last().and_then(|last| last.explanation.size.clone());
    let first = all.swap_remove(0);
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
