//! Names that criterion's listing cuts short, and that only a run tells whole.

use crate::repository::Repository;

#[test]
fn cut_names_that_a_panic_hides_are_a_failure() {
    let repository = Repository::new();
    let long = "long".repeat(30);
    let suite = r#"("@1", || 2e7), ("@2", || panic!()), ("@3", || 3e7)"#;
    repository
        .write(
            "benches/fake/mod.rs",
            include_str!("../fixtures/fake_criterion.rs"),
        )
        .suite(&suite.replace('@', &long))
        .commit("Start");
    let walk = repository.walk(&[]);
    assert_eq!(
        walk.column("series", "benchmark"),
        [format!("app/suite/{long}1")]
    );
    let cut = format!("app/suite/{long:.100}...");
    assert_eq!(walk.column("failures", "benchmark"), [cut]);
}
