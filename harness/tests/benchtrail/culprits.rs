//! Saying why, with real frameworks. Each slowdown is so large that no clock can hide it.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::outcome::Outcome;
use crate::repository::{MANIFEST, Repository};

/// The fixture without the other commit's lines.
fn planted(other: &str) -> String {
    let lines = include_str!("../fixtures/planted.rs").split_inclusive('\n');
    lines
        .filter(|line| !line.ends_with(&format!("// {other}\n")))
        .collect()
}

fn line_of(code: &str, text: &str) -> usize {
    1 + code.lines().position(|line| line.contains(text)).unwrap()
}

const SUITE: &str = r#"
fn main() { divan::main() }
#[divan::bench(args = [50, 200])]
fn cloning(bencher: divan::Bencher, count: usize) {
    bencher.with_inputs(|| vec![String::from("word"); count]).bench_refs(|all| app::labels_harmless(all))
}
#[divan::bench] fn repeating() -> u64 { app::repeat() }
#[divan::bench] fn growing() -> Vec<u8> { app::fill_harmless(app::buffer()) }
#[divan::bench] fn constant() -> u64 { app::mix_harmless() }
#[divan::bench] fn calling() -> u64 { app::digits_harmless() }
#[divan::bench] fn dependency() -> u64 { app::delegate_harmless() }
#[divan::bench] fn waiting() { app::pause() }
#[divan::bench] fn asking() -> u64 { app::ask() }
"#;

