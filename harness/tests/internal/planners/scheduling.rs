//! What the engine runs, and in which order.

use super::{started, started_with_one};
use crate::tests::simulation::{Call, Project};

#[test]
fn a_walk_goes_back_commit_by_commit_and_takes_samples_by_halves() {
    let project = Project::with(&["a"]);
    for number in 0..5 {
        project
            .set("a", 10e3 + f64::from(number))
            .commit(&format!("Number {number}"));
    }
    for (option, order) in [("--all", "43210"), ("--steps=5", "40231")] {
        let log = project
            .walk(&[option, "--db", &project.beside(order)])
            .stderr;
        let numbers = log
            .lines()
            .filter_map(|line| Some(line.split_once(" Number ")?.1));
        assert_eq!(numbers.collect::<String>(), order);
    }
}

#[test]
fn the_gate_goes_on_from_the_pairs_that_charted_a_commit() {
    let project = started();
    project.set("a", 20e3).commit("Slow a down");
    project.walk(&["--time-all"]);
    let runs = project.take_runs();
    let count = |name| runs.iter().filter(|run| run.benchmark == name).count();
    // A probe of each build, three runs alone, and ten pairs. The step gets twelve.
    assert_eq!(["a", "b", "d"].map(count), [5 + 24, 5 + 20, 5 + 20]);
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
fn a_commit_that_is_measured_alone_has_the_spread_of_its_runs() {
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
        call.panic = call.has_company.then_some("it runs only alone");
        10.1e3
    });
    let regressed = (10..40).map(|size| format!("n{size} regressed {}", 100 + size));
    let expected = Vec::from_iter(regressed.chain(["shy unchanged 101".to_owned()]));
    assert_eq!(project.gate(&["HEAD"], 1).verdicts(), expected);
    let runs = project.take_runs();
    let shared = runs.iter().filter(|run| run.has_company).count();
    assert!(shared > runs.len() / 2, "{shared} of {}", runs.len());
}

#[test]
fn a_benchmark_runs_after_the_slow_one_whose_state_it_uses() {
    let project = Project::with(&["a", "b"]);
    let after_a = |time| move |call: &mut Call| if call.before.is_empty() { 1e3 } else { time };
    project.script("a", |call| {
        call.takes = std::time::Duration::from_secs(1);
        10e3
    });
    project.script("b", after_a(10e3)).commit("Start");
    let gate = project.script("b", after_a(20e3)).gate(&[], 1);
    assert_eq!(gate.verdicts(), ["a unchanged 100", "b regressed 200"]);
}
