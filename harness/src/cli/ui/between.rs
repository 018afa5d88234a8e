//! What changed between two stored commits, for the terminal.

use model::{Between, text};

use super::table::table;
use super::{brief, printable};

pub(super) fn text(between: &Between) -> String {
    let mut rows = table(Between::HEADINGS, 2..5);
    for row in &between.benchmarks {
        rows.add_row(between.cells(row).map(|cell| printable(&cell)));
    }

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
