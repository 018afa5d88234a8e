//! Which commits a walk takes, and in which order they are shown.

use crate::outcome::Outcome;
use crate::repository::Repository;

#[test]
fn by_default_prose_does_not_use_up_the_ten_commits() {
    let repository = Repository::new();
    let start = repository.commit("Start");
    let slower = repository.library("12e3", "10e3").commit("Slow a down");
    let prose: Vec<_> = (0..11)
        .map(|page| {
            repository
                .write("README.md", &page.to_string())
                .commit("Explain")
        })
        .collect();
    assert_eq!(
        repository.walk(&[]).column("commits", "commit"),
        [start, slower, prose[10].clone()]
    );
}

#[test]
fn history_follows_first_parents_whatever_the_dates() {
    let repository = Repository::new();
    let start = repository.commit("Start");
    repository.git(&["switch", "--quiet", "--create", "side"]);
    repository.library("90e3", "10e3").commit("Try something");
    repository.library("12e3", "10e3").commit("Settle");
    repository.git(&["switch", "--quiet", "main"]);
    let mut merge = repository.program("git");
    merge.args([
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "merge",
        "--no-ff",
        "--no-edit",
        "side",
    ]);
    Outcome::of(merge.env("GIT_COMMITTER_DATE", "2001-01-01T00:00:00Z")).expect(0);
    let walk = repository.walk(&["--all"]);
    assert_eq!(
        walk.column("commits", "commit"),
        [start, repository.git(&["rev-parse", "HEAD"])]
    );
    assert_eq!(walk.trend("a"), [100, 120]);
}

#[test]
fn a_shallow_clone_says_how_to_get_the_rest() {
    let mut repository = Repository::new();
    repository.commit("Start");
    repository.commit("More");
    repository.git(&[
        "clone",
        "--quiet",
        "--depth=1",
        "--no-local",
        ".",
        "../shallow",
    ]);
    repository.folder = repository.beside("shallow");
    assert_eq!(
        repository
            .walk(&[])
            .says("git fetch --unshallow")
            .trend("a"),
        [100]
    );
}
