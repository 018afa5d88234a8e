//! `run` and `report`: the numbers.

use std::fs;

use crate::outcome::Outcome;
use crate::repository::Repository;

/// Steps of +30%, −25% in the path dependency, and +8%.
fn three_steps() -> (Repository, [String; 3]) {
    let repository = Repository::new();
    repository.commit("Start");
    let slower = repository.library("13e3", "10e3").commit("Slow a down");
    repository.write("README.md", "Prose").commit("Explain");
    let faster = repository
        .dependency("7.5e3")
        .commit("Speed the dependency up");
    let newest = repository.library("13e3", "10.8e3").commit("Slow b down");
    (repository, [slower, faster, newest])
}

#[track_caller]
fn assert_three_steps(walk: &Outcome, [slower, faster, newest]: [String; 3]) {
    assert_eq!(walk.trend("a"), [100, 130, 130, 130, 130]);
    assert_eq!(walk.trend("d"), [100, 100, 100, 75, 75]);
    assert_eq!(walk.trend("b"), [100, 100, 100, 100, 108]);
    let changes = ["a", "d", "b"].map(|name| walk.changes(name));
    assert_eq!(changes, [[(slower, 130)], [(faster, 75)], [(newest, 108)]]);
}

#[test]
fn known_steps_are_found_stored_and_reported() {
    let (repository, steps) = three_steps();
    let walk = repository.walk(&[]);
    assert_three_steps(&walk, steps.clone());

    assert_eq!(
        repository
            .benchtrail(&["report", "--format=json"])
            .expect(0)
            .json(),
        walk.json()
    );
    let csv = repository
        .benchtrail(&["report", "--format=csv", "--filter=/b$"])
        .expect(0)
        .stdout;
    assert_eq!(csv.lines().count(), 6);
    assert!(
        csv.starts_with("commit,benchmark,value,metric,unit"),
        "{csv}"
    );
    assert!(
        csv.lines()
            .last()
            .unwrap()
            .starts_with(&format!("{},app/suite/b,10", steps[2])),
        "{csv}"
    );

    let page = repository
        .folder
        .join("target/benchtrail/report/index.html");
    repository
        .benchtrail(&[])
        .expect(0)
        .says("+30.0%, slower")
        .says("−25.0% ±0.2%, 1 step")
        .says(&format!("Report: {}", page.display()));
    assert!(
        fs::read_to_string(page)
            .unwrap()
            .contains("Speed the dependency up")
    );
}

#[test]
fn the_report_has_tags_and_the_forge_and_opens_in_the_browser() {
    let repository = Repository::new();
    let start = repository.commit("Start");
    repository.git(&["tag", "--message=First", "v1"]);
    repository.git(&[
        "remote",
        "add",
        "origin",
        "https://me:secret@forge.example/a/b.git",
    ]);
    assert_eq!(repository.walk(&[]).list("commits")[0]["tags"][0], "v1");
    let page = repository
        .folder
        .join(format!("target/benchtrail/report/commit-{start}.html"));
    let page = fs::read_to_string(page).unwrap();
    assert!(page.contains("forge.example") && !page.contains("secret"));
    Outcome::of(
        repository
            .command(&["report", "--open"])
            .env("BROWSER", "/no/browser"),
    )
    .expect(0)
    .says("cannot open a browser");
}

#[test]
fn the_next_run_does_only_what_is_missing() {
    let repository = Repository::new();
    repository.commit("Start");
    repository.library("20e3", "10e3").commit("Slow a down");
    let filtered = repository.walk(&["--filter", "/a$"]);
    assert_eq!(filtered.column("series", "benchmark"), ["app/suite/a"]);
    assert!(repository.take_runs().iter().all(|name| name == "a"));

    let whole = repository.walk(&[]);
    assert_eq!(
        (whole.trend("a"), whole.trend("b")),
        (vec![100, 200], vec![100, 100])
    );
    assert_eq!(
        whole.item("series", "a", "time"),
        filtered.item("series", "a", "time")
    );
    repository.take_runs();

    fs::remove_dir_all(repository.beside("cache")).unwrap();
    assert_eq!(repository.walk(&[]).json(), whole.json());
    assert_eq!(repository.take_runs().len(), 0);
    assert!(
        walkdir::WalkDir::new(repository.beside("cache"))
            .into_iter()
            .all(|entry| !entry.unwrap().path().ends_with("checkout"))
    );
}

#[test]
fn any_name_and_a_change_of_unit_survive() {
    let name = format!("<b>[a/b] \"é\" │ {}", "x".repeat(300));
    let repository = Repository::new();
    repository
        .suite(&format!("({name:?}, app::a)"))
        .library("999.0", "0.0")
        .commit("<script>");
    repository
        .library("1001.0", "0.0")
        .commit("Cross a microsecond");
    let walk = repository.walk(&[]);
    assert_eq!(
        (walk.trend(&name), walk.changes(&name)),
        (vec![100, 100], vec![])
    );
}
