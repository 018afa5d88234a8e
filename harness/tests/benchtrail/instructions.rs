//! Instruction counts as a metric, under real valgrind.

use crate::outcome::Outcome;
use crate::repository::Repository;

#[test]
#[ignore = "needs valgrind"]
fn work_before_a_fork_or_an_exec_counts_once() {
    let repository = Repository::new();
    let command = |name, end| {
        format!("[[command]]\nname = '{name}'\nrun = 'for i in {{1..3000}}; do :; done; {end}'\n")
    };
    let config = [
        command("plain", ":"),
        command("forks", "(:); (:); :"),
        command("execs", "exec true"),
    ];
    repository
        .write("benchtrail.toml", &config.concat())
        .commit("Start");
    let mut walk = repository.command(&[
        "--format=json",
        "--package=command",
        "--instructions=always",
    ]);
    let walk = Outcome::of(walk.env("VALGRIND_OPTS", "--dump-instr=yes")).expect(0);
    let count = |name| {
        walk.item("series", name, "instructions")["points"][0]["value"]
            .as_f64()
            .unwrap()
    };
    let shares = ["forks", "execs"].map(|name| count(name) / count("plain"));
    assert!(
        shares.iter().all(|share| (1.0..1.1).contains(share)),
        "{shares:?}"
    );
}
