//! Lays stored history along one first-parent line.

use std::collections::{BTreeMap, BTreeSet};

use benchtrail_reports::{self as reports, Report, Series};

use super::Line;
use super::imported::{columns, imported};
use crate::config::Command;
use crate::history::{CommitState, History, Measured, TargetState};
use crate::record::{Failure, Testbed};
use crate::selection::Selection;

/// `line` is oldest first. The result lacks all that only git knows.
pub(crate) fn report(
    histories: &BTreeMap<Testbed, History>,
    line: &[String],
    selection: &Selection,
    smallest: f64,
) -> Report {
    let mut report = Report { schema: reports::SCHEMA, ..Report::default() };
    for (testbed, history) in histories {
        let name = testbed.name();
        let before = (report.series.len(), report.failures.len());
        for (commit, state) in line.iter().filter_map(|commit| Some((commit, history.commit(commit)?))) {
            report.failures.extend(failures(history, state, selection).into_iter().map(|failure| {
                reports::Failure {
                    commit: commit.clone(),
                    stage: failure.stage.name().to_owned(),
                    message: failure.message.clone(),
                    testbed: name.clone(),
                    target: failure.target.as_ref().map(|target| selection.aliases.current(target)),
                    benchmark: failure.benchmark.clone(),
                }
            }));
        }
        let laid = Line::new(history, line);
        let selected = history.measurements.keys().filter(|id| selection.has_benchmark(id));
        let series = match testbed.is_imported() {
            true => imported(columns(history, line, |id| selection.matches(id)), line, smallest),
            false => selected.flat_map(|benchmark| laid.series(benchmark, smallest)).collect(),
        };
        report.series.extend(series.into_iter().map(|series| Series { testbed: name.clone(), ..series }));
        if before != (report.series.len(), report.failures.len()) {
            let distinct = |of: fn(&Measured) -> &str| {
                let mut seen = BTreeSet::new();
                history.measurements.values().flatten().for_each(|one| _ = seen.insert(of(one)));
                seen.into_iter().filter(|text| !text.is_empty()).map(String::from).collect()
            };
            let (rustc, cpu) = (distinct(|one| &one.rustc), distinct(|one| &one.cpu));
            report.testbeds.push(reports::Testbed { name, imported: testbed.is_imported(), rustc, cpu });
        }
    }
    report
}

fn failures<'a>(history: &'a History, commit: &'a CommitState, selection: &Selection) -> Vec<&'a Failure> {
    let mut failed: Vec<_> = commit.failure.iter().collect();
    // The failures of a command that has since been edited are nobody's.
    let is_current = |target: &String| !Command::is_target(target) || selection.commands.contains(target);
    for (_, outcome) in
        commit.targets.iter().filter(|(target, _)| selection.has_target(target) && is_current(target))
    {
        match outcome {
            TargetState::Untried => {}
            TargetState::Failed(failure) => failed.push(failure),
            TargetState::Built(build) => {
                let of_build = history.build(build).into_iter().flat_map(|build| &build.failures);
                failed.extend(
                    of_build.filter(|(id, _)| selection.may_have_entry(id)).map(|(_, failure)| failure),
                );
            }
        }
    }
    failed
}
