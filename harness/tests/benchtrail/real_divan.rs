//! Real divan, with unmodified benchmarks. Only what doesn't depend on a clock is
//! asserted.

use crate::outcome::Outcome;
use crate::repository::{MANIFEST, Repository};

const SUITE: &str = r#"
#[global_allocator]
static ALLOCATOR: divan::AllocProfiler = divan::AllocProfiler::system();
fn main() { divan::main() }

#[divan::bench(args = [1, 2])]
fn allocate(times: usize) -> Vec<u8> { Vec::with_capacity(times * app::a() as usize) }
#[divan::bench(threads = [1, 2], bytes_count = 8u8, min_time = 600)]
fn threaded() -> f64 { println!("42"); app::b() }
#[divan::bench]
fn panics() { panic!("on purpose") }
#[divan::bench(ignore)]
fn ignored() {}
"#;

/// It has no counter, and its thread counts outrank the command line's.
const PLAIN: &str = r#"
fn main() { divan::Divan::from_args().threads([1, 2]).main() }
static CALLS: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
#[divan::bench]
fn counted(bencher: divan::Bencher) {
    let first = CALLS.fetch_add(1, std::sync::atomic::Ordering::Relaxed) == 0;
    let bencher = if first { bencher.counter(divan::counter::BytesCount::new(1u8)) } else { bencher };
    bencher.bench(|| vec![1; 100])
}
"#;

/// Unoptimised, it takes half a second in each process to calibrate its clock.
const QUICK_DIVAN: &str = "[profile.bench.package.divan]\nopt-level = 1";

fn walk_with(dependencies: &str) -> Outcome {
    let repository = Repository::new();
    repository.write(
        "Cargo.toml",
        &format!("{MANIFEST}[[bench]]\nname = 'plain'\nharness = false\n[dev-dependencies]\n{dependencies}"),
    );
    repository
        .write("benches/plain.rs", PLAIN)
        .write("benches/suite.rs", SUITE)
        .library("100.0", "1.0")
        .commit("Start");
    let grown = repository.library("300.0", "1.0").commit("Allocate more");
    let walk = repository.walk(&["--max-time=0.1s"]);

    for name in ["threaded::t=1", "threaded::t=2"] {
        assert_eq!(
            walk.item("series", name, "time")["points"][1]["carried"],
            true
        );
    }
    for name in ["allocate::1", "allocate::2"] {
        assert!(
            walk.item("series", name, "time")["points"][0]["pairs"].as_u64() >= Some(4),
            "{name}"
        );
    }
    assert_eq!(
        walk.item("series", "allocate::2", "allocations")["points"][0]["value"],
        1.0
    );
    let change = &walk.item("series", "allocate::2", "allocated bytes")["changes"][0];
    assert_eq!([&change["from"], &change["to"]], [200.0, 600.0]);
    assert_eq!(change["commit"], grown);
    assert_eq!(
        walk.item("series", "threaded::t=2", "byte throughput")["better"],
        "higher"
    );
    assert_eq!(
        walk.column("failures", "benchmark"),
        ["app/suite/panics"; 2]
    );
    let metrics = |id: &str| {
        walk.list("series")
            .iter()
            .filter(|series| series["benchmark"] == id)
            .count()
    };
    assert_eq!(
        ["app/plain/counted::t=1", "app/plain/counted::t=2"].map(metrics),
        [2, 1]
    );
    assert!(!walk.stdout.contains("ignored"));
    walk
}

#[test]
fn the_newest_divan() {
    let walk = walk_with(&format!("divan = '=0.1.21'\n{QUICK_DIVAN}"));
    assert_eq!(
        walk.item("series", "allocate::2", "peak bytes")["points"][0]["value"],
        200.0
    );
}

#[test]
fn a_divan_that_cannot_list_arguments() {
    let walk = walk_with("divan = '=0.1.14'\ndivan-macros = '=0.1.14'");
    assert!(!walk.stdout.contains("peak bytes"));
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn of_many_benchmarks_only_the_edited_are_timed() {
    let repository = Repository::new();
    let suite = |sizes: &str, more: &str| {
        format!(
            "{more}
            fn main() {{ divan::main() }}
            #[divan::bench(args = 0..=20)] fn many(size: u8) -> f64 {{ if size > 0 {{ app::a() }} else {{ 0.0 }} }}
            #[divan::bench(args = {{ *KNOB.lock().unwrap() = {sizes}[1]; {sizes} }})] fn sized(size: usize) -> usize {{ size + 1 }}
            #[divan::bench] fn plain() -> f64 {{ app::b() }}
            static KNOB: std::sync::Mutex<usize> = std::sync::Mutex::new(0);
            #[divan::bench] fn knob() -> usize {{ *KNOB.lock().unwrap() }}
            #[divan::bench] fn looks() -> bool {{ std::path::Path::new(&2.to_string()).exists() }}"
        )
    };
    let manifest = format!("{MANIFEST}[dev-dependencies]\ndivan = '=0.1.21'");
    let manifest = manifest.replace(
        "opt-level = 0",
        "opt-level = 0\npackage.divan.opt-level = 2",
    );
    (repository.write("Cargo.toml", &manifest))
        .write("benches/suite.rs", &suite("[1, 2]", ""))
        .commit("Start");
    let added = "#[divan::bench]\nfn added() -> f64 { dep::d() }";
    repository.write("benches/suite.rs", &suite("[1, 3]", added));
    repository.write("2", "");
    let gate = repository.gate(&["HEAD", "--threshold=900%", "--max-time=0.1s"], 0);
    let timed = crate::reach::timed(&gate);
    let names: Vec<_> = timed
        .iter()
        .filter_map(|row| row.split(' ').next())
        .collect();
    // divan works out the arguments of `sized` before it announces that one, and so in `plain`.
    assert_eq!(names, ["knob", "looks", "plain", "sized::1"]);

    repository.commit("Edit the suite");
    repository.library("(0..100).map(f64::from).sum()", "10e3");
    // Unlike a gate, it gives none of the twenty a long run.
    let gate = repository
        .benchtrail(&["explain", "HEAD", "--format=json"])
        .expect(0);
    let timed = crate::reach::timed(&gate);
    assert!(
        timed.len() == 20 && timed.iter().all(|row| row.ends_with("regressed")),
        "{timed:?}"
    );
}
