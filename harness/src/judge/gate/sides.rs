//! Chooses the two commits of a comparison.

use anyhow::{Context, Result};
use model::CommitId;

use crate::project::Project;

pub(crate) struct Sides {
    pub base: CommitId,
    pub head: CommitId,
    /// What is built for head: that commit, or one of ours that holds the working tree.
    pub built: CommitId,
    /// Head is GitHub's merge of a pull request, which is on no branch that lasts.
    pub is_test_merge: bool,
}

impl Sides {
    /// `base` may be `A..B`, or `A...B` for their merge base.
    pub(crate) fn choose(
        project: &Project,
        base: Option<&str>,
        head: Option<&str>,
    ) -> Result<Self> {
        let repository = &project.repository;
        let (base, head, wants_merge_base) = match base
            .and_then(|base| base.split_once(".."))
            .filter(|_| head.is_none())
        {
            Some((base, rest)) => (
                Some(base),
                Some(rest.trim_start_matches('.')).filter(|head| !head.is_empty()),
                rest.starts_with('.'),
            ),
            None => (base, head, false),
        };
        let commit = repository.commit(head.unwrap_or("HEAD"))?;
        let github = |name| {
            project
                .environment
                .get(name)?
                .to_str()
                .filter(|value| !value.is_empty())
        };
        let event = github("GITHUB_EVENT_NAME").filter(|_| github("GITHUB_SHA") == Some(&commit));
        let is_test_merge = matches!(event, Some("pull_request" | "merge_group"));
        let base = match base {
            Some(base) if wants_merge_base => {
                repository.merge_base(&repository.commit(base)?, &commit)?
            }
            Some(base) => repository.commit(base)?,
            None if event == Some("merge_group") => {
                repository.commit(&merge_queue_base(github("GITHUB_EVENT_PATH"))?)?
            }
            None => match is_test_merge
                .then(|| repository.merged_into(&commit))
                .transpose()?
                .flatten()
            {
                Some(base) => base,
                None => repository.fork_point(github("GITHUB_BASE_REF"), &commit)?,
            },
        };
        let built = match head {
            Some(_) => commit.clone(),
            None => repository.snapshot(project.relative_root()?, &project.environment)?,
        };
        Ok(Self {
            base,
            head: commit,
            built,
            is_test_merge,
        })
    }
}

/// In a merge queue, the branch with the pull requests that are ahead. A queue may merge,
/// squash or rebase, so no parent of its commit can stand for that.
fn merge_queue_base(event_file: Option<&str>) -> Result<String> {
    let bytes = fs_err::read(event_file.context("GITHUB_EVENT_PATH is not set")?)?;
    let event: serde_json::Value =
        serde_json::from_slice(&bytes).context("GitHub's event is not JSON")?;
    let base = event["merge_group"]["base_sha"].as_str().map(String::from);
    base.context("GitHub's event has no `merge_group.base_sha`")
}
