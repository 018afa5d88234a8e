//! `bisect`, `run --steps --bisect` and `--benches-from`.

use serde_json::json;

use crate::repository::{MANIFEST, Repository};

#[test]
fn several_changes_are_narrowed_at_once_from_few_builds() {
    let repository = Repository::new();
    let start = repository.commit("Start");
    let first = repository
        .idle(20)
        .library("11e3", "10e3")
        .commit("Slow a down");
    let second = repository
        .idle(2)
        .library("12.1e3", "8.5e3")
        .commit("Trade a for b");
    let third = repository
        .idle(70)
        .dependency("10.8e3")
        .commit("Slow the dependency down");
    repository.idle(32);

    let found = repository.bisect(&[&start, "HEAD"]).says("of 128 commits");
    assert_eq!(
        found.changes("a"),
        [(first.clone(), 110), (second.clone(), 110)]
    );
    assert_eq!(
        [found.changes("b"), found.changes("d")],
        [[(second.clone(), 85)], [(third.clone(), 108)]]
    );
    assert!(
        found
            .steps("a")
            .iter()
            .all(|step| step["confirmed"] == true && step["unmeasured"] == 0)
    );
    assert_eq!(found.column("causes", "commit"), [first, second, third]);
    assert_eq!(
        found.list("causes")[1]["benchmarks"],
        json!(["app/suite/a", "app/suite/b"])
    );
    assert!(found.list("commits").len() <= 22, "{}", found.stderr);

    repository.take_bursts();
    assert_eq!(
        repository
            .bisect(&["HEAD", &start])
            .says("Built 0 of")
            .json(),
        found.json()
    );
    assert_eq!(
        repository.walk(&["--steps=5", "--bisect"]).json(),
        found.json()
    );
    assert_eq!(repository.take_bursts().len(), 0);
}

#[test]
fn a_sparse_walk_names_a_range_and_finding_nothing_is_an_answer() {
    let repository = Repository::new();
    let start = repository.commit("Start");
    repository
        .idle(9)
        .library("13e3", "10e3")
        .commit("Slow a down");
    repository.idle(2);
    let walk = repository.walk(&["--steps=3"]);
    assert_eq!(
        (
            walk.list("commits").len(),
            &walk.steps("a")[0]["unmeasured"]
        ),
        (3, &json!(5))
    );
    repository
        .benchtrail(&["run", "--steps=3"])
        .expect(0)
        .says("(one of 6 commits)");
    repository
        .benchtrail(&["bisect", &start, "HEAD~6"])
        .expect(0)
        .says("No change of 3% or more");
    repository
        .benchtrail(&["bisect", "HEAD", "main"])
        .expect(2)
        .says("are one commit");
}

#[test]
fn broken_commits_are_stepped_around() {
    let repository = Repository::new();
    let start = repository.library("broken", "10e3").commit("Start broken");
    repository.idle(1).library("10e3", "10e3").commit("Mend");
    let outside = repository.library("10e3", "12e3").commit("Slow b down");
    let last_good = repository.idle(20).commit("Explain");
    repository.library("broken", "12e3").commit("Break");
    let mended = repository
        .idle(4)
        .library("13e3", "12e3")
        .commit("Mend, and slow a down");
    repository.idle(20);

    let found = repository
        .bisect(&[&start, "HEAD"])
        .says("was searched, since the commits beyond");
    assert_eq!(
        [found.changes("a"), found.changes("b")],
        [[(mended, 130)], [(outside, 120)]]
    );
    assert_eq!(
        [
            &found.steps("a")[0]["previous"],
            &found.steps("a")[0]["unmeasured"]
        ],
        [&json!(last_good), &json!(5)]
    );
}

