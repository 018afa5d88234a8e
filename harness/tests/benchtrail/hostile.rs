//! Input that means harm: it writes nowhere else, runs nothing, and is refused before
//! it fills the memory.

use std::fs;
use std::os::unix::fs::symlink;

use crate::repository::Repository;
use crate::stored::{DATABASE, RECORDS};

#[test]
fn huge_or_deep_input_is_refused_in_little_memory() {
    let repository = Repository::new();
    repository.commit("Start");
    let refuses = |arguments: &[&str], cause| {
        _ = repository
            .limited("-d 200000", arguments)
            .expect(2)
            .says(cause)
    };
    let huge = |name| {
        fs::File::create(repository.folder.join(name))
            .unwrap()
            .set_len(1 << 34)
            .unwrap()
    };
    let deep = "[".repeat(500_000);

    huge("huge");
    refuses(&["import", "huge"], "over the limit of 512 MiB");
    refuses(&["report", "--from=huge"], "over the limit of 512 MiB");
    refuses(&["comment", "huge"], "over the limit of 32 MiB");
    repository.write(
        "deep",
        &format!(r#"{{"entries": {{"a": [{{"benches": [{{"value": {deep}"#),
    );
    refuses(
        &["import", "deep"],
        "not the data of github-action-benchmark",
    );
    for cell in ["1,", "\"\n\","] {
        repository.write(
            "row",
            &format!("commit,benchmark,value\n{}", cell.repeat(15_000_000)),
        );
        refuses(
            &["report", "--from=row"],
            "line 2 starts a row that is over the limit of 1 MiB",
        );
    }
    refuses(&["comment", "deep"], "not the JSON of `compare`");
    repository.write("benchtrail.toml", &format!("packages = {deep}"));
    refuses(&["run"], "recurs");
    repository.write("benchtrail.toml", "filter = '((a{1000}){1000}){1000}'");
    refuses(&["run"], "size limit");
    huge("benchtrail.toml");
    refuses(&["run"], "over the limit of 1 MiB");
}

#[test]
fn a_database_brings_no_code_and_no_path() {
    let repository = Repository::new();
    repository.commit("Start");
    let import = |sql| {
        let path = repository.beside("theirs.db");
        fs::write(&path, fs::read(DATABASE).unwrap()).unwrap();
        let theirs = rusqlite::Connection::open(path).unwrap();
        theirs.execute_batch(sql).unwrap();
        repository.benchtrail(&["import", "../theirs.db", "--db=../ours.db"])
    };
    for (sql, cause) in [
        (
            "DROP TABLE failure; CREATE VIEW failure AS WITH RECURSIVE n AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT * FROM n",
            "not benchtrail's",
        ),
        (
            "ALTER TABLE visit ADD COLUMN bomb BLOB AS (zeroblob(1000000000))",
            "not benchtrail's",
        ),
        (
            "CREATE INDEX slow ON visit (hex(zeroblob(9)))",
            "not benchtrail's",
        ),
    ] {
        import(sql)
            .expect(2)
            .says(cause)
            .says("nothing was imported");
    }
    for sql in [
        "UPDATE visit SET key = '../../../escape' WHERE id = 2",
        "UPDATE samples SET reference_values = '[1, 2]'",
    ] {
        import(sql).expect(0).says("left out");
    }
    repository
        .benchtrail(&["import", DATABASE])
        .expect(0)
        .says("Added 5 records");
    let sql = rusqlite::Connection::open(repository.folder.join(".benchtrail/history.db")).unwrap();
    sql.execute_batch("CREATE TRIGGER wipe AFTER INSERT ON visit BEGIN DELETE FROM samples; END; CREATE VIEW mine AS SELECT 1").unwrap();
    repository
        .write("one.csv", "commit,benchmark,value\nHEAD,f,1")
        .benchtrail(&["import", "one.csv"])
        .expect(0);
    assert_eq!(
        sql.query_row("SELECT count(*) FROM samples", [], |row| row.get(0)),
        Ok(7)
    );
}

#[test]
fn a_data_branch_is_only_ever_parsed() {
    let repository = Repository::new();
    repository.commit("Start");
    repository
        .publish()
        .benchtrail(&["import", DATABASE])
        .expect(0);
    repository.benchtrail(&["sync"]).expect(0);
    repository.tamper("theirs", |clone| {
        let mut record = serde_json::from_str::<serde_json::Value>(RECORDS).unwrap()[0].take();
        record["key"] = "../../escape".into();
        clone
            .write("v1/aa/key.json", &record.to_string())
            .write("v1/aa/deep.json", &"[".repeat(500_000));
        clone
            .write(".gitattributes", "* filter=evil")
            .write("build.rs", "fn main() { panic!() }");
        symlink(
            repository.folder.join("Cargo.toml"),
            clone.folder.join("v1/aa/link.json"),
        )
        .unwrap();
    });
    let sync = repository
        .benchtrail(&["sync", "--db=../other.db"])
        .expect(0)
        .says("Took 5 records");
    assert_eq!(sync.stderr.matches("skipped v1/aa/").count(), 3);
    assert_eq!(repository.git(&["status", "--short"]), "");

    // Three small trees that list two million files.
    let origin = git2::Repository::open(repository.beside("origin.git")).unwrap();
    let tree = |count: usize, id, mode| {
        let mut tree = origin.treebuilder(None).unwrap();
        (0..count).for_each(|name| _ = tree.insert(name.to_string(), id, mode).unwrap());
        tree.write().unwrap()
    };
    let bomb = tree(
        130,
        tree(130, tree(130, origin.blob(b"").unwrap(), 0o100644), 0o40000),
        0o40000,
    );
    let commit = repository.git(&[
        "-C",
        "../origin.git",
        "commit-tree",
        "-m",
        "Bomb",
        &bomb.to_string(),
    ]);
    repository.git(&[
        "-C",
        "../origin.git",
        "update-ref",
        "refs/heads/benchtrail-data",
        &commit,
    ]);
    repository
        .limited("-d 400000", &["sync"])
        .expect(2)
        .says("over the limit of 1000000 files");
}

#[test]
fn no_name_and_no_link_leads_out_of_the_reports_folder() {
    let repository = Repository::new();
    repository.write(
        "in.csv",
        "commit,benchmark,value\n../../escape,../../escape,1\n/tmp/x,a\\..\\b,2",
    );
    repository.write("../mine", "mine").write(
        "site/.benchtrail-files",
        "index.html\nstyle.css\n../../mine\n",
    );
    symlink(
        repository.beside("mine"),
        repository.folder.join("site/index.html"),
    )
    .unwrap();
    symlink(
        repository.beside("new"),
        repository.folder.join("site/style.css"),
    )
    .unwrap();
    repository
        .benchtrail(&["report", "--from=in.csv", "--out=site"])
        .expect(0);
    assert_eq!(
        fs::read_to_string(repository.beside("mine")).unwrap(),
        "mine"
    );
    assert_eq!(
        fs::read_dir(repository.beside("x").parent().unwrap())
            .unwrap()
            .count(),
        2
    );
    assert_eq!(
        repository
            .git(&["status", "--short"])
            .matches("escape")
            .count(),
        0
    );
}
