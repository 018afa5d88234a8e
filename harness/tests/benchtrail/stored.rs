//! What a released version stored opens whole. A new format adds a folder of fixtures,
//! and none is ever edited.

use std::fs;
use std::process::Stdio;
use std::time::Instant;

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
        // Format 1 has every field but this one.
        let mut given: Value = serde_json::from_str(&given).unwrap();
        given.as_object_mut().unwrap().remove("checksum").unwrap();
        assert_eq!(given, *record);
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

#[test]
fn a_database_and_a_data_branch_of_format_2_open_whole() {
    let repository = repository();
    fs::write(repository.beside("1.db"), fs::read(DATABASE).unwrap()).unwrap();
    fs::write(
        repository.beside("2.db"),
        include_bytes!("../fixtures/v2/history.db"),
    )
    .unwrap();
    repository
        .benchtrail(&["sync", "--db=../2.db"])
        .expect(0)
        .says("gave 5");
    repository.tamper("fixtures", |clone| {
        for line in include_str!("../fixtures/v2/records.jsonl").lines() {
            clone.write(
                path(&serde_json::from_str(line).unwrap()),
                &format!("{line}\n"),
            );
        }
    });
    assert_eq!(
        repository
            .benchtrail(&["sync", "--db=../taken.db"])
            .expect(0)
            .stderr,
        ""
    );
    let reports = ["1", "2", "taken"].map(|name| {
        let report = crate::damage::report(&repository, &format!("--db=../{name}.db"));
        report.stdout + &report.stderr
    });
    assert!(reports.iter().all(|report| *report == reports[0]));
}

/// `KILLS` asks for more than a few.
#[test]
fn a_kill_at_any_moment_of_the_migration_loses_nothing() {
    let (repository, mut random) = (repository(), fastrand::Rng::with_seed(1));
    let [old, new] = ["old.db", "new.db"].map(|name| repository.beside(name));
    fs::write(&old, fs::read(DATABASE).unwrap()).unwrap();
    // So many that the migration writes to the file before it ends.
    let more = "WITH RECURSIVE n (i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 3000)
        INSERT INTO visit
        SELECT NULL, printf('%032x', i), 1, 'a', '', hex(zeroblob(500)), '' FROM n";
    rusqlite::Connection::open(&old)
        .unwrap()
        .execute(more, [])
        .unwrap();
    let arguments = ["report", "--format=json", "--db=../new.db"];
    let migrating = || {
        fs::copy(&old, &new).unwrap();
        let mut child = repository
            .command(&arguments)
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        while !new.with_extension("db-journal").exists() && child.try_wait().unwrap().is_none() {}
        child
    };
    let (mut first, start) = (migrating(), Instant::now());
    while new.with_extension("db-journal").exists() && first.try_wait().unwrap().is_none() {}
    let length = start.elapsed();
    assert!(first.wait().unwrap().success());
    let whole = repository.benchtrail(&arguments).expect(0);
    for _ in 0..std::env::var("KILLS").map_or(4, |kills| kills.parse().unwrap()) {
        let mut killed = migrating();
        std::thread::sleep(length.mul_f64(random.f64()));
        killed.kill().and_then(|()| killed.wait()).unwrap();
        let again = repository.benchtrail(&arguments).expect(0);
        assert_eq!((&again.stdout, &*again.stderr), (&whole.stdout, ""));
        let (sql, count) = (
            rusqlite::Connection::open(&new).unwrap(),
            "SELECT count(checksum) FROM visit",
        );
        assert_eq!(sql.query_row(count, [], |row| row.get(0)), Ok(3005));
    }
}

#[test]
fn damage_from_before_the_migration_gives_way_to_the_data_branch() {
    let repository = repository();
    for name in ["sound.db", "other.db"] {
        fs::write(repository.beside(name), fs::read(DATABASE).unwrap()).unwrap();
    }
    let other = rusqlite::Connection::open(repository.beside("other.db")).unwrap();
    other
        .execute("UPDATE visit SET cpu = 'another'", [])
        .unwrap();
    repository
        .benchtrail(&["sync", "--db=../sound.db"])
        .expect(0);
    repository
        .benchtrail(&["sync", "--db=../other.db"])
        .expect(0)
        .says("has replaced it");
    let report = |database| crate::damage::report(&repository, database).stdout;
    assert_eq!(report("--db=../other.db"), report("--db=../sound.db"));
}

#[test]
fn a_database_is_not_migrated_under_a_run_of_the_first_release() {
    let (repository, old) = (repository(), fs::read(DATABASE).unwrap());
    fs::write(repository.beside("old.db"), &old).unwrap();
    let lock = fs::File::create(repository.beside("old.db.lock")).unwrap();
    lock.lock().unwrap();
    repository
        .benchtrail(&["report", "--db=../old.db"])
        .expect(3)
        .says("an older benchtrail");
    assert!(fs::read(repository.beside("old.db")).unwrap() == old);
}
