//! Lays stored history along one first-parent line.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;
use benchtrail_reports::{self as reports, Commit, Report};

use super::series::{self, Stop};
use crate::history::{History, TargetState, target_of};
use crate::record::{Failure, Testbed};
use crate::selection::Selection;

/// `line` is oldest first. `describe` looks a commit up.
pub(crate) fn report(
    project: String,
    histories: &BTreeMap<Testbed, History>,
    line: &[String],
    selection: &Selection,
    describe: impl Fn(&str) -> Result<Commit>,
) -> Result<Report> {
    let (mut testbeds, mut all_series, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    for (testbed, history) in histories {
        let name = testbed.name();
        let before = (all_series.len(), failures.len());
        let mut stops = HashMap::<&str, Vec<Stop>>::new();
        for (position, commit) in line.iter().enumerate() {
            let Some(state) = history.commit(commit) else { continue };
            let mut failed: Vec<&Failure> = state.failure.iter().collect();
            for (target, outcome) in state.targets.iter().filter(|(target, _)| selection.has_target(target)) {
                match outcome {
                    TargetState::Untried => {}
                    TargetState::Failed(failure) => failed.push(failure),
                    TargetState::Built(build) => {
                        stops.entry(target).or_default().push(Stop {
                            position,
                            commit,
                            build: history.canonical(build),
                        });
                        let of_build = history.build(build).into_iter().flat_map(|build| &build.failures);
                        failed.extend(
                            of_build
                                .filter(|(id, _)| selection.may_have_entry(id))
                                .map(|(_, failure)| failure),
                        );
                    }
                }
            }
            failures.extend(failed.into_iter().map(|failure| reports::Failure {
                commit: commit.clone(),
                stage: failure.stage.name().to_owned(),
                message: failure.message.clone(),
                testbed: name.clone(),
                target: failure.target.clone(),
                benchmark: failure.benchmark.clone(),
            }));
        }
        for benchmark in history.measurements.keys().filter(|id| selection.has_benchmark(id)) {
            let stops = stops.get(target_of(benchmark)).map_or(&[][..], Vec::as_slice);
            all_series.extend(series::of_benchmark(benchmark, &name, history, stops));
        }
        if before != (all_series.len(), failures.len()) {
            let measured = || history.measurements.values().flatten();
            let distinct = |values: BTreeSet<&String>| values.into_iter().cloned().collect();
            let (rustc, cpu) =
                (measured().map(|one| &one.rustc).collect(), measured().map(|one| &one.cpu).collect());
            testbeds.push(reports::Testbed { name, rustc: distinct(rustc), cpu: distinct(cpu) });
        }
    }

    let points = all_series.iter().flat_map(|series| &series.points);
    let shown: HashSet<_> =
        points.map(|point| &point.commit).chain(failures.iter().map(|failure| &failure.commit)).collect();
    let commits = line
        .iter()
        .filter(|commit| shown.contains(commit))
        .map(|commit| describe(commit))
        .collect::<Result<_>>()?;
    let on_line: HashSet<_> = line.iter().map(String::as_str).collect();
    let off_line: HashSet<_> =
        histories.values().flat_map(History::commits).filter(|commit| !on_line.contains(commit)).collect();
    Ok(Report {
        schema: reports::SCHEMA,
        project,
        testbeds,
        commits,
        commits_off_line: off_line.len(),
        series: all_series,
        failures,
    })
}
