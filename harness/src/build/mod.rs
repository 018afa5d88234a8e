//! Turns a commit into builds, which are made once and kept.

mod absent;
mod bench_overlay;
mod builder;
mod changed_files;
mod checkout_state;
mod commands;
mod compiling;
mod context;
mod copies;
mod dates;
mod edits;
mod fingerprint;
pub(crate) mod framework;
mod freshness;
mod inputs;
mod kept;
mod layout;
mod names;
mod outputs;
mod ownership;
mod parent_folders;
mod prose;
mod reads;
mod recipe;
mod revision;
mod runnable;
mod shuffling;
mod slots;
mod snapshot;
mod sources;
mod target_link;
mod unread;
mod untracked;

pub(crate) use self::bench_overlay::BenchOverlay;
pub(crate) use self::builder::Builder;
pub(crate) use self::changed_files::ChangedFiles;
pub(crate) use self::commands::commands_may_read;
pub(crate) use self::edits::Edits;
pub(crate) use self::layout::{Layout, Role};
pub(crate) use self::prose::only_prose_differs;
pub(crate) use self::reads::Reads;
pub(crate) use self::revision::Revision;
pub(crate) use self::runnable::{Build, Built};
pub(crate) use self::shuffling::Layouts;
pub(crate) use self::slots::Slots;
pub(crate) use self::unread::Difference;

/// It keeps backups out, and cargo cleans no folder without it. cargo writes it only in
/// a folder that it made itself.
fn mark_as_cache(folder: &std::path::Path) -> anyhow::Result<()> {
    Ok(fs_err::write(
        folder.join("CACHEDIR.TAG"),
        "Signature: 8a477f597d28d172789f06886806bc55\n",
    )?)
}
