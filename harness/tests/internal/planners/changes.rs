//! What a walk confirms, and what it says of each change.

use serde_json::{Value, json};

use super::{started, started_with_one};
use crate::tests::simulation::{Call, Project};

#[test]
fn a_change_that_does_not_show_again_names_no_commit() {
    let project = started_with_one();
    // Charting takes 13 runs, and a neighbour slows this build alone for as long.
    project.script("a", |call| {
        if call.earlier_runs < 13 {
            10.45e3
        } else {
            10e3
        }
    });
    project.commit("Do no harm");
    let walk = project.walk(&[]).says("comparing 1 benchmark with");
    assert_eq!(walk.changes("a"), []);
}

#[test]
fn a_change_is_recovered_accepted_or_in_force() {
    let project = started();
    project.set("a", 13e3).commit("Slow a down");
    let fix = project.set("a", 10e3).commit("Undo that");
    project
        .set("a", 11e3)
        .set("b", 12e3)
        .commit("Validate\n\nBenchtrail-Accept: 15%");
    let last = project.set("d", 11e3).commit("Slow d down");

    let walk = project.walk(&[]);
    let recovered = walk
        .steps("a")
        .into_iter()
        .map(|step| step["recovered_at"].clone());
    assert_eq!(
        Vec::from_iter(recovered),
        [json!(fix), json!(null), json!(null)]
    );
    assert_eq!(walk.steps("a")[2]["labels"], json!(["accepted"]));
    assert_eq!(walk.steps("b")[0]["labels"], json!([]));
    assert_eq!(walk.list("causes")[3]["files"], json!(["src/lib.rs"]));

    project.config(&format!(
        "[[accept]]\ncommit = '{last:.9}'\nup-to = '10%'\nreason = 'Safer'"
    ));
    assert_eq!(
        project.walk(&[]).steps("d")[0]["accepted"],
        "benchtrail.toml: Safer"
    );
    let open = project
        .benchtrail(&["report"])
        .expect(0)
        .says("app/suite/b: +20.0%, slower");
    assert!(!open.stdout.contains("app/suite/d"), "{}", open.stdout);
}

#[test]
fn many_small_slowdowns_are_one_drift() {
    let project = Project::with(&["a"]);
    let commit = |index| {
        project
            .set("a", f64::from(10_000 + 90 * index))
            .commit("Add a little")
    };
    let commits: Vec<_> = (0..10).map(commit).collect();
    let [drift] = &project.walk(&[]).steps("a")[..] else {
        panic!("not one change")
    };
    assert_eq!(
        [&drift["kind"], &drift["previous"], &drift["until"]],
        ["drift", &commits[0], &commits[9]]
    );
    project
        .benchtrail(&["report"])
        .expect(0)
        .says("Drift")
        .says("+8.1%, slower");
}

#[test]
fn self_reported_metrics_and_facts_are_kept() {
    let reporting = |size: f64, engine: &'static str| {
        move |call: &mut Call| {
            call.report(json!({"metric": "size", "unit": "B", "value": size}));
            call.report(json!({"metric": "latency", "unit": "ns", "samples": [1, 2, 9]}));
            call.report(json!({"facts": {"engine": engine}}));
            10e3
        }
    };
    let project = Project::with(&["a"]);
    project.script("a", reporting(0.0, "ort")).commit("Start");
    project.script("a", reporting(64.0, "rten")).commit("Grow");
    let walk = project.walk(&[]);
    let size = &walk.item("series", "a", "size")["changes"][0];
    assert_eq!([&size["from"], &size["to"]], [0.0, 64.0]);
    assert!(size["ratio"].is_null());
    assert_eq!(
        walk.item("series", "a", "latency")["points"][1]["percentiles"]["p50"],
        2.0
    );
    let mark = &walk.item("series", "a", "time")["marks"][0];
    assert_eq!(
        [&mark["name"], &mark["from"], &mark["to"]],
        ["engine", "ort", "rten"]
    );
}

#[test]
fn a_mean_that_leaves_the_median_behind_is_a_step_until_it_comes_back() {
    let project = started_with_one();
    project.script("a", |call| {
        call.skew = Some(5.0);
        10e3
    });
    let slower = project.commit("Be slow for one input");
    let ratios = || {
        let changes = project.walk(&[]).item("series", "a", "mean time")["changes"].clone();
        let ratio = |one: &Value| {
            (
                one["commit"].clone(),
                (one["ratio"].as_f64().unwrap() * 100.0).round(),
            )
        };
        Vec::from_iter(changes.as_array().unwrap().iter().map(ratio))
    };
    assert_eq!(ratios(), [(json!(slower), 500.0)]);
    let fix = project.set("a", 10e3).commit("Fix that");
    assert_eq!(ratios(), [(json!(slower), 500.0), (json!(fix), 20.0)]);
}
