//! Tells which edit a frame of a stack belongs to.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::HashMap;
use machine_code::CLOSURE;
use model::{Age, CulpritKind, Pair};

use super::edits::Edit;
use super::items::{self, Item};
use crate::measure::profile::{Frame, Origin};

/// The text of a file before the change or after it.
pub(super) type Read<'a> = &'a dyn Fn(Age, &Path) -> Option<String>;

type Parsed = HashMap<PathBuf, Rc<[Item]>>;

pub(super) struct Owners<'a> {
    pub edits: &'a [Edit],
    read: Read<'a>,
    /// There is no debug information. A name alone would otherwise also fit a dependency's function.
    goes_by_names: bool,
    items: RefCell<Pair<Parsed>>,
    known: RefCell<HashMap<*const Frame, Rc<Ties>>>,
}

/// A frame's ties to the edits, each by its place among them.
#[derive(Default)]
pub(super) struct Ties {
    /// The edit that it lies in.
    pub edit: Option<usize>,
    /// The changed constants, types, included files and numbers that its function uses.
    pub uses: Vec<usize>,
}

impl<'a> Owners<'a> {
    pub(super) fn new(edits: &'a [Edit], read: Read<'a>, goes_by_names: bool) -> Self {
        let (items, known) = Default::default();
        Self {
            edits,
            read,
            goes_by_names,
            items,
            known,
        }
    }

    /// The frame must live for as long as this does.
    pub(super) fn of(&self, side: Age, frame: &Rc<Frame>) -> Rc<Ties> {
        let mut known = self.known.borrow_mut();
        known
            .entry(Rc::as_ptr(frame))
            .or_insert_with(|| Rc::new(self.find(side, frame)))
            .clone()
    }

    fn find(&self, side: Age, frame: &Frame) -> Ties {
        if frame.origin == Origin::System {
            return Ties::default();
        }
        let name = own_name(&frame.function);
        let is_its = |edit: &Edit| match (&edit.sides[side], &frame.file) {
            (None, _) => {
                edit.kind == CulpritKind::Dependency
                    && frame.file.is_none()
                    && edit.name.replace('-', "_") == frame.package
            }
            (Some(own), Some(file)) if frame.line > 0 => {
                own.file == *file && own.lines.contains(&frame.line)
            }
            // The compiler gives some instructions no line.
            (Some(own), Some(file)) => own.file == *file && own.name == name,
            (Some(own), None) => {
                self.goes_by_names
                    && !frame.is_inlined
                    && edit.kind == CulpritKind::Function
                    && own.name == name
            }
        };
        let uses = frame.file.as_ref().map_or(Vec::new(), |file| {
            self.used_at(side, file, frame.line, name)
        });
        Ties {
            edit: self.edits.iter().position(is_its),
            uses,
        }
    }

    /// By the function there, itself or through a constant, type or macro of its file.
    fn used_at(&self, side: Age, file: &Path, line: u32, name: &str) -> Vec<usize> {
        // A macro's own lines are in the frames, so it needs no user to stand for it.
        use CulpritKind::{Constant, File, Function, Type};
        let used = self.edits.iter().enumerate().filter(|(_, edit)| {
            // A function that only returns a number may leave no frame.
            ([Constant, Type, File].contains(&edit.kind) || edit.moves_numbers > 0.0)
                && edit.sides.as_ref().into_iter().all(Option::is_some)
        });
        let mut used: Vec<_> = used.collect();
        if used.is_empty() {
            return Vec::new();
        }
        let read = || items::read(&(self.read)(side, file).unwrap_or_default()).into();
        let items = self.items.borrow_mut()[side]
            .entry(file.to_owned())
            .or_insert_with(read)
            .clone();
        let is_there = |item: &&Item| item.lines.contains(&line) || line == 0 && item.name == name;
        let Some(function) = items.iter().find(is_there) else {
            return Vec::new();
        };
        let others = items
            .iter()
            .filter(|item| item.kind != Function && function.mentions(&item.name));
        let users: Vec<_> = others.chain([function]).collect();
        used.retain(|(_, edit)| {
            let names = edit.sides[side].iter().map(|own| &own.name);
            names
                .into_iter()
                .any(|name| users.iter().any(|user| user.mentions(name)))
        });
        used.sort_by_key(|(_, edit)| edit.kind == Type);
        used.into_iter().map(|(place, _)| place).collect()
    }
}

/// Of the function that holds a closure, with its path.
pub(super) fn without_closures(function: &str) -> &str {
    let mut name = function;
    while let Some(outer) = name.strip_suffix(CLOSURE) {
        name = outer.trim_end_matches(':');
    }
    name
}

/// The same without its path.
pub(super) fn own_name(function: &str) -> &str {
    without_closures(function)
        .rsplit("::")
        .next()
        .unwrap_or_default()
}
