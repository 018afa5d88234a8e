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

use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};

pub(crate) use self::table::Table;
pub(crate) use self::values::Values;
use crate::history::import::hints::Hints;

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
    let (file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
    let is_small = file.metadata()?.len() <= LARGEST_FILE;
    ensure!(
        is_small && file.take(LARGEST_FILE + 1).read_to_end(&mut bytes)? as u64 <= LARGEST_FILE,
        "it is over the limit of {} MiB",
        LARGEST_FILE >> 20
    );
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(
        !is_malformed && !text.contains('\0'),
        "it is not UTF-8 text; save it as that, which a spreadsheet calls CSV UTF-8"
    );
    read(&text)
}
