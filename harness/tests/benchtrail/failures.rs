//! Commits that fail, and runs that are cut short.

use std::process::Stdio;
use std::time::Duration;
use std::{fs, thread};

use crate::outcome::Outcome;
use crate::repository::Repository;

#[test]
fn a_broken_commit_is_a_row_and_the_walk_goes_on() {
    let repository = Repository::new();
    repository.commit("Start");
    let broken = repository
        .library("missing()", "10e3")
        .commit("Break the build");
    let panics = repository
        .library("panic!(\"out of cheese\")", "10e3")
        .commit("Panic");
    repository.library("20e3", "10e3").commit("Mend");
    let walk = repository.walk(&[]);
    assert_eq!(walk.column("failures", "commit"), [broken, panics]);
    assert_eq!(walk.column("failures", "stage"), ["build", "run"]);
    let messages = walk.column("failures", "message");
    assert!(
        messages[0].starts_with("error[E0425]: cannot find function `missing`"),
        "{messages:?}"
    );
    assert!(
        messages[1]
            .lines()
            .next()
            .unwrap()
            .contains("out of cheese"),
        "{messages:?}"
    );
    assert_eq!(
        (walk.trend("a"), walk.trend("b")),
        (vec![100, 200], vec![100, 100, 100])
    );
    assert_eq!(
        walk.item("series", "a", "time")["changes"][0]["unmeasured"],
        2
    );
}

#[test]
fn a_walk_that_measures_nothing_says_why() {
    let repository = Repository::new();
    repository.commit("Start");
    repository
        .benchtrail(&["--filter=typo"])
        .expect(3)
        .says("no benchmark matches the filter `typo`");
    repository.library("(", "").commit("Break the build");
    repository
        .benchtrail(&["--last=1"])
        .expect(3)
        .says("nothing was measured")
        .says("delimiter");
    repository
        .benchtrail(&["--filter=typo"])
        .expect(3)
        .says("no benchmark matches");
    repository
        .library("1.0", "1.0")
        .write("benches/suite.rs", "fn main() { panic!() }")
        .commit("Drop divan");
    repository
        .benchtrail(&["--last=1"])
        .expect(3)
        .says("it has a `main` of its own");
}

#[test]
fn ctrl_c_ends_the_children_and_keeps_finished_commits() {
    let repository = Repository::new();
    let suite = r#"("a", || if app::a() == 10e3 && std::env::var("HANG").is_ok() { fake::hang() } else { app::a() })"#;
    repository.suite(suite).commit("Start");
    let newest = repository.library("15e3", "10e3").commit("Slow a down");
    let mut command = repository.command(&["--timeout=1h"]);
    let mut walk = command
        .env("HANG", "1")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let hung = loop {
        match fs::read_to_string(repository.beside("hung")) {
            Ok(id) if id.ends_with('\n') => break id,
            _ => assert!(walk.try_wait().unwrap().is_none()),
        }
        thread::sleep(Duration::from_millis(20));
    };
    let kill = |signal: &str| {
        Outcome::of(
            repository
                .program("sh")
                .args(["-c", &format!("kill {signal}")]),
        )
    };
    kill(&format!("-INT {}", walk.id())).expect(0);
    Outcome::from(walk.wait_with_output().unwrap())
        .expect(130)
        .says("interrupted");
    kill(&format!("-0 {hung}")).expect(1);

    let stored = repository
        .benchtrail(&["report", "--format=json"])
        .expect(0);
    assert_eq!(
        (
            stored.column("commits", "commit"),
            stored.list("failures").len()
        ),
        (vec![newest], 0)
    );
    assert_eq!(
        repository
            .walk(&[])
            .says("Measuring 1 of 2 commits")
            .trend("a"),
        [100, 150]
    );
}
