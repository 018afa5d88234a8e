//! The places where repositories keep benchmarks. Each runs, or is named with what brings it in.

use crate::repository::{MANIFEST, Repository};

const FAKE: &str = include_str!("../fixtures/fake_divan.rs");

fn side_package(repository: &Repository, folder: &str, name: &str, suite: &str) {
    let manifest = MANIFEST
        .replace("'app'", &format!("'{name}'"))
        .replace("dep.path = 'dep'", "app.path = '..'");
    let main = format!("mod fake;\nfn main() {{ fake::main(&[{suite}]) }}");
    repository
        .write(format!("{folder}/Cargo.toml"), &manifest)
        .write(format!("{folder}/benches/fake/mod.rs"), FAKE)
        .write(format!("{folder}/benches/suite.rs"), &main);
}

#[test]
fn a_side_workspace_runs_with_its_own_config_and_a_broken_one_is_named() {
    let repository = Repository::new();
    let root = MANIFEST.split("[[bench]]").next().unwrap();
    repository.write("Cargo.toml", root);
    std::fs::remove_dir_all(repository.folder.join("benches")).unwrap();
    let suite = r#"("a", || app::a() * env!("FACTOR").parse::<f64>().unwrap())"#;
    side_package(&repository, "bench", "side", suite);
    side_package(&repository, "stale", "stale", "gone");
    side_package(&repository, "twin", "side", "");
    side_package(&repository, "tests", "input", "gone");
    repository.write("bench/.cargo/config.toml", "env.FACTOR = '2'");
    repository.commit("Start");

    let gate = repository.library("13e3", "10e3").gate(&["HEAD"], 1);
    assert_eq!(gate.verdicts(), ["a regressed 130"]);
    assert_eq!(gate.item("benchmarks", "a", "time")["base"], 20e3);
    assert!(gate.list("failures").is_empty());
    gate.says("stale/suite is left out, since it doesn't work here: error[E0425]")
        .says("`--manifest-path twin/Cargo.toml` runs it alone")
        .says("`--manifest-path tests/Cargo.toml` runs it alone");

    let slower = repository.commit("Slow a down");
    let walk = repository.walk(&["--package=side"]);
    assert_eq!(walk.changes("suite/a"), [(slower, 130)]);

    repository.write("bench/Cargo.toml", "[package]\n[[bench]]");
    let failures = repository.gate(&["HEAD"], 3).column("failures", "target");
    assert_eq!(failures, ["bench/Cargo.toml"]);
}

#[test]
fn a_side_workspace_notices_an_edit_that_was_first_built_without_it() {
    let repository = Repository::new();
    let script = r#"fn main() {
        println!("cargo:rerun-if-env-changed=CC");
        println!("cargo:rustc-env=COST={}", std::fs::read_to_string("cost").unwrap());
    }"#;
    side_package(
        &repository,
        "bench",
        "side",
        r#"("s", || env!("COST").parse().unwrap())"#,
    );
    repository
        .write("bench/build.rs", script)
        .write("bench/cost", "1e3")
        .commit("Start");
    repository.gate(&[], 0);
    repository
        .write("bench/cost", "2e3")
        .gate(&["--package=app"], 0);
    assert_eq!(repository.gate(&[], 1).verdicts()[3], "s regressed 200");
}

#[test]
fn each_target_that_is_left_out_is_named_with_what_brings_it_in() {
    let repository = Repository::new();
    let tables = "[[bench]]\nname = 'own'\nharness = false\n\
        [[bench]]\nname = 'gated'\nharness = false\n\
        [[bench]]\nname = 'spare'\nharness = false\nbench = false\n\
        [features]\nfast = []\nmore = []\n";
    let suite = |name| format!("mod fake;\nfn main() {{ fake::main(&[(\"{name}\", app::a)]) }}");
    let partly = "#[cfg(feature = \"more\")] fn more(_: divan::Bencher) {}\n";
    let gated = "#![cfg(feature = \"fast\")]\n";
    repository
        .write("Cargo.toml", &format!("{MANIFEST}{tables}"))
        .write("benches/suite.rs", &format!("{partly}{}", suite("a")))
        .write("benches/gated.rs", &format!("{gated}{}", suite("g")))
        .write("benches/spare.rs", &suite("s"))
        .write("benches/empty.rs", "")
        .write(
            "benches/own.rs",
            r#"fn main() { assert!(std::env::args().any(|one| one == "--bench")) }"#,
        )
        .commit("Start");
    let walk = repository
        .walk(&[])
        .says("part of app/suite is left out, since a `cfg` condition is off; `--features more`")
        .says("app/gated is left out, since a `cfg` condition is off; `--features fast`")
        .says("`bench = false`; `--bench spare` brings it in")
        .says("app/empty is left out, since it lists no benchmark")
        .says(r#"a `[[command]]` with `name = "own"` and `bench = "app/own"`"#);
    assert_eq!(walk.column("series", "benchmark"), ["app/suite/a"]);
    let again = repository.walk(&[]).says("`--features fast`");
    assert!(!again.stderr.contains("[1/"), "{}", again.stderr);
    repository.walk(&["--retry"]).says("a `main` of its own");

    repository.walk(&["--bench=spare"]).trend("s");
    let gated = repository.walk(&["--bench=gated", "--features=fast"]);
    gated.trend("g");
    let command = "[[command]]\nname = \"own\"\nbench = \"app/own\"";
    let walk = repository.write("benchtrail.toml", command).walk(&[]);
    assert!(!walk.stderr.contains("app/own is left out"));
    walk.item("series", "own", "peak memory");
}

#[test]
fn a_listing_that_was_empty_is_asked_again_by_a_retry() {
    let repository = Repository::new();
    let main = r#"mod fake;
        fn main() { if fake::is_set("ready") { fake::main(&[("a", app::a)]) } }"#;
    repository.write("benches/suite.rs", main).commit("Start");
    let first = repository.benchtrail(&["run"]).expect(3);
    first.says("it lists no benchmark");
    repository.write("../ready", "");
    assert_eq!(repository.walk(&["--retry"]).trend("a"), [100]);
}

#[test]
fn an_id_holds_no_path_of_the_machine_and_pads_no_table() {
    let repository = Repository::new();
    let long = "x".repeat(4000);
    let suite =
        format!(r#"(concat!(env!("CARGO_MANIFEST_DIR"), "/data/a"), app::a), ("{long}", app::a)"#);
    repository.suite(&suite).commit("Start");
    let walk = repository.benchtrail(&["run"]).expect(0);
    repository.library("13e3", "10e3");
    let gate = repository.benchtrail(&["compare", "HEAD"]).expect(1);
    for outcome in [walk, gate] {
        let mut rows = outcome.stdout.lines();
        let row = rows.rfind(|row| row.contains("app/suite/data/a  "));
        assert!(row.unwrap().len() < 300, "{}", outcome.stdout);
    }
}
