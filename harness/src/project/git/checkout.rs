//! Checks a commit out into a folder of ours, with the `git` program for the user's
//! filters.
//!
//! The folder is a repository of its own that borrows the user's objects. A linked
//! worktree would leave records in the user's repository.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use fs_err as fs;
use git2::FileMode;
use model::record::Stage;
use process::{Ending, Environment, check_machine};

use super::Repository;
use super::scratch::Scratch;
use crate::error::Fault;

const TIME_LIMIT: Duration = Duration::from_secs(1800);

pub(crate) struct Checkout {
    pub folder: PathBuf,
    settings: Vec<String>,
    environment: Environment,
}

impl Checkout {
    fn git(&self, arguments: &[impl AsRef<OsStr>]) -> Result<()> {
        let mut command = self.environment.command("git", &self.folder);
        command
            .arg("--literal-pathspecs")
            .args(self.settings.iter().flat_map(|setting| ["-c", setting]));
        let done = process::run(command.args(arguments), TIME_LIMIT)?;
        if done.ending != Ending::Success {
            check_machine("git", &done, done.stderr.lines())?;
            let cause = done
                .stderr
                .lines()
                .next()
                .map_or(done.ending.to_string(), String::from);
            let cause = format!("git {} failed: {cause}", arguments[0].as_ref().display());
            bail!(Fault::new(Stage::Checkout, cause).with_output(&done.stderr));
        }
        Ok(())
    }

    /// Puts the commit's version of these files back.
    pub(crate) fn restore(&self, paths: &[PathBuf]) -> Result<()> {
        process::folders::make_writable(&self.folder);
        let start = ["checkout", "--quiet", "HEAD", "--"].map(PathBuf::from);
        paths
            .chunks(100)
            .try_for_each(|some| self.git(&[&start, some].concat()))
    }
}

impl Repository {
    /// Leaves exactly the commit's files in `folder`. Those that were already right keep
    /// their dates and the others get new ones, which is what cargo judges freshness by.
    pub(crate) fn check_out(
        &self,
        commit: &str,
        folder: &Path,
        environment: &Environment,
    ) -> Result<Checkout> {
        let mut settings = [
            "core.hooksPath=/dev/null",
            "core.fsmonitor=false",
            "submodule.recurse=false",
            // Setting a file's time of access must not make git write it again.
            "core.trustctime=false",
        ]
        .map(String::from)
        .to_vec();
        // The repository's own config can decide what a checked-out file holds.
        self.git
            .config()?
            .entries(Some(
                r"^(filter\.|lfs\.|core\.(autocrlf|eol)$|remote\.origin\.url$)",
            ))?
            .for_each(|entry| {
                let value = if entry.has_value() {
                    entry.value_bytes()
                } else {
                    b"true"
                };
                settings.push(
                    [entry.name_bytes(), value]
                        .map(String::from_utf8_lossy)
                        .join("="),
                );
            })?;
        let mut checkout = Checkout {
            folder: folder.to_owned(),
            settings,
            environment: environment.clone(),
        };
        // Whatever the user's defaults: it borrows objects that libgit2 could read, and
        // its HEAD is written by hand.
        checkout.environment.set("GIT_DEFAULT_HASH", "sha1");
        checkout.environment.set("GIT_DEFAULT_REF_FORMAT", "files");
        let git = |arguments: &[&str]| checkout.git(arguments);

        let everything = self.diff(None, commit)?;
        let files = || everything.deltas().map(|delta| delta.new_file());
        self.fetch_missing(
            files()
                .filter(|file| file.mode() != FileMode::Commit)
                .map(|file| file.id()),
        )?;

        let own = folder.join(".git");
        if !own.join("objects/info").exists() {
            fs::create_dir_all(folder)?;
            git(&["init", "--quiet", "--template="])?;
        }
        let users = self.git.commondir();
        let lenders = [Some(users), self.scratch.get().map(Scratch::folder)];
        let lenders: Vec<_> = lenders
            .iter()
            .flatten()
            .map(|lender| lender.join("objects").into_os_string().into_encoded_bytes())
            .collect();
        fs::write(own.join("objects/info/alternates"), lenders.join(&b'\n'))?;
        // What filters keep in the repository: large files, keys, and attributes.
        for name in ["lfs", "git-crypt", "info/attributes"] {
            if users.join(name).exists() && !own.join(name).is_symlink() && !own.join(name).exists()
            {
                fs::create_dir_all(own.join("info"))?;
                process::link(&users.join(name), &own.join(name))?;
            }
        }
        // The cache's lock is ours, so any lock here was left by a run that was killed.
        for stale in ["index.lock", "HEAD.lock", "shallow"]
            .map(|name| own.join(name))
            .iter()
            .filter(|path| path.exists())
        {
            fs::remove_file(stale)?;
        }
        if self.is_shallow() {
            fs::copy(users.join("shallow"), own.join("shallow"))?;
        }
        fs::write(own.join("packed-refs"), self.packed_tags()?)?;
        // Nothing holds the last commit here alive: the user may have rewritten and
        // pruned it. So HEAD is set by hand, and `reset` never needs the old one.
        fs::write(own.join("HEAD"), format!("{commit}\n"))?;
        git(&["reset", "--quiet", "--hard", commit])?;
        git(&["clean", "--quiet", "-ffdx"])?;

        for file in files().filter(|file| file.mode() == FileMode::Commit) {
            let Some(path) = file.path() else { continue };
            self.check_out_submodule((folder, path), &file.id().to_string(), environment)?;
        }
        Ok(checkout)
    }

