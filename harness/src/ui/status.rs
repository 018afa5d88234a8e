//! Progress whose end isn't known: a spinner on a terminal, and a line for each step in a log.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::{note, printable};

pub(crate) struct Status(ProgressBar);

impl Status {
    pub(crate) fn new() -> Self {
        let style =
            ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}").expect("the template is valid");
        let spinner = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
        spinner.enable_steady_tick(Duration::from_millis(250));
        Self(spinner)
    }

    pub(crate) fn step(&self, text: &str) {
        if self.0.is_hidden() {
            note(&printable(text));
        }
        self.passing(text);
    }

    /// Too brief for a log.
    pub(crate) fn passing(&self, text: &str) {
        self.0.set_message(printable(text));
    }
}
