//! Reads other tools' numbers. A format is one file here, and one line in `FORMATS`.

mod bencher;
mod csv;
mod data_js;
mod numbers;
mod order;
mod table;
mod units;
mod values;

use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};

pub(crate) use self::table::Table;
pub(crate) use self::values::Values;

/// 200 benchmarks over 2,000 commits take some 40 MB.
const LARGEST_FILE: u64 = 512 << 20;

type Recognise = fn(&str) -> bool;
type Parse = fn(&str, &mut Table) -> Result<()>;

/// The first that recognises a text reads it.
const FORMATS: &[(Recognise, Parse)] = &[
    (data_js::recognises, data_js::read),
    (bencher::recognises, bencher::read),
    (|_| true, csv::read),
];

/// `commit` is for a format that names none.
pub(crate) fn read(path: &Path, commit: &str) -> Result<Table> {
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
        "it is not UTF-8 text; in a spreadsheet, save it as CSV UTF-8"
    );

    let mut table = Table::new(
        &path.file_stem().unwrap_or_default().to_string_lossy(),
        commit,
    );
    FORMATS
        .iter()
        .find(|(recognises, _)| recognises(&text))
        .map_or(Ok(()), |(_, read)| read(&text, &mut table))?;
    ensure!(!table.is_empty(), "it holds no values");
    table.warn_of_splits();
    table.settle_order();
    Ok(table)
}
