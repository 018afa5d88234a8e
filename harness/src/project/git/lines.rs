//! Which lines differ between two texts.

use std::ops::Range;

use anyhow::Result;
use git2::{DiffOptions, Patch};
use model::Pair;

/// Each run of lines that differ by more than white space, on both sides, counted from zero.
pub(crate) fn differing_lines(Pair { old, new }: Pair<&str>) -> Result<Vec<Pair<Range<usize>>>> {
    let mut options = DiffOptions::new();
    options
        .context_lines(0)
        .ignore_whitespace(true)
        .force_text(true);
    let patch = Patch::from_buffers(
        old.as_bytes(),
        None,
        new.as_bytes(),
        None,
        Some(&mut options),
    )?;
    // An empty run is named by the line before it.
    let run = |start: u32, count: u32| {
        let start = (start - u32::from(count > 0)) as usize;
        start..start + count as usize
    };
    let both = |index| {
        let (hunk, _) = patch.hunk(index)?;
        Ok(Pair::new(
            run(hunk.old_start(), hunk.old_lines()),
            run(hunk.new_start(), hunk.new_lines()),
        ))
    };
    (0..patch.num_hunks()).map(both).collect()
}
