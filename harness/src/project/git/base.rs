//! Finds the commit that a change should be compared with.

use anyhow::{Result, bail};
use git2::Oid;
use model::CommitId;

use super::commit_id;
use super::{Repository, SHALLOW_FIX};
use crate::error::Usage;

const USUAL_BRANCHES: [&str; 3] = ["main", "master", "trunk"];

impl Repository {
    /// As `origin` names it, or else the first usual name that exists.
    pub(crate) fn default_branch(&self) -> Option<String> {
        let origins = self
            .git
            .find_reference("refs/remotes/origin/HEAD")
            .and_then(|head| head.resolve())
            .ok();
        let named = origins.and_then(|branch| {
            Some(
                branch
                    .name()
                    .ok()?
                    .strip_prefix("refs/remotes/origin/")?
                    .to_owned(),
            )
        });
        named.or_else(|| {
            USUAL_BRANCHES
                .into_iter()
                .find(|name| self.has_branch(name))
                .map(String::from)
        })
    }

    /// Here, or at the usual remotes.
    pub(crate) fn has_branch(&self, name: &str) -> bool {
        !self.tips(name).is_empty()
    }

    /// The branch at the usual remotes, then here. One that is checked out counts only
    /// where no remote has it, since its unpushed commits are then the change.
    fn tips(&self, branch: &str) -> Vec<Oid> {
        let tip = |place: &str| {
            self.git
                .refname_to_id(&format!("refs/{place}/{branch}"))
                .ok()
        };
        let mut tips: Vec<_> = ["remotes/origin", "remotes/upstream"]
            .into_iter()
            .filter_map(tip)
            .collect();
        let is_checked_out = self
            .git
            .head()
            .is_ok_and(|head| head.name_bytes() == format!("refs/heads/{branch}").as_bytes());
        tips.extend(tip("heads").filter(|_| tips.is_empty() || !is_checked_out));
        tips
    }

    /// Where `head` left `branch`, or left the default branch.
    pub(crate) fn fork_point(&self, branch: Option<&str>, head: &CommitId) -> Result<CommitId> {
        let branch = branch.map(String::from).or_else(|| self.default_branch());
        let tips = branch
            .as_ref()
            .map_or(Vec::new(), |branch| self.tips(branch));
        if tips.is_empty() {
            let name = branch.as_deref().unwrap_or("main");
            let deepen = if self.is_shallow() {
                "--unshallow "
            } else {
                ""
            };
            let fetch =
                shlex::try_quote(&format!("+refs/heads/{name}:refs/remotes/origin/{name}"))?
                    .into_owned();
            bail!(Usage(format!(
                "there is no branch `{name}` to compare with; run `git fetch \
                 {deepen}origin {fetch}`, or name a base, as in `compare HEAD~1`"
            )));
        }
        self.nearest_shared(head, &tips)
    }

    pub(crate) fn merge_base(&self, base: &CommitId, head: &CommitId) -> Result<CommitId> {
        self.nearest_shared(head, &[base.parse()?])
    }

    fn nearest_shared(&self, head: &str, others: &[Oid]) -> Result<CommitId> {
        match self
            .git
            .merge_base_many(&[&[head.parse()?], others].concat())
        {
            Ok(base) => Ok(commit_id(base)),
            Err(_) if self.is_shallow() => {
                bail!(Usage(format!(
                    "there is no merge base, since {SHALLOW_FIX}"
                )))
            }
            Err(error) => bail!(Usage(format!(
                "there is no merge base ({}); name a base",
                error.message()
            ))),
        }
    }

    /// The first parent, if this is a merge. A shallow clone hides parents, but not the
    /// commit's own text.
    pub(crate) fn merged_into(&self, commit: &CommitId) -> Result<Option<CommitId>> {
        let commit = self.git.find_commit(commit.parse()?)?;
        let header = String::from_utf8_lossy(commit.raw_header_bytes());
        match header
            .lines()
            .filter_map(|line| line.strip_prefix("parent "))
            .collect::<Vec<_>>()[..]
        {
            [first, _] => Ok(Some(self.commit(first)?)),
            _ => Ok(None),
        }
    }

    /// The hash and message of each commit that `head` has and `base` lacks, on any
    /// branch, and whether a shallow clone ends there.
    pub(crate) fn messages(&self, base: &str, head: &str) -> Result<Vec<(CommitId, String, bool)>> {
        let mut walk = self.git.revwalk()?;
        walk.push(head.parse()?)?;
        walk.hide(base.parse()?)?;
        let message = |id: Result<Oid, git2::Error>| {
            let commit = self.git.find_commit(id?)?;
            let message = String::from_utf8_lossy(commit.message_bytes()).into_owned();
            Ok((
                commit_id(commit.id()),
                message,
                commit.parent_count() == 0 && self.is_shallow(),
            ))
        };
        walk.map(message).collect()
    }
}
