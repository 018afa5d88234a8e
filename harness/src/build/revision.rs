//! A commit, with the outcome of building each of its targets.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use model::record::Stage;
use model::{CommitId, Pair};

use super::absent::Absent;
use super::context::BuildContext;
use super::snapshot::Snapshot;
use super::{Build, Built, UsedFiles, commands};
use crate::error::{Attempt, Fault};
use crate::project::cargo::{self, BuildLog};
use crate::project::selection::Selection;
use crate::warning::{Omission, Warning};

#[derive(Default)]
pub(crate) struct Revision {
    /// It may be a commit of our own making.
    pub commit: CommitId,
    pub rustc: String,
    /// Every bench target by its `package/target`, with the outcome if it was selected.
    pub targets: Vec<(String, Option<Built>)>,
    /// Whether cargo had to run for it.
    pub was_compiled: bool,
    /// The targets and packages whose benchmarks don't all run.
    left_out: Vec<Warning>,
    absent: Vec<Absent>,
    /// Each `Cargo.lock` as the build used it, committed or not, by its folder.
    lockfiles: BTreeMap<PathBuf, String>,
    build_log: Option<BuildLog>,
    used_by_builds: OnceCell<UsedFiles>,
}

impl Revision {
    /// The slot in use holds the snapshot.
    pub(super) fn new(
        context: &BuildContext,
        snapshot: &Arc<Snapshot>,
        was_compiled: bool,
    ) -> Result<Self> {
        let (workspace, commands) = (&context.workspace, &context.project.config.commands);
        let (mut targets, mut left_out) = (Vec::new(), workspace.warnings.clone());
        for (package, target) in workspace.benches() {
            let (what, mut omission) = (target.id.clone(), context.omission(package, target));
            let compiled = snapshot
                .compiled
                .executables
                .get(&what)
                .filter(|_| context.is_wanted(&what));
            let outcome = match compiled {
                None => None,
                Some(Attempt::Failed(fault)) => Some(Attempt::Failed(fault.clone())),
                Some(Attempt::Worked(executable)) => {
                    let build = Build::new(package, target, executable.clone(), context, snapshot)?;
                    omission = omission.or(build.is_none().then_some(Omission::OwnMain));
                    build
                }
            };
            // A stored target with no outcome is due whenever it is selected.
            if outcome.is_some() || omission.is_none() {
                targets.push((what.clone(), outcome));
            }
            let has_command = commands.iter().any(|one| one.bench.as_ref() == Some(&what));
            left_out.extend(
                omission
                    .filter(|_| !has_command)
                    .map(|why| Warning::LeftOut { what, why }),
            );
        }
        targets.extend(commands::builds(context, snapshot)?);
        Ok(Self {
            commit: context.source.commit.clone(),
            rustc: context.cargo().compiler.version().to_owned(),
            targets,
            was_compiled,
            left_out,
            absent: context.absent.clone(),
            lockfiles: context.lockfiles(),
            build_log: Some(context.build_log().clone()),
            used_by_builds: OnceCell::new(),
        })
    }

    pub(super) fn without_workspace(commit: &CommitId, selection: &Selection) -> Self {
        let missing = Attempt::Failed(Fault::new(Stage::Build, "this commit has no Cargo.toml"));
        let commands = selection
            .commands
            .iter()
            .filter(|target| selection.has_target(target));
        let targets = commands
            .map(|target| (target.clone(), Some(missing.clone())))
            .collect();
        Self {
            commit: commit.clone(),
            targets,
            ..Self::default()
        }
    }

    /// Whether another commit, in which only these files differ, would be built and run just as this
    /// one is. Each comes with whether it exists there. `used` has all that the benchmarks use.
    pub(crate) fn ignores(&self, files: &[(PathBuf, bool)], used: &UsedFiles) -> bool {
        let Some((build, log)) = self.builds().next().zip(self.build_log.as_ref()) else {
            return false;
        };
        let by_builds = self
            .used_by_builds
            .get_or_init(|| UsedFiles::from_iter(log.read()));
        let checkout = build.snapshot.source.in_slot(build.checkout());
        let files = Vec::from_iter(
            files
                .iter()
                .map(|(path, exists)| (checkout.join(path), *exists)),
        );
        let edited =
            (build.tree()).edited(files.iter().cloned().chain([(checkout.join(".git"), true)]));
        let trees = Pair::new(build.tree(), &edited);
        [by_builds, used]
            .iter()
            .all(|one| one.changed(trees).is_empty())
            && !files.iter().map(|(path, _)| &**path).any(used.may_open())
    }

    /// What the user may think is measured, and isn't.
    pub(crate) fn warnings(&self) -> Vec<Warning> {
        let outside = self
            .builds()
            .find(|build| build.executable.has_outside_package);
        let outside = outside.map(|build| Warning::OutsidePackage(build.target.clone()));
        let missed: BTreeSet<_> = self
            .builds()
            .flat_map(|build| build.missed.values())
            .collect();
        let missed = missed.into_iter().cloned().map(Warning::UntrackedInput);
        let withheld: BTreeSet<_> = self.builds().flat_map(|build| &build.withheld).collect();
        let withheld = withheld.into_iter().cloned().map(Warning::WithheldVariable);
        let absent = self
            .absent
            .iter()
            .take(3)
            .map(|one| Warning::Absent(one.fault()));
        let left_out = self.left_out.iter().cloned();
        left_out
            .chain(outside)
            .chain(missed)
            .chain(withheld)
            .chain(absent)
            .collect()
    }

    pub(crate) fn leaves_out_part_of(&self, target: &str) -> bool {
        self.left_out
            .iter()
            .any(|one| matches!(one, Warning::LeftOut { what, .. } if what == target))
    }

    /// The manifest of each side workspace that cargo can't read, with why.
    pub(crate) fn unreadable_manifests(&self) -> impl Iterator<Item = (&String, &Fault)> {
        self.left_out.iter().filter_map(|one| match one {
            Warning::LeftOut {
                what,
                why: Omission::Broken(fault),
            } => Some((what, fault)),
            _ => None,
        })
    }

    /// The old and the new compiler, if they differ.
    pub(crate) fn toolchain_since(&self, old: &Self) -> Option<Pair<String>> {
        (old.rustc != self.rustc && !old.rustc.is_empty())
            .then(|| Pair::new(old.rustc.clone(), self.rustc.clone()))
    }

    /// Those of these packages whose versions differ.
    pub(crate) fn dependencies_since(&self, old: &Self, packages: &[&str]) -> Vec<String> {
        let changed = |(folder, new): (_, &String)| {
            Some(cargo::changed_dependencies(
                old.lockfiles.get(folder)?,
                new,
                packages,
            ))
        };
        self.lockfiles
            .iter()
            .filter_map(changed)
            .flatten()
            .collect()
    }

    /// The outcome of a selected target.
    pub(crate) fn target(&self, name: &str) -> Option<&Built> {
        self.targets
            .iter()
            .find(|(target, _)| target == name)?
            .1
            .as_ref()
    }

    pub(crate) fn build(&self, target: &str) -> Option<&Rc<Build>> {
        self.target(target)?.worked()
    }

    pub(crate) fn builds(&self) -> impl Iterator<Item = &Rc<Build>> {
        self.targets
            .iter()
            .filter_map(|(_, outcome)| outcome.as_ref()?.worked())
    }
}
