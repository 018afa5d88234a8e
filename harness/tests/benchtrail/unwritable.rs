//! A place that can't be written has one exit code, whichever option names it.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use crate::outcome::Outcome;
use crate::repository::Repository;

#[test]
fn a_read_only_place_is_wrong_usage_under_every_option() {
    let repository = Repository::new();
    repository
        .write("one.csv", "commit,benchmark,value\nHEAD,f,1")
        .commit("Start");
    let closed = repository.beside("closed");
    fs::create_dir(&closed).unwrap();
    fs::write(
        closed.join("old.db"),
        fs::read(crate::stored::DATABASE).unwrap(),
    )
    .unwrap();
    fs::set_permissions(&closed, Permissions::from_mode(0o555)).unwrap();

    let is_root = closed.metadata().unwrap().uid() == 0;
    let run = |arguments: &[&str]| {
        // root writes anywhere, until it gives that right up.
        let mut command = repository.program("setpriv");
        command.args(is_root.then_some("--bounding-set=-dac_override"));
        Outcome::of(
            command
                .arg(env!("CARGO_BIN_EXE_cargo-benchtrail"))
                .args(arguments),
        )
    };
    for arguments in [
        &["report", "--from=one.csv", "--out=../closed/site"][..],
        &["import", "one.csv", "--db=../closed/history.db"],
        &["import", "one.csv", "--db=../closed/new/history.db"],
        &["import", "one.csv", "--db=../closed/old.db"],
        &["run", "--db=../closed/old.db"],
        &["run", "--out=../closed/site"],
        &["compare", "HEAD", "--save-html=../closed/result.html"],
        &["run", "--cache-dir=../closed/cache"],
        &["compare", "HEAD", "--save-json=../closed/result.json"],
    ] {
        run(arguments).expect(2).says("closed");
    }
    // One of format 1 is still read, though it can't be migrated.
    run(&["report", "--db=../closed/old.db"]).says("3 stored commits");
}
