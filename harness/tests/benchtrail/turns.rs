//! Slow benchmarks run at once, in turns, unless that would change their time.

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
    // A path may be looked up in the moment of a change of turns, but not for long.
    let body = |side, time| {
        let look = format!(
            r#"looks += 1; own += u32::from(std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/side.txt")).is_ok_and(|text| text == b"{side}"));"#
        );
        let result = format!("assert!(own * 10 >= looks * 9); {time}");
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
        assert_method(&repository.gate(&[], 1), "plain");
    }
}
