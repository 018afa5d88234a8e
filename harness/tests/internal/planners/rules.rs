//! The gate's config, and accepted slowdowns.

use serde_json::json;

use super::{started, started_with_one};
use crate::tests::simulation::{Call, Project};

/// What the benchmark `a` reports beside its time, from which its rate follows.
#[derive(Clone, Copy)]
struct Reported {
    time: f64,
    size: f64,
    /// The slowest five of a hundred latencies.
    slowest: f64,
    engine: &'static str,
}

const USUAL: Reported = Reported {
    time: 10e3,
    size: 0.0,
    slowest: 150e6,
    engine: "onnxruntime",
};

const LARGER: Reported = Reported {
    size: 64.0,
    ..USUAL
};

const NEEDS_ENGINE: &str = "[[rule]]\nbenchmarks = '/a$'\nfacts = { engine = 'onnxruntime' }";

impl Project {
    fn reports(&self, values: Reported) -> &Self {
        self.script("a", move |call| {
            let samples = [vec![1e6; 95], vec![values.slowest; 5]].concat();
            call.report(json!({"metric": "size", "unit": "B", "value": values.size}));
            call.report(json!({
                "metric": "rate", "unit": "fps", "better": "higher", "value": 3e5 / values.time,
            }));
            call.report(json!({"metric": "latency", "unit": "ns", "samples": samples}));
            call.report(json!({"facts": {"engine": values.engine}}));
            values.time
        })
    }
}

fn reporting(config: &str) -> Project {
    let project = Project::with(&["a"]);
    project
        .set("d", 10e3)
        .reports(USUAL)
        .config(config)
        .commit("Start");
    project
}

#[test]
fn a_metric_is_gated_only_by_a_rule_and_zero_is_judged_absolutely() {
    let project = reporting("");
    let gate = project
        .reports(LARGER)
        .gate(&[], 0)
        .says("size also moved: 0 B to 64 B");
    assert_eq!(gate.verdicts(), ["a unchanged 100"]);

    project.config("[[rule]]\nmetric = 'size'\nthreshold = '10%'");
    let gate = project.gate(&[], 1).says("from zero");
    assert_eq!(gate.verdicts(), ["a size regressed", "a unchanged 100"]);
    let gate = project.reports(USUAL).gate(&[], 0);
    assert_eq!(gate.verdicts(), ["a size unchanged 100", "a unchanged 100"]);

    project.config("[[rule]]\nmetric = 'size'\ntolerance = '1 kB'");
    let table = project
        .reports(LARGER)
        .benchtrail(&["compare"])
        .expect(0)
        .stdout;
    assert!(
        table.contains("64 B") && !table.contains("NaN") && !table.contains("inf"),
        "{table}"
    );
}

#[test]
fn the_last_matching_threshold_wins() {
    let project = Project::new();
    let config = "threshold = '1%'\n[[rule]]\nbenchmarks = '/[ab]$'\nthreshold = '20%'\n\
        [[rule]]\nbenchmarks = '/b$'\nthreshold = 8";
    project.config(config).commit("Start");
    project.set("a", 11e3).set("b", 11e3).set("d", 10.2e3);
    assert_eq!(
        project.gate(&[], 1).verdicts(),
        ["a unchanged 110", "b regressed 110", "d regressed 102"]
    );
}

#[test]
fn budgets_hold_a_percentile_and_a_least_rate() {
    let project = reporting(
        "threshold = '99%'\n[[rule]]\nmetric = 'latency'\npercentile = 99\nmax = '200 ms'\n\
         [[rule]]\nmetric = 'rate'\nmin = '24 fps'",
    );
    project
        .reports(Reported {
            time: 12e3,
            ..USUAL
        })
        .gate(&[], 0)
        .says("150 ms, keeps the budget of at most 200 ms")
        .says("25 fps, keeps");
    project.reports(Reported {
        time: 15e3,
        slowest: 250e6,
        ..USUAL
    });
    let gate = project
        .gate(&[], 1)
        .says("250 ms, breaks")
        .says("20 fps, breaks");
    assert_eq!(
        gate.verdicts(),
        ["a latency failed", "a rate failed", "a unchanged 150"]
    );
    project
        .config("[[rule]]\nmetric = 'rate'\nmin = '24 ms'")
        .gate(&[], 2)
        .says("whose unit is `fps`");
}

#[test]
fn a_budget_that_the_base_breaks_too_says_so() {
    started_with_one()
        .config("[[rule]]\nmax = '5 us'")
        .set("a", 7e3)
        .gate(&[], 1)
        .says("the base doesn't surely keep it either, at 10 µs");
}

#[test]
fn head_keeps_its_rules_where_the_base_fails() {
    let project = Project::with(&["a"]);
    project
        .config("[[rule]]\nmax = '15 us'")
        .panics("a", "broken")
        .commit("Start");
    let gate = project.set("a", 20e3).gate(&[], 1);
    gate.says("breaks the budget")
        .says("there is nothing to compare with");
}

#[test]
fn a_silent_fallback_fails_and_names_the_fact() {
    let project = reporting(NEEDS_ENGINE);
    let gate = project
        .reports(Reported {
            engine: "rten",
            ..USUAL
        })
        .gate(&[], 1);
    assert_eq!(gate.verdicts(), ["a failed 100"]);
    gate.says("the fact engine must be onnxruntime, and is rten");

    let unavailable = |call: &mut Call| {
        call.report(json!({"unavailable": "no library"}));
        10e3
    };
    project
        .suite(&[("a", "a"), ("d", "d")])
        .script("a", unavailable);
    project.commit("Lose the library on both sides");
    project
        .set("d", 1.0)
        .gate(&[], 1)
        .says("the fact engine must be onnxruntime, but the benchmark doesn't run");
    project
        .config("")
        .gate(&[], 0)
        .says("unavailable at the base too");
}

