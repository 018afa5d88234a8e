//! Follows a running cargo by its own progress bar, the one place where it tells how many
//! crates there are.

use std::cell::RefCell;
use std::sync::LazyLock;
use std::time::Instant;

use anyhow::Result;
use process::{Finished, Watch};
use regex::Regex;

use super::Cargo;
use crate::progress::{self, Activity, Tally};

static BAR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"Building \[[=> ]*\] (\d+)/(\d+)(?:: ([^\r]*))?\s*\r").expect("it is valid")
});

impl Cargo<'_> {
    pub(super) fn run_with_progress(&self, arguments: &[&str]) -> Result<Finished> {
        self.follow(self.environment.command("cargo", &self.root), arguments)
    }

    /// The same, with a log of the files that the build uses.
    pub(super) fn run_logged(&self, arguments: &[&str]) -> Result<Finished> {
        let (command, _folder) = self
            .build_log
            .command(&self.environment, "cargo", &self.root)?;
        self.follow(command, arguments)
    }

    fn follow(&self, mut command: std::process::Command, arguments: &[&str]) -> Result<Finished> {
        command
            .args(arguments)
            .env("CARGO_TERM_PROGRESS_WHEN", "always")
            .env("CARGO_TERM_PROGRESS_WIDTH", "120");
        progress::doing(Activity::Compiling {
            crates: None,
            names: String::new(),
        });
        let steps = RefCell::new(Vec::new());
        let tell = |stderr: &str| {
            if let Some((done, all, names)) = last_bar(stderr) {
                let since = pace_since(&mut steps.borrow_mut(), Instant::now(), done);
                let crates = Some(Tally { done, all, since });
                progress::doing(Activity::Compiling {
                    crates,
                    names: names.to_owned(),
                });
            }
        };
        let watch = Watch {
            on_stderr: Some(&tell),
            ..Watch::default()
        };
        let done = process::run_watched(&mut command, self.settings.build_timeout, watch)?;
        Ok(Finished {
            stderr: without_bars(&done.stderr),
            ..done
        })
    }
}

/// Notes how many are done, and returns the moment from which to judge the pace. Fresh
/// crates are done at once and the last are the slowest, so only the newest few count.
fn pace_since(steps: &mut Vec<(Instant, usize)>, now: Instant, done: usize) -> (Instant, usize) {
    const NEWEST: usize = 12;
    if steps.last().is_none_or(|last| last.1 != done) {
        steps.push((now, done));
    }
    let earlier = steps
        .iter()
        .rev()
        .take_while(|(_, before)| done.saturating_sub(*before) <= NEWEST);
    earlier.last().copied().unwrap_or((now, done))
}

/// The crates that are done, all of them, and the names of those being compiled.
fn last_bar(stderr: &str) -> Option<(usize, usize, &str)> {
    let bar = BAR.captures_iter(stderr).last()?;
    let names = bar.get(3).map_or("", |names| names.as_str().trim());
    Some((bar[1].parse().ok()?, bar[2].parse().ok()?, names))
}

/// A bar ends with a carriage return, so that the next line covers it.
fn without_bars(stderr: &str) -> String {
    let shown = stderr.lines().filter_map(|line| line.rsplit('\r').next());
    shown
        .flat_map(|line| [line.trim_start_matches("\x1b[K"), "\n"])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As cargo 1.95 prints it.
    #[test]
    fn the_last_bar_is_read_and_none_is_left_in_an_error() {
        let stderr = "   Compiling a v1.0.0\n    Building [    ] 0/3: a   \r    \
            Building [=>  ] 1/3: b, c(bin)   \rerror: could not compile `b`\n";
        assert_eq!(last_bar(stderr), Some((1, 3, "b, c(bin)")));
        assert_eq!(
            without_bars(stderr),
            "   Compiling a v1.0.0\nerror: could not compile `b`\n"
        );
    }
}
