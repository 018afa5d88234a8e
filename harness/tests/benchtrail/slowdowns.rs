//! Slowdowns that are easy to miss, and moves that are easy to take for one.

use crate::repository::Repository;

/// In a benchmark's body, whether this is a long burst.
const IS_LONG: &str = r#"std::env::args().any(|word| word == "--max-time=4")"#;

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
fn stalls_of_the_base_veto_nothing_even_without_time() {
    let base = format!("if {} % 4 == 0 {{ 900e3 }} else {{ 10e3 }}", runs("base"));
    let gate = changed(&base, "30e3").gate(&["--max-time=1ms"], 1);
    assert_eq!(gate.verdicts(), ["a regressed 300"]);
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

#[test]
fn what_starts_late_or_grows_or_comes_seldom_shows_in_long_runs() {
    let repository = changed(
        "10e3",
        &format!("if {IS_LONG} {{ 17.5e3 }} else {{ 10e3 }}"),
    );
    let late = repository.gate(&[], 1).says("in short ones it is 0.0%");
    assert_eq!(late.verdicts(), ["a regressed 175"]);
    assert_eq!(
        late.item("benchmarks", "a", "time")["long_ratio"]
            .as_f64()
            .map(|r| (r * 100.0).round()),
        Some(175.0)
    );

    repository.library(
        &format!("if {IS_LONG} {{ 42e3 }} else {{ 10.65e3 }}"),
        "0.0",
    );
    let growing = repository.gate(&[], 1).says("in long runs it is ×4.2");
    growing.says("head grows slower as it runs, from 10.65 µs in a short run to 42 µs");

    let seldom = format!(r#"if {IS_LONG} {{ std::env::set_var("SKEW", "1.24") }} 10e3"#);
    repository.library(&seldom, "0.0");
    repository
        .gate(&[], 0)
        .says("the mean moved +23.9% to +24.1% beyond the median")
        .says("some calls got much slower in app/suite/a");
    repository.write(
        "benchtrail.toml",
        "[[rule]]\nmetric = 'mean time'\nthreshold = '10%'",
    );
    let gated = repository.gate(&[], 1);
    assert_eq!(
        gated.item("benchmarks", "a", "mean time")["verdict"],
        "regressed"
    );

    repository.library(&format!(r#"assert!(!{IS_LONG}, "too many"); 10e3"#), "0.0");
    let broken = repository.gate(&[], 1);
    broken.says("fails in a long one at head: panicked");
}

#[test]
fn a_long_run_that_never_ends_is_excused_only_if_the_bases_is_the_same() {
    let hangs = |time| format!("if {IS_LONG} {{ loop {{ std::thread::park() }} }} {time}");
    let repository = changed("10e3", &hangs("10e3"));
    let options = ["--timeout=1s", "--strict", "HEAD"];
    repository.write("benchtrail.toml", "plain = '.'");
    repository
        .gate(&options, 1)
        .says("fails in a long one at head: timed out after 1s; --timeout raises the limit");
    repository.commit("Hang");
    repository.library(&hangs("10.1e3"), "0.0");
    repository
        .gate(&options, 0)
        .says("1 benchmark got no long run");
}

/// A long burst of the base is ended after 7 s.
#[test]
fn only_the_timeout_ends_a_long_run_of_head() {
    let sleeps = "std::thread::sleep(std::time::Duration::from_secs(8))";
    let repository = changed("10e3", &format!("if {IS_LONG} {{ {sleeps} }} 10e3"));
    repository.write("benchtrail.toml", "plain = '.'");
    let gate = repository.gate(&["--strict", "--timeout=1h"], 0);
    assert_eq!(gate.item("benchmarks", "a", "time")["long_ratio"], 1.0);
}

#[test]
fn one_stall_of_the_base_hides_no_late_slowdown() {
    for stall in [1, 2, 4] {
        let base = format!(
            "if {IS_LONG} && {} == {stall} {{ 90e3 }} else {{ 10e3 }}",
            runs("base")
        );
        let repository = changed(&base, &format!("if {IS_LONG} {{ 17.5e3 }} else {{ 10e3 }}"));
        repository.write("benchtrail.toml", "plain = '.'");
        assert_eq!(
            repository.gate(&["--time-all"], 1).verdicts(),
            ["a regressed 175"]
        );
    }
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn a_function_that_only_a_long_run_enters_is_reached() {
    let body =
        |late| format!("fn late() -> f64 {{ {late} }} if {IS_LONG} {{ late() }} else {{ 10e3 }}");
    let gate = changed(&body("10e3"), &body("20e3")).gate(&[], 1);
    assert_eq!(
        gate.item("benchmarks", "a", "time")["reaches"][0],
        "app::a::late"
    );
}

#[test]
fn a_base_that_fails_now_and_then_excuses_nothing() {
    let base = |works: &str| format!("assert!({} {works}); 10e3", runs("base"));
    let gate = changed(&base("% 4 != 0"), "30e3").gate(&[], 1);
    assert_eq!(gate.verdicts(), ["a regressed 300"]);
    gate.says("pairs in which the base failed are left out");

    let repository = changed(&base("< 6"), "10.1e3");
    repository.write("benchtrail.toml", "[[rule]]\nmax = '9 us'");
    let gate = repository.gate(&[], 1).says("breaks the budget");
    gate.says("there is nothing to compare with");
}

#[test]
fn a_peak_is_exact_only_if_it_repeats() {
    // So short a time gets samples of many iterations, and then a peak needs its own run.
    let body = |peak: &str| format!(r#"std::env::set_var("PEAK", ({peak}).to_string()); 100.0"#);
    let varying = |side| body(&format!("500 + {} % 5 * 50", runs(side)));
    let repository = changed(&varying("base"), &varying("head"));
    let rule = "[[rule]]\nmetric = 'peak bytes'\nthreshold = '30%'";
    repository.write("benchtrail.toml", rule);
    let row = repository
        .gate(&[], 0)
        .item("benchmarks", "a", "peak bytes");
    assert!(row["interval"][0] != row["interval"][1], "{row}");

    repository
        .library(&body("500"), "0.0")
        .commit("Hold one amount");
    repository.library(&body("700"), "0.0");
    repository
        .gate(&["HEAD"], 1)
        .says("500 B to 700 B")
        .says("the values are exact");
}

#[test]
fn what_is_unavailable_beside_a_broken_base_is_inconclusive() {
    let repository = changed("no Rust", "10e3");
    repository.suite(r#"("a", app::a), ("gpu", || { fake::report("gpu", "\"unavailable\": \"no device\""); 1.0 })"#);
    assert_eq!(repository.gate(&[], 0).json()["verdict"], "inconclusive");
}

#[test]
fn a_time_that_falls_to_nothing_is_no_improvement() {
    let repository = changed("10e3", "0.0");
    let gate = repository.gate(&[], 0);
    assert_eq!(gate.verdicts(), ["a inconclusive 0"]);
    gate.says("app/suite/a takes next to no time, so its work was probably optimised away");
    repository.commit("Drop the work");
    repository.walk(&[]).says("probably optimised away");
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