#[test]
fn a_fallback_is_held_to_a_multiple_of_its_primary() {
    let project = Project::new();
    project
        .suite(&[("primary::x", "a"), ("fallback::x", "b")])
        .set("b", 18e3)
        .config("[[rule]]\nbenchmarks = 'fallback::'\nrelative-to = 'primary::'\nmax-ratio = 2")
        .commit("Start");
    project
        .set("a", 9.5e3)
        .gate(&[], 0)
        .says("1.89 times app/suite/primary::x");
    let gate = project
        .set("a", 6e3)
        .gate(&[], 1)
        .says("breaks the limit of 2");
    assert_eq!(
        gate.verdicts(),
        ["fallback::x failed 100", "primary::x improved 60"]
    );
}

#[test]
fn a_limit_on_a_rate_counts_how_much_lower_it_is() {
    let rate = |value: f64| {
        move |call: &mut Call| {
            call.report(json!({"metric": "rate", "better": "higher", "value": value}));
            1.0
        }
    };
    let project = Project::with(&["primary", "fallback"]);
    project
        .script("primary", rate(100.0))
        .script("fallback", rate(10.0))
        .commit("Start");
    project.config(
        "[[rule]]\nbenchmarks = 'fallback'\nmetric = 'rate'\nrelative-to = 'primary'\nmax-ratio = 2",
    );
    project
        .gate(&[], 1)
        .says("app/suite/primary is 10.00 times this");
    project.script("fallback", rate(60.0)).gate(&[], 0);
}

#[test]
fn a_mistake_in_a_rule_is_said_plainly() {
    let project = reporting("");
    project.reports(LARGER);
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
        project.config(&format!("[[rule]]\n{rule}"));
        project.benchtrail(&["compare"]).expect(code).says(words);
    }
}

#[test]
fn a_trailer_accepts_a_slowdown_up_to_its_size() {
    let project = started();
    project.set("a", 11e3).set("b", 11e3);
    project.commit("Validate\n\nbenchtrail-accept: 15% /a$\nBenchtrail-Accept: all");
    let gate = project
        .gate(&["HEAD~1"], 1)
        .says("is ignored: it states no percentage");
    assert_eq!(
        gate.verdicts(),
        ["a accepted 110", "b regressed 110", "d unchanged 100"]
    );
    project
        .set("a", 12e3)
        .set("b", 10e3)
        .commit("Validate more");
    project
        .gate(&["HEAD~2"], 1)
        .says("is over the 15% accepted by the Benchtrail-Accept trailer of");
    assert_eq!(
        project.gate(&["HEAD~1", "--filter=/a$"], 1).verdicts(),
        ["a regressed 109"]
    );
}

#[test]
fn an_accept_in_the_config_is_spent_once_it_is_merged() {
    let project = started_with_one();
    project
        .set("a", 11e3)
        .config("[[accept]]\nup-to = '15%'\nreason = 'Safer'");
    assert_eq!(
        project.gate(&[], 0).says("Safer").verdicts(),
        ["a accepted 110"]
    );
    project.commit("Merge");
    let gate = project.set("a", 12.1e3).gate(&[], 1).says("spent");
    assert_eq!(gate.verdicts(), ["a regressed 110"]);
}

#[test]
fn a_change_that_loosens_its_own_gate_is_shown_doing_so() {
    let project = reporting("threshold = '5%'\n[[rule]]\nmetric = 'size'\nthreshold = '0%'");
    project
        .reports(Reported {
            time: 13e3,
            ..LARGER
        })
        .config("threshold = '50%'");
    let gate = project
        .gate(&["--time-all"], 0)
        .says("accepted by this change's own benchtrail.toml");
    assert_eq!(gate.verdicts(), ["a accepted 130", "a size accepted"]);
    let expected = r#"the working tree's benchtrail.toml differs from the base's: it drops rule = { metric = "size", threshold = "0%" }, threshold = "5%", and sets threshold = "50%""#;
    assert_eq!(gate.list("warnings"), [expected]);
}

#[test]
fn a_rule_that_loses_its_last_benchmark_fails() {
    let gate = reporting(NEEDS_ENGINE).suite(&[("d", "d")]).gate(&[], 1);
    assert_eq!(gate.verdicts(), ["a failed", "d added"]);
    gate.says("the fact engine must be onnxruntime");
}

#[test]
fn a_metric_whose_unit_changes_is_converted() {
    let latency = |value: f64, unit: &'static str| {
        move |call: &mut Call| {
            call.report(json!({"metric": "latency", "unit": unit, "value": value}));
            10e3
        }
    };
    let project = Project::with(&["a"]);
    project.config("[[rule]]\nbenchmarks = 'a'\nmetric = 'latency'\nthreshold = '5%'");
    project.script("a", latency(1000.0, "us")).commit("Start");
    project
        .script("a", latency(2.0, "ms"))
        .commit("Report milliseconds");
    let series = project.walk(&[]).item("series", "a", "latency");
    let values = [0, 1].map(|index| series["points"][index]["value"].as_f64().unwrap());
    assert_eq!((values, &series["unit"]), ([1.0, 2.0], &"ms".into()));
    let row = project
        .gate(&["HEAD~1"], 1)
        .item("benchmarks", "a", "latency");
    assert_eq!(row["ratio"], 2.0);
}
