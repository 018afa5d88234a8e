//! The one style of all tables in the terminal.

use std::ops::RangeBounds;

use comfy_table::{CellAlignment, Table, presets};

/// The columns in `numbers` are aligned to the right.
pub(super) fn table<const N: usize>(header: [&str; N], numbers: impl RangeBounds<usize>) -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    for (place, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if numbers.contains(&place) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table
}
