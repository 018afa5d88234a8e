//! Turns a commit into builds, in one of two slots.

mod absent;
mod commands;
mod edits;
mod fingerprint;
mod freshness;
mod inputs;
mod ownership;
mod slots;
mod surroundings;
mod transplant;
mod untracked;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail};

use self::absent::Absent;
pub(crate) use self::commands::commands_may_read;
pub(crate) use self::edits::Edits;
pub(crate) use self::inputs::{Layout, Role};
use self::ownership::Ownership;
pub(crate) use self::slots::{Slot, Slots};
use self::surroundings::Surroundings;
pub(crate) use self::transplant::Transplant;
use crate::cargo::{self, BenchTarget, Cargo, Executable};
use crate::config::Settings;
use crate::error::{Fault, contain};
use crate::framework::{self, Evidence, Framework};
use crate::git::TrackedFile;
use crate::process::{Environment, strays};
use crate::project::Project;
use crate::record::Stage;

pub(crate) type Built = Result<Rc<Build>, Fault>;

/// A commit, checked out and built. It is valid until its slot takes another commit.
#[derive(Default)]
pub(crate) struct Revision {
    /// What was checked out. It may be a commit of our own making.
    pub commit: String,
    pub rustc: String,
    /// Every bench target by its `package/target`, with the outcome if it was selected.
    pub targets: Vec<(String, Option<Built>)>,
    /// Targets of other frameworks, which are left alone.
    foreign: Vec<String>,
    absent: Vec<Absent>,
    /// `Cargo.lock` as the build used it, committed or not.
    lockfile: String,
}

/// One bench target's executable.
pub(crate) struct Build {
    /// `package/target`.
    pub target: String,
    pub fingerprint: String,
    pub executable: Executable,
    pub framework: Rc<dyn Framework>,
    pub surroundings: Rc<Surroundings>,
    /// Of a command.
    setup: Option<commands::Setup>,
    files: Ownership,
    /// Files of the user's that it seems to need and doesn't have.
    missed: BTreeSet<PathBuf>,
}

impl Revision {
    pub(crate) fn build(project: &Project, settings: &Settings, slot: &Slot, commit: &str) -> Result<Self> {
        let checkout = slot.checkout();
        let marked = |mut environment: Environment| {
            environment.set(strays::IN_CACHE, slot.cache());
            environment
        };
        let tree = project.repository.check_out(commit, &checkout, &marked(project.environment.clone()))?;
        let environment = marked(project.environment.without_secrets(&project.config.pass_env));
        let mut revision = Self { commit: commit.to_owned(), ..Self::default() };
        let files = project.repository.files(commit)?;
        let Some(root) = workspace_root(project.relative_root()?, &files) else {
            let missing = || Some(Err(Fault::new(Stage::Build, "this commit has no Cargo.toml")));
            let commands =
                project.selection.commands.iter().filter(|target| project.selection.has_target(target));
            revision.targets.extend(commands.map(|target| (target.clone(), missing())));
            return Ok(revision);
        };
        let root = checkout.join(root);
        freshness::touch_after_relinking(slot, &files)?;
        untracked::link(project, &root)?;
        let mut cargo = Cargo::new(&root, &slot.target(), &environment, settings)?;
        revision.rustc = cargo.rustc.clone();
        let absent = absent::find(&checkout, &files);
        let workspace = contain(cargo.workspace())?.map_err(|fault| absent::blame(&absent, fault))?;
        let is_known =
            |feature: &&String| workspace.packages.iter().any(|package| package.feature(feature).is_some());
        if let Some(feature) = settings.features.iter().find(|feature| !is_known(feature)) {
            bail!(Fault::new(Stage::Build, format!("no package has the feature `{feature}` at this commit")));
        }
        let packages: Vec<_> = workspace.packages.iter().map(|package| &*package.folder).collect();
        let surroundings = Rc::new(Surroundings::new(tree, slot, &files));
        let place = Place {
            project,
            slot,
            root: &root,
            packages: &packages,
            files: &files,
            absent: &absent,
            surroundings: &surroundings,
        };
        freshness::rebuild_stale(&cargo, &place, settings)?;

        for package in &workspace.packages {
            let mut selected = Vec::new();
            for target in &package.benches {
                if project.selection.has_target(&target.id) {
                    selected.push(target);
                } else {
                    revision.targets.push((target.id.clone(), None));
                }
            }
            let kind = |target: &&BenchTarget| (target.is_library, target.required_features.clone());
            selected.sort_by_key(kind);
            for targets in selected.chunk_by(|a, b| kind(a) == kind(b)) {
                for (target, executable) in targets.iter().zip(cargo.compile(package, targets, &checkout)?) {
                    let build = |executable| Build::new(target, executable, &place, settings);
                    let outcome = match executable {
                        Ok(executable) => build(executable)?,
                        Err(fault) => Some(Err(absent::blame(&absent, fault))),
                    };
                    match outcome {
                        Some(_) => revision.targets.push((target.id.clone(), outcome)),
                        None => revision.foreign.push(target.id.clone()),
                    }
                }
            }
        }
        revision.targets.extend(commands::build(&cargo, &place, settings)?);
        surroundings.accept();
        revision.absent = absent;
        revision.lockfile = std::fs::read_to_string(root.join("Cargo.lock")).unwrap_or_default();
        Ok(revision)
    }

