//! A record's checksum, which is part of the stored format. It is made of the rows as SQLite
//! holds them, so a new field in one of their JSON texts leaves older checksums valid.

use rusqlite::types::ValueRef;

/// A record's rows count in this order, and each measurement's samples follow it.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Visit = 0,
    Target = 1,
    Failure = 2,
    Measurement = 3,
    Samples = 4,
}

#[derive(Default)]
pub(super) struct Checksum(Vec<u8>);

impl Checksum {
    pub(super) fn start_row(&mut self, part: Part) {
        self.0.extend([b'R', part as u8]);
    }

    /// Row numbers are left out.
    pub(super) fn add(&mut self, value: ValueRef) {
        let (kind, number, bytes) = match value {
            ValueRef::Null => (b'N', 0, &[][..]),
            ValueRef::Integer(number) => (b'I', number as u64, &[][..]),
            // SQLite gives a negative zero back as zero.
            ValueRef::Real(number) => (b'F', (number + 0.0).to_bits(), &[][..]),
            ValueRef::Text(bytes) => (b'T', bytes.len() as u64, bytes),
            ValueRef::Blob(bytes) => (b'B', bytes.len() as u64, bytes),
        };
        self.0.push(kind);
        self.0.extend_from_slice(&number.to_le_bytes());
        self.0.extend_from_slice(bytes);
    }

    pub(super) fn finish(self) -> [u8; 32] {
        blake3::hash(&self.0).into()
    }
}
