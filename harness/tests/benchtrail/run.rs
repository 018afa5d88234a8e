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
fn a_machine_that_slows_down_half_way_changes_nothing() {
    let (repository, steps) = three_steps();
    let walk = Outcome::of(
        repository
            .command(&["--format=json", "--time-all"])
            .env("SLOW_FROM", "200"),
    )
    .expect(0);
    assert!((300..600).contains(&repository.take_bursts().len()));
    assert_three_steps(&walk, steps);
}

/// The old code feels the neighbour, and the new code doesn't.
#[test]
fn a_neighbour_that_slows_only_the_old_code_makes_no_false_step() {
    let repository = Repository::new();
    let bursts = r#"std::fs::read_to_string(std::env::var("MACHINE").unwrap() + "/bursts").unwrap().lines().count()"#;
    let old = format!("if {bursts} > 120 {{ 26e3 }} else {{ 20e3 }}");
    for b in ["1.0", "2.0", "3.0", "4.0"] {
        repository.library(&old, b).commit("Change something else");
    }
    let faster = repository.library("10e3", "4.0").commit("Speed a up");
    let [(commit, percent)] = &repository
        .walk(&["--filter=/a$", "--time-all"])
        .changes("a")[..]
    else {
        panic!("not one change")
    };
    assert!(
        *commit == faster && (38..=50).contains(percent),
        "{percent}"
    );
    assert!(repository.take_bursts().len() > 150);
}

#[test]
fn separate_runs_at_different_speeds_join_into_one_line() {
    let (repository, steps) = three_steps();
    repository.walk(&["HEAD~3"]);
    let walk = Outcome::of(repository.command(&["--format=json"]).env("SLOW_FROM", "0")).expect(0);
    assert_three_steps(&walk, steps);
}

#[test]
fn the_next_run_does_only_what_is_missing() {
    let repository = Repository::new();
    repository.commit("Start");
    repository.library("20e3", "10e3").commit("Slow a down");
    let filtered = repository.walk(&["--filter", "/a$"]);
    assert_eq!(filtered.column("series", "benchmark"), ["app/suite/a"]);
    assert!(repository.take_bursts().iter().all(|name| name == "a"));

    let whole = repository.walk(&[]);
    assert_eq!(
        (whole.trend("a"), whole.trend("b")),
        (vec![100, 200], vec![100, 100])
    );
    assert!(repository.take_bursts().iter().all(|name| name != "a"));

    fs::remove_dir_all(repository.beside("cache")).unwrap();
    assert_eq!(repository.walk(&[]).json(), whole.json());
    assert_eq!(repository.take_bursts().len(), 0);
    assert!(
        walkdir::WalkDir::new(repository.beside("cache"))
            .into_iter()
            .all(|entry| !entry.unwrap().path().ends_with("checkout"))
    );
}

#[test]
fn benchmarks_come_and_go_without_breaking_the_line() {
    let repository = Repository::new();
    repository
        .suite(r#"("old", app::a), ("d", dep::d)"#)
        .commit("Start");
    repository.library("12e3", "10e3").commit("Slow a down");
    repository
        .suite(r#"("new", app::b), ("d", dep::d)"#)
        .dependency("5e3")
        .commit("Swap a benchmark");
    repository.library("12e3", "15e3").commit("Slow b down");
    let walk = repository.walk(&[]);
    assert_eq!(
        [walk.trend("old"), walk.trend("new")],
        [[100, 120], [100, 150]]
    );
    assert_eq!(walk.trend("d"), [100, 100, 50, 50]);
}

#[test]
fn self_reported_metrics_and_facts_are_kept() {
    let repository = Repository::new();
    let suite = r##"("a", || {
        fake::report("a", &format!(r#""metric": "size", "unit": "B", "value": {}"#, app::b()));
        fake::report("a", r#""metric": "latency", "unit": "ns", "samples": [1, 2, 9]"#);
        fake::report("a", &format!(r#""facts": {{"engine": "{}"}}"#, if app::b() > 0.0 { "rten" } else { "ort" }));
        app::a()
    })"##;
    repository
        .suite(suite)
        .library("10e3", "0.0")
        .commit("Start");
    repository.library("10e3", "64.0").commit("Grow");
    let walk = repository.walk(&[]);
    let size = &walk.item("series", "a", "size")["changes"][0];
    assert_eq!([&size["from"], &size["to"]], [0.0, 64.0]);
    assert!(size["ratio"].is_null());
    assert_eq!(
        walk.item("series", "a", "latency")["points"][1]["percentiles"]["p50"],
        2.0
    );
    let mark = &walk.item("series", "a", "time")["marks"][0];
    assert_eq!(
        [&mark["name"], &mark["from"], &mark["to"]],
        ["engine", "ort", "rten"]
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
