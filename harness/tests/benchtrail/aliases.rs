//! `[[alias]]`.

use crate::repository::{MANIFEST, Repository};

fn alias(from: &str, to: &str) -> String {
    format!("[[alias]]\nfrom = '{from}'\nto = '{to}'\n")
}

#[test]
fn a_renamed_benchmark_is_joined_to_its_past_afterwards_and_can_be_parted_again() {
    let repository = Repository::new();
    repository.suite(r#"("old", app::a)"#).commit("Start");
    repository.library("12e3", "1.0").commit("Slow it down");
    repository
        .suite(r#"("new", app::a)"#)
        .library("18e3", "1.0")
        .commit("Rename, and slow it down");
    assert_eq!(repository.walk(&[]).trend("new"), [100]);
    repository
        .gate(&["HEAD~1", "HEAD"], 0)
        .says("no [[alias]] joins them");

    let walk = repository
        .write("benchtrail.toml", &alias("app/suite/old", "app/suite/new"))
        .walk(&["--filter=new"]);
    assert_eq!(walk.trend("new"), [100, 120, 180]);
    assert_eq!(
        walk.changes("new")
            .iter()
            .map(|change| change.1)
            .collect::<Vec<_>>(),
        [120, 150]
    );
    assert_eq!(
        repository.gate(&["HEAD~1", "HEAD"], 1).verdicts(),
        ["new regressed 150"]
    );
    assert_eq!(
        repository
            .write("benchtrail.toml", "")
            .walk(&[])
            .trend("old"),
        [100, 120]
    );
}

#[test]
fn a_target_that_moved_to_another_package_keeps_its_past() {
    let repository = Repository::new();
    repository.suite(r#"("d", dep::d)"#).commit("Start");
    repository.git(&["mv", "benches", "dep"]);
    repository.git(&["mv", "dep/benches/suite.rs", "dep/benches/speed.rs"]);
    repository.write("Cargo.toml", MANIFEST.split("[[bench]]").next().unwrap());
    let manifest =
        "[package]\nname = 'dep'\nedition = '2021'\n[[bench]]\nname = 'speed'\nharness = false";
    repository
        .write("dep/Cargo.toml", manifest)
        .dependency("11e3")
        .commit("Move");
    repository.write("benchtrail.toml", &alias("app/suite", "dep/speed"));
    assert_eq!(
        repository.walk(&["-p", "dep", "--all"]).trend("speed/d"),
        [100, 110]
    );
    assert_eq!(
        repository.gate(&["HEAD~1", "HEAD"], 1).verdicts(),
        ["d regressed 110"]
    );
}

#[test]
fn an_alias_between_two_that_coexist_is_refused() {
    let repository = Repository::new();
    repository.commit("Start");
    let joined = || repository.write("benchtrail.toml", &alias("app/suite/a", "app/suite/b"));
    joined()
        .benchtrail(&[])
        .expect(2)
        .says("one commit has both");
    repository.write("benchtrail.toml", "").walk(&[]);
    joined()
        .benchtrail(&["report"])
        .expect(2)
        .says("one commit has both");
}
