//! A file that a benchmark may read counts only if it does.

use crate::repository::Repository;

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
    repository.take_bursts();
    repository
        .write("docs/notes.json", "[]")
        .write("scripts/release.sh", "false")
        .commit("Tidy");
    assert_eq!(repository.walk(&[]).trend("a"), [100, 100]);
    assert_eq!(repository.take_bursts().len(), 0);

    // With the cache gone, each runs once to show what it reads.
    std::fs::remove_dir_all(repository.beside("cache")).unwrap();
    repository
        .write("docs/notes.json", "0")
        .commit("Tidy again");
    assert_eq!(
        repository.walk(&[]).item("series", "a", "time")["points"][2]["carried"],
        true
    );
    assert_eq!(repository.take_bursts(), ["a", "b", "d"]);

    repository
        .write("cost.json", "15e3")
        .commit("Change the input");
    assert_eq!(repository.walk(&[]).trend("a"), [100, 100, 100, 150]);
}

#[test]
fn the_gate_does_the_same() {
    let repository = started();
    let gate = repository
        .write("docs/notes.json", "[]")
        .gate(&[], 0)
        .says("reads none of the files that differ");
    assert!(gate.list("benchmarks").iter().all(|row| row["pairs"] == 0));
    assert_eq!(repository.take_bursts(), ["a", "b", "d"]);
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
fn prose_that_is_read_is_measured_with_the_reason_or_else_named() {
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
    let walk = repository
        .walk(&["--all"])
        .says("changes no code, and is measured since its build differs from its parent's")
        .says(r#"a benchmark reads "NOTES.rst""#);
    assert_eq!(walk.trend("a"), [100, 200]);

    // The gate goes by what was seen.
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
