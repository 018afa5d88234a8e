//! What a walk says of a change that an edited benchmark or a dependency made.

use serde_json::json;

use crate::repository::{MANIFEST, Repository};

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
