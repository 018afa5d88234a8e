//! The name of a kept build: a hash of what is known to go into it before cargo has run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::Result;
use blake3::Hasher;

use super::context::BuildContext;
use super::kept::Compiled;
use super::layout::Role;
use super::names::names;
use super::sources::Sources;
use crate::project::cargo::{self, Watched};
use crate::project::git::TrackedFile;

static THIS_RUN: LazyLock<u64> = LazyLock::new(|| fastrand::u64(..));

pub(super) struct Recipe {
    hasher: Hasher,
    commit: String,
    /// The files whose contents it covers.
    covered: BTreeSet<PathBuf>,
    lockfiles: BTreeMap<PathBuf, String>,
}

/// For how much a kept build holds.
#[derive(Clone, Copy, Debug)]
pub(super) enum Scope {
    /// Any commit with the same recipe.
    Sources,
    /// Its own commit, since it may have read anything there.
    Commit,
    /// This run, since it failed or read something that no commit has.
    Run,
}

impl Recipe {
    pub(super) fn of(context: &BuildContext) -> Result<Self> {
        let BuildContext {
            settings,
            layout,
            files,
            ..
        } = context;
        let mut hasher = Hasher::new();
        let mut add = |bytes: &[u8]| _ = hasher.update(&bytes.len().to_le_bytes()).update(bytes);

        let targets: Vec<_> = context
            .selected_benches()
            .map(|(_, target)| &target.id)
            .collect();
        let commands: Vec<_> = context
            .selected_commands()
            .map(|command| command.target())
            .collect();
        let choices = (
            &settings.profile,
            &settings.features,
            settings.default_features,
            &settings.env,
        );
        add(format!(
            "{:?}",
            (env!("CARGO_PKG_VERSION"), targets, &commands, choices)
        )
        .as_bytes());
        for cargo in &context.cargos {
            let configuration = cargo.configuration(!commands.is_empty());
            configuration.iter().for_each(|part| add(part));
            // Of a root manifest, only what bears on the benchmarks.
            let manifest =
                std::fs::read_to_string(cargo.root.join("Cargo.toml")).unwrap_or_default();
            let relevant = cargo::manifest_without_members(&manifest, &settings.profile);
            add(relevant
                .map_or(manifest, |table| table.to_string())
                .as_bytes());
        }

        let lockfiles = context.lockfiles();
        for (package, targets) in context.bench_groups() {
            let tree = context
                .cargo_for(package)
                .dependency_tree(package, &targets)?;
            add(format!("{:?}", tree.as_ref().or(lockfiles.get(&package.root))).as_bytes());
        }
        context
            .absent
            .iter()
            .for_each(|one| add(one.path.as_os_str().as_encoded_bytes()));

        let checkout = context.slots.checkout();
        let sources = Sources::read(&checkout, layout, files);
        // A build script that names nothing for cargo to watch may still read these.
        let scripts = Sources::read_build_time(&checkout, layout, files);
        for name in scripts
            .literals()
            .filter(|text| text.len() > 1 && !text.contains(char::is_lowercase))
        {
            add(context
                .cargo()
                .state_of(&Watched::Variable(name.to_owned()))
                .as_bytes());
        }
        let is_included = names(sources.literals());
        let is_source = |file: &&TrackedFile| {
            let is_shared = ["Cargo.lock", "Cargo.toml"].iter().any(|name| {
                context
                    .cargos
                    .iter()
                    .any(|cargo| checkout.join(&file.path) == cargo.root.join(name))
            });
            layout.role(&file.path) == Role::Source
                && !is_shared
                && !layout.is_test_or_example(&file.path)
                || is_included.surely(&file.path)
        };
        let mut covered = BTreeSet::new();
        for file in files.iter().filter(is_source).chain(context.build_inputs()) {
            add(file.path.as_os_str().as_encoded_bytes());
            add(file.content.as_bytes());
            covered.insert(checkout.join(&file.path));
        }
        for (original, _) in &context.source.links {
            add(cargo::contents_under(original).as_bytes());
        }
        Ok(Self {
            hasher,
            commit: context.source.commit.to_string(),
            covered,
            lockfiles,
        })
    }

    pub(super) fn name(&self, scope: Scope) -> String {
        let narrower = match scope {
            Scope::Sources => String::new(),
            Scope::Commit => self.commit.clone(),
            Scope::Run => format!("{} {}", self.commit, *THIS_RUN),
        };
        self.hasher
            .clone()
            .update(narrower.as_bytes())
            .finalize()
            .to_hex()[..32]
            .to_owned()
    }

    /// It looks at the builder's slot, straight after the build.
    pub(super) fn scope_of(&self, compiled: &Compiled, context: &BuildContext) -> Scope {
        let executables = || compiled.executables.values().filter_map(|one| one.worked());
        let sources =
            || executables().flat_map(|one| one.sources.iter().chain(&one.library_sources));
        let has_failed = executables().count() < compiled.executables.len()
            || compiled.steps.values().any(|step| step.fault().is_some());
        let slot = context.slots.folder();
        if has_failed
            || executables().any(|one| one.has_outside_package)
            || sources().any(|path| !path.starts_with(&slot))
            || context.lockfiles() != self.lockfiles
        {
            Scope::Run
        } else if !compiled.steps.is_empty()
            || executables().any(|one| one.has_unknown_sources)
            || sources().any(|path| !self.covered.contains(path))
        {
            Scope::Commit
        } else {
            Scope::Sources
        }
    }
}
