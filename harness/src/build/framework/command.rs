//! A command from the config. The launcher times each run of it.

use std::path::Path;

use anyhow::Result;
use model::Better;
use process::launcher;

use super::{Counted, Entry, Framework, Length, Output, Reading, Row, Run, Timed, Traits};

pub(crate) struct Command {
    /// What makes this program the launcher.
    pub launcher: Vec<String>,
    pub words: Vec<String>,
    /// The system would tell only the shell's own CPU time and memory.
    pub is_opaque: bool,
}

impl Framework for Command {
    fn traits(&self) -> Traits {
        Traits {
            folder_variable: Some(launcher::FOLDER_VARIABLE),
            ..Traits::default()
        }
    }

    fn list(&self, _: Run) -> Result<Vec<Entry>> {
        Ok(vec![Entry::new("")])
    }

    fn id(&self, _: &Entry, target: &str) -> String {
        target.to_owned()
    }

    fn arguments(&self, _: &[&Entry], _: Length) -> Vec<String> {
        [&self.launcher[..], &self.words].concat()
    }

    fn rows(&self, output: &Output) -> Result<Vec<Row>> {
        let folder = output.folder.as_ref();
        Ok(vec![Row {
            name: String::new(),
            timed: Ok(folder.and_then(|folder| self.timed(folder.path()))),
        }])
    }

    fn counted(&self, _: &Entry, _: Option<u32>, _: u32) -> Option<Counted> {
        Counted::cold([self.launcher.clone(), self.arguments(&[], Length::Full)])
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
