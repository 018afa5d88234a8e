//! The user's project: its repository, its workspace, and which benchmarks they mean.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use etcetera::BaseStrategy;
use fs_err as fs;
use regex::Regex;

use crate::cargo::{self, Workspace};
use crate::cli::Scope;
use crate::config::Config;
use crate::error::Usage;
use crate::git::Repository;
use crate::process::Environment;

pub(crate) struct Project {
    pub repository: Repository,
    /// The workspace's root folder.
    pub root: PathBuf,
    /// The working tree's packages. It is absent while its manifests are broken.
    pub workspace: Option<Workspace>,
    pub config: Config,
    pub selection: Selection,
    pub environment: Environment,
}

impl Project {
    pub(crate) fn find(scope: &Scope) -> Result<Self> {
        let manifest = manifest(scope.manifest_path.as_deref())?;
        let folder = manifest.parent().unwrap_or(&manifest);
        let repository = Repository::discover(folder)?;
        let environment = cargo::users_environment(folder);
        let workspace = cargo::read_working_tree(folder, &environment)?;
        let root = workspace.as_ref().map_or(folder, |workspace| &workspace.root).to_owned();
        let config = Config::read(&root)?;

        // As with cargo, a member's folder means that member.
        let members = workspace.iter().flat_map(|workspace| &workspace.packages);
        let here: Vec<_> = members
            .filter(|package| package.folder == folder && folder != root)
            .map(|package| package.name.clone())
            .collect();
        let first_given = |lists: &[&Vec<String>]| {
            lists.iter().find(|list| !list.is_empty()).map_or(Vec::new(), |list| list.to_vec())
        };
        let selection = Selection {
            packages: first_given(&[&scope.packages, &here, &config.packages]),
            benches: first_given(&[&scope.benches, &config.benches]),
            filter: scope.filter.clone().or(config.filter.clone()),
        };
        Ok(Self { repository, root, workspace, config, selection, environment })
    }

    /// The workspace's root, from the top of the repository.
    pub(crate) fn relative_root(&self) -> Result<&Path> {
        let outside = || {
            Usage(format!(
                "the workspace {} is not inside the git repository {}",
                self.root.display(),
                self.repository.folder.display()
            ))
        };
        self.root.strip_prefix(&self.repository.folder).with_context(outside)
    }

    pub(crate) fn name(&self) -> String {
        self.root.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(crate) fn database(&self, scope: &Scope) -> PathBuf {
        scope.db.clone().unwrap_or(self.root.join(".benchtrail/history.db"))
    }

    pub(crate) fn create_database_folder(&self, scope: &Scope) -> Result<()> {
        match &scope.db {
            Some(file) => Ok(fs::create_dir_all(std::path::absolute(file)?.with_file_name(""))?),
            None => create_ignored(&self.root.join(".benchtrail")),
        }
    }

    pub(crate) fn report_folder(&self, scope: &Scope) -> Result<PathBuf> {
        if let Some(folder) = &scope.out {
            return Ok(std::path::absolute(folder)?);
        }
        let ours = self.root.join("target/benchtrail");
        create_ignored(&ours)?;
        Ok(ours.join("report"))
    }

    pub(crate) fn cache_folder(&self, scope: &Scope) -> Result<PathBuf> {
        let folder = match &scope.cache_dir {
            Some(folder) => std::path::absolute(folder)?,
            None => etcetera::choose_base_strategy()?.cache_dir().join("benchtrail"),
        };
        let existing = folder.ancestors().find_map(|above| Some((above, above.canonicalize().ok()?)));
        let (above, resolved) = existing.context("no part of the cache folder's path exists")?;
        let folder = resolved.join(folder.strip_prefix(above)?);
        if folder.starts_with(&self.root) || folder.starts_with(&self.repository.folder) {
            bail!(Usage(format!(
                "the cache folder {} is inside the repository, where old commits would inherit today's cargo config and workspace; choose one outside with --cache-dir",
                folder.display()
            )));
        }
        fs::create_dir_all(&folder)?;
        Ok(fs::canonicalize(folder)?)
    }
}

fn manifest(given: Option<&Path>) -> Result<PathBuf> {
    let here = std::env::current_dir()?;
    let path = match given {
        Some(path) if path.is_dir() => path.join("Cargo.toml"),
        Some(path) if path.ends_with("Cargo.toml") => path.to_owned(),
        Some(path) => bail!(Usage(format!("--manifest-path must name a Cargo.toml, not {}", path.display()))),
        None => {
            here.ancestors().map(|folder| folder.join("Cargo.toml")).find(|path| path.exists()).with_context(
                || {
                    Usage(format!(
                        "no Cargo.toml is in or above {}; name one with --manifest-path",
                        here.display()
                    ))
                },
            )?
        }
    };
    path.canonicalize().context(Usage(format!("cannot read {}", path.display())))
}

/// A folder that git ignores without any change to the user's own ignore files.
fn create_ignored(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let ignore = folder.join(".gitignore");
    if !ignore.exists() {
        fs::write(ignore, "*\n")?;
    }
    Ok(())
}

/// An empty list selects everything.
pub(crate) struct Selection {
    pub packages: Vec<String>,
    pub benches: Vec<String>,
    pub filter: Option<Regex>,
}

impl Selection {
    /// Takes `package/target`, or an id that starts with it.
    pub(crate) fn has_target(&self, id: &str) -> bool {
        let mut lists = [&self.packages, &self.benches].into_iter().zip(id.split('/'));
        lists.all(|(list, name)| list.is_empty() || list.iter().any(|listed| listed == name))
    }

    pub(crate) fn has_benchmark(&self, id: &str) -> bool {
        self.has_target(id) && self.filter.as_ref().is_none_or(|filter| filter.is_match(id))
    }

    /// Whether a listed entry can yield a selected benchmark. Only a run shows its thread counts.
    pub(crate) fn may_have_entry(&self, entry: &str) -> bool {
        let names_threads = self.filter.as_ref().is_some_and(|filter| filter.as_str().contains('='));
        self.has_benchmark(entry)
            || names_threads && (1..=256).any(|count| self.has_benchmark(&format!("{entry}::t={count}")))
    }
}
