//! A commit that is checked out, with what cargo says of it before anything is compiled.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, bail};

use super::absent::{self, Absent};
use super::inputs::data_files;
use super::layout::{Layout, Role};
use super::names::names;
use super::snapshot::Source;
use super::sources::Sources;
use super::{Slots, untracked};
use crate::cargo::{BenchTarget, Cargo, Compilers, Package, Workspace};
use crate::config::{Command, Settings};
use crate::error::{Attempt, Fault};
use crate::git::TrackedFile;
use crate::process::orphans;
use crate::project::Project;
use crate::record::Stage;

/// Its paths are those of the slot in use, so they hold in any slot that has the commit.
pub(super) struct BuildContext<'a> {
    pub project: &'a Project,
    pub settings: &'a Settings,
    pub slots: &'a Slots,
    pub source: Rc<Source>,
    pub files: Rc<[TrackedFile]>,
    /// The workspace's folder.
    pub root: PathBuf,
    pub cargo: Cargo<'a>,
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

        let mut environment = project
            .environment
            .without_secrets(&project.config.pass_env);
        environment.set(orphans::IN_CACHE, slots.cache());
        let mut cargo = Cargo::new(&root, &slots.target(), &environment, settings, compilers)?;
        cargo.keep_link_maps(&slots.share().join("linker"))?;
        let absent = absent::find(&checkout, &files);
        let workspace = Attempt::of(cargo.workspace())?.into_result();
        let workspace = workspace.map_err(|fault| absent::blame(&absent, fault))?;
        let is_known = |feature: &&String| {
            workspace
                .packages
                .iter()
                .any(|package| package.feature(feature).is_some())
        };
        if let Some(feature) = settings.features.iter().find(|feature| !is_known(feature)) {
            bail!(Fault::new(
                Stage::Build,
                format!("no package has the feature `{feature}` at this commit")
            ));
        }

        // A command may use any package, and so may a dependency that is patched.
        let is_selected = |target: &String| project.selection.has_target(target);
        let manifest = std::fs::read_to_string(root.join("Cargo.toml")).unwrap_or_default();
        let uses_all =
            project.selection.commands.iter().any(is_selected) || cargo.may_patch(&manifest);
        let is_benchmarked =
            |package: &&Package| package.benches.iter().any(|target| is_selected(&target.id));
        let used = workspace.folders_used_by(
            workspace
                .packages
                .iter()
                .filter(|package| uses_all || is_benchmarked(package)),
        );
        let members: Vec<_> = workspace
            .packages
            .iter()
            .map(|package| &*package.folder)
            .collect();
        let layout = Layout::new(&checkout, &root, &members, &used);

        let lockfile = root.join("Cargo.lock");
        if !used.is_empty() && !lockfile.exists() {
            cargo.generate_lockfile()?;
            source.lockfile = std::fs::read_to_string(&lockfile)
                .ok()
                .map(|text| (lockfile, text));
        }
        let (source, files) = (Rc::new(source), files.into());
        Ok(Some(Self {
            project,
            settings,
            slots,
            source,
            files,
            root,
            cargo,
            workspace,
            layout,
            absent,
            only: None,
        }))
    }

    pub(super) fn selected_benches(&self) -> impl Iterator<Item = (&Package, &BenchTarget)> {
        let packages = self.workspace.packages.iter();
        let all = packages
            .flat_map(|package| package.benches.iter().map(move |target| (package, target)));
        all.filter(|(_, target)| self.is_wanted(&target.id))
    }

    pub(super) fn is_wanted(&self, target: &str) -> bool {
        self.project.selection.has_target(target)
            && self.only.as_ref().is_none_or(|only| only == target)
    }

    /// The selected bench targets, in groups that one run of cargo builds.
    pub(super) fn bench_groups(&self) -> Vec<(&Package, Vec<&BenchTarget>)> {
        let mut groups = BTreeMap::new();
        for (package, target) in self.selected_benches() {
            let kind = (&package.name, target.is_library, &target.required_features);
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

    /// As the slot in use has it.
    pub(super) fn lockfile(&self) -> Option<String> {
        std::fs::read_to_string(self.root.join("Cargo.lock")).ok()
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
