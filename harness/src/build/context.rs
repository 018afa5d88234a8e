//! A commit that is checked out, with what cargo says of it before anything is compiled.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, bail};
use model::record::Stage;
use process::orphans;

use super::absent::{self, Absent};
use super::inputs::data_files;
use super::layout::{Layout, Role};
use super::names::names;
use super::snapshot::Source;
use super::sources::Sources;
use super::{Slots, untracked};
use crate::error::{Attempt, Fault};
use crate::project::Project;
use crate::project::cargo::{BenchTarget, Cargo, Compilers, Package, Workspace};
use crate::project::config::{Command, Settings};
use crate::project::git::TrackedFile;
use crate::warning::Omission;

/// Its paths are those of the slot in use, so they hold in any slot that has the commit.
pub(super) struct BuildContext<'a> {
    pub project: &'a Project,
    pub settings: &'a Settings,
    pub slots: &'a Slots,
    pub source: Rc<Source>,
    pub files: Rc<[TrackedFile]>,
    /// The workspace's folder.
    pub root: PathBuf,
    /// For the workspace, and then for each side workspace that has a selected target.
    pub cargos: Vec<Cargo<'a>>,
    pub workspace: Workspace,
    /// The packages that the selected targets are built from count as used.
    pub layout: Layout,
    pub absent: Vec<Absent>,
    /// The one target to build, of those that are selected.
    pub only: Option<String>,
}

impl<'a> BuildContext<'a> {
    /// The slot in use has the commit's own files. `None` where they hold no workspace.
    pub(super) fn inspect(
        project: &'a Project,
        settings: &'a Settings,
        slots: &'a Slots,
        compilers: &Compilers,
        mut source: Source,
    ) -> Result<Option<Self>> {
        let (checkout, files) = (slots.checkout(), project.repository.files(&source.commit)?);
        let Some(root) = workspace_root(project.relative_root()?, &files) else {
            return Ok(None);
        };
        let root = checkout.join(root);
        source.links = untracked::links(project, &root);
        source.link_inputs()?;

        let mut given = (project.environment).without_secrets(&project.config.pass_env);
        given.set(orphans::IN_CACHE, slots.share());
        let cargo_in = |root: &Path| {
            let environments = [&project.environment, &given];
            let mut cargo = Cargo::new(root, &slots.target(), environments, settings, compilers)?;
            cargo.keep_link_maps(&slots.share().join("linker"))?;
            anyhow::Ok(cargo)
        };
        let mut cargos = vec![cargo_in(&root)?];
        let absent = absent::find(&checkout, &files);
        let workspace = Attempt::of(cargos[0].workspace(&checkout, &files))?.into_result();
        let workspace = workspace.map_err(|fault| absent::blame(&absent, fault))?;
        if let Some(feature) = workspace.unknown_feature(settings) {
            bail!(Fault::new(
                Stage::Build,
                format!("no package has the feature `{feature}` at this commit")
            ));
        }

        let benchmarked: Vec<_> = (workspace.benches())
            .filter(|(_, target)| project.needs(&target.id))
            .map(|(package, _)| package)
            .collect();
        let started = benchmarked.iter().flat_map(|package| &package.benches);
        let started = started.flat_map(|target| &target.started.programs);
        let started = started.filter_map(|program| workspace.package_in(&program.folder));
        let mut roots: BTreeSet<_> = (benchmarked.iter().copied().chain(started))
            .map(|package| &package.root)
            .collect();
        for side in roots.iter().filter(|side| ***side != workspace.root) {
            cargos.push(cargo_in(side)?);
        }
        // A command may use any package, and so may a dependency that is patched.
        let selection = &project.selection;
        let has_command = (selection.commands.iter()).any(|target| selection.has_target(target));
        roots.extend(has_command.then_some(&workspace.root));
        let used = match has_command || cargos.iter().any(Cargo::may_patch) {
            true => workspace.folders_used_by(workspace.packages.iter()),
            false => workspace.folders_used_by(benchmarked.into_iter()),
        };
        let layout = Layout::of(&checkout, &workspace, &used);

        for cargo in &mut cargos {
            cargo.allow_unstable_benchmarks(&workspace);
            let lockfile = cargo.root.join("Cargo.lock");
            if roots.contains(&cargo.root) && !lockfile.exists() {
                cargo.generate_lockfile()?;
                let text = std::fs::read_to_string(&lockfile);
                source.lockfiles.extend(text.map(|text| (lockfile, text)));
            }
        }
        Ok(Some(Self {
            project,
            settings,
            slots,
            source: Rc::new(source),
            files: files.into(),
            root,
            cargos,
            workspace,
            layout,
            absent,
            only: None,
        }))
    }

