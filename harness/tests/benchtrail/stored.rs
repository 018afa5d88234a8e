//! What a released version stored opens whole. A new format adds a folder of fixtures,
//! and none is ever edited.

use std::fs;

use serde_json::Value;

use crate::outcome::Outcome;
use crate::repository::Repository;

/// Both hold the same records, which use every field.
pub(crate) const DATABASE: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v1/history.db");
pub(crate) const RECORDS: &str = include_str!("../fixtures/v1/records.json");

/// With the three commits that the fixtures name.
fn repository() -> Repository {
    let repository = Repository::new();
    for subject in ["Start", "Slow down", "Break"] {
        let mut git = repository.program("git");
        for role in ["AUTHOR", "COMMITTER"] {
            let fields = [
                ("NAME", "test"),
                ("EMAIL", "test@example.invalid"),
                ("DATE", "2026-01-01T00:00:00Z"),
            ];
            git.envs(fields.map(|(field, value)| (format!("GIT_{role}_{field}"), value)));
        }
        Outcome::of(git.args(["commit", "--allow-empty", "--message", subject])).expect(0);
    }
    repository.publish();
    repository
}

fn path(record: &Value) -> String {
    let key = record["key"].as_str().unwrap();
    format!("v1/{key:.2}/{key}.json")
}

#[test]
fn a_database_and_a_data_branch_of_format_1_open_whole() {
    let (repository, records) = (
        repository(),
        serde_json::from_str::<Vec<Value>>(RECORDS).unwrap(),
    );
    fs::write(repository.beside("old.db"), fs::read(DATABASE).unwrap()).unwrap();
    repository
        .benchtrail(&["sync", "--db=../old.db"])
        .expect(0)
        .says("gave 5");
    for record in &records {
        let given = repository.git(&[
            "-C",
            "../origin.git",
            "show",
            &format!("benchtrail-data:{}", path(record)),
        ]);
        assert_eq!(serde_json::from_str::<Value>(&given).unwrap(), *record);
    }
    repository.tamper("old", |clone| {
        records
            .iter()
            .for_each(|record| _ = clone.write(path(record), &format!("{record:#}")))
    });
    repository
        .benchtrail(&["sync", "--db=../taken.db"])
        .expect(0)
        .says("Took 5 records");
    repository
        .benchtrail(&["import", DATABASE, "--db=../imported.db"])
        .expect(0);

    let reports = ["old", "taken", "imported"].map(|name| {
        repository
            .benchtrail(&["report", "--format=json", &format!("--db=../{name}.db")])
            .expect(0)
    });
    assert!(
        reports
            .iter()
            .all(|report| report.stdout == reports[0].stdout)
    );
    insta::assert_snapshot!(reports[0].steady());
}
