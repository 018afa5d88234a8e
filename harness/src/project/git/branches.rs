//! The ways through history other than one first-parent line.

use anyhow::{Result, bail};
use git2::Oid;
use model::CommitId;

use super::Repository;
use super::commit_id;
use crate::error::Usage;

impl Repository {
    pub(crate) fn has_ancestor(&self, commit: &str, ancestor: &str) -> Result<bool> {
        self.reaches(commit.parse()?, ancestor.parse()?)
    }

    fn reaches(&self, commit: Oid, ancestor: Oid) -> Result<bool> {
        Ok(commit == ancestor || self.git.graph_descendant_of(commit, ancestor)?)
    }

    /// The commits from the older of the two to the newer, by first parents wherever
    /// those lead there.
    pub(crate) fn path(&self, a: &str, b: &str) -> Result<Vec<CommitId>> {
        let ids = [self.commit(a)?.parse()?, self.commit(b)?.parse()?];
        let (old, new) = match ids {
            [old, new] if old == new => bail!(Usage(format!("`{a}` and `{b}` are one commit"))),
            [old, new] if self.reaches(new, old)? => (old, new),
            [new, old] if self.reaches(new, old)? => (old, new),
            _ => bail!(Usage(format!(
                "neither of `{a}` and `{b}` is an ancestor of the other; start \
                 from their merge base, or use `compare`"
            ))),
        };
        let mut path = vec![new];
        while let Some(&last) = path.last().filter(|&&last| last != old) {
            let mut parents: Vec<_> = self.git.find_commit(last)?.parent_ids().collect();
            while parents.len() > 1 && !self.reaches(parents[0], old)? {
                parents.remove(0);
            }
            path.push(parents[0]);
        }
        Ok(path.into_iter().rev().map(commit_id).collect())
    }

    /// What a merge brought in, oldest first, after the commit that its branch began
    /// at. It is empty for any other commit, and for a merge that only brought in
    /// ancestors of `known`.
    pub(crate) fn merged_branch(&self, merge: &str, known: &str) -> Result<Vec<CommitId>> {
        let (merge, known) = (self.git.find_commit(merge.parse()?)?, known.parse()?);
        // A line that comes up a branch meets the merge at its second parent.
        let other = merge.parent_ids().find(|&parent| parent != known);
        let Some(tip) = other.filter(|_| merge.parent_count() > 1) else {
            return Ok(Vec::new());
        };
        let mut branch = vec![tip];
        while !self.reaches(known, branch[branch.len() - 1])? {
            let Some(parent) = self.parent_of(branch[branch.len() - 1])? else {
                break;
            };
            branch.push(parent);
        }
        Ok(if branch.len() > 1 {
            branch.into_iter().rev().map(commit_id).collect()
        } else {
            Vec::new()
        })
    }

    /// How many of the commits are not in the history of `tip`.
    pub(crate) fn count_outside(&self, tip: &str, commits: &[&str]) -> Result<usize> {
        if commits.is_empty() {
            return Ok(0);
        }
        let ancestors = self.ancestors(tip.parse()?)?;
        Ok(commits
            .iter()
            .filter(|commit| !commit.parse().is_ok_and(|id| ancestors.contains(&id)))
            .count())
    }
}
