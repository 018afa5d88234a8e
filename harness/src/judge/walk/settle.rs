//! Has the gate compare two neighbouring commits, and stores what it observed.

use std::collections::BTreeSet;

use anyhow::Result;
use model::record::{MEAN_TIME, Measurement, Target, Visit};
use model::{BenchmarkId, CommitId, Pair, TIME};
use statistics::{is_optimised_away, median};

use super::{Context, Event, Walk};
use crate::judge::engine::Suite;
use crate::judge::explain::Depth;
use crate::judge::gate::{self, Evidence, Gate, Policy, Precision, Sides};
use crate::progress::{self, Phase};
use crate::project::config::Config;
use crate::warning::Warning;

impl Walk<'_> {
    /// Where either commit no longer builds or runs, nothing is stored.
    pub(super) fn settle(
        &mut self,
        commits: Pair<&CommitId>,
        ids: &BTreeSet<&BenchmarkId>,
    ) -> Result<()> {
        let Context {
            project,
            engine,
            settings,
            smallest,
            tell,
            ..
        } = self.context;
        tell(Event::Settling {
            commits,
            benchmarks: ids.len(),
        });
        progress::now().phase = Some(Phase::Confirming(commits.new.clone()));
        let Some(suites) = self.references(commits)? else {
            return Ok(());
        };
        let (blank, Pair { old, new }) = (Config::default(), commits.map(CommitId::clone));
        let gate = Gate {
            project,
            engine,
            sides: &Sides {
                base: old,
                head: new.clone(),
                built: new,
                is_test_merge: false,
            },
            policy: Policy::for_walk(project, &blank),
            depth: Depth::Usual,
            is_quick: false,
            evidence: Evidence::default(),
            precision: Some(Precision {
                smallest,
                max_time: settings.max_time,
            }),
            tell: &|event| {
                if !matches!(event, gate::Event::Verdict(_)) {
                    tell(Event::Gate(event));
                }
            },
        };
        let has_mean = |id: &str| {
            let mut metrics = self
                .history()
                .results(id)
                .into_iter()
                .flat_map(|all| all.metrics.keys());
            metrics.any(|metric| metric.name == MEAN_TIME)
        };
        let (measurements, warnings) = gate.settle(suites.as_ref(), ids, has_mean)?;
        warnings.into_iter().map(Event::Warning).for_each(tell);
        for one in measurements.iter().filter(|one| falls_to_nothing(one)) {
            tell(Event::Warning(Warning::OptimisedAway(
                one.benchmark.clone(),
            )));
        }
        self.store_comparison(commits.new, &suites.new, measurements)
    }

    /// They become one record of the newer commit.
    pub(super) fn store_comparison(
        &mut self,
        commit: &CommitId,
        suite: &Suite,
        measurements: Vec<Measurement>,
    ) -> Result<()> {
        let builds = suite.revision.builds();
        let builds = builds.filter(|build| {
            measurements
                .iter()
                .any(|one| one.build == build.fingerprint)
        });
        let targets = Vec::from_iter(builds.map(|build| Target {
            name: build.target.clone(),
            build: Some(build.fingerprint.clone()),
            ..Target::default()
        }));
        if !measurements.is_empty() {
            let mut journal = self.open_journal(commit, Some(suite));
            journal.visit = Visit {
                targets,
                measurements,
                ..journal.blank()
            };
            self.close_journal(journal)?;
        }
        self.context.engine.answers_are_stored();
        Ok(())
    }
}

fn falls_to_nothing(measurement: &Measurement) -> bool {
    let times = measurement
        .samples
        .iter()
        .find(|one| one.metric.name == TIME);
    let medians = times
        .and_then(|one| Pair::new(median(&one.reference_values), median(&one.values)).transpose());
    medians.is_some_and(is_optimised_away)
}
