//! An executable as functions and data that refer to each other, without its addresses.
//!
//! It reads ELF on x86-64. All that is particular to the instruction set is in `x86_64`,
//! `disassembly` and `unwinding`. The types of the libraries that read it stay in this folder.

mod content;
mod disassembly;
mod elf;
mod link_map;
mod pieces;
pub mod select;
mod symbols;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod unwinding;
mod x86_64;

use std::cell::OnceCell;
use std::collections::BTreeMap;

pub use self::content::{Content, Link};
pub use self::disassembly::{Disassembled, Disassembler};
use self::elf::{Image, Pointer};
use self::pieces::{Kind, Piece};
pub use self::symbols::{CLOSURE, SourceFrame, Symbols, plain_name, size_of};
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub use self::unwinding::Unwinder;
pub use self::x86_64::BREAKPOINT;

/// A function or an item of data, by its place in one program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PieceId(u32);

/// Why an executable can't be taken apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Opaque {
    /// It is no ELF file for x86-64.
    Platform,
    /// It is not position-independent, or packs its relocations.
    Pointers,
    /// The linker wrote no map, or one in an unknown format.
    LinkMap,
}

pub struct Program {
    image: Image,
    /// By address.
    pieces: Vec<Piece>,
    contents: Vec<OnceCell<Content>>,
    /// By plain name.
    functions: OnceCell<BTreeMap<String, Vec<PieceId>>>,
}

/// Where a program is entered from outside.
pub struct Roots {
    /// Its entry, what runs at its exit, and what it exports, each under a name that
    /// is the same in every build.
    pub entries: Vec<(String, PieceId)>,
    /// The functions that run before `main`.
    pub constructors: Vec<PieceId>,
}

impl Program {
    /// Only the linker's map tells where an item of data without a name ends.
    pub fn read(executable: &[u8], link_map: &str) -> Result<Self, Opaque> {
        let image = Image::read(executable)?;
        let pieces = pieces::cut(&image.sections, &link_map::read(link_map))?;
        Ok(Self {
            contents: vec![OnceCell::new(); pieces.len()],
            functions: OnceCell::new(),
            image,
            pieces,
        })
    }

    pub fn entry_address(&self) -> u64 {
        self.image.entry
    }

    /// The shared libraries that it asks for, and the folders that it looks in.
    pub fn libraries(&self) -> &[String] {
        &self.image.libraries
    }

    pub fn roots(&self) -> Roots {
        let pointed_to = |name: &str| -> Vec<PieceId> {
            let sections = self.image.sections.iter().filter(|one| one.name == name);
            let slots = sections.flat_map(|one| self.image.pointers.range(one.addresses()));
            slots
                .filter_map(|(_, pointer)| match pointer {
                    Pointer::Address(address) => self.at(*address),
                    Pointer::Import(_) => None,
                })
                .collect()
        };
        let sections = self.image.sections.iter();
        let sections = sections.filter(|one| [".init", ".fini"].contains(&&*one.name));
        let addresses = sections
            .map(|one| (one.name.clone(), one.address))
            .chain([("_start".to_owned(), self.image.entry)])
            .chain(self.image.exports.iter().cloned());
        let destructors = pointed_to(".fini_array").into_iter();
        Roots {
            entries: addresses
                .filter_map(|(name, address)| Some((name, self.at(address)?)))
                .chain(destructors.map(|id| (self.name(id).unwrap_or_default(), id)))
                .collect(),
            constructors: [".preinit_array", ".init_array"].map(pointed_to).concat(),
        }
    }

    /// Those whose first byte is surely an instruction.
    pub fn functions(&self) -> impl Iterator<Item = PieceId> {
        self.pieces().filter(|&id| self.is_function(id))
    }

    fn pieces(&self) -> impl Iterator<Item = PieceId> + use<> {
        (0..self.pieces.len() as u32).map(PieceId)
    }

    pub fn functions_named(&self, name: &str) -> &[PieceId] {
        let all = self.functions.get_or_init(|| {
            let mut all = BTreeMap::<_, Vec<_>>::new();
            for id in self.functions() {
                all.entry(self.name(id).unwrap_or_default())
                    .or_default()
                    .push(id);
            }
            all
        });
        all.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn is_function(&self, id: PieceId) -> bool {
        self.piece(id).kind == Kind::Function
    }

    pub fn is_variable(&self, id: PieceId) -> bool {
        self.piece(id).kind == Kind::Variable
    }

    pub fn address(&self, id: PieceId) -> u64 {
        self.piece(id).address
    }

    pub fn size(&self, id: PieceId) -> u64 {
        self.piece(id).size
    }

    /// Without its hash, so that it is the same in two builds. The instances of a generic
    /// function may share it.
    pub fn name(&self, id: PieceId) -> Option<String> {
        let symbol = self.piece(id).symbol.as_ref()?;
        Some(format!("{:#}", rustc_demangle::demangle(symbol)))
    }

    pub fn has_name(&self, id: PieceId) -> bool {
        self.piece(id).symbol.is_some()
    }

    /// The piece that holds this address.
    pub fn at(&self, address: u64) -> Option<PieceId> {
        let after = self.pieces.partition_point(|one| one.address <= address);
        let id = PieceId(after.checked_sub(1)? as u32);
        (address < self.piece(id).end()).then_some(id)
    }

    pub fn content(&self, id: PieceId) -> &Content {
        self.contents[id.0 as usize].get_or_init(|| content::of(self, id))
    }

    /// The same, or else the one that ends there, as a section's last does.
    fn around(&self, address: u64) -> Option<PieceId> {
        self.at(address).or(self.at(address.wrapping_sub(1)))
    }

    fn piece(&self, id: PieceId) -> &Piece {
        &self.pieces[id.0 as usize]
    }

    /// From an address to the end of its piece. A piece that starts as zeros has none.
    fn bytes_from(&self, address: u64) -> &[u8] {
        let bytes = |id| {
            let piece = self.piece(id);
            let section = &self.image.sections[piece.section];
            let [from, to] = [address, piece.end()].map(|at| (at - section.address) as usize);
            section.bytes.get(from..to)
        };
        self.at(address).and_then(bytes).unwrap_or_default()
    }
}

/// Returns each part of a linked ELF file that is loaded, with the address of its end. It leaves out the build
/// id, which changes with every comment. Any other file is one part.
pub fn loaded_parts(bytes: &[u8]) -> Vec<(u64, &[u8])> {
    use object::{Object, ObjectSection, SectionFlags, elf::SHF_ALLOC};
    let is_loaded =
        |flags| matches!(flags, SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(SHF_ALLOC));
    let parts = object::File::parse(bytes).ok().and_then(|file| {
        let sections = file
            .sections()
            .filter(|one| is_loaded(one.flags()) && one.name() != Ok(".note.gnu.build-id"));
        sections
            .map(|one| Some((one.address() + one.size(), one.data().ok()?)))
            .collect::<Option<Vec<_>>>()
    });
    parts
        .filter(|parts| !parts.is_empty())
        .unwrap_or(vec![(0, bytes)])
}

/// Returns a function's name without its hash.
pub fn demangle(symbol: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(symbol))
}

/// The entry by which the parser of link maps is fuzzed.
#[doc(hidden)]
pub fn read_link_map(text: &str) {
    link_map::read(text);
}
