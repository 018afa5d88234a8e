//! Turns a commit into builds, which are made once and kept.

mod absent;
mod artifact;
mod bench_overlay;
mod builder;
mod checkout_state;
mod commands;
mod compiling;
mod context;
mod dates;
mod edits;
pub(crate) mod framework;
mod freshness;
mod kept;
mod layout;
mod names;
mod outputs;
mod ownership;
mod parent_folders;
mod recipe;
mod revision;
mod run_folder;
mod runnable;
mod shuffling;
mod slots;
mod snapshot;
mod target_link;
mod tree;
mod untracked;

pub(crate) use self::artifact::Artifact;
pub(crate) use self::bench_overlay::BenchOverlay;
pub(crate) use self::builder::Builder;
pub(crate) use self::edits::Edits;
pub(crate) use self::layout::{Layout, Role, is_prose};
pub(crate) use self::revision::Revision;
pub(crate) use self::run_folder::RunFolder;
pub(crate) use self::runnable::{Build, Built};
pub(crate) use self::shuffling::Layouts;
pub(crate) use self::slots::Slots;
pub(crate) use self::tree::{Tree, UsedFiles};

/// It keeps backups out, and cargo cleans no folder without it. cargo writes it only in
/// a folder that it made itself.
fn mark_as_cache(folder: &std::path::Path) -> anyhow::Result<()> {
    Ok(fs_err::write(
        folder.join("CACHEDIR.TAG"),
        "Signature: 8a477f597d28d172789f06886806bc55\n",
    )?)
}
