//! What the loader makes of an ELF file: its sections, and the pointers that it fills in.

use std::collections::BTreeMap;
use std::ops::Range;

use object::read::elf::{ElfFile64, ProgramHeader};
use object::{
    Endianness, Object, ObjectKind, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget,
    SectionFlags, elf,
};

use super::{Opaque, x86_64};

/// Thread-local data has no address of its own. It is given one just below this, as it
/// lies just below the thread pointer.
pub(super) const THREAD_POINTER: u64 = 1 << 62;

/// A linker adds or drops these as any function comes to need them.
const SYSTEM_LIBRARIES: [&str; 7] = [
    "libm.so",
    "libgcc_s.so",
    "libdl.so",
    "libpthread.so",
    "librt.so",
    "libutil.so",
    "ld-linux",
];

pub(super) struct Image {
    pub entry: u64,
    /// Those that are loaded.
    pub sections: Vec<Section>,
    /// By the address of the pointer itself.
    pub pointers: BTreeMap<u64, Pointer>,
    pub exports: Vec<(String, u64)>,
    pub libraries: Vec<String>,
}

pub(super) struct Section {
    pub name: String,
    pub address: u64,
    /// The address that the linker's map gives it.
    pub linked_at: u64,
    pub size: u64,
    /// Empty where it starts as zeros.
    pub bytes: Vec<u8>,
    pub is_code: bool,
}

pub(super) enum Pointer {
    Address(u64),
    /// To a shared library's symbol.
    Import(String),
}

impl Section {
    pub(super) fn addresses(&self) -> Range<u64> {
        self.address..self.address + self.size
    }
}

type File<'a> = ElfFile64<'a, Endianness>;

impl Image {
    pub(super) fn read(bytes: &[u8]) -> Result<Self, Opaque> {
        let file = File::parse(bytes).ok();
        let file = file.filter(|file| file.architecture() == x86_64::ARCHITECTURE);
        let file = file.ok_or(Opaque::Platform)?;
        // Only a relocation tells a pointer from a number.
        if file.kind() != ObjectKind::Dynamic || file.section_by_name(".relr.dyn").is_some() {
            return Err(Opaque::Pointers);
        }
        Self::of(&file).map_err(|_| Opaque::Platform)
    }

    fn of(file: &File) -> object::Result<Self> {
        let sections = sections(file)?;
        let mut exports = Vec::new();
        for symbol in file.dynamic_symbols().filter(ObjectSymbol::is_definition) {
            exports.push((symbol.name()?.to_owned(), symbol.address()));
        }
        Ok(Self {
            entry: file.entry(),
            pointers: pointers(file, &sections)?,
            libraries: libraries(file)?,
            sections,
            exports,
        })
    }
}

fn sections(file: &File) -> object::Result<Vec<Section>> {
    let endian = file.endian();
    let mut segments = file.elf_program_headers().iter();
    let thread_locals = segments.find(|one| one.p_type(endian) == elf::PT_TLS);
    let thread_end = thread_locals.map_or(0, |one| {
        (one.p_vaddr(endian) + one.p_memsz(endian)).next_multiple_of(one.p_align(endian).max(1))
    });
    let mut all = Vec::new();
    for section in file.sections() {
        let SectionFlags::Elf { sh_flags, .. } = section.flags() else {
            continue;
        };
        if sh_flags.contains(elf::SHF_ALLOC) && section.size() > 0 {
            let address = match sh_flags.contains(elf::SHF_TLS) {
                true => THREAD_POINTER + section.address() - thread_end,
                false => section.address(),
            };
            all.push(Section {
                name: section.name()?.to_owned(),
                address,
                linked_at: section.address(),
                size: section.size(),
                bytes: section.data()?.to_vec(),
                is_code: sh_flags.contains(elf::SHF_EXECINSTR),
            });
        }
    }
    all.sort_by_key(|section| section.address);
    Ok(all)
}

fn pointers(file: &File, sections: &[Section]) -> object::Result<BTreeMap<u64, Pointer>> {
    let thread_data = sections.iter().find(|section| section.name == ".tdata");
    let mut all = BTreeMap::new();
    for (place, relocation) in file.dynamic_relocations().into_iter().flatten() {
        let addend = relocation.addend();
        let pointer = match (relocation.target(), relocation.flags()) {
            (RelocationTarget::Symbol(index), _) => {
                let table = file.elf_dynamic_symbol_table();
                let name = table.symbol_name(file.endian(), table.symbol(index)?)?;
                // One that the program defines itself is among its exports.
                Pointer::Import(format!("{}+{addend}", String::from_utf8_lossy(name)))
            }
            (_, RelocationFlags::Elf { r_type }) if x86_64::RELATIVE.contains(&r_type) => {
                Pointer::Address(addend as u64)
            }
            (_, flags) => Pointer::Import(format!("{flags:?}+{addend}")),
        };
        let in_thread_data = thread_data.and_then(|data| {
            let offset = place.checked_sub(data.linked_at)?;
            (offset < data.size).then_some(data.address + offset)
        });
        all.insert(in_thread_data.unwrap_or(place), pointer);
    }
    Ok(all)
}

fn libraries(file: &File) -> object::Result<Vec<String>> {
    let (table, mut all) = (file.elf_dynamic_table()?, Vec::new());
    for item in table.iter().filter(|item| item.is_string()) {
        let name = String::from_utf8_lossy(table.string(item)?).into_owned();
        if !SYSTEM_LIBRARIES.iter().any(|known| name.starts_with(known)) {
            all.push(name);
        }
    }
    Ok(all)
}
