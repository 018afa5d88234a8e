//! Slowdowns that are easy to miss, and moves that are easy to take for one.

use crate::repository::Repository;

/// In a benchmark's body, whether this is a long run.
const IS_LONG: &str = r#"std::env::args().all(|word| !word.starts_with("--max-time"))"#;

/// In a benchmark's body, how many times that side has run, from 1.
fn runs(side: &str) -> String {
    format!(
        r#"{{
            let path = std::env::var("MACHINE").unwrap() + "/{side}";
            let runs = std::fs::read(&path).unwrap_or_default().len() + 1;
            std::fs::write(path, vec![0; runs]).unwrap();
            runs
        }}"#
    )
}

/// With one benchmark, and these bodies at the base and in the working tree.
fn changed(base: &str, head: &str) -> Repository {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#).library(base, "0.0");
    repository.commit("Start");
    repository.library(head, "0.0");
    repository
}

#[test]
fn a_large_change_that_stays_in_doubt_stands_out_in_every_format() {
    // Over half of the pairs are far over, which is too few for any number of them to prove.
    let head = format!("if {} % 7 < 4 {{ 30e3 }} else {{ 9.9e3 }}", runs("head"));
    let repository = changed("10e3", &head);
    let options = [
        "compare",
        "--max-time=1ms",
        "--save-html=../page.html",
        "--save-json=../gate.json",
    ];
    repository
        .benchtrail(&[&options[..], &["--format=github"]].concat())
        .expect(4)
        .says("Inconclusive: 1 inconclusive, 1 PROBABLY REGRESSED")
        .says("::error file=src/lib.rs,line=1,title=inconclusive%3A app/suite/a")
        .says("warning: 1 benchmark probably regressed");
    let read = |name| std::fs::read_to_string(repository.beside(name)).unwrap();
    assert!(read("page.html").contains("1 PROBABLY REGRESSED</h1>"));
    let gate = serde_json::from_str(&read("gate.json")).unwrap();
    assert!(benchtrail_reports::markdown(&gate, usize::MAX).contains("1 PROBABLY REGRESSED\n"));
    assert!(gate.benchmarks[0].probably_regressed);
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn a_function_that_only_a_long_run_enters_is_reached() {
    let body =
        |late| format!("fn late() -> f64 {{ {late} }} if {IS_LONG} {{ late() }} else {{ 10e3 }}");
    let gate = changed(&body("10e3"), &body("20e3"))
        .write("benchtrail.toml", "env.SAMPLES = '100000'")
        .gate(&[], 1);
    assert_eq!(
        gate.item("benchmarks", "a", "time")["reaches"][0],
        "app::a::late"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn one_slow_file_fails_no_gate() {
    // The first file that it runs from is slow for good. A link keeps its number in use.
    let head = r#"use std::os::unix::fs::MetadataExt;
        let (own, slow) = (std::env::current_exe().unwrap(), std::env::var("MACHINE").unwrap() + "/slow");
        _ = std::fs::hard_link(&own, &slow);
        let number = |path: &std::path::Path| path.metadata().unwrap().ino();
        if number(&own) == number(slow.as_ref()) { 12.2e3 } else { 10e3 }"#;
    assert_eq!(
        changed("10e3", head).gate(&[], 0).verdicts(),
        ["a unchanged 100"]
    );
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn a_move_that_other_layouts_do_not_show_is_layout() {
    // The linker keeps a crate's functions together, in some order, unless it shuffles them.
    let head = |usual, shuffled| {
        let functions: String = (0..5)
            .map(|n| format!("fn f{n}() -> u8 {{ {n} }}"))
            .collect();
        format!(
            "{functions} let all = [f0, f1, f2, f3, f4].map(|one| one as usize);
            let spread = all.iter().max().unwrap() - all.iter().min().unwrap();
            if spread < 8192 {{ {usual} }} else {{ {shuffled} }}"
        )
    };
    let repository = changed("10e3", &head("11e3", "10.1e3"));
    let gate = repository.gate(&["--instructions=changes"], 0);
    let gate = gate.says("as first linked it is +10.0%, which is layout");
    assert_eq!(gate.verdicts(), ["a unchanged 101"]);
    // The build that was kept is still the first.
    repository.gate(&[], 1);

    let noisy = format!("[10.2e3, 11.6e3][{} % 2]", runs("head"));
    repository.library(&head("11e3", &noisy), "0.0");
    let gate = repository.gate(&["--instructions=changes"], 1);
    gate.says(
        "layout does not explain it: across 12 other orders of the same functions it is +8.8%",
    );

    repository.library(&head("40e3", "10.1e3"), "0.0");
    let gate = repository.gate(&["--instructions=changes"], 1);
    assert!(
        !gate.stderr.contains("Trying other layouts"),
        "{}",
        gate.stderr
    );
}
