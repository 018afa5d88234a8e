//! A file counts if a build or a benchmark uses it, and only then.

use crate::kept_builds::compilations;
use crate::outcome::Outcome;
use crate::repository::{MANIFEST, Repository};

/// With a wrapper around the compiler, a build is not traced.
const WRAPPER: &str = "/usr/bin/env";

#[track_caller]
fn gate_with(repository: &Repository, wrapper: &str, code: i32) -> Outcome {
    let mut gate = repository.command(&["compare", "--format=json", "--verbose"]);
    Outcome::of(gate.env("RUSTC_WRAPPER", wrapper)).expect(code)
}

/// `a` reads the JSON file whose name it puts together. The strings match
/// `other/notes.json` too.
fn started() -> Repository {
    let repository = Repository::new();
    let read = r#"std::fs::read_to_string(std::path::Path::new(&["co", "st"].concat()).with_extension("json"))"#;
    repository
        .library(&format!("{read}.unwrap().parse().unwrap()"), "10e3")
        .write("cost.json", "10e3")
        .write("docs/notes.json", "{}")
        .write("scripts/release.sh", "true")
        .commit("Start");
    repository
}

#[test]
fn a_walk_times_nothing_for_files_that_no_benchmark_read() {
    let repository = started();
    repository.walk(&[]);
    repository
        .write("docs/notes.json", "[]")
        .write("scripts/release.sh", "false")
        .commit("Tidy");
    let is_carried = |place: usize| {
        repository.walk(&[]).item("series", "a", "time")["points"][place]["carried"] == true
    };
    assert!(is_carried(1));

    // The answer doesn't depend on the cache.
    std::fs::remove_dir_all(repository.beside("cache")).unwrap();
    repository
        .write("docs/notes.json", "0")
        .commit("Tidy again");
    assert!(is_carried(2));

    repository
        .write("cost.json", "15e3")
        .commit("Change the input");
    assert_eq!(repository.walk(&[]).trend("a"), [100, 100, 100, 150]);
}

#[test]
fn the_gate_does_the_same() {
    let repository = started();
    let gate = repository.write("docs/notes.json", "[]").gate(&[], 0);
    assert!(gate.list("benchmarks").iter().all(|row| row["pairs"] == 0));
    let gate = repository
        .write("cost.json", "15e3")
        .gate(&["--filter=/a$"], 1);
    assert_eq!(gate.verdicts(), ["a regressed 150"]);
}

#[test]
fn a_filtered_walk_vouches_for_no_other_benchmark() {
    let repository = started();
    repository
        .write("cost.json", "15e3")
        .commit("Change the input");
    repository.walk(&["--filter=/b$"]);
    assert_eq!(repository.walk(&[]).trend("a"), [100, 150]);
}

#[test]
fn a_child_a_listed_folder_and_a_file_that_appears_all_count() {
    let repository = Repository::new();
    let suite = r#"
        ("child", || String::from_utf8(std::process::Command::new("sh").args(["-c", "cat ch*"]).output().unwrap().stdout).unwrap().parse().unwrap()),
        ("listed", || std::fs::read_dir(["set", "s"].concat()).unwrap().map(|file| file.unwrap().metadata().unwrap().len() as f64 * 1e3).sum()),
        ("optional", || if std::path::Path::new(&["ex", "tra"].concat()).exists() { 2e3 } else { 1e3 })"#;
    repository
        .suite(suite)
        .write("child.in", "1e3")
        .write("sets/one", "x")
        .commit("Start");
    for (name, path, text) in [
        ("child", "child.in", "2e3"),
        ("listed", "sets/one", "xx"),
        ("optional", "extra", ""),
    ] {
        let gate = repository
            .write(path, text)
            .gate(&[&format!("--filter={name}")], 1);
        assert_eq!(gate.verdicts(), [format!("{name} regressed 200")]);
        repository.commit(name);
    }
}

