//! The user's project: its repository, its workspace, and which benchmarks they mean.

pub(crate) mod cache;
pub(crate) mod cargo;
pub(crate) mod config;
pub(crate) mod git;
mod limited_read;
pub(crate) mod options;
pub(crate) mod rust_source;
pub(crate) mod selection;

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use fs_err as fs;
use process::Environment;
use process::secrets::mask;

use self::cache::Cache;
use self::cargo::{BenchTarget, Package, Workspace};
use self::config::{COMMANDS, Command, Config, Settings};
use self::git::Repository;
pub(crate) use self::limited_read::read_at_most;
use self::options::{Places, Scope};
use self::selection::Selection;
use crate::error::{Attempt, Usage};
use crate::warning::{Omission, Warning};

pub(crate) struct Project {
    pub repository: Rc<Repository>,
    /// The workspace's root folder.
    pub root: PathBuf,
    /// The working tree's packages. It is absent while its manifests are broken.
    pub workspace: Option<Workspace>,
    pub config: Config,
    pub selection: Selection,
    pub environment: Environment,
    places: Places,
    /// Those of the config's inputs that existed at the start.
    inputs: Vec<PathBuf>,
}

impl Project {
    pub(crate) fn find(scope: &Scope) -> Result<Self> {
        let manifest = manifest(scope.places.manifest_path.as_deref())?;
        let folder = manifest.parent().unwrap_or(&manifest);
        let repository = Rc::new(Repository::discover(folder)?);
        let environment = cargo::users_environment(folder);
        let files = repository
            .commit("HEAD")
            .and_then(|head| repository.files(&head));
        let files = (&*repository.folder, &*files.unwrap_or_default());
        let workspace = Workspace::read(folder, files, &environment, Duration::from_secs(600));
        let workspace = Attempt::of(workspace)?.into_result().ok();
        let root = workspace
            .as_ref()
            .map_or(folder, |workspace| &workspace.root)
            .to_owned();
        let config = Config::read(&root)?;
        mask::add_config(config.variables(), &config.pass_env);

        // As with cargo, a member's folder means that member.
        let members = workspace.iter().flat_map(|workspace| &workspace.packages);
        let here: Vec<_> = members
            .filter(|package| package.folder == folder && folder != root)
            .map(|package| package.name.clone())
            .collect();
        let first_given = |lists: &[&Vec<String>]| {
            lists
                .iter()
                .find(|list| !list.is_empty())
                .map_or(Vec::new(), |list| list.to_vec())
        };
        let benches = first_given(&[&scope.benches, &config.benches]);
        let targets = || {
            workspace
                .iter()
                .flat_map(Workspace::benches)
                .map(|(_, target)| target)
        };
        let mut selection = Selection {
            packages: first_given(&[&scope.packages, &here, &config.packages]),

            filter: scope
                .filter
                .clone()
                .or(config.filter.clone().map(|pattern| pattern.0)),
            left_out: None,
            target_filter: None,
            commands: config.commands.iter().map(Command::target).collect(),
            todays_targets: targets().map(|target| target.id.clone()).collect(),
            brought_in: targets()
                .filter(|target| !target.is_benched && benches.contains(&target.name))
                .map(|target| target.id.clone())
                .collect(),
            benches,
            aliases: config.aliases.clone(),
        };
        // A rule may hold a selected benchmark against one of any target.
        if config.rules.iter().all(|rule| rule.relative_to.is_none()) {
            selection.narrow_by_filter();
        }
        let inputs = config.inputs.iter().map(|input| root.join(input));
        Ok(Self {
            inputs: inputs.filter(|path| path.exists()).collect(),
            repository,
            root,
            workspace,
            config,
            selection,
            environment,
            places: scope.places.clone(),
        })
    }

    /// For a walk, which leaves out the config's slow benchmarks unless it is asked for
    /// them.
    pub(crate) fn to_walk(scope: &Scope, wants_slow: bool) -> Result<Self> {
        let mut project = Self::find(scope)?;
        if !wants_slow && scope.filter.is_none() {
            project.selection.left_out = project.config.slow.clone().map(|pattern| pattern.0);
        }
        Ok(project)
    }

    /// For a command that selects no benchmarks.
    pub(crate) fn at(places: &Places) -> Result<Self> {
        Self::find(&Scope {
            places: places.clone(),
            ..Scope::default()
        })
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
        self.root
            .strip_prefix(&self.repository.folder)
            .with_context(outside)
    }

    /// Catches a typo before any build. A walk of older history may mean names that are
    /// gone today.
    pub(crate) fn check_names(&self, settings: &Settings) -> Result<()> {
        if let Some(input) = self
            .config
            .inputs
            .iter()
            .find(|input| !self.root.join(input).exists())
        {
            bail!(Usage(format!(
                "the input `{input}` of benchtrail.toml doesn't exist"
            )));
        }
        let Some(workspace) = &self.workspace else {
            return Ok(());
        };
        let packages = &workspace.packages;
        let commands = self.config.commands.iter().map(|command| &*command.name);
        let names: Vec<_> = packages
            .iter()
            .map(|package| &*package.name)
            .chain(commands.clone().take(1).map(|_| COMMANDS))
            .collect();
        let benches: Vec<_> = packages
            .iter()
            .flat_map(|package| &package.benches)
            .map(|bench| &*bench.name)
            .chain(commands)
            .collect();
        for (kind, wanted, known) in [
            ("package", &self.selection.packages, names),
            ("bench target", &self.selection.benches, benches),
        ] {
            if let Some(name) = wanted.iter().find(|name| !known.contains(&name.as_str())) {
                bail!(Usage(format!(
                    "the workspace has no {kind} `{name}`; it has: {}",
                    known.join(", ")
                )));
            }
        }
        if let Some(feature) = workspace.unknown_feature(settings) {
            bail!(Usage(format!(
                "no package of the workspace has the feature `{feature}`"
            )));
        }
        cargo::check_profile(&self.root, &self.environment, &settings.profile)
    }

