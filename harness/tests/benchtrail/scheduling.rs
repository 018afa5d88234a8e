//! What the engine runs, and in which order.

use crate::repository::Repository;

#[test]
fn a_walk_takes_both_ends_and_then_the_halves() {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#);
    for number in 0..5 {
        repository
            .library("10e3", &format!("{number}.0 + 1e3"))
            .dependency(&format!("{number}.0"));
        repository
            .suite(&format!(r#"("a", || app::a() + 1e-9 * {number}.0)"#))
            .commit(&format!("Number {number}"));
    }
    let walk = repository.walk(&[]);
    let order: String = walk
        .stderr
        .lines()
        .filter_map(|line| Some(line.split_once(" Number ")?.1))
        .collect();
    assert_eq!(order, "40231");
}

#[test]
fn a_benchmark_is_probed_once_and_again_only_where_it_is_unlike_itself() {
    let repository = Repository::new();
    for cost in ["900e3", "10e3", "11e3", "12e3"] {
        repository.library(cost, "10e3").commit(cost);
    }
    let walk = repository.walk(&["--verbose"]);
    let probes = |name| {
        walk.stderr
            .matches(&format!("probing app/suite/{name}"))
            .count()
    };
    // The oldest build is unlike the newest, and the next is unlike that one.
    assert_eq!(["a", "b", "d"].map(probes), [3, 1, 1]);
    assert_eq!(
        walk.changes("a")
            .iter()
            .map(|change| change.1)
            .collect::<Vec<_>>(),
        [1, 110, 109]
    );
}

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
fn a_move_in_one_benchmark_measures_only_that_one_again() {
    let repository = Repository::new();
    repository.commit("Start");
    repository.library("20e3", "10e3").commit("Slow a down");
    repository.walk(&["--time-all"]);
    let bursts = repository.take_bursts();
    let count = |name| bursts.iter().filter(|burst| *burst == name).count();
    // A probe, three bursts alone, a check that the probe fits the other build, and
    // twelve pairs. The one that moved gets those pairs twice more.
    assert_eq!(["a", "b", "d"].map(count), [5 + 3 * 24, 5 + 24, 5 + 24]);
}

#[test]
fn a_commit_that_is_measured_alone_has_the_spread_of_its_bursts() {
    let repository = Repository::new();
    repository.commit("Start");
    let mut walk = repository.command(&["--format=json"]);
    let walk = crate::outcome::Outcome::of(walk.env("NOISE", "0.1")).expect(0);
    let point = &walk.item("series", "a", "time")["points"][0];
    let [low, value, high] = [
        &point["interval"][0],
        &point["value"],
        &point["interval"][1],
    ]
    .map(|number| number.as_f64().unwrap());
    assert!(
        low < value && value < high && (low..high).contains(&10e3),
        "{point}"
    );
}

#[test]
fn head_keeps_its_rules_where_the_base_fails() {
    let repository = Repository::new();
    repository
        .write("benchtrail.toml", "[[rule]]\nmax = '15 us'")
        .library("panic!()", "10e3")
        .commit("Start");
    let gate = repository
        .library("20e3", "10e3")
        .gate(&["--filter=/a$"], 1);
    gate.says("breaks the budget")
        .says("there is nothing to compare with");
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
        .says("app/suite: skipped, since the build");
    assert!(!walk.stderr.contains("hunter2"));
    assert!(
        !repository
            .walk(&["--label=quiet"])
            .stderr
            .contains("ran cargo")
    );
}

#[test]
fn slow_benchmarks_wait_for_their_flag_in_a_walk_and_never_in_the_gate() {
    let repository = Repository::new();
    repository
        .write("benchtrail.toml", "slow = '/[bd]$'")
        .commit("Start");
    repository.library("10e3", "20e3").commit("Slow b down");
    let walk = repository
        .walk(&[])
        .says("`/[bd]$` are left out")
        .says("--slow measures them");
    assert_eq!(walk.column("series", "benchmark"), ["app/suite/a"]);
    assert_eq!(repository.walk(&["--filter=/d$"]).trend("d"), [100, 100]);
    assert_eq!(repository.walk(&["--slow"]).trend("b"), [100, 200]);
    // What is stored is shown.
    assert_eq!(repository.walk(&[]).trend("b"), [100, 200]);
    repository.gate(&["HEAD~1"], 1);
}

#[test]
fn many_quick_benchmarks_share_their_processes_and_keep_their_own_results() {
    let repository = Repository::new();
    let one = |size| format!(r#"("n{size}", || 1e4 + (app::a() - 1e4) * {size}.0),"#);
    let alone =
        r#"("shy", || { assert!(std::env::args().all(|word| word != "--exact")); app::a() })"#;
    let suite: String = (10..40).map(one).collect();
    repository.suite(&(suite + alone)).commit("Start");
    repository.library("10.1e3", "10e3");
    let gate = repository.gate(&["HEAD", "--verbose"], 1);
    let regressed = (10..40).map(|size| format!("n{size} regressed {}", 100 + size));
    let expected: Vec<_> = regressed.chain(["shy unchanged 101".to_owned()]).collect();
    assert_eq!(gate.verdicts(), expected);
    let is_batch = |line: &str| line.contains("--exact") && line.ends_with("ended normally");
    assert!(gate.stderr.lines().any(is_batch));
}
