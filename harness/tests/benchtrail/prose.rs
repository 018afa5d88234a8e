//! A change of prose passes without a build, unless a benchmark may read it.

use crate::repository::Repository;

/// Whether a gate on an edit to that file builds nothing. The action's option says so at once.
fn is_prose(path: &str, [other, text]: [&str; 2]) -> bool {
    let repository = Repository::new();
    repository
        .write(path, "# Old")
        .write(other, text)
        .commit("Start");
    let gate = repository
        .write(path, "# New")
        .benchtrail(&["compare", "--only-if-prose"]);
    assert!(
        gate.code == Some(0) || gate.stderr.contains("more than prose"),
        "{gate:?}"
    );
    gate.code == Some(0)
}

#[test]
fn prose_passes_with_nothing_built() {
    let repository = Repository::new();
    repository.commit("Start");
    repository
        .write("README.md", "Prose")
        .write("docs/plot.png", "A picture");
    let gate = repository.gate(&["--strict"], 0).json();
    assert!(gate["verdict"] == "pass" && gate["prose_only"] == true);
    repository.commit("Explain");
    repository
        .benchtrail(&["compare", "HEAD~1", "HEAD"])
        .expect(0)
        .says("Pass: only prose changed");
    let cache = repository.benchtrail(&["cache"]).expect(0).stdout;
    assert!(cache.trim_start().starts_with("0 B"), "{cache}");
    assert_eq!(
        repository
            .gate(&["HEAD~1", "--time-all"], 0)
            .verdicts()
            .len(),
        3
    );
}

#[test]
fn prose_that_a_benchmark_may_read_is_built() {
    let documented = r#"#![doc = include_str!("../README.md")]"#;
    assert!(is_prose("README.md", ["src/lib.rs", documented]));
    assert!(is_prose(
        "README.md",
        ["tests/a.rs", r#"read("README.md")"#]
    ));
    let tested = r#"mod tests {
        read_dir(env!("CARGO_MANIFEST_DIR")) }"#;
    assert!(is_prose("README.md", ["src/lib.rs", tested]));
    for (path, other) in [
        (
            "README.md",
            ["src/lib.rs", r#"include_str!("../README.md")"#],
        ),
        (
            "README.md",
            ["dep/src/lib.rs", r#"name.with_extension("md")"#],
        ),
        (
            "docs/a.md",
            ["benches/suite.rs", r#"read(format!("docs/{name}"))"#],
        ),
        (
            "README.md",
            ["src/lib.rs", r#"include_str!(concat!("../READ", "ME.md"))"#],
        ),
        (
            "README.md",
            ["src/lib.rs", r#"read(env!("CARGO_PKG_README"))"#],
        ),
        (
            "README.md",
            ["src/lib.rs", r#"read_dir(env!("CARGO_MANIFEST_DIR"))"#],
        ),
        ("README.md", ["build.rs", "read_dir(folder)"]),
        ("README.md", ["benchtrail.toml", "inputs = ['README.md']"]),
        ("README.md", ["benchtrail.toml", "env.CORPUS = 'README.md'"]),
        (
            "README.md",
            [".cargo/config.toml", "env.CORPUS = 'README.md'"],
        ),
        (
            "README.md",
            [
                "benchtrail.toml",
                "[[command]]\nname = 'a'\nrun = 'wc README.md'",
            ],
        ),
        ("benches/corpus.md", ["NOTES.md", ""]),
        ("benchtrail.toml", ["NOTES.md", ""]),
    ] {
        assert!(!is_prose(path, other), "{path} {other:?}");
    }
}

#[test]
fn other_code_that_a_benchmark_uses_counts() {
    for suite in [
        r#"#[path = "../tests/common.rs"] mod common;"#,
        r#"Command::new("cargo")"#,
    ] {
        let repository = Repository::new();
        repository
            .write("benches/suite.rs", suite)
            .write("tests/common.rs", r#"include_str!("../NOTES.md")"#)
            .commit("Start");
        repository
            .write("NOTES.md", "Prose")
            .benchtrail(&["compare", "--only-if-prose"])
            .expect(3);
    }
}
