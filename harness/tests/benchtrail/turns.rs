//! Slow benchmarks run at once, in turns, and those of some frameworks by a fast clock,
//! unless that would change their time.

use crate::outcome::Outcome;
use crate::repository::Repository;

/// A body that is busy for many turns by its own clock, and does `each` all the while.
fn busy(each: &str, result: &str) -> String {
    format!(
        "let start = std::time::Instant::now();
        while start.elapsed().as_millis() < 20 {{ {each} }}
        {result}"
    )
}

fn changed(base: &str, head: &str) -> Repository {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#).library(base, "0.0");
    repository.write("side.txt", "base").commit("Start");
    repository.library(head, "0.0").write("side.txt", "head");
    repository
}

#[track_caller]
fn assert_method(gate: &Outcome, method: &str) {
    let row = gate.item("benchmarks", "a", "time");
    let ratio = (row["ratio"].as_f64().unwrap() * 100.0).round();
    assert!(row["method"] == method && ratio == 150.0, "{row}");
}

#[test]
fn each_side_has_its_own_files_in_its_turns_and_the_method_is_recorded() {
    let body = |side, time| {
        let look = format!(
            r#"looks += 1; own += u32::from(std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/side.txt")).is_ok_and(|text| text == b"{side}"));"#
        );
        let result = format!("assert_eq!(own, looks); {time}");
        format!(
            "let (mut looks, mut own) = (0, 0); {}",
            busy(&look, &result)
        )
    };
    let repository = changed(&body("base", "100e6"), &body("head", "150e6"));
    assert_method(&repository.gate(&[], 1), "turns");
    repository.commit("Do more");
    let series = repository.walk(&[]).item("series", "a", "time");
    let mut points = series["points"].as_array().unwrap().iter();
    assert!(points.any(|point| point["facts"]["timed"] == "turns"));

    repository.write("benchtrail.toml", "plain = '/a$'");
    assert_method(&repository.gate(&["HEAD~1"], 1), "plain");
    repository.write("benchtrail.toml", "plain = 'typo'");
    repository
        .gate(&["HEAD"], 0)
        .says("of the key `plain` matches no benchmark");
}

#[test]
fn what_turns_would_distort_or_break_runs_plainly() {
    let in_turns = r#"std::env::var("BENCHTRAIL_CLOCK").is_ok()"#;
    let repository = changed(&busy("", "100e6"), "150e6");
    // It never reads the clock that it is given, so it may have another.
    assert_method(&repository.gate(&[], 1), "plain");
    for trouble in ["return 300e6", "panic!()", "loop { std::thread::park() }"] {
        let result = format!("if {in_turns} {{ {trouble} }} 150e6");
        repository.library(&busy("", &result), "0.0");
        assert_method(
            &repository
                .gate(&["--timeout=10s"], 1)
                .says("did not work for it"),
            "plain",
        );
    }
    // What it waits for might go on while it is suspended.
    let wait = "std::thread::park_timeout(std::time::Duration::from_millis(3));";
    repository.library(&busy(wait, "150e6"), "0.0");
    assert_method(&repository.gate(&[], 1), "plain");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_timeout_lasts_as_long_in_turns() {
    // It waits only in turns, or it would get none.
    let body = |time| {
        let wait = r#"if std::env::var("BENCHTRAIL_CLOCK").is_ok() {
            let start = std::time::Instant::now();
            (0..5).for_each(|_| std::thread::park_timeout(std::time::Duration::from_millis(2)));
            assert!(start.elapsed().as_millis() >= 4);
        }"#;
        busy("", &format!("{wait} {time}"))
    };
    assert_method(
        &changed(&body("100e6"), &body("150e6")).gate(&[], 1),
        "turns",
    );
}

/// Stands in for libtest. It takes its time from the library, and multiplies it by its
/// clock's speed, as a real clock would.
const LIBTEST: &str = r#"
fn main() {
    if std::env::args().any(|word| word == "--help") { return println!("Run benchmarks instead of tests") }
    if std::env::args().any(|word| word == "--ignored") { return }
    if std::env::args().any(|word| word == "--list") { return println!("a: benchmark") }
    let start = std::time::Instant::now();
    std::thread::sleep(std::time::Duration::from_millis(1));
    let page = std::env::var("BENCHTRAIL_CLOCK").map(|path| std::fs::read(path).unwrap());
    let speed = page.map_or(1, |page| u64::from_ne_bytes(page[8..16].try_into().unwrap()));
    assert!(start.elapsed().as_millis() >= speed.into());
    std::thread::sleep(std::time::Duration::from_millis(40 / speed));
    let time = app::a() * speed as f64;
    println!("test a ... bench: {time} ns/iter (+/- 0) = {} MB/s", (3e6 / time) as u64);
}"#;

#[test]
fn a_fast_clock_is_undone_and_is_kept_from_a_benchmark_that_would_notice() {
    let repository = Repository::new();
    repository
        .write("benches/suite.rs", LIBTEST)
        .library("10e3", "0.0")
        .commit("Start");
    repository.library("15e3", "0.0");
    let gate = repository.gate(&[], 1);
    assert_method(&gate, "fast-clock");
    assert_eq!(gate.item("benchmarks", "a", "time")["base"], 10e3);
    repository.commit("Do more");
    let rates = repository.walk(&[]).item("series", "a", "byte throughput");
    assert_eq!(
        [0, 1].map(|at| rates["points"][at]["raw"].as_f64()),
        [Some(300e6), Some(200e6)]
    );

    let polls = "for _ in 0..5000 { std::time::Instant::now(); } 22.5e3";
    let is_off = r#"if std::env::var("BENCHTRAIL_CLOCK").is_ok() { 1e3 } else { 22.5e3 }"#;
    for body in [polls, is_off] {
        repository.library(body, "0.0");
        let row = repository
            .gate(&["HEAD"], 1)
            .item("benchmarks", "a", "time");
        assert!(
            !row["method"].to_string().contains("fast") && row["head"].as_f64() > Some(22e3),
            "{row}"
        );
    }
}