    /// What the user may think is measured, and isn't.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let foreign = self.foreign.iter().map(|target| {
            format!(
                "{target} is skipped, since it takes its options from none of {}; a [[command]] can time it",
                framework::names()
            )
        });
        let missed: BTreeSet<_> = self.builds().flat_map(|build| &build.missed).collect();
        let missed = missed.into_iter().map(|path| {
            format!("{path:?} is in no commit, so benchmarks run without it. If they need it, put `inputs = [{path:?}]` in benchtrail.toml")
        });
        foreign.chain(missed).chain(self.absent.iter().take(3).map(Absent::advice)).collect()
    }

    /// The old and the new compiler, if they differ.
    pub(crate) fn toolchain_since(&self, old: &Self) -> Option<[String; 2]> {
        (old.rustc != self.rustc && !old.rustc.is_empty()).then(|| [old.rustc.clone(), self.rustc.clone()])
    }

    /// Those of these packages whose versions differ.
    pub(crate) fn dependencies_since(&self, old: &Self, packages: &[&str]) -> Vec<String> {
        cargo::changed_dependencies(&old.lockfile, &self.lockfile, packages)
    }

    /// The outcome of a selected target.
    pub(crate) fn target(&self, name: &str) -> Option<Built> {
        self.targets.iter().find(|(target, _)| target == name)?.1.clone()
    }

    pub(crate) fn builds(&self) -> impl Iterator<Item = &Rc<Build>> {
        self.targets.iter().filter_map(|(_, outcome)| outcome.as_ref()?.as_ref().ok())
    }
}

/// Today's root or, in a commit from before the workspace moved there, its one outermost manifest.
fn workspace_root<'a>(todays: &'a Path, files: &'a [TrackedFile]) -> Option<&'a Path> {
    let manifests = files.iter().filter(|file| file.path.ends_with("Cargo.toml"));
    let folders: Vec<_> = manifests.filter_map(|file| file.path.parent()).collect();
    let holds_all = |outer: &&Path| folders.iter().all(|folder| folder.starts_with(outer));
    if folders.contains(&todays) { Some(todays) } else { folders.iter().copied().find(holds_all) }
}

/// Where a revision was built, and what it holds.
struct Place<'a> {
    project: &'a Project,
    slot: &'a Slot,
    root: &'a Path,
    packages: &'a [&'a Path],
    files: &'a [TrackedFile],
    absent: &'a [Absent],
    surroundings: &'a Rc<Surroundings>,
}

impl Build {
    /// `None` for an executable of another framework.
    fn new(
        target: &BenchTarget,
        executable: Executable,
        place: &Place,
        settings: &Settings,
    ) -> Result<Option<Built>> {
        let bytes = fs_err::read(&executable.path)?;
        let compiled: BTreeSet<_> = executable.sources.union(&executable.library_sources).collect();
        let linked = inputs::Sources::of(&compiled);
        let Some(framework) = framework::recognise(&Evidence { executable: &bytes, code: linked.code() })
        else {
            return Ok(None);
        };
        let checkout = place.slot.checkout();
        let layout = Layout::new(&checkout, place.root, place.packages, &executable.packages);
        let sources = inputs::Sources::read(&checkout, &layout, place.files);
        let declared = &place.project.config.inputs;
        let variables =
            executable.variables.iter().map(|(_, value)| value).chain(settings.env.values()).chain(declared);
        let data = inputs::data_files(&layout, place.files, &sources, variables);

        let is_named = inputs::names(linked.paths().chain(declared.iter().map(String::as_str)));
        let is_needed = |one: &&Absent| {
            let path = checkout.join(&one.path);
            // A submodule is named by the start of a path.
            let is_above =
                linked.paths().any(|text| Path::new(text).iter().any(|part| one.path.ends_with(part)));
            is_named(&one.path)
                || is_above
                || compiled.contains(&path)
                || path.starts_with(executable.folder.join("benches"))
        };
        if let Some(absent) = place.absent.iter().find(is_needed) {
            return Ok(Some(Err(absent.fault())));
        }
        Ok(Some(Ok(Rc::new(Self {
            target: target.id.clone(),
            fingerprint: fingerprint::of(&target.id, &bytes, &executable, &data, place.slot)?,
            framework,
            setup: None,
            surroundings: place.surroundings.clone(),
            missed: untracked::missed(place.project, place.root, &executable.folder, &sources),
            files: if target.is_library {
                Ownership::default()
            } else {
                Ownership::of(&target.source, &executable, place)
            },
            executable,
        }))))
    }

    /// Undoes one run, and returns a file that it edited. Only a `thorough` look sees all files.
    pub(crate) fn restore(&self, thorough: bool) -> Result<Option<PathBuf>> {
        // A command has `prepare` for what it writes.
        let growing = if self.setup.is_none() { self.surroundings.remove_growing(thorough)? } else { None };
        Ok(if thorough { self.surroundings.restore()? } else { None }.or(growing))
    }

    /// Readies its checkout for one run.
    pub(crate) fn prepare(&self, limit: Duration) -> Result<()> {
        self.setup.as_ref().map_or(Ok(()), |setup| setup.before_run(limit))
    }
}

/// It keeps backups out, and cargo cleans no folder without it. cargo writes it only in a folder that it made itself.
fn mark_as_cache(folder: &Path) -> Result<()> {
    Ok(fs_err::write(folder.join("CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55\n")?)
}
