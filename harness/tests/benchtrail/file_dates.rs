//! Whatever the dates of files say, each commit runs its own code.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use crate::outcome::Outcome;
use crate::repository::Repository;

const TEN_MINUTES: Duration = Duration::from_secs(600);

fn set_dates(folder: &Path, date: SystemTime) {
    let entries = WalkDir::new(folder).into_iter().map(Result::unwrap);
    for file in entries.filter(|entry| entry.file_type().is_file()) {
        filetime::set_file_mtime(file.path(), date.into()).unwrap();
    }
}

#[test]
fn a_cache_that_is_dated_in_the_future_hides_no_change() {
    let repository = Repository::new();
    repository.commit("Start");
    repository.walk(&[]);
    set_dates(&repository.beside("cache"), SystemTime::now() + TEN_MINUTES);
    repository.library("20e3", "10e3");
    let verdicts = repository.gate(&[], 1).verdicts();
    assert_eq!(
        verdicts,
        ["a regressed 200", "b unchanged 100", "d unchanged 100"]
    );
}

/// A target that was left out of a build is out of date by its date alone.
#[test]
fn a_cache_whose_dates_were_all_made_equal_hides_no_change() {
    let repository = Repository::new();
    let manifest = format!(
        "{}[[bench]]\nname = 'other'\nharness = false\n",
        crate::repository::MANIFEST
    );
    let other = |time| format!("mod fake;\nfn main() {{ fake::main(&[(\"o\", || {time})]) }}\n");
    repository
        .write("Cargo.toml", &manifest)
        .write("benches/other.rs", &other("10e3"))
        .commit("Start");
    repository.walk(&[]);
    repository
        .write("benches/other.rs", &other("20e3"))
        .commit("Edit");
    repository.walk(&["--bench=suite", "--last=1", "--db=../1.db"]);
    set_dates(&repository.beside("cache"), SystemTime::now() - TEN_MINUTES);
    let walk = repository.walk(&["--last=1", "--db=../2.db"]);
    assert_eq!(walk.item("series", "o", "time")["points"][0]["value"], 20e3);
}

#[test]
fn an_untracked_input_counts_by_its_content() {
    let repository = Repository::new();
    let body = r#"include_str!("../cost").parse().unwrap()"#;
    repository
        .write("benchtrail.toml", "inputs = ['cost']")
        .write(".gitignore", "cost")
        .library(body, "10e3")
        .commit("Start");
    let date = SystemTime::now() - TEN_MINUTES;
    for cost in [1000, 2000] {
        repository.write("cost", &cost.to_string());
        set_dates(&repository.folder.join("cost"), date);
        let walk = repository.walk(&[&format!("--label={cost}")]);
        let last = walk.list("series").into_iter().find(|one| {
            one["benchmark"] == "app/suite/a"
                && one["testbed"].to_string().contains(&cost.to_string())
        });
        assert_eq!(last.unwrap()["points"][0]["value"], f64::from(cost));
    }
}

#[test]
fn what_an_earlier_version_kept_is_built_again() {
    let repository = Repository::new();
    repository.commit("Start");
    repository.walk(&[]);
    let compiles = |label| {
        repository
            .walk(&["--verbose", label])
            .stderr
            .contains("compiling: no kept")
    };
    assert!(!compiles("--label=kept"));
    let files = WalkDir::new(repository.beside("cache"))
        .max_depth(3)
        .into_iter();
    let format = files
        .map(Result::unwrap)
        .find(|one| one.file_name() == "format");
    fs::remove_file(format.unwrap().path()).unwrap();
    assert!(compiles("--label=upgraded"));
}

/// ext2 with small inodes keeps whole seconds.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "it needs mke2fs, and root to mount an image"]
fn a_cache_hides_no_change_when_mounted_with_whole_seconds() {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#).commit("Start");
    for time in ["20e3", "30e3", "40e3", "50e3"] {
        repository.library(time, "10e3").commit("Slow a down");
    }
    let script = r#"mkdir ../cache && mke2fs -qI 128 ../image 300M >&2 &&
        mount -o loop ../image ../cache && exec "$0" --format=json"#;
    let mut command = repository.program("unshare");
    command.args([
        "--mount",
        "sh",
        "-c",
        script,
        env!("CARGO_BIN_EXE_cargo-benchtrail"),
    ]);
    assert_eq!(
        Outcome::of(&mut command).expect(0).trend("a"),
        [100, 200, 300, 400, 500]
    );
}

#[test]
fn a_package_outside_the_repository_counts_by_its_content() {
    let repository = Repository::new();
    let outside = repository.at("outside");
    outside.write(
        "Cargo.toml",
        "[package]\nname = 'outside'\nedition = '2021'",
    );
    let manifest = crate::repository::MANIFEST.replace(
        "[dependencies]",
        "[dependencies]\noutside.path = '../outside'",
    );
    repository
        .write("Cargo.toml", &manifest)
        .library("outside::COST", "10e3")
        .commit("Start");
    for cost in [1000, 2000] {
        outside.write("src/lib.rs", &format!("pub const COST: f64 = {cost}.0;"));
        set_dates(&outside.folder, SystemTime::UNIX_EPOCH + TEN_MINUTES);
        let walk = repository.walk(&[&format!("--db=../{cost}.db")]);
        assert_eq!(
            walk.item("series", "a", "time")["points"][0]["value"],
            f64::from(cost)
        );
    }
}
