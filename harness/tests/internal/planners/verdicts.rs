//! The gate's verdicts on quick rounds, and its exit codes.

use std::fs;

use super::{started, started_with_one};
use crate::tests::simulation::{Call, Project};

#[test]
fn out_of_time_is_inconclusive_and_never_a_pass() {
    let project = started_with_one();
    project.script("a", |call| {
        [9.4e3, 10.9e3, 10e3, 10.3e3, 9.9e3][call.number % 5]
    });
    let lenient = project
        .gate(&["--max-time=1ns"], 0)
        .says("would settle it, which --max-time");
    assert_eq!(
        [
            &lenient.json()["verdict"],
            &lenient.list("benchmarks")[0]["verdict"]
        ],
        ["inconclusive"; 2]
    );
    project
        .benchtrail(&["compare", "--max-time=1ns", "--strict"])
        .expect(4)
        .says("Inconclusive: 1 inconclusive");
}

#[test]
fn a_plain_regression_is_caught_however_short_the_time() {
    let gate = started_with_one()
        .set("a", 20e3)
        .gate(&["--max-time=1ns"], 1);
    assert_eq!(gate.verdicts(), ["a regressed 200"]);
}

#[test]
fn stalls_of_the_base_veto_nothing_even_without_time() {
    let project = Project::with(&["a"]);
    project
        .script("a", |call| if call.number % 4 == 0 { 900e3 } else { 10e3 })
        .commit("Start");
    let gate = project.set("a", 30e3).gate(&["--max-time=1ms"], 1);
    assert_eq!(gate.verdicts(), ["a regressed 300"]);
}

#[test]
fn a_mean_that_leaves_the_median_behind_fails_and_is_otherwise_not_shown() {
    let (project, skewed) = (started_with_one(), |skew| {
        move |call: &mut Call| {
            call.skew = Some(skew);
            10e3
        }
    });
    let gate = project.script("a", skewed(5.0)).gate(&[], 1);
    assert_eq!(gate.verdicts(), ["a mean regressed 500", "a unchanged 100"]);
    assert_eq!(
        project.script("a", skewed(1.02)).gate(&[], 0).verdicts(),
        ["a unchanged 100"]
    );
    project.config("[[rule]]\nmetric = 'mean time'\nthreshold = '500%'");
    project.commit("Allow slow calls");
    project.script("a", skewed(5.0)).gate(&["HEAD"], 0);
}

#[test]
fn a_peak_is_exact_only_if_it_repeats() {
    // So short a time gets samples of many iterations, and then a peak needs its own run.
    let peak = |bytes: fn(usize) -> usize| {
        move |call: &mut Call| {
            call.peak_bytes = Some(bytes(call.number));
            100.0
        }
    };
    let (project, varying) = (Project::with(&["a"]), peak(|number| 500 + number % 5 * 50));
    project.script("a", varying).commit("Start");
    project
        .script("a", varying)
        .config("[[rule]]\nmetric = 'peak bytes'\nthreshold = '30%'");
    let row = project.gate(&[], 0).item("benchmarks", "a", "peak bytes");
    assert!(row["interval"][0] != row["interval"][1], "{row}");

    project.script("a", peak(|_| 500)).commit("Hold one amount");
    project
        .script("a", peak(|_| 700))
        .gate(&["HEAD"], 1)
        .says("500 B to 700 B")
        .says("the values are exact");
}

#[test]
fn a_time_that_falls_to_nothing_is_no_improvement() {
    let project = started_with_one();
    let gate = project.set("a", 0.0).gate(&[], 0);
    assert_eq!(gate.verdicts(), ["a inconclusive 0"]);
    gate.says("app/suite/a takes next to no time, so its work was probably optimised away");
    project.commit("Drop the work");
    project.walk(&[]).says("probably optimised away");
}

#[test]
fn the_result_is_saved_as_one_page() {
    let project = started();
    let path = project.beside("result.html");
    project
        .set("a", 13e3)
        .gate(&["HEAD", "--save-html", &path], 1);
    let page = fs::read_to_string(path).unwrap();
    for words in [
        "Fail: 1 regressed",
        "+30.0%",
        "<span>+5.0%</span>",
        "p50 10 µs",
        "p50 13 µs",
        "is over the 5% threshold",
    ] {
        assert!(page.contains(words), "{words}");
    }
    assert!(!page.contains("src=") && !page.contains(".css"));
}
