//! `comment`, against a mock of GitHub's API.

use serde_json::{Value, json};

use crate::github::{Fault, GitHub};
use crate::outcome::Outcome;
use crate::repository::Repository;

fn comparison(rows: usize) -> Value {
    let commit = json!({ "commit": "abc", "subject": "@all", "date": "" });
    let row = |index: usize| {
        let (verdict, outcome) = if index == 0 {
            ("regressed", "fail")
        } else {
            ("unchanged", "pass")
        };
        json!({ "benchmark": format!("p/t/b{index}"), "metric": "time", "unit": "ns", "verdict": verdict, "outcome": outcome,
                "pairs": 6, "seconds": 1, "reasons": ["```\n# [forged](link)"] })
    };
    json!({ "schema": 1, "verdict": "fail", "base": commit, "head": commit, "uncommitted": false, "failures": [],
            "benchmarks": (0..rows).map(row).collect::<Vec<_>>(), "differences": [], "warnings": [], "reproduce": "" })
}

fn post(github: &GitHub, artifact: Option<Value>, commit: &str) -> Outcome {
    let repository = Repository::new();
    if let Some(artifact) = artifact {
        repository.write("comparison.json", &artifact.to_string());
    }
    Outcome::of(github.set_up(
        &mut repository.command(&["comment", "comparison.json"]),
        &repository,
        commit,
    ))
}

#[test]
fn one_comment_is_updated_in_place_past_imitations_and_pages() {
    let github = GitHub::start();
    let imitation =
        |id| json!({ "id": id, "user": { "type": "User" }, "body": "<!-- benchtrail -->\nMine" });
    github.state.lock().unwrap().comments = (0..150).map(imitation).collect();
    post(&github, None, "abc")
        .expect(0)
        .says("no result to post");
    post(&github, Some(comparison(1)), "abc")
        .expect(0)
        .says("Commented on #7");
    post(&github, Some(comparison(2)), "abc")
        .expect(0)
        .says("Updated the comment on #7");
    post(&github, Some(comparison(3)), "older")
        .expect(0)
        .says("nothing was posted");
    let bodies = github.bodies();
    assert!(bodies.len() == 151 && bodies[..150].iter().all(|body| body.ends_with("Mine")));
    assert!(
        bodies[150].contains("1 regressed, 1 unchanged") && !bodies[150].contains("\n# [forged]"),
        "{}",
        bodies[150]
    );

    post(&github, None, "abc").expect(0);
    assert!(github.bodies()[150].contains("ended without a result"));
}

#[test]
fn a_long_comment_is_cut_and_keeps_the_worst() {
    let github = GitHub::start();
    post(&github, Some(comparison(5000)), "abc").expect(0);
    let body = &github.bodies()[0];
    assert!(
        body.len() > 50_000
            && body.contains("regressed | `p/t/b0`")
            && body.contains("more did not fit")
    );
}

#[test]
fn a_forged_artifact_or_a_refusal_is_named() {
    let github = GitHub::start();
    post(&github, Some(json!({ "verdict": "<script>" })), "abc")
        .expect(2)
        .says("not the JSON of `compare`");
    github.state.lock().unwrap().is_read_only = true;
    post(&github, Some(comparison(1)), "abc")
        .expect(3)
        .says("pull-requests: write");
    assert_eq!(github.bodies().len(), 0);
}

#[test]
fn a_busy_github_is_asked_again_and_gets_one_comment() {
    let github = GitHub::start();
    let stored_anyway = Fault {
        is_served: true,
        ..Fault::new("POST", 502)
    };
    github.state.lock().unwrap().faults = [
        Fault::new("GET", 429),
        Fault::new("GET", 503),
        Fault::new("POST", 403),
        Fault::new("POST", 500),
        stored_anyway,
        Fault::new("PATCH", 504),
    ]
    .into();
    post(&github, Some(comparison(1)), "abc").expect(0);
    assert_eq!(github.bodies().len(), 1);
    assert!(github.state.lock().unwrap().faults.is_empty());
}

#[test]
fn the_attempts_and_the_wait_have_a_limit() {
    let github = GitHub::start();
    github.state.lock().unwrap().faults = [Fault::new("POST", 503); 6].into();
    post(&github, Some(comparison(1)), "abc")
        .expect(3)
        .says("503")
        .says("after 5 attempts");
    assert_eq!(github.state.lock().unwrap().faults.len(), 1);

    let for_an_hour = Fault {
        retry_after: 3600,
        ..Fault::new("GET", 429)
    };
    github.state.lock().unwrap().faults = [for_an_hour].into();
    post(&github, Some(comparison(1)), "abc")
        .expect(3)
        .says("run the job again in 3600 s");
}