    /// That of the workspace itself.
    pub(super) fn cargo(&self) -> &Cargo<'a> {
        &self.cargos[0]
    }

    pub(super) fn cargo_for(&self, package: &Package) -> &Cargo<'a> {
        let own = self.cargos.iter().find(|cargo| cargo.root == package.root);
        own.unwrap_or(self.cargo())
    }

    /// Why some or all of a selected target's benchmarks don't run.
    pub(super) fn omission(&self, package: &Package, target: &BenchTarget) -> Option<Omission> {
        let flags = self.cargo_for(package).flags();
        (self.project).omission((package, target), (self.settings, flags))
    }

    /// Those that are to be built: for themselves, or for a command.
    pub(super) fn selected_benches(&self) -> impl Iterator<Item = (&Package, &BenchTarget)> {
        self.workspace.benches().filter(|(package, target)| {
            let is_left_out =
                || (self.omission(package, target)).is_some_and(|why| why.is_for_all());
            self.is_wanted(&target.id) && !is_left_out()
                || (self.selected_commands()).any(|one| one.bench.as_ref() == Some(&target.id))
        })
    }

    pub(super) fn is_wanted(&self, target: &str) -> bool {
        self.project.selection.has_target(target)
            && self.only.as_ref().is_none_or(|only| only == target)
    }

    /// The selected bench targets, in groups that one run of cargo builds.
    pub(super) fn bench_groups(&self) -> Vec<(&Package, Vec<&BenchTarget>)> {
        let mut groups = BTreeMap::new();
        for (package, target) in self.selected_benches() {
            let kind = (&package.name, target.kind, &target.required_features);
            groups
                .entry(kind)
                .or_insert((package, Vec::new()))
                .1
                .push(target);
        }
        groups.into_values().collect()
    }

    pub(super) fn selected_commands(&self) -> impl Iterator<Item = &Command> {
        let all = self.project.config.commands.iter();
        all.filter(|command| self.is_wanted(&command.target()))
    }

    /// By their workspace's folder, as the slot in use has them.
    pub(super) fn lockfiles(&self) -> BTreeMap<PathBuf, String> {
        let read = |cargo: &Cargo| {
            let text = std::fs::read_to_string(cargo.root.join("Cargo.lock"));
            Some((cargo.root.clone(), text.ok()?))
        };
        self.cargos.iter().filter_map(read).collect()
    }

    /// The files that a macro or a build script might read, unknown to cargo.
    pub(super) fn build_inputs(&self) -> Vec<&TrackedFile> {
        let checkout = self.slots.checkout();
        let sources = Sources::read(&checkout, &self.layout, &self.files);
        let at_build_time = Sources::read_build_time(&checkout, &self.layout, &self.files);
        let variables = self
            .settings
            .env
            .values()
            .chain(&self.settings.inputs)
            .map(String::as_str);
        let (by_any_code, by_scripts) = (
            names(sources.paths()),
            names(at_build_time.paths().chain(variables)),
        );
        // A macro may be given a folder, from its package's.
        let is_in_named_folder = |path: &Path| {
            self.layout.role(path) == Role::Bystander
                && self
                    .layout
                    .in_used_packages(path)
                    .any(|inner| by_any_code.starts(inner))
        };
        let is_named = |path: &Path| {
            by_any_code.surely(path) || by_scripts.perhaps(path) || is_in_named_folder(path)
        };
        data_files(&self.layout, &self.files, is_named)
    }
}

/// Today's root or, in a commit from before the workspace moved there, its one
/// outermost manifest.
fn workspace_root<'a>(todays: &'a Path, files: &'a [TrackedFile]) -> Option<&'a Path> {
    let manifests = files
        .iter()
        .filter(|file| file.path.ends_with("Cargo.toml"));
    let folders: Vec<_> = manifests.filter_map(|file| file.path.parent()).collect();
    let holds_all = |outer: &&Path| folders.iter().all(|folder| folder.starts_with(outer));
    if folders.contains(&todays) {
        Some(todays)
    } else {
        folders.iter().copied().find(holds_all)
    }
}
