//! Full runs overrule quick rounds in both directions.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use super::started_with_one;
use crate::tests::simulation::{Call, Project};

fn quick_and_full(quick: f64, full: f64) -> impl Fn(&mut Call) -> f64 {
    move |call| {
        call.is_long = true;
        if call.is_full { full } else { quick }
    }
}

/// Returns a script that takes 10 µs, and does more in a full run.
fn if_full(more: fn(&mut Call)) -> impl Fn(&mut Call) -> f64 {
    move |call| {
        call.is_long = true;
        if call.is_full {
            more(call);
        }
        10e3
    }
}

fn full_runs(project: &Project) -> Vec<String> {
    let full = project.take_runs().into_iter().filter(|run| run.is_full);
    full.map(|run| run.benchmark).collect()
}

#[test]
fn a_slowdown_that_starts_late_fails() {
    let project = started_with_one();
    project.script("a", quick_and_full(10e3, 17.5e3));
    let gate = project.gate(&[], 1);
    assert_eq!(gate.verdicts(), ["a regressed 175"]);
    assert_eq!(
        gate.item("benchmarks", "a", "time")["long_ratio"]
            .as_f64()
            .map(|ratio| (ratio * 100.0).round()),
        Some(175.0)
    );
    gate.says("in quick rounds it is 0.0%");

    project.take_runs();
    project
        .gate(&["--quick"], 0)
        .says("the verdicts are provisional");
    assert_eq!(full_runs(&project), [""; 0]);
}

#[test]
fn a_slow_start_of_quicker_code_passes() {
    let gate = started_with_one()
        .script("a", quick_and_full(14.3e3, 470.0))
        .gate(&[], 0);
    assert_eq!(gate.verdicts(), ["a improved 5"]);
}

#[test]
fn a_slowdown_that_grows_is_described() {
    started_with_one()
        .script("a", quick_and_full(10.65e3, 42e3))
        .gate(&[], 1)
        .says("in a full run it is ×4.2");
}

#[test]
fn a_benchmark_that_ended_by_itself_needs_no_full_run() {
    let project = started_with_one();
    project.set("a", 20e3).gate(&[], 1);
    assert_eq!(full_runs(&project), [""; 0]);
}

#[test]
fn one_full_run_proves_a_cause_and_one_that_clears_it_leads_to_the_others() {
    let project = Project::with(&["a", "b"]);
    project.commit("Start");
    project
        .script("a", quick_and_full(20e3, 20e3))
        .script("b", quick_and_full(15e3, 15e3));
    assert_eq!(
        project.gate(&[], 1).verdicts(),
        ["a regressed 200", "b regressed 150"]
    );
    assert_eq!(full_runs(&project), ["a", "a"]);

    project.script("a", quick_and_full(20e3, 10e3));
    assert_eq!(
        project.gate(&[], 1).verdicts(),
        ["a unchanged 100", "b regressed 150"]
    );
    assert!(full_runs(&project).contains(&"b".to_owned()));
}

#[test]
fn a_regression_whose_full_run_the_budget_cuts_is_only_probable() {
    let project = started_with_one();
    project.script("a", |call| {
        if_full(Call::hang)(call);
        20e3
    });
    let gate = project.gate(&["--budget=10m", "--timeout=1h"], 4);
    assert_eq!(gate.verdicts(), ["a inconclusive 200"]);
    gate.says("probably regressed")
        .says("no time to check the quick rounds");
}

#[test]
fn a_panic_in_a_full_run_fails() {
    started_with_one()
        .script("a", if_full(|call| call.panic = Some("too many")))
        .gate(&[], 1)
        .says("fails in a full run at head: panicked");
}

