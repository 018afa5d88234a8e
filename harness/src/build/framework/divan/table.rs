//! Reads the tree that divan prints, which is its only output.
//!
//! A name can hold anything, and a benchmark's own output lands between its name and
//! its numbers. So names are cut by the header's width, cells are read from the right,
//! and the first cell, `fastest`, is never used.

use std::time::Duration;

use anyhow::Result;

use super::cells;
use crate::build::framework::Timed;

#[derive(Debug)]
pub(super) struct Row {
    /// From the crate's name down.
    pub path: Vec<String>,
    /// Absent where it gave the bencher nothing to time, or the process ended in it.
    pub timed: Option<Timed>,
}

impl Row {
    pub(super) fn thread_count(&self) -> Option<u32> {
        self.path.last()?.strip_prefix("t=")?.parse().ok()
    }
}

/// The table as far as it has been printed.
#[derive(Default)]
pub(super) struct Table {
    /// Those that are ignored are left out.
    pub rows: Vec<Row>,
    parents: Vec<String>,
    width: usize,
    /// That of the block of allocations that is being read.
    heading: Option<String>,
}

pub(super) fn rows(stdout: &str) -> Result<Vec<Row>> {
    let mut table = Table::default();
    table.read(stdout)?;
    Ok(table.rows)
}

impl Table {
    /// Takes the next part of the output, which may end after a benchmark's name.
    pub(super) fn read(&mut self, stdout: &str) -> Result<()> {
        let Self {
            rows,
            parents,
            width,
            heading,
        } = self;
        let mut rest = stdout;
        while !rest.is_empty() {
            let mut line = first_line(rest);
            let awaits_numbers = matches!(rows.last(), Some(Row { timed: None, .. }));
            if let Some((root, _)) = line
                .rsplit_once("  fastest ")
                .filter(|_| columns(line).is_some_and(|cells| cells[5] == "iters"))
            {
                *width = root.chars().count() + 2;
                *parents = vec![root.trim_end().to_owned()];
            } else if let Some((depth, start)) = branch(line) && depth <= parents.len()
            // A benchmark may print a tree of its own, but hardly with our padding.
            && let Some(end) = name_end(if awaits_numbers { line } else { rest }, *width)
            {
                parents.truncate(depth);
                let name = rest[start.min(end)..end].trim_end_matches(' ').to_owned();
                rest = &rest[end..];
                line = first_line(rest);
                match columns(line) {
                    Some(["", "", "", "", "", ""]) => parents.push(name),
                    Some(["(ignored)", "", "", "", "", ""]) => {}
                    cells => {
                        *heading = None;
                        let timed = cells.map_or(Ok(None), timed)?;
                        rows.push(Row {
                            path: parents.iter().cloned().chain([name]).collect(),
                            timed,
                        });
                    }
                }
            } else if let (Some(row), Some(cells)) = (rows.last_mut(), columns(line)) {
                match (&mut row.timed, cells) {
                    (None, cells) => row.timed = timed(cells)?,
                    (Some(_), [first, "", "", "", "", ""]) => *heading = Some(first.to_owned()),
                    (Some(timed), [_, _, median, _, "", ""]) => timed
                        .readings
                        .extend(cells::detail(median, heading.as_deref())?),
                    _ => {}
                }
            }
            rest = rest.get(line.len() + 1..).unwrap_or_default();
        }
        Ok(())
    }
}

/// The paths of the leaves in the output of `--list`, less those that are ignored.
pub(super) fn listed(stdout: &str) -> Vec<Vec<String>> {
    let lines: Vec<_> = stdout.lines().collect();
    let mut path = Vec::new();
    let mut leaves = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let (depth, start) = branch(line).unwrap_or((0, 0));
        path.truncate(depth);
        path.push(line[start..].to_owned());
        let has_children = lines
            .get(index + 1)
            .and_then(|next| branch(next))
            .is_some_and(|next| next.0 > depth);
        if depth > 0 && !has_children && !line.ends_with("  (ignored)") {
            leaves.push(path.clone());
        }
    }
    leaves
}

fn first_line(text: &str) -> &str {
    text.split('\n').next().unwrap_or_default()
}

/// A tree line's depth, from 1, and where its name starts.
fn branch(line: &str) -> Option<(usize, usize)> {
    let (mut rest, mut depth) = (line, 1);
    while let Some(deeper) = rest.strip_prefix("│  ").or(rest.strip_prefix("   ")) {
        (rest, depth) = (deeper, depth + 1);
    }
    let name = rest.strip_prefix("├─ ").or(rest.strip_prefix("╰─ "))?;
    Some((depth, line.len() - name.len()))
}

/// Where the name's column ends: two spaces before `width` characters, or after a `t=N`
/// that the header didn't allow for. The count goes on over line breaks in a name.
fn name_end(text: &str, width: usize) -> Option<usize> {
    let (least, _) = text.char_indices().nth(width.checked_sub(2)?)?;
    Some(least + first_line(&text[least..]).find("  ")?)
}

/// fastest, slowest, median, mean, samples and iters.
fn columns(line: &str) -> Option<[&str; 6]> {
    let mut from_right = line.rsplit('│').map(str::trim);
    let mut cells = [""; 6];
    for cell in cells.iter_mut().rev() {
        *cell = from_right.next()?;
    }
    Some(cells)
}