    /// Fails where this machine, and not a commit, may be why something failed.
    pub(crate) fn check_machine(&self) -> Result<()> {
        if let Some(input) = self.inputs.iter().find(|path| !path.exists()) {
            bail!(
                "the input {} was deleted during the run, as by `git clean`, so what failed is not \
                 held against the commit",
                input.display()
            );
        }
        process::check_resources()
    }

    /// Whether a bench target is selected, or is what a selected command runs.
    pub(crate) fn needs(&self, target: &str) -> bool {
        let runs_it = |one: &&Command| one.bench.as_deref() == Some(target);
        let mut commands = self.config.commands.iter().filter(runs_it);
        self.selection.has_target(target)
            || commands.any(|one| self.selection.has_target(&one.target()))
    }

    /// Why some or all of a selected target's benchmarks don't run, with these flags of the
    /// compiler.
    pub(crate) fn omission(
        &self,
        (package, target): (&Package, &BenchTarget),
        build: (&Settings, &[String]),
    ) -> Option<Omission> {
        let is_named = self.selection.benches.contains(&target.name);
        package
            .omission(target, build, is_named)
            .filter(|_| self.selection.has_target(&target.id))
    }

    /// A warning for all that the working tree has, and that would not run.
    pub(crate) fn left_out(&self, settings: &Settings) -> Vec<Warning> {
        let Some(workspace) = &self.workspace else {
            return Vec::new();
        };
        let flags = cargo::flags_in(&self.root, &self.environment, settings);
        let warning = |(package, target): (&Package, &BenchTarget)| {
            let why = self.omission((package, target), (settings, &flags))?;
            let what = target.id.clone();
            Some(Warning::LeftOut { what, why })
        };
        let of_targets = workspace.benches().filter_map(warning);
        of_targets.chain(workspace.warnings.clone()).collect()
    }

    /// Whether the packages and targets are those of the config.
    pub(crate) fn has_usual_targets(&self) -> bool {
        (&self.selection.packages, &self.selection.benches)
            == (&self.config.packages, &self.config.benches)
            && (self.selection.todays_targets.iter())
                .all(|target| self.selection.may_start_with(target))
    }

    /// A warning for each command that the config's own `packages` or `benches` leave
    /// out.
    pub(crate) fn unselected_commands(&self) -> Vec<Warning> {
        let left_out = self
            .config
            .commands
            .iter()
            .filter(|one| self.has_usual_targets() && !self.selection.has_place(&one.id()));
        left_out
            .map(|one| Warning::UnselectedCommand(one.id().into()))
            .collect()
    }

    pub(crate) fn name(&self) -> String {
        self.root
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    pub(crate) fn database(&self) -> PathBuf {
        self.places
            .db
            .clone()
            .unwrap_or(self.root.join(".benchtrail/history.db"))
    }

    pub(crate) fn create_database_folder(&self) -> Result<()> {
        match &self.places.db {
            Some(file) => Ok(fs::create_dir_all(
                std::path::absolute(file)?.with_file_name(""),
            )?),
            None => create_ignored(&self.root.join(".benchtrail")),
        }
    }

    pub(crate) fn cache(&self) -> Result<Cache> {
        let Cache { folder } = Cache::new(&self.places.cache)?;
        let existing = folder
            .ancestors()
            .find_map(|above| Some((above, dunce::canonicalize(above).ok()?)));
        let (above, resolved) = existing.context("no part of the cache folder's path exists")?;
        let folder = resolved.join(folder.strip_prefix(above)?);
        if folder.starts_with(&self.root) || folder.starts_with(&self.repository.folder) {
            bail!(Usage(format!(
                "the cache folder {} is inside the repository, where old commits would \
                 inherit today's cargo config and workspace; choose one outside with \
                 --cache-dir",
                folder.display()
            )));
        }
        fs::create_dir_all(&folder)?;
        let folder = dunce::canonicalize(folder)?;
        mask::add_cache(&folder);
        Ok(Cache { folder })
    }
}

pub(crate) fn report_folder(root: &Path, given: Option<&Path>) -> Result<PathBuf> {
    if let Some(folder) = given {
        return Ok(std::path::absolute(folder)?);
    }
    let ours = root.join("target/benchtrail");
    create_ignored(&ours)?;
    Ok(ours.join("report"))
}

fn manifest(given: Option<&Path>) -> Result<PathBuf> {
    let here = std::env::current_dir()?;
    let path = match given {
        Some(path) if path.is_dir() => path.join("Cargo.toml"),
        Some(path) if path.ends_with("Cargo.toml") => path.to_owned(),
        Some(path) => bail!(Usage(format!(
            "--manifest-path must name a Cargo.toml, not {}",
            path.display()
        ))),
        None => here
            .ancestors()
            .map(|folder| folder.join("Cargo.toml"))
            .find(|path| path.exists())
            .with_context(|| {
                Usage(format!(
                    "no Cargo.toml is in or above {}; name one with --manifest-path",
                    here.display()
                ))
            })?,
    };
    dunce::canonicalize(&path).context(Usage(format!("cannot read {}", path.display())))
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
