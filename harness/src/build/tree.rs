//! The files that a built commit has in its slot, and which of them a build or a benchmark used.
//!
//! Paths are from the slot's folder, so they cover the checkout and what the build made.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsStr;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use model::Pair;
use process::tracer::{FileUse, Use};
use serde::{Deserialize, Serialize};

/// Each file with a name for its content. Folders are implied. A submodule, a linked input and
/// `.git` are one entry each, which stands for all that is in it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tree(BTreeMap<PathBuf, String>);

/// What the tracer saw of files.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct UsedFiles {
    /// Also those that it looked for in vain.
    files: BTreeMap<PathBuf, Used>,
    listed: BTreeSet<PathBuf>,
    /// It may have used any file.
    is_incomplete: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Used {
    /// At its first use.
    was_file: bool,
    was_opened: bool,
    was_made: bool,
}

#[derive(Debug, PartialEq)]
enum State<'a> {
    Absent,
    Folder,
    Content(&'a str),
}

impl Tree {
    /// The tracer writes a path that is not Unicode in the same way.
    pub(super) fn insert(&mut self, path: &Path, content: String) {
        self.0
            .insert(path.to_string_lossy().into_owned().into(), content);
    }

    pub(crate) fn content(&self, path: &Path) -> Option<&str> {
        self.0.get(path).map(String::as_str)
    }

    fn under(&self, folder: &Path) -> impl Iterator<Item = &Path> {
        let rest = self
            .0
            .range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        rest.map_while(move |(path, _)| path.strip_prefix(folder).ok())
    }

    fn state(&self, path: &Path) -> State<'_> {
        match path.ancestors().find_map(|above| self.content(above)) {
            Some(content) => State::Content(content),
            None if self.under(path).next().is_some() => State::Folder,
            None => State::Absent,
        }
    }

    fn names_in(&self, folder: &Path) -> BTreeSet<&OsStr> {
        self.under(folder)
            .filter_map(|inner| inner.iter().next())
            .collect()
    }

    /// Returns it with other contents for these files, or without those that don't exist.
    pub(super) fn edited(&self, files: impl Iterator<Item = (PathBuf, bool)>) -> Self {
        let mut tree = self.clone();
        for (path, exists) in files {
            match exists {
                true => tree.insert(&path, "edited".to_owned()),
                false => _ = tree.0.remove(&path),
            }
        }
        tree
    }

    /// Returns the files that the two don't have alike.
    pub(crate) fn differences(trees: Pair<&Self>) -> impl Iterator<Item = &Path> {
        let Pair { old, new } = trees;
        let changed = new
            .0
            .iter()
            .filter(|(path, content)| old.0.get(*path) != Some(content));
        let gone = old.0.iter().filter(|(path, _)| !new.0.contains_key(*path));
        changed.chain(gone).map(|(path, _)| &**path)
    }
}

impl FromIterator<FileUse> for UsedFiles {
    fn from_iter<T: IntoIterator<Item = FileUse>>(uses: T) -> Self {
        let mut all = Self::default();
        uses.into_iter().for_each(|one| all.add(one));
        all
    }
}

impl UsedFiles {
    /// Uses must be added in their order.
    pub(crate) fn add(
        &mut self,
        FileUse {
            path,
            kind,
            was_file,
            ..
        }: FileUse,
    ) {
        self.is_incomplete |= kind == Use::Unknown;
        self.listed
            .extend((kind == Use::List).then(|| path.clone()));
        let used = self.files.entry(path).or_insert(Used {
            was_file,
            was_opened: false,
            was_made: false,
        });
        used.was_opened |= matches!(kind, Use::Open | Use::Create);
        used.was_made |= kind == Use::Create;
    }

    /// Takes in those of a later run.
    pub(crate) fn extend(&mut self, later: Self) {
        self.is_incomplete |= later.is_incomplete;
        self.listed.extend(later.listed);
        for (path, used) in later.files {
            self.files.entry(path).or_insert(used).was_opened |= used.was_opened;
        }
    }

    pub(crate) fn has_one_ending_in(&self, end: &Path) -> bool {
        self.files.keys().any(|path| path.ends_with(end))
    }

    pub(crate) fn is_incomplete(&self) -> bool {
        self.is_incomplete
    }