fn timed([_, _, median, mean, samples, iterations]: [&str; 6]) -> Result<Option<Timed>> {
    let (Ok(samples @ 1..), Ok(iterations)) = (samples.parse::<u32>(), iterations.parse::<u64>())
    else {
        return Ok(None);
    };
    let sample_size = u32::try_from(iterations / u64::from(samples))?.max(1);
    let mean = cells::time(mean)?.value;
    Ok(Some(Timed {
        readings: vec![cells::time(median)?],
        mean,
        iterations: iterations as f64,
        total: Duration::from_nanos((mean * iterations as f64) as u64),
        samples,
        sample_size,
        ..Timed::default()
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fixture(name: &str) -> String {
        std::fs::read_to_string(format!(
            "{}/tests/fixtures/divan/{name}.txt",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap()
    }

    /// The readings of each row with that path.
    fn find(name: &str, path: &str) -> Vec<Vec<(String, f64)>> {
        let rows = rows(&fixture(name))
            .unwrap()
            .into_iter()
            .filter(|row| row.path[1..].join("::") == path);
        rows.map(|row| match row.timed {
            Some(timed) => timed
                .readings
                .into_iter()
                .map(|one| (one.metric.name, one.value))
                .collect(),
            None => Vec::new(),
        })
        .collect()
    }

    fn times(name: &str, path: &str) -> Vec<f64> {
        find(name, path)
            .iter()
            .map(|readings| readings[0].1)
            .collect()
    }

    #[test]
    fn reads_nesting_and_units() {
        assert_eq!(times("0.1.21-zoo", "args_threads::10::t=2"), [8.455]);
        assert_eq!(
            times("0.1.21-zoo", "types::Vec<core::option::Option<u32>>"),
            [0.265]
        );
        assert_eq!(times("0.1.21-zoo", "renamed group::inner::deep"), [4.463]);
        assert_eq!(times("0.1.21-zoo", "seconds"), [1.002e9]);
        assert_eq!(times("0.1.0-zoo", "threads::t=2"), [88.74]);
        assert_eq!(find("0.1.21-zoo", "unregistered"), [[]]);
        assert!(find("0.1.21-zoo", "ignored").is_empty());
    }

    #[test]
    fn any_name_survives() {
        for (path, expected) in [
            ("pipe │ inside ├─ x", &[40.29][..]),
            ("with space  and two", &[38.8]),
            ("日本語 🚀 e\u{301}", &[39.82]),
            ("strs::", &[40.07]),
            ("strs:: lead", &[40.21]),
            ("strs::(ignored)", &[40.07]),
            ("strs::5 ns", &[39.36]),
            ("strs::line\nbreak", &[40.22]),
            ("strs::nul\0", &[40.22]),
            ("dup", &[40.06, 79.97]),
            ("same_type::T", &[40.22, 40.07]),
        ] {
            assert_eq!(times("0.1.21-nasty", path), expected, "{path}");
        }
    }

    #[test]
    fn a_benchmarks_own_output_changes_no_number() {
        assert_eq!(times("0.1.21-nasty", "prints_no_newline"), [40.05]);
        assert_eq!(times("0.1.21-nasty", "prints_setup"), [39.6]);
        assert_eq!(times("0.1.21-nasty", "prints_loop"), [1546.0]);
        let tree = "c     fastest │ slowest │ median │ mean │ samples │ iters\n╰─ f  root\n├─ \
            leaf\n1 ns │ 3 ns │ 2 ns │ 2 ns │ 4 │ 8\n";
        let rows = rows(tree).unwrap();
        assert!(matches!(
            &rows[..],
            [Row {
                timed: Some(Timed {
                    samples: 4,
                    sample_size: 2,
                    ..
                }),
                ..
            }]
        ));
    }

    #[test]
    fn throughput_and_allocations_belong_to_their_row() {
        let has = |name, path, expected: &[(&str, f64)]| {
            let found = find(name, path).remove(0);
            assert_eq!(
                found[1..]
                    .iter()
                    .map(|(name, value)| (&**name, *value))
                    .collect::<Vec<_>>(),
                expected
            );
        };
        has(
            "0.1.21-zoo",
            "counters",
            &[
                ("byte throughput", 12.09e9),
                ("char throughput", 118.1e6),
                ("item throughput", 35.43e6),
            ],
        );
        has("0.1.21-zoo", "cycles", &[("cycle throughput", 1.181e9)]);
        has(
            "0.1.21-alloc",
            "returned",
            &[
                ("peak allocations", 1.0),
                ("peak bytes", 1234.0),
                ("allocations", 1.0),
                ("allocated bytes", 1234.0),
            ],
        );
        has(
            "0.1.15-alloc",
            "returned",
            &[
                ("peak bytes", 1234.0),
                ("allocations", 1.0),
                ("allocated bytes", 1234.0),
            ],
        );
        has("0.1.21-alloc", "none", &[]);
    }

    #[test]
    fn a_panic_leaves_its_row_untimed() {
        assert_eq!(times("0.1.21-panic", "neg::1"), [43.17]);
        assert_eq!(find("0.1.21-panic", "y_panics"), [[]]);
    }

    #[test]
    fn a_list_gives_its_leaves() {
        let leaves = listed("banner\nc\n├─ f\n├─ off  (ignored)\n╰─ m\n   ╰─ g\n\n");
        assert_eq!(leaves, [vec!["c", "f"], vec!["c", "m", "g"]]);
    }
}
