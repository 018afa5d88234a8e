//! `[[alias]]`.

use crate::repository::{MANIFEST, Repository};

fn alias(from: &str, to: &str) -> String {
    format!("[[alias]]\nfrom = '{from}'\nto = '{to}'\n")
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