#[test]
fn an_even_staircase_is_no_drift() {
    let repository = Repository::new();
    let start = repository.suite(r#"("a", app::a)"#).commit("Start");
    let stair = |number| {
        repository
            .idle(3)
            .library(&format!("10e3 * 1.15_f64.powi({number})"), "1.0")
            .commit("Slow")
    };
    let stairs: Vec<_> = (1..=8).map(|number| (stair(number), 115)).collect();
    assert_eq!(repository.bisect(&[&start, "HEAD"]).changes("a"), stairs);
}

#[test]
fn a_benchmark_that_fails_at_the_start_is_searched_from_where_it_runs() {
    let repository = Repository::new();
    let start = repository.library("panic!()", "10e3").commit("Start");
    repository.library("10e3", "10e3").commit("Mend a");
    let slower = repository.library("20e3", "10e3").commit("Slow a down");
    assert_eq!(
        repository.idle(36).bisect(&[&start, "HEAD"]).changes("a"),
        [(slower, 200)]
    );
}

#[test]
fn a_merge_is_followed_up_its_main_line_and_keeps_its_own_part() {
    let repository = Repository::new();
    let start = repository.commit("Start");
    let on_main = repository.dependency("15e3").commit("Slow d down");
    repository.git(&["checkout", "--quiet", "-b", "topic", &start]);
    let on_branch = repository
        .library("10.5e3", "10e3")
        .commit("Slow a down a little");
    repository.git(&["checkout", "--quiet", "main"]);
    repository.git(&["merge", "--quiet", "--no-commit", "topic"]);
    repository.library("21e3", "10e3").commit("Merge");
    repository
        .bisect(&[&start, "HEAD"])
        .says("only +5.0%, slower, so the rest comes from merging");
    assert_eq!(
        repository.bisect(&[&on_branch, "HEAD"]).steps("d")[0]["in_branch"]["commit"],
        on_main
    );
}

#[test]
fn a_merge_is_followed_into_its_branch() {
    let repository = Repository::new();
    let start = repository.commit("Start");
    repository.git(&["checkout", "--quiet", "-b", "topic"]);
    let inside = repository.idle(3).commit("Prepare");
    let culprit = repository.library("13e3", "10e3").commit("Slow a down");
    repository.idle(4).git(&["checkout", "--quiet", "main"]);
    repository.write("README.md", "Prose").commit("Explain");
    repository.git(&["merge", "--quiet", "--no-edit", "topic"]);
    let merge = repository.git(&["rev-parse", "HEAD"]);

    assert!(
        repository
            .bisect(&[&start, "HEAD", "--first-parent"])
            .steps("a")[0]["in_branch"]
            .is_null()
    );
    let found = repository.bisect(&[&start, "HEAD"]);
    assert_eq!(found.changes("a"), [(merge, 130)]);
    assert_eq!(found.steps("a")[0]["in_branch"]["commit"], culprit);
    assert_eq!(found.json()["commits_off_line"], 0);
    repository
        .benchtrail(&[])
        .expect(0)
        .says(&format!("in the merged branch: {culprit:.7} Slow a down"));
    assert_eq!(
        repository.bisect(&[&inside, "HEAD"]).changes("a"),
        [(culprit, 130)]
    );
}

#[test]
fn todays_benchmarks_run_on_code_from_before_they_were_written() {
    let repository = Repository::new();
    let aside = repository.beside("benches");
    std::fs::rename(repository.folder.join("benches"), &aside).unwrap();
    let start = repository
        .write("Cargo.toml", MANIFEST.split("[[bench]]").next().unwrap())
        .commit("Start");
    let slower = repository.library("13e3", "10e3").commit("Slow a down");
    std::fs::rename(&aside, repository.folder.join("benches")).unwrap();
    let manifest = format!(
        "{MANIFEST}[workspace.dependencies]\nhelper.path = 'dep'\nhelper.package = 'dep'\n"
    );
    repository
        .write("Cargo.toml", &manifest)
        .commit("Add benchmarks");

    repository
        .benchtrail(&["bisect", &start, "HEAD"])
        .expect(3)
        .says("--benches-from");
    let found = repository.bisect(&[&start, "HEAD", "--benches-from=HEAD"]);
    assert_eq!(
        (found.trend("a"), found.changes("a")),
        (vec![100, 130, 130], vec![(slower, 130)])
    );
    assert!(found.column("testbeds", "name")[0].contains("benches-from="));
    repository
        .benchtrail(&["--all", "--benches-from", &start])
        .expect(2)
        .says("no selected benchmark");
}
