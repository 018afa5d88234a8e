//! Where the engine runs its children, and what `--verbose` says of them.

use crate::repository::Repository;

#[test]
fn a_benchmark_sees_all_the_cores() {
    let repository = Repository::new();
    let by_cores = "1e3 * std::thread::available_parallelism().unwrap().get() as f64";
    repository
        .suite(r#"("a", app::a)"#)
        .library("1e3", "1.0")
        .commit("Start");
    let gate = repository
        .library(by_cores, "1.0")
        .gate(&["--threshold=100000%"], 0);
    let all = std::thread::available_parallelism().unwrap().get() as f64;
    assert_eq!(
        gate.item("benchmarks", "a", "time")["head"]
            .as_f64()
            .map(f64::round),
        Some(1e3 * all)
    );
}

#[test]
fn verbose_shows_children_and_decisions_and_no_secret() {
    let repository = Repository::new();
    repository.commit("Start");
    repository.git(&[
        "config",
        "remote.origin.url",
        "https://me:hunter2@forge.example/a.git",
    ]);
    repository.write("README.md", "Prose").commit("Explain");
    let walk = repository
        .walk(&["--all", "-v"])
        .says("ran cargo bench --no-run --message-format")
        .says("s: ended normally")
        .says("compiling: no kept build")
        .says("not compiled: a kept build")
        .says("of what changed, it reaches Nothing");
    assert!(!walk.stderr.contains("hunter2"));
    assert!(
        !repository
            .walk(&["--label=quiet"])
            .stderr
            .contains("ran cargo")
    );
}
