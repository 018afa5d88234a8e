//! Packages inside submodules, whose files the outer commit doesn't list.

use crate::repository::Repository;

/// It watches only a variable, as `cc` does, so cargo never runs it again by itself.
const SCRIPT: &str = r#"fn main() {
    println!("cargo:rerun-if-env-changed=CC");
    std::fs::copy("kernel.c", std::env::var("OUT_DIR").unwrap() + "/kernel").unwrap();
}"#;

#[test]
fn a_stale_package_in_a_submodule_is_built_again() {
    let repository = Repository::new();
    let kernel = r#"include!(concat!(env!("OUT_DIR"), "/kernel"))"#;
    repository.suite(r#"("d", dep::d)"#).dependency(kernel);
    let submodule = repository.at("app/dep");
    submodule
        .write("build.rs", SCRIPT)
        .git(&["init", "--quiet"]);
    // With three commits, one of the two slots is moved.
    for cost in ["1e3", "2e3", "4e3"] {
        submodule.write("kernel.c", cost).commit(cost);
        repository.commit(cost);
    }
    assert!(
        repository
            .git(&["ls-tree", "HEAD", "dep"])
            .starts_with("160000")
    );
    assert_eq!(repository.walk(&["--all"]).trend("d"), [100, 200, 400]);
}
