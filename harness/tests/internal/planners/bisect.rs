//! `bisect`, and `run --steps --bisect`.

use serde_json::json;

use crate::tests::simulation::Project;

#[test]
fn several_changes_are_narrowed_at_once_from_few_builds() {
    let project = Project::new();
    let start = project.commit("Start");
    let first = project.idle(20).set("a", 11e3).commit("Slow a down");
    let second = project
        .idle(2)
        .set("a", 12.1e3)
        .set("b", 8.5e3)
        .commit("Trade a for b");
    let third = project.idle(70).set("d", 10.8e3).commit("Slow d down");
    project.idle(32);

    let found = project.bisect(&[&start, "HEAD"]).says("of 128 commits");
    assert_eq!(
        found.changes("a"),
        [(first.clone(), 110), (second.clone(), 110)]
    );
    assert_eq!(found.changes("b"), [(second.clone(), 85)]);
    assert_eq!(found.changes("d"), [(third.clone(), 108)]);
    for step in found.steps("a") {
        assert!(
            step["confirmed"] == true && step["unmeasured"] == 0,
            "{step}"
        );
    }
    assert_eq!(found.column("causes", "commit"), [first, second, third]);
    assert_eq!(
        found.list("causes")[1]["benchmarks"],
        json!(["app/suite/a", "app/suite/b"])
    );
    assert!(found.list("commits").len() <= 22, "{}", found.stderr);

    project.take_runs();
    let reversed = project.bisect(&["HEAD", &start]).says("Built 0 of");
    assert_eq!(reversed.json(), found.json());
    assert_eq!(
        project.walk(&["--steps=5", "--bisect"]).json(),
        found.json()
    );
    assert_eq!(project.take_runs().len(), 0);
}

#[test]
fn a_sparse_walk_names_a_range_and_finding_nothing_is_an_answer() {
    let project = Project::new();
    let start = project.commit("Start");
    project.idle(9).set("a", 13e3).commit("Slow a down");
    let walk = project.idle(2).walk(&["--steps=3"]);
    assert_eq!(walk.list("commits").len(), 3);
    assert_eq!(walk.steps("a")[0]["unmeasured"], 5);
    for (arguments, code, words) in [
        (&["run", "--steps=3"][..], 0, "(one of 6 commits)"),
        (&["bisect", &start, "HEAD~6"], 0, "No change of 3% or more"),
        (&["bisect", "HEAD", "main"], 2, "are one commit"),
    ] {
        project.benchtrail(arguments).expect(code).says(words);
    }
}

#[test]
fn broken_commits_are_stepped_around() {
    let project = Project::new();
    let start = project.break_build("a").commit("Start broken");
    project.idle(1).set("a", 10e3).commit("Mend");
    let outside = project.set("b", 12e3).commit("Slow b down");
    let last_good = project.idle(20).commit("Explain");
    project.break_build("a").commit("Break");
    let mended = project
        .idle(4)
        .set("a", 13e3)
        .commit("Mend, and slow a down");

    let found = project.idle(20).bisect(&[&start, "HEAD"]);
    assert_eq!(
        [found.changes("a"), found.changes("b")],
        [[(mended, 130)], [(outside, 120)]]
    );
    assert_eq!(found.steps("a")[0]["previous"], last_good);
    assert_eq!(found.steps("a")[0]["unmeasured"], 5);
    found.says("was searched, since the commits beyond");
}

#[test]
fn an_even_staircase_is_no_drift() {
    let project = Project::with(&["a"]);
    let start = project.commit("Start");
    let stair = |number| {
        project
            .idle(3)
            .set("a", 10e3 * 1.15_f64.powi(number))
            .commit("Slow")
    };
    let stairs: Vec<_> = (1..=8).map(|number| (stair(number), 115)).collect();
    assert_eq!(project.bisect(&[&start, "HEAD"]).changes("a"), stairs);
}

#[test]
fn a_benchmark_that_fails_at_the_start_is_searched_from_where_it_runs() {
    let project = Project::new();
    let start = project.panics("a", "broken").commit("Start");
    project.set("a", 10e3).commit("Mend a");
    let slower = project.set("a", 20e3).commit("Slow a down");
    let found = project.idle(36).bisect(&[&start, "HEAD"]);
    assert_eq!(found.changes("a"), [(slower, 200)]);
}

#[test]
fn a_merge_is_followed_up_its_main_line_and_keeps_its_own_part() {
    let project = Project::new();
    let start = project.commit("Start");
    let on_main = project.set("d", 15e3).commit("Slow d down");
    project.git(&["checkout", "--quiet", "-b", "topic", &start]);
    let on_branch = project.set("a", 10.5e3).commit("Slow a down a little");
    project.git(&["checkout", "--quiet", "main"]);
    project.git(&["merge", "--quiet", "--no-commit", "topic"]);
    project.set("a", 21e3).commit("Merge");
    project
        .bisect(&[&start, "HEAD"])
        .says("only +5.0%, slower, so the rest comes from merging");
    let found = project.bisect(&[&on_branch, "HEAD"]);
    assert_eq!(found.steps("d")[0]["in_branch"]["commit"], on_main);
}

#[test]
fn a_merge_is_followed_into_its_branch() {
    let project = Project::new();
    let start = project.commit("Start");
    project.git(&["checkout", "--quiet", "-b", "topic"]);
    let inside = project.idle(3).commit("Prepare");
    let culprit = project.set("a", 13e3).commit("Slow a down");
    project.idle(4).git(&["checkout", "--quiet", "main"]);
    project.write("README.md", "Prose").commit("Explain");
    project.git(&["merge", "--quiet", "--no-edit", "topic"]);
    let merge = project.git(&["rev-parse", "HEAD"]);

    let along_main = project.bisect(&[&start, "HEAD", "--first-parent"]);
    assert!(along_main.steps("a")[0]["in_branch"].is_null());
    let found = project.bisect(&[&start, "HEAD"]);
    assert_eq!(found.changes("a"), [(merge, 130)]);
    assert_eq!(found.steps("a")[0]["in_branch"]["commit"], culprit);
    assert_eq!(found.json()["commits_off_line"], 0);
    project
        .benchtrail(&["run"])
        .expect(0)
        .says(&format!("in the merged branch: {culprit:.7} Slow a down"));
    assert_eq!(
        project.bisect(&[&inside, "HEAD"]).changes("a"),
        [(culprit, 130)]
    );
}
