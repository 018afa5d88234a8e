//! The link `target` in a checkout's workspace, by which a benchmark or a command finds what
//! cargo built where it would be in the working tree.

use std::path::Path;

use anyhow::Result;
use fs_err as fs;

/// `folder` is in or under `ours`, the slot's target folder. A `target` that the commit itself
/// has is left alone.
pub(super) fn point(workspace: &Path, folder: &Path, ours: &Path) -> Result<()> {
    let link = workspace.join("target");
    if std::fs::read_link(&link).is_ok_and(|linked| linked != folder && linked.starts_with(ours)) {
        // On any system, this removes a link and not what it points to.
        fs::remove_dir_all(&link)?;
    }
    if link.symlink_metadata().is_err() {
        process::link(folder, &link)?;
    }
    Ok(())
}
