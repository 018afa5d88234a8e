//! Instruction counts, from real divan under real valgrind.

use std::os::unix::fs::PermissionsExt;

use crate::outcome::Outcome;
use crate::repository::{MANIFEST, Repository};

/// `work` spins, and `wait` sleeps. The changes are so large that no clock can hide them.
fn subject(spins: u32, sleep_ms: u32) -> String {
    format!(
        "pub fn spin() {{ for i in 0..{spins} {{ std::hint::black_box(i); }} }}
        pub fn wait() {{ std::thread::sleep(std::time::Duration::from_millis({sleep_ms})) }}"
    )
}

#[test]
#[ignore = "needs valgrind"]
fn the_functions_that_moved_are_named_and_counts_are_gated_exactly() {
    let repository = Repository::new();
    let manifest = MANIFEST.replace(
        "opt-level = 0",
        "opt-level = 0\npackage.app.opt-level = 1\npackage.divan.opt-level = 2",
    );
    repository.write(
        "Cargo.toml",
        &format!("{manifest}[dev-dependencies]\ndivan = '=0.1.21'"),
    );
    let suite = "fn main() { divan::main() } #[divan::bench(threads = 2)] fn work() { app::spin() } #[divan::bench] fn wait() { app::wait() }";
    repository
        .write("benches/suite.rs", suite)
        .write("src/lib.rs", &subject(1000, 1))
        .commit("Start");
    repository
        .write("src/lib.rs", &subject(9000, 20))
        .commit("Do more");

    let walk = repository.walk(&["--instructions=changes", "--max-time=0.5s"]);
    let function = &walk.steps("work")[0]["instructions"]["functions"][0];
    let gained = function["to"].as_f64().unwrap() - function["from"].as_f64().unwrap();
    assert!(
        function["name"] == "app::spin"
            && (8000.0..72_000.0).contains(&gained)
            && gained % 1000.0 == 0.0,
        "{function}"
    );
    assert!(
        walk.steps("wait")[0]["notes"]
            .to_string()
            .contains("cache or I/O"),
        "{}",
        walk.steps("wait")[0]
    );

    let tracked = repository.walk(&["--instructions=always", "--filter=work", "--max-time=0.5s"]);
    assert!(
        tracked.item("series", "work", "instructions")["changes"][0]["ratio"].as_f64() > Some(8.0)
    );

    repository.write("src/lib.rs", &subject(9090, 20));
    repository.write(
        "benchtrail.toml",
        "threshold = '500%'\n[[rule]]\nmetric = 'instructions'\nthreshold = '0.5%'",
    );
    let gate = repository.gate(&["HEAD", "--filter=work"], 1);
    assert_eq!(gate.verdicts()[0], "work instructions regressed 101");
    repository
        .write("benchtrail.toml", "")
        .write("src/lib.rs", &subject(90_000, 20));
    repository
        .gate(&["HEAD", "--filter=work", "--instructions=changes"], 1)
        .says("in app::spin");
}

#[test]
fn without_valgrind_a_change_says_so_and_tracking_is_refused() {
    let repository = Repository::new();
    repository.commit("Start");
    repository.library("13e3", "10e3").commit("Slow a down");
    let broken = repository
        .write("../bin/valgrind", "#!/bin/sh\nexit 127")
        .beside("bin/valgrind");
    std::fs::set_permissions(&broken, PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!(
        "{}:{}",
        repository.beside("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let run = |when| {
        Outcome::of(
            repository
                .command(&["--instructions", when])
                .env("PATH", &path),
        )
    };
    run("always").expect(2).says("valgrind doesn't run");
    run("changes")
        .expect(0)
        .says("install valgrind to see the functions");
}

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
