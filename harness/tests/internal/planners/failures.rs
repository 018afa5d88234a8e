//! Commits that don't build, and benchmarks that fail, come, go or are unavailable.

use std::cell::Cell;
use std::rc::Rc;

use serde_json::json;

use super::started;
use crate::tests::simulation::{Call, Project};

fn works_if(works: fn(usize) -> bool) -> impl Fn(&mut Call) -> f64 {
    move |call| {
        call.panic = (!works(call.number)).then_some("unlucky");
        10e3
    }
}

#[test]
fn added_removed_and_failed_are_listed_and_the_rest_is_judged() {
    let project = started();
    project.suite(&[("a", "a"), ("new", "b"), ("d", "d")]);
    assert_eq!(
        project.gate(&[], 0).verdicts(),
        [
            "a unchanged 100",
            "b removed",
            "d unchanged 100",
            "new added"
        ]
    );
    let gate = project
        .panics("d", "out of cheese")
        .gate(&[], 1)
        .says("out of cheese");
    assert_eq!(
        gate.verdicts(),
        ["a unchanged 100", "b removed", "d failed", "new added"]
    );

    // It blocks only the change that broke it.
    project.commit("Break d");
    let gate = project
        .set("b", 10.1e3)
        .gate(&[], 0)
        .says("at the base too");
    assert_eq!(gate.json()["verdict"], "inconclusive");
}

#[test]
fn the_change_that_mends_a_broken_base_is_not_blocked() {
    let project = Project::with(&["a"]);
    project.break_build("a").commit("Break the build");
    let gate = project
        .set("a", 10e3)
        .gate(&[], 0)
        .says("nothing to compare with");
    assert_eq!(gate.verdicts(), ["a inconclusive"]);
    assert_eq!(gate.json()["verdict"], "inconclusive");
}

#[test]
fn what_is_unavailable_beside_a_broken_base_is_inconclusive() {
    let project = Project::with(&["a", "gpu"]);
    project.break_build("a").commit("Break the build");
    project.set("a", 10e3).script("gpu", |call| {
        call.report(json!({"unavailable": "no device"}));
        1.0
    });
    assert_eq!(project.gate(&[], 0).json()["verdict"], "inconclusive");
}

#[test]
fn a_base_that_fails_now_and_then_excuses_nothing() {
    let project = Project::with(&["a"]);
    project
        .script("a", works_if(|number| number % 4 != 0))
        .commit("Start");
    let gate = project.set("a", 30e3).gate(&[], 1);
    assert_eq!(gate.verdicts(), ["a regressed 300"]);
    gate.says("pairs in which the base failed are left out");

    project
        .script("a", works_if(|number| number < 6))
        .commit("Fail for good");
    project.set("a", 10.1e3).config("[[rule]]\nmax = '9 us'");
    let gate = project.gate(&[], 1).says("breaks the budget");
    gate.says("there is nothing to compare with");
}

#[test]
fn what_is_unavailable_is_never_timed_until_a_retry_finds_it() {
    let (project, has_driver) = (Project::with(&["a", "gpu"]), Rc::new(Cell::new(false)));
    let finds_driver = has_driver.clone();
    project.script("gpu", move |call| {
        if !finds_driver.get() {
            call.report(json!({"unavailable": "no driver"}));
        }
        10e3
    });
    project.commit("Start");
    let walk = project.walk(&[]);
    assert_eq!(walk.column("series", "benchmark"), ["app/suite/a"]);
    assert_eq!(walk.column("failures", "stage"), ["unavailable"]);
    assert_eq!(walk.column("failures", "message"), ["no driver"]);

    project.walk(&[]).says("Measuring 1 ");
    has_driver.set(true);
    assert_eq!(project.walk(&["--all"]).list("failures").len(), 1);
    let retried = project.walk(&["--retry"]);
    assert_eq!(
        (retried.list("failures").len(), retried.trend("gpu")),
        (0, vec![100])
    );
}
