//! Which commits a walk takes, and in which order they are shown.

use crate::outcome::Outcome;
use crate::repository::Repository;

#[test]
fn a_range_is_gits() {
    let repository = Repository::new();
    let commits: Vec<_> = (0..4)
        .map(|number| repository.commit(&number.to_string()))
        .collect();
    for (index, (arguments, expected)) in [
        (&["HEAD~3..HEAD~1"][..], &commits[1..3]),
        (&["HEAD~2"], &commits[..2]),
        (&["HEAD~2^!"], &commits[1..2]),
        (&["HEAD~2.."], &commits[2..]),
        (&["--last=3"], &commits[1..]),
        (&["--all"], &commits),
    ]
    .into_iter()
    .enumerate()
    {
        let database = format!("--db=../{index}.db");
        let walk = repository.walk(&[arguments, &[&database]].concat());
        assert_eq!(walk.column("commits", "commit"), expected, "{arguments:?}");
    }
    repository
        .benchtrail(&["HEAD..HEAD~1"])
        .expect(2)
        .says("holds no commits");
    repository
        .benchtrail(&["v9"])
        .expect(2)
        .says("no commit or range `v9`");
}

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
fn results_of_vanished_commits_are_kept_and_counted() {
    let repository = Repository::new();
    repository.commit("Start");
    repository.library("50e3", "10e3").commit("A mistake");
    repository.walk(&[]);
    repository.git(&["reset", "--quiet", "--hard", "HEAD~1"]);
    repository.library("11e3", "10e3").commit("Better");
    repository.git(&["reflog", "expire", "--expire=now", "--all"]);
    repository.git(&["gc", "--quiet", "--prune=now"]);
    let walk = repository.walk(&[]);
    assert_eq!(
        (walk.trend("a"), walk.json()["commits_off_line"].as_u64()),
        (vec![100, 110], Some(1))
    );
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

#[test]
fn catching_up_fills_what_cancelled_runs_left_out() {
    let repository = Repository::new();
    repository.commit("Before history was kept");
    let mut commits = vec![repository.library("10e3", "1.0").commit("Start")];
    repository.walk(&["--last=1", "--filter=/a$"]);
    commits.extend((0..12).map(|number| {
        repository
            .write("input.txt", &number.to_string())
            .commit("Change")
    }));
    let shown = |options: &[&str]| {
        repository
            .walk(&[options, &["--filter=/a$"]].concat())
            .column("commits", "commit")
    };
    assert!(!shown(&[]).contains(&commits[1]));
    assert_eq!(shown(&["--catch-up"]), commits);
}

#[test]
fn catching_up_leaves_the_gaps_of_a_sparse_backfill() {
    let repository = Repository::new();
    let change = |number: u32| {
        repository
            .write("input.txt", &number.to_string())
            .commit("Change")
    };
    let commits: Vec<_> = (0..15).map(change).collect();
    repository.walk(&["--steps=2", "--filter=/a$"]);
    let shown = repository
        .walk(&["--catch-up", "--filter=/a$"])
        .column("commits", "commit");
    assert_eq!(shown, [&commits[..1], &commits[4..]].concat());
}
