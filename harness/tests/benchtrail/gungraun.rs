//! Counts from gungraun and iai-callgrind, with a stand-in that prints what their runners do.

use crate::repository::Repository;

/// `RUNNER` is replaced by the name by which benchtrail knows the framework.
const FAKE: &str = r##"fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    assert!(!arguments.contains(&"RUNNER --lib-bench".to_owned()));
    for (id, count) in [("a", app::a()), ("b", app::b())] {
        let name = format!("suite::group::f::{id}");
        if arguments[0] == "--list" {
            println!("{name}: benchmark");
        } else if arguments[0] == "--bench" && arguments.get(2).is_none_or(|filter| *filter == name) {
            let total = format!(r#"{{"total": {{"metrics": {{"Ir": {{"values": {{"new": {count}}}}}}}}}}}"#);
            println!(r#"{{"module_path": "suite::group::f", "id": "{id}", "profiles": [{total}]}}"#);
        }
    }
}"##;

#[test]
fn counts_are_gated_and_walked_without_a_time() {
    for runner in ["gungraun-runner", "iai-callgrind-runner"] {
        let repository = Repository::new();
        repository
            .write("benches/suite.rs", &FAKE.replace("RUNNER", runner))
            .commit("Start");
        let gate = repository.library("11e3", "10e3").gate(&["HEAD"], 1);
        let row = gate.item("benchmarks", "group::f::a", "instructions");
        assert_eq!((&row["ratio"], &row["pairs"]), (&1.1.into(), &2.into()));
        assert_eq!(gate.list("benchmarks").len(), 2);

        let slower = repository.commit("Slow a down");
        let series = repository
            .walk(&[])
            .item("series", "group::f::a", "instructions");
        assert_eq!(series["changes"][0]["commit"], slower);
        repository
            .benchtrail(&["run"])
            .expect(0)
            .says("app/suite/group::f::b (instructions)");
    }
}

/// benchtrail installs the runner by itself.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs valgrind"]
fn the_real_gungraun_counts_more_work() {
    let suite = "use gungraun::*;
        #[library_benchmark] fn a() -> f64 { app::a() }
        #[library_benchmark] fn b() -> f64 { app::b() }
        library_benchmark_group!(name = all; benchmarks = a, b);
        main!(library_benchmark_groups = all);";
    let work = |count| format!("(0..{count}).map(f64::from).sum()");
    let manifest = format!(
        "{}[dev-dependencies]\ngungraun = '=0.20.2'",
        crate::repository::MANIFEST
    );
    let repository = Repository::new();
    repository
        .write("Cargo.toml", &manifest)
        .write("benches/suite.rs", suite)
        .library(&work(10_000), "1.0")
        .commit("Start");
    let gate = repository.library(&work(20_000), "1.0").gate(&[], 1);
    assert_eq!(
        gate.verdicts(),
        [
            "all::a instructions regressed 200",
            "all::b instructions unchanged 100"
        ]
    );
}
