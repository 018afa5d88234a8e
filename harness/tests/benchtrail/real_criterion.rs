//! Real criterion. Its benchmarks return chosen times, so nothing depends on a clock.

use crate::repository::{MANIFEST, Repository};

const START: &str = r#"
use criterion::*;
use std::time::Duration;
fn takes(nanoseconds: f64) -> impl FnMut(&mut Bencher) {
    move |bencher| bencher.iter_custom(|iterations| {
        let time = Duration::from_nanos(iterations * nanoseconds as u64);
        std::thread::sleep(time);
        time
    })
}
fn brief() -> Criterion {
    Criterion::default().warm_up_time(Duration::from_millis(50)).measurement_time(Duration::from_millis(200)).nresamples(1001)
}
criterion_main!(all);
"#;

const SUITE: &str = r#"
fn main_part(c: &mut Criterion) {
    c.bench_function("-plain (a)", takes(app::a()));
    c.bench_function("-plain (a) too", takes(app::b()));
    c.bench_function("panics", |b| b.iter(|| panic!("on purpose")));
    // Every 200th iteration of a sample costs ten times the others together.
    c.bench_function("flushes", |b| b.iter_custom(|iterations| {
        let time = Duration::from_micros(10 * iterations + 20_000 * (iterations / 200));
        std::thread::sleep(time);
        time
    }));
    let mut group = c.benchmark_group("insists");
    group.measurement_time(Duration::from_secs(1)).throughput(Throughput::Bytes(10));
    group.bench_function(BenchmarkId::new("f", 10), takes(app::a()));
    group.finish();
    c.bench_function(&format!("{}1", "long".repeat(30)), takes(1e4));
    c.bench_function(&format!("{}2", "long".repeat(30)), takes(2e4));
}
criterion_group! { name = all; config = brief(); targets = main_part }
"#;

fn with(dependency: &str, suite: &str) -> Repository {
    let repository = Repository::new();
    repository.write(
        "Cargo.toml",
        &format!("{MANIFEST}[dev-dependencies]\ncriterion = {dependency}"),
    );
    repository.write("benches/suite.rs", &format!("{START}{suite}"));
    repository
}

#[test]
fn the_newest_criterion_is_walked_and_gated() {
    let repository = with("{ version = '=0.8.2', default-features = false }", SUITE);
    repository.commit("Start");
    let slower = repository.library("13e3", "10e3").commit("Slow a down");
    let walk = repository.walk(&["--max-time=0.1s"]);
    for name in ["-plain (a)", "insists/f/10"] {
        assert_eq!(walk.changes(name), [(slower.clone(), 130)]);
    }
    assert!(walk.item("series", "flushes", "time")["points"][0]["raw"].as_f64() > Some(50e3));
    assert_eq!(walk.trend("-plain (a) too"), [100, 100]);
    assert_eq!(
        walk.item("series", "insists/f/10", "byte throughput")["points"][0]["raw"],
        1e6
    );
    let long = |end| {
        walk.item("series", &format!("{}{end}", "long".repeat(30)), "time")["points"][0]["raw"]
            .clone()
    };
    assert_eq!([long(1), long(2)], [1e4, 2e4]);
    assert_eq!(
        walk.column("failures", "benchmark"),
        ["app/suite/panics"; 2]
    );

    // The results of the walk's own runs must not stand in for a benchmark that is gone.
    let without = SUITE.replace(
        r#"c.bench_function("-plain (a) too", takes(app::b()));"#,
        "",
    );
    repository
        .write("benches/suite.rs", &format!("{START}{without}"))
        .library("15e3", "10e3");
    let gate = repository.gate(&["HEAD", "--filter=plain"], 1);
    assert_eq!(
        gate.verdicts(),
        ["-plain (a) regressed 115", "-plain (a) too removed"]
    );

    odd_names_units_and_folders_are_read(&repository);

    let suite = r#"
        static PUT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
        fn puts(c: &mut Criterion) {
            c.bench_function("ignores", |b| b.iter_custom(|_| Duration::from_micros(1)));
            c.bench_function("put", |b| b.iter_custom(|count| {
                PUT.fetch_add(count, std::sync::atomic::Ordering::Relaxed);
                std::thread::sleep(Duration::from_micros(100 * count));
                Duration::from_micros(100 * count)
            }));
            c.bench_function("get", |b| {
                let is_filled = PUT.load(std::sync::atomic::Ordering::Relaxed) > 4000;
                takes([1e4, app::a()][usize::from(is_filled)])(b)
            });
        }
        criterion_group! { name = all; config = brief().measurement_time(Duration::from_secs(1)); targets = puts }"#;
    repository.write("benches/suite.rs", &format!("{START}{suite}"));
    repository.library("10e3", "10e3").commit("Share a store");
    repository
        .benchtrail(&["run", "HEAD^!", "--filter=ignores", "--db=../custom.db"])
        .expect(3)
        .says("`iter_custom` must run as many");
    let gate = repository
        .library("40e3", "10e3")
        .gate(&["HEAD", "--filter=(put|get)$"], 1);
    assert_eq!(gate.verdicts(), ["get regressed 400", "put unchanged 100"]);

    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    {
        let suite = r#"
            fn first(c: &mut Criterion) { c.bench_function("early", takes(1e4)); }
            fn second(c: &mut Criterion) { c.bench_function("prepared", takes(app::a())); }
            fn third(c: &mut Criterion) { c.bench_function("body", |b| takes(app::b())(b)); }
            criterion_group! { name = all; config = brief(); targets = first, third, second }"#;
        repository.write("benches/suite.rs", &format!("{START}{suite}"));
        repository.library("10e3", "10e3").commit("Split");
        for (a, b, name) in [("20e3", "10e3", "prepared"), ("10e3", "20e3", "body")] {
            let gate = repository.library(a, b).gate(&["HEAD"], 1);
            assert_eq!(crate::reach::timed(&gate), [format!("{name} regressed")]);
        }
    }
}

