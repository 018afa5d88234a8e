//! Commits of our own making: the working tree as it stands, and one commit with
//! another's files.
//!
//! Their objects live in a temporary repository, so the user's gains none.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use fs_err as fs;
use git2::build::TreeUpdateBuilder;
use git2::{FileMode, Oid, SubmoduleIgnore, SubmoduleStatus};
use model::CommitId;
use process::{Ending, Environment, folders};
use tempfile::TempDir;

use super::Repository;
use super::commit_id;
use crate::error::Usage;

/// git gives up when a file vanishes between its listing and its reading, as an editor's
/// temporary file does. So it gets this many tries.
const MAX_READS: usize = 20;

pub(super) struct Scratch {
    git: git2::Repository,
    folder: TempDir,
}

impl Scratch {
    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// A child of `parent` with this tree, or `parent` itself if it has that tree.
    fn commit(&self, parent: &CommitId, tree: Oid) -> Result<CommitId> {
        let parent = self.git.find_commit(parent.parse()?)?;
        if parent.tree_id() == tree {
            return Ok(commit_id(parent.id()));
        }
        let us = super::signature()?;
        let tree = self.git.find_tree(tree)?;
        Ok(commit_id(self.git.commit(
            None,
            &us,
            &us,
            "",
            &tree,
            &[&parent],
        )?))
    }
}

impl Repository {
    fn scratch(&self) -> Result<&Scratch> {
        if let Some(scratch) = self.scratch.get() {
            return Ok(scratch);
        }
        let folder = folders::temporary_folder()?;
        git2::Repository::init_bare(&folder)?;
        let objects = folder.path().join("objects");
        fs::write(
            objects.join("info/alternates"),
            self.git
                .commondir()
                .join("objects")
                .as_os_str()
                .as_encoded_bytes(),
        )?;
        self.git
            .odb()?
            .add_disk_alternate(&objects.to_string_lossy())?;
        let git = git2::Repository::open_bare(&folder)?;
        Ok(self.scratch.get_or_init(|| Scratch { git, folder }))
    }

    /// What `git add --all` would commit, less the workspace's target folder. It is
    /// HEAD if nothing changed.
    pub(crate) fn snapshot(&self, workspace: &Path, environment: &Environment) -> Result<CommitId> {
        // libgit2 can't read a sparse index, and needs it only for this.
        let submodules = self
            .folder
            .join(".gitmodules")
            .exists()
            .then(|| self.git.submodules())
            .transpose();
        let fix = "cannot read git's index; if it is sparse, run `git sparse-checkout \
            reapply --no-sparse-index`";
        for submodule in submodules.context(fix)?.unwrap_or_default() {
            let edited = SubmoduleStatus::WD_INDEX_MODIFIED | SubmoduleStatus::WD_WD_MODIFIED;
            let name = String::from_utf8_lossy(submodule.name_bytes());
            if self
                .git
                .submodule_status(&name, SubmoduleIgnore::Untracked)?
                .intersects(edited)
            {
                bail!(Usage(format!(
                    "the submodule {name} has uncommitted changes, which can't be \
                     measured; commit them there"
                )));
            }
        }
        let scratch = self.scratch()?;
        let (users, index) = (
            self.git.path().join("index"),
            scratch.folder().join("index"),
        );
        if users.exists() {
            // git tells a file that changed in the index's own second by the index's
            // date.
            fs::copy(&users, &index)?;
            filetime::set_file_mtime(&index, users.metadata()?.modified()?.into())?;
        }
        let git = |arguments: &[&str]| {
            let mut command = environment.command("git", &self.folder);
            command
                .env("GIT_INDEX_FILE", &index)
                .env("GIT_OBJECT_DIRECTORY", scratch.folder().join("objects"));
            command
                .args([
                    "-c",
                    "core.splitIndex=false",
                    "-c",
                    "core.hooksPath=/dev/null",
                ])
                .args(arguments);
            let done = process::run(&mut command, Duration::from_secs(1800))?;
            ensure!(
                done.ending == Ending::Success,
                "cannot read the working tree: git {}\n{}",
                done.ending,
                done.stderr.trim()
            );
            Ok(done.stdout)
        };
        // With a pattern in it, git doesn't complain where the folder is ignored anyway.
        let outside = format!(":(exclude){}", workspace.join("targe[t]/*").display());
        let add = || git(&["add", "--all", "--", ".", &outside]);
        let mut added = add();
        for _ in 1..MAX_READS {
            added = added.or_else(|_| add());
        }
        added?;
        scratch.commit(&self.commit("HEAD")?, git(&["write-tree"])?.trim().parse()?)
    }

    /// `onto`, with these paths as they are in `source`, and with these texts.
    pub(crate) fn overlay(
        &self,
        onto: &CommitId,
        source: &CommitId,
        paths: &[PathBuf],
        texts: &[(PathBuf, String)],
    ) -> Result<CommitId> {
        let scratch = self.scratch()?;
        let (onto_tree, source_tree) = (self.tree(onto)?, self.tree(source)?);
        let mut update = TreeUpdateBuilder::new();
        for (path, text) in texts {
            update.upsert(path, scratch.git.blob(text.as_bytes())?, FileMode::Blob)?;
        }
        for path in paths {
            match source_tree.get_path(path) {
                Ok(entry) => {
                    let modes = [FileMode::BlobExecutable, FileMode::Link, FileMode::Commit];
                    let mode = modes
                        .into_iter()
                        .find(|&mode| i32::from(mode) == entry.filemode());
                    update.upsert(path, entry.id(), mode.unwrap_or(FileMode::Blob))?;
                }
                Err(_) if onto_tree.get_path(path).is_ok() => _ = update.remove(path)?,
                Err(_) => {}
            }
        }
        scratch.commit(
            onto,
            update.create_updated(&scratch.git, &scratch.git.find_tree(onto_tree.id())?)?,
        )
    }
}