#[test]
fn only_the_timeout_ends_a_full_run_and_the_bases_is_no_fault_of_head() {
    let (project, options) = (started_with_one(), ["--timeout=1h", "--strict", "HEAD"]);
    project.script("a", if_full(|call| call.takes = Duration::from_secs(3500)));
    assert_eq!(
        project.gate(&options, 0).item("benchmarks", "a", "time")["long_ratio"],
        1.0
    );
    project
        .script("a", if_full(Call::hang))
        .gate(&options, 1)
        .says("fails in a full run at head: timed out after 1h; --timeout raises the limit");
    project.commit("Hang");
    project
        .set("a", 10e3)
        .gate(&options, 0)
        .says("the base fails in a full run");
}

#[test]
fn one_stall_in_a_full_run_decides_nothing() {
    for (head, code, verdict) in [(17.5e3, 1, "a regressed 175"), (10e3, 0, "a unchanged 100")] {
        for stall in [1, 2] {
            let (project, mut count) = (Project::with(&["a"]), 0);
            let mut stalling = move |call: &mut Call, time: f64| {
                count += usize::from(call.is_full);
                quick_and_full(10e3, if count == stall { 90e3 } else { time })(call)
            };
            // The stall is on the side where it would turn the verdict.
            if code == 1 {
                project
                    .script("a", move |call| stalling(call, 10e3))
                    .commit("Start");
                project.script("a", quick_and_full(10e3, head));
            } else {
                project.commit("Start");
                project.script("a", move |call| stalling(call, head));
            }
            assert_eq!(project.gate(&[], code).verdicts(), [verdict], "{stall}");
        }
    }
}

#[test]
fn a_walk_gives_the_gates_answer_and_bisect_finds_its_commit() {
    for (quick, full, percent) in [(10e3, 48e3, 480), (13.4e3, 500.0, 5)] {
        let project = Project::with(&["a"]);
        let start = project.commit("Start");
        project.idle(5).script("a", quick_and_full(quick, full));
        let change = project.commit("Keep a store");
        project.idle(20).set("b", 1.0).commit("Edit something else");
        let walk = project.walk(&["--db", &project.beside("walk.db")]);
        for found in [walk, project.bisect(&[&start, "HEAD"])] {
            assert_eq!(found.changes("a"), [(change.clone(), percent)]);
            let step = &found.steps("a")[0];
            assert_eq!(step["to"].as_f64().map(f64::round), Some(full));
            assert!(
                step["confirmed"] == true && step["unmeasured"] == 0,
                "{step}"
            );
        }
    }
}

#[test]
fn a_walk_does_not_call_unchanged_what_fails_in_a_full_run() {
    let project = started_with_one();
    project
        .script("a", if_full(|call| call.panic = Some("too many")))
        .commit("Fill up");
    project
        .benchtrail(&["run"])
        .expect(0)
        .says("failed when they were compared: panicked")
        .says("not settled");
    project
        .benchtrail(&["report", "HEAD~1..", "--format=markdown"])
        .says("inconclusive");
}

#[test]
fn a_walk_charts_every_commit_first_and_states_no_step_that_is_not_settled() {
    let (project, hangs) = (started_with_one(), Rc::new(Cell::new(true)));
    let is_hanging = hangs.clone();
    project.set("a", 10.1e3).commit("Change little");
    project.script("a", move |call| {
        if call.is_full && is_hanging.get() {
            call.hang();
        }
        quick_and_full(15e3, 10.1e3)(call)
    });
    project.commit("Start slowly");
    let walk = project.walk(&["--budget=10m", "--timeout=1h"]);
    assert_eq!(walk.trend("a"), [100, 101, 150]);
    walk.says("leaving 1 change to confirm, 1 result to settle");
    let report = || {
        project
            .benchtrail(&["report", "HEAD~2..", "--format=markdown"])
            .expect(0)
    };
    report()
        .says("0 slower")
        .says("inconclusive")
        .says("+48.5%, not confirmed");

    hangs.set(false);
    assert_eq!(project.walk(&[]).trend("a"), [100, 101, 101]);
    assert!(!report().stdout.contains("inconclusive"));
}
