//! What differs between two builds' sources, as things that can be blamed.

use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use anyhow::Result;
use model::{Age, CulpritKind, DiffLine, Pair};

use crate::project::git::differing_lines;

/// What a diff puts before the lines of each side.
pub(super) const SIGNS: Pair<char> = Pair { old: '-', new: '+' };

#[derive(Default)]
pub(super) struct Edit {
    pub kind: CulpritKind,
    /// As the newer source has it.
    pub name: String,
    /// A new item lacks the old side.
    pub sides: Pair<Option<Extent>>,
    pub hunks: Vec<Hunk>,
    pub changes_inlining: bool,
    /// A line that reserves memory comes, goes or changes.
    pub changes_reserving: bool,
    /// How far its numbers moved, as a size or a limit would. It is zero if none did.
    pub moves_numbers: f64,
    /// Only numbers and the names of variables differ.
    pub keeps_shape: bool,
    /// Its strings, types or constants, which its own machine code may not show.
    pub changes_data: bool,
    /// It bears on all code, as a profile or the global allocator does.
    pub is_global: bool,
    pub versions: Option<Pair<String>>,
}

pub(super) struct Extent {
    pub name: String,
    pub file: PathBuf,
    pub lines: RangeInclusive<u32>,
}

/// A run of changed lines, before and after.
pub(super) struct Hunk {
    pub lines: Pair<Range<u32>>,
    pub diff: Vec<DiffLine>,
}

impl Edit {
    /// Its file on each side that has it.
    pub(super) fn files(&self) -> impl Iterator<Item = &Path> {
        self.sides
            .as_ref()
            .into_iter()
            .flatten()
            .map(|side| &*side.file)
    }

    pub(super) fn changes_line(&self, side: Age, line: u32) -> bool {
        self.hunks
            .iter()
            .any(|hunk| hunk.lines[side].contains(&line))
    }

    /// Takes `serde 1.0.1 to 1.0.2`. One that comes or goes does so with an edit to its user.
    pub(super) fn of_dependency(change: &str) -> Option<Self> {
        let (name, versions) = change.split_once(' ')?;
        let (old, new) = versions.split_once(" to ")?;
        Some(Self::of_tool(
            CulpritKind::Dependency,
            name,
            Pair { old, new }.map(String::from),
        ))
    }

    pub(super) fn of_tool(kind: CulpritKind, name: &str, versions: Pair<String>) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            is_global: kind == CulpritKind::Compiler,
            versions: Some(versions),
            ..Self::default()
        }
    }
}

pub(super) fn whole_file(
    kind: CulpritKind,
    name: &str,
    path: &Path,
    texts: &Pair<String>,
) -> Result<Edit> {
    let extent = || {
        Some(Extent {
            name: name.to_owned(),
            file: path.to_owned(),
            lines: 0..=u32::MAX,
        })
    };
    let comment = if kind == CulpritKind::Setting {
        "#"
    } else {
        "//"
    };
    Ok(Edit {
        kind,
        name: name.to_owned(),
        sides: Pair::new(extent(), extent()),
        hunks: hunks(texts.as_ref().map(|text| (&**text, 1)), comment)?,
        ..Edit::default()
    })
}

/// Each text comes with the number of its first line. Comments and empty lines make no hunk.
pub(super) fn hunks(texts: Pair<(&str, u32)>, comment: &str) -> Result<Vec<Hunk>> {
    let lines = texts.map(|(text, _)| text.lines().collect::<Vec<_>>());
    let hunk = |runs: Pair<Range<usize>>| {
        let number = |side: Age, index: usize| texts[side].1 + index as u32;
        let mut diff = Vec::new();
        for (side, sign) in Age::BOTH.zip(SIGNS) {
            let own = runs[side].clone().map(|index| (index, lines[side][index]));
            let code = own
                .filter(|(_, text)| !text.trim().is_empty() && !text.trim().starts_with(comment));
            diff.extend(code.map(|(index, text)| DiffLine {
                sign,
                line: number(side, index),
                text: process::secrets::mask::secrets(text),
            }));
        }
        let lines =
            Age::BOTH.map(|side| number(side, runs[side].start)..number(side, runs[side].end));
        (!diff.is_empty()).then_some(Hunk { lines, diff })
    };
    Ok(differing_lines(texts.map(|(text, _)| text))?
        .into_iter()
        .filter_map(hunk)
        .collect())
}
