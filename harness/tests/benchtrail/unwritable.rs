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
    fs::set_permissions(&closed, Permissions::from_mode(0o555)).unwrap();

    let is_root = closed.metadata().unwrap().uid() == 0;
    for arguments in [
        &["report", "--from=one.csv", "--out=../closed/site"][..],
        &["import", "one.csv", "--db=../closed/history.db"],
        &["import", "one.csv", "--db=../closed/new/history.db"],
        &["run", "--cache-dir=../closed/cache"],
        &["compare", "HEAD", "--save-json=../closed/result.json"],
    ] {
        // root writes anywhere, until it gives that right up.
        let mut command = repository.program("setpriv");
        command.args(is_root.then_some("--bounding-set=-dac_override"));
        command
            .arg(env!("CARGO_BIN_EXE_cargo-benchtrail"))
            .args(arguments);
        Outcome::of(&mut command).expect(2).says("closed");
    }
}
