//! GitHub Actions: a step's files, and the one comment on a pull request.

mod api;

use std::env;
use std::io::Write;

use anyhow::{Context, Result, bail};
use benchtrail_reports::{Comparison, Outcome, markdown, text, word};
use serde_json::{Value, json};

use self::api::Api;
use crate::error::Usage;

/// GitHub's limits are 1 MiB for a step's summary, and 65,536 characters for a comment.
const LARGEST_SUMMARY: usize = 1_000_000;
const LARGEST_COMMENT: usize = 65_000;

/// It starts our comment, and doesn't show.
const MARK: &str = "<!-- benchtrail -->\n";

pub(crate) fn write_step_files(comparison: &Comparison) -> Result<()> {
    let failing = comparison
        .benchmarks
        .iter()
        .filter(|row| row.outcome == Outcome::Fail)
        .count();
    let outputs = format!("verdict={}\nfailing={failing}\n", word(comparison.verdict));
    for (name, text) in [
        ("GITHUB_OUTPUT", outputs),
        ("GITHUB_STEP_SUMMARY", markdown(comparison, LARGEST_SUMMARY)),
    ] {
        if let Some(path) = env::var_os(name) {
            fs_err::OpenOptions::new()
                .create(true)
                .append(true)
                .open(path)?
                .write_all(text.as_bytes())?;
        }
    }
    Ok(())
}

fn variable(name: &str) -> Result<String> {
    let value = env::var(name).ok().filter(|value| !value.is_empty());
    value.with_context(|| {
        Usage(format!(
            "{name} is not set; `comment` runs in GitHub Actions"
        ))
    })
}

/// Returns what it did. With no comparison, it only withdraws an earlier one.
pub(crate) fn comment(comparison: Option<&Comparison>) -> Result<String> {
    let event: Value = serde_json::from_slice(&fs_err::read(variable("GITHUB_EVENT_PATH")?)?)?;
    let api = Api::new(
        &variable("GITHUB_API_URL")?,
        &variable("GITHUB_REPOSITORY")?,
        &variable("GITHUB_TOKEN")?,
    );
    let Some((number, commit)) = pull_request(&api, &event)? else {
        return Ok(
            "No open pull request ends at the measured commit, so nothing was posted".to_owned(),
        );
    };
    let result = comparison.map_or(
        "The gate ended without a result; see its log.\n\n".to_owned(),
        |comparison| markdown(comparison, LARGEST_COMMENT),
    );
    let body = json!({ "body": format!("{MARK}{result}As of {}.", text::short(&commit)) });

    // Anyone can copy the mark into a comment of their own.
    let is_ours = |comment: &Value| {
        comment["user"]["type"] == "Bot"
            && comment["body"]
                .as_str()
                .is_some_and(|body| body.starts_with(MARK))
    };
    let comments = format!("issues/{number}/comments");
    Ok(
        match api
            .find(&comments, &[], is_ours)?
            .and_then(|comment| comment["id"].as_u64())
        {
            Some(id) => api
                .send("PATCH", &format!("issues/comments/{id}"), &body)
                .map(|()| format!("Updated the comment on #{number}"))?,
            None if comparison.is_some() => api
                .send("POST", &comments, &body)
                .map(|()| format!("Commented on #{number}"))?,
            None => "There is no result to post".to_owned(),
        },
    )
}

/// Its number and head commit. They come from GitHub, never from the artifact, which a
/// fork controls.
fn pull_request(api: &Api, event: &Value) -> Result<Option<(u64, String)>> {
    let identify = |pull: &Value| {
        Some((
            pull["number"].as_u64()?,
            pull["head"]["sha"].as_str()?.to_owned(),
        ))
    };
    let run = &event["workflow_run"];
    match [
        &run["head_repository"]["owner"]["login"],
        &run["head_branch"],
    ]
    .map(Value::as_str)
    {
        // The event lists no pull request for a fork's run. After a newer push, none
        // matches.
        [Some(owner), Some(branch)] => {
            let is_it = |pull: &Value| pull["head"]["sha"] == run["head_sha"];
            Ok(api
                .find(
                    "pulls",
                    &[("state", "open"), ("head", &format!("{owner}:{branch}"))],
                    is_it,
                )?
                .as_ref()
                .and_then(identify))
        }
        _ if event["pull_request"].is_object() => Ok(identify(&event["pull_request"])),
        _ => bail!(Usage(
            "`comment` needs a `pull_request` or `workflow_run` event".into()
        )),
    }
}
