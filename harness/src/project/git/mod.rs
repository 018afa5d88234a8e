//! Reads the user's repository with git2. Only `data_branch` and `partial` ever add to
//! it.

mod base;
mod branches;
mod checkout;
mod data_branch;
mod forge;
mod lines;
mod partial;
mod remote;
mod scratch;

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, bail};
use git2::{Diff, Oid, RevparseMode, Tree};
use model::Commit;

pub(crate) use self::checkout::Checkout;
pub(crate) use self::data_branch::DataBranch;
pub(crate) use self::forge::commit_url;
pub(crate) use self::lines::differing_lines;
pub(crate) use self::remote::Refused;
use model::CommitId;

use crate::error::Usage;

pub(crate) const SHALLOW_FIX: &str = "this clone is shallow: run `git fetch --unshallow`, \
    or give actions/checkout `fetch-depth: 0`";

pub(crate) struct Repository {
    git: git2::Repository,
    /// The top of the working tree.
    pub folder: PathBuf,
    /// Where commits of our own making are, once there are any.
    scratch: OnceCell<scratch::Scratch>,
}

/// A file, link or submodule in a commit.
#[derive(Clone, Default)]
pub(crate) struct TrackedFile {
    /// From the top of the repository.
    pub path: PathBuf,
    /// git's hash of its content.
    pub content: String,
    pub is_link: bool,
    pub is_submodule: bool,
}

/// What a range in git's syntax holds along first parents.
pub(crate) struct Range {
    pub tip: CommitId,
    /// Newest first.
    pub commits: Vec<CommitId>,
}

impl Repository {
    pub(crate) fn discover(inside: &Path) -> Result<Self> {
        let unusable = |cause: &str| {
            Usage(format!(
                "cannot open a git repository at {}: {cause}",
                inside.display()
            ))
        };
        let git = git2::Repository::discover(inside).map_err(|error| match error.message() {
            cause if cause.contains("extension") => unusable(&format!(
                "{cause}; a copy made by `git clone --ref-format=files` has none"
            )),
            cause => unusable(cause),
        })?;
        let folder = dunce::canonicalize(
            git.workdir()
                .with_context(|| unusable("it has no working tree"))?,
        )?;
        Ok(Self {
            git,
            folder,
            scratch: OnceCell::new(),
        })
    }

    fn unknown(&self, text: &str, error: &git2::Error) -> Usage {
        let hint = match () {
            () if error.code() == git2::ErrorCode::InvalidSpec && text.contains("..") => {
                "; one commit is wanted here".to_owned()
            }
            () if self.is_shallow() => format!("; {SHALLOW_FIX}"),
            () if self.git.head().is_err() => "; this branch has no commits yet".to_owned(),
            () if self
                .git
                .find_reference(&format!("refs/remotes/origin/{text}"))
                .is_ok() =>
            {
                format!("; try origin/{text}")
            }
            () => String::new(),
        };
        Usage(format!(
            "git knows no commit or range `{text}`: {}{hint}",
            error.message()
        ))
    }

    pub(crate) fn commit(&self, text: &str) -> Result<CommitId> {
        let commit = self
            .git
            .revparse_single(text)
            .and_then(|object| object.peel_to_commit());
        let commit = commit.map_err(|error| self.unknown(text, &error))?;
        Ok(commit_id(commit.id()))
    }

    /// Takes `A..B`, `B` for it and all its ancestors, or `B^!` for it alone.
    pub(crate) fn range(&self, text: &str) -> Result<Range> {
        if let Some(single) = text.strip_suffix("^!") {
            let tip = self.range(single)?.tip;
            return Ok(Range {
                commits: vec![tip.clone()],
                tip,
            });
        }
        let unknown = |error| self.unknown(text, &error);
        let spec = self.git.revparse(text).map_err(unknown)?;
        if spec.mode().contains(RevparseMode::MERGE_BASE) {
            bail!(Usage(format!(
                "`{text}` spans two lines of history; use two dots"
            )));
        }
        let commit = |end: Option<&git2::Object>| {
            end.map(|end| end.peel_to_commit().map(|commit| commit.id()))
                .transpose()
        };
        let (tip, excluded) = match (
            commit(spec.from()).map_err(unknown)?,
            commit(spec.to()).map_err(unknown)?,
        ) {
            (from, Some(to)) => (to, from),
            (from, None) => (from.context("git parsed an empty range")?, None),
        };

        // Parents are followed by hand: a revision walk trusts dates, which can run
        // backwards.
        let mut commits = self.first_parents(tip)?;
        if let Some(excluded) = excluded {
            let ancestors = self.ancestors(excluded)?;
            commits.retain(|id| !ancestors.contains(id));
        }
        Ok(Range {
            tip: commit_id(tip),
            commits: commits.into_iter().map(commit_id).collect(),
        })
    }

