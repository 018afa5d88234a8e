//! A commit, with the outcome of building each of its targets.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;

use super::absent::Absent;
use super::context::BuildContext;
use super::kept::Compiled;
use super::snapshot::Snapshot;
use super::{Build, Built, commands};
use crate::cargo;
use crate::error::{Attempt, Fault};
use crate::ids::CommitId;
use crate::record::Stage;
use crate::selection::Selection;
use crate::warning::Warning;

#[derive(Default)]
pub(crate) struct Revision {
    /// It may be a commit of our own making.
    pub commit: CommitId,
    pub rustc: String,
    /// Every bench target by its `package/target`, with the outcome if it was selected.
    pub targets: Vec<(String, Option<Built>)>,
    /// Whether cargo had to run for it.
    pub was_compiled: bool,
    /// Targets of other frameworks, which are left alone.
    foreign: Vec<String>,
    absent: Vec<Absent>,
    /// `Cargo.lock` as the build used it, committed or not.
    lockfile: String,
}

impl Revision {
    /// The slot in use holds the snapshot.
    pub(super) fn new(
        context: &BuildContext,
        compiled: &Compiled,
        snapshot: &Rc<Snapshot>,
        was_compiled: bool,
    ) -> Result<Self> {
        let (mut targets, mut foreign) = (Vec::new(), Vec::new());
        for package in &context.workspace.packages {
            for target in &package.benches {
                let outcome = match compiled.executables.get(&target.id) {
                    None => None,
                    Some(Attempt::Failed(fault)) => Some(Attempt::Failed(fault.clone())),
                    Some(Attempt::Worked(executable)) => {
                        let build =
                            Build::new(package, target, executable.clone(), context, snapshot)?;
                        if build.is_none() {
                            foreign.push(target.id.clone());
                            continue;
                        }
                        build
                    }
                };
                targets.push((target.id.clone(), outcome));
            }
        }
        targets.extend(commands::builds(context, compiled, snapshot)?);
        Ok(Self {
            commit: context.source.commit.clone(),
            rustc: context.cargo.compiler.version().to_owned(),
            targets,
            was_compiled,
            foreign,
            absent: context.absent.clone(),
            lockfile: context.lockfile().unwrap_or_default(),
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

    /// What the user may think is measured, and isn't.
    pub(crate) fn warnings(&self) -> Vec<Warning> {
        let foreign = self
            .foreign
            .iter()
            .map(|target| Warning::ForeignTarget(target.clone()));
        let missed: BTreeSet<_> = self.builds().flat_map(|build| &build.missed).collect();
        let missed = missed
            .into_iter()
            .map(|path| Warning::UntrackedInput(path.clone()));
        let unknown: BTreeSet<_> = self
            .builds()
            .flat_map(|build| build.unknown_inputs())
            .take(3)
            .collect();
        let unknown = unknown.into_iter().map(Warning::UnknownInput);
        let absent = self
            .absent
            .iter()
            .take(3)
            .map(|one| Warning::Absent(one.fault()));
        foreign.chain(missed).chain(unknown).chain(absent).collect()
    }

    /// The old and the new compiler, if they differ.
    pub(crate) fn toolchain_since(&self, old: &Self) -> Option<[String; 2]> {
        (old.rustc != self.rustc && !old.rustc.is_empty())
            .then(|| [old.rustc.clone(), self.rustc.clone()])
    }

    /// Those of these packages whose versions differ.
    pub(crate) fn dependencies_since(&self, old: &Self, packages: &[&str]) -> Vec<String> {
        cargo::changed_dependencies(&old.lockfile, &self.lockfile, packages)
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
