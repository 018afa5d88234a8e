//! Progress and warnings on stderr, and tables.

use std::cell::Cell;
use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use comfy_table::{CellAlignment, Table, presets};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// How often a log gets a line.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

/// A bar on a terminal, and plain lines in a log. The bar shows from the first frame on.
pub(super) struct Progress {
    bar: ProgressBar,
    logged: Cell<Instant>,
}

impl Progress {
    pub(super) fn new(frames: Option<usize>) -> Self {
        let template = if frames.is_some() {
            "{wide_bar} {pos}/{len} frames, {eta} left"
        } else {
            "{pos} frames"
        };
        let bar = ProgressBar::with_draw_target(
            frames.map(|frames| frames as u64),
            ProgressDrawTarget::hidden(),
        );
        bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
        Self {
            bar,
            logged: Cell::new(Instant::now()),
        }
    }

    pub(super) fn set(&self, frames: usize) {
        if io::stderr().is_terminal() {
            if self.bar.position() == 0 {
                self.bar.set_draw_target(ProgressDrawTarget::stderr());
            }
        } else if self.logged.get().elapsed() >= LOG_INTERVAL {
            self.logged.set(Instant::now());
            eprintln!(
                "{frames}{} frames",
                self.bar
                    .length()
                    .map(|all| format!(" of {all}"))
                    .unwrap_or_default()
            );
        }
        self.bar.set_position(frames as u64);
    }

    pub(super) fn warner(&self) -> impl Fn(&str) + Send + Sync + 'static {
        let bar = self.bar.clone();
        move |message| bar.suspend(|| warn(message))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

pub(super) fn warn(message: &str) {
    eprintln!("warning: {message}");
}

/// The first column holds names, and the others numbers.
pub(super) fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(header)
        .add_rows(rows);
    table
        .column_iter_mut()
        .skip(1)
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}
