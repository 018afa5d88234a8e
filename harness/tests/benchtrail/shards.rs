//! `--shard`, and joining the shards' databases.

use crate::outcome::Outcome;
use crate::repository::Repository;

#[test]
fn shards_of_different_speeds_join_into_one_line_and_a_lost_one_is_filled() {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#);
    let levels = [100, 101, 130, 131, 130, 98, 99, 106];
    let commits = levels.map(|level| {
        repository
            .library(&format!("{level}e2"), "1.0")
            .commit("Work")
    });
    let databases = [1, 2, 3, 4].map(|shard| {
        let database = repository
            .beside(&format!("{shard}.db"))
            .display()
            .to_string();
        let mut run =
            repository.command(&["--all", &format!("--shard={shard}/4"), "--db", &database]);
        let planned = if shard == 2 || shard == 3 {
            "4 commits"
        } else {
            "3 commits"
        };
        Outcome::of(run.env("SLOW_FROM", if shard == 2 { "0" } else { "1e9" }))
            .expect(0)
            .says(planned);
        database
    });
    let import = |files: &[&String]| {
        repository
            .benchtrail(
                &[
                    vec!["import"],
                    files.iter().map(|file| file.as_str()).collect(),
                ]
                .concat(),
            )
            .expect(0);
        repository
            .benchtrail(&["report", "--format=json"])
            .expect(0)
    };
    assert_eq!(
        import(&[&databases[0], &databases[1], &databases[3]]).trend("a"),
        [100, 101, 131, 130, 98, 99, 106]
    );
    let whole = repository.walk(&["--all"]).says("Measuring 1 of 8");
    assert_eq!(whole.trend("a"), levels);
    let steps: Vec<_> = whole
        .changes("a")
        .into_iter()
        .map(|change| change.0)
        .collect();
    assert_eq!(steps, [2, 5, 7].map(|index| commits[index].clone()));
    assert_eq!(import(&databases.each_ref()).trend("a"), levels);
    repository
        .benchtrail(&["--last=2", "--shard=4/4"])
        .expect(0)
        .says("more shards than commits");
}
