//! What the engine runs, and in which order.

use super::{started, started_with_one};
use crate::tests::simulation::Project;

#[test]
fn a_walk_takes_both_ends_and_then_the_halves() {
    let project = Project::with(&["a"]);
    for number in 0..5 {
        project
            .set("a", 10e3 + f64::from(number))
            .commit(&format!("Number {number}"));
    }
    let log = project.walk(&[]).stderr;
    let numbers = log
        .lines()
        .filter_map(|line| Some(line.split_once(" Number ")?.1));
    assert_eq!(numbers.collect::<String>(), "40231");
}

#[test]
fn a_benchmark_is_probed_once_and_again_only_where_it_is_unlike_itself() {
    let project = Project::new();
    for time in [900e3, 10e3, 11e3, 12e3] {
        project.set("a", time).commit("Work");
    }
    let (walk, bursts) = (project.walk(&[]), project.take_bursts());
    let probes = |name| {
        bursts
            .iter()
            .filter(|one| one.is_probe && one.benchmark == name)
            .count()
    };
    // The oldest build is unlike the newest, and the next is unlike that one.
    assert_eq!(["a", "b", "d"].map(probes), [3, 1, 1]);
    let percentages = walk.changes("a").into_iter().map(|change| change.1);
    assert_eq!(Vec::from_iter(percentages), [1, 110, 109]);
}

#[test]
fn a_move_in_one_benchmark_measures_only_that_one_again() {
    let project = started();
    project.set("a", 20e3).commit("Slow a down");
    project.walk(&["--time-all"]);
    let bursts = project.take_bursts();
    let count = |name| {
        bursts
            .iter()
            .filter(|burst| burst.benchmark == name)
            .count()
    };
    // A probe, three bursts alone, a check that the probe fits the other build, and
    // twelve pairs. The one that moved gets those pairs twice more.
    assert_eq!(["a", "b", "d"].map(count), [5 + 3 * 24, 5 + 24, 5 + 24]);
}

#[test]
fn pairs_go_to_the_doubtful_benchmark() {
    let project = started();
    project.set("a", 20e3).set("b", 10.1e3).noise(0.05);
    let gate = project.gate(&["--max-time=1h", "--filter=/[ab]$"], 1);
    let [a, b] = ["a", "b"].map(|name| gate.item("benchmarks", name, "time"));
    assert_eq!([&a["verdict"], &b["verdict"]], ["regressed", "unchanged"]);
    assert!(
        a["pairs"] == 12 && b["pairs"].as_u64() > Some(20),
        "{a}\n{b}"
    );
}

#[test]
fn a_commit_that_is_measured_alone_has_the_spread_of_its_bursts() {
    let walk = started_with_one().noise(0.1).walk(&[]);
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
fn slow_benchmarks_wait_for_their_flag_in_a_walk_and_never_in_the_gate() {
    let project = Project::new();
    project.config("slow = '/[bd]$'").commit("Start");
    project.set("b", 20e3).commit("Slow b down");
    let walk = project
        .walk(&[])
        .says("`/[bd]$` are left out")
        .says("--slow measures them");
    assert_eq!(walk.column("series", "benchmark"), ["app/suite/a"]);
    assert_eq!(project.walk(&["--filter=/d$"]).trend("d"), [100, 100]);
    assert_eq!(project.walk(&["--slow"]).trend("b"), [100, 200]);
    // What is stored is shown.
    assert_eq!(project.walk(&[]).trend("b"), [100, 200]);
    project.gate(&["HEAD~1"], 1);
}

#[test]
fn many_quick_benchmarks_share_their_processes_and_keep_their_own_results() {
    let names = Vec::from_iter(
        (10..40)
            .map(|size| format!("n{size}"))
            .chain(["shy".to_owned()]),
    );
    let project = Project::with(&Vec::from_iter(names.iter().map(String::as_str)));
    project.commit("Start");
    for size in 10..40 {
        project.set(&format!("n{size}"), f64::from(100 + size) * 100.0);
    }
    project.script("shy", |call| {
        call.panic = call.is_in_batch.then_some("it runs only alone");
        10.1e3
    });
    let regressed = (10..40).map(|size| format!("n{size} regressed {}", 100 + size));
    let expected = Vec::from_iter(regressed.chain(["shy unchanged 101".to_owned()]));
    assert_eq!(project.gate(&["HEAD"], 1).verdicts(), expected);
    let bursts = project.take_bursts();
    let in_batches = bursts.iter().filter(|burst| burst.is_in_batch).count();
    assert!(
        in_batches > bursts.len() / 2,
        "{in_batches} of {}",
        bursts.len()
    );
}
