//! `--budget`: what a command says when its time is up, and how the next one goes on.

use std::cell::Cell;
use std::rc::Rc;

use crate::tests::simulation::Project;

/// A simulated build takes 10 s, so this ends only a benchmark that hangs.
const UNTIL_IT_HANGS: [&str; 2] = ["--budget=10m", "--timeout=1h"];

/// In the second commit `a` takes this long, and `b` has processes of its own. After its
/// probe, it hangs for as long as the switch is on.
fn two_commits(time: f64) -> (Project, Rc<Cell<bool>>) {
    let (project, switch) = (Project::with(&["a", "b"]), Rc::new(Cell::new(true)));
    project.config("plain = '/b$'").commit("Start");
    let hangs = switch.clone();
    project.set("a", time).script("b", move |call| {
        if hangs.get() && call.number > 1 {
            call.hang();
        }
        10e3
    });
    project.commit("Slow a down");
    (project, switch)
}

#[test]
fn a_budget_ends_a_run_that_says_what_is_left() {
    for (command, [code, last_code], left) in [
        (
            &["run"][..],
            [0, 0],
            "the budget ran out, leaving 2 commits to measure",
        ),
        (
            &["compare", "HEAD~1"],
            [4, 1],
            "the budget ran out with 2 benchmarks left to settle",
        ),
    ] {
        let (project, hangs) = two_commits(13e3);
        let run = |options: &[&str]| project.benchtrail(&[command, options].concat());
        run(&["--budget=1s"]).expect(3).says("the budget ran out");
        run(&UNTIL_IT_HANGS).expect(code).says(left);
        hangs.set(false);
        run(&UNTIL_IT_HANGS).expect(last_code).says("+30.0%");
    }
}

#[test]
fn a_budget_that_ends_before_a_benchmark_is_timed_passes_no_gate() {
    let (project, _) = two_commits(10.1e3);
    let gate = project.gate(&[&["HEAD~1"], &UNTIL_IT_HANGS[..]].concat(), 4);
    assert_eq!(gate.verdicts(), ["a inconclusive", "b inconclusive"]);
}

#[test]
fn a_partial_walk_says_so_in_its_json() {
    let (project, hangs) = two_commits(13e3);
    project.walk(&["HEAD~1"]);
    assert_eq!(project.walk(&UNTIL_IT_HANGS).json()["partial"], true);
    hangs.set(false);
    assert!(project.walk(&[]).json()["partial"].is_null());
}
