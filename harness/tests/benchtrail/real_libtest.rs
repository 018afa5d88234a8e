//! Real `#[bench]` on stable Rust, and the `bencher` crate. Only what doesn't depend on
//! a clock is asserted.

use crate::repository::{MANIFEST, Repository};

const WORK: &str =
    "b.bytes = 1_000_000; b.iter(|| std::thread::sleep(std::time::Duration::from_millis(1)))";

#[test]
fn benchmarks_in_a_target_a_library_and_a_program_are_found() {
    let repository = Repository::new();
    let start = "#![feature(test)]\nextern crate test;\n";
    let suite = format!(
        "{start}#[bench]\nfn work(b: &mut test::Bencher) {{ {WORK} }}
        #[bench] fn work_not(_: &mut test::Bencher) {{}}
        #[bench] fn panics(_: &mut test::Bencher) {{ panic!(\"on purpose\") }}
        #[bench] #[ignore] fn ignored(_: &mut test::Bencher) {{}}
        #[cfg(target_os = \"linux\")] #[bench] fn ended_early(b: &mut test::Bencher) {{
            b.iter(|| std::thread::sleep(std::time::Duration::from_millis(20)));
            panic!()
        }}
        #[test] fn a_test() {{ panic!() }}"
    );
    repository
        .write("Cargo.toml", &MANIFEST.replace("harness = false", ""))
        .write("benches/suite.rs", &suite);
    repository.write(
        "src/lib.rs",
        &format!("{start}#[bench]\nfn inner(b: &mut test::Bencher) {{ {WORK} }}"),
    );
    let program =
        format!("{start}fn main() {{}}\n#[bench] fn own(b: &mut test::Bencher) {{ {WORK} }}");
    repository.write("src/main.rs", &program).commit("Start");
    let walk = repository
        .walk(&["--max-time=0.1s"])
        .says("panicked at benches/suite.rs")
        .says("`#[ignore]` is on ignored");
    for name in ["lib/inner", "app/own", "suite/work"] {
        assert!(walk.item("series", name, "time")["points"][0]["value"].as_f64() >= Some(1e6));
    }
    #[cfg(target_os = "linux")]
    assert!(
        walk.item("series", "ended_early", "time")["points"][0]["value"].as_f64() >= Some(20e6)
    );
    assert_eq!(
        walk.item("series", "work", "byte throughput")["unit"],
        "B/s"
    );
    assert_eq!(
        walk.column("failures", "benchmark"),
        ["app/suite/panics", "app/suite/work_not"]
    );
}

#[test]
fn bencher_is_told_apart_from_libtest() {
    let repository = Repository::new();
    // It runs a benchmark's set-up for each sample.
    let set_up = "std::thread::sleep(std::time::Duration::from_millis(2));";
    let suite = format!(
        "use bencher::*;
        fn quick(b: &mut Bencher) {{ {set_up} b.iter(|| black_box(vec![1; 100])) }}
        fn work(b: &mut Bencher) {{ {set_up} {WORK} }}
        #[cfg(any())] fn absent(_: &mut Bencher) {{}}
        #[cfg(any())] benchmark_group!(others, absent);
        benchmark_group!(all, quick, work);
        benchmark_main!(all);"
    );
    repository.write(
        "Cargo.toml",
        &format!("{MANIFEST}[dev-dependencies]\nbencher = '=0.1.5'"),
    );
    repository.write("benches/suite.rs", &suite).commit("Start");
    let walk = repository.walk(&["--max-time=0.1s"]);
    assert!(walk.item("series", "work", "time")["points"][0]["value"].as_f64() >= Some(1e6));
    assert_eq!(walk.trend("quick"), [100]);

    let gate = repository.gate(
        &[
            "HEAD",
            "--time-all",
            "--filter=absent|quick",
            "--quick",
            "--threshold=900%",
        ],
        0,
    );
    let gate = gate.says("since the build lacks absent");
    assert_eq!(gate.column("benchmarks", "benchmark"), ["app/suite/quick"]);
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn a_benchmark_inherits_only_the_state_that_a_static_leads_it_to() {
    let suite = "#![feature(test)]
        extern crate test;
        use std::sync::{Arc, LazyLock, Mutex};
        type Store = LazyLock<Arc<Mutex<Vec<u8>>>>;
        static FIRST: Store = LazyLock::new(Arc::default);
        static SECOND: Store = LazyLock::new(|| FIRST.clone());
        #[bench] fn a_links(b: &mut test::Bencher) { b.iter(|| Arc::strong_count(&SECOND)) }
        #[bench] fn b_fills(b: &mut test::Bencher) { b.iter(|| FIRST.lock().unwrap().resize(app::a() as usize, 1)) }
        #[bench] fn c_reads(b: &mut test::Bencher) { b.iter(|| SECOND.lock().unwrap().len()) }
        #[bench] fn d_apart(b: &mut test::Bencher) { b.iter(|| test::black_box(7)) }";
    let repository = Repository::new();
    repository
        .write("Cargo.toml", &MANIFEST.replace("harness = false", ""))
        .write("benches/suite.rs", suite);
    repository.library("5e3", "0.0").commit("Start");
    let arguments = [
        "HEAD",
        "--quick",
        "--threshold=900%",
        "--instructions=never",
    ];
    let timed = crate::reach::timed(&repository.library("6e3", "0.0").gate(&arguments, 0));
    assert_eq!(timed, ["b_fills unchanged", "c_reads unchanged"]);
}
