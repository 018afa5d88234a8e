//! A commit that is checked out, with what cargo says of it before anything is compiled.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, bail};
use model::record::Stage;
use process::orphans;

use super::absent::{self, Absent};
use super::recipe::is_rust;
use super::snapshot::Source;
use super::tree::Tree;
use super::{Slots, untracked};
use crate::error::{Attempt, Fault};
use crate::project::Project;
use crate::project::cargo::{BenchTarget, BuildLog, Cargo, Compilers, Package, Workspace};
use crate::project::config::{Command, Settings};
use crate::project::git::TrackedFile;
use crate::project::rust_source::string_literals;
use crate::warning::Omission;
use std::cell::RefCell;
use std::collections::HashMap;

/// Its paths are those of the slot in use, so they hold in any slot that has the commit.
pub(super) struct BuildContext<'a> {
    pub project: &'a Project,
    pub settings: &'a Settings,
    pub slots: &'a Rc<Slots>,
    pub source: Source,
    /// The checkout's files.
    pub tree: Tree,
    /// The workspace's folder.
    pub root: PathBuf,
    /// For the workspace, and then for each side workspace that has a selected target.
    pub cargos: Vec<Cargo<'a>>,
    pub workspace: Workspace,
    pub absent: Vec<Absent>,
    /// The one target to build, of those that are selected.
    pub only: Option<String>,
    /// The string literals of each file that has been asked about.
    strings: RefCell<HashMap<PathBuf, Vec<String>>>,
}

impl<'a> BuildContext<'a> {
    /// The slot in use has the commit's own files. `None` where they hold no workspace.
    pub(super) fn inspect(
        project: &'a Project,
        settings: &'a Settings,
        slots: &'a Rc<Slots>,
        compilers: &Compilers,
        mut source: Source,
    ) -> Result<Option<Self>> {
        let (checkout, files) = (slots.checkout(), source.files.clone());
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
            let mut cargo = Cargo::new(
                root,
                (&slots.target(), slots.build_log()),
                environments,
                settings,
                compilers,
            )?;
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
        // A command may use any package.
        let selection = &project.selection;
        let has_command = (selection.commands.iter()).any(|target| selection.has_target(target));
        roots.extend(has_command.then_some(&workspace.root));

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
            tree: source.tree(),
            source,
            strings: RefCell::default(),
            root,
            cargos,
            workspace,
            absent,
            only: None,
        }))
    }

    /// That of the workspace itself.
    pub(super) fn cargo(&self) -> &Cargo<'a> {
        &self.cargos[0]
    }

    /// Returns the log as it holds for this build, which is traced only if each workspace's is.
    pub(super) fn build_log(&self) -> &BuildLog {
        let mut logs = self.cargos.iter().map(Cargo::build_log);
        logs.find(|log| !log.is_traced())
            .unwrap_or(self.cargo().build_log())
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

    /// Returns the ids of the packages that `cargo bench` would build along with this one,
    /// which may turn on its features: those that the user selected, or the default members.
    pub(super) fn peers(&self, package: &Package) -> Vec<&str> {
        let selected = &self.project.selection.packages;
        let is_selected = |one: &Package| match selected.is_empty() {
            true => one.is_default_member,
            false => selected.contains(&one.name),
        };
        let all = self
            .workspace
            .packages
            .iter()
            .filter(|one| one.root == package.root);
        let peers =
            all.filter(|one| is_selected(package) && is_selected(one) && one.id != package.id);
        peers.map(|one| &*one.id).collect()
    }

    /// Returns the string literals in the Rust files among these, which the slot in use has.
    pub(super) fn strings_in<'p>(
        &self,
        files: impl IntoIterator<Item = &'p PathBuf>,
    ) -> Vec<String> {
        let mut known = self.strings.borrow_mut();
        let read =
            |path: &PathBuf| string_literals(&std::fs::read_to_string(path).unwrap_or_default());
        let files = files.into_iter().filter(|path| is_rust(path));
        files
            .flat_map(|path| known.entry(path.clone()).or_insert_with_key(read).clone())
            .collect()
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
