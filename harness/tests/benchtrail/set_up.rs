//! `init` and `doctor`.

use std::fs;

use crate::outcome::Outcome;
use crate::repository::Repository;

#[test]
fn init_fits_the_repository_and_overwrites_nothing() {
    let repository = Repository::new();
    repository.commit("Start");
    repository.git(&["branch", "--move", "trunk"]);
    repository.write(".github/workflows/benchtrail-gate.yml", "mine");
    repository
        .benchtrail(&["init", "--source=https://example.invalid/b#c"])
        .expect(0)
        .says("Kept  .github/workflows/benchtrail-gate.yml")
        .says("Wrote .github/workflows/benchtrail-backfill.yml")
        .says("Wrote benchtrail.toml");
    let read = |path| fs::read_to_string(repository.folder.join(path)).unwrap();
    assert_eq!(read(".github/workflows/benchtrail-gate.yml"), "mine");
    assert!(read(".github/workflows/benchtrail-history.yml").contains("branches: [\"trunk\"]"));
    assert!(
        read(".github/actions/benchtrail/action.yml")
            .contains("default: \"https://example.invalid/b#c\"\n")
    );
    repository.gate(&[], 0);

    let examples = read("benchtrail.toml")
        .lines()
        .skip(1)
        .map(|line| line.strip_prefix("# ").unwrap_or(line))
        .collect::<Vec<_>>()
        .join("\n");
    repository
        .write("benchtrail.toml", &examples.replace("my-crate", "app"))
        .benchtrail(&["doctor", "--filter=/a$", "--max-time=1ns"])
        .expect(0)
        .says("has 4 rules")
        .says("the pattern `frame`");
}

#[test]
fn doctor_tells_a_quiet_machine_from_a_noisy_one() {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#).commit("Start");
    let doctor = |noise| {
        Outcome::of(
            repository
                .command(&["doctor", "--max-time=1h"])
                .env("NOISE", noise),
        )
    };
    doctor("0").expect(0).says("0.25%").says("quiet enough");
    doctor("0.9").expect(0).says("will often be inconclusive");
    repository.suite(r#"("a", app::a), ("b", || panic!("out of cheese"))"#);
    doctor("0").expect(3).says("out of cheese");
}
