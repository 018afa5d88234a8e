//! Code that a benchmark runs or loads, and that is not in its executable.

use crate::repository::{MANIFEST, Repository};

/// A benchmark `t` that takes as long as the member `tool` prints.
fn with_tool(command: &str) -> Repository {
    let repository = Repository::new();
    let output = format!("std::process::Command::new({command}.output().unwrap().stdout");
    let time = format!("String::from_utf8({output}).unwrap().parse().unwrap()");
    repository
        .write(
            "Cargo.toml",
            &MANIFEST.replace("[workspace]", "[workspace]\nmembers = ['tool']"),
        )
        .write(
            "tool/Cargo.toml",
            "[package]\nname = 'tool'\nedition = '2021'",
        )
        .write("tool/src/main.rs", r#"fn main() { print!("1000") }"#)
        .suite(&format!(r#"("t", || {time})"#))
        .commit("Start");
    repository.write("tool/src/main.rs", r#"fn main() { print!("2000") }"#);
    repository
}

#[test]
fn a_program_of_another_package_is_built_found_and_compared() {
    let repository = with_tool(r#""target/release/tool")"#);
    assert_eq!(
        repository.gate(&["HEAD"], 1).verdicts(),
        ["t regressed 200"]
    );
}

#[test]
fn so_is_one_that_the_benchmark_has_cargo_build() {
    let repository =
        with_tool(r#"env!("CARGO")).args(["run", "-q", "--manifest-path=tool/Cargo.toml"])"#);
    let slower = repository.commit("Slow the tool down");
    assert_eq!(repository.walk(&[]).changes("t"), [(slower, 200)]);
}

#[test]
fn so_is_a_library_that_the_script_of_an_outside_package_makes() {
    let repository = Repository::new();
    let script = r#"fn main() {
        let out = std::env::var("OUT_DIR").unwrap();
        let mut cc = std::process::Command::new("cc");
        assert!(cc.args(["-shared", "-fPIC", "k.c", "-o", &format!("{out}/libk.so")]).status().unwrap().success());
        println!("cargo:rustc-link-search=native={out}\ncargo:rustc-link-lib=k");
    }"#;
    let outside = repository.at("kernel");
    outside
        .write("Cargo.toml", "[package]\nname = 'kernel'\nedition = '2021'")
        .write("build.rs", script)
        .write("src/lib.rs", r#"extern "C" { pub fn k() -> f64; }"#)
        .git(&["init", "--quiet"]);
    repository.suite(r#"("k", || unsafe { kernel::k() })"#);
    for time in [10, 30] {
        let code = format!("double k(void) {{ return {time}e3; }}");
        let commit = outside.write("k.c", &code).commit("Change");
        let address = format!("file://{}", outside.folder.display()).replace(' ', "%20");
        let dependency =
            format!("[dependencies]\nkernel = {{ git = '{address}', rev = '{commit}' }}");
        repository.write(
            "Cargo.toml",
            &MANIFEST.replace("[dependencies]", &dependency),
        );
        repository.commit("Depend");
    }
    // cargo keeps its copy of the package there.
    let mut gate = repository.command(&["compare", "HEAD~1", "--format=json"]);
    let gate = crate::outcome::Outcome::of(gate.env("CARGO_HOME", repository.beside("home")));
    assert_eq!(gate.expect(1).verdicts(), ["k regressed 300"]);
}
