//! The two processes of a round take turns, unless that would break a benchmark.

use crate::outcome::Outcome;
use crate::repository::Repository;

/// A body that is busy for many turns by its own clock, and does `each` all the while. The
/// result is the time that it claims, which must not be more than it took.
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
            r#"assert_eq!(std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/side.txt")).unwrap(), b"{side}");"#
        );
        busy(&look, time)
    };
    let repository = changed(&body("base", "10e3"), &body("head", "15e3"));
    assert_method(&repository.gate(&[], 1), "turns");
    repository.commit("Do more");

    repository.write("benchtrail.toml", "plain = '/a$'");
    assert_method(&repository.gate(&["HEAD~1"], 1), "plain");
    repository.write("benchtrail.toml", "plain = 'typo'");
    repository
        .gate(&["HEAD"], 0)
        .says("of the key `plain` matches no benchmark");
}

#[test]
fn a_benchmark_that_fails_under_the_clock_runs_without_it() {
    let body = r#"assert!(std::env::var("BENCHTRAIL_CLOCK").is_err()); 15e3"#;
    assert_method(&changed("10e3", body).gate(&[], 1), "plain");
}

/// The old side holds the lock from before its benchmark until it ends.
#[test]
fn two_builds_that_want_one_lock_run_apart() {
    for take in ["lock", "try_lock"] {
        let repository = changed("10e3", "15e3");
        let main = format!(
            r#"mod fake; fn main() {{
                let file = std::fs::File::create(std::env::var("MACHINE").unwrap() + "/lock").unwrap();
                file.{take}().unwrap();
                fake::main(&[("a", app::a)])
            }}"#
        );
        repository
            .library("10e3", "0.0")
            .write("benches/suite.rs", &main)
            .commit("Lock");
        assert_method(
            &repository.library("15e3", "0.0").gate(&["HEAD"], 1),
            "plain",
        );
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_timeout_lasts_as_long_after_the_other_sides_turns() {
    let wait = "let start = std::time::Instant::now();
        std::thread::park_timeout(std::time::Duration::from_millis(5));
        assert!(start.elapsed().as_millis() >= 5);";
    let [base, head] = ["10e3", "15e3"].map(|time| busy("", &format!("{wait} {time}")));
    assert_method(&changed(&base, &head).gate(&[], 1), "turns");
}

/// A sleep that passed during the other side's turns would look shorter than it is.
#[cfg(target_arch = "x86_64")]
#[test]
fn a_sleep_in_one_thread_is_timed_whole_while_another_is_busy() {
    for pause in ["sleep", "park_timeout"] {
        let wait = format!(
            "let pause = || {{
                let start = std::time::Instant::now();
                std::thread::{pause}(std::time::Duration::from_millis(30));
                start.elapsed().as_millis()
            }};
            let sleeper = std::thread::spawn(move || [pause(), pause()][1]);
            while !sleeper.is_finished() {{ std::hint::spin_loop() }}
            assert!(sleeper.join().unwrap() >= 30);"
        );
        let [base, head] = ["10e3", "15e3"].map(|time| busy("", &format!("{wait} {time}")));
        assert_method(&changed(&base, &head).gate(&[], 1), "turns");
    }
}
