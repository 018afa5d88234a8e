//! A benchmark is timed only where a change can reach it, and always where one can.

use std::fs;

use serde_json::json;

use crate::outcome::Outcome;
use crate::repository::{MANIFEST, Repository};

const TRAPS: &str = include_str!("../fixtures/traps.rs");

/// Optimised, with a benchmark for each public function of the library.
fn with_library(code: &str) -> Repository {
    let repository = Repository::new();
    let names = code.split("pub fn ").skip(1);
    let names = names.filter_map(|rest| Some(rest.split_once('(')?.0));
    let suite: String = names
        .map(|name| format!("({name:?}, app::{name}),"))
        .collect();
    repository
        .write("Cargo.toml", &MANIFEST.replace("opt-level = 0", ""))
        .write("src/lib.rs", code)
        .suite(&suite);
    repository
}

fn with_traps() -> Repository {
    let repository = with_library(TRAPS);
    for path in ["src/included.txt", "benches/one.txt", "benches/two.txt"] {
        repository.write(path, "10000.000000");
    }
    repository
}

/// Each as its name and its verdict.
pub(crate) fn timed(gate: &Outcome) -> Vec<String> {
    let rows = gate.list("benchmarks");
    let rows = rows.iter().filter(|row| row["pairs"] != 0);
    let mut rows: Vec<_> = rows
        .map(|row| {
            let [id, verdict] = ["benchmark", "verdict"].map(|key| row[key].as_str().unwrap());
            format!("{} {verdict}", id.rsplit('/').next().unwrap())
        })
        .collect();
    rows.sort();
    rows
}

#[track_caller]
fn assert_found(repository: &Repository, name: &str) {
    let mut timed = timed(&repository.gate(&["HEAD"], 1));
    // They share a table, point to the start of the next item, and read a file of the same kind.
    timed.retain(|row| {
        ![
            "middle unchanged",
            "backward unchanged",
            "other_file unchanged",
        ]
        .contains(&&**row)
    });
    // These leave a changed variable or memory, which the benchmarks after them may use.
    if ["variable", "local", "thread", "shared"].contains(&name) {
        let place = |name| TRAPS.find(&format!("pub fn {name}("));
        timed.retain(|row| {
            row.strip_suffix(" unchanged")
                .map(str::to_owned)
                .is_none_or(|other| place(other) < place(name.to_owned()))
        });
    }
    assert_eq!(timed, [format!("{name} regressed")]);
    repository.git(&["checkout", "."]);
}

fn double(repository: &Repository, mark: &str) {
    let edited = TRAPS.replace(&format!("/*{mark}*/ 10000"), "20000");
    assert_ne!(edited, TRAPS);
    repository.write("src/lib.rs", &edited);
}

#[test]
fn a_change_to_data_is_reached() {
    let repository = with_traps();
    repository.commit("Start");
    for mark in [
        "variable", "pointer", "nameless", "backward", "local", "case",
    ] {
        double(&repository, mark);
        assert_found(&repository, mark);
    }
    for (path, text, name) in [
        ("src/included.txt", "20000.000000", "included"),
        ("benches/one.txt", "20000.000000", "file"),
        (
            "src/lib.rs",
            &TRAPS.replace("\"10000.0", "\"20000.0"),
            "word",
        ),
        (
            "src/lib.rs",
            &TRAPS.replace("/*shared*/ FIRST", "SECOND"),
            "shared",
        ),
    ] {
        repository.write(path, text);
        assert_found(&repository, name);
    }
}

#[test]
fn a_change_to_code_is_reached() {
    let repository = with_traps();
    repository.commit("Start");
    for mark in ["vtable", "generic", "late", "thread"] {
        double(&repository, mark);
        assert_found(&repository, mark);
    }
    repository.write("src/lib.rs", &TRAPS.replace("4 /*jump*/", "5"));
    assert_found(&repository, "jump");

    double(&repository, "race");
    let gate = repository.gate(&["HEAD"], 0);
    assert_eq!(timed(&gate), ["race unchanged"]);
    let row = gate.item("benchmarks", "race", "time");
    assert_eq!(row["reaches"], json!(["app::contended"]));
    double(&repository, "chance");
    assert_eq!(timed(&repository.gate(&["HEAD"], 0)), ["chance unchanged"]);
}

