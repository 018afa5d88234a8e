//! Which commits a walk takes, and which a report between two commits shows.

use super::started;
use crate::tests::simulation::Project;

/// Returns so many commits, each of which changes the code and hardly the time.
fn edits(project: &Project, count: u32) -> Vec<String> {
    let commit = |number| {
        project
            .set("a", f64::from(10_001 + number))
            .commit("Change")
    };
    (0..count).map(commit).collect()
}

#[test]
fn a_range_is_gits_with_the_commit_that_it_starts_from() {
    let project = Project::with(&["a"]);
    let commits: Vec<_> = (0..4)
        .map(|number| project.commit(&number.to_string()))
        .collect();
    let ranges = [
        ("HEAD~3..HEAD~1", &commits[..3]),
        ("HEAD~2", &commits[..2]),
        ("HEAD~2^!", &commits[1..2]),
        ("HEAD~2..", &commits[1..]),
        ("--last=3", &commits[1..]),
        ("--all", &commits),
    ];
    for (index, (range, expected)) in ranges.into_iter().enumerate() {
        let walk = project.walk(&[range, "--db", &project.beside(&format!("{index}.db"))]);
        assert_eq!(walk.column("commits", "commit"), expected, "{range}");
    }
    for (range, words) in [
        ("HEAD..HEAD~1", "holds no commits"),
        ("v9", "no commit or range `v9`"),
    ] {
        project.benchtrail(&["run", range]).expect(2).says(words);
    }
}

#[test]
fn results_of_vanished_commits_are_kept_and_counted() {
    let project = started();
    project.set("a", 50e3).commit("A mistake");
    project.walk(&[]);
    project.git(&["reset", "--quiet", "--hard", "HEAD~1"]);
    project.set("a", 11e3).commit("Better");
    project.git(&["reflog", "expire", "--expire=now", "--all"]);
    project.git(&["gc", "--quiet", "--prune=now"]);
    let walk = project.walk(&[]);
    assert_eq!(walk.trend("a"), [100, 110]);
    assert_eq!(walk.json()["commits_off_line"], 1);
}

#[test]
fn catching_up_fills_what_cancelled_runs_left_out() {
    let project = Project::with(&["a"]);
    project.commit("Before history was kept");
    let mut commits = vec![project.set("a", 9999.0).commit("Start")];
    project.walk(&["--last=1"]);
    commits.extend(edits(&project, 12));
    let shown = |options| project.walk(options).column("commits", "commit");
    assert!(!shown(&[]).contains(&commits[1]));
    assert_eq!(shown(&["--catch-up"]), commits);
}

#[test]
fn catching_up_leaves_the_gaps_of_a_sparse_backfill() {
    let project = Project::with(&["a"]);
    let commits = edits(&project, 15);
    project.walk(&["--steps=2"]);
    let shown = project.walk(&["--catch-up"]).column("commits", "commit");
    assert_eq!(shown, [&commits[..1], &commits[4..]].concat());
}

#[test]
fn two_tags_are_compared_in_each_format_and_a_wrong_range_is_named() {
    let project = started();
    project.git(&["tag", "v0"]);
    project.set("a", 11e3).commit("Release");
    project.git(&["tag", "v1"]);
    let slow = project.set("a", 22e3).commit("Slow a down");
    project.set("b", 5e3).commit("Speed b up");
    project.git(&["tag", "v2"]);
    project.set("a", 99e3).commit("Come later");
    project.walk(&["v1..HEAD"]);
    let report = |arguments: &[&str]| project.benchtrail(&[&["report"], arguments].concat());

    let json = report(&["v1..v2", "--format=json"]).expect(0);
    let row = |name| json.item("benchmarks", name, "time");
    let percent = |name| (row(name)["ratio"].as_f64().unwrap() * 100.0).round();
    assert_eq!([percent("a"), percent("b")], [200.0, 50.0]);
    assert_eq!(
        [&row("a")["verdict"], &row("b")["verdict"]],
        ["regressed", "improved"]
    );
    assert_eq!(json.list("benchmarks")[0]["changes"][0]["commit"], slow);
    assert_eq!(
        json.column("causes", "subject"),
        ["Slow a down", "Speed b up"]
    );
    for (format, said) in [
        ("table", "v1..v2: 1 slower and 1 faster"),
        ("markdown", "from `v1` to `v2`"),
    ] {
        let text = report(&["v1..v2", "--format", format, "--testbed=bench"])
            .expect(0)
            .stdout;
        assert!(
            text.contains(said) && text.contains("Slow a down"),
            "{text}"
        );
    }

    for (arguments, code, words) in [
        (&["v0.."][..], 3, "v0 has no stored result"),
        (&["v2..v1"], 2, "write v1..v2"),
        (&["v1...v2"], 2, "use two dots"),
        (&["v1..v2", "--format=csv"], 2, "not for a range"),
        (&["--format=markdown"], 2, "only for a range"),
        (&["--testbed=arm"], 2, "no testbed's name has `arm`"),
    ] {
        report(arguments).expect(code).says(words);
    }
    report(&[]).expect(0);
}
