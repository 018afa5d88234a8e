//! CSV as programs and spreadsheets save it: a row for each result, or a row for each commit
//! and a column for each benchmark.

mod heading;
mod layout;
mod rows;
mod sample;

use std::collections::HashSet;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use self::heading::{Heading, amount};
use self::layout::Layout;
use self::rows::{Row, Rows};
use super::entry::Entry;
use super::numbers::Notation;
use super::{Table, unsupported};
use crate::history::import::hints::Role;
use crate::warning::Warning;

/// What a spreadsheet makes of a hash such as 1234e56.
static MANGLED_HASH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\d([.,]\d+)?E\+\d+$").expect("it is valid"));

/// Our own CSV has these besides.
const OWN_COLUMNS: [&str; 3] = ["low", "high", "tags"];

struct Sheet<'a> {
    text: &'a str,
    layout: Layout,
    /// The id of rows that name no benchmark, where the file has only one.
    lone_benchmark: String,
    notation: Notation,
    /// Whether `1.234` has a decimal point, where no row tells.
    point_is_usual: bool,
}

pub(super) fn read(text: &str, table: &mut Table) -> Result<()> {
    let layout = Layout::find(text, &table.hints.columns);
    let layout = layout.map_err(|error| unsupported::explain(text).unwrap_or(error))?;
    let names_nothing = |one: &Heading| one.name.is_empty() || one.rank(Role::Value).is_some();
    let mut sheet = Sheet {
        text,
        lone_benchmark: match *layout.columns(Role::Value) {
            [only] if names_nothing(&layout.headings[only]) => table.name.clone(),
            _ => String::new(),
        },
        layout,
        notation: Notation::default(),
        point_is_usual: true,
    };
    sheet.learn_notation()?;
    let layout = &sheet.layout;
    let heading = |place: usize| layout.headings[place].whole.clone();
    let mut unused = Vec::from_iter(layout.unused().into_iter().map(heading));
    unused.retain(|name| !OWN_COLUMNS.contains(&&**name));
    table.warn_of(unused, Warning::IgnoredColumns);
    for &(role, place) in &layout.guesses {
        let (role, heading) = (role.name(), heading(place));
        table
            .warnings
            .push(Warning::GuessedColumn { role, heading });
    }

    let (mut valueless, mut seen) = (Vec::new(), HashSet::new());
    let may_name_benchmarks = layout.has_spare_columns();
    sheet.each_row(|row| {
        let commit = sheet.joined(row, Role::Commit, " ");
        if sample::names_a_sum(&commit) || commit.is_empty() && sample::starts_with_sum(row) {
            table.warnings.push(Warning::RowOfSums(row.line));
        } else if !sheet.add(row, table)? {
            valueless.push(row.line);
        } else if layout.is_taken_for_wide() && may_name_benchmarks {
            let [testbed, metric] =
                [Role::Testbed, Role::Metric].map(|role| sheet.cell(row, role).to_owned());
            if !seen.insert([commit.clone(), testbed, metric]) {
                bail!(
                    "the commit `{commit}` has a second row, and {}; if the rows only repeat a \
                     measurement, give `--column benchmark=`",
                    layout.unclear(Role::Benchmark, &layout.unused())
                );
            }
        }
        Ok(())
    })?;
    table.part_namesakes();
    table.warn_of(valueless, Warning::RowsWithoutValue);
    Ok(())
}

impl Sheet<'_> {
    fn learn_notation(&mut self) -> Result<()> {
        // Beside 900, a spreadsheet's 1.085 is likelier to be 1085.
        let (mut notation, mut has_hundreds) = (Notation::default(), false);
        self.each_row(|row| {
            for (_, (number, _)) in self.amounts(row) {
                has_hundreds |= number.len() == 3 && number.bytes().all(|one| one.is_ascii_digit());
                notation.learn(number, row.line)?;
            }
            Ok(())
        })?;
        let separator = self.layout.separator;
        self.point_is_usual = separator == b',' || separator != b';' && !has_hundreds;
        self.notation = notation;
        Ok(())
    }

    /// Gives each row of data, and adds its number to an error.
    fn each_row(&self, mut take: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let layout = &self.layout;
        for row in Rows::new(self.text, layout.separator) {
            let row = row?;
            let header = layout.headings.iter().map(|one| &*one.whole);
            if row.line <= layout.line || row.cells().eq(header) {
                continue;
            }
            let mut one = || {
                ensure!(
                    row.cells().skip(layout.headings.len()).all(str::is_empty),
                    "it has more cells than the header; quote a cell that holds `{}`",
                    layout.separator as char
                );
                take(&row)
            };
            one().with_context(|| format!("row {}", row.line))?;
        }
        Ok(())
    }

    fn cell<'r>(&self, row: &'r Row, role: Role) -> &'r str {
        let place = self.layout.columns(role).first();
        place.map_or("", |&place| row.cell(place))
    }

    /// For a role that several columns may share.
    fn joined(&self, row: &Row, role: Role, joint: &str) -> String {
        let parts = self.layout.columns(role).iter().map(|&one| row.cell(one));
        Vec::from_iter(parts.filter(|part| !part.is_empty())).join(joint)
    }

    /// Each value's column, with its number and its own unit.
    fn amounts<'r>(&self, row: &'r Row) -> impl Iterator<Item = (usize, (&'r str, &'r str))> {
        let places = self.layout.columns(Role::Value).iter();
        places.filter_map(|&place| Some((place, amount(row.cell(place))?)))
    }

    /// It returns whether the row had any value.
    fn add(&self, row: &Row, table: &mut Table) -> Result<bool> {
        if self.amounts(row).next().is_none() {
            return Ok(false);
        }
        let (layout, cell) = (&self.layout, |role| self.cell(row, role));
        let [commit, date] = &[Role::Commit, Role::Date].map(|role| self.joined(row, role, " "));
        ensure!(!commit.is_empty(), "it has no commit");
        ensure!(
            !MANGLED_HASH.is_match(commit),
            "a spreadsheet made the commit `{commit}` a number; format that column as text"
        );
        let better = match cell(Role::Better) {
            "" => None,
            word => Some(
                layout.headings[layout.columns(Role::Better)[0]]
                    .direction(word)
                    .with_context(|| format!("`better` must be lower or higher, not `{word}`"))?,
            ),
        };
        let naming = layout.columns(Role::Benchmark);
        let name = self.joined(row, Role::Benchmark, "/");
        ensure!(naming.is_empty() || !name.is_empty(), "it has no benchmark");

        for (place, (number, own_unit)) in self.amounts(row) {
            let heading = &layout.headings[place];
            let title = first_of([&heading.name, &heading.whole]);
            let unit = first_of([own_unit, cell(Role::Unit), &heading.unit]);
            let metric = match () {
                () if !naming.is_empty() && layout.columns(Role::Value).len() > 1 => title,
                () if unit.is_empty() && title.to_lowercase().contains("throughput") => {
                    "throughput"
                }
                () => "",
            };
            table.add(Entry {
                commit,
                subject: cell(Role::Subject),
                date,
                benchmark: first_of([&name, &self.lone_benchmark, title]),
                metric: first_of([cell(Role::Metric), metric]),
                unit,
                testbed: cell(Role::Testbed),
                better: better.or(heading.better),
                value: self.notation.read(number, self.point_is_usual)?,
            })?;
        }
        Ok(true)
    }
}

fn first_of<const N: usize>(texts: [&str; N]) -> &str {
    texts.into_iter().find(|one| !one.is_empty()).unwrap_or("")
}