#[test]
fn lines_names_and_unused_code_are_no_change() {
    let repository = with_traps();
    repository.commit("Start");
    let moved = TRAPS.replace("use std::cell", "\n\n// More.\nuse std::cell");
    let unused = "pub fn unused(text: &str) -> usize { text.len() }";
    repository.write("src/lib.rs", &(moved.replace("flush", "drain") + unused));
    let gate = repository.gate(&["HEAD"], 0);
    let row = gate.item("benchmarks", "late", "time");
    assert_eq!(
        (&row["verdict"], &row["pairs"]),
        (&json!("unchanged"), &json!(0))
    );
    assert_eq!(row["skipped"], "unreached");

    for format in ["--format=table", "--format=markdown"] {
        let gate = repository.benchtrail(&["compare", "HEAD", format, "--save-html=../page"]);
        gate.expect(0)
            .says("Skipped 21 of 21 benchmarks, since no change");
    }
    let page = fs::read_to_string(repository.beside("page")).unwrap();
    assert!(page.contains("Skipped 21 of 21"));
    assert_eq!(
        timed(&repository.gate(&["HEAD", "--time-all"], 0)).len(),
        21
    );
    repository.write("benchtrail.toml", "time-all = true");
    assert_eq!(
        timed(&repository.gate(&["HEAD", "--filter=late"], 0)).len(),
        1
    );
}

#[test]
fn gnu_ld_and_stripping_hide_nothing() {
    let repository = with_traps();
    let profile = MANIFEST.replace("opt-level = 0", "strip = true");
    repository
        .write("Cargo.toml", &profile)
        .write("benchtrail.toml", "rustflags = ['-Clink-arg=-fuse-ld=bfd']")
        .commit("Start");
    for mark in ["nameless", "local", "generic"] {
        double(&repository, mark);
        assert_found(&repository, mark);
    }
}

#[test]
#[ignore = "needs mold"]
fn mold_hides_no_thread_local() {
    let repository = with_traps();
    let config = "rustflags = ['-Clink-arg=-fuse-ld=mold']";
    repository.write("benchtrail.toml", config).commit("Start");
    double(&repository, "local");
    repository.gate(&["HEAD", "--filter=local"], 1);
    double(&repository, "nameless");
    repository.gate(&["HEAD"], 1).says("unreached");
}

#[test]
fn a_program_a_library_and_a_left_over_file_are_reached() {
    let code = r#"
        use std::{ffi::*, fs, hint::black_box, process::Command};
        fn built(name: &str) -> String { format!("{}/release/{name}", std::env::var("CARGO_TARGET_DIR").unwrap()) }
        pub fn plain() -> f64 { black_box(1e4) }
        pub fn child() -> f64 {
            let output = Command::new(built("app")).output().unwrap();
            String::from_utf8(output.stdout).unwrap().parse().unwrap()
        }
        extern "C" {
            fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
            fn dlsym(library: *mut c_void, name: *const c_char) -> extern "C" fn() -> f64;
        }
        pub fn library() -> f64 { unsafe { dlsym(dlopen(c"libdep.so".as_ptr(), 2), c"cost".as_ptr())() } }
        #[inline(never)] fn generate() -> String { black_box("10000").into() }
        pub fn made() -> f64 {
            if !fs::exists("made").unwrap() { fs::write("made", generate()).unwrap() }
            fs::read_to_string("made").unwrap().parse().unwrap()
        }
        pub fn remade() -> f64 { made() + 1.0 }
        pub fn itself() -> f64 { 1e4 + (fs::read(std::env::current_exe().unwrap()).unwrap().len() % 2) as f64 }"#;
    let repository = with_library(code);
    let manifest = fs::read_to_string(repository.folder.join("dep/Cargo.toml")).unwrap();
    let library = |time| format!("#[no_mangle] pub extern \"C\" fn cost() -> f64 {{ {time} }}");
    let program = |time| format!("fn main() {{ print!(\"{time}\") }}");
    repository
        .write(
            "dep/Cargo.toml",
            &(manifest + "[lib]\ncrate-type = ['cdylib', 'rlib']"),
        )
        .write("dep/src/lib.rs", &library("1e4"))
        .write("src/main.rs", &program("1e4"))
        .commit("Start");
    repository
        .write("dep/src/lib.rs", &library("2e4"))
        .write("src/main.rs", &program("2e4"))
        .write("src/lib.rs", &code.replace("10000", "20000"));
    let gate = repository.gate(&["HEAD"], 1);
    assert_eq!(
        timed(&gate),
        [
            "child regressed",
            "itself unchanged",
            "library regressed",
            "made regressed",
            "remade regressed"
        ]
    );
    gate.says("libdep.so");
}

