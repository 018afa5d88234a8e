//! A walk's progress: bars on a terminal, and plain lines in a log.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use benchtrail_reports::{Commit, text};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::{brief, note, printable};
use crate::framework::self_reported::IGNORED_FACT;
use crate::record::Visit;

pub(crate) struct Progress {
    bars: MultiProgress,
    commits: ProgressBar,
    activity: ProgressBar,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    /// `[3/10] 1a2b3c4`.
    heading: String,
    subject: String,
    started: Option<Instant>,
    /// What each finished commit took.
    durations: Vec<Duration>,
    said: HashSet<String>,
}

impl Progress {
    pub(crate) fn new() -> Self {
        let bars = MultiProgress::new();
        let bar = |template| {
            let style =
                ProgressStyle::with_template(template).expect("the template is valid").progress_chars("━╸ ");
            bars.add(ProgressBar::new(0).with_style(style))
        };
        let commits = bar("{bar:24.cyan} {pos}/{len} commits, {elapsed} so far{wide_msg}");
        let activity = bar("{bar:24.dim} {spinner} {wide_msg}");
        Self { bars, commits, activity, state: RefCell::default() }
    }

    fn line(&self, text: &str) {
        self.bars.suspend(|| note(text));
    }

    fn once(&self, text: String) {
        if self.state.borrow_mut().said.insert(text.clone()) {
            self.line(&text);
        }
    }

    /// On a terminal this moves the second bar. In a log, it is a line only for a long step.
    fn activity(&self, text: &str, is_long: bool) {
        if is_long && self.bars.is_hidden() {
            self.line(&format!("{} {text}", self.state.borrow().heading));
        }
        self.activity.set_message(text.to_owned());
    }

    pub(crate) fn begin(&self, planned: usize, missing: usize) {
        let commits = text::count(planned, "commit");
        note(&match planned - missing {
            0 => format!("Measuring {commits}, newest first"),
            _ if missing == 0 => format!("Nothing is missing of {commits}"),
            stored => format!("Measuring {missing} of {commits}, newest first; {stored} stored already"),
        });
        self.commits.set_length(missing as u64);
        if missing > 0 {
            self.tick();
        }
    }

    fn tick(&self) {
        [&self.commits, &self.activity]
            .iter()
            .for_each(|bar| bar.enable_steady_tick(Duration::from_millis(250)));
    }

    pub(crate) fn begin_commit(&self, commit: &Commit) {
        let (done, all) = (self.commits.position(), self.commits.length().unwrap_or(0));
        let subject = brief(&commit.subject, 60);
        let mut state = self.state.borrow_mut();
        state.heading = format!("[{}/{all}] {}", done + 1, text::short(&commit.commit));
        state.subject = subject.clone();
        state.started = Some(Instant::now());
        drop(state);
        self.activity.set_length(1);
        self.activity.set_position(0);
        self.activity(&format!("building: {subject}"), true);
    }

    /// Narrowing needs one more than was planned.
    pub(crate) fn add_commit(&self) {
        self.commits.inc_length(1);
        self.tick();
    }

    pub(crate) fn confirming(&self, previous: &str, commit: &str, benchmarks: usize) {
        self.state.borrow_mut().heading = format!("[confirm] {}", text::short(commit));
        self.tick();
        let (previous, benchmarks) = (text::short(previous), text::count(benchmarks, "benchmark"));
        self.line(&format!(
            "{} measuring {benchmarks} again, against {previous}",
            self.state.borrow().heading
        ));
    }

    pub(crate) fn separating(&self) {
        self.activity("the benchmarks were edited too, so building one version on both codes", true);
    }

    pub(crate) fn counting(&self, benchmark: &str) {
        self.activity(&format!("counting the instructions of {}", printable(benchmark)), false);
    }

    pub(crate) fn building_reference(&self, commit: &str) {
        self.activity(&format!("building the reference, {}", text::short(commit)), true);
    }

    pub(crate) fn warn(&self, warnings: &[String]) {
        warnings.iter().for_each(|warning| self.once(format!("warning: {}", printable(warning))));
    }

    pub(crate) fn probing(&self, benchmark: &str) {
        self.activity(&format!("trying {}", printable(benchmark)), false);
    }

    pub(crate) fn begin_measuring(&self, benchmarks: usize) {
        self.activity.set_length(benchmarks.max(1) as u64);
        if benchmarks > 0 {
            self.activity(&format!("measuring {}", text::count(benchmarks, "benchmark")), true);
        }
    }

    pub(crate) fn measuring(&self, benchmark: &str, done: usize) {
        self.activity.set_position(done as u64);
        self.activity(&format!("measuring {}", printable(benchmark)), false);
    }

    pub(crate) fn skip_commit(&self) {
        self.commits.inc(1);
    }

    pub(crate) fn end_commit(&self, visit: &Visit) {
        self.commits.inc(1);
        let mut state = self.state.borrow_mut();
        let took = state.started.map_or(Duration::ZERO, |start| start.elapsed());
        state.durations.push(took);
        // The first commit also builds every dependency, so it says little of the rest.
        let usual = &state.durations[1..];
        let remaining = self.commits.length().unwrap_or(0) - self.commits.position();
        let left = match usual.iter().sum::<Duration>().checked_div(usual.len() as u32) {
            Some(each) if remaining > 0 => format!(", about {} left", rounded(each * remaining as u32)),
            _ => String::new(),
        };
        self.commits.set_message(left.clone());

        let measured: HashSet<_> = visit.measurements.iter().map(|one| &one.benchmark).collect();
        let outcome = match (measured.len(), visit.failures.len()) {
            (0, 0) if visit.targets.iter().all(|target| target.build.is_none()) => "no benchmarks".to_owned(),
            (0, 0) => "nothing new to measure".to_owned(),
            (measured, 0) => format!("{measured} measured"),
            (0, failed) => text::count(failed, "failure"),
            (measured, failed) => format!("{measured} measured, {}", text::count(failed, "failure")),
        };
        let line = match self.bars.is_hidden() {
            true => format!("{} {outcome} in {}{left}", state.heading, rounded(took)),
            false => format!("{} {}: {outcome} in {}", state.heading, state.subject, rounded(took)),
        };
        drop(state);
        self.line(&line);
        for failure in &visit.failures {
            let scope = failure
                .benchmark
                .as_ref()
                .or(failure.target.as_ref())
                .map_or("all benchmarks", String::as_str);
            let cause = failure.message.lines().next().unwrap_or_default();
            self.line(&format!("    {}, {}: {}", printable(scope), failure.stage.name(), brief(cause, 300)));
        }
        for measurement in &visit.measurements {
            if let Some(cause) = measurement.facts.get(IGNORED_FACT) {
                self.once(printable(&format!(
                    "warning: ignored a line that {} wrote to BENCHTRAIL_METRICS: {cause}",
                    measurement.benchmark
                )));
            }
        }
    }

    pub(crate) fn report_so_far(&self, path: &Path) {
        self.once(format!("The report grows as the walk goes on: {}", path.display()));
    }

    pub(crate) fn finish(&self) {
        [&self.commits, &self.activity].iter().for_each(|bar| bar.finish_and_clear());
    }
}

fn rounded(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds if seconds < 10.0 => format!("{seconds:.1} s"),
        seconds if seconds < 120.0 => format!("{seconds:.0} s"),
        seconds => format!("{:.0} min", seconds / 60.0),
    }
}
