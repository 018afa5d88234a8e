//! What a walk confirms, and what it says of each change.

use serde_json::json;

use crate::repository::{MANIFEST, Repository};

#[test]
fn a_change_that_does_not_show_again_names_no_commit() {
    let repository = Repository::new();
    let bursts = r#"std::fs::read_to_string(std::env::var("MACHINE").unwrap() + "/bursts").map_or(0, |log| log.lines().count())"#;
    repository.commit("Start");
    // The walk takes 31 bursts, and a neighbour slows this build alone for as long.
    repository
        .library(
            &format!("if {bursts} < 31 {{ 10.45e3 }} else {{ 10e3 }}"),
            "10e3",
        )
        .commit("Do no harm");
    assert_eq!(
        repository
            .walk(&["--filter=/a$"])
            .says("measuring 1 benchmark again")
            .changes("a"),
        []
    );
}

#[test]
fn a_change_is_recovered_accepted_or_in_force() {
    let repository = Repository::new();
    repository.commit("Start");
    repository.library("13e3", "10e3").commit("Slow a down");
    let fix = repository.library("10e3", "10e3").commit("Undo that");
    repository
        .library("11e3", "12e3")
        .commit("Validate\n\nBenchtrail-Accept: 15%");
    let last = repository
        .dependency("11e3")
        .commit("Slow the dependency down");

    let walk = repository.walk(&[]);
    let recovered: Vec<_> = walk
        .steps("a")
        .iter()
        .map(|step| step["recovered_at"].clone())
        .collect();
    assert_eq!(recovered, [json!(fix), json!(null), json!(null)]);
    assert_eq!(
        [&walk.steps("a")[2]["labels"], &walk.steps("b")[0]["labels"]],
        [&json!(["accepted"]), &json!([])]
    );
    assert_eq!(walk.list("causes")[3]["files"], json!(["dep/src/lib.rs"]));

    repository.write(
        "benchtrail.toml",
        &format!("[[accept]]\ncommit = '{last:.9}'\nup-to = '10%'\nreason = 'Safer'"),
    );
    assert_eq!(
        repository.walk(&[]).steps("d")[0]["accepted"],
        "benchtrail.toml: Safer"
    );
    let open = repository
        .benchtrail(&["report"])
        .expect(0)
        .says("app/suite/b: +20.0%, slower");
    assert!(!open.stdout.contains("app/suite/d"), "{}", open.stdout);
}

#[test]
fn a_changed_benchmark_is_told_from_slower_code_in_the_same_commit() {
    let repository = Repository::new();
    repository.commit("Start");
    repository
        .suite(r#"("a", || 3.0 * app::a()), ("b", app::b), ("d", dep::d)"#)
        .commit("Enlarge the input");
    repository.suite(r#"("a", || 6.0 * app::a()), ("b", app::b), ("d", dep::d)"#);
    repository
        .library("12e3", "11e3")
        .commit("Enlarge it again, and hide slower code");
    repository.suite(
        r#"("a", || 6.0 * app::a()), ("b", || 2.0 * app::b()), ("d", || dep::d() + dep::new())"#,
    );
    repository
        .write(
            "dep/src/lib.rs",
            "pub fn d() -> f64 { 10e3 } pub fn new() -> f64 { 0.0 }",
        )
        .commit("Use a new function");

    let walk = repository.walk(&[]);
    let of_code = |name| -> Vec<_> {
        let one = |step: &serde_json::Value| {
            step["code_ratio"]
                .as_f64()
                .map(|ratio| (ratio * 100.0).round())
        };
        walk.steps(name).iter().map(one).collect()
    };
    assert_eq!(
        [of_code("a"), of_code("b")],
        [[Some(100.0), Some(120.0)], [None, Some(100.0)]]
    );
    assert_eq!(walk.steps("a")[0]["labels"], json!(["redefined"]));
    repository
        .benchtrail(&[])
        .expect(0)
        .says("+100.0%, redefined")
        .says("+20.0%, slower (+140.0% with the redefined benchmark)");
}

#[test]
fn a_dependency_and_the_other_metrics_that_moved_are_named() {
    let (repository, library) = (Repository::new(), Repository::new());
    let version = |number: &str, time: &str| {
        library.write(
            "dep/Cargo.toml",
            &format!("[package]\nname = 'dep'\nversion = '{number}'\n"),
        );
        let commit = library.dependency(time).commit("Release");
        let source = format!(
            "dep = {{ git = 'file://{}', rev = '{commit}' }}",
            library.folder.display()
        );
        repository
            .write("Cargo.toml", &MANIFEST.replace("dep.path = 'dep'", &source))
            .commit("Upgrade");
    };
    let suite = r##"("d", || { fake::report("d", &format!(r#""metric": "size", "unit": "B", "value": {}"#, dep::d())); dep::d() })"##;
    repository.suite(suite);
    version("1.0.0", "10e3");
    version("1.1.0", "12e3");
    let mut command = repository.command(&[]);
    command.env("CARGO_HOME", repository.beside("cargo"));
    let walk = crate::outcome::Outcome::of(&mut command).expect(0);
    walk.says("dependencies: dep 1.0.0 at")
        .says("confirmed, dependencies changed")
        .says("also moved: size 10 kB to 12 kB");
}

#[test]
fn many_small_slowdowns_are_one_drift() {
    let repository = Repository::new();
    let commits: Vec<_> = (0..10)
        .map(|index| {
            repository
                .library(&format!("{}.0", 10_000 + 90 * index), "1e3")
                .commit("Add a little")
        })
        .collect();
    let [drift] = &repository.walk(&["--filter=/a$"]).steps("a")[..] else {
        panic!("not one change")
    };
    assert_eq!(
        [&drift["kind"], &drift["previous"], &drift["until"]],
        ["drift", &commits[0], &commits[9]]
    );
    repository
        .benchtrail(&["report"])
        .expect(0)
        .says("Drift")
        .says("+8.1%, slower");
}