#[test]
fn an_executable_that_cannot_be_taken_apart_counts_whole_and_says_so_once() {
    let repository = Repository::new();
    repository
        .write(
            "benchtrail.toml",
            "rustflags = ['-Crelocation-model=static']",
        )
        .commit("Start");
    repository.library("13e3", "10e3").commit("Slow a down");
    repository
        .library("15e3", "10e3")
        .commit("Slow a down more");
    let gate = repository.gate(&["HEAD~1"], 1);
    assert_eq!(timed(&gate), ["a regressed", "b unchanged", "d unchanged"]);
    let walk = repository.walk(&[]);
    for said in [gate.stdout, walk.stderr] {
        assert_eq!(
            said.matches("not position-independent").count(),
            1,
            "{said}"
        );
    }
}

#[test]
fn a_walk_times_each_version_of_a_benchmark_once_and_carries_the_rest() {
    let repository = Repository::new();
    repository.commit("Start");
    let first = repository.library("13e3", "10e3").commit("Slow a down");
    let second = repository.library("13e3", "20e3").commit("Slow b down");
    repository
        .library("/* Why. */ 13e3", "20e3 + 0.0")
        .commit("Explain");
    // As an earlier version, or another machine, stored it.
    repository.walk(&["HEAD~2", "--time-all"]);
    repository.take_runs();
    let walk = repository
        .walk(&[])
        .says("2 skipped since no change is within reach");
    assert_eq!(walk.changes("a"), [(first, 130)]);
    assert_eq!(walk.changes("b"), [(second, 200)]);
    assert_eq!(walk.trend("a"), [100, 130, 130, 130]);
    assert_eq!(walk.steps("b")[0]["reaches"], json!(["app::b"]));
    let carried = |walk: &Outcome| {
        let series = walk.item("series", "d", "time");
        let points = series["points"].as_array().unwrap().iter();
        points.filter(|point| point["carried"] == true).count()
    };
    assert_eq!(carried(&walk), 2);
    let runs = repository.take_runs();
    assert!(
        runs.iter().filter(|name| *name == "d").count() < 12,
        "{runs:?}"
    );

    repository.publish().benchtrail(&["sync"]).expect(0);
    repository
        .benchtrail(&["sync", "--db=../other.db"])
        .expect(0);
    assert_eq!(repository.walk(&["--db=../other.db"]).stdout, walk.stdout);
    assert_eq!(repository.take_runs(), [""; 0]);
    assert_eq!(carried(&repository.walk(&["--time-all"])), 0);
}

#[test]
fn the_default_walk_sees_a_change_at_its_oldest_commit() {
    let repository = Repository::new();
    repository.commit("Start");
    let tenth = repository.library("13e3", "10e3").commit("Slow a down");
    for step in 1..10 {
        repository
            .dependency(&format!("10e3 + {step}.0"))
            .commit("Edit");
    }
    assert_eq!(repository.walk(&[]).changes("a"), [(tenth, 130)]);
}

