//! Reads other tools' numbers. A format is one file here, and one line in `FORMATS`.

mod bencher;
mod criterion;
mod csv;
mod data_js;
mod dates;
mod entry;
pub(crate) mod hints;
mod hyperfine;
mod list;
mod namesakes;
mod numbers;
mod order;
mod runs;
mod table;
mod units;
mod unsupported;
mod values;
mod zones;

use std::path::Path;

use anyhow::{Context, Result};

pub(crate) use self::table::Table;
pub(crate) use self::values::Values;
use crate::history::import::hints::Hints;
use crate::project::read_at_most;

/// 200 benchmarks over 2,000 commits take some 40 MB.
const LARGEST_FILE: u64 = 512 << 20;

type Recognise = fn(&str) -> bool;
type Parse = fn(&str, &mut Table) -> Result<()>;

/// The first that recognises a text reads it.
const FORMATS: &[(Recognise, Parse)] = &[
    (list::recognises, list::read),
    (data_js::recognises, data_js::read),
    (hyperfine::recognises, hyperfine::read),
    (bencher::recognises, bencher::read),
    (|_| true, csv::read),
];

/// `commit` is for a format that names none.
pub(crate) fn read(path: &Path, commit: Option<&str>, hints: &Hints) -> Result<Table> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut table = Table::new(&name, commit, hints);
    if path.is_dir() {
        criterion::read(path, &mut table)?;
    } else {
        with_text(path, |text| parse(text, &mut table))?;
    }
    table.finished()
}

pub(crate) fn parse(text: &str, table: &mut Table) -> Result<()> {
    let format = FORMATS.iter().find(|(recognises, _)| recognises(text));
    format.map_or(Ok(()), |(_, read)| read(text, table))
}

fn with_text<T>(path: &Path, read: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let text = decode(read_at_most(path, LARGEST_FILE)?).filter(|text| !text.contains('\0'));
    let text =
        text.context("it is not UTF-8 text; save it as that, which a spreadsheet calls CSV UTF-8")?;
    read(text.strip_prefix('\u{feff}').unwrap_or(&text))
}

/// Text is UTF-8, unless it starts with the byte order mark of UTF-16.
fn decode(bytes: Vec<u8>) -> Option<String> {
    let unit = match bytes[..] {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8(bytes).ok(),
    };
    let (pairs, []) = bytes.as_chunks() else {
        return None;
    };
    char::decode_utf16(pairs.iter().copied().map(unit))
        .map(Result::ok)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_names_the_encoding() {
        let text = "\u{feff}1 µs 🦀";
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<_> = text.encode_utf16().flat_map(unit).collect();
            assert_eq!(decode(bytes[..bytes.len() - 1].into()), None);
            assert_eq!(decode(bytes).as_deref(), Some(text));
        }
    }
}