    /// Returns the files that were there, and that it opened.
    pub(crate) fn opened(&self) -> impl Iterator<Item = &Path> {
        let opened = self
            .files
            .iter()
            .filter(|(_, used)| used.was_file && used.was_opened);
        opened.map(|(path, _)| &**path)
    }

    /// Returns a test of whether it opened a file of the same kind in the same folder. A longer run of
    /// a benchmark that goes through a set of files might read more of them.
    pub(crate) fn may_open(&self) -> impl Fn(&Path) -> bool {
        let kind = |path: &Path| {
            (
                path.parent().map(Path::to_owned),
                path.extension().map(OsStr::to_owned),
            )
        };
        let kinds: HashSet<_> = self.opened().map(kind).collect();
        move |path| kinds.contains(&kind(path))
    }

    /// Whether it looked for this file or folder, and made neither it nor anything in it.
    pub(super) fn sought(&self, path: &Path) -> bool {
        let mut under = self
            .files
            .iter()
            .filter(|(used, _)| used.starts_with(path))
            .peekable();
        under.peek().is_some() && under.all(|(_, used)| !used.was_made)
    }

    /// Returns a file that it opened, and that only an earlier run can have written.
    pub(crate) fn left_over(&self, tree: &Tree) -> Option<&Path> {
        self.opened().find(|path| tree.state(path) == State::Absent)
    }

    /// Returns the paths at which it would find something else in the new tree than in the old.
    pub(crate) fn changed<'a>(&'a self, trees: Pair<&'a Tree>) -> BTreeSet<PathBuf> {
        if self.is_incomplete {
            return Tree::differences(trees).map(Path::to_owned).collect();
        }
        let files = self
            .files
            .keys()
            .filter(|path| trees.map(|tree| tree.state(path)).differs());
        let listed = self.listed.iter().flat_map(|folder| {
            let names = trees.map(|tree| tree.names_in(folder));
            Vec::from_iter(
                names
                    .old
                    .symmetric_difference(&names.new)
                    .map(|name| folder.join(name)),
            )
        });
        files.cloned().chain(listed).collect()
    }

    /// Returns a hash that two trees share unless `changed` finds something between them.
    pub(super) fn digest(&self, tree: &Tree) -> blake3::Hash {
        let files: Vec<_> = self
            .files
            .keys()
            .map(|path| (path, tree.state(path)))
            .collect();
        let listed: Vec<_> = self
            .listed
            .iter()
            .map(|path| (path, tree.names_in(path)))
            .collect();
        let all = self.is_incomplete.then_some(&tree.0);
        blake3::hash(format!("{files:?}{listed:?}{all:?}").as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use process::tracer::User;

    use super::*;

    fn tree(files: &str) -> Tree {
        let entry = |file: &str| {
            let (path, content) = file.split_once('=').unwrap_or((file, ""));
            (path.into(), content.to_owned())
        };
        Tree(files.split(' ').map(entry).collect())
    }

    #[test]
    fn only_what_a_use_would_notice_counts() {
        let old = tree("a=1 set/x=1 set/deep/y=1 set.txt module=1");
        for (path, kind, new, changed) in [
            ("a", Use::Open, "a=2", "a"),
            ("a", Use::Inspect, "b=1", "a"),
            ("a", Use::Open, "a=1 b=1", ""),
            ("extra", Use::Inspect, "extra/inner", "extra"),
            ("module/inner", Use::Open, "module=2", "module/inner"),
            ("set", Use::Inspect, "set/z", ""),
            ("set", Use::List, "set/x=2 set/deep/z", ""),
            ("set", Use::List, "set/x=1 set/deep/y=1 set/z", "set/z"),
            (
                "",
                Use::Unknown,
                "a=2 set/x=1 set/deep/y=1 set.txt module=1",
                "a",
            ),
        ] {
            let (mut used, new) = (UsedFiles::default(), tree(new));
            used.add(FileUse {
                user: User::Other,
                path: path.into(),
                kind,
                was_file: true,
            });
            let found = used.changed(Pair::new(&old, &new));
            assert_eq!(
                found,
                changed.split_terminator(' ').map(PathBuf::from).collect(),
                "{path}"
            );
            assert_eq!(
                used.digest(&old) == used.digest(&new),
                changed.is_empty(),
                "{path}"
            );
        }
    }
}
