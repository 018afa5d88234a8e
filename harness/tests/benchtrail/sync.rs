//! `sync`, against a bare repository.

use std::process::Stdio;

use serde_json::json;

use crate::damage::report;
use crate::outcome::Outcome;
use crate::repository::Repository;

const RECORDS: [&str; 7] = [
    "-C",
    "../origin.git",
    "ls-tree",
    "-r",
    "--name-only",
    "benchtrail-data",
    "v1",
];

fn measured() -> Repository {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#).commit("Start");
    repository.library("13e3", "1.0").commit("Slow a down");
    repository.publish().walk(&[]);
    repository
}

#[test]
fn history_travels_whole_and_twice_is_the_same_as_once() {
    let repository = measured();
    let refs = repository.git(&["for-each-ref", "refs/heads"]);
    repository
        .benchtrail(&["sync"])
        .expect(0)
        .says("Took 0 records from origin/benchtrail-data, and gave 4");
    repository
        .benchtrail(&["sync"])
        .expect(0)
        .says("Took 0 records from origin/benchtrail-data, and gave 0");
    repository
        .benchtrail(&["sync", "--db=../other.db"])
        .expect(0)
        .says("Took 4 records");
    let report = |database| report(&repository, database).stdout;
    assert_eq!(
        report("--db=../other.db"),
        report("--db=.benchtrail/history.db")
    );
    assert_eq!(
        (
            repository.git(&["for-each-ref", "refs/heads"]),
            repository.git(&["status", "--short"])
        ),
        (refs, String::new())
    );
}

#[test]
fn twelve_writers_at_once_lose_nothing() {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#).commit("Start");
    repository.publish().git(&[
        "-C",
        "../origin.git",
        "config",
        "receive.denyNonFastForwards",
        "true",
    ]);
    let runners = (0..12).map(|number| {
        let runner = repository.shallow_runner(&format!("runner{number}"), "main");
        let database = runner.folder.join("own.db");
        repository.walk(&[
            "--label",
            &number.to_string(),
            "--db",
            database.to_str().unwrap(),
        ]);
        runner
    });
    let runners: Vec<_> = runners.collect();
    let start = |runner: &Repository| {
        runner
            .command(&["sync", "--db=own.db"])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    for writer in runners.iter().map(start).collect::<Vec<_>>() {
        Outcome::from(writer.wait_with_output().unwrap())
            .expect(0)
            .says("gave 1");
    }
    assert_eq!(repository.git(&RECORDS).lines().count(), 12);
    repository
        .benchtrail(&["sync"])
        .expect(0)
        .says("Took 12 records");
    assert_eq!(
        repository
            .benchtrail(&["report", "--format=json"])
            .list("series")
            .len(),
        12
    );
}

#[test]
fn a_refused_push_says_why_and_loses_nothing() {
    let repository = measured();
    repository.git(&[
        "-C",
        "../origin.git",
        "config",
        "receive.hideRefs",
        "refs/heads/benchtrail-data",
    ]);
    repository
        .benchtrail(&["sync"])
        .expect(3)
        .says("contents: write")
        .says("hidden ref");
    repository.benchtrail(&["sync", "--no-push"]).expect(0);
    repository
        .benchtrail(&["sync", "--remote=elsewhere"])
        .expect(2)
        .says("no remote `elsewhere`");
    repository.git(&[
        "-C",
        "../origin.git",
        "config",
        "--unset",
        "receive.hideRefs",
    ]);
    repository.benchtrail(&["sync"]).expect(0).says("gave 4");
}

#[test]
fn a_bad_file_is_skipped_and_a_foreign_or_newer_branch_is_refused() {
    let repository = measured();
    repository.git(&["push", "--quiet", "origin", "main:benchtrail-data"]);
    repository
        .benchtrail(&["sync"])
        .expect(2)
        .says("did not make");
    repository.git(&["push", "--quiet", "origin", ":benchtrail-data"]);
    repository.benchtrail(&["sync"]).expect(0);

    repository.tamper("first", |clone| {
        _ = clone
            .write("v1/00/00.json", "{")
            .write("README.md", "Damaged")
    });
    repository
        .benchtrail(&["sync", "--db=../other.db"])
        .expect(0)
        .says("skipped v1/00/00.json")
        .says("Took 4 records");
    repository.tamper("second", |clone| _ = clone.write("v2/00/00.json", "{}"));
    repository
        .benchtrail(&["sync"])
        .expect(2)
        .says("format v2, which is newer");
}

#[test]
fn a_large_record_travels_in_small_files() {
    let (repository, long) = (Repository::new(), "x".repeat(9000));
    repository.commit("Start");
    let result = |index| json!({"name": format!("{index}{long}"), "unit": "ns", "value": index});
    repository.write(
        "list.json",
        &json!(Vec::from_iter((1..=1000).map(result))).to_string(),
    );
    repository
        .publish()
        .benchtrail(&["import", "list.json"])
        .expect(0);
    let database = repository.folder.join(".benchtrail/history.db");
    std::fs::copy(database, repository.beside("twin.db")).unwrap();
    let whole = report(&repository, "--db=../twin.db").stdout;
    repository.benchtrail(&["sync"]).expect(0).says("gave 3");
    repository
        .benchtrail(&["sync", "--no-push", "--db=../twin.db"])
        .expect(0);
    assert!(report(&repository, "--db=../twin.db").stdout == whole);
    for (database, said) in [("--db=../twin.db", "gave 0"), ("--db=../new.db", "Took 3")] {
        repository
            .benchtrail(&["sync", database])
            .expect(0)
            .says(said);
        assert!(report(&repository, database).stdout == whole);
    }
}
