//! A build is made once, and is kept only for as long as cargo would make the same.

use std::fs;

use crate::outcome::Outcome;
use crate::repository::Repository;

/// How often a verbose run had cargo compile.
pub(crate) fn compilations(run: &Outcome) -> usize {
    run.stderr.matches("ran cargo bench").count()
}

#[test]
fn a_walk_compiles_each_version_once_and_the_gate_reuses_them() {
    let repository = Repository::new();
    repository.commit("Start");
    repository.library("13e3", "10e3").commit("Slow a down");
    repository.write("README.md", "Prose").commit("Explain");
    repository.dependency("5e3").commit("Speed d up");
    repository.library("13e3", "20e3").commit("Slow b down");
    let walk = repository.walk(&["--verbose"]).says("[confirm]");
    assert_eq!(
        (compilations(&walk), walk.trend("d")),
        (4, vec![100, 100, 100, 50, 50])
    );

    let gate = repository.gate(&["HEAD~4", "HEAD~1", "--verbose"], 1);
    assert_eq!(
        gate.verdicts(),
        ["a regressed 130", "b unchanged 100", "d improved 50"]
    );
    assert_eq!(compilations(&gate), 0);
    assert_eq!(
        compilations(&repository.library("1e4", "1e4").gate(&["--verbose"], 0)),
        1
    );
}

#[test]
fn a_kept_build_has_what_its_build_script_wrote_and_its_own_checkout() {
    let repository = Repository::new();
    let script = r#"fn main() {
        std::fs::copy("cost", std::env::var("OUT_DIR").unwrap() + "/cost").unwrap();
        std::fs::copy("cost", "generated").unwrap();
    }"#;
    let read = |path| format!("std::fs::read_to_string({path}).unwrap().parse().unwrap()");
    repository
        .write("build.rs", script)
        .library(
            &read(r#"concat!(env!("OUT_DIR"), "/cost")"#),
            &read(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/generated")"#),
        )
        .dependency(&read(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/../cost")"#));
    for cost in ["1e3", "2e3", "3e3"] {
        repository.write("cost", cost).commit(cost);
    }
    repository.walk(&[]);
    let gate = repository.gate(&["HEAD~1", "HEAD", "--verbose"], 1);
    assert_eq!(
        gate.verdicts(),
        ["a regressed 150", "b regressed 150", "d regressed 150"]
    );
    assert_eq!(compilations(&gate), 0);
}

#[test]
fn a_variable_that_the_code_read_an_included_file_and_damage_all_build_again() {
    let repository = Repository::new();
    let included = r#"include_str!(concat!("../READ", "ME.md")).parse().unwrap()"#;
    repository
        .library(r#"env!("COST").parse().unwrap()"#, included)
        .write("README.md", "1e3")
        .commit("Start");
    repository.write("README.md", "2e3").commit("Explain");
    let heads = |cost| {
        let mut gate = repository.command(&["compare", "HEAD~1", "--format=json", "--time-all"]);
        let gate = Outcome::of(gate.env("COST", cost)).expect(1);
        ["a", "b"].map(|name| {
            gate.item("benchmarks", name, "time")["head"]
                .as_f64()
                .unwrap()
                .round()
        })
    };
    assert_eq!([heads("5e3"), heads("7e3")], [[5e3, 2e3], [7e3, 2e3]]);

    let files = walkdir::WalkDir::new(repository.beside("cache"))
        .into_iter()
        .flatten();
    let contents: Vec<_> = files
        .filter(|file| file.path().parent().unwrap().ends_with("kept/contents"))
        .collect();
    assert!(!contents.is_empty());
    contents
        .iter()
        .for_each(|file| fs::write(file.path(), "damaged").unwrap());
    assert_eq!(heads("7e3"), [7e3, 2e3]);
}

#[test]
fn a_package_outside_the_repository_is_never_taken_for_unchanged() {
    let repository = Repository::new();
    let manifest = format!(
        "outside.path = {:?}\ndep.path",
        repository.beside("outside")
    );
    repository
        .write(
            "Cargo.toml",
            &crate::repository::MANIFEST.replace("dep.path", &manifest),
        )
        .write("../outside/Cargo.toml", "package = { name = 'outside' }")
        .write("../outside/src/lib.rs", "pub const COST: f64 = 1e3;")
        .library("outside::COST", "1e3")
        .commit("Start");
    repository
        .dependency("10.1e3")
        .gate(&["--filter=/a$", "--time-all"], 0);
    repository.write("../outside/src/lib.rs", "pub const COST: f64 = 9e3;");
    let gate = repository
        .dependency("10.2e3")
        .gate(&["--filter=/a$", "--time-all"], 0);
    assert_eq!(gate.item("benchmarks", "a", "time")["base"], 9e3);
}

#[test]
fn kept_builds_go_before_cargos_own_folder() {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#);
    for cost in ["1e3", "1.001e3", "1.002e3"] {
        repository.library(cost, "1.0").commit(cost);
    }
    repository.walk(&[]);
    let size = || {
        let files = walkdir::WalkDir::new(repository.beside("cache/benchtrail"))
            .min_depth(2)
            .into_iter()
            .flatten();
        files
            .map(|file| file.metadata().unwrap().len())
            .sum::<u64>()
    };
    let limit = size() - 100_000;
    let gate = repository.gate(&["HEAD~1", "HEAD", &format!("--cache-limit={limit}B")], 0);
    assert!(
        size() <= limit && !gate.stderr.contains("warning"),
        "{gate:?}"
    );
    // The one that was unused for longest is gone.
    assert_eq!(
        compilations(&repository.gate(&["HEAD~2", "HEAD", "--verbose"], 0)),
        1
    );
}

#[test]
fn a_file_outside_that_a_build_script_watches_builds_both_sides_again() {
    let repository = Repository::new();
    let script = format!(
        r#"fn main() {{
            println!("cargo:rerun-if-changed={{}}", {outside:?});
            println!("cargo:rustc-env=COST={{}}", std::fs::read_to_string({outside:?}).unwrap());
        }}"#,
        outside = repository.beside("library")
    );
    repository
        .write("build.rs", &script)
        .write("../library", "1e3");
    repository
        .library(r#"env!("COST").parse().unwrap()"#, "1e3")
        .commit("Start");
    repository
        .dependency("10.1e3")
        .gate(&["--filter=/a$", "--time-all"], 0);
    let gate = repository
        .write("../library", "9.0e3")
        .dependency("10.2e3")
        .gate(&["--filter=/a$", "--time-all"], 0);
    assert_eq!(gate.item("benchmarks", "a", "time")["base"], 9e3);
}

#[test]
fn so_does_a_variable_that_a_build_script_reads_and_does_not_name() {
    let repository = Repository::new();
    let script =
        r#"fn main() { println!("cargo:rustc-env=COST={}", std::env::var("LEVEL").unwrap()) }"#;
    repository
        .write("build.rs", script)
        .library(r#"env!("COST").parse().unwrap()"#, "1e3")
        .commit("Start");
    let base = |level| {
        let mut gate = repository.dependency(level).command(&[
            "compare",
            "--format=json",
            "--filter=/a$",
            "--time-all",
        ]);
        Outcome::of(gate.env("LEVEL", level))
            .expect(0)
            .item("benchmarks", "a", "time")["base"]
            .clone()
    };
    assert_eq!([base("1e3"), base("9e3")], [1e3, 9e3]);
}
