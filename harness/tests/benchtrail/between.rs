//! `report A..B`: what changed between two commits, from stored history.

use crate::repository::Repository;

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
