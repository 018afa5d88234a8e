//! divan's thread counts, where its command line or its listing lacks them.

use crate::outcome::Outcome;
use crate::repository::Repository;

fn walk(variables: &[&str], thread_counts: &[u32]) -> Outcome {
    let repository = Repository::new();
    let call = format!("fake::main(&{variables:?}, &{thread_counts:?})");
    repository
        .write(
            "benches/fake/mod.rs",
            include_str!("../fixtures/fake_threaded_divan.rs"),
        )
        .write(
            "benches/suite.rs",
            &format!("mod fake;\nfn main() {{ {call} }}"),
        )
        .commit("Start");
    repository.walk(&[])
}

fn milliseconds(walk: &Outcome, name: &str) -> f64 {
    walk.item("series", name, "time")["points"][0]["value"]
        .as_f64()
        .unwrap()
        / 1e6
}

/// That is any before 0.1.3.
#[test]
fn a_divan_with_no_option_for_threads_has_each_count_measured() {
    let walk = walk(&["DIVAN_SAMPLE_COUNT"], &[1, 2]);
    let times = ["shared::t=1", "shared::t=2"].map(|name| milliseconds(&walk, name));
    assert_eq!((times, walk.list("failures").len()), ([10.0, 20.0], 0));
}
