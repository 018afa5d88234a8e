//! Must a commit be compiled? Not if a kept build has its recipe: a hash of the settings, and of
//! each file that any build here was seen to use.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use blake3::Hasher;

use super::context::BuildContext;
use super::kept::Compiled;
use super::tree::UsedFiles;
use crate::project::cargo::Watched;

static THIS_RUN: LazyLock<u64> = LazyLock::new(|| fastrand::u64(..));

pub(super) struct Recipe<'a> {
    context: &'a BuildContext<'a>,
    /// It has all that cargo itself reads.
    hasher: Hasher,
    lockfiles: BTreeMap<PathBuf, String>,
}

/// For how much a kept build holds.
#[derive(Clone, Copy, Debug)]
pub(super) enum Scope {
    /// Any commit in which the files that builds use are the same.
    Sources,
    /// Its own commit, also when later builds use more files.
    Commit,
    /// This run, since it failed, or cargo had to resolve its dependencies anew.
    Run,
}

impl<'a> Recipe<'a> {
    pub(super) fn of(context: &'a BuildContext) -> Self {
        let BuildContext {
            settings, source, ..
        } = context;
        let mut hasher = Hasher::new();
        let mut add = |bytes: &[u8]| _ = hasher.update(&bytes.len().to_le_bytes()).update(bytes);

        let targets = context.selected_benches();
        let targets =
            Vec::from_iter(targets.map(|(package, target)| (&target.id, context.peers(package))));
        let commands = Vec::from_iter(context.selected_commands().map(|command| command.target()));
        let choices = (
            &settings.profile,
            &settings.features,
            settings.default_features,
            &settings.env,
        );
        let absent = Vec::from_iter(context.absent.iter().map(|one| &one.path));
        let lockfiles = context.lockfiles();
        add(format!(
            "{:?}",
            (
                env!("CARGO_PKG_VERSION"),
                targets,
                &commands,
                choices,
                absent,
                &lockfiles
            )
        )
        .as_bytes());
        for cargo in &context.cargos {
            cargo
                .configuration(!commands.is_empty())
                .iter()
                .for_each(|part| add(part));
        }
        // cargo reads the manifests, and finds targets by the names of files.
        for file in &*source.files {
            let is_manifest = file.path.ends_with("Cargo.toml") || file.is_submodule;
            if is_manifest || is_rust(&file.path) {
                add(file.path.as_os_str().as_encoded_bytes());
                add(if is_manifest {
                    file.content.as_bytes()
                } else {
                    b""
                });
            }
        }
        for (original, _) in &source.links {
            add(context
                .cargo()
                .state_of(&Watched::Path(original.clone()))
                .as_bytes());
        }
        // No tracer sees which variables a build script or a macro reads.
        let is_variable = |text: &&String| text.len() > 1 && !text.contains(char::is_lowercase);
        let roots = context
            .workspace
            .packages
            .iter()
            .flat_map(|one| &one.build_time_roots);
        for name in context.strings_in(roots).iter().filter(is_variable) {
            add(context
                .cargo()
                .state_of(&Watched::Variable(name.clone()))
                .as_bytes());
        }
        Self {
            context,
            hasher,
            lockfiles,
        }
    }

    pub(super) fn name(&self, scope: Scope) -> String {
        let BuildContext { source, tree, .. } = self.context;
        let narrower = match scope {
            Scope::Sources => UsedFiles::from_iter(self.context.build_log().read())
                .digest(tree)
                .to_string(),
            Scope::Commit => source.commit.to_string(),
            Scope::Run => format!("{} {}", source.commit, *THIS_RUN),
        };
        self.hasher
            .clone()
            .update(narrower.as_bytes())
            .finalize()
            .to_hex()[..32]
            .to_owned()
    }

    /// It looks at the builder's slot, straight after the build.
    pub(super) fn scopes_of(&self, compiled: &Compiled) -> &'static [Scope] {
        let is_sound = compiled
            .executables
            .values()
            .all(|one| one.worked().is_some())
            && compiled.steps.values().all(|step| step.worked().is_some())
            && self.context.lockfiles() == self.lockfiles;
        let mut executables = compiled.executables.values().filter_map(|one| one.worked());
        if !is_sound || executables.any(|one| one.has_outside_package) {
            &[Scope::Run]
        } else if compiled.steps.is_empty() {
            &[Scope::Commit, Scope::Sources]
        } else {
            &[Scope::Commit]
        }
    }
}

pub(super) fn is_rust(path: &Path) -> bool {
    path.extension() == Some("rs".as_ref())
}
