//! What a commit has, and its checkout lacks because the user's clone does.

use std::path::{Path, PathBuf};

use model::record::Stage;

use crate::error::Fault;
use crate::project::git::TrackedFile;

const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

#[derive(Clone)]
pub(super) struct Absent {
    /// From the top of the repository.
    pub path: PathBuf,
    is_submodule: bool,
}

/// Empty submodules, and files of Git LFS that are still pointers.
pub(super) fn find(checkout: &Path, files: &[TrackedFile]) -> Vec<Absent> {
    let mut attributes = files
        .iter()
        .filter(|file| file.path.ends_with(".gitattributes"));
    let uses_lfs = attributes.any(|file| {
        std::fs::read_to_string(checkout.join(&file.path))
            .is_ok_and(|text| text.contains("filter=lfs"))
    });
    let absent = |file: &TrackedFile| {
        let path = checkout.join(&file.path);
        let is_submodule = file.is_submodule
            && path
                .read_dir()
                .is_ok_and(|mut inside| inside.next().is_none());
        let is_small = uses_lfs && path.metadata().is_ok_and(|file| file.len() < 1024);
        let is_pointer =
            is_small && std::fs::read(&path).is_ok_and(|bytes| bytes.starts_with(LFS_POINTER));
        (is_submodule || is_pointer).then(|| Absent {
            path: file.path.clone(),
            is_submodule,
        })
    };
    files.iter().filter_map(absent).collect()
}

impl Absent {
    fn advice(&self) -> String {
        match self.is_submodule {
            true => format!(
                "the submodule {} is empty; run `git submodule update --init --recursive`",
                self.path.display()
            ),
            false => format!(
                "{} is only a pointer; install Git LFS, and run `git lfs install` \
                 and `git lfs fetch --all`",
                self.path.display()
            ),
        }
    }

    /// For a benchmark that reads it, and would time the wrong thing.
    pub(super) fn fault(&self) -> Fault {
        Fault::new(Stage::Checkout, self.advice())
    }
}

/// A build that failed may have failed for want of these.
pub(super) fn blame(absent: &[Absent], mut fault: Fault) -> Fault {
    let is_named = |one: &&Absent| {
        one.path
            .file_name()
            .is_some_and(|name| fault.message.contains(&*name.to_string_lossy()))
    };
    if let Some(one) = absent
        .iter()
        .find(is_named)
        .filter(|_| fault.stage == Stage::Build)
    {
        fault = one.fault().with_output(&fault.message);
    }
    fault
}
