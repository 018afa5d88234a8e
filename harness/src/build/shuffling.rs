//! Links a build again with its functions and data in other orders.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;
use process::folders;
use tempfile::TempDir;

use super::context::BuildContext;
use super::{Build, compiling};
use crate::project::cargo::shuffled_links_of;

/// Executables that differ only in where their parts lie.
pub(crate) struct Layouts {
    paths: Vec<PathBuf>,
    _folder: TempDir,
}

impl Layouts {
    /// `None` where the linker can't shuffle, or the commit no longer builds.
    pub(super) fn link(build: &Build, mut context: BuildContext) -> Result<Option<Self>> {
        for cargo in &mut context.cargos {
            cargo.shuffle_links_of(&build.executable.path);
        }
        compiling::in_builder(&context, || Self::link_in_builder(build, &context))
    }

    fn link_in_builder(build: &Build, context: &BuildContext) -> Result<Option<Self>> {
        let (path, shuffled) = (
            &build.executable.path,
            shuffled_links_of(&build.executable.path),
        );
        // cargo links again what is missing.
        for path in shuffled.iter().chain([path]) {
            _ = std::fs::remove_file(path);
        }
        for (package, mut targets) in context.bench_groups() {
            targets.retain(|target| target.id == build.target);
            if !targets.is_empty() {
                context.cargo_for(package).compile(
                    (package, &context.peers(package)),
                    &targets,
                    &context.slots.checkout(),
                )?;
            }
        }
        if !shuffled.iter().all(|path| path.exists()) {
            return Ok(None);
        }
        let folder = folders::temporary_folder()?;
        let mut paths = Vec::new();
        for (number, link) in shuffled.iter().enumerate() {
            paths.push(folder.path().join(number.to_string()));
            fs::rename(link, &paths[number])?;
        }
        Ok(Some(Self {
            paths,
            _folder: folder,
        }))
    }

    pub(crate) fn count(&self) -> usize {
        self.paths.len()
    }

    pub(crate) fn get(&self, number: usize) -> &Path {
        &self.paths[number % self.paths.len()]
    }
}
