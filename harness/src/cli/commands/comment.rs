//! `comment`: posts a comparison on its pull request.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use model::Comparison;

use crate::cli::{arguments as cli, github, ui};
use crate::error::Usage;
use crate::project::read_at_most;

/// A comparison of 2,000 benchmarks takes some 2 MB.
const LARGEST_FILE: u64 = 32 << 20;

pub(super) fn comment(arguments: &cli::Comment) -> Result<()> {
    let comparison =
        read(&arguments.file).context(Usage(format!("cannot use {}", arguments.file.display())))?;
    ui::print(&format!("{}\n", github::comment(comparison.as_ref())?))
}

/// The file may be a fork's, so it is only ever parsed, and rendered by us.
fn read(path: &Path) -> Result<Option<Comparison>> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        found => ensure!(found?.is_file(), "it is not a plain file"),
    }
    let bytes = read_at_most(path, LARGEST_FILE)?;
    Ok(Some(
        serde_json::from_slice(&bytes).context("it is not the JSON of `compare`")?,
    ))
}