const ODD: &str = r#"
struct Custom(&'static str, f64);
impl measurement::Measurement for Custom {
    type Intermediate = ();
    type Value = f64;
    fn start(&self) {}
    fn end(&self, _: ()) -> f64 { 0.0 }
    fn add(&self, a: &f64, b: &f64) -> f64 { a + b }
    fn zero(&self) -> f64 { 0.0 }
    fn to_f64(&self, value: &f64) -> f64 { *value }
    fn formatter(&self) -> &dyn measurement::ValueFormatter { self }
}
impl measurement::ValueFormatter for Custom {
    fn scale_values(&self, _: f64, _: &mut [f64]) -> &'static str { self.0 }
    fn scale_throughputs(&self, _: f64, _: &Throughput, _: &mut [f64]) -> &'static str { "" }
    fn scale_for_machines(&self, _: &mut [f64]) -> &'static str { self.0 }
}
fn all() {
    let mut c = Criterion::default().output_directory("target/own".as_ref()).configure_from_args();
    print!("loading ");
    c.bench_function("case", takes(1e4)).bench_function("case #2", takes(2e4));
    c.bench_function("two\nlines", takes(3e4));
    c.benchmark_group("insists").measurement_time(Duration::from_secs(600)).bench_function("f", takes(1e4));
    let now = std::env::var("TODAY").unwrap() + &format!(".{}", std::process::id());
    c.bench_function(&now, takes(5e4));
    for (unit, value) in [("ms", 0.04), ("bytes", app::a())] {
        let mut c = brief().with_measurement(Custom(unit, value)).configure_from_args();
        c.bench_function(unit, |b| b.iter_custom(|count| {
            std::thread::sleep(Duration::from_micros(40 * count));
            value * count as f64
        }));
    }
}"#;

/// It shares a repository, so that criterion is compiled only once.
fn odd_names_units_and_folders_are_read(repository: &Repository) {
    repository.write("benches/suite.rs", &format!("{START}{ODD}"));
    let today = humantime::format_rfc3339(std::time::SystemTime::now()).to_string();
    repository.write("benchtrail.toml", &format!("env.TODAY = '{today:.19}'"));
    repository.library("10e3", "10e3").commit("Be odd");
    let walk = repository.walk(&["HEAD^!", "--db=../odd.db", "--max-time=0.1s"]);
    let first = |name, metric| {
        walk.item("series", name, metric)["points"][0]["raw"]
            .as_f64()
            .unwrap()
            .round()
    };
    let times = ["case", "case #2", "two\nlines", "ms", "<now>"].map(|name| first(name, "time"));
    assert_eq!(
        (times, first("bytes", "measurement")),
        ([1e4, 2e4, 3e4, 4e4, 5e4], 1e4)
    );
    let gate = repository
        .library("13e3", "10e3")
        .gate(&["HEAD", "--filter=bytes"], 1);
    assert_eq!(gate.verdicts(), ["bytes measurement regressed 130"]);
}

#[test]
fn criterion_0_3_takes_whole_seconds_and_no_exact_name() {
    let suite = r#"
        fn part(c: &mut Criterion) { c.bench_function("a", takes(1e4)).bench_function("aa", takes(2e4)); }
        criterion_group!(all, part);"#;
    let repository = with("{ version = '=0.3.6', default-features = false }", suite);
    repository.commit("Start");
    let walk = repository.walk(&["--max-time=0.1s", "--filter=/a$"]);
    assert_eq!(walk.column("series", "benchmark"), ["app/suite/a"]);
    assert_eq!(walk.item("series", "a", "time")["points"][0]["value"], 1e4);
}
