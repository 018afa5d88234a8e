//! A changed benchmark is told apart from slower code.

use crate::repository::{MANIFEST, Repository};

fn started() -> Repository {
    let repository = Repository::new();
    repository
        .suite(r#"("a", app::a), ("b", app::b)"#)
        .commit("Start");
    repository
}

#[test]
fn a_heavier_benchmark_is_redefined_and_hides_no_slower_code() {
    let repository = started();
    repository.suite(r#"("a", || app::a() * 3.0), ("b", app::b)"#);
    assert_eq!(
        repository
            .gate(&[], 0)
            .says("the code has no part in it")
            .verdicts(),
        ["a redefined 300", "b unchanged 100"]
    );
    assert_eq!(
        repository.library("10e3", "12e3").gate(&[], 1).verdicts(),
        ["a redefined 300", "b regressed 120"]
    );

    // Half the work at twice the cost looks like no change at all.
    repository
        .suite(r#"("a", || app::a() / 2.0), ("b", app::b)"#)
        .library("20e3", "10e3");
    assert_eq!(
        repository.gate(&[], 1).says("of the code alone").verdicts(),
        ["a regressed 200", "b unchanged 100"]
    );
}

#[test]
fn an_input_that_the_benchmark_includes_or_keeps_beside_it_is_its_own() {
    let repository = Repository::new();
    repository
        .write("tests/in put.txt", "x")
        .write("benches/input.txt", "x")
        .suite(
            r#"("a", || app::a() * include_str!("../tests/in put.txt").len() as f64),
           ("b", || app::b() * std::fs::read("benches/input.txt").unwrap().len() as f64)"#,
        );
    repository.commit("Start");
    repository
        .write("tests/in put.txt", "xx")
        .write("benches/input.txt", "xxx");
    assert_eq!(
        repository.gate(&[], 0).verdicts(),
        ["a redefined 200", "b redefined 300"]
    );
}

#[test]
fn a_benchmark_for_a_new_function_excuses_no_old_one() {
    let repository = started();
    repository
        .library("12e3", "10e3 } pub fn c() -> f64 { 1e3")
        .suite(r#"("a", app::a), ("b", || app::b() * 2.0), ("c", app::c)"#);
    let gate = repository
        .gate(&[], 1)
        .says("doesn't work with the base's code (error[E0425]");
    assert_eq!(
        gate.verdicts(),
        ["a regressed 120", "b redefined 200", "c added"]
    );
}

#[test]
fn where_neither_compiles_with_the_other_it_says_so() {
    let repository = started();
    repository
        .write("src/lib.rs", "pub fn renamed() -> f64 { 20e3 }")
        .suite(r#"("a", app::renamed)"#);
    let gate = repository
        .gate(&[], 1)
        .says("can't be told from slower code");
    assert_eq!(gate.verdicts(), ["a regressed 200", "b removed"]);
}

#[test]
fn what_the_library_compiles_or_reads_is_code_wherever_it_is() {
    let repository = Repository::new();
    let tuned = r#"if std::path::Path::new("tuning.json").exists() { 30e3 } else { 10e3 }"#;
    repository
        .library(r#"include!("../benches/cost.rs")"#, tuned)
        .write("benches/cost.rs", "10e3");
    let suite = r#"("a", || app::a() + 0.0 * include!("cost.rs")), ("b", app::b)"#;
    repository.suite(suite).commit("Start");
    repository
        .write("benches/cost.rs", "20e3")
        .write("tuning.json", "")
        .suite(&format!("{suite} /* A comment */"));
    assert_eq!(
        repository.gate(&[], 1).verdicts(),
        ["a regressed 200", "b regressed 300"]
    );
}

#[test]
fn a_new_input_that_only_the_benchmark_names_goes_with_it() {
    let repository = started();
    repository
        .write("data/new.txt", "xx")
        .suite(r#"("a", || app::a() * std::fs::read("data/new.txt").unwrap().len() as f64)"#);
    let gate = repository
        .gate(&[], 0)
        .says("head's benchmark was also built against the base's code");
    assert_eq!(gate.verdicts(), ["a redefined 200", "b removed"]);
}

#[test]
fn a_module_of_a_program_that_the_benchmark_takes_by_its_path_is_code() {
    let repository = Repository::new();
    repository
        .write(
            "Cargo.toml",
            &format!("{MANIFEST}[[bin]]\nname = 'tool'\npath = 'tool/main.rs'"),
        )
        .write("tool/main.rs", "mod cost; fn main() { cost::get(); }")
        .write("tool/cost.rs", "pub fn get() -> f64 { 10e3 }")
        .suite(r#"("a", || { #[path = "../tool/cost.rs"] mod cost; cost::get() })"#)
        .commit("Start");
    repository.write("tool/cost.rs", "pub fn get() -> f64 { 50e3 }");
    assert_eq!(repository.gate(&[], 1).verdicts(), ["a regressed 500"]);
}

#[test]
fn a_smaller_input_beside_the_manifest_of_the_benchmarks_hides_no_slowdown() {
    let repository = Repository::new();
    let (library, target) = MANIFEST.split_once("[[bench]]").unwrap();
    let own = "[package]\nname = 'benchmarks'\nedition = '2021'\n[dependencies]\napp.path = '..'";
    repository
        .write(
            "Cargo.toml",
            &library.replace(
                "[workspace]",
                "autobenches = false\n[workspace]\nmembers = ['benches']",
            ),
        )
        .write(
            "benches/Cargo.toml",
            &format!("{own}\n[[bench]]\npath = 'suite.rs'{target}"),
        )
        .suite(r#"("a", || app::a() * std::fs::read("input.txt").unwrap().len() as f64)"#)
        .write("benches/input.txt", "xxxxxxxxxx")
        .commit("Start");
    repository
        .library("30e3", "10e3")
        .write("benches/input.txt", "x");
    assert_eq!(repository.gate(&[], 1).verdicts(), ["a regressed 300"]);
}
