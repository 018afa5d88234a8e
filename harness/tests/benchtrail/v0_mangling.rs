//! Selection under v0 mangling, whose names spell out generic arguments and write methods
//! and closures in another way.

use crate::repository::{MANIFEST, Repository};

/// Generic methods and closures are what the two manglings name differently.
const LIBRARY: &str = "
pub struct Work<T>(pub T);
impl<T: Into<f64>> Work<T> {
    pub fn scaled<F: Into<f64>>(self, factor: F) -> f64 { self.0.into() * factor.into() * 1e3 }
}
pub fn a() -> f64 { Work(10u8).scaled(1u8) }
pub fn b() -> f64 { 10e3 }
pub fn dated() -> f64 { if std::time::SystemTime::now() < std::time::UNIX_EPOCH { 5e3 * rare() } else { 10e3 } }
fn rare() -> f64 { 3.0 }
pub fn size() -> usize { 50_000 }
";

fn with(dependency: &str, suite: &str) -> Repository {
    let repository = Repository::new();
    let flags = "build.rustflags = ['-Csymbol-mangling-version=v0']";
    repository
        .write(".cargo/config.toml", flags)
        .write(
            "Cargo.toml",
            &format!("{MANIFEST}[dev-dependencies]\n{dependency}"),
        )
        .write("src/lib.rs", LIBRARY)
        .write("benches/suite.rs", suite)
        .commit("Start");
    repository
}

/// The benchmarks that a gate times against HEAD. No threshold depends on the clock.
fn timed(repository: &Repository) -> Vec<String> {
    let gate = repository.gate(
        &["HEAD", "--quick", "--threshold=9000%", "--max-time=0.1s"],
        0,
    );
    let rows = gate.list("benchmarks");
    let rows = rows
        .iter()
        .filter(|row| row["pairs"] != 0 && row["verdict"] != "added");
    let mut ids: Vec<_> = rows
        .map(|row| row["benchmark"].as_str().unwrap().to_owned())
        .collect();
    ids.sort();
    ids
}

#[test]
fn a_new_divan_benchmark_selects_no_other() {
    let suite = "fn main() { divan::main() }
        #[divan::bench] fn generic() -> f64 { app::a() }
        #[divan::bench(args = [1, 2])] fn plain(_: u8) -> f64 { app::b() }
        #[divan::bench] fn dated() -> f64 { app::dated() }";
    let quick_divan = "[profile.bench.package.divan]\nopt-level = 1";
    let repository = with(&format!("divan = '=0.1.21'\n{quick_divan}"), suite);
    let added = "#[divan::bench] fn added() -> f64 { dep::d() }";
    // The benchmark that reads the date might take the other branch next time.
    let library = LIBRARY.replace("* 1e3", "* 2e3").replace("3.0", "4.0");
    repository
        .write("benches/suite.rs", &format!("{suite}\n{added}"))
        .write("src/lib.rs", &library);
    assert_eq!(timed(&repository), ["app/suite/dated", "app/suite/generic"]);
}

#[test]
fn a_criterion_benchmark_is_selected_by_its_routine_and_its_set_up() {
    let suite = r#"
        use criterion::*;
        fn takes(nanoseconds: f64) -> impl FnMut(&mut Bencher) {
            move |bencher| bencher.iter_custom(|iterations| {
                let time = std::time::Duration::from_nanos(iterations * nanoseconds as u64);
                std::thread::sleep(time);
                time
            })
        }
        fn first(c: &mut Criterion) { c.bench_function("early", takes(1e4)); }
        fn last(c: &mut Criterion) {
            let mut store = Vec::new();
            c.bench_function("fill", |b| b.iter(|| store.resize(app::size(), 1_u8)));
            c.bench_function("scan", |b| b.iter(|| store.len()));
        }
        fn second(c: &mut Criterion) { c.bench_function("body", |b| takes(app::b())(b)); }
        fn third(c: &mut Criterion) { c.bench_function("prepared", takes(app::a())); }
        criterion_group!(all, first, second, third, last);
        criterion_main!(all);"#;
    let criterion = "criterion = { version = '=0.8.2', default-features = false }";
    let repository = with(criterion, suite);
    for (old, new, names) in [
        ("* 1e3", "* 2e3", &["fill", "prepared", "scan"][..]),
        ("{ 10e3 }\npub", "{ 20e3 }\npub", &["body"]),
        ("50_000", "60_000", &["fill", "scan"]),
    ] {
        repository.write("src/lib.rs", &LIBRARY.replace(old, new));
        let ids = Vec::from_iter(names.iter().map(|name| format!("app/suite/{name}")));
        assert_eq!(timed(&repository), ids);
    }
}