#[test]
fn prose_that_is_read_counts_like_any_file() {
    let repository = Repository::new();
    let read = |path| format!("std::fs::read_to_string({path}).unwrap().parse().unwrap()");
    repository
        .library(
            &read(r#""README.md""#),
            &read(r#"["NOTES.r", "st"].concat()"#),
        )
        .write("README.md", "1e3")
        .write("NOTES.rst", "1e3")
        .commit("Start");
    repository.write("README.md", "2e3").commit("Explain");
    assert_eq!(repository.walk(&["--all"]).trend("a"), [100, 200]);
    let gate = repository
        .write("NOTES.rst", "3e3")
        .gate(&["--filter=/b$"], 1);
    assert_eq!(gate.verdicts(), ["b regressed 300"]);
}

#[test]
fn one_variant_vouches_for_no_other() {
    let repository = Repository::new();
    let read = r#"std::fs::read_to_string(std::path::Path::new(&std::env::var("SET").unwrap().to_lowercase()).join(["in", "put"].concat()))"#;
    let variant = |name| format!("[[variant]]\nname = '{name}'\nenv.SET = '{name}'\n");
    repository
        .library(&format!("{read}.unwrap().parse().unwrap()"), "1e3")
        .write("benchtrail.toml", &(variant("ONE") + &variant("TWO")))
        .write("one/input", "1e3")
        .write("two/input", "1e3")
        .commit("Start");
    let gate = repository
        .write("two/input", "2e3")
        .gate(&["--filter=/a$"], 1);
    assert_eq!(gate.verdicts(), ["a regressed 200", "a unchanged 100"]);
}

#[test]
fn a_file_that_no_build_uses_compiles_nothing() {
    let repository = Repository::new();
    repository.write("build.rs", "fn main() {}").commit("Start");
    repository.walk(&[]);
    repository
        .write("README.md", "Prose")
        .write("data/table.csv", "1,2");
    let gate = repository.gate(&["--verbose"], 0);
    assert_eq!(compilations(&gate), 0);
    assert!(gate.list("benchmarks").iter().all(|row| row["pairs"] == 0));
}

#[test]
fn one_untraced_build_neither_hides_a_file_nor_makes_all_count_for_ever() {
    let repository = Repository::new();
    let script = r#"fn main() {
        println!("cargo:rerun-if-changed=build.rs");
        println!("cargo:rustc-env=COST={}", std::fs::read_to_string("cost").unwrap());
    }"#;
    repository
        .write("build.rs", script)
        .write("cost", "1e3")
        .library(r#"env!("COST").parse().unwrap()"#, "1e3")
        .commit("Start");
    gate_with(&repository, WRAPPER, 0);
    let gate = gate_with(repository.write("README.md", "Prose"), "", 0);
    assert_eq!(compilations(&gate), 1);
    gate_with(repository.write("cost", "2e3"), "", 1);
}

#[test]
fn what_a_build_script_writes_into_the_checkout_is_there_at_each_build() {
    for wrapper in ["", WRAPPER] {
        let repository = Repository::new();
        let script = r#"fn main() {
            println!("cargo:rerun-if-changed=build.rs");
            std::fs::write("src/generated.rs", "1e3").unwrap();
            std::fs::write("table", "1e3").unwrap();
        }"#;
        let read = r#"std::fs::read_to_string("table").unwrap().parse::<f64>().unwrap()"#;
        repository
            .write("build.rs", script)
            .write(".gitignore", "generated.rs")
            .write("table", "0")
            .library(r#"include!("generated.rs")"#, read)
            .commit("Start");
        repository.library(r#"include!("generated.rs")"#, &format!("2.0 * {read}"));
        assert_eq!(
            gate_with(&repository, wrapper, 1).verdicts(),
            ["a unchanged 100", "b regressed 200", "d unchanged 100"]
        );
    }
}

#[test]
fn an_edit_to_a_module_is_left_to_cargo() {
    for wrapper in ["", WRAPPER] {
        let repository = Repository::new();
        repository.write("build.rs", "fn main() {}").commit("Start");
        let gate = gate_with(repository.dependency("20e3"), wrapper, 1);
        assert!(!gate.stderr.contains("cleaning"), "{gate:?}");
    }
}

/// Nothing tells cargo of the template, and no string names it.
#[test]
fn a_template_that_a_macro_reads_is_code() {
    gate_an_edit_to("templates/row.md", "");
}

#[test]
fn so_is_a_rust_file_that_is_no_module() {
    gate_an_edit_to("templates/row.rs", "");
    gate_an_edit_to("templates/row.rs", WRAPPER);
}

fn gate_an_edit_to(template: &str, wrapper: &str) {
    let repository = Repository::new();
    let expand = r#"#[proc_macro] pub fn cost(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
        let folder = std::env::var("CARGO_MANIFEST_DIR").unwrap() + "/templates";
        let file = std::fs::read_dir(folder).unwrap().next().unwrap().unwrap();
        std::fs::read_to_string(file.path()).unwrap().parse().unwrap()
    }"#;
    repository
        .write(
            "Cargo.toml",
            &MANIFEST.replace("[dependencies]", "[dependencies]\nmac.path = 'mac'"),
        )
        .write(
            "mac/Cargo.toml",
            "[package]\nname = 'mac'\nedition = '2021'\n[lib]\nproc-macro = true",
        )
        .write("mac/src/lib.rs", expand)
        .library("mac::cost!()", "10e3")
        .write(template, "10e3")
        .commit("Start");
    let gate = gate_with(repository.write(template, "30e3"), wrapper, 1);
    assert_eq!(
        gate.verdicts(),
        ["a regressed 300", "b unchanged 100", "d unchanged 100"]
    );
}

#[test]
fn an_untracked_file_that_a_benchmark_looks_for_leaves_the_gate_undecided() {
    let repository = Repository::new();
    let read = r#"std::fs::read_to_string("corpus.txt").map_or(1e3, |text| text.len() as f64)"#;
    repository
        .write(".gitignore", "corpus.txt")
        .write("corpus.txt", "words")
        .library(read, "10e3")
        .commit("Start");
    repository
        .library(read, "10e3 + 1.0")
        .gate(&[], 4)
        .says("inputs = [");
}

#[test]
fn a_withheld_variable_that_the_code_names_is_a_warning() {
    let repository = Repository::new();
    repository
        .library(r#"std::env::var("STORE_KEY").map_or(1e3, |_| 2e3)"#, "1e4")
        .commit("Start");
    Outcome::of(repository.command(&[]).env("STORE_KEY", "hunter2"))
        .expect(0)
        .says("pass-env = [\"STORE_KEY\"]");
}
