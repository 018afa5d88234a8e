//! What changed between two stored commits, for the terminal.

use comfy_table::CellAlignment;
use model::{Between, text};

use super::summary::table;
use super::{brief, printable};

pub(super) fn text(between: &Between) -> String {
    let mut rows = table(Between::HEADINGS);
    for row in &between.benchmarks {
        rows.add_row(between.cells(row).map(|cell| printable(&cell)));
    }
    let numbers = rows.column_iter_mut().skip(2).take(3);
    numbers.for_each(|column| column.set_cell_alignment(CellAlignment::Right));

    let mut lines = vec![String::new()];
    for cause in &between.causes {
        lines.push(format!("{} {}", cause.place(), brief(&cause.title(), 90)));
        lines.push(format!("  it moved {}", text::listed(cause.moved.iter())));
        lines.extend(
            cause
                .culprits
                .iter()
                .map(|one| format!("  {}", one.heading())),
        );
        lines.push(String::new());
    }
    lines.extend(between.headlines().map(|(testbed, headline)| {
        let testbed = testbed.map_or(String::new(), |name| format!(" on {name}"));
        format!("{}{testbed}: {headline}", between.range())
    }));
    let lines = lines.iter().map(|line| printable(line) + "\n");
    rows.trim_fmt() + "\n" + &lines.collect::<String>()
}
