//! The user's own files are never changed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::outcome::Outcome;
use crate::repository::Repository;

/// Every file but our two outputs, with its date and content.
fn files(folder: &Path) -> BTreeMap<PathBuf, (SystemTime, blake3::Hash)> {
    let is_ours =
        |path: &Path| path.ends_with(".benchtrail") || path.ends_with("target/benchtrail");
    let entries = walkdir::WalkDir::new(folder)
        .into_iter()
        .filter_entry(|entry| !is_ours(entry.path()));
    let paths = entries
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.is_file());
    let state = |path: &Path| {
        (
            path.metadata().unwrap().modified().unwrap(),
            blake3::hash(&std::fs::read(path).unwrap()),
        )
    };
    paths.map(|path| (path.clone(), state(&path))).collect()
}

#[test]
fn tree_index_refs_and_build_output_stay_as_they_were() {
    let repository = Repository::new();
    let config = format!(
        "[build]\nbuild-dir = {:?}",
        repository.folder.join("target/build")
    );
    repository
        .write(".cargo/config.toml", &config)
        .commit("Start");
    repository
        .dependency("13e3")
        .commit("Slow the dependency down");
    repository.library("1e3", "10e3").git(&["add", "--all"]);
    repository
        .library("2e3", "10e3")
        .write("notes.txt", "Untracked");
    let target = repository.folder.join("target/shared");
    Outcome::of(
        repository
            .program("cargo")
            .args(["build", "--benches"])
            .env("CARGO_TARGET_DIR", &target),
    )
    .expect(0);
    let status = || repository.git(&["--no-optional-locks", "status", "--short"]);
    let before = (files(&repository.folder), status());

    // As in a git hook, git's variables point at the user's repository.
    let mut command = repository.command(&["--format=json"]);
    command
        .env("CARGO_TARGET_DIR", &target)
        .env("GIT_INDEX_FILE", repository.folder.join(".git/index"));
    let walk = Outcome::of(command.env("GIT_DIR", repository.folder.join(".git"))).expect(0);
    assert_eq!([walk.trend("a"), walk.trend("d")], [[100, 100], [100, 130]]);
    assert_eq!((files(&repository.folder), status()), before);
}

#[test]
fn a_cache_inside_the_repository_is_refused() {
    let repository = Repository::new();
    repository.commit("Start");
    repository
        .benchtrail(&["--cache-dir=target/cache"])
        .expect(2)
        .says("inside the repository");
}

#[test]
fn the_working_tree_is_compared_as_it_stands_and_left_alone() {
    let repository = Repository::new();
    repository.write(".gitignore", "").commit("Start");
    repository.dependency("1e3").git(&["add", "--all"]);
    repository
        .dependency("12e3")
        .write("src/new.rs", "pub const COST: f64 = 15e3;")
        .write("target/big", "Not ignored");
    repository.write(
        "src/lib.rs",
        "mod new;\npub fn a() -> f64 { new::COST }\npub fn b() -> f64 { 10e3 }",
    );
    let contents = || {
        files(&repository.folder)
            .into_iter()
            .map(|(path, (_, hash))| (path, hash))
            .collect::<Vec<_>>()
    };
    let before = contents();
    let gate = repository
        .gate(&[], 1)
        .says("files: dep/src/lib.rs, src/lib.rs, src/new.rs\"");
    assert_eq!(
        gate.verdicts(),
        ["a regressed 150", "b unchanged 100", "d regressed 120"]
    );
    assert_eq!(
        (gate.json()["uncommitted"].as_bool(), contents()),
        (Some(true), before)
    );
}
