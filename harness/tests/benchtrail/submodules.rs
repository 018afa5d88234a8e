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

#[test]
fn each_commit_has_its_own_files_where_a_submodule_moves_or_becomes_a_folder() {
    let repository = Repository::new();
    let suite = r#"("d", dep::d), ("files", || 1e3 * std::fs::read_dir("dep/data").unwrap().count() as f64)"#;
    repository.suite(suite).write("dep/data/a", "");
    let (submodule, origin) = (repository.at("app/dep"), repository.at("origin"));
    submodule.git(&["init", "--quiet"]);
    submodule.commit("Start");
    std::fs::rename(&submodule.folder, &origin.folder).unwrap();
    let add = ["submodule", "add", "--name", "other", "../origin", "dep"];
    repository.git(&[&["-c", "protocol.file.allow=always"], &add[..]].concat());
    repository.commit("Start");

    std::fs::rename(
        submodule.folder.join("data/a"),
        submodule.folder.join("data/b"),
    )
    .unwrap();
    repository.dependency("20e3");
    submodule.commit("Slow d down");
    let gate = repository.gate(&["HEAD"], 1);
    assert_eq!(gate.verdicts(), ["d regressed 200", "files unchanged 100"]);
    repository.commit("Move the submodule");

    repository.git(&["rm", "--quiet", "--cached", "dep"]);
    for gone in ["dep/.git", "dep/data/b", ".gitmodules"] {
        std::fs::remove_file(repository.folder.join(gone)).unwrap();
    }
    repository.write("dep/data/c", "").commit("Take it in");
    let walk = repository.walk(&["--all"]);
    assert_eq!(
        [walk.trend("d"), walk.trend("files")],
        [[100, 200, 200], [100; 3]]
    );
}
