//! What an ELF file's symbols and debug information say of its addresses.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use gimli::{EndianRcSlice, RunTimeEndian};
use object::{Object, ObjectSection, ObjectSymbol, ReadCache, SymbolKind};

pub struct Symbols {
    /// By address, each with its symbol.
    functions: Vec<(Range<u64>, String)>,
    debug: Option<addr2line::Context<EndianRcSlice<RunTimeEndian>>>,
}

/// A function, and the line that it is at.
pub struct SourceFrame {
    pub function: String,
    pub place: Option<(PathBuf, u32)>,
}

impl Symbols {
    /// `None` for a file that is no executable or library.
    pub fn read(path: &Path) -> Option<Self> {
        let data = ReadCache::new(std::fs::File::open(path).ok()?);
        let file = object::File::parse(&data).ok()?;
        let is_function =
            |one: &object::Symbol<_>| one.kind() == SymbolKind::Text && one.size() > 0;
        let symbols = file
            .symbols()
            .chain(file.dynamic_symbols())
            .filter(is_function);
        let mut functions: Vec<_> = symbols
            .filter_map(|one| {
                let addresses = one.address()..one.address() + one.size();
                Some((addresses, one.name().ok()?.to_owned()))
            })
            .collect();
        // Of `malloc` and `__libc_malloc`, the shorter is the known one.
        functions.sort_by_key(|(addresses, name)| (addresses.start, name.len()));
        functions.dedup_by_key(|(addresses, _)| addresses.start);

        let endian = match file.is_little_endian() {
            true => RunTimeEndian::Little,
            false => RunTimeEndian::Big,
        };
        let section = |id: gimli::SectionId| {
            let bytes = file
                .section_by_name(id.name())
                .map(|one| one.uncompressed_data());
            object::Result::Ok(EndianRcSlice::new(
                Rc::from(bytes.transpose()?.unwrap_or_default()),
                endian,
            ))
        };
        let debug = gimli::Dwarf::load(section).ok();
        Some(Self {
            debug: debug.and_then(|debug| addr2line::Context::from_dwarf(debug).ok()),
            functions,
        })
    }

    /// The one that holds this address, with its addresses.
    pub fn function_at(&self, address: u64) -> Option<(Range<u64>, String)> {
        let after = self
            .functions
            .partition_point(|(all, _)| all.start <= address);
        let (all, symbol) = &self.functions[after.checked_sub(1)?];
        all.contains(&address)
            .then(|| (all.clone(), plain_name(symbol)))
    }

    /// The function that holds this address, and then all that are inlined there.
    pub fn frames(&self, address: u64) -> Vec<SourceFrame> {
        let mut frames = Vec::new();
        let found = self.debug.as_ref().map(|debug| debug.find_frames(address));
        if let Some(Ok(mut found)) = found.map(|found| found.skip_all_loads()) {
            while let Ok(Some(frame)) = found.next() {
                let name = frame.function.as_ref().and_then(|one| one.raw_name().ok());
                frames.extend(name.map(|name| {
                    SourceFrame {
                        function: plain_name(&name),
                        place: (frame.location)
                            .and_then(|at| Some((at.file?.into(), at.line.unwrap_or(0)))),
                    }
                }));
            }
        }
        if frames.is_empty() {
            let bare = |(_, function)| SourceFrame {
                function,
                place: None,
            };
            frames.extend(self.function_at(address).map(bare));
        }
        frames.reverse();
        frames
    }

    /// In bytes. The instances of a generic function count together.
    pub fn sizes(&self) -> BTreeMap<String, f64> {
        let mut sizes = BTreeMap::new();
        for (addresses, symbol) in &self.functions {
            *sizes.entry(plain_name(symbol)).or_default() +=
                (addresses.end - addresses.start) as f64;
        }
        sizes
    }
}

/// The bytes of code and data. An ELF file's symbols and debug information don't count.
pub fn size_of(executable: &[u8]) -> u64 {
    let Ok(file) = object::File::parse(executable) else {
        return executable.len() as u64;
    };
    let loaded = file.sections().filter(|section| section.address() > 0);
    loaded
        .filter_map(|section| Some(section.file_range()?.1))
        .sum()
}

/// Without its hash and its generic arguments, so that it is the same in two builds, and
/// under either of rustc's ways to mangle.
pub fn plain_name(symbol: &str) -> String {
    // LTO numbers the copies of a local function.
    let numbered = symbol
        .rsplit_once('.')
        .filter(|(_, end)| end.parse::<u32>().is_ok() && !symbol.contains(".llvm."));
    let symbol = numbered.map_or(symbol, |(start, _)| start);
    let whole = format!("{:#}", rustc_demangle::demangle(symbol)).replace("->", "→");
    let (mut name, mut depth) = (String::new(), 0);
    for letter in whole.chars() {
        let follows_name =
            name.ends_with(|last: char| last.is_alphanumeric() || "_:".contains(last));
        match letter {
            '<' if depth > 0 || follows_name => {
                depth += 1;
                name.truncate(name.trim_end_matches(':').len());
            }
            '>' if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            _ => name.push(letter),
        }
    }
    if let Some((own_type, method)) = name.strip_prefix('<').and_then(|rest| rest.split_once('>'))
        && !own_type.contains(" as ")
    {
        name = format!("{own_type}{method}");
    }
    let parts = name.split("::");
    let parts = parts.map(|part| {
        if part.starts_with("{closure") {
            CLOSURE
        } else {
            part
        }
    });
    parts.collect::<Vec<_>>().join("::")
}

pub const CLOSURE: &str = "{{closure}}";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_the_same_under_either_mangling() {
        for (symbol, name) in [
            ("_ZN3app5parse17h0123456789abcdefE.llvm.42", "app::parse"),
            (
                "app::Tree<K,V>::get::{{closure}}",
                "app::Tree::get::{{closure}}",
            ),
            (
                "<app::Tree<u8, fn() -> u8>>::get::<str>::{closure#1}",
                "app::Tree::get::{{closure}}",
            ),
            (
                "<app::Tree<K> as core::ops::Index<K>>::index",
                "<app::Tree as core::ops::Index>::index",
            ),
            ("core::slice::<impl [T]>::to_vec", "core::slice::to_vec"),
            ("_ZN3app5parse17h0123456789abcdefE.2099", "app::parse"),
            ("malloc", "malloc"),
        ] {
            assert_eq!(plain_name(symbol), name);
        }
    }
}
