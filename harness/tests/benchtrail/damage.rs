//! A damaged record is named, left out, and measured again or restored.

use std::fs;

use serde_json::Value;

use crate::outcome::Outcome;
use crate::repository::Repository;

fn synced() -> (Repository, String) {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#).commit("Start");
    repository.library("13e3", "1.0").commit("Slow a down");
    repository.library("13.1e3", "1.0").commit("Work");
    repository.publish().walk(&[]);
    repository.benchtrail(&["sync"]).expect(0);
    let sound = report(&repository, "--db=.benchtrail/history.db").stdout;
    (repository, sound)
}

pub(crate) fn report(repository: &Repository, database: &str) -> Outcome {
    repository
        .benchtrail(&["report", "--format=json", database])
        .expect(0)
}

#[test]
fn in_the_database() {
    let (repository, sound) = synced();
    let whole = fs::read(repository.folder.join(".benchtrail/history.db")).unwrap();
    let head = repository.git(&["rev-parse", "--short=7", "HEAD"]);
    let of_head = format!("SELECT min(id) FROM visit WHERE commit_hash LIKE '{head}%'");
    for (mend, said) in [("sync", "Took 1 record"), ("run", "Measuring 1 of 3")] {
        let (path, database) = (repository.beside(mend), format!("--db=../{mend}"));
        fs::write(&path, &whole).unwrap();
        let edit = format!("UPDATE measurement SET sample_size = 77 WHERE visit = ({of_head})");
        assert_eq!(
            rusqlite::Connection::open(&path)
                .unwrap()
                .execute(&edit, []),
            Ok(1)
        );
        let damaged = fs::read(&path).unwrap();
        let named = format!("of commit {head}");
        assert_eq!(
            report(&repository, &database).says(&named).trend("a"),
            // The gate's record of that commit is whole.
            [100, 130, 131]
        );
        repository.benchtrail(&["doctor", &database]).says(&named);
        assert_eq!(fs::read(&path).unwrap(), damaged);

        let mended = repository
            .benchtrail(&[mend, &database])
            .expect(0)
            .says(said)
            .says(&named);
        let kept = mended
            .stderr
            .split_once("is kept as ")
            .unwrap()
            .1
            .lines()
            .next()
            .unwrap();
        report(&repository, &format!("--db={kept}")).says(&named);
        let again = report(&repository, &database);
        assert_eq!(
            (again.trend("a"), &*again.stderr),
            (vec![100, 130, 131], ""),
        );
        assert!(mend == "run" || again.stdout == sound);
    }
}

#[test]
fn whichever_record_is_lost_one_run_brings_every_result_back() {
    let repository = Repository::new();
    repository
        .suite(r#"("a", app::a), ("b", app::b)"#)
        .commit("Start");
    for (a, b) in [("13e3", "1.0"), ("13e3", "2.0"), ("13e3", "2.02")] {
        repository.library(a, b).commit("Work");
    }
    let story = |report: Outcome| ["a", "b"].map(|name| (report.trend(name), report.changes(name)));
    let (sound, whole) = (
        story(repository.walk(&[])),
        repository.folder.join(".benchtrail/history.db"),
    );
    for place in 0.. {
        fs::copy(&whole, repository.beside("own.db")).unwrap();
        let edit = "UPDATE visit SET cpu = 'x' WHERE id = (SELECT id FROM visit LIMIT 1 OFFSET ?)";
        let sql = rusqlite::Connection::open(repository.beside("own.db")).unwrap();
        if sql.execute(edit, [place]) == Ok(0) {
            assert!(place > 3);
            break;
        }
        assert_eq!(
            story(repository.walk(&["--db=../own.db"]).says("is damaged")),
            sound,
            "{place}"
        );
        let again = repository.walk(&["--db=../own.db"]);
        assert!(!again.stderr.contains("[1/"), "{place}: {}", again.stderr);
    }
}

#[test]
fn a_lost_page_is_made_good_by_sync() {
    let (repository, sound) = synced();
    let whole = fs::read(repository.folder.join(".benchtrail/history.db")).unwrap();
    for page in 1..whole.len() / 4096 {
        let mut bytes = whole.clone();
        bytes[page * 4096..][..4096].fill(0);
        fs::write(repository.beside("own.db"), bytes).unwrap();
        repository
            .benchtrail(&["sync", "--db=../own.db"])
            .expect(0)
            .says("is damaged");
        assert_eq!(
            report(&repository, "--db=../own.db").stdout,
            sound,
            "{page}"
        );
    }
}

fn each_file(clone: &Repository, edit: impl Fn(String) -> String) {
    for path in clone.git(&["ls-files", "v1"]).lines() {
        clone.write(
            path,
            &edit(fs::read_to_string(clone.folder.join(path)).unwrap()),
        );
    }
}

fn changed(text: String) -> String {
    text.replace(r#""values":[13"#, r#""values":[93"#)
}

#[test]
fn on_the_data_branch_with_or_without_a_checksum() {
    let (repository, sound) = synced();
    let without_checksum = |text: String| {
        let mut record: Value = serde_json::from_str(&text).unwrap();
        record.as_object_mut().unwrap().remove("checksum").unwrap();
        record.to_string()
    };
    for (name, cause) in [("with", "checksum is wrong"), ("without", "it was changed")] {
        repository.tamper(name, |clone| match name {
            "with" => each_file(clone, changed),
            _ => each_file(clone, |text| changed(without_checksum(text))),
        });
        let database = format!("--db=../{name}.db");
        repository
            .benchtrail(&["sync", &database])
            .expect(0)
            .says(cause);
        assert_eq!(report(&repository, &database).stdout, sound);
        assert_eq!(repository.benchtrail(&["sync"]).expect(0).stderr, "");
    }

    // With the branch's history gone, only a database can restore them.
    repository.tamper("rewritten", |clone| each_file(clone, changed));
    let origin =
        |arguments: &[&str]| repository.git(&[&["-C", "../origin.git"], arguments].concat());
    let alone = origin(&["commit-tree", "-m", "Squash", "benchtrail-data^{tree}"]);
    origin(&["update-ref", "refs/heads/benchtrail-data", &alone]);
    repository
        .benchtrail(&["sync", "--db=../new.db"])
        .expect(0)
        .says("skipped v1/");
    repository
        .benchtrail(&["sync"])
        .expect(0)
        .says("A sound copy is used");
    repository.benchtrail(&["sync", "--db=../new.db"]).expect(0);
    assert_eq!(report(&repository, "--db=../new.db").stdout, sound);
}

#[test]
fn a_damaged_testbed_loses_none_of_its_records() {
    let (repository, sound) = synced();
    let whole = fs::read(repository.folder.join(".benchtrail/history.db")).unwrap();
    let name = [std::env::consts::OS, std::env::consts::ARCH].concat();
    let place = memchr::memmem::find(&whole, name.as_bytes()).unwrap();
    for bit in [1, 128] {
        let mut bytes = whole.clone();
        bytes[place] ^= bit;
        fs::write(repository.beside("own.db"), bytes).unwrap();
        repository
            .walk(&["--db=../own.db"])
            .says("no record is lost");
        assert_eq!(report(&repository, "--db=../own.db").stdout, sound);
    }
}
