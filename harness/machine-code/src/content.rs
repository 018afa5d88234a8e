//! A piece's bytes without the addresses and line numbers in them, and what it refers to.

use std::ops::Range;

use super::elf::{Pointer, THREAD_POINTER};
use super::pieces::{Kind, Piece};
use super::x86_64::{self, Reference, Target};
use super::{PieceId, Program};

/// A compiler may fold an offset into an address, and so put that this far outside the
/// item that is meant.
const LARGEST_OVERSHOOT: u64 = 256;

/// Two pieces do the same if their bytes and their links' offsets are equal, and what
/// they link to does the same.
#[derive(Clone, Default)]
pub struct Content {
    /// They are followed by what stands in for the addresses that are no links.
    pub bytes: Vec<u8>,
    pub links: Vec<Link>,
    /// Data next to an address that the code takes, and that may be what is really
    /// meant. The offset wraps for one that lies above the address.
    pub neighbours: Vec<Link>,
}

#[derive(Clone, Copy)]
pub struct Link {
    /// Its place in the bytes.
    pub at: usize,
    pub to: PieceId,
    /// From the start of that piece.
    pub offset: u64,
    pub is_call: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum LinkKind {
    Call,
    Address,
    /// It looks like a thread-local's place, and may be any number. So it counts as
    /// equal only to one that leads to the same name.
    ThreadLocal,
}

struct Reader<'a> {
    program: &'a Program,
    piece: &'a Piece,
    content: Content,
}

pub(super) fn of(program: &Program, id: PieceId) -> Content {
    let piece = program.piece(id);
    let bytes = program.bytes_from(piece.address).to_vec();
    let mut reader = Reader {
        program,
        piece,
        content: Content {
            bytes,
            ..Content::default()
        },
    };
    match piece.kind {
        Kind::Function | Kind::Code => reader.read_code(),
        Kind::Runtime => reader.content.bytes.clear(),
        Kind::Stub => reader.read_stub(),
        Kind::Distances => reader.read_distances(),
        Kind::Slot | Kind::Constant | Kind::Variable => reader.read_data(),
    }
    reader.content
}

