//! Turns a commit into builds, in one of two slots.

mod fingerprint;
mod inputs;
mod slots;

use std::rc::Rc;

use anyhow::{Result, bail};

pub(crate) use self::inputs::{Layout, Role};
pub(crate) use self::slots::{Slot, Slots};
use crate::cargo::{BenchTarget, Cargo, Executable};
use crate::config::Settings;
use crate::error::Fault;
use crate::framework::divan;
use crate::project::Project;
use crate::record::Stage;

pub(crate) type Built = Result<Rc<Build>, Fault>;

/// A commit, checked out and built. It is valid until its slot takes another commit.
#[derive(Default)]
pub(crate) struct Revision {
    pub commit: String,
    pub rustc: String,
    /// Every bench target by its `package/target`, with the outcome if it was selected.
    pub targets: Vec<(String, Option<Built>)>,
    /// Targets of other frameworks, which are left alone.
    pub foreign: Vec<String>,
}

/// One bench target's executable.
pub(crate) struct Build {
    /// `package/target`.
    pub target: String,
    pub fingerprint: String,
    pub executable: Executable,
    /// Whether it installs divan's allocation counter, which prints nothing for zero.
    pub counts_allocations: bool,
}

impl Revision {
    pub(crate) fn build(project: &Project, settings: &Settings, slot: &Slot, commit: &str) -> Result<Self> {
        let checkout = slot.checkout();
        project.repository.check_out(commit, &checkout, &project.environment)?;
        let mut revision = Self { commit: commit.to_owned(), ..Self::default() };
        let root = checkout.join(project.relative_root()?);
        if !root.join("Cargo.toml").exists() {
            return Ok(revision);
        }
        let cargo = Cargo::new(&root, &slot.target(), &project.environment, settings)?;
        revision.rustc = cargo.rustc.clone();
        let workspace = cargo.workspace()?;
        let is_known =
            |feature: &&String| workspace.packages.iter().any(|package| package.feature(feature).is_some());
        if let Some(feature) = settings.features.iter().find(|feature| !is_known(feature)) {
            bail!(Fault::new(Stage::Build, format!("no package has the feature `{feature}` at this commit")));
        }
        let files = project.repository.files(commit)?;
        let packages: Vec<_> = workspace.packages.iter().map(|package| &*package.folder).collect();

        for package in &workspace.packages {
            let mut selected = Vec::new();
            for target in &package.benches {
                if is_foreign(target) {
                    revision.foreign.push(target.id.clone());
                } else if project.selection.has_target(&target.id) {
                    selected.push(target);
                } else {
                    revision.targets.push((target.id.clone(), None));
                }
            }
            selected.sort_by_key(|target| &target.required_features);
            for targets in selected.chunk_by(|a, b| a.required_features == b.required_features) {
                for (target, executable) in targets.iter().zip(cargo.compile(package, targets, &checkout)?) {
                    let outcome = match executable {
                        Err(fault) => Err(fault),
                        Ok(executable) => {
                            let bytes = fs_err::read(&executable.path)?;
                            if !divan::is_in_executable(&bytes) {
                                revision.foreign.push(target.id.clone());
                                continue;
                            }
                            let layout = Layout::new(&checkout, &root, &packages, &executable.packages);
                            let sources = inputs::Sources::read(&checkout, &layout, &files);
                            let variables = executable
                                .variables
                                .iter()
                                .map(|(_, value)| value)
                                .chain(settings.env.values());
                            let data = inputs::data_files(&layout, &files, &sources, variables);
                            let fingerprint = fingerprint::of(&target.id, &bytes, &executable, &data, slot)?;
                            let counts_allocations = sources.mention(divan::ALLOCATION_COUNTER);
                            Ok(Rc::new(Build {
                                target: target.id.clone(),
                                fingerprint,
                                executable,
                                counts_allocations,
                            }))
                        }
                    };
                    revision.targets.push((target.id.clone(), Some(outcome)));
                }
            }
        }
        Ok(revision)
    }

    pub(crate) fn builds(&self) -> impl Iterator<Item = &Rc<Build>> {
        self.targets.iter().filter_map(|(_, outcome)| outcome.as_ref()?.as_ref().ok())
    }
}

/// Whether the source plainly belongs to another framework, so that it needn't be built.
pub(crate) fn is_foreign(target: &BenchTarget) -> bool {
    std::fs::read_to_string(&target.source).is_ok_and(|source| divan::is_ruled_out(&source))
}
