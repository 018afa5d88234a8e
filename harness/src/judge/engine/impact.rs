//! Can this benchmark differ? The answer is a pure function of two artifacts and its footprint.
//!
//! If every function that it entered, and every file that it used, is the same in the new
//! artifact, then it does the same there.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use machine_code::select::{Reached, Roles, Selector, variables_of_user, variables_used_by};
use machine_code::{Opaque, Program};
use model::Pair;
use process::tracer::Functions;

use crate::build::{Artifact, Tree};
use crate::measure::{Footprint, Watched};
use crate::project::cargo::{is_dynamic_library, link_map_of};

type Parsed = Result<Pair<Rc<Program>>, Opaque>;

/// The executable, and the programs that were built beside it, by their paths in the old
/// artifact. Each is parsed when it is first needed.
pub(super) struct Programs<'a> {
    artifacts: Pair<&'a Artifact>,
    parsed: BTreeMap<&'a Path, OnceCell<Parsed>>,
}

impl<'a> Programs<'a> {
    pub(super) fn of(artifacts: Pair<&'a Artifact>) -> Self {
        let executable = &artifacts.old.executable;
        let companions = executable
            .companions
            .iter()
            .filter(|path| !is_dynamic_library(path));
        let paths = companions.chain([&executable.path]);
        let parsed = paths.map(|path| (&**path, OnceCell::new())).collect();
        Self { artifacts, parsed }
    }

    fn main(&self) -> &Path {
        &self.artifacts.old.executable.path
    }

    /// The executable's name holds a hash, which may differ.
    fn new_path<'p>(&'p self, path: &'p Path) -> &'p Path {
        match path == self.main() {
            true => &self.artifacts.new.executable.path,
            false => path,
        }
    }

    fn are_equal(&self, path: &Path) -> bool {
        let Pair { old, new } = self.artifacts;
        old.kept(path) == new.kept(self.new_path(path))
            || path == self.main() && old.fingerprint.has_code_of(&new.fingerprint)
    }

    fn parse(&self, path: &Path) -> &Parsed {
        let read = |artifact: &Artifact, path: &Path| {
            let read = |path| {
                artifact
                    .kept(path)
                    .and_then(|kept| std::fs::read(kept).ok())
            };
            let (bytes, map) = (read(path), read(&link_map_of(path)));
            let map = String::from_utf8_lossy(map.as_deref().unwrap_or_default());
            Program::read(bytes.as_deref().unwrap_or_default(), &map).map(Rc::new)
        };
        self.parsed[path].get_or_init(|| {
            let old = read(self.artifacts.old, path)?;
            Ok(match self.are_equal(path) {
                true => Pair::new(old.clone(), old),
                false => Pair::new(old, read(self.artifacts.new, self.new_path(path))?),
            })
        })
    }

    /// Returns why the executables can only be said to differ as a whole, if that is so.
    pub(super) fn obstacle(&self) -> Option<Opaque> {
        let main = Some(self.main()).filter(|main| !self.are_equal(main));
        self.parse(main?).as_ref().err().copied()
    }

    /// Returns the functions that the tracer is to watch. Any other program counts as a file.
    pub(super) fn functions(&self) -> Watched {
        let functions = |path: &&Path| {
            let program = &self.parse(path).as_ref().ok()?.old;
            let addresses = program.functions().map(|id| program.address(id)).collect();
            let (entry, variables) = (program.entry_address(), variables_of_user(program));
            Some((
                path.to_path_buf(),
                Functions {
                    entry,
                    addresses,
                    variables,
                },
            ))
        };
        let executable = self
            .parse(self.main())
            .as_ref()
            .ok()
            .map(|both| both.old.clone());
        Watched {
            programs: self.parsed.keys().filter_map(functions).collect(),
            variables_used_by: Rc::new(move |functions| {
                (executable
                    .iter()
                    .flat_map(|own| variables_used_by(own, functions)))
                .collect()
            }),
        }
    }
}

pub(super) struct Impact<'a> {
    programs: &'a Programs<'a>,
    selectors: BTreeMap<&'a Path, OnceCell<Option<Selector<'a>>>>,
    start_up: &'a BTreeSet<u64>,
    roles: Roles,
    /// The files that differ, and that are no part of the code.
    changed_data: Vec<&'a Path>,
}

impl<'a> Impact<'a> {
    pub(super) fn new(programs: &'a Programs, start_up: &'a BTreeSet<u64>, roles: Roles) -> Self {
        let artifacts = programs.artifacts;
        let is_data = |path: &&Path| {
            !path.ends_with(".git") && !artifacts.into_iter().any(|one| one.is_code(path))
        };
        Self {
            programs,
            selectors: programs
                .parsed
                .keys()
                .map(|&path| (path, OnceCell::new()))
                .collect(),
            start_up,
            roles,
            changed_data: Tree::differences(artifacts.map(Artifact::tree))
                .filter(is_data)
                .collect(),
        }
    }

    fn selector(&self, path: &Path) -> Option<&Selector<'a>> {
        let make = || {
            let both = self.programs.parse(path).as_ref().ok()?;
            let programs = [&*both.old, &*both.new];
            Some(match path == self.programs.main() {
                true => Selector::new(programs, self.start_up, self.roles),
                false => Selector::new(programs, &BTreeSet::new(), Roles::default()),
            })
        };
        self.selectors.get(path)?.get_or_init(make).as_ref()
    }

    /// Returns the changes that a benchmark reaches.
    pub(super) fn on(&self, footprint: &Footprint) -> Vec<Reached> {
        let programs = footprint.programs.iter();
        let in_program = |(path, entered): (&PathBuf, _)| match self.selector(path) {
            Some(selector) => selector.judge(entered),
            None => vec![Reached::File(self.programs.artifacts.old.shown(path))],
        };
        let in_code = programs
            .filter(|(path, _)| !self.programs.are_equal(path))
            .flat_map(in_program);
        in_code.chain(self.files_reached_by(footprint)).collect()
    }

    fn files_reached_by(
        &self,
        Footprint {
            files, programs, ..
        }: &Footprint,
    ) -> BTreeSet<Reached> {
        let artifacts = self.programs.artifacts;
        let (old, opened): (_, HashSet<_>) = (artifacts.old, files.opened().collect());
        // A program that was only started counts by its code.
        let counts_whole = |inner: &PathBuf| {
            let path = old.slot().join(inner);
            opened.contains(&**inner)
                || path != self.programs.main() && !programs.contains_key(&path)
        };
        let mut changed = files.changed(artifacts.map(Artifact::tree));
        changed.retain(counts_whole);
        let may_open = files.may_open();
        let is_possible = |path: &&&Path| {
            let is_declared = old.inputs.iter().any(|input| path.starts_with(input));
            !changed.contains(**path) && (is_declared || may_open(path))
        };
        let possible = self.changed_data.iter().filter(is_possible);
        let possible = possible.map(|path| Reached::PossibleFile(old.shown(path)));
        changed
            .iter()
            .map(|path| Reached::File(old.shown(path)))
            .chain(possible)
            .collect()
    }

    /// Whether a benchmark that reaches no change has a path to one that a longer run may take.
    pub(super) fn needs_longer_run(&self, footprint: &Footprint) -> bool {
        let has_data = !self.changed_data.is_empty();
        let may_reach = |(path, entered): (&PathBuf, _)| {
            (has_data || !self.programs.are_equal(path))
                && self
                    .selector(path)
                    .is_some_and(|one| one.could_reach_later(entered, has_data))
        };
        footprint.programs.iter().any(may_reach)
    }
}