impl Reader<'_> {
    fn read_code(&mut self) {
        let own = self.piece.address..self.piece.end();
        let references = x86_64::references(&self.content.bytes, own.start);
        let taken = references.iter().filter_map(|one| match one.target {
            Target::Taken { address, .. } => Some(address),
            _ => None,
        });
        let mut taken: Vec<_> = taken.collect();
        taken.sort_unstable();
        for Reference { field, target } in references {
            match target {
                Target::Called(address)
                | Target::Accessed(address)
                | Target::Taken { address, .. }
                    if own.contains(&address) => {}
                Target::Called(address) => self.link(field, address, LinkKind::Call),
                Target::Accessed(address) => self.link(field, address, LinkKind::Address),
                Target::ThreadBlock => self.link_all_thread_locals(),
                Target::BelowThread(distance) => {
                    self.link(field, THREAD_POINTER - distance, LinkKind::ThreadLocal)
                }
                Target::Taken {
                    address,
                    looks_back,
                } => {
                    let next = taken.get(taken.partition_point(|&other| other <= address));
                    if let Some(table) = self.jump_table(address, next.copied()) {
                        self.replace(field, &table);
                    } else {
                        self.note_neighbours(field.start, address, looks_back);
                        self.link(field, address, LinkKind::Address);
                    }
                }
            }
        }
    }

    fn link_all_thread_locals(&mut self) {
        let pieces = self.program.pieces.iter().rev();
        for piece in pieces.take_while(|piece| piece.address > THREAD_POINTER / 2) {
            self.link(0..0, piece.address, LinkKind::ThreadLocal);
        }
    }

    /// Its entries as distances from the start of this code, if all lead there. One
    /// piece holds all the tables of a function, so each ends where the `next` starts.
    fn jump_table(&self, address: u64, next: Option<u64>) -> Option<Vec<u8>> {
        let bytes = self.program.bytes_from(address);
        let length = next.map_or(usize::MAX, |next| (next - address) as usize);
        let (entries, _) = bytes[..bytes.len().min(length)].as_chunks::<4>();
        let mut table = Vec::new();
        for &entry in entries {
            let target = entry_target(address, entry);
            let distance = target.checked_sub(self.piece.address);
            let distance = distance.filter(|&distance| distance <= self.piece.size)?;
            table.extend((distance as u32).to_le_bytes());
        }
        (!table.is_empty()).then_some(table)
    }

    /// The end of one item is the start of the next, and no byte tells which is meant.
    fn note_neighbours(&mut self, at: usize, address: u64, looks_back: bool) {
        let program = self.program;
        let Some(target) = program.around(address).map(|id| program.piece(id)) else {
            return;
        };
        let is_padding = || {
            let is_zero = program.bytes_from(address).iter().all(|&byte| byte == 0);
            let has_pointers = program
                .image
                .pointers
                .range(address..target.end())
                .next()
                .is_some();
            target.symbol.is_none() && target.size < 64 && is_zero && !has_pointers
        };
        let near = match target.address == address && !is_padding() {
            true if !looks_back => return,
            true => address.saturating_sub(1)..address,
            false => address.saturating_sub(LARGEST_OVERSHOOT)..address + LARGEST_OVERSHOOT,
        };
        let first = program
            .pieces
            .partition_point(|one| one.end() <= near.start);
        for id in (first..program.pieces.len()).map(|index| PieceId(index as u32)) {
            let piece = program.piece(id);
            if piece.address >= near.end {
                break;
            }
            // A loop over less is unrolled. Items without a name are often alike in size.
            let smallest = if piece.symbol.is_some() { 16 } else { 64 };
            let is_data = [Kind::Constant, Kind::Variable].contains(&piece.kind);
            if is_data
                && piece.size >= smallest
                && piece.section == target.section
                && self.piece.can_name(piece)
                && !self.holds_jump_tables(piece)
                && !self.is_vtable(piece)
            {
                self.content.neighbours.push(Link {
                    at,
                    to: id,
                    offset: address.wrapping_sub(piece.address),
                    is_call: false,
                });
            }
        }
    }

    /// No loop goes over one. It has a destructor, a size and an alignment, and then methods.
    fn is_vtable(&self, piece: &Piece) -> bool {
        let pointee = |word: u64| self.program.image.pointers.get(&(piece.address + 8 * word));
        let program = self.program;
        let is_method = |pointer: &Pointer| match *pointer {
            Pointer::Address(to) => program.at(to).is_some_and(|id| program.is_function(id)),
            Pointer::Import(_) => false,
        };
        piece.symbol.is_none()
            && pointee(1).or(pointee(2)).is_none()
            && pointee(3).is_some_and(is_method)
    }

    /// Such a piece has its function's name.
    fn holds_jump_tables(&self, piece: &Piece) -> bool {
        let first = self.program.bytes_from(piece.address).first_chunk::<4>();
        let target = first.map(|&entry| entry_target(piece.address, entry));
        let function = target.and_then(|target| self.program.around(target));
        function.is_some_and(|id| {
            self.program.is_function(id) && self.program.piece(id).symbol == piece.symbol
        })
    }

    /// Only its first jump counts. The rest is for binding it late.
    fn read_stub(&mut self) {
        let references = x86_64::references(&self.content.bytes, self.piece.address);
        self.content.bytes.clear();
        if let Some(Target::Called(slot)) = references.first().map(|one| one.target) {
            self.link(0..0, slot, LinkKind::Call);
        }
    }

    fn read_distances(&mut self) {
        let (program, start) = (self.program, self.piece.address);
        let (entries, _) = program.bytes_from(start).as_chunks::<4>();
        for (&entry, at) in entries.iter().zip((0..).step_by(4)) {
            let target = entry_target(start, entry);
            self.link(at..at + 4, target, LinkKind::Address);
        }
    }

    fn read_data(&mut self) {
        let Self { program, piece, .. } = *self;
        for (place, pointer) in program.image.pointers.range(piece.address..piece.end()) {
            let at = (place - piece.address) as usize;
            let field = at..at + 8;
            if let Pointer::Address(address) = *pointer
                && let Some(numbers) = self.source_position(at, address)
            {
                self.replace(numbers, &[]);
            }
            self.point(field, pointer, LinkKind::Address);
        }
        self.content.bytes.extend(piece.size.to_le_bytes());
    }

    /// The line and the column after a source file's name. A panic's location and a
    /// divan benchmark's have two of 32 bits, and a libtest benchmark's four of 64.
    fn source_position(&self, at: usize, name: u64) -> Option<Range<usize>> {
        let (length, rest) = self.content.bytes.get(at + 8..)?.split_first_chunk::<8>()?;
        let name = self.program.bytes_from(name);
        let name = name.get(..u64::from_le_bytes(*length) as usize)?;
        let are_positions = |count: usize, size: usize| {
            let is_small = |number: &[u8]| number[3..].iter().all(|&byte| byte == 0);
            let is_position = |number: &[u8]| is_small(number) && number[..3] != [0; 3];
            let mut numbers = rest.get(..count * size)?.chunks(size);
            numbers.all(is_position).then_some(count * size)
        };
        let size = are_positions(2, 4).or(are_positions(4, 8))?;
        (name.ends_with(b".rs") && (name.contains(&b'/') || self.piece.size == 24))
            .then_some(at + 16..at + 16 + size)
    }

    fn point(&mut self, field: Range<usize>, pointer: &Pointer, kind: LinkKind) {
        match pointer {
            Pointer::Address(address) => self.link(field, *address, kind),
            Pointer::Import(name) => self.replace(field, name.as_bytes()),
        }
    }

    /// An address that names nothing stays in the bytes.
    fn link(&mut self, field: Range<usize>, address: u64, kind: LinkKind) {
        let program = self.program;
        let Some(to) = program.around(address) else {
            return;
        };
        let target = program.piece(to);
        if kind == LinkKind::ThreadLocal && !self.piece.can_name(target) {
            return;
        }
        if target.kind == Kind::Slot
            && let Some(pointer) = program.image.pointers.get(&address)
        {
            return self.point(field, pointer, kind);
        }
        self.content.links.push(Link {
            at: field.start,
            to,
            offset: address - target.address,
            is_call: kind == LinkKind::Call,
        });
        let name = (kind == LinkKind::ThreadLocal).then(|| program.name(to));
        self.replace(field, name.flatten().unwrap_or_default().as_bytes());
    }

    fn replace(&mut self, field: Range<usize>, meaning: &[u8]) {
        let bytes = &mut self.content.bytes;
        if let Some(field) = bytes.get_mut(field) {
            field.fill(0);
        }
        if !meaning.is_empty() {
            bytes.extend(meaning.len().to_le_bytes().iter().chain(meaning));
        }
    }
}

/// Where an entry of a table of distances leads.
fn entry_target(table: u64, entry: [u8; 4]) -> u64 {
    table.wrapping_add_signed(i32::from_le_bytes(entry).into())
}