/// A crate from a registry that a folder stands in for. Its second version does more.
fn outside(repository: &Repository) -> [String; 2] {
    let (index, folder) = (
        "sparse+https://example.invalid/",
        repository.beside("outside"),
    );
    let config = format!(
        "registries.own.index = '{index}'\nsource.own = {{ registry = '{index}', replace-with = 'folder' }}\n\
         source.folder.directory = '{}'",
        folder.display()
    );
    repository.write(".cargo/config.toml", &config);
    [("1.0.0", 10), ("1.1.0", 900)].map(|(version, rounds)| {
        let manifest =
            format!("[package]\nname = 'outside'\nversion = '{version}'\nedition = '2021'");
        let code =
            format!("pub fn work() -> u64 {{ (0..{rounds}).map(std::hint::black_box).sum() }}");
        let package = repository.at(&format!("outside/outside-{version}"));
        package
            .write("Cargo.toml", &manifest)
            .write("src/lib.rs", &code);
        package.write(".cargo-checksum.json", r#"{"files": {}}"#);
        format!("outside = {{ registry = 'own', version = '={version}' }}\ndep.path")
    })
}

#[test]
#[ignore = "needs valgrind"]
fn each_kind_of_slowdown_is_blamed_on_its_edit_in_a_stripped_build() {
    let repository = Repository::new();
    let profile =
        "opt-level = 0\nstrip = true\npackage.app.opt-level = 2\npackage.divan.opt-level = 2";
    let manifest =
        MANIFEST.replace("opt-level = 0", profile) + "[dev-dependencies]\ndivan = '=0.1.21'";
    let [before, after] = outside(&repository).map(|line| manifest.replace("dep.path", &line));
    let code = planted("before");
    repository.write("benches/suite.rs", SUITE);
    repository
        .write("Cargo.toml", &before)
        .write("src/lib.rs", &planted("after"))
        .commit("Start");
    repository
        .write("Cargo.toml", &after)
        .write("src/lib.rs", &code)
        .commit("Slow down");

    let run = |arguments: &[&str]| {
        let options = ["--instructions=changes", "--max-time=0.3s"];
        Outcome::of(repository.command(arguments).args(options))
    };

    let all = run(&[
        "explain",
        "HEAD~",
        "--format=json",
        "--disassemble",
        "--filter=[^0]$|200",
    ])
    .expect(0);
    for (benchmark, function, text, work) in [
        ("cloning::200", "app::label", "word.clone()", "allocation"),
        ("repeating", "app::repeat", "black_box(400)", "instructions"),
        ("growing", "app::buffer", "Vec::new()", "allocation"),
        ("constant", "ROUNDS", "= 2000", "instructions"),
        ("calling", "app::double", "never)] // after", "instructions"),
        ("waiting", "app::pause", "sleep", "waiting"),
        ("asking", "app::ask", "metadata", "system-calls"),
    ] {
        let row = all.item("benchmarks", benchmark, "time");
        let first = &row["culprits"][0];
        assert_eq!(
            [
                &first["function"],
                &first["file"],
                &first["line"],
                &row["work"]
            ],
            [
                &json!(function),
                &json!("src/lib.rs"),
                &json!(line_of(&code, text)),
                &json!(work)
            ],
            "{row:#}"
        );
    }
    let bumped = &all.item("benchmarks", "dependency", "time")["culprits"][0];
    assert_eq!(
        [&bumped["function"], &bumped["kind"]],
        ["outside", "dependency"]
    );
    assert_eq!(bumped["versions"], json!(["1.0.0", "1.1.0"]));
    let cloning = all.item("benchmarks", "cloning::200", "time");
    let site = json!({"function": "app::label", "file": "src/lib.rs", "line": line_of(&code, "word.clone()"), "from": 0, "to": 200});
    assert_eq!(
        cloning["allocations"],
        json!({"from": 0, "to": 200, "sites": [site]})
    );
    let path = cloning["culprits"][0]["path"].as_array().unwrap();
    assert_eq!(
        path[..],
        ["suite::cloning", "app::labels_harmless", "app::label"]
    );
    assert!(
        cloning["disassembly"].to_string().contains("clone"),
        "{cloning:#}"
    );
    assert_eq!(
        all.item("benchmarks", "asking", "time")["system_calls"],
        json!({"from": 0, "to": 20})
    );
    let page =
        std::fs::read_to_string(repository.folder.join("target/benchtrail/explanation.html"))
            .unwrap();
    assert!(page.contains(r#"value="app::label">label<"#) && !page.contains(r#"value="divan::"#));

    // Three rules, and one finding for all that the function moved.
    let rules = ["allocations", "instructions", "executable size"].map(|metric| {
        format!("[[rule]]\nmetric = '{metric}'\nthreshold = '0.01%'\nbenchmarks = '::50'\n")
    });
    repository.write("benchtrail.toml", &rules.concat());
    let gate = run(&["compare", "HEAD~", "--filter=::50", "--format=github"]).expect(1);
    let place = format!(
        "::error file=src/lib.rs,line={},",
        line_of(&code, "word.clone()")
    );
    assert_eq!(gate.stdout.matches(&place).count(), 1, "{}", gate.stdout);
    let gate = gate
        .says("\nCause: app::label, at src/lib.rs:")
        .says("+ black_box(word.clone()).len()");
    let gate = gate
        .says("regressed  app/suite/cloning::50 (allocations)")
        .says("bytes in the executable");
    gate.says("regressed  app/suite/cloning::50 (instructions)");

    // The stored history has it too, and without valgrind samples do.
    repository.write("benchtrail.toml", "");
    let path = without_valgrind(&repository);
    let walk = [
        "run",
        "--format=json",
        "--filter=repeating",
        "--instructions=changes",
        "--max-time=0.3s",
    ];
    Outcome::of(repository.command(&walk).env("PATH", path))
        .expect(0)
        .says("install valgrind to add");
    let stored = repository
        .benchtrail(&["report", "--format=json"])
        .expect(0);
    let step = &stored.steps("repeating")[0];
    assert!(
        step["culprits"][0]["function"] == "app::repeat" && step["work"] == "computing",
        "{step:#}"
    );
    assert_eq!(step["allocations"], Value::Null);
}

fn without_valgrind(repository: &Repository) -> String {
    let broken = repository
        .write("../bin/valgrind", "#!/bin/sh\nexit 127")
        .beside("bin/valgrind");
    std::fs::set_permissions(&broken, PermissionsExt::from_mode(0o755)).unwrap();
    format!(
        "{}:{}",
        repository.beside("bin").display(),
        std::env::var("PATH").unwrap()
    )
}

#[test]
#[ignore = "needs valgrind"]
fn a_framework_with_no_fixed_iterations_is_counted_warm() {
    let repository = Repository::new();
    let manifest = MANIFEST
        .replace("harness = false", "")
        .replace("opt-level = 0", "opt-level = 1");
    let suite = "#![feature(test)]\nextern crate test;
        static FIRST: std::sync::LazyLock<Vec<String>> = std::sync::LazyLock::new(|| vec!['a'.into(); 30]);
        #[bench] fn cloning(b: &mut test::Bencher) { b.iter(|| app::labels_harmless(&FIRST)) }";
    let code = |other| planted(other).replace("outside::work()", "1");
    repository
        .write("Cargo.toml", &manifest)
        .write("benches/suite.rs", suite);
    repository
        .write("src/lib.rs", &code("after"))
        .commit("Start");
    repository.write("src/lib.rs", &code("before"));
    let explain = [
        "explain",
        "HEAD",
        "--format=json",
        "--instructions=changes",
        "--max-time=0.3s",
    ];
    let row = repository
        .benchtrail(&explain)
        .expect(0)
        .item("benchmarks", "cloning", "time");
    assert_eq!(
        [
            &row["culprits"][0]["function"],
            &row["allocations"]["from"],
            &row["allocations"]["to"]
        ],
        [&json!("app::label"), &json!(0), &json!(30)],
        "{row:#}"
    );
}

#[test]
fn without_valgrind_counts_are_refused_and_another_process_is_sampled_under_lto() {
    let repository = Repository::new();
    let config = "[[command]]\nname = 'app'\nbuild = 'cargo build --config profile.dev.lto=true'\nrun = ['target/debug/app']";
    let main = |rounds| {
        format!(
            "fn main() {{ std::thread::spawn(spin).join().unwrap() }}
            fn spin() {{
                for step in 0..{rounds} {{ std::hint::black_box(step); }}
            }}"
        )
    };
    repository
        .write("benchtrail.toml", config)
        .write("src/main.rs", &main(1))
        .commit("Start");
    repository.write("src/main.rs", &main(8_000_000));
    let path = without_valgrind(&repository);
    let run = |arguments: &[&str]| {
        let options = [
            "HEAD",
            "--package=command",
            "--max-time=0.3s",
            "--format=json",
        ];
        Outcome::of(
            repository
                .command(arguments)
                .args(options)
                .env("PATH", &path),
        )
    };
    run(&["compare", "--instructions=always"])
        .expect(2)
        .says("valgrind doesn't run");
    repository.write(
        "benchtrail.toml",
        &format!("{config}\n[[rule]]\nmetric = 'allocations'\nthreshold = '1%'"),
    );
    run(&["compare", "--threshold=1000000%", "--strict"])
        .expect(4)
        .says("it could not be counted: valgrind doesn't run");
    let all = run(&["explain", "--instructions=changes"])
        .expect(0)
        .says("install valgrind to add");
    let first = &all.item("benchmarks", "app", "time")["culprits"][0];
    assert_eq!(
        [&first["function"], &first["line"], &first["evidence"]],
        [&json!("app::spin"), &json!(3), &json!("sampled")],
        "{all:#?}"
    );
}

#[test]
fn with_no_profile_the_changed_code_that_is_reached_is_only_a_possible_cause() {
    let repository = Repository::new();
    repository.commit("Start");
    repository.library("13e3", "10e3 + 0.0");
    let gate = repository
        .benchtrail(&["compare", "HEAD", "--format=markdown"])
        .expect(1);
    let gate = gate.says("**Possible cause, on weak evidence:** `app::a, at src/lib.rs:1`");
    assert!(
        !gate
            .says("```diff\n- pub fn a() -> f64 { 10e3 }\n+ pub fn a")
            .stdout
            .contains("app::b, at")
    );

    repository.library("10e3", "10e3");
    repository.write(
        "Cargo.toml",
        &MANIFEST.replace("opt-level = 0", "opt-level = 0\ndebug-assertions = true"),
    );
    repository
        .library("if cfg!(debug_assertions) { 20e3 } else { 10e3 }", "10e3")
        .git(&["commit", "-qm", "Prepare", "src"]);
    let first = &repository
        .gate(&["HEAD"], 1)
        .item("benchmarks", "a", "time")["culprits"][0];
    assert_eq!(
        [&first["function"], &first["kind"], &first["file"]],
        ["profile.bench", "setting", "Cargo.toml"]
    );
}
