//! A command from the config. One run of it is a burst, and the launcher times it.

use std::path::Path;

use anyhow::Result;
use model::Better;
use process::launcher;

use super::{Counted, Entry, Framework, Output, Reading, Row, Run, Sampling, Timed};

pub(crate) struct Command {
    /// What makes this program the launcher.
    pub launcher: Vec<String>,
    pub words: Vec<String>,
    /// The system would tell only the shell's own CPU time and memory.
    pub is_opaque: bool,
}

impl Framework for Command {
    fn list(&self, _: Run) -> Result<Vec<Entry>> {
        Ok(vec![Entry::new("")])
    }

    fn arguments(&self, _: &Entry, _: Option<u32>, _: Option<Sampling>) -> Vec<String> {
        [&self.launcher[..], &self.words].concat()
    }

    fn rows(&self, _: &Entry, output: &Output) -> Result<Vec<Row>> {
        Ok(vec![Row {
            threads: None,
            timed: output
                .folder
                .as_ref()
                .and_then(|folder| self.timed(folder.path())),
        }])
    }

    fn counted(&self, entry: &Entry, _: Option<u32>, _: u32) -> Option<Counted> {
        Counted::cold([self.launcher.clone(), self.arguments(entry, None, None)])
    }

    fn id(&self, _: &Entry, target: &str) -> String {
        target.to_owned()
    }

    fn folder_variable(&self) -> Option<&str> {
        Some(launcher::FOLDER_VARIABLE)
    }

    fn times_set_up(&self) -> bool {
        true
    }

    /// A pipeline gets every core.
    fn is_threaded(&self, _: u32) -> bool {
        true
    }
}

impl Command {
    fn timed(&self, folder: &Path) -> Option<Timed> {
        let usage = launcher::Usage::read(folder)?;
        let mut timed = Timed::once(usage.wall.as_nanos() as f64);
        if !self.is_opaque {
            timed.readings.extend([
                Reading::new("CPU time", "ns", Better::Lower, usage.cpu.as_nanos() as f64),
                Reading::new("peak memory", "B", Better::Lower, usage.peak_bytes as f64),
            ]);
        }
        Some(timed)
    }
}