    /// With the commit itself.
    fn ancestors(&self, commit: Oid) -> Result<HashSet<Oid>> {
        let (mut ancestors, mut pending) = (HashSet::new(), vec![commit]);
        while let Some(id) = pending.pop() {
            if ancestors.insert(id) {
                pending.extend(self.git.find_commit(id)?.parent_ids());
            }
        }
        Ok(ancestors)
    }

    fn first_parents(&self, tip: Oid) -> Result<Vec<Oid>> {
        let mut commits = vec![tip];
        while let Some(parent) = self.parent_of(commits[commits.len() - 1])? {
            commits.push(parent);
        }
        Ok(commits)
    }

    fn parent_of(&self, commit: Oid) -> Result<Option<Oid>> {
        Ok(self.git.find_commit(commit)?.parent_ids().next())
    }

    pub(crate) fn first_parent(&self, commit: &CommitId) -> Result<Option<CommitId>> {
        Ok(self.parent_of(commit.parse()?)?.map(commit_id))
    }

    /// The commit and its first-parent ancestors, oldest first.
    pub(crate) fn line(&self, tip: &CommitId) -> Result<Vec<CommitId>> {
        Ok(self
            .first_parents(tip.parse()?)?
            .into_iter()
            .rev()
            .map(commit_id)
            .collect())
    }

    pub(crate) fn is_shallow(&self) -> bool {
        self.git.is_shallow()
    }

    pub(crate) fn describe(&self, hash: &str) -> Result<Commit> {
        let commit = self.git.find_commit(hash.parse()?)?;
        // RFC 3339 ends with the year 9999.
        let seconds = commit.time().seconds().clamp(0, 253_402_300_799) as u64;
        Ok(Commit {
            commit: hash.to_owned(),
            subject: String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default())
                .into_owned(),
            date: humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(seconds))
                .to_string(),
            tags: Vec::new(),
        })
    }

    fn tree(&self, commit: &str) -> Result<Tree<'_>> {
        Ok(self.git.find_commit(commit.parse()?)?.tree()?)
    }

    fn diff(&self, old: Option<&CommitId>, new: &str) -> Result<Diff<'_>> {
        let diff = || {
            let old = old.map(|old| self.tree(old)).transpose()?;
            Ok(self
                .git
                .diff_tree_to_tree(old.as_ref(), Some(&self.tree(new)?), None)?)
        };
        diff().map_err(|error: anyhow::Error| match self.promisor() {
            Some(remote) => error.context(Usage(format!(
                "this clone lacks its trees; run `git fetch --refetch \
                 --filter=blob:none {remote}`"
            ))),
            None => error,
        })
    }

    pub(crate) fn files(&self, commit: &str) -> Result<Vec<TrackedFile>> {
        let diff = self.diff(None, commit)?;
        let files = diff.deltas().map(|delta| delta.new_file());
        Ok(files
            .filter_map(|file| {
                Some(TrackedFile {
                    path: file.path()?.to_owned(),
                    content: file.id().to_string(),
                    is_link: file.mode() == git2::FileMode::Link,
                    is_submodule: file.mode() == git2::FileMode::Commit,
                })
            })
            .collect())
    }

    pub(crate) fn changed_paths(&self, old: Option<&CommitId>, new: &str) -> Result<Vec<PathBuf>> {
        Ok(self
            .diff(old, new)?
            .deltas()
            .filter_map(|delta| Some(delta.new_file().path()?.to_owned()))
            .collect())
    }

    /// A file's text at a commit, if it is there.
    pub(crate) fn read(&self, commit: &str, path: &Path) -> Result<Option<String>> {
        let Ok(entry) = self.tree(commit)?.get_path(path) else {
            return Ok(None);
        };
        if entry.kind() != Some(git2::ObjectType::Blob) {
            return Ok(None);
        }
        if !self.git.odb()?.exists(entry.id()) {
            self.fetch_missing([entry.id()].into_iter())?;
        }
        Ok(Some(
            String::from_utf8_lossy(self.git.find_blob(entry.id())?.content()).into_owned(),
        ))
    }

    pub(crate) fn head_has(&self, path: &Path) -> bool {
        self.git
            .head()
            .and_then(|head| head.peel_to_tree()?.get_path(path))
            .is_ok()
    }

    /// Whether tracked files differ from HEAD.
    pub(crate) fn has_uncommitted_changes(&self) -> bool {
        self.git
            .statuses(Some(git2::StatusOptions::new().exclude_submodules(true)))
            .is_ok_and(|changes| !changes.is_empty())
    }
}

fn commit_id(id: Oid) -> CommitId {
    id.to_string().into()
}

/// The author of our own commits, so that git needs no user configured.
fn signature() -> Result<git2::Signature<'static>> {
    Ok(git2::Signature::now("benchtrail", "benchtrail@localhost")?)
}
