//! Where the engine runs its children, and what `--verbose` says of them.

use crate::repository::Repository;

#[cfg(target_os = "linux")]
#[test]
fn a_build_with_a_thread_for_each_core_is_not_pinned_for_a_lent_probe() {
    let repository = Repository::new();
    let threaded = "let cores = std::thread::available_parallelism().unwrap().get();
        let wait = || std::thread::sleep(std::time::Duration::from_millis(200));
        if cores > 1 { std::thread::spawn(wait).join().unwrap() }
        1e3 * cores as f64";
    repository
        .suite(r#"("a", app::a)"#)
        .library(threaded, "1.0")
        .commit("Start");
    repository.library("1e3", "1.0").commit("Drop the thread");
    let walk = repository.walk(&["--max-time=1ns"]);
    let all = std::thread::available_parallelism().unwrap().get() as f64;
    assert_eq!(
        walk.item("series", "a", "time")["points"][0]["raw"],
        1e3 * all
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
