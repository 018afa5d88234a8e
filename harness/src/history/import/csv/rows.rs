//! Splits a text into rows and cells. The `csv` crate takes any text, so this adds what it
//! doesn't check: closed quotes, and a limit on a row.

use std::cell::OnceCell;
use std::io::{Read, Take};

use anyhow::{Result, bail, ensure};
use csv::{Reader, ReaderBuilder, StringRecord};
use memchr::{memchr_iter, memchr2};
use regex::Regex;

const LONGEST_ROW: usize = 1 << 20;

pub(super) struct Rows<'a> {
    text: &'a str,
    /// Its limit ends the text early where a row is too long, before that row fills the memory.
    reader: Reader<Take<&'a [u8]>>,
    separator: u8,
    /// Few files need it.
    well_formed: OnceCell<Regex>,
    /// Where the last row began, and its line.
    last: (usize, u64),
}

pub(super) struct Row {
    pub line: u64,
    cells: StringRecord,
}

impl Row {
    /// Without the spaces around it, and without what keeps a spreadsheet from taking text
    /// for a formula or a number.
    pub(super) fn cell(&self, place: usize) -> &str {
        let cell = self.cells.get(place).unwrap_or_default().trim();
        let formula = cell
            .strip_prefix('\'')
            .filter(|rest| rest.trim_start().starts_with(['=', '+', '-', '@']));
        formula
            .or_else(|| cell.strip_prefix("=\"")?.strip_suffix('"'))
            .unwrap_or(cell)
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.cells.len()).map(|place| self.cell(place))
    }
}

impl<'a> Rows<'a> {
    pub(super) fn new(text: &'a str, separator: u8) -> Self {
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true);
        let source = text.as_bytes().take(0);
        Self {
            text,
            reader: builder.delimiter(separator).from_reader(source),
            separator,
            well_formed: OnceCell::new(),
            last: (0, 1),
        }
    }

    fn closes_its_quotes(&self, row: &str) -> bool {
        let well_formed = self.well_formed.get_or_init(|| {
            let sign = format!(r"\x{:02x}", self.separator);
            let cell = format!(r#"(?:"(?:[^"]|"")*" *|[^"{sign}\r\n][^{sign}\r\n]*)?"#);
            Regex::new(&format!("^{cell}(?:{sign}{cell})*$")).expect("it is valid")
        });
        well_formed.is_match(row)
    }

    fn read(&mut self) -> Result<Option<Row>> {
        // The reader's own count of lines leaves out the empty ones before a row, and
        // those that end in CR.
        let from = self.reader.position().byte() as usize;
        let from = self.text.floor_char_boundary(from);
        let start = self.text.len() - self.text[from..].trim_start_matches(['\r', '\n']).len();
        let passed = &self.text.as_bytes()[self.last.0..start];
        let breaks = [b'\n', b'\r'].map(|end| memchr_iter(end, passed).count());
        let line = self.last.1 + breaks[0].max(breaks[1]) as u64;
        self.last = (start, line);

        let allowed = start - from + 2 * LONGEST_ROW;
        self.reader.get_mut().set_limit(allowed as u64);
        let mut cells = StringRecord::with_capacity(256, 16);
        let found = self.reader.read_record(&mut cells);
        let end = self.reader.position().byte() as usize;
        ensure!(
            end <= start + LONGEST_ROW,
            "line {line} starts a row that is over the limit of {} MiB, or has a quote that is \
             never closed",
            LONGEST_ROW >> 20
        );
        if !found? {
            return Ok(None);
        }
        let whole = self.text[start..end].trim_end_matches(['\r', '\n']);
        let may_be_open = memchr2(b'\r', b'\n', whole.as_bytes()).is_some()
            || end == self.text.len() && whole.matches('"').count() % 2 == 1;
        if may_be_open && !self.closes_its_quotes(whole) {
            bail!("line {line} has a quote that is never closed");
        }
        Ok(Some(Row { line, cells }))
    }
}

/// Those that hold anything.
impl Iterator for Rows<'_> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut all = std::iter::from_fn(|| self.read().transpose());
        all.find(|row| !row.as_ref().is_ok_and(|row| row.cells().all(str::is_empty)))
    }
}
