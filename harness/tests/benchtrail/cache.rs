//! The cache's limit, and `cache`.

use crate::repository::Repository;

#[test]
fn the_longest_unused_workspace_goes_first_and_clearing_spares_what_is_not_ours() {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#).commit("Start");
    let other = repository.publish().shallow_runner("other", "main");
    let mine = repository.beside("cache/benchtrail/mine");
    std::fs::create_dir_all(&mine).unwrap();
    repository.walk(&[]);
    let shown = || repository.benchtrail(&["cache"]).expect(0).stdout;
    let first = shown();
    let (size, unit) = first.trim_start().split_once(' ').unwrap();
    assert!(
        shown().contains("B  last used") && shown().contains("/app\n"),
        "{}",
        shown()
    );

    other.walk(&[&format!(
        "--cache-limit={} {:.2}",
        size.parse::<f64>().unwrap() * 1.5,
        unit.to_lowercase()
    )]);
    assert!(
        shown().contains("/other\n") && !shown().contains("/app\n"),
        "{}",
        shown()
    );
    repository
        .walk(&["--label=again", "--cache-limit=1kB"])
        .says("builds alone are over the cache's limit");
    assert!(shown().trim_start().starts_with("0 B"));

    repository.walk(&["--label=anew"]);
    repository
        .benchtrail(&["cache", "--clear"])
        .expect(0)
        .says("B from");
    assert!(shown().trim_start().starts_with("0 B") && mine.exists());
}
