//! Slowdowns that only long bursts show, and long bursts that fail or never end.

use std::time::Duration;

use super::started_with_one;
use crate::tests::simulation::{Call, Project};

fn short_and_long(short: f64, long: f64) -> impl Fn(&mut Call) -> f64 {
    move |call| if call.is_long { long } else { short }
}

/// Returns a script that takes 10 µs, and does more in a long burst.
fn if_long(more: fn(&mut Call)) -> impl Fn(&mut Call) -> f64 {
    move |call| {
        if call.is_long {
            more(call);
        }
        10e3
    }
}

#[test]
fn a_slowdown_that_starts_late_fails() {
    let gate = started_with_one()
        .script("a", short_and_long(10e3, 17.5e3))
        .gate(&[], 1);
    assert_eq!(gate.verdicts(), ["a regressed 175"]);
    let ratio = gate.item("benchmarks", "a", "time")["long_ratio"]
        .as_f64()
        .unwrap();
    assert_eq!((ratio * 100.0).round(), 175.0);
    gate.says("in short ones it is 0.0%");
}

#[test]
fn a_slowdown_that_grows_is_described() {
    started_with_one()
        .script("a", short_and_long(10.65e3, 42e3))
        .gate(&[], 1)
        .says("in long runs it is ×4.2")
        .says("head grows slower as it runs, from 10.65 µs in a short run to 42 µs");
}

#[test]
fn a_slowdown_that_comes_seldom_is_named_and_can_be_gated() {
    let project = started_with_one();
    project
        .script("a", if_long(|call| call.skew = Some(1.24)))
        .gate(&[], 0)
        .says("the mean moved +23.9% to +24.1% beyond the median")
        .says("some calls got much slower in app/suite/a");
    let gate = project
        .config("[[rule]]\nmetric = 'mean time'\nthreshold = '10%'")
        .gate(&[], 1);
    assert_eq!(
        gate.item("benchmarks", "a", "mean time")["verdict"],
        "regressed"
    );
}

#[test]
fn a_panic_in_a_long_run_fails() {
    started_with_one()
        .script("a", if_long(|call| call.panic = Some("too many")))
        .gate(&[], 1)
        .says("fails in a long one at head: panicked");
}

#[test]
fn a_long_run_that_never_ends_is_excused_only_if_the_bases_is_the_same() {
    let (project, options) = (started_with_one(), ["--timeout=1s", "--strict", "HEAD"]);
    project
        .script("a", if_long(Call::hang))
        .gate(&options, 1)
        .says("fails in a long one at head: timed out after 1s; --timeout raises the limit");
    project.commit("Hang");
    let gate = project.script("a", if_long(Call::hang)).gate(&options, 0);
    gate.says("1 benchmark got no long run");
}

#[test]
fn only_the_timeout_ends_a_long_run_of_head() {
    let (project, options) = (started_with_one(), ["--strict", "--timeout=1h", "HEAD"]);
    project.script("a", if_long(|call| call.takes = Duration::from_secs(3500)));
    let gate = project.gate(&options, 0);
    assert_eq!(gate.item("benchmarks", "a", "time")["long_ratio"], 1.0);

    // The same burst is ended early once it is the base's.
    project.commit("Take long");
    project
        .set("a", 10e3)
        .gate(&options, 0)
        .says("1 benchmark got no long run");
}

#[test]
fn one_stall_of_the_base_hides_no_late_slowdown() {
    for stall in [1, 2, 4] {
        let (project, mut long_bursts) = (Project::with(&["a"]), 0);
        project.script("a", move |call| {
            long_bursts += usize::from(call.is_long);
            if call.is_long && long_bursts == stall {
                90e3
            } else {
                10e3
            }
        });
        project.commit("Start");
        let gate = project
            .script("a", short_and_long(10e3, 17.5e3))
            .gate(&[], 1);
        assert_eq!(gate.verdicts(), ["a regressed 175"], "{stall}");
    }
}
