//! Finds the edits between two commits, by pairing the items of their changed files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use model::{Age, CommitId, CulpritKind, DiffLine, Pair};

use super::edits::{Edit, Extent, hunks, whole_file};
use super::items::{self, Item};
use super::settings::Workspace;
use crate::project::git::Repository;

/// Of the changed files that are no Rust, only so many are read.
const MOST_OTHER_FILES: usize = 50;

/// A larger file counts as a whole, and shows no lines.
const LARGEST_FILE: usize = 2 << 20;

/// An item that is gone and one that is new are the same, renamed, if they share so many of
/// their words.
const ALIKE: f64 = 0.7;

/// Past so many such pairs, none is looked for.
const MOST_RENAMES: usize = 10_000;

/// An item, or a whole file, on one side.
struct Version {
    item: Item,
    file: PathBuf,
    text: String,
}

/// Those in the files that are wanted.
pub(super) fn between(
    repository: &Repository,
    commits: Pair<&CommitId>,
    workspace: &Workspace,
    is_wanted: impl Fn(&Path) -> bool,
) -> Result<Vec<Edit>> {
    let (mut edits, mut versions) = (Vec::new(), Pair::<Vec<_>>::default());
    for path in repository.changed_paths(Some(commits.old), commits.new)? {
        let is_rust = path.extension() == Some("rs".as_ref());
        let is_setting =
            workspace.is_steered_by(&path) || path.ends_with("Cargo.toml") && is_wanted(&path);
        if !is_setting
            && (!is_wanted(&path)
                || path.ends_with("Cargo.lock")
                || !is_rust && edits.len() >= MOST_OTHER_FILES)
        {
            continue;
        }
        let read = |commit: &CommitId| {
            let text = repository.read(commit, &path)?;
            anyhow::Ok(
                text.filter(|text| text.len() <= LARGEST_FILE && !text.contains('\0'))
                    .unwrap_or_default(),
            )
        };
        let texts = commits.try_map(read)?;
        if is_setting {
            edits.extend(workspace.edits(&path, &texts)?);
        } else if is_rust {
            for (side, text) in Age::BOTH.zip(texts.as_ref()) {
                let lines: Vec<_> = text.split_inclusive('\n').collect();
                versions[side].extend(
                    items::read(text).into_iter().map(|item| Version {
                        text: lines[*item.lines.start() as usize - 1..*item.lines.end() as usize]
                            .concat(),
                        file: path.clone(),
                        item,
                    }),
                );
            }
        } else {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            edits.push(whole_file(CulpritKind::File, &name, &path, &texts)?);
        }
    }
    for sides in paired(versions) {
        edits.push(of_item(sides)?);
    }
    Ok(edits)
}

/// The items that differ, each with its counterpart if it has one.
fn paired(Pair { mut old, mut new }: Pair<Vec<Version>>) -> Vec<Pair<Option<Version>>> {
    type Key = fn(&Version) -> String;
    let keys: [Key; 4] = [
        |one| format!("{:?}", (&one.file, &one.item.scope, &one.item.words)),
        |one| format!("{:?}", (&one.file, &one.item.scope, &one.item.name)),
        // It moved to another file, or the head of its `impl` changed.
        |one| format!("{:?}", one.item.words),
        |one| format!("{:?}", (one.item.kind, &one.item.name)),
    ];
    let mut pairs = Vec::new();
    for key in keys {
        let mut waiting = indexmap::IndexMap::<_, Vec<_>>::new();
        for one in old.into_iter().rev() {
            waiting.entry(key(&one)).or_default().push(one);
        }
        for one in std::mem::take(&mut new) {
            match waiting.get_mut(&key(&one)).and_then(Vec::pop) {
                Some(before) if before.item.words == one.item.words => {}
                Some(before) => pairs.push(Pair::new(Some(before), Some(one))),
                None => new.push(one),
            }
        }
        old = waiting.into_values().flatten().rev().collect();
    }
    let may_be_renamed = old.len() * new.len() <= MOST_RENAMES;
    for one in new {
        let is_alike = |other: &Version| may_be_renamed && are_alike(&other.item, &one.item);
        let before = old.iter().position(is_alike).map(|place| old.remove(place));
        pairs.push(Pair::new(before, Some(one)));
    }
    pairs.extend(old.into_iter().map(|one| Pair::new(Some(one), None)));
    pairs
}

fn are_alike(a: &Item, b: &Item) -> bool {
    let [own, other] = [a, b].map(|item| item.words.windows(2).collect::<BTreeSet<_>>());
    let shared = own.intersection(&other).count() as f64;
    a.kind == b.kind
        && shared >= ALIKE * own.len().min(other.len()) as f64
        && shared >= ALIKE / 2.0 * own.len().max(other.len()) as f64
}

fn of_item(sides: Pair<Option<Version>>) -> Result<Edit> {
    let both = sides.as_ref().map(Option::as_ref);
    let newest = both.new.or(both.old).map(|one| &one.item);
    let texts = both.map(|side| side.map_or(("", 1), |one| (&*one.text, *one.item.lines.start())));
    let hunks = hunks(texts, "//")?;
    let items = both.transpose().map(|both| both.map(|one| &one.item));
    let differ =
        |part: fn(&Item) -> BTreeSet<&String>| items.is_some_and(|items| items.map(part).differs());
    let reserves = |line: &DiffLine| {
        ["with_capacity", ".reserve"]
            .iter()
            .any(|call| line.text.contains(call))
    };
    Ok(Edit {
        changes_reserving: hunks.iter().flat_map(|hunk| &hunk.diff).any(reserves),
        kind: newest.map(|item| item.kind).unwrap_or_default(),
        name: newest.map(|item| item.name.clone()).unwrap_or_default(),
        hunks,
        is_global: both
            .into_iter()
            .flatten()
            .any(|one| one.item.mentions("global_allocator")),
        changes_data: differ(Item::data),
        moves_numbers: items.map_or(0.0, |Pair { old, new }| old.distance_in_numbers(new)),
        keeps_shape: items.is_some_and(|Pair { old, new }| old.has_shape_of(new)),
        changes_inlining: differ(Item::inlining),
        sides: both.map(|side| {
            side.map(|Version { item, file, .. }| Extent {
                name: item.name.clone(),
                file: file.clone(),
                lines: item.lines.clone(),
            })
        }),
        ..Edit::default()
    })
}
