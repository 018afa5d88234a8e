//! Cuts an executable's sections into its functions and items of data.
//!
//! A piece may be too large, which only makes more benchmarks count as changed. It must
//! never be too small.

use std::ops::Range;

use indexmap::IndexSet;

use super::Opaque;
use super::elf::Section;
use super::link_map::{Input, Inputs};

/// No code walks over the whole of one of these, as it may over a section that a crate
/// such as `linkme` names itself.
const DIVISIBLE: [&str; 10] = [
    ".text",
    ".rodata",
    ".data",
    ".data.rel.ro",
    ".bss",
    ".tdata",
    ".tbss",
    ".lrodata",
    ".ldata",
    ".lbss",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Function,
    /// Other code, which may hold several functions, or data.
    Code,
    /// The C compiler's start-up code. It refers to an empty table, and so to whatever lies
    /// there.
    Runtime,
    /// It only jumps to a shared library's function.
    Stub,
    /// The linker's own pointer to something.
    Slot,
    /// A table of 32-bit distances from its own start.
    Distances,
    Constant,
    Variable,
}

pub(super) struct Piece {
    pub address: u64,
    pub size: u64,
    /// Its place among the image's sections.
    pub section: usize,
    pub kind: Kind,
    pub symbol: Option<Box<str>>,
    /// Its Rust library's place in the link, where a library comes before those that it uses.
    library: Option<usize>,
}

impl Piece {
    /// No library knows the data of a crate that uses it.
    pub(super) fn can_name(&self, other: &Self) -> bool {
        self.library
            .zip(other.library)
            .is_none_or(|(own, other)| own <= other)
    }

    pub(super) fn end(&self) -> u64 {
        self.address + self.size
    }
}

/// The sections are by address, and so is the result.
pub(super) fn cut(sections: &[Section], map: &Inputs) -> Result<Vec<Piece>, Opaque> {
    let code = map.get(".text").into_iter().flatten();
    // GNU ld puts the cold functions of all libraries first.
    let code = code.filter(|input| !input.name.starts_with(".text.unlikely"));
    let libraries: IndexSet<_> = code.filter_map(Input::library).collect();
    let mut pieces = Vec::new();
    for (index, section) in sections.iter().enumerate() {
        let mut add = |input: Option<&Input>, range: Range<u64>| {
            let name = input.map_or(&*section.name, |input| input.name);
            let is_runtime = section.is_code && input.is_some_and(|input| input.is_runtime());
            let kind = if is_runtime {
                Kind::Runtime
            } else {
                kind(section, name)
            };
            let symbol = symbol(section, name);
            // The linker may keep any library's copy of a merged constant.
            let own = input.filter(|_| !is_merged(name)).and_then(Input::library);
            let library = own.and_then(|own| libraries.get_index_of(own));
            pieces.extend(items(section, name, range).map(|item| Piece {
                address: section.address + item.start,
                size: item.end - item.start,
                section: index,
                kind,
                symbol: symbol.map(Box::from),
                library,
            }));
        };
        let inputs = map.get(&*section.name);
        let inputs = inputs.filter(|_| DIVISIBLE.contains(&&*section.name));
        let mut done = 0;
        for (input, range) in ranges(section, inputs.map_or(&[], Vec::as_slice))? {
            add(None, done..range.start);
            done = range.end;
            add(Some(input), range);
        }
        add(None, done..section.size);
    }
    let has_functions = pieces.iter().any(|piece| piece.kind == Kind::Function);
    has_functions.then_some(pieces).ok_or(Opaque::LinkMap)
}

/// From the section's start, in order and apart.
fn ranges<'a>(
    section: &Section,
    inputs: &'a [Input<'a>],
) -> Result<Vec<(&'a Input<'a>, Range<u64>)>, Opaque> {
    let mut all = Vec::new();
    let mut limit = section.size;
    for input in inputs.iter().rev() {
        let start = input.address.wrapping_sub(section.linked_at);
        let end = start.saturating_add(input.size);
        // GNU ld gives merged constants the size that they had before.
        if end > limit && !is_merged(input.name) {
            return Err(Opaque::LinkMap);
        }
        if start < limit {
            all.push((input, start..end.min(limit)));
            limit = start;
        }
    }
    all.reverse();
    Ok(all)
}

fn is_merged(name: &str) -> bool {
    name.contains(".cst") || name.contains(".str")
}

/// The linker merges equal strings, and equal constants of a few sizes, into one input.
fn items(section: &Section, name: &str, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let Range { mut start, end } = range;
    let has_strings = name.starts_with(".rodata.str1.");
    let size = match name {
        ".got" | ".got.plt" | ".plt.got" => Some(8),
        ".plt" | ".plt.sec" | ".iplt" => Some(16),
        _ => name
            .strip_prefix(".rodata.cst")
            .and_then(|size| size.parse().ok()),
    };
    std::iter::from_fn(move || {
        let string = || {
            let rest = section.bytes.get(start as usize..end as usize)?;
            Some(memchr::memchr(0, rest)? as u64 + 1)
        };
        let size = if has_strings { string() } else { size };
        let item = start..size.map_or(end, |size| end.min(start + size));
        start = item.end;
        (!item.is_empty()).then_some(item)
    })
}

fn kind(section: &Section, name: &str) -> Kind {
    // LLVM's names for a table of pointers that it has turned into distances.
    let has_distances =
        name.contains("reltable.") || name.contains(".rel.llvm.") || name.ends_with(".rel");
    match &*section.name {
        ".plt" | ".plt.sec" | ".plt.got" | ".iplt" => Kind::Stub,
        ".got" | ".got.plt" => Kind::Slot,
        ".text" if name != ".text" => Kind::Function,
        _ if section.is_code => Kind::Code,
        ".rodata" if has_distances => Kind::Distances,
        other if other.contains("rodata") || other == ".data.rel.ro" => Kind::Constant,
        _ => Kind::Variable,
    }
}

/// An input's name is its section's, a dot, and the symbol.
fn symbol<'a>(section: &Section, name: &'a str) -> Option<&'a str> {
    let rest = name.strip_prefix(&section.name)?.strip_prefix('.')?;
    let rest = rest.strip_prefix("unlikely.").unwrap_or(rest);
    let made_up = [
        ".L",
        "anon.",
        "alloc_",
        "vtable.",
        "switch.table.",
        "cst",
        "str1.",
        "rel.",
    ];
    (!made_up.iter().any(|start| rest.starts_with(start))).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_of_distances_is_known_by_its_old_name_and_its_new() {
        let section = Section {
            name: ".rodata".into(),
            address: 0,
            linked_at: 0,
            size: 0,
            bytes: Vec::new(),
            is_code: false,
        };
        let names = [
            ".rodata..Lreltable._ZN1a1f17h00E",
            ".rodata..Lswitch.table._ZN1a1f17h00E.1.rel",
            ".rodata._ZN$LT$a..rel..B$GT$1T17h00E",
        ];
        assert_eq!(
            names.map(|name| kind(&section, name) == Kind::Distances),
            [true, true, false]
        );
    }
}
