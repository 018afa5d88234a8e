//! `report A..B`: what changed between two commits, from stored history.

use crate::repository::Repository;

#[test]
fn two_tags_are_compared_in_each_format_and_a_wrong_range_is_named() {
    let repository = Repository::new();
    repository.commit("Start");
    repository.git(&["tag", "v0"]);
    repository.library("11e3", "10e3").commit("Release");
    repository.git(&["tag", "v1"]);
    let slow = repository.library("22e3", "10e3").commit("Slow a down");
    repository.library("22e3", "5e3").commit("Speed b up");
    repository.git(&["tag", "v2"]);
    repository.library("99e3", "5e3").commit("Come later");
    repository.walk(&["v0..HEAD"]);
    let report = |arguments: &[&str]| repository.benchtrail(&[&["report"], arguments].concat());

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

    report(&["v0.."]).expect(3).says("v0 has no stored result");
    report(&["v2..v1"]).expect(2).says("write v1..v2");
    report(&["v1...v2"]).expect(2).says("use two dots");
    report(&["v1..v2", "--format=csv"])
        .expect(2)
        .says("not for a range");
    report(&["--format=markdown"])
        .expect(2)
        .says("only for a range");
    report(&["--testbed=arm"])
        .expect(2)
        .says("no testbed's name has `arm`");
    report(&[]).expect(0);
}

#[test]
fn imported_values_are_compared_by_their_levels() {
    let repository = Repository::new();
    repository.commit("Start");
    repository.idle(29);
    let commits = repository.git(&["rev-list", "--reverse", "HEAD"]);
    let commits: Vec<_> = commits.lines().collect();
    let mut csv = "commit,benchmark,time_ns\n".to_owned();
    for (index, commit) in commits.iter().enumerate() {
        let level = |at, after| if index < at { 1000 } else { after } + index % 3;
        for (name, value) in [
            ("step", level(15, 5000)),
            ("small", level(15, 1025)),
            ("jump", level(29, 5000)),
        ] {
            csv += &format!("{commit},t/{name},{value}\n");
        }
    }
    repository
        .write("old.csv", &csv)
        .benchtrail(&["import", "old.csv"])
        .expect(0);
    let rows = |end: usize| {
        let range = format!("{}..{}", commits[3], commits[end]);
        let json = repository
            .benchtrail(&["report", &range, "--format=json"])
            .expect(0);
        ["step", "small", "jump"].map(|name| {
            let row = json.item("benchmarks", name, "time");
            format!(
                "{} {:.2}",
                row["verdict"].as_str().unwrap(),
                row["ratio"].as_f64().unwrap()
            )
        })
    };
    assert_eq!(
        rows(15),
        ["regressed 5.00", "unchanged 1.02", "unchanged 1.00"]
    );
    assert_eq!(
        rows(29),
        ["regressed 5.00", "unchanged 1.02", "inconclusive 5.00"]
    );
}