#[test]
fn a_walk_finds_the_slowdown_that_a_lighter_benchmark_hides() {
    let repository = Repository::new();
    let suite = |rounds| format!(r#"("a", || app::a() * {rounds}), ("b", app::b)"#);
    repository.suite(&suite("2.0")).commit("Start");
    repository.suite(&suite("1.0")).library("20e3", "10e3");
    let hidden = repository.commit("Slow down, and do less");
    let gate = repository.gate(&["HEAD~1"], 1);
    assert_eq!(gate.verdicts(), ["a regressed 200", "b unchanged 100"]);
    let walk = repository.walk(&[]);
    assert_eq!(walk.changes("a"), [(hidden, 100)]);
    assert_eq!(
        walk.steps("a")[0]["code_ratio"].as_f64().map(f64::round),
        Some(2.0)
    );
    assert_eq!(walk.changes("b"), []);
    repository.take_runs();
    repository
        .benchtrail(&["run"])
        .expect(0)
        .says("+100.0%, slower");
    assert_eq!(repository.take_runs(), [""; 0]);
}

#[test]
fn a_skipped_benchmark_is_still_held_against_one_that_changed() {
    let repository = Repository::new();
    let rule = "[[rule]]\nbenchmarks = 'a$'\nrelative-to = 'b'\nmax-ratio = 1.5";
    repository.write("benchtrail.toml", rule).commit("Start");
    repository.library("10e3", "5e3");
    repository.gate(&["HEAD"], 1).says("it is 2.00 times");
}

#[test]
fn an_audit_times_the_skipped_and_names_what_moved() {
    let repository = Repository::new();
    // The numbers of lines are left out when code is compared.
    let b = "1e4 * std::panic::Location::caller().line() as f64";
    repository.library("10e3", b).commit("Start");
    repository.library("13e3\n\n", b).commit("Slow a down");
    repository
        .benchtrail(&["doctor", "--audit", "HEAD~1..HEAD"])
        .expect(0)
        .says("a gate skips 2 of 3 benchmarks")
        .says("app/suite/b moved +100.0%")
        .says("of 2 skipped benchmarks timed, 1 stayed within 5%");
}

#[test]
fn a_program_that_a_benchmark_starts_counts_by_its_code_and_not_by_its_lines() {
    let repository = Repository::new();
    let run = r#"("a", || {
        let output = std::process::Command::new(env!("CARGO_BIN_EXE_app")).output().unwrap();
        String::from_utf8(output.stdout).unwrap().parse().unwrap()
    })"#;
    let main = |start, time| {
        format!(r#"{start}fn main() {{ assert!(app::a() > 0.0); print!("{time}") }}"#)
    };
    repository
        .suite(run)
        .write("src/main.rs", &main("", 10_000))
        .commit("Start");
    repository.write("src/main.rs", &main("// A comment.\n", 10_000));
    assert_eq!(
        repository.gate(&[], 0).item("benchmarks", "a", "time")["skipped"],
        "unreached"
    );
    repository.write("src/main.rs", &main("", 20_000));
    assert_eq!(repository.gate(&[], 1).verdicts(), ["a regressed 200"]);
}

#[test]
fn a_run_of_prose_is_passed_over_unless_a_build_or_a_benchmark_uses_it() {
    let repository = Repository::new();
    let read = r#"std::fs::read_to_string("data/read.md").unwrap().parse().unwrap()"#;
    let edit = |path, text| repository.write(path, text).commit("Edit prose");
    repository
        .library(r#"include_str!("../built.md").parse().unwrap()"#, read)
        .write("built.md", "10000");
    edit("data/read.md", "10000");
    let idle = |texts: [&'static str; 3]| texts.map(|text| edit("notes.md", text));
    idle(["1", "2", "3"]);
    let built = edit("built.md", "13000");
    idle(["4", "5", "6"]);
    let read = edit("data/read.md", "20000");
    idle(["7", "8", "9"]);
    let walk = repository.walk(&["--all", "--verbose"]);
    assert_eq!(
        [walk.changes("a"), walk.changes("b")],
        [[(built, 130)], [(read, 200)]]
    );
    assert_eq!(walk.trend("d"), [100; 12]);
    assert_eq!(
        walk.stderr.matches("only prose that nothing uses").count(),
        6
    );
}
