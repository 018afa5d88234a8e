//! The `data.js` of github-action-benchmark: one assignment of a JSON document.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use model::Better;
use serde::Deserialize;

use super::Table;
use super::entry::Entry;
use super::list::{self, Bench};
use super::runs::Runs;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    #[serde(default)]
    repo_url: String,
    /// Each suite's runs, in the order in which they ended.
    #[serde(borrow)]
    entries: BTreeMap<String, Vec<Run<'a>>>,
}

#[derive(Deserialize)]
struct Run<'a> {
    commit: Commit,
    /// When it ran, in milliseconds of Unix time.
    date: Option<serde_json::Number>,
    #[serde(default)]
    tool: String,
    #[serde(borrow)]
    benches: Vec<Bench<'a>>,
}

#[derive(Deserialize)]
struct Commit {
    id: String,
    message: Option<String>,
    timestamp: Option<String>,
    url: Option<String>,
}

impl Run<'_> {
    /// For a pull request, the action's timestamp is of the repository's last update, and
    /// says nothing of the commit.
    fn commit_date(&self) -> String {
        let Commit { timestamp, url, .. } = &self.commit;
        let is_pull = url.as_ref().is_some_and(|url| url.contains("/pull/"));
        let own = timestamp.clone().filter(|_| !is_pull);
        own.or_else(|| self.date.as_ref().map(ToString::to_string))
            .unwrap_or_default()
    }
}

pub(super) fn recognises(text: &str) -> bool {
    let text = text.trim_start();
    text.starts_with("window.BENCHMARK_DATA")
        || text.starts_with('{') && text.contains("\"entries\"") && text.contains("\"benches\"")
}

pub(super) fn read(text: &str, table: &mut Table) -> Result<()> {
    let json = text[text.find('{').unwrap_or(0)..]
        .trim_end()
        .trim_end_matches(';');
    let document: Document =
        serde_json::from_str(json).context("it is not the data of github-action-benchmark")?;
    if let Some((_, name)) = document.repo_url.trim_end_matches('/').rsplit_once('/') {
        table.name = name.to_owned();
        table.commit_url = crate::project::git::commit_url(&document.repo_url);
    }
    let mut added = Runs::default();
    for (suite, runs) in &document.entries {
        for run in runs {
            add(suite, run, &mut added, table)
                .with_context(|| format!("at commit {}", run.commit.id))?;
        }
    }
    added.warn(table);
    let runs = document.entries.values().flatten();
    list::warn_of_valueless(runs.flat_map(|run| &run.benches), table);
    Ok(())
}

fn add(suite: &str, run: &Run, added: &mut Runs, table: &mut Table) -> Result<()> {
    let subject = run.commit.message.iter().flat_map(|all| all.lines()).next();
    let better = match &*run.tool {
        "customBiggerIsBetter" => Some(Better::Higher),
        "customSmallerIsBetter" => Some(Better::Lower),
        _ => None,
    };
    let ids = Vec::from_iter(
        run.benches
            .iter()
            .map(|one| format!("{suite:.1000}/{}", one.name)),
    );
    let date = &run.commit_date();
    let entries = run.benches.iter().zip(&ids).map(|(bench, benchmark)| {
        let entry = bench.entry();
        Entry {
            commit: &run.commit.id,
            subject: subject.unwrap_or_default(),
            date,
            benchmark,
            better: entry.better.or(better),
            ..entry
        }
    });
    added.add_run(&entries.collect::<Vec<_>>(), table)
}
