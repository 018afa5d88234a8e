//! Which commit `compare` takes as the base.

use crate::outcome::Outcome;
use crate::repository::Repository;

/// A branch with two pushes of +4% each, while main has moved on. It returns the fork
/// point too.
fn branched() -> (Repository, String) {
    let repository = Repository::new();
    let fork = repository.commit("Start");
    repository
        .dependency("5e3")
        .commit("Speed the dependency up");
    repository.git(&["switch", "--quiet", "--create", "topic", &fork]);
    repository.library("10.4e3", "10e3").commit("First push");
    repository.library("10.8e3", "10e3").commit("Second push");
    (repository, fork)
}

#[test]
fn a_second_push_is_compared_with_the_merge_base() {
    let (repository, fork) = branched();
    for arguments in [&[][..], &["main..."], &["main...topic"]] {
        let gate = repository.gate(arguments, 1);
        assert_eq!(gate.json()["base"]["commit"], fork);
        assert_eq!(
            gate.verdicts(),
            ["a regressed 108", "b unchanged 100", "d unchanged 100"]
        );
    }
}

#[test]
fn a_detached_clone_with_no_local_main_works() {
    let (repository, fork) = branched();
    let runner = repository.publish().runner("runner");
    runner.git(&["fetch", "--quiet", "origin"]);
    runner.git(&["checkout", "--quiet", "--detach", "origin/topic"]);
    assert_eq!(runner.gate(&[], 1).json()["base"]["commit"], fork);
    runner
        .benchtrail(&["compare", "main"])
        .expect(2)
        .says("try origin/main");
}

#[test]
fn the_fix_that_a_shallow_clone_is_given_works() {
    let (repository, fork) = branched();
    let runner = repository.publish().shallow_runner("runner", "topic");
    let refusal = runner.benchtrail(&["compare"]).expect(2).stderr;
    let fix = refusal
        .split('`')
        .find(|part| part.starts_with("git fetch"))
        .unwrap();
    Outcome::of(runner.program("sh").args(["-c", fix])).expect(0);
    assert_eq!(runner.gate(&[], 1).json()["base"]["commit"], fork);
}

#[test]
fn a_test_merge_is_compared_with_its_first_parent() {
    let (repository, _) = branched();
    let merge = repository.publish().open_pull_request();
    let runner = repository.shallow_runner("runner", "refs/pull/1/merge");
    let gate = || {
        Outcome::of(
            runner
                .command(&["compare", "--format=json"])
                .env("GITHUB_EVENT_NAME", "pull_request")
                .env("GITHUB_SHA", &merge),
        )
    };
    gate().expect(2).says("fetch-depth: 0");
    runner.git(&["fetch", "--quiet", "--depth=2", "origin", &merge]);
    let gate = gate()
        .expect(1)
        .says(&format!("git fetch origin {merge} &&"))
        .says("trailers");
    assert_eq!(
        gate.json()["base"]["commit"],
        repository.git(&["rev-parse", "main"])
    );
    assert_eq!(
        gate.verdicts(),
        ["a regressed 108", "b unchanged 100", "d unchanged 100"]
    );
}
