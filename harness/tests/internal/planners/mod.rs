//! What the gate and the walks decide, tested in process on scripted numbers.

mod bisect;
mod budget;
mod changes;
mod failures;
mod full_runs;
mod levels;
mod ranges;
mod rules;
mod scheduling;
mod verdicts;

use super::simulation::Project;

/// Returns a project whose one commit has the benchmarks `a`, `b` and `d`, each of 10 µs.
fn started() -> Project {
    let project = Project::new();
    project.commit("Start");
    project
}

/// Returns a project whose one commit has only the benchmark `a`, of 10 µs.
fn started_with_one() -> Project {
    let project = Project::with(&["a"]);
    project.commit("Start");
    project
}
