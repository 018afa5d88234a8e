//! Deploys the report to GitHub Pages.
//!
//! actions/deploy-pages always names a deployment by the workflow's commit, and Pages
//! ignores a second one of that name while it reports success. So we name it ourselves.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::api::Api;
use super::job::{set_output, variable};
use super::retry::with_retries;
use crate::cli::arguments::Publish;
use crate::error::Usage;

/// The end of the title of each page, in every release.
const OUR_TITLE: &str = " · benchtrail</title>";

/// Pages gives up on a deployment after this long.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

const FAILED: [&str; 4] = [
    "deployment_failed",
    "deployment_content_failed",
    "deployment_cancelled",
    "deployment_lost",
];

/// Returns what it did.
pub(crate) fn publish(arguments: &Publish) -> Result<String> {
    let api = Api::of_job()?;
    let site = api
        .get("/pages")
        .context("cannot read the settings of Pages")?;
    let site = site.context(Usage(
        "Pages is off; in the repository's settings, set its source to GitHub Actions".into(),
    ))?;
    let address = site["html_url"]
        .as_str()
        .context("the site has no address")?;
    if !arguments.allow_public && site["public"] != false {
        let repository = api.get("")?.unwrap_or_default();
        ensure!(
            repository["private"] == false,
            Usage(format!(
                "the repository is private, and anyone can read {address}. The report shows commit \
                 subjects, names of files and lines of code; to publish it anyway, add --allow-public"
            ))
        );
    }
    if !arguments.replace {
        ensure_ours(&api, &site, address)?;
    }

    let request = json!({
        "artifact_id": arguments.artifact,
        "pages_build_version": arguments.commit,
        "oidc_token": identity(&api).context("the job needs `id-token: write`")?,
    });
    // Pages deploys each commit once, so a second request does no harm.
    let deployment = with_retries(|| api.send("POST", "pages/deployments", &request))
        .context("cannot deploy the report, which takes `pages: write`")?;
    wait(&api, deployment["id"].as_str().unwrap_or(&arguments.commit))?;
    set_output("page-url", address)?;
    Ok(format!("Published the report at {address}\n"))
}

fn ensure_ours(api: &Api, site: &Value, address: &str) -> Result<()> {
    let cause = if site["build_type"] == "legacy" {
        "is built from a branch"
    } else if site["public"] == false {
        "is private, so it can't be checked for being an earlier report"
    } else {
        match api
            .page(address, None)
            .with_context(|| format!("cannot read {address}"))?
        {
            Some(page) if !page.contains(OUR_TITLE) => "is not a report of benchtrail",
            None if has_deployed(api)? => "has no front page, so it is not a report of benchtrail",
            _ => return Ok(()),
        }
    };
    bail!(Usage(format!(
        "the site {address} {cause}. A repository has only one site; to publish the report in its place, add --replace"
    )))
}

/// This job is a deployment too, and so was each one that refused to publish.
fn has_deployed(api: &Api) -> Result<bool> {
    let has_succeeded = |deployment: &Value| {
        let path = format!("deployments/{}/statuses", deployment["id"]);
        let success = api.find(&path, &[], |status| status["state"] == "success");
        !matches!(success, Ok(None))
    };
    let found = api.find(
        "deployments",
        &[("environment", "github-pages")],
        has_succeeded,
    );
    Ok(found
        .context("the job needs `deployments: read`")?
        .is_some())
}

/// The token that tells Pages which workflow and branch ask.
fn identity(api: &Api) -> Result<Value> {
    let address = variable("ACTIONS_ID_TOKEN_REQUEST_URL")?;
    let answer = api.page(&address, Some(&variable("ACTIONS_ID_TOKEN_REQUEST_TOKEN")?))?;
    let mut answer: Value = serde_json::from_str(&answer.unwrap_or_default())?;
    Ok(answer["value"].take())
}

fn wait(api: &Api, deployment: &str) -> Result<()> {
    let start = Instant::now();
    loop {
        // A failed look says nothing about the deployment.
        let seen = api.get(&format!("/pages/deployments/{deployment}"));
        let seen = seen.ok().flatten().unwrap_or_default();
        let status = seen["status"].as_str().unwrap_or("unknown");
        if status == "succeed" {
            return Ok(());
        }
        ensure!(
            !FAILED.contains(&status) && start.elapsed() < LONGEST_WAIT,
            "Pages did not deploy the report; its status is `{status}`"
        );
        process::check_interrupt()?;
        std::thread::sleep(
            start
                .elapsed()
                .clamp(Duration::from_millis(200), Duration::from_secs(5)),
        );
    }
}
