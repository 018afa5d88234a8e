//! A branch of a remote that holds files. It only grows, and is never checked out.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, ensure};
use git2::build::TreeUpdateBuilder;
use git2::{FileMode, ObjectType, Oid, Tree, TreeWalkMode, TreeWalkResult};
use model::Pair;
use process::Environment;

use super::remote::{FETCH, ask_remote};
use super::{Repository, TrackedFile};
use crate::error::Usage;

/// A record is one commit on one testbed.
const MOST_FILES: usize = 1_000_000;

pub(crate) struct DataBranch<'a> {
    repository: &'a Repository,
    environment: &'a Environment,
    remote: &'a str,
    reference: String,
    /// As last fetched. A branch that doesn't exist yet has none.
    tip: Option<Oid>,
}

impl<'a> DataBranch<'a> {
    pub(crate) fn new(
        repository: &'a Repository,
        environment: &'a Environment,
        remote: &'a str,
        name: &str,
    ) -> Result<Self> {
        repository.git.find_remote(remote).map_err(|_| {
            Usage(format!(
                "git has no remote `{remote}`; add it, or name another with --remote"
            ))
        })?;
        Ok(Self {
            repository,
            environment,
            remote,
            reference: format!("refs/heads/{name}"),
            tip: None,
        })
    }

    fn git(&self, options: &[&str], refspec: &str) -> Result<String> {
        let mut command = self.environment.command("git", &self.repository.folder);
        // Records are mostly noise, so a search for deltas or for better compression
        // takes long, and saves little.
        command.args(["-c", "pack.window=0", "-c", "pack.compression=1"]);
        ask_remote(&mut command, options, &[self.remote, refspec])
    }

    /// Returns whether the branch has moved since the last fetch.
    pub(crate) fn fetch(&mut self) -> Result<bool> {
        let listed = self.git(&["ls-remote"], &self.reference)?;
        let tip = listed
            .lines()
            .find_map(|line| line.strip_suffix(&self.reference)?.strip_suffix('\t'));
        let tip = tip.map(str::parse).transpose()?;
        if tip.is_some() && tip != self.tip {
            self.git(&FETCH, &self.reference)?;
        }
        Ok(std::mem::replace(&mut self.tip, tip) != tip)
    }

    pub(crate) fn files(&self) -> Result<Vec<TrackedFile>> {
        let (mut files, mut entries) = (Vec::new(), 0);
        if let Some(tip) = self.tip {
            self.repository
                .git
                .find_commit(tip)?
                .tree()?
                .walk(TreeWalkMode::PreOrder, |folder, entry| {
                    if entry.kind() == Some(ObjectType::Blob) {
                        let path =
                            format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes()));
                        files.push(TrackedFile {
                            path: path.into(),
                            content: entry.id().to_string(),
                            ..TrackedFile::default()
                        });
                    }
                    // Ours are two folders deep, and a small tree can name another a
                    // billion times over.
                    entries += 1;
                    match folder.matches('/').count() {
                        _ if entries > MOST_FILES || entry.name_bytes().len() > 255 => {
                            TreeWalkResult::Abort
                        }
                        0 | 1 => TreeWalkResult::Ok,
                        _ => TreeWalkResult::Skip,
                    }
                })
                .context(Usage(format!(
                    "the data branch is damaged, or over the limit of {MOST_FILES} files or of 255 \
                     bytes in a name"
                )))?;
        }
        self.repository
            .fetch_missing(files.iter().filter_map(|file| file.content.parse().ok()))?;
        Ok(files)
    }

    /// The first version of each file in a subfolder of `folder` that a commit has changed,
    /// by its path.
    pub(crate) fn originals(&self, folder: &str) -> Result<HashMap<String, TrackedFile>> {
        let git = &self.repository.git;
        let trees =
            std::iter::successors(self.tip.and_then(|tip| git.find_commit(tip).ok()), |one| {
                one.parent(0).ok()
            });
        let mut trees = trees.filter_map(|commit| {
            let id = commit.tree().ok()?.get_name(folder)?.id();
            git.find_tree(id).ok()
        });
        let (mut originals, mut newer) = (HashMap::new(), trees.next());
        for older in trees {
            let subfolders = newer.iter().flat_map(|newer| differing(&older, newer));
            for (subfolder, ids) in subfolders {
                process::check_interrupt()?;
                let Ok(Pair { old, new }) = ids.try_map(|id| git.find_tree(id)) else {
                    continue;
                };
                for (name, ids) in differing(&old, &new) {
                    originals.insert(format!("{folder}/{subfolder}/{name}"), ids.old);
                }
                ensure!(
                    originals.len() <= MOST_FILES,
                    "the data branch has changed too many files"
                );
            }
            newer = Some(older);
        }
        self.repository.fetch_missing(originals.values().copied())?;
        let file = |(path, id): (String, Oid)| {
            let file = TrackedFile {
                path: path.clone().into(),
                content: id.to_string(),
                ..TrackedFile::default()
            };
            (path, file)
        };
        Ok(originals.into_iter().map(file).collect())
    }

    pub(crate) fn read(&self, file: &TrackedFile, most: usize) -> Result<Vec<u8>> {
        let (git, id) = (&self.repository.git, file.content.parse()?);
        ensure!(
            git.odb()?.read_header(id)?.0 <= most,
            "it is over the limit of {} MiB",
            most >> 20
        );
        Ok(git.find_blob(id)?.content().to_owned())
    }

    /// Readies a file for `push`.
    pub(crate) fn write(&self, path: &str, content: &[u8]) -> Result<TrackedFile> {
        Ok(TrackedFile {
            path: path.into(),
            content: self.repository.git.blob(content)?.to_string(),
            ..TrackedFile::default()
        })
    }

    /// Adds files in one commit on the fetched tip. It fails if the branch has moved
    /// meanwhile.
    pub(crate) fn push(&mut self, files: &[TrackedFile], message: &str) -> Result<()> {
        let git = &self.repository.git;
        let parent = self.tip.map(|tip| git.find_commit(tip)).transpose()?;
        let tree = parent.as_ref().map_or_else(
            || git.treebuilder(None)?.write(),
            |parent| Ok(parent.tree_id()),
        )?;
        let mut update = TreeUpdateBuilder::new();
        for file in files {
            update.upsert(&file.path, file.content.parse()?, FileMode::Blob)?;
        }
        let tree = update
            .create_updated(git, &git.find_tree(tree)?)
            .map_err(|error| anyhow!("{}", error.message()));
        let (us, tree) = (
            super::signature()?,
            git.find_tree(tree.context("cannot add to the data branch")?)?,
        );
        let commit = git.commit(
            None,
            &us,
            &us,
            message,
            &tree,
            &parent.iter().collect::<Vec<_>>(),
        )?;
        let options = [
            "push",
            "--quiet",
            "--no-follow-tags",
            "--no-signed",
            "--recurse-submodules=no",
        ];
        self.git(&options, &format!("{commit}:{}", self.reference))?;
        self.tip = Some(commit);
        Ok(())
    }
}

/// The entries that both have with other contents. libgit2's own diff would also read every
/// subfolder that is equal.
fn differing(old: &Tree, new: &Tree) -> Vec<(String, Pair<Oid>)> {
    let differing = old.iter().filter_map(|entry| {
        let ids = Pair::new(entry.id(), new.get_name_bytes(entry.name_bytes())?.id());
        ids.differs().then(|| {
            (
                String::from_utf8_lossy(entry.name_bytes()).into_owned(),
                ids,
            )
        })
    });
    differing.collect()
}
