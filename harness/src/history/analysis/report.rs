//! Lays stored history along one first-parent line.

use std::collections::BTreeSet;

use model::record::Failure;
use model::{CommitId, Report, Series};
use rayon::prelude::*;
use statistics::Smallest;

use super::Line;
use super::imported::{columns, imported, take_failures};
use crate::history::{CommitState, Conditions, Histories, History, TargetState};
use crate::project::config::Command;
use crate::project::selection::Selection;

/// `line` is oldest first. The result lacks all that only git knows.
pub(crate) fn report(
    histories: &Histories,
    line: &[CommitId],
    selection: &Selection,
    smallest: f64,
) -> Report {
    let mut report = Report {
        schema: model::SCHEMA,
        smallest_change: smallest,
        ..Report::default()
    };
    for (testbed, history) in histories {
        let name = testbed.name();
        let before = (report.series.len(), report.failures.len());
        for (commit, state) in line
            .iter()
            .filter_map(|commit| Some((commit, history.commit(commit)?)))
        {
            report
                .failures
                .extend(
                    failures(history, state, selection)
                        .into_iter()
                        .map(|failure| model::Failure {
                            commit: commit.to_string(),
                            stage: failure.stage.name().to_owned(),
                            message: failure.message.clone(),
                            testbed: name.clone(),
                            target: failure
                                .target
                                .as_ref()
                                .map(|target| selection.aliases.current(target)),
                            benchmark: failure.benchmark.as_deref().map(String::from),
                        }),
                );
        }
        let mut selected = history.benchmarks();
        let series = if testbed.is_imported() {
            selected.retain(|id| selection.matches(id));
            let mut columns = columns(history, line, &selected);
            for column in &mut columns {
                column.series.testbed.clone_from(&name);
            }
            report.failures.extend(take_failures(&mut columns, line));
            imported(columns, line, Smallest::exactly(smallest))
        } else {
            selected.retain(|id| selection.has_benchmark(id));
            let laid = Line::new(history, line);
            selected
                .par_iter()
                .flat_map_iter(|benchmark| laid.series(benchmark, smallest))
                .collect()
        };
        report
            .series
            .extend(series.into_iter().map(|series| Series {
                testbed: name.clone(),
                ..series
            }));
        if before != (report.series.len(), report.failures.len()) {
            let distinct = |of: fn(&Conditions) -> &str| {
                let seen: BTreeSet<_> = history.all_conditions().map(of).collect();
                seen.into_iter()
                    .filter(|text| !text.is_empty())
                    .map(String::from)
                    .collect()
            };
            let (rustc, cpu) = (distinct(|one| &one.rustc), distinct(|one| &one.cpu));
            report.testbeds.push(model::Testbed {
                name,
                imported: testbed.is_imported(),
                rustc,
                cpu,
            });
        }
    }
    report
}

fn failures<'a>(
    history: &'a History,
    commit: &'a CommitState,
    selection: &Selection,
) -> Vec<&'a Failure> {
    let mut failed: Vec<_> = commit.failure.iter().collect();
    // The failures of a command that has since been edited are nobody's.
    let is_current =
        |target: &String| !Command::is_target(target) || selection.commands.contains(target);
    for (_, outcome) in commit
        .targets
        .iter()
        .filter(|(target, _)| selection.has_target(target) && is_current(target))
    {
        match outcome {
            TargetState::Untried => {}
            TargetState::Failed(failure) => failed.push(failure),
            TargetState::Built(build) => {
                let of_build = history.known(*build).failures().iter();
                failed.extend(
                    of_build
                        .filter(|(id, _)| selection.may_have_entry(id))
                        .map(|(_, failure)| failure),
                );
            }
        }
    }
    failed
}
