//! The one comment on a pull request.

use anyhow::{Context, Result, bail};
use benchtrail_reports::markdown;
use model::{Comparison, text};
use serde_json::{Value, json};

use super::api::Api;
use super::job::event;
use super::retry::with_retries;
use crate::error::Usage;

/// GitHub's limit is 65,536 characters.
const LARGEST_COMMENT: usize = 65_000;

/// It starts our comment, and doesn't show.
const MARK: &str = "<!-- benchtrail -->\n";

const REFUSED: &str = "cannot post the comment, which takes `pull-requests: write`";

/// Returns what it did. With no comparison, it only withdraws an earlier one.
pub(crate) fn comment(comparison: Option<&Comparison>) -> Result<String> {
    let (event, api) = (event()?, Api::of_job()?);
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
    // GitHub may store a comment and still answer with an error, so each attempt looks first.
    with_retries(|| {
        let earlier = api.find(&comments, &[], is_ours)?;
        match earlier.and_then(|comment| comment["id"].as_u64()) {
            Some(id) => api
                .send("PATCH", &format!("issues/comments/{id}"), &body)
                .context(REFUSED)
                .map(|_| format!("Updated the comment on #{number}")),
            None if comparison.is_some() => api
                .send("POST", &comments, &body)
                .context(REFUSED)
                .map(|_| format!("Commented on #{number}")),
            None => Ok("There is no result to post".to_owned()),
        }
    })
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
