//! Has the linker write a map beside each executable and, on request, that executable in
//! other layouts. The executable itself stays the same.
//!
//! No flag of cargo's can give each link a map of its own, so a script stands in for
//! the linker.

use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

const EXTENSION: &str = "map";

/// As in `build/PACKAGE/HASH/out/FILE`.
const DEEPEST_LINK: usize = 5;

/// It holds the name of the one executable that is also linked in other layouts.
pub(super) const SHUFFLE_VARIABLE: &str = "BENCHTRAIL_SHUFFLE";

/// About as many as the pairs that fail a gate, so that each of those has its own.
const LAYOUTS: usize = 12;

pub(crate) fn shuffled_links_of(executable: &Path) -> Vec<PathBuf> {
    let link = |seed| executable.with_added_extension(format!("shuffled{seed}"));
    (1..=LAYOUTS).map(link).collect()
}

pub(crate) fn link_map_of(executable: &Path) -> PathBuf {
    executable.with_added_extension(EXTENSION)
}

/// cargo links a package's program somewhere under the program's own folder, and then gives
/// that file a second name. This puts its map beside the second.
pub(crate) fn bring_link_map(program: &Path) -> Result<()> {
    let Ok(own) = std::fs::read(program) else {
        return Ok(());
    };
    let is_it = |path: &PathBuf| {
        path.metadata()
            .is_ok_and(|file| file.len() == own.len() as u64)
            && std::fs::read(path).is_ok_and(|other| other == own)
    };
    _ = std::fs::remove_file(link_map_of(program));
    let entries = WalkDir::new(program.with_file_name("")).max_depth(DEEPEST_LINK);
    let paths = entries.into_iter().flatten().map(DirEntry::into_path);
    let maps = paths.filter(|path| path.extension() == Some(EXTENSION.as_ref()));
    let mut linked = maps.map(|map| map.with_extension(""));
    if let Some(first) = linked.find(is_it) {
        fs_err::copy(link_map_of(&first), link_map_of(program))?;
    }
    Ok(())
}

/// Writes the script into `folder`, and returns its path. It has the linker's own name,
/// from which rustc tells what kind that is. A linker that refuses the option is run
/// again without it. lld and mold can shuffle, each by an option of its own.
pub(super) fn stand_in(linker: &Path, folder: &Path) -> Result<PathBuf> {
    let quoted = shlex::try_quote(&linker.to_string_lossy())?.into_owned();
    let script = format!(
        "#!/bin/sh\n\
         last= output=\n\
         for word; do [ \"$last\" = -o ] && output=$word; last=$word; done\n\
         if [ -n \"$output\" ]; then\n\
         \x20 [ \"${{output##*/}}\" = \"${SHUFFLE_VARIABLE}\" ] && for seed in $(seq {LAYOUTS}); do\n\
         \x20   link() {{ {quoted} \"$@\" -o \"$output.shuffled$seed\" 2>/dev/null; }}\n\
         \x20   link \"$@\" \"-Wl,--shuffle-sections=.text*=$seed,--shuffle-sections=.rodata*=$seed\" ||\n\
         \x20     link \"$@\" -Wl,--shuffle-sections=$seed || break\n\
         \x20 done\n\
         \x20 {quoted} \"$@\" -Xlinker \"-Map=$output.{EXTENSION}\" 2>/dev/null && exit\n\
         \x20 rm -f \"$output.{EXTENSION}\"\n\
         fi\n\
         exec {quoted} \"$@\"\n"
    );
    let name = linker.file_name().unwrap_or("cc".as_ref());
    Ok(process::keep_script(folder, name, &script)?)
}
