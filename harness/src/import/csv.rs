//! CSV with the columns `commit`, `benchmark` and `value`, as programs and spreadsheets
//! save it.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use benchtrail_reports::Better;
use csv::{ReaderBuilder, StringRecord, Trim};
use regex::Regex;

use super::Table;
use super::numbers::Notation;
use super::table::Entry;
use crate::warning::Warning;

/// The first three are needed.
const COLUMNS: [&str; 9] = [
    "commit",
    "benchmark",
    "value",
    "metric",
    "unit",
    "testbed",
    "better",
    "subject",
    "date",
];

const SEPARATORS: [u8; 4] = *b",;\t|";

/// The rows that may stand above the header.
const MOST_TITLE_ROWS: usize = 50;

/// What a spreadsheet makes of a hash such as 1234e56.
static MANGLED_HASH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\d([.,]\d+)?E\+\d+$").expect("it is valid"));

struct Sheet<'a> {
    text: &'a str,
    separator: u8,
    header: StringRecord,
    /// The records up to the first of data.
    skipped: usize,
    places: [Option<usize>; COLUMNS.len()],
}

pub(super) fn read(text: &str, table: &mut Table) -> Result<()> {
    let sheet = Sheet::find(text)?;
    let mut notation = Notation::default();
    // Beside 900, a spreadsheet's 1.085 is likelier to be 1085.
    let mut has_hundreds = false;
    sheet.each_row(|[_, _, value, ..], row| {
        has_hundreds |= value.len() == 3 && value.bytes().all(|byte| byte.is_ascii_digit());
        notation.learn(value, row)
    })?;
    let point_is_usual = sheet.separator == b',' || sheet.separator != b';' && !has_hundreds;
    let is_known = |cell: &str| {
        ["", "low", "high"].contains(&cell)
            || COLUMNS.iter().any(|name| cell.eq_ignore_ascii_case(name))
    };
    let unknown: Vec<_> = sheet
        .header
        .iter()
        .filter(|cell| !is_known(cell))
        .map(String::from)
        .collect();
    if !unknown.is_empty() {
        table.warnings.push(Warning::IgnoredColumns {
            unknown,
            known: &COLUMNS,
        });
    }

    let mut valueless = Vec::new();
    sheet.each_row(
        |[
            commit,
            benchmark,
            value,
            metric,
            unit,
            testbed,
            better,
            subject,
            date,
        ],
         row| {
            if value.is_empty() {
                valueless.push(row.to_string());
                return Ok(());
            }
            ensure!(!commit.is_empty(), "it has no commit");
            ensure!(!benchmark.is_empty(), "it has no benchmark");
            ensure!(
                !MANGLED_HASH.is_match(commit),
                "a spreadsheet made the commit `{commit}` a number; format that \
                 column as text"
            );
            let better = match &*better.to_lowercase() {
                "" => None,
                "lower" => Some(Better::Lower),
                "higher" => Some(Better::Higher),
                _ => bail!("`better` must be lower or higher, not `{better}`"),
            };
            let value = notation.read(value, point_is_usual)?;
            table.add(Entry {
                commit,
                subject,
                date,
                benchmark,
                metric,
                unit,
                testbed,
                better,
                value,
            })
        },
    )?;
    if !valueless.is_empty() {
        table.warnings.push(Warning::RowsWithoutValue(valueless));
    }
    Ok(())
}

impl<'a> Sheet<'a> {
    fn find(text: &'a str) -> Result<Self> {
        let candidates = SEPARATORS.into_iter().flat_map(|separator| {
            records(text, separator)
                .take(MOST_TITLE_ROWS + 1)
                .map_while(Result::ok)
                .enumerate()
                .map(move |(index, header)| {
                    let places = COLUMNS.map(|name| {
                        header
                            .iter()
                            .position(|cell| cell.eq_ignore_ascii_case(name))
                    });
                    Self {
                        text,
                        separator,
                        header,
                        skipped: index + 1,
                        places,
                    }
                })
        });
        let missing = |sheet: &Self| {
            (0..3)
                .filter(|&index| sheet.places[index].is_none())
                .map(|index| COLUMNS[index])
                .collect::<Vec<_>>()
        };
        let sheet = candidates
            .min_by_key(|sheet| missing(sheet).len())
            .context("it is empty")?;
        match &missing(&sheet)[..] {
            [] => {}
            [_, _, _] => {
                bail!(
                    "it doesn't start as JSON or a data.js does, and no row is a \
                     header with the columns commit, benchmark and value"
                )
            }
            names => bail!("its header has no column `{}`", names.join("` or `")),
        }
        let is_twice = |name: &&&str| {
            sheet
                .header
                .iter()
                .filter(|cell| cell.eq_ignore_ascii_case(name))
                .count()
                > 1
        };
        match COLUMNS.iter().find(is_twice) {
            Some(name) => bail!("its header has two columns `{name}`"),
            None => Ok(sheet),
        }
    }

    /// Gives the cells of `COLUMNS` in each row that has any, and adds the row's number
    /// to an error.
    fn each_row(
        &self,
        mut take: impl FnMut([&str; COLUMNS.len()], u64) -> Result<()>,
    ) -> Result<()> {
        let (mut read, mut row) = (0, 1);
        for record in records(self.text, self.separator).skip(self.skipped) {
            let record = record?;
            // The reader's own count of lines leaves out the empty ones before a
            // record, and those that end in CR.
            let from = record
                .position()
                .map_or(read, |position| position.byte() as usize);
            let start = self.text.len() - self.text[from..].trim_start_matches(['\r', '\n']).len();
            let passed = &self.text[std::mem::replace(&mut read, start)..start];
            row += passed
                .matches('\n')
                .count()
                .max(passed.matches('\r').count()) as u64;

            let mut one = || {
                ensure!(
                    record.iter().skip(self.header.len()).all(str::is_empty),
                    "it has more cells than the header; quote a cell that holds `{}`",
                    self.separator as char
                );
                take(
                    self.places.map(|place| {
                        plain(
                            place
                                .and_then(|place| record.get(place))
                                .unwrap_or_default(),
                        )
                    }),
                    row,
                )
            };
            if record != self.header && !record.iter().all(str::is_empty) {
                one().with_context(|| format!("row {row}"))?;
            }
        }
        Ok(())
    }
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = csv::Result<StringRecord>> {
    let mut builder = ReaderBuilder::new();
    builder
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(text.as_bytes())
        .into_records()
}

/// Without what keeps a spreadsheet from taking text for a formula or a number.
fn plain(cell: &str) -> &str {
    let formula = cell
        .strip_prefix('\'')
        .filter(|rest| rest.trim_start().starts_with(['=', '+', '-', '@']));
    formula
        .or_else(|| cell.strip_prefix("=\"")?.strip_suffix('"'))
        .unwrap_or(cell)
}