    /// For a build script that runs `git describe`. git sorts and peels them itself.
    fn packed_tags(&self) -> Result<Vec<u8>> {
        let mut lines = Vec::new();
        for tag in self.git.references_glob("refs/tags/*")?.flatten() {
            if let Some(id) = tag.target() {
                lines.extend([format!("{id} ").as_bytes(), tag.name_bytes(), b"\n"].concat());
            }
        }
        Ok(lines)
    }

    /// A submodule comes from the user's own copy, which git keeps under its name after it has
    /// moved or gone. One that they never fetched is left empty. `path` is from `top`.
    fn check_out_submodule(
        &self,
        (top, path): (&Path, &Path),
        commit: &str,
        environment: &Environment,
    ) -> Result<()> {
        let (folder, id) = (&top.join(path), commit.parse()?);
        let name = submodule_name(top, path).unwrap_or(path.to_owned());
        let kept =
            [self.git.path(), self.git.commondir()].map(|git| git.join("modules").join(&name));
        let places = [self.folder.join(path)].into_iter().chain(kept);
        let mut copies: Vec<_> = places.flat_map(git2::Repository::open).collect();
        copies.sort_by_key(|git| git.find_commit(id).is_ok());
        let Some(git) = copies.pop() else {
            // Another commit's files may be there.
            fs::remove_dir_all(folder)?;
            return Ok(fs::create_dir(folder)?);
        };
        if git.find_commit(id).is_err() {
            let cause = format!(
                "the submodule {} lacks commit {commit}; run `git fetch` in it",
                path.display()
            );
            bail!(Fault::new(Stage::Checkout, cause));
        }
        Self {
            git,
            folder: self.folder.join(path),
            scratch: Default::default(),
        }
        .check_out(commit, folder, environment)
        .map(drop)
    }
}

/// By the `.gitmodules` of the checkout at `top`.
fn submodule_name(top: &Path, path: &Path) -> Option<PathBuf> {
    let modules = git2::Config::open(&top.join(".gitmodules")).ok()?;
    let mut entries = modules.entries(Some(r"^submodule\..*\.path$")).ok()?;
    while let Some(Ok(entry)) = entries.next() {
        if entry.has_value() && entry.value_bytes() == path.as_os_str().as_encoded_bytes() {
            let key = String::from_utf8_lossy(entry.name_bytes());
            let name = Path::new(key.strip_prefix("submodule.")?.strip_suffix(".path")?);
            // git too refuses a name that leads out of its folder.
            let is_inside = name
                .components()
                .all(|part| matches!(part, Component::Normal(_)));
            return is_inside.then(|| name.to_owned());
        }
    }
    None
}
