//! The files that arrive on first use, and the cache folder that holds them.

mod cache;
mod graphs;
mod retry;
mod runtime;
mod weights;
mod wheel;

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use etcetera::BaseStrategy;

pub(crate) use graphs::GraphFile;
pub(crate) use runtime::{own_webgpu_plugin, runtime, webgpu_plugin};
pub(crate) use weights::weights;

/// A variable's value. An empty one counts as unset.
pub(crate) fn setting(name: &str) -> Option<std::ffi::OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn folder() -> Result<PathBuf> {
    Ok(match setting("ENCODER_CACHE_DIR") {
        Some(folder) => std::path::absolute(folder)?,
        None => etcetera::choose_base_strategy()?
            .cache_dir()
            .join("benchtrail-encoder"),
    })
}

/// Refuses to download `what` under `HF_HUB_OFFLINE`, read as `huggingface_hub` reads it.
fn ensure_online(what: &str) -> Result<()> {
    let value = setting("HF_HUB_OFFLINE").unwrap_or_default();
    let offline = ["1", "on", "yes", "true"]
        .iter()
        .any(|on| value.eq_ignore_ascii_case(on));
    anyhow::ensure!(
        !offline,
        "{} holds no sound copy of {what}, and HF_HUB_OFFLINE forbids a download; \
         run once without it",
        folder()?.display()
    );
    Ok(())
}
