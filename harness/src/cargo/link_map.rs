//! Has the linker write a map beside each executable. The executable stays the same.
//!
//! No flag of cargo's can give each link a map of its own, so a script stands in for
//! the linker.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::process;

const EXTENSION: &str = "map";

pub(crate) fn link_map_of(executable: &Path) -> PathBuf {
    executable.with_added_extension(EXTENSION)
}

/// Writes the script into `folder`, and returns its path. It has the linker's own name,
/// from which rustc tells what kind that is. A linker that refuses the option is run
/// again without it.
pub(super) fn stand_in(linker: &Path, folder: &Path) -> Result<PathBuf> {
    let quoted = shlex::try_quote(&linker.to_string_lossy())?.into_owned();
    let script = format!(
        "#!/bin/sh\n\
         last= output=\n\
         for word; do [ \"$last\" = -o ] && output=$word; last=$word; done\n\
         if [ -n \"$output\" ]; then\n\
         \x20 {quoted} \"$@\" -Xlinker \"-Map=$output.{EXTENSION}\" 2>/dev/null && exit\n\
         \x20 rm -f \"$output.{EXTENSION}\"\n\
         fi\n\
         exec {quoted} \"$@\"\n"
    );
    // cargo builds everything again when the linker's path changes, and only then.
    let folder = folder.join(&blake3::hash(script.as_bytes()).to_hex()[..16]);
    let path = folder.join(linker.file_name().unwrap_or("cc".as_ref()));
    if !path.exists() {
        fs_err::create_dir_all(&folder)?;
        process::write_script(&path, &script)?;
    }
    Ok(path)
}
