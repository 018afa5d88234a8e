//! The gate's config, and accepted slowdowns.

use crate::repository::Repository;

/// `a` reports `app::b` as its `size`, a hundred latencies whose slowest five are
/// `dep::d`, and an engine that depends on its own time.
const REPORTING: &str = r##"("a", || {
    fake::report("a", &format!(r#""metric": "size", "unit": "B", "value": {}"#, app::b()));
    fake::report("a", &format!(r#""metric": "rate", "unit": "fps", "better": "higher", "value": {}"#, 3e5 / app::a()));
    let samples = [vec![1e6; 95], vec![dep::d(); 5]].concat();
    fake::report("a", &format!(r#""metric": "latency", "unit": "ns", "samples": {samples:?}"#));
    fake::report("a", &format!(r#""facts": {{"engine": "{}"}}"#, if app::a() == 10001.0 { "rten" } else { "onnxruntime" }));
    app::a()
})"##;

fn reporting(config: &str) -> Repository {
    let repository = Repository::new();
    repository
        .suite(REPORTING)
        .library("10e3", "0.0")
        .dependency("150e6")
        .write("benchtrail.toml", config)
        .commit("Start");
    repository
}

#[test]
fn a_metric_is_gated_only_by_a_rule_and_zero_is_judged_absolutely() {
    let repository = reporting("");
    let gate = repository
        .library("10e3", "64.0")
        .gate(&[], 0)
        .says("size also moved: 0 B to 64 B");
    assert_eq!(gate.verdicts(), ["a unchanged 100"]);

    repository.write(
        "benchtrail.toml",
        "[[rule]]\nmetric = 'size'\nthreshold = '10%'",
    );
    let gate = repository.gate(&[], 1).says("from zero");
    assert_eq!(gate.verdicts(), ["a size regressed", "a unchanged 100"]);
    assert_eq!(
        repository
            .library("10e3 + 2.0", "0.0")
            .gate(&[], 0)
            .verdicts(),
        ["a size unchanged 100", "a unchanged 100"]
    );
    repository.write(
        "benchtrail.toml",
        "[[rule]]\nmetric = 'size'\ntolerance = '1 kB'",
    );
    let table = repository
        .library("10e3", "64.0")
        .benchtrail(&["compare"])
        .expect(0)
        .stdout;
    assert!(!table.contains("NaN") && !table.contains("inf"), "{table}");
}

#[test]
fn the_last_matching_threshold_wins() {
    let repository = Repository::new();
    let config = "threshold = '1%'\n[[rule]]\nbenchmarks = '/[ab]$'\nthreshold = '20%'\n[[rule]]\nbenchmarks = '/b$'\nthreshold = 8";
    repository.write("benchtrail.toml", config).commit("Start");
    let gate = repository
        .library("11e3", "11e3")
        .dependency("10.2e3")
        .gate(&[], 1);
    assert_eq!(
        gate.verdicts(),
        ["a unchanged 110", "b regressed 110", "d regressed 102"]
    );
}

#[test]
fn budgets_hold_a_percentile_and_a_least_rate() {
    let repository = reporting(
        "threshold = '99%'\n[[rule]]\nmetric = 'latency'\npercentile = 99\nmax = '200 ms'\n[[rule]]\nmetric = 'rate'\nmin = '24 fps'",
    );
    repository
        .library("12e3", "0.0")
        .gate(&[], 0)
        .says("150 ms, keeps the budget of at most 200 ms")
        .says("25 fps, keeps");
    let gate = repository
        .library("15e3", "0.0")
        .dependency("250e6")
        .gate(&[], 1)
        .says("250 ms, breaks")
        .says("20 fps, breaks");
    assert_eq!(
        gate.verdicts(),
        ["a latency failed", "a rate failed", "a unchanged 150"]
    );
    repository
        .write(
            "benchtrail.toml",
            "[[rule]]\nmetric = 'rate'\nmin = '24 ms'",
        )
        .benchtrail(&["compare"])
        .expect(2)
        .says("whose unit is `fps`");
}

#[test]
fn a_new_budget_is_checked_though_the_builds_are_equal() {
    let repository = reporting("[[rule]]\nmax = '20 us'");
    repository.write("tests/a.rs", "").gate(&[], 0);
    assert_eq!(repository.take_bursts().len(), 0);
    repository
        .write("benchtrail.toml", "[[rule]]\nmax = '5 us'")
        .gate(&[], 1)
        .says("breaks the budget");
    repository
        .library("7e3", "0.0")
        .gate(&[], 1)
        .says("the base doesn't surely keep it either, at 10 µs");
}

#[test]
fn a_silent_fallback_fails_and_names_the_fact() {
    let repository = reporting("[[rule]]\nbenchmarks = '/a$'\nfacts = { engine = 'onnxruntime' }");
    let gate = repository
        .library("10001.0", "0.0")
        .gate(&[], 1)
        .says("the fact engine must be onnxruntime, and is rten");
    assert_eq!(gate.verdicts(), ["a failed 100"]);

    let lost = r##"("a", || { fake::report("a", r#""unavailable": "no library""#); app::a() }), ("d", dep::d)"##;
    repository
        .suite(lost)
        .commit("Lose the library on both sides");
    repository
        .dependency("1.0")
        .gate(&[], 1)
        .says("the fact engine must be onnxruntime, but the benchmark doesn't run");
    repository
        .write("benchtrail.toml", "")
        .gate(&[], 0)
        .says("unavailable at the base too");
}

#[test]
fn a_fallback_is_held_to_a_multiple_of_its_primary() {
    let repository = Repository::new();
    repository
        .suite(r#"("primary::x", app::a), ("fallback::x", app::b)"#)
        .library("10e3", "18e3");
    repository
        .write(
            "benchtrail.toml",
            "[[rule]]\nbenchmarks = 'fallback::'\nrelative-to = 'primary::'\nmax-ratio = 2",
        )
        .commit("Start");
    repository
        .library("9.5e3", "18e3")
        .gate(&[], 0)
        .says("1.89 times app/suite/primary::x");
    let gate = repository
        .library("6e3", "18e3")
        .gate(&[], 1)
        .says("breaks the limit of 2");
    assert_eq!(
        gate.verdicts(),
        ["fallback::x failed 100", "primary::x improved 60"]
    );
}

#[test]
fn a_mistake_in_a_rule_is_said_plainly() {
    let repository = reporting("");
    repository.library("10e3", "1.0");
    for (rule, code, words) in [
        ("treshold = '1%'", 2, "unknown field `treshold`"),
        ("threshold = 0.05", 2, "`0.05` is not a percentage"),
        ("benchmarks = 'a'", 2, "[[rule]] number 1 asks nothing"),
        ("max = 200", 2, "needs a unit of time"),
        ("max = '1 s'\npercentile = 99", 2, "no samples of `time`"),
        ("max-ratio = 2.0", 2, "needs both"),
        (
            "benchmarks = 'typo'\nthreshold = '1%'",
            0,
            "the pattern `typo` of a [[rule]] matches no benchmark",
        ),
        (
            "metric = 'sise'\nmax = 1",
            0,
            "Inconclusive: 1 inconclusive",
        ),
        (
            "metric = 'sise'\nthreshold = '1%'",
            0,
            "reports `sise`; they have latency, mean time, rate, size, time",
        ),
    ] {
        repository
            .write("benchtrail.toml", &format!("[[rule]]\n{rule}"))
            .benchtrail(&["compare"])
            .expect(code)
            .says(words);
    }
}

#[test]
fn a_trailer_accepts_a_slowdown_up_to_its_size() {
    let repository = Repository::new();
    let base = repository.commit("Start");
    repository
        .library("11e3", "11e3")
        .commit("Validate\n\nbenchtrail-accept: 15% /a$\nBenchtrail-Accept: all");
    let gate = repository
        .gate(&[&base], 1)
        .says("is ignored: it states no percentage");
    assert_eq!(
        gate.verdicts(),
        ["a accepted 110", "b regressed 110", "d unchanged 100"]
    );
    repository.library("12e3", "10e3").commit("Validate more");
    repository
        .gate(&[&base], 1)
        .says("is over the 15% accepted by the Benchtrail-Accept trailer of");
    assert_eq!(
        repository.gate(&["HEAD~1", "--filter=/a$"], 1).verdicts(),
        ["a regressed 109"]
    );
}

#[test]
fn an_accept_in_the_config_is_spent_once_it_is_merged() {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#).commit("Start");
    repository.library("11e3", "1.0").write(
        "benchtrail.toml",
        "[[accept]]\nup-to = '15%'\nreason = 'Safer'",
    );
    assert_eq!(
        repository.gate(&[], 0).says("Safer").verdicts(),
        ["a accepted 110"]
    );
    repository.commit("Merge");
    assert_eq!(
        repository
            .library("12.1e3", "1.0")
            .gate(&[], 1)
            .says("spent")
            .verdicts(),
        ["a regressed 110"]
    );
}

#[test]
fn a_change_that_loosens_its_own_gate_is_shown_doing_so() {
    let repository = reporting("threshold = '5%'\n[[rule]]\nmetric = 'size'\nthreshold = '0%'");
    repository
        .library("13e3", "64.0")
        .write("benchtrail.toml", "threshold = '50%'");
    let gate = repository
        .gate(&[], 0)
        .says("accepted by this change's own benchtrail.toml");
    assert_eq!(gate.verdicts(), ["a accepted 130", "a size accepted"]);
    let expected = r#"the working tree's benchtrail.toml differs from the base's: it drops rule = { metric = "size", threshold = "0%" }, threshold = "5%", and sets threshold = "50%""#;
    assert_eq!(gate.list("warnings"), [expected]);
}

#[test]
fn a_rule_that_loses_its_last_benchmark_fails() {
    let repository = reporting("[[rule]]\nbenchmarks = '/a$'\nfacts = { engine = 'onnxruntime' }");
    let gate = repository
        .suite(r#"("d", dep::d)"#)
        .gate(&[], 1)
        .says("the fact engine must be onnxruntime");
    assert_eq!(gate.verdicts(), ["a failed", "d added"]);
}

#[test]
fn a_limit_on_a_rate_counts_how_much_lower_it_is() {
    let repository = Repository::new();
    let rated = |name, function| {
        format!(
            r##"("{name}", || {{ fake::report("{name}", &format!(r#""metric": "rate", "better": "higher", "value": {{}}"#, {function}())); 1.0 }}),"##
        )
    };
    repository
        .suite(&(rated("primary", "app::a") + &rated("fallback", "app::b")))
        .library("100.0", "10.0")
        .commit("Start");
    repository.write(
        "benchtrail.toml",
        "[[rule]]\nbenchmarks = 'fallback'\nmetric = 'rate'\nrelative-to = 'primary'\nmax-ratio = 2",
    );
    repository
        .gate(&[], 1)
        .says("app/suite/primary is 10.00 times this");
    repository.library("100.0", "60.0").gate(&[], 0);
}

#[test]
fn a_metric_whose_unit_changes_is_converted() {
    let repository = Repository::new();
    let reporting = |fields: &str| {
        let report = format!(r##"fake::report("a", r#""metric": "latency", {fields}"#)"##);
        repository.suite(&format!(r#"("a", || {{ {report}; app::a() }})"#))
    };
    let rule = "[[rule]]\nbenchmarks = 'a'\nmetric = 'latency'\nthreshold = '5%'";
    reporting(r#""unit": "us", "value": 1000"#)
        .write("benchtrail.toml", rule)
        .commit("Start");
    reporting(r#""unit": "ms", "value": 2"#).commit("Report milliseconds");
    let series = repository.walk(&[]).item("series", "a", "latency");
    let values = [0, 1].map(|index| series["points"][index]["value"].as_f64().unwrap());
    assert_eq!((values, &series["unit"]), ([1.0, 2.0], &"ms".into()));
    let row = repository
        .gate(&["HEAD~1"], 0)
        .item("benchmarks", "a", "latency");
    assert_eq!(row["ratio"], 2.0);
}
